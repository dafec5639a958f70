//! The files that no snapshot needs any more, and that wait to be deleted.

use super::rows::{ScheduledFileRow, Time};
use super::{Batch, Connection, id_list};
use crate::Result;
use crate::spec::{FileId, StoredPath};

/// A file in the schedule.
#[derive(Clone, Debug)]
pub struct Scheduled {
    /// The id that it had as a data file or delete file.
    pub id: FileId,
    /// In full.
    pub path: String,
    /// When it was scheduled, in microseconds since 1970.
    pub since: i64,
}

/// The whole schedule. It fails with `Damaged` if an id or a time cannot be read.
pub fn load(connection: &mut Connection<'_>, data_path: &str) -> Result<Vec<Scheduled>> {
    let p = connection.prefix();
    let sql = format!(
        "SELECT data_file_id, path, path_is_relative, schedule_start FROM {p}ducklake_files_scheduled_for_deletion"
    );
    connection.rows(sql, Vec::new(), |row| {
        Ok(Scheduled {
            id: row.get()?,
            path: row.path()?.resolve(data_path),
            since: row.time()?,
        })
    })
}

/// When the file with the lowest time was scheduled. SQLite compares times as text, so an older one may hide behind
/// another writer's time zone.
pub fn oldest(connection: &mut Connection<'_>) -> Result<Option<i64>> {
    let p = connection.prefix();
    let sql = format!("SELECT schedule_start FROM {p}ducklake_files_scheduled_for_deletion ORDER BY 1 LIMIT 1");
    Ok(connection.rows(sql, Vec::new(), |row| row.time())?.pop())
}

/// The full path of each scheduled file, even if the rest of its row is damaged.
pub fn paths(connection: &mut Connection<'_>, data_path: &str) -> Result<Vec<String>> {
    let p = connection.prefix();
    let sql = format!("SELECT path, path_is_relative FROM {p}ducklake_files_scheduled_for_deletion");
    connection.rows(sql, Vec::new(), |row| Ok(row.path()?.resolve(data_path)))
}

/// Adds a file. Its path is stored relative to the data path if it lies there.
pub fn add(connection: &Connection<'_>, batch: &mut Batch<'_>, data_path: &str, file: &Scheduled) {
    let path = StoredPath::under(data_path, &file.path);
    let row = ScheduledFileRow {
        data_file_id: file.id,
        path: path.text.into(),
        path_is_relative: path.is_relative,
        schedule_start: Time(file.since),
    };
    batch.insert_row(connection, row);
}

/// Takes files out of the schedule, in one statement.
pub fn remove(connection: &Connection<'_>, batch: &mut Batch<'_>, files: impl IntoIterator<Item = FileId>) {
    let p = connection.prefix();
    let ids = id_list(files);
    let sql = format!("DELETE FROM {p}ducklake_files_scheduled_for_deletion WHERE data_file_id IN ({ids})");
    batch.execute(sql, Vec::new());
}
