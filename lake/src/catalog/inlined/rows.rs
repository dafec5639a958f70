//! Reads and writes the rows of an inlined table.

use std::sync::Arc;

use super::{HistoryColumns, decode, encode};
use crate::catalog::{Batch, Connection, among, id_list};
use crate::prune::{InlinedRows, InlinedRun, RUN_LENGTH};
use crate::spec::{Column, FormatVersion, Lifetime, SnapshotId, Value};
use crate::{Result, bail, values};

/// A row of an inlined table.
#[derive(Debug, PartialEq)]
pub struct StoredRow {
    pub row_id: i64,
    pub lifetime: Lifetime,
    /// One for each of the user's columns.
    pub cells: Vec<Value>,
}

/// Makes the rows that were read of an inlined table fit for the engine. A second call could change them again.
pub fn decode_rows(name: &str, version: FormatVersion, columns: &[Column], rows: &mut [StoredRow]) -> Result<()> {
    for (column, cell) in rows.iter_mut().flat_map(|row| columns.iter().zip(&mut row.cells)) {
        let decoded = decode(version, column, std::mem::take(cell));
        *cell = decoded.map_err(|error| error.context(format!("Catalog table {name} is damaged")))?;
    }
    Ok(())
}

/// Cuts the [decoded](decode_rows) rows of an inlined table into runs, in order of row id.
///
/// It fails with `Damaged` if the table does not have these columns.
pub fn into_runs(name: &str, columns: Arc<Vec<Column>>, mut rows: Vec<StoredRow>) -> Result<Vec<InlinedRun>> {
    rows.sort_by_key(|row| (row.row_id, row.lifetime.begin));
    let name = Arc::<str>::from(name);
    let chunks = rows.chunks_mut(RUN_LENGTH);
    let runs: Result<_> = chunks.map(|rows| into_run(&name, &columns, rows)).collect();
    runs.map_err(|error| error.context(format!("Catalog table {name} is damaged")))
}

/// Takes the rows' cells.
fn into_run(name: &Arc<str>, columns: &Arc<Vec<Column>>, rows: &mut [StoredRow]) -> Result<InlinedRun> {
    let mut run = InlinedRows::new(name.clone(), columns.clone());
    let mut deleted = Vec::new();
    for (position, row) in (0..).zip(rows) {
        if row.cells.len() != columns.len() {
            bail!(
                Damaged,
                "it has {} columns, and its schema version has {}",
                row.cells.len(),
                columns.len()
            );
        }
        run.push(row.row_id, row.lifetime.begin, std::mem::take(&mut row.cells));
        if let Some(end) = row.lifetime.end {
            deleted.push((position, end));
        }
    }
    Ok(InlinedRun {
        rows: Arc::new(run),
        deletes: Arc::new(deleted.into_iter().collect()),
    })
}

/// Appends rows to an inlined table that has these columns, and the types that we would give them.
pub fn insert_rows(
    connection: &Connection<'_>,
    batch: &mut Batch<'_>,
    table_name: &str,
    columns: &[Column],
    rows: Vec<StoredRow>,
) {
    let dialect = connection.dialect();
    let into_cells = |row: StoredRow| {
        let history = [row.row_id.into(), row.lifetime.begin.into(), row.lifetime.end.into()];
        let cells = columns.iter().zip(row.cells);
        let encoded = cells.map(|(column, cell)| encode(dialect, column, cell));
        history.into_iter().chain(encoded).collect()
    };
    batch.insert_cells(table_name, rows.into_iter().map(into_cells).collect());
}

/// Deletes live rows as of a snapshot. A writer that sets `next_row_id` back can leave two rows with one id, so each is
/// named by its id and the snapshot that inserted it.
pub fn end_rows(
    connection: &Connection<'_>,
    batch: &mut Batch<'_>,
    table_name: &str,
    rows: &[(i64, SnapshotId)],
    snapshot: SnapshotId,
) {
    let HistoryColumns { row_id, begin, end } = HistoryColumns::of(connection.version);
    let mut parameters = values![snapshot];
    let condition = if let [(id, inserted)] = *rows {
        // Bound, so that the commonest statement is prepared once.
        parameters.extend(values![id, inserted]);
        format!("{row_id} = $2 AND {begin} = $3")
    } else {
        let ids = among(row_id, rows.iter().map(|(id, _)| *id));
        let pairs = id_list(rows.iter().map(|(id, inserted)| format!("'{id} {inserted}'")));
        format!("{ids} AND {row_id} || ' ' || {begin} IN ({pairs})")
    };
    let table = connection.table(table_name);
    let sql = format!("UPDATE {table} SET {end} = $1 WHERE {condition} AND {end} IS NULL");
    batch.execute(sql, parameters);
}

/// Removes the rows, live or not, that were inserted up to a snapshot.
pub fn remove_rows(connection: &Connection<'_>, batch: &mut Batch<'_>, table_name: &str, through: SnapshotId) {
    let begin = HistoryColumns::of(connection.version).begin;
    let sql = format!("DELETE FROM {} WHERE {begin} <= $1", connection.table(table_name));
    batch.execute(sql, values![through]);
}
