//! Fits a transaction's changes to the commits that came first and are no conflict.

use std::borrow::Cow;
use std::sync::Arc;

use super::rivals::Rivals;
use crate::Result;
use crate::scan::Part;
use crate::spec::{DataFile, ObjectId, Relation, SnapshotId};
use crate::state::Segment;
use crate::transaction::{Changes, Context, Deletion, Edit, same_but_for_name};
use crate::write::StagedDeletes;

/// The changes, as if they had been made to the present definitions. Call it once all requirements hold, which has
/// loaded the definitions that matter.
pub(super) fn onto_definitions<'a>(changes: &'a Changes, rivals: &Rivals<'_>) -> Cow<'a, Changes> {
    let mut rebased = Cow::Borrowed(changes);
    for present in rivals.catalog.relations.values().flatten() {
        let id = present.id();
        let mut last = present.clone();
        if let Some(Edit {
            before: Some(before),
            after: Some(after),
        }) = changes.relations.0.get(&id)
        {
            last = merge_definitions(before, after, present);
            let edit = Edit {
                before: Some(present.clone()),
                after: Some(last.clone()),
            };
            rebased.to_mut().relations.0.insert(id, edit);
        }
        if let Some(table) = last.table()
            && changes.tables.contains_key(&id)
        {
            rebased.to_mut().of_table(table).table = table.clone();
        }
    }
    rebased
}

/// Takes the name, and the rest, each from the side that has changed it.
fn merge_definitions(before: &Relation, ours: &Relation, theirs: &Relation) -> Relation {
    let named = if before.name() == ours.name() { theirs } else { ours };
    let altered = if same_but_for_name(before, ours) { theirs } else { ours };
    let mut merged = altered.renamed(named.name());
    if let (Relation::Table(table), Relation::Table(theirs)) = (&mut merged, theirs) {
        Arc::make_mut(table).storage = theirs.storage.clone();
    }
    merged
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
pub(super) fn stale_delete_files(changes: &Changes, rivals: &Rivals<'_>) -> Vec<StaleDeleteFile> {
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

/// Writes the delete files again, in a form that suits any snapshot after `head`. So however many unrelated commits land
/// meanwhile, none makes them stale again. The caller does not hold the write lock.
pub(super) fn restage(
    context: Context<'_>,
    changes: &mut Changes,
    stale: Vec<StaleDeleteFile>,
    head: SnapshotId,
) -> Result<()> {
    for StaleDeleteFile { table, key, present } in stale {
        context.access().check_interrupt()?;
        let Some(local) = changes.tables.get_mut(&table).map(Arc::make_mut) else {
            continue;
        };
        let Some(deletion) = local.deletions.get_mut(&key).map(Arc::make_mut) else {
            continue;
        };
        if let Some(segment) = Segment::cut(Vec::from_iter(present)).pop() {
            deletion.part = Part::Stored(segment, 0);
        }
        let Some(file) = deletion.part.file() else {
            continue;
        };
        let writer = context.delete_file_writer(&local.table)?;
        let staged = writer.stage_undated(file, head, &deletion.positions, deletion.staging())?;
        if let Some(old) = deletion.staged.replace(staged) {
            context.discard_delete_files(&local.table, &old)?;
        }
    }
    Ok(())
}
