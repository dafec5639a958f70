//! Deletes from the files of the transaction's own flush, merge or rewrite the rows that rivals have deleted from their
//! sources meanwhile. Maintenance would otherwise never get past a stream of updates.

use std::collections::BTreeMap;
use std::sync::Arc;

use roaring::RoaringTreemap;

use super::{Step, Stop, TableWork};
use crate::error::conflict;
use crate::scan::Part;
use crate::spec::{DataFile, DeleteFile, FileId, NewFile, Origin, SnapshotId, UNCOMMITTED};
use crate::transaction::{Deletion, TableChanges};

/// The ids of some rows, with the snapshot that deleted each.
#[derive(Default)]
struct DeletedIds {
    all: RoaringTreemap,
    by_snapshot: BTreeMap<SnapshotId, RoaringTreemap>,
    /// Neighbouring rows were mostly deleted together.
    last_found: SnapshotId,
}

impl DeletedIds {
    /// Returns whether the id is new.
    fn insert(&mut self, row_id: u64, snapshot: SnapshotId) -> bool {
        self.by_snapshot.entry(snapshot).or_default().insert(row_id);
        self.all.insert(row_id)
    }

    fn snapshot_of(&mut self, row_id: u64) -> Option<SnapshotId> {
        if !self.all.contains(row_id) {
            return None;
        }
        let likely = self.by_snapshot.get_key_value(&self.last_found);
        let (snapshot, _) = likely
            .into_iter()
            .chain(&self.by_snapshot)
            .find(|(_, ids)| ids.contains(row_id))?;
        self.last_found = *snapshot;
        Some(*snapshot)
    }
}

pub(super) fn rivals_deletions(work: &TableWork<'_>, local: &mut TableChanges) -> Step {
    if !work.survey.may_have_ended_rows {
        return Ok(());
    }
    let mut by_successors: BTreeMap<Arc<[FileId]>, DeletedIds> = BTreeMap::new();
    for replaced in local.compacted.values_mut() {
        let Some(present) = work.survey.used_files.get(&replaced.file.id) else {
            return Err(refusal(
                work,
                "compacted it, or expired the snapshots of one of its files",
            ));
        };
        let deleted = by_successors.entry(replaced.successors.clone()).or_default();
        add_deleted_since_base(work, &replaced.file, present, deleted)?;
        replaced.file = present.clone();
    }
    let start = work.context.start()?.id;
    let flushed_files = local.files.iter().filter(|new| new.origin == Origin::Flush);
    let of_flush = by_successors
        .entry(flushed_files.map(|new| new.file.id).collect())
        .or_default();
    for row in &work.survey.ended_flushed_rows {
        if let Some(end) = row.lifetime.end
            && row.lifetime.begin <= start
        {
            of_flush.insert(row.row_id as u64, end);
        }
    }
    for (successors, mut deleted) in by_successors {
        let mut found = RoaringTreemap::new();
        for index in 0..local.files.len() {
            if !deleted.all.is_empty() && successors.contains(&local.files[index].file.id) {
                carry_into(work, local, index, &mut deleted, &mut found)?;
            }
        }
        if let Some(row_id) = (&deleted.all - found).min()
            && let Some(snapshot) = deleted.snapshot_of(row_id)
        {
            let done = format!("deleted from it: snapshot {snapshot} changed or deleted the row with rowid = {row_id}");
            return Err(refusal(work, &done));
        }
    }
    Ok(())
}

fn refusal(work: &TableWork<'_>, done: &str) -> Stop {
    conflict(format!("compact table \"{}\"", work.table().name), done).into()
}

/// Adds the rows that a file had at the base, and has lost since.
fn add_deleted_since_base(
    work: &TableWork<'_>,
    seen: &DataFile,
    present: &Arc<DataFile>,
    deleted: &mut DeletedIds,
) -> Step {
    let base = work.base.id;
    let end = present.lifetime.end.filter(|end| *end > base);
    if end.is_some_and(|end| work.log.may_have_compacted_in(work.table().id, end)) {
        return Err(refusal(work, "compacted it"));
    }
    let has_new_file = present
        .delete_files()
        .iter()
        .any(|file| file.id.0 >= work.base.next_file_id);
    let has_new_inlined = present.inlined_deletes().iter().any(|(_, snapshot)| *snapshot > base);
    if end.is_none() && !has_new_file && !has_new_inlined {
        return Ok(());
    }
    let part = Part::of_file(present.clone());
    let deletes = work.all_deletes(&part)?;
    let earlier = deletes
        .entries()
        .iter()
        .filter(|(_, snapshot)| *snapshot <= base)
        .count() as i64;
    // The official extension can date a deletion too early, and nothing then tells which it is.
    if earlier > seen.estimated_deletes() {
        return Err(refusal(work, "deleted from it"));
    }
    let mut deleted_at = deletes.lookup_from(0);
    let mut distinct = 0;
    work.each_identity(&part, |row| {
        if let Some(snapshot) = deleted_at(row.position).or(end).filter(|snapshot| *snapshot > base) {
            distinct += i64::from(deleted.insert(row.row_id, snapshot));
        }
    })?;
    let all = if end.is_some() {
        present.record_count
    } else {
        deletes.len()
    };
    if distinct != all - earlier {
        return Err(refusal(work, "deleted rows from it that have no ids of their own"));
    }
    Ok(())
}

/// Deletes those of the rows that one of the transaction's files holds, and adds their ids to `found`.
fn carry_into(
    work: &TableWork<'_>,
    local: &mut TableChanges,
    index: usize,
    deleted: &mut DeletedIds,
    found: &mut RoaringTreemap,
) -> Step {
    let new = local.files[index].clone();
    let part = Part::New(new.clone());
    let mut deletes = work.all_deletes(&part)?;
    let mut carried = Vec::new();
    let mut has_shared_id = false;
    {
        // A flushed file also holds the older versions of its rows.
        let mut deleted_at = deletes.lookup_from(0);
        work.each_identity(&part, |row| {
            if deleted_at(row.position).is_none()
                && let Some(snapshot) = deleted.snapshot_of(row.row_id)
            {
                has_shared_id |= !found.insert(row.row_id);
                carried.push((row.position, snapshot));
            }
        })?;
    }
    if has_shared_id {
        return Err(refusal(work, "deleted rows from it that have no ids of their own"));
    }
    if carried.is_empty() {
        return Ok(());
    }
    let own = local.deletions.get(&part.key()).map(|own| Deletion::clone(own));
    let is_own = |position: i64| {
        own.as_ref()
            .is_some_and(|own| own.is_whole || own.positions.contains(position as u64))
    };
    if let Some((position, snapshot)) = carried.iter().find(|(position, _)| is_own(*position)) {
        return Err(work.clash_at(&part, *position, *snapshot));
    }

    let writer = work.context.delete_file_writer(&local.table)?;
    let head = work.head.id;
    // A rewritten file begins with this commit, and so do its deletions. The others keep their rows' history.
    let keeps_history = new.origin != Origin::Rewrite;
    let mut own = own;
    match &mut own {
        Some(own) if !keeps_history => {
            own.positions |= RoaringTreemap::from_iter(carried.iter().map(|(position, _)| *position as u64));
        }
        _ => {
            let dated = |(position, snapshot)| (position, if keeps_history { snapshot } else { UNCOMMITTED });
            deletes.extend(carried.into_iter().map(dated));
            let file = writer.write(&new.file, deletes, keeps_history.then_some(head))?;
            local.files[index] = with_delete_file(&new, file);
        }
    }
    if let Some(mut own) = own {
        let new = &local.files[index];
        own.staged = Some(writer.stage(&new.file, head, &own.positions, own.staging())?);
        own.part = Part::New(new.clone());
        local.deletions.insert(part.key(), Arc::new(own));
    }
    Ok(())
}

fn with_delete_file(new: &NewFile, file: DeleteFile) -> Arc<NewFile> {
    let mut new = new.clone();
    Arc::make_mut(&mut new.file).deletes_mut().files = vec![file];
    Arc::new(new)
}
