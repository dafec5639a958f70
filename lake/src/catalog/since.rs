//! What commits after a snapshot have left in the catalog, where their entries in the log do not tell enough.
//!
//! Maintenance backdates files, so a file is new if its id is one that the snapshot had not given out.

use super::Connection;
use super::condition::END;
use super::inlined::{HistoryColumns, delete_table_name};
use crate::spec::{FileId, ObjectId, Snapshot, SnapshotId, StoredPath};
use crate::{Result, values};

/// Whether a table with the UUID has been created since. A dropped table comes back with its UUID and a new id.
pub fn has_table_with_uuid(connection: &mut Connection<'_>, since: &Snapshot, uuid: &str) -> Result<bool> {
    let p = connection.prefix();
    let sql = format!("SELECT 1 FROM {p}ducklake_table WHERE table_uuid = $1 AND table_id >= $2");
    connection.finds_row(sql, values![uuid, since.next_catalog_id])
}

/// The snapshot that inserted the newest row of an inlined table, live or not. `None` if it is empty.
pub fn last_inlined_insert(connection: &mut Connection<'_>, inlined_table: &str) -> Result<Option<SnapshotId>> {
    let begin = HistoryColumns::of(connection.version).begin;
    let sql = format!("SELECT max({begin}) FROM {}", connection.table(inlined_table));
    Ok(connection.rows(sql, Vec::new(), |row| row.get())?.pop().flatten())
}

/// The table's data files that are new, have ended or have new deletions.
pub fn changed_files(
    connection: &mut Connection<'_>,
    since: &Snapshot,
    table: ObjectId,
    has_inlined_deletes: bool,
) -> Result<Vec<FileId>> {
    let p = connection.prefix();
    // The unary plus keeps SQLite on the primary key, away from the table's older delete files.
    let mut sql = format!(
        "SELECT data_file_id FROM {p}ducklake_data_file WHERE table_id = $1 AND data_file_id >= $2
         UNION SELECT data_file_id FROM {p}ducklake_data_file WHERE table_id = $1 AND {END} > $3 AND {END} < {}
         UNION SELECT data_file_id FROM {p}ducklake_delete_file WHERE +table_id = $1 AND delete_file_id >= $2",
        i64::MAX
    );
    if has_inlined_deletes {
        let deletes = connection.table(&delete_table_name(table));
        sql += &format!(" UNION SELECT file_id FROM {deletes} WHERE begin_snapshot > $3");
    }
    connection.rows(sql, values![table, since.next_file_id, since.id], |row| row.get())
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
