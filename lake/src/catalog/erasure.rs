//! The places in the catalog where a value can outlast its rows: the bounds of tables, and SQLite's free space.

use std::collections::BTreeSet;

use super::{Batch, Connection, id_list};
use crate::engine::Dialect;
use crate::spec::{ColumnId, ObjectId};
use crate::{Result, values};

/// A least value, greatest value or extra statistic of a whole table's column.
pub struct TableBound {
    pub table: ObjectId,
    pub column: ColumnId,
    pub text: String,
}

/// The bounds of tables that none of their files has in the same place of its statistics.
pub fn bounds_of_no_file(connection: &mut Connection<'_>) -> Result<Vec<TableBound>> {
    let p = connection.prefix();
    let mut bounds = Vec::new();
    for field in ["min_value", "max_value", "extra_stats"] {
        let sql = format!(
            "SELECT table_id, column_id, {field} FROM {p}ducklake_table_column_stats WHERE {field} IS NOT NULL
             EXCEPT SELECT table_id, column_id, {field} FROM {p}ducklake_file_column_stats
                    JOIN {p}ducklake_table_column_stats USING (table_id, column_id, {field})"
        );
        let found = connection.rows(sql, Vec::new(), |row| {
            Ok(TableBound {
                table: row.get()?,
                column: row.get()?,
                text: row.get()?,
            })
        })?;
        bounds.extend(found);
    }
    Ok(bounds)
}

/// Makes the table-wide statistics of some columns unknown.
pub fn remove_bounds(
    connection: &Connection<'_>,
    batch: &mut Batch<'_>,
    table: ObjectId,
    columns: &BTreeSet<ColumnId>,
) {
    let p = connection.prefix();
    let columns = id_list(columns);
    let sql = format!("DELETE FROM {p}ducklake_table_column_stats WHERE table_id = $1 AND column_id IN ({columns})");
    batch.execute(sql, values![table]);
}

/// Rebuilds a SQLite catalog without its free space, while writers wait. Other databases are left alone. Call it
/// outside any transaction.
pub fn drop_free_pages(connection: &mut Connection<'_>) -> Result<()> {
    if connection.dialect() != Dialect::Sqlite {
        return Ok(());
    }
    let mut batch = Batch::default();
    batch.execute("VACUUM".to_owned(), Vec::new());
    connection.run(batch)
}

/// What became of a write-ahead log.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Truncation {
    /// It is empty, or the catalog has none that we could empty.
    Done,
    /// Another connection is using it.
    Busy,
}

/// Tries once to empty the write-ahead log of a SQLite catalog. Call it outside any transaction.
pub fn truncate_log(connection: &mut Connection<'_>) -> Result<Truncation> {
    if connection.dialect() != Dialect::Sqlite {
        return Ok(Truncation::Done);
    }
    let sql = "PRAGMA wal_checkpoint(TRUNCATE)".to_owned();
    let is_busy = connection.rows(sql, Vec::new(), |row| row.get::<bool>())?;
    if is_busy.contains(&true) {
        Ok(Truncation::Busy)
    } else {
        Ok(Truncation::Done)
    }
}
