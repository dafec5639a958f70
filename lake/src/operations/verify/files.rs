//! Checks that each file in the catalog is there, once and of its recorded size.

use std::collections::HashSet;

use super::{Problem, REPAIR_CATALOG, unless_damaged};
use crate::engine::{decode_key, parallel};
use crate::operations::maintenance::Locations;
use crate::spec::ObjectId;
use crate::state::Access;
use crate::{ErrorKind, Result};

pub const RESTORE_FILE: &str =
    "Restore the file from a backup. Without one, restore_table to a version before it, or drop the table";
const RESTORE_OLD_FILE: &str = "Restore the file from a backup, or expire the snapshots that need it";

struct Registered {
    path: String,
    object: String,
    size: Option<i64>,
    key: Option<String>,
    is_live: bool,
    /// A user's file may be added many times.
    is_users: bool,
    may_be_plain: bool,
}

pub fn describe(kind: &str, path: &str, table: &str) -> String {
    format!("{kind} file {path} of {table}")
}

/// With the paths that are scheduled for deletion.
fn registered(access: Access<'_>) -> Result<(Vec<Registered>, HashSet<String>)> {
    let (data_path, mut connection) = (&access.lake.data_path, access.connect()?);
    connection.begin_read()?;
    let (p, locations) = (connection.prefix(), Locations::load(&mut connection, data_path)?);
    let mut files = Vec::new();
    for (kind, is_users, may_be_plain) in [
        ("data", "mapping_id IS NOT NULL", "1 = 0"),
        ("delete", "1 = 0", "format = 'puffin'"),
    ] {
        let sql = format!(
            "SELECT table_id, path, path_is_relative, file_size_bytes, encryption_key, end_snapshot IS NULL, {is_users}, {may_be_plain}
             FROM {p}ducklake_{kind}_file"
        );
        files.extend(connection.rows(sql, Vec::new(), |row| {
            let table: ObjectId = row.get()?;
            let path = locations.resolve(table, &row.path()?);
            Ok(Registered {
                object: describe(kind, &path, &format!("table {}", locations.name(table))),
                path,
                size: row.get().unwrap_or(None),
                key: row
                    .get::<Option<String>>()
                    .unwrap_or(None)
                    .filter(|key| !key.is_empty()),
                is_live: row.get()?,
                is_users: row.get()?,
                may_be_plain: row.get::<Option<bool>>()?.unwrap_or(false),
            })
        })?);
    }
    let sql = format!("SELECT path, path_is_relative FROM {p}ducklake_files_scheduled_for_deletion");
    let scheduled = connection.rows(sql, Vec::new(), |row| Ok(row.path()?.resolve(data_path)))?;
    Ok((files, scheduled.into_iter().collect()))
}

pub fn registered_paths(access: Access<'_>) -> Result<HashSet<String>> {
    Ok(registered(access)?.0.into_iter().map(|file| file.path).collect())
}

fn check_size(access: Access<'_>, file: &Registered) -> Result<Option<(String, Problem)>> {
    access.check_interrupt()?;
    let problem = match access.engine.file_size(&file.path) {
        Ok(Some(size)) if file.size == Some(size as i64) => return Ok(None),
        Ok(Some(size)) => format!(
            "its size is {size} bytes, and the catalog records {}",
            file.size.map_or("none".to_owned(), |size| size.to_string())
        ),
        Ok(None) => "it is missing".to_owned(),
        Err(error) if error.kind == ErrorKind::Io => format!("it cannot be opened: {error}"),
        Err(error) => return Err(error),
    };
    let remedy = if file.is_live { RESTORE_FILE } else { RESTORE_OLD_FILE };
    Ok(Some((
        file.path.clone(),
        Problem {
            object: file.object.clone(),
            problem,
            remedy,
        },
    )))
}

/// Adds the problems of rows, and returns those of the files themselves, each with its path.
pub fn check(access: Access<'_>, problems: &mut Vec<Problem>) -> Result<Vec<(String, Problem)>> {
    let (files, scheduled) =
        unless_damaged(registered(access), || "the list of files".to_owned(), problems)?.unwrap_or_default();
    let mut seen = HashSet::new();
    for file in &files {
        let has_key = file
            .key
            .as_ref()
            .map_or(!access.lake.encrypted || file.may_be_plain, |key| {
                decode_key(key).is_ok()
            });
        let faults = [
            (!has_key, "its encryption key is missing or malformed", REPAIR_CATALOG),
            (
                !file.is_users && !seen.insert(&file.path),
                "it has more than one row in the catalog",
                "Delete all but one of the rows",
            ),
            (
                !file.is_users && scheduled.contains(&file.path),
                "it is in use, and scheduled for deletion",
                "Delete its row from ducklake_files_scheduled_for_deletion before another extension cleans up",
            ),
        ];
        let found = faults.into_iter().filter(|(applies, ..)| *applies);
        problems.extend(found.map(|(_, problem, remedy)| Problem {
            object: file.object.clone(),
            problem: problem.to_owned(),
            remedy,
        }));
    }
    Ok(parallel::map(&files, |file| check_size(access, file))?
        .into_iter()
        .flatten()
        .collect())
}
