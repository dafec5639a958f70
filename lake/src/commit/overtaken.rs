//! What becomes of a delete file when a rival has taken the snapshot id that it names.
//!
//! A file without dates would suit any id, but its predecessor would have to stay for the older snapshots. The official
//! extension repeats deletions in the change feed of such a chain, and rows once it has flushed it.

use std::sync::Arc;

use super::rivals::Rivals;
use crate::Result;
use crate::scan::Part;
use crate::spec::{DataFile, ObjectId, SnapshotId};
use crate::state::Segment;
use crate::transaction::{Changes, Context, Deletion};
use crate::write::StagedDeletes;

/// Inlining more would hold the write lock for longer than writing most delete files does.
const MOST_INLINED_POSITIONS: usize = 10_000;
/// A commit that has been overtaken after this many rewrites is among writers that do not pause.
const MOST_UNLOCKED_REWRITES: u32 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Remedy {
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
    /// Its data file with the present delete files, if they have been read.
    present: Option<Arc<DataFile>>,
}

/// The delete files that name another snapshot than the next, or succeed files that a rival's flush has replaced. Call
/// it once all requirements hold, which has loaded the data files that may have changed.
pub(super) fn stale_files(changes: &Changes, rivals: &Rivals<'_>) -> Vec<StaleDeleteFile> {
    let next = SnapshotId(rivals.head.id.0 + 1);
    let mut stale = Vec::new();
    for (table, local) in &changes.tables {
        for (key, deletion) in &local.deletions {
            let (Some(staged), Some(file)) = (&deletion.staged, deletion.part.file()) else {
                continue;
            };
            let present = rivals.catalog.files.get(&file.id).and_then(Option::as_ref);
            let is_misdated = staged.assumes.is_some_and(|assumed| assumed != next);
            if is_misdated || present.is_some_and(|present| lacks_predecessor(rivals, deletion, staged, present)) {
                stale.push(StaleDeleteFile {
                    table: *table,
                    key: *key,
                    present: present.cloned(),
                });
            }
        }
    }
    stale
}

/// Whether a rival has written a delete file that ours must take the place of, and does not.
fn lacks_predecessor(rivals: &Rivals<'_>, deletion: &Deletion, staged: &StagedDeletes, present: &DataFile) -> bool {
    let mut predecessors = deletion.staging().predecessors(present, rivals.head.id);
    predecessors.retain(|file| rivals.have_added(file.id));
    predecessors.iter().any(|file| !staged.succeeds(file))
}

/// `rewrites` is how often the commit has tried [`Remedy::Rewrite`].
pub(super) fn remedy(
    context: Context<'_>,
    changes: &Changes,
    stale: &[StaleDeleteFile],
    rewrites: u32,
) -> Result<Remedy> {
    Ok(if rewrites > 0 && can_inline(context, changes, stale)? {
        Remedy::Inline
    } else if rewrites < MOST_UNLOCKED_REWRITES {
        Remedy::Rewrite
    } else {
        Remedy::RewriteUnderLock
    })
}

fn can_inline(context: Context<'_>, changes: &Changes, stale: &[StaleDeleteFile]) -> Result<bool> {
    let mut positions = 0;
    for StaleDeleteFile { table, key, .. } in stale {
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

/// The requirements that held for the delete files cover this too: their data files stand, with the same rows.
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
        if let Some(segment) = Segment::cut(Vec::from_iter(stale_file.present.clone())).pop() {
            deletion.part = Part::Stored(segment, 0);
        }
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
