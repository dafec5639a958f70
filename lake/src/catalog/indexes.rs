//! Indexes of our own, which the official extension ignores.

use super::files::END;
use super::relations::folded;
use super::{Batch, Connection, postgres};
use crate::Result;
use crate::engine::Dialect;
use crate::spec::{Snapshot, quote};

/// Made last, so that it stands for all of them.
const LAST: &str = "ducklake_rs_data_file_by_end";

/// Each index's name after `ducklake_rs_`, its table after `ducklake_`, and the rest of its definition.
fn definitions(dialect: Dialect) -> Vec<(&'static str, &'static str, String)> {
    // A B-tree entry in PostgreSQL cannot hold a long name.
    let by_name = |column| match dialect {
        Dialect::Postgres => format!("USING hash ({})", folded(dialect, column)),
        _ => format!("({})", folded(dialect, column)),
    };
    let mut indexes = vec![
        ("table_name", "table", by_name("table_name")),
        ("view_name", "view", by_name("view_name")),
    ];
    let by_table = [
        "table",
        "column",
        "column_tag",
        "partition_info",
        "partition_column",
        "sort_info",
        "sort_expression",
        "inlined_data_tables",
        "schema_versions",
        "column_mapping",
        "table_stats",
    ];
    indexes.extend(by_table.map(|table| (table, table, "(table_id)".to_owned())));
    let others = [
        ("view", "view", "(view_id)"),
        ("tag", "tag", "(object_id)"),
        ("name_mapping", "name_mapping", "(mapping_id)"),
        ("table_column_stats", "table_column_stats", "(table_id, column_id)"),
        ("data_file", "data_file", "(table_id, data_file_id)"),
        ("delete_file", "delete_file", "(table_id, data_file_id)"),
        (
            "file_partition_value",
            "file_partition_value",
            "(table_id, data_file_id)",
        ),
        ("file_column_stats", "file_column_stats", "(data_file_id, column_id)"),
    ];
    indexes.extend(others.map(|(name, table, definition)| (name, table, definition.to_owned())));
    // It holds all that a first query tests. PostgreSQL would refuse a row with long bounds, even from another writer.
    let bounds = "(column_id, table_id, data_file_id, min_value, max_value)".to_owned();
    indexes.extend((dialect == Dialect::Sqlite).then_some(("file_bounds", "file_column_stats", bounds)));
    indexes.push((
        "data_file_by_end",
        "data_file",
        format!("(table_id, ({END}), data_file_id)"),
    ));
    indexes
}

/// DuckDB gets none: it prunes by zone maps, and an index there would block a later migration.
pub fn create(connection: &Connection<'_>, batch: &mut Batch<'_>) {
    if connection.dialect() == Dialect::DuckDb {
        return;
    }
    let p = connection.prefix();
    for (name, table, definition) in definitions(connection.dialect()) {
        batch.execute(
            format!("CREATE INDEX IF NOT EXISTS ducklake_rs_{name} ON {p}ducklake_{table} {definition}"),
            Vec::new(),
        );
    }
}

/// For an inlined table that has grown long, so that commits and refreshes need not read all of it. Short ones get none,
/// since SQLite parses every index whenever it opens the catalog.
pub fn ensure_for_inlined(connection: &mut Connection<'_>, table: &str) -> Result<()> {
    let mut batch = Batch::default();
    postgres::refuse_to_wait(connection, &mut batch);
    for column in ["row_id", "begin_snapshot", "end_snapshot"]
        .into_iter()
        .filter(|_| connection.dialect() != Dialect::DuckDb)
    {
        let name = quote(&format!(
            "ducklake_rs_{}_{column}",
            table.trim_start_matches("ducklake_")
        ));
        let sql = format!(
            "CREATE INDEX IF NOT EXISTS {name} ON {} ({column}) WHERE {column} IS NOT NULL",
            connection.table(table)
        );
        batch.execute(sql, Vec::new());
    }
    connection.write(batch)
}

/// Whether a catalog has grown enough, or is about to, to be worth the pause of building them.
pub fn pay_off(newest: &Snapshot, new_files: usize) -> bool {
    newest.next_file_id.saturating_add(new_files as i64) >= 1024
        || newest.next_catalog_id.max(newest.schema_version) >= 64
}

/// Adds them to a lake that another implementation created.
pub fn ensure(connection: &mut Connection<'_>) -> Result<()> {
    let present = match connection.dialect() {
        Dialect::DuckDb => true,
        Dialect::Postgres => connection.has_table(LAST)?,
        Dialect::Sqlite => !connection
            .rows(format!("PRAGMA index_info({LAST})"), Vec::new(), |_| Ok(()))?
            .is_empty(),
    };
    if present {
        return Ok(());
    }
    let mut batch = Batch::default();
    postgres::refuse_to_wait(connection, &mut batch);
    create(connection, &mut batch);
    connection.write(batch)
}
