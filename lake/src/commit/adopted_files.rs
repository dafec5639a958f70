//! Keeps two transactions from adding the same existing file to a table, which would double its rows.

use std::collections::HashSet;

use super::data_conflicts::Rivals;
use crate::catalog::Connection;
use crate::engine::parallel;
use crate::error::conflict;
use crate::spec::StoredPath;
use crate::spec::paths::file_name;
use crate::transaction::{Changes, Context, TableChanges};
use crate::{Result, values};

/// Fails if a commit since the transaction's start has added one of the files that it registered or took from staging.
/// Whether the table had a file before that is checked by the call that adds it.
pub fn check(context: Context<'_>, connection: &mut Connection<'_>, changes: &Changes, rivals: &Rivals) -> Result<()> {
    for local in changes.tables.values().filter(|local| !local.table.id.is_local()) {
        let ours = local.adopted_paths();
        if ours.is_empty() || !rivals.may_have_inserted(local.table.id) {
            continue;
        }
        let mine = |path: &str| format!("add file \"{path}\" to table \"{}\"", local.table.name);
        let theirs = paths_added_since_start(context, connection, local)?;
        if let Some(path) = first_in_common(context, &ours, &theirs)? {
            return Err(conflict(mine(path), "added it"));
        }
        // A file that was added, merged and cleaned up has left no trace in the catalog.
        if rivals.may_have_compacted(local.table.id) {
            let sizes = parallel::map(&ours, |path| context.engine.file_size(path))?;
            if let Some(index) = sizes.iter().position(Option::is_none) {
                return Err(conflict(mine(&ours[index]), "deleted it"));
            }
        }
    }
    Ok(())
}

/// A merge moves the row of a file to the list of those to delete, which does not tell their tables.
fn paths_added_since_start(
    context: Context<'_>,
    connection: &mut Connection<'_>,
    local: &TableChanges,
) -> Result<Vec<String>> {
    let first_id = context.start()?.next_file_id;
    let p = connection.prefix();
    let listed = connection.rows(
        format!("SELECT path, path_is_relative FROM {p}ducklake_data_file WHERE table_id = $1 AND data_file_id >= $2"),
        values![local.table.id, first_id],
        |row| row.path(),
    )?;
    let scheduled = connection.rows(
        format!("SELECT path, path_is_relative FROM {p}ducklake_files_scheduled_for_deletion WHERE data_file_id >= $1"),
        values![first_id],
        |row| row.path(),
    )?;
    let in_table = |path: &StoredPath| path.resolve(&local.table.directory);
    let in_lake = |path: &StoredPath| path.resolve(&context.lake().data_path);
    Ok(listed
        .iter()
        .map(in_table)
        .chain(scheduled.iter().map(in_lake))
        .collect())
}

/// The first of our files that is among theirs, under any spelling of its path.
fn first_in_common<'a>(context: Context<'_>, ours: &'a [String], theirs: &[String]) -> Result<Option<&'a String>> {
    let our_names: HashSet<_> = ours.iter().map(|path| file_name(path)).collect();
    // Most are files that a lake wrote and named, and those need no look at the file system.
    let may_be_ours = |path: &&String| our_names.contains(file_name(path)) || !file_name(path).starts_with("ducklake-");
    let canonical = |path: &String| context.engine.canonical_path(path);
    let taken = theirs
        .iter()
        .filter(may_be_ours)
        .map(canonical)
        .collect::<Result<HashSet<_>>>()?;
    if taken.is_empty() {
        return Ok(None);
    }
    for path in ours {
        if taken.contains(&canonical(path)?) {
            return Ok(Some(path));
        }
    }
    Ok(None)
}
