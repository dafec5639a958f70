//! The paths that the catalog has, for telling whether a file is in the lake already.

use super::Connection;
use crate::{Result, values};

/// The stored paths of the data files that a table has or has had, and of all files that are scheduled for deletion.
///
/// It goes by the table's UUID, because one that is dropped and restored keeps that and not its id.
pub fn of_table_or_scheduled(connection: &mut Connection<'_>, uuid: &str) -> Result<Vec<String>> {
    let p = connection.prefix();
    let sql = format!(
        "SELECT path FROM {p}ducklake_data_file
         WHERE table_id IN (SELECT table_id FROM {p}ducklake_table WHERE table_uuid = $1)
         UNION ALL SELECT path FROM {p}ducklake_files_scheduled_for_deletion"
    );
    connection.rows(sql, values![uuid], |row| row.get())
}
