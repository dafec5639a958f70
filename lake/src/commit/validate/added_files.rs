//! Keeps two transactions from adding the same existing file to a table, which would double its rows.
//!
//! Whether the table had a file before the transaction's start is checked by the call that adds it.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::{Check, Objection};
use crate::commit::rivals::{CatalogQuestion, Logged, Question, Rivals, StorageQuestion};
use crate::error::conflict;
use crate::spec::paths::{self, file_name};
use crate::spec::{ObjectId, SnapshotId, Table};

pub(super) fn not_added(rivals: &Rivals<'_>, table: &Arc<Table>, ours: &[String]) -> Check {
    if !rivals.log.may_have(table.id, Logged::FileInsert) {
        return Ok(());
    }
    let lost = |path: &str, done: &str| {
        let action = format!("add file \"{path}\" to table \"{}\"", table.name);
        Err(Objection::Conflict(conflict(action, done)))
    };
    if let Some(path) = first_in_common(rivals, ours, rivals.catalog.added_paths(table)?)? {
        return lost(path, "added it");
    }
    if let Some(path) = first_vanished(rivals, table.id, ours)? {
        return lost(path, "deleted it");
    }
    Ok(())
}

/// The first of our files that is among theirs, under any spelling of its path.
fn first_in_common<'a>(
    rivals: &Rivals<'_>,
    ours: &'a [String],
    theirs: &[String],
) -> Result<Option<&'a String>, Question> {
    // Most are files that a lake wrote and named, and those need no look at the file system.
    let our_names: BTreeSet<_> = ours.iter().map(|path| file_name(path)).collect();
    let may_be_ours = |path: &&String| our_names.contains(file_name(path)) || !file_name(path).starts_with("ducklake-");
    let suspects: Vec<_> = theirs.iter().filter(may_be_ours).collect();
    if suspects.is_empty() {
        return Ok(None);
    }
    let all = suspects.iter().copied().chain(ours);
    let unresolved: BTreeSet<_> = all.filter(|path| canonical(rivals, path).is_none()).cloned().collect();
    if !unresolved.is_empty() {
        return Err(Question::Catalog(CatalogQuestion::CanonicalPaths(unresolved)));
    }
    let taken: BTreeSet<_> = suspects.iter().map(|path| canonical(rivals, path)).collect();
    Ok(ours.iter().find(|path| taken.contains(&canonical(rivals, path))))
}

/// `None` if the file system has yet to be asked. An object store has no links.
fn canonical(rivals: &Rivals<'_>, path: &str) -> Option<String> {
    if paths::is_remote(path) {
        return Some(paths::canonical(path, "/"));
    }
    rivals.catalog.canonical_paths.get(path).cloned()
}

/// A file that was added, merged and cleaned up has left no trace in the catalog, but it is gone.
fn first_vanished<'a>(rivals: &Rivals<'a>, table: ObjectId, ours: &[String]) -> Result<Option<&'a String>, Question> {
    let may_have_vanished_after = |snapshot: SnapshotId| {
        rivals.log.may_have_after(snapshot, table, Logged::FileInsert)
            && rivals.log.may_have_after(snapshot, table, Logged::Compaction)
    };
    // The files were looked for after the catalog had shown none of them, so only a later insert can be of one.
    let presence = rivals.storage.presence.get(&table);
    if let Some(missing) = presence.and_then(|presence| presence.first_missing.as_ref()) {
        return Ok(Some(missing));
    }
    if may_have_vanished_after(presence.map_or(rivals.start.id, |presence| presence.as_of)) {
        return Err(Question::Storage(StorageQuestion::Presence(table, ours.to_vec())));
    }
    Ok(None)
}
