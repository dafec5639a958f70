//! What commits after a snapshot have left in the catalog, where their entries in the log do not tell enough.
//!
//! Maintenance backdates files, so a file is new if its id is one that the snapshot had not given out.

use super::inlined::HistoryColumns;
use super::{Connection, id_list};
use crate::spec::{FileId, ObjectId, Snapshot, SnapshotId, StoredPath};
use crate::{Result, values};

/// Whether a table with the UUID has been created since. A dropped table comes back with its UUID and a new id.
pub fn has_table_with_uuid(connection: &mut Connection<'_>, since: &Snapshot, uuid: &str) -> Result<bool> {
    let p = connection.prefix();
    let sql = format!("SELECT 1 FROM {p}ducklake_table WHERE table_uuid = $1 AND table_id >= $2");
    connection.finds_row(sql, values![uuid, since.next_catalog_id])
}

/// Whether a row of an inlined table has been deleted since.
pub fn has_ended_inlined_row(connection: &mut Connection<'_>, since: &Snapshot, inlined_table: &str) -> Result<bool> {
    let name = connection.table(inlined_table);
    let end = HistoryColumns::of(connection.version).end;
    let sql = format!("SELECT 1 FROM {name} WHERE {end} > $1 LIMIT 1");
    connection.finds_row(sql, values![since.id])
}

/// The snapshot that inserted the newest row of an inlined table, live or not. `None` if it is empty.
pub fn last_inlined_insert(connection: &mut Connection<'_>, inlined_table: &str) -> Result<Option<SnapshotId>> {
    let begin = HistoryColumns::of(connection.version).begin;
    let sql = format!("SELECT max({begin}) FROM {}", connection.table(inlined_table));
    Ok(connection.rows(sql, Vec::new(), |row| row.get())?.pop().flatten())
}

/// Whether one of the snapshots has ended a data file of the table.
pub fn has_file_ended_at(connection: &mut Connection<'_>, table: ObjectId, snapshots: &[SnapshotId]) -> Result<bool> {
    let p = connection.prefix();
    let ends = id_list(snapshots);
    let sql = format!("SELECT 1 FROM {p}ducklake_data_file WHERE table_id = $1 AND end_snapshot IN ({ends}) LIMIT 1");
    connection.finds_row(sql, values![table])
}

/// The table's data files that have a new delete file.
pub fn files_with_new_deletes(
    connection: &mut Connection<'_>,
    since: &Snapshot,
    table: ObjectId,
) -> Result<Vec<FileId>> {
    let p = connection.prefix();
    let sql = format!("SELECT data_file_id FROM {p}ducklake_delete_file WHERE table_id = $1 AND delete_file_id >= $2");
    connection.rows(sql, values![table, since.next_file_id], |row| row.get())
}

/// Of the table's new data files, live or not. They are relative to its directory.
pub fn paths_of_new_files(
    connection: &mut Connection<'_>,
    since: &Snapshot,
    table: ObjectId,
) -> Result<Vec<StoredPath>> {
    let p = connection.prefix();
    let sql =
        format!("SELECT path, path_is_relative FROM {p}ducklake_data_file WHERE table_id = $1 AND data_file_id >= $2");
    connection.rows(sql, values![table, since.next_file_id], |row| row.path())
}

/// Of the new files of any table that are scheduled for deletion already. They are relative to the data path.
pub fn paths_of_new_scheduled_files(connection: &mut Connection<'_>, since: &Snapshot) -> Result<Vec<StoredPath>> {
    let p = connection.prefix();
    let sql =
        format!("SELECT path, path_is_relative FROM {p}ducklake_files_scheduled_for_deletion WHERE data_file_id >= $1");
    connection.rows(sql, values![since.next_file_id], |row| row.path())
}
