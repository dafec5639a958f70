//! Indexes of our own, which the official extension ignores.

use super::relations::folded;
use super::{Batch, Connection};
use crate::Result;
use crate::database::Dialect;

/// Made last, so that it stands for all of them.
const LAST: &str = "ducklake_rs_file_column_stats";

/// Each index's name after `ducklake_rs_`, its table after `ducklake_`, and the rest of its definition.
fn definitions(dialect: Dialect) -> Vec<(&'static str, &'static str, String)> {
    // A B-tree entry in PostgreSQL cannot hold a long name.
    let by_name = |column| match dialect {
        Dialect::Postgres => format!("USING hash ({})", folded(dialect, column)),
        _ => format!("({})", folded(dialect, column)),
    };
    let mut indexes = vec![("table_name", "table", by_name("table_name")), ("view_name", "view", by_name("view_name"))];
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
        ("data_file_ended", "data_file", "(table_id, end_snapshot) WHERE end_snapshot IS NOT NULL"),
        ("delete_file", "delete_file", "(table_id, data_file_id)"),
        ("file_partition_value", "file_partition_value", "(table_id, data_file_id)"),
        ("file_column_stats", "file_column_stats", "(data_file_id, column_id)"),
    ];
    indexes.extend(others.map(|(name, table, definition)| (name, table, definition.to_owned())));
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

/// Adds them to a lake that another implementation created.
pub fn ensure(connection: &mut Connection<'_>) -> Result<()> {
    let present = match connection.dialect() {
        Dialect::DuckDb => true,
        Dialect::Postgres => connection.has_table(LAST)?,
        Dialect::Sqlite => !connection.rows(format!("PRAGMA index_info({LAST})"), Vec::new(), |_| Ok(()))?.is_empty(),
    };
    if present {
        return Ok(());
    }
    let mut batch = Batch::default();
    create(connection, &mut batch);
    connection.write(batch)
}
