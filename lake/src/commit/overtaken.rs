//! What becomes of a delete file when a rival has taken the snapshot id that it names.
//!
//! A file without dates would suit any id, but its predecessor would have to stay for the older snapshots. The official
//! extension repeats deletions in the change feed of such a chain, and rows once it has flushed it.

use std::sync::Arc;

use super::catch_up::FileAccess;
use crate::Result;
use crate::scan::Part;
use crate::spec::{ObjectId, SnapshotId};
use crate::transaction::{Changes, Context, Deletion};

/// Inlining more would hold the write lock for longer than writing most delete files does.
const MOST_INLINED_POSITIONS: u64 = 10_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Remedy {
    /// No file is stale.
    None,
    /// Let go of the lock, write the files again for the next id, and hope to get that.
    Rewrite,
    /// Keep the new deletions in the catalog, where they need no file.
    Inline,
    /// The last resort, since other writers wait for it.
    RewriteUnderLock,
}

/// A delete file of the transaction that cannot be committed as it is.
#[derive(Debug)]
pub(super) struct StaleDeleteFile {
    table: ObjectId,
    /// Of its deletion.
    key: i64,
}

/// The delete files that name another snapshot than the one after `head`, or do not succeed a delete file of a rival. The
/// changes must have caught up with that head.
pub(super) fn stale_files(changes: &Changes, head: SnapshotId) -> Vec<StaleDeleteFile> {
    let next = SnapshotId(head.0 + 1);
    let mut stale = Vec::new();
    for (table, local) in &changes.tables {
        for (key, deletion) in &local.deletions {
            let (Some(staged), Some(file)) = (&deletion.staged, deletion.part.file()) else {
                continue;
            };
            let is_misdated = staged.assumes.is_some_and(|assumed| assumed != next);
            let predecessors = deletion.staging().predecessors(file, head);
            if is_misdated || predecessors.iter().any(|earlier| !staged.succeeds(earlier)) {
                stale.push(StaleDeleteFile {
                    table: *table,
                    key: *key,
                });
            }
        }
    }
    stale
}

/// `has_tried` tells whether the commit has let go of the lock to write them before.
pub(super) fn remedy(
    context: Context<'_>,
    changes: &Changes,
    stale: &[StaleDeleteFile],
    has_tried: bool,
    files: FileAccess,
) -> Result<Remedy> {
    Ok(if stale.is_empty() {
        Remedy::None
    } else if has_tried && can_inline(context, changes, stale)? {
        Remedy::Inline
    } else if files == FileAccess::Forbidden {
        Remedy::Rewrite
    } else {
        Remedy::RewriteUnderLock
    })
}

fn can_inline(context: Context<'_>, changes: &Changes, stale: &[StaleDeleteFile]) -> Result<bool> {
    let mut positions = 0;
    for StaleDeleteFile { table, key } in stale {
        let local = &changes.tables[table];
        let deletion = &local.deletions[key];
        let is_of_committed_file = matches!(deletion.part, Part::Stored(..));
        if deletion.folds || !is_of_committed_file || !context.inlines_deletions(&local.table)? {
            return Ok(false);
        }
        positions += deletion.positions.len();
    }
    Ok(positions <= MOST_INLINED_POSITIONS)
}

pub(super) fn inline(changes: &mut Changes, stale: &[StaleDeleteFile]) {
    for file in stale {
        if let Some(deletion) = deletion_of(changes, file) {
            deletion.staged = None;
        }
    }
}

/// Writes the delete files again, for the snapshot after `head`. The old ones go when the transaction ends.
pub(super) fn rewrite(
    context: Context<'_>,
    changes: &mut Changes,
    stale: &[StaleDeleteFile],
    head: SnapshotId,
) -> Result<()> {
    for stale_file in stale {
        context.access().check_interrupt()?;
        let table = changes.tables[&stale_file.table].table.clone();
        let Some(deletion) = deletion_of(changes, stale_file) else {
            continue;
        };
        if let Some(file) = deletion.part.file() {
            let writer = context.delete_file_writer(&table)?;
            deletion.staged = Some(writer.stage(file, head, &deletion.positions, deletion.staging())?);
        }
    }
    Ok(())
}

fn deletion_of<'a>(changes: &'a mut Changes, stale: &StaleDeleteFile) -> Option<&'a mut Deletion> {
    let local = Arc::make_mut(changes.tables.get_mut(&stale.table)?);
    local.deletions.get_mut(&stale.key).map(Arc::make_mut)
}
