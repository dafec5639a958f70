//! The paths that the catalog has, for telling whether a file is in the lake already.

use super::Connection;
use crate::spec::ObjectId;
use crate::{Result, values};

/// The stored paths of the data files that the table has or has had, and of all files that are scheduled for deletion.
pub fn of_table_or_scheduled(connection: &mut Connection<'_>, table: ObjectId) -> Result<Vec<String>> {
    let p = connection.prefix();
    let sql = format!(
        "SELECT path FROM {p}ducklake_data_file WHERE table_id = $1 UNION ALL SELECT path FROM {p}ducklake_files_scheduled_for_deletion"
    );
    connection.rows(sql, values![table], |row| row.get())
}
