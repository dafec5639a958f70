//! Rules on a table's rows, and on the files and inlined tables that hold them.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::{Check, Objection, rival_has};
use crate::commit::rivals::{DeleteFileSet, DeletedRows, FlushedFile, Logged, Rivals};
use crate::spec::{DataFile, FileId, ObjectId, Table};
use crate::transaction::{FileUse, RivalChange};

const LOG_INCOMPLETE: &str =
    "logged a change of an unknown kind, or expired the snapshots that would tell what has changed";

pub(super) fn no_rival_change(rivals: &Rivals<'_>, table: ObjectId, change: RivalChange) -> Check {
    let has = |kind| rivals.log.has(table, kind);
    let (has_happened, done) = match change {
        RivalChange::Delete => (has(Logged::FileDelete) || has(Logged::InlinedDelete), "deleted from it"),
        RivalChange::Insert => (has(Logged::Insert), "inserted into it"),
        RivalChange::InlinedDelete => (has(Logged::InlinedDelete), "deleted from it"),
        RivalChange::Flush => (has(Logged::Flush), "flushed its inlined data"),
        RivalChange::Unknown => (!rivals.log.is_complete(), LOG_INCOMPLETE),
    };
    if has_happened {
        return rival_has(done);
    }
    Ok(())
}

pub(super) fn not_compacted(rivals: &Rivals<'_>, table: ObjectId) -> Check {
    if rivals.log.may_have(table, Logged::Compaction) {
        return rival_has("compacted it");
    }
    Ok(())
}

pub(super) fn unchanged(rivals: &Rivals<'_>, table: &Arc<Table>) -> Check {
    for change in [RivalChange::Insert, RivalChange::Delete, RivalChange::Unknown] {
        no_rival_change(rivals, table.id, change)?;
    }
    if rivals.log.has(table.id, Logged::DeleteBesideFlush) && may_have_deleted_beside_flush(rivals, table)? {
        return rival_has("flushed it, and may have deleted from it");
    }
    Ok(())
}

/// Tells a flush that only moved deletions from a commit that also deleted rows. The official extension logs both alike.
fn may_have_deleted_beside_flush(rivals: &Rivals<'_>, table: &Arc<Table>) -> Result<bool, Objection> {
    let flushes = rivals.catalog.flushes(table)?;
    if flushes.ended_a_file {
        return Ok(true);
    }
    let all_delete_files = |flushed: &FlushedFile| DeleteFileSet {
        row_count: flushed.file.record_count,
        files: flushed.file.delete_files().to_vec(),
    };
    let files = &flushes.files_with_new_deletes;
    let sets = files.iter().map(all_delete_files).collect();
    for (FlushedFile { file, seen_deletes }, in_files) in files.iter().zip(rivals.storage.deleted_rows(table, sets)?) {
        if has_later_deletion(rivals, file, in_files) {
            return Ok(true);
        }
        // The official extension dates a deletion from its transaction's start, which may lie before ours.
        let has_more_than_seen = seen_deletes.is_none_or(|seen| seen < count_deletions(file, in_files));
        if has_more_than_seen && !rivals.have_added(file.id) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Some writers log any change to the rows with the words for files, and an overwrite as an insert.
fn may_have_ended_rows_under_other_words(rivals: &Rivals<'_>, table: ObjectId) -> bool {
    rivals.log.has(table, Logged::Insert) || rivals.log.has(table, Logged::FileDelete)
}

pub(super) fn inlined_rows_live(rivals: &Rivals<'_>, table: ObjectId, inlined_tables: &BTreeSet<String>) -> Check {
    if !may_have_ended_rows_under_other_words(rivals, table) {
        return Ok(());
    }
    for name in inlined_tables {
        if rivals.catalog.has_lost_inlined_rows(name)? {
            return rival_has("deleted from it");
        }
    }
    Ok(())
}

pub(super) fn inlined_tables_vacated(rivals: &Rivals<'_>, table: ObjectId, flushed: &[String]) -> Check {
    for (name, last_insert) in rivals.catalog.last_inlined_inserts(table)? {
        let moved_through = flushed.contains(name).then_some(rivals.start.id);
        if *last_insert > moved_through {
            return rival_has("inlined rows into it, which flush_inlined_data can move");
        }
    }
    Ok(())
}

pub(super) fn file_rows_live(rivals: &Rivals<'_>, table: &Arc<Table>, files: &[(FileId, FileUse)]) -> Check {
    // Expiry adds no snapshot, so the log does not show it.
    let may_have_expired = files.iter().any(|(_, usage)| matches!(usage, FileUse::FoldEnded));
    let may_differ = may_have_expired
        || may_have_ended_rows_under_other_words(rivals, table.id)
        || [Logged::InlinedDelete, Logged::Flush, Logged::Compaction]
            .into_iter()
            .any(|kind| rivals.log.may_have(table.id, kind));
    if !may_differ {
        return Ok(());
    }
    let present = rivals.catalog.files(table, files.iter().map(|(id, _)| *id).collect())?;
    let sets = present.iter().map(|file| delete_files_to_read(rivals, *file)).collect();
    let contents = rivals.storage.deleted_rows(table, sets)?;
    for (((_, usage), file), in_new_files) in files.iter().zip(present).zip(contents) {
        match (file, usage) {
            (Some(file), _) => file_has_same_rows(rivals, file, usage, in_new_files)?,
            (None, FileUse::FoldEnded) => return rival_has("expired the snapshots of one of its files"),
            (None, _) => return rival_has("compacted it"),
        }
    }
    Ok(())
}

/// The delete files that rivals have written for a data file, unless its rows in the catalog show a conflict already. A
/// flush writes them without deleting a row.
fn delete_files_to_read(rivals: &Rivals<'_>, file: Option<&DataFile>) -> DeleteFileSet {
    let mut set = DeleteFileSet {
        row_count: 0,
        files: Vec::new(),
    };
    if let Some(file) = file
        && file.lifetime.end.is_none_or(|end| end <= rivals.start.id)
        && !has_later_delete_file(rivals, file)
    {
        set.row_count = file.record_count;
        set.files = file.delete_files().to_vec();
        set.files.retain(|deletes| rivals.have_added(deletes.id));
    }
    set
}

fn file_has_same_rows(
    rivals: &Rivals<'_>,
    file: &DataFile,
    usage: &FileUse,
    in_new_files: Option<&DeletedRows>,
) -> Check {
    // A flush also moves the deletions of files that ended before its start.
    if let Some(end) = file.lifetime.end
        && (end > rivals.start.id || !matches!(usage, FileUse::FoldEnded))
    {
        return rival_has("deleted from it or compacted it");
    }
    // The official extension can date a deletion too early, so some count whatever their snapshot.
    let has_deletion_in_the_way = match usage {
        FileUse::Delete(deletion) => is_any_deleted(&deletion.positions, file, in_new_files),
        FileUse::Merge => file.deletes.is_some(),
        FileUse::Fold | FileUse::FoldEnded | FileUse::Rewrite => false,
    };
    if has_deletion_in_the_way || has_later_delete_file(rivals, file) || has_later_deletion(rivals, file, in_new_files)
    {
        return rival_has("deleted from it");
    }
    Ok(())
}

/// Whether the row of a delete file dates a deletion after the start. A flush need not record its newest date there.
fn has_later_delete_file(rivals: &Rivals<'_>, file: &DataFile) -> bool {
    file.delete_files().iter().any(|deletes| {
        let newest = deletes.partial_max.unwrap_or(deletes.lifetime.begin);
        rivals.have_added(deletes.id) && newest > rivals.start.id
    })
}

/// Whether a deletion in these delete files, or an inlined one, is dated after the start.
fn has_later_deletion(rivals: &Rivals<'_>, file: &DataFile, in_files: Option<&DeletedRows>) -> bool {
    let start = rivals.start.id;
    in_files.is_some_and(|rows| rows.newest > Some(start))
        || file.inlined_deletes().iter().any(|(_, snapshot)| *snapshot > start)
}

/// Whether one of the sorted positions is deleted in these delete files, or inlined.
fn is_any_deleted(positions: &[i64], file: &DataFile, in_files: Option<&DeletedRows>) -> bool {
    let is_inlined = file
        .inlined_deletes()
        .iter()
        .any(|(position, _)| positions.binary_search(position).is_ok());
    is_inlined || in_files.is_some_and(|rows| positions.iter().any(|at| rows.positions.contains(*at as u64)))
}

/// How many rows are deleted in these delete files or inlined. The two can overlap.
fn count_deletions(file: &DataFile, in_files: Option<&DeletedRows>) -> i64 {
    let mut positions = in_files.map(|rows| rows.positions.clone()).unwrap_or_default();
    positions.extend(file.inlined_deletes().iter().map(|(position, _)| *position as u64));
    positions.len() as i64
}
