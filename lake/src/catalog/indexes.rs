//! Indexes of our own, which the official extension ignores.

use super::condition::END;
use super::inlined::HistoryColumns;
use super::relations::folded;
use super::rows::*;
use super::{Batch, Connection, postgres};
use crate::Result;
use crate::engine::Dialect;
use crate::spec::{FormatVersion, Snapshot, quote};

/// Made last, so that it stands for all of them.
const LAST: &str = "ducklake_rs_data_file_by_end";

/// The small tables that are only ever asked for the rows of one table. Each index is named after its table.
const BY_TABLE_ID: [CatalogTable; 11] = [
    TableRow::TABLE,
    ColumnRow::TABLE,
    ColumnTagRow::TABLE,
    PartitionInfoRow::TABLE,
    PartitionColumnRow::TABLE,
    SortInfoRow::TABLE,
    SortExpressionRow::TABLE,
    InlinedDataTableRow::TABLE,
    SchemaVersionRow::TABLE,
    ColumnMappingRow::TABLE,
    TableStatsRow::TABLE,
];

/// These too are named after their tables.
const BY_OTHER_KEYS: [(CatalogTable, &str); 8] = [
    (ViewRow::TABLE, "(view_id)"),
    (TagRow::TABLE, "(object_id)"),
    (NameMappingRow::TABLE, "(mapping_id)"),
    (TableColumnStatsRow::TABLE, "(table_id, column_id)"),
    (DataFileRow::TABLE, "(table_id, data_file_id)"),
    (DeleteFileRow::TABLE, "(table_id, data_file_id)"),
    (FilePartitionValueRow::TABLE, "(table_id, data_file_id)"),
    (FileColumnStatsRow::TABLE, "(data_file_id, column_id)"),
];

/// Creates the indexes that are missing.
///
/// DuckDB gets none: it prunes by zone maps, and an index there would block a later migration.
pub fn create(connection: &Connection<'_>, batch: &mut Batch<'_>) {
    let dialect = connection.dialect();
    if dialect == Dialect::DuckDb {
        return;
    }
    let mut index = |name: &str, table: CatalogTable, keys: &str| {
        let p = connection.prefix();
        batch.execute(
            format!("CREATE INDEX IF NOT EXISTS {name} ON {p}{} {keys}", table.name),
            Vec::new(),
        );
    };
    // A B-tree entry in PostgreSQL cannot hold a long name.
    let method = if dialect == Dialect::Postgres {
        "USING hash "
    } else {
        ""
    };
    for (table, column) in [(TableRow::TABLE, "table_name"), (ViewRow::TABLE, "view_name")] {
        index(
            &own_name(column),
            table,
            &format!("{method}({})", folded(dialect, column)),
        );
    }
    for table in BY_TABLE_ID {
        index(&own_name(table.name), table, "(table_id)");
    }
    for (table, keys) in BY_OTHER_KEYS {
        index(&own_name(table.name), table, keys);
    }
    // It holds all that a first query tests. PostgreSQL would refuse a row with long bounds, even from another writer.
    if dialect == Dialect::Sqlite {
        let keys = "(column_id, table_id, data_file_id, min_value, max_value)";
        index(&own_name("file_bounds"), FileColumnStatsRow::TABLE, keys);
    }
    index(LAST, DataFileRow::TABLE, &format!("(table_id, ({END}), data_file_id)"));
}

fn own_name(subject: &str) -> String {
    format!("ducklake_rs_{}", subject.trim_start_matches("ducklake_"))
}

/// For an inlined table that has grown long, so that commits and refreshes need not read all of it. Short ones get none,
/// since SQLite parses every index whenever it opens the catalog.
///
/// It takes the write lock, and fails if the table is in use or the role does not own it.
pub fn ensure_for_inlined(connection: &mut Connection<'_>, table: &str) -> Result<()> {
    if connection.dialect() == Dialect::DuckDb {
        return Ok(());
    }
    let mut batch = Batch::default();
    postgres::refuse_to_wait(connection, &mut batch);
    // An index has one name in every format, so that it is not made again after a migration.
    let subjects = HistoryColumns::of(FormatVersion::V1_0).names();
    for (subject, column) in subjects.into_iter().zip(HistoryColumns::of(connection.version).names()) {
        let sql = format!(
            "CREATE INDEX IF NOT EXISTS {} ON {} ({column}) WHERE {column} IS NOT NULL",
            quote(&own_name(&format!("{table}_{subject}"))),
            connection.table(table)
        );
        batch.execute(sql, Vec::new());
    }
    connection.write(batch)
}

/// Whether a catalog has grown enough, or is about to, to be worth the pause of building them.
pub fn pay_off(newest: &Snapshot, new_files: usize) -> bool {
    const MANY_FILES: i64 = 1024;
    const MANY_DEFINITIONS: i64 = 64;
    let files = newest.next_file_id.saturating_add(new_files as i64);
    let definitions = newest.next_catalog_id.max(newest.schema_version);
    files >= MANY_FILES || definitions >= MANY_DEFINITIONS
}

/// Adds them to a lake that another implementation created.
///
/// It takes the write lock if any is missing, and fails if a table is in use or the role does not own it.
pub fn ensure(connection: &mut Connection<'_>) -> Result<()> {
    let present = match connection.dialect() {
        Dialect::DuckDb => true,
        Dialect::Postgres => connection.has_table(LAST)?,
        Dialect::Sqlite => connection.finds_row(format!("PRAGMA index_info({LAST})"), Vec::new())?,
    };
    if present {
        return Ok(());
    }
    let mut batch = Batch::default();
    postgres::refuse_to_wait(connection, &mut batch);
    create(connection, &mut batch);
    connection.write(batch)
}
