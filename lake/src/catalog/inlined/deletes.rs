//! Deletions from data files that are too few for a delete file. A lake's table has one catalog table for them.

use crate::catalog::{Batch, Connection, id_list, postgres};
use crate::spec::{FileId, ObjectId, SnapshotId};
use crate::{Result, values};

/// A row of a table of inlined deletions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InlinedDeleteRow {
    pub file_id: FileId,
    /// In the data file, though its column is called `row_id`.
    pub position: i64,
    pub begin_snapshot: SnapshotId,
}

/// The table of inlined deletions from the files of a lake's table.
pub fn delete_table_name(table: ObjectId) -> String {
    format!("ducklake_inlined_delete_{table}")
}

/// Whether a table has a table of inlined deletions. It is made without a new schema version.
pub fn has_delete_table(connection: &mut Connection<'_>, table: ObjectId) -> Result<bool> {
    connection.has_table(&delete_table_name(table))
}

/// Creates a table's table of inlined deletions, unless it exists.
pub fn create_delete_table(connection: &Connection<'_>, batch: &mut Batch<'_>, table: ObjectId) {
    let name = delete_table_name(table);
    let columns = "file_id BIGINT, row_id BIGINT, begin_snapshot BIGINT";
    batch.execute(
        format!("CREATE TABLE IF NOT EXISTS {}({columns})", connection.table(&name)),
        Vec::new(),
    );
    postgres::share_table(connection, batch, &name);
}

/// Appends rows to a table's inlined deletions, whose table must exist.
pub fn insert_deletes(batch: &mut Batch<'_>, table: ObjectId, rows: Vec<InlinedDeleteRow>) {
    let into_cells = |row: InlinedDeleteRow| values![row.file_id, row.position, row.begin_snapshot];
    batch.insert_cells(&delete_table_name(table), rows.into_iter().map(into_cells).collect());
}

/// Removes the inlined deletions from some of a table's files that were made up to a snapshot.
pub fn remove_deletes(
    connection: &Connection<'_>,
    batch: &mut Batch<'_>,
    table: ObjectId,
    files: &[FileId],
    through: SnapshotId,
) {
    let sql = format!(
        "DELETE FROM {} WHERE file_id IN ({}) AND begin_snapshot <= $1",
        connection.table(&delete_table_name(table)),
        id_list(files)
    );
    batch.execute(sql, values![through]);
}
