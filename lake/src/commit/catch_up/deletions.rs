//! Moves the transaction's deletions onto the head. It fails where a rival has changed or deleted one of their rows.

use std::sync::Arc;

use roaring::RoaringTreemap;

use super::follow::{Followed, Landing};
use super::{Step, TableWork};
use crate::ErrorKind;
use crate::error::conflict;
use crate::prune::InlinedRun;
use crate::scan::{Part, read_delete_files};
use crate::spec::{DataFile, Deletes, SnapshotId};
use crate::transaction::{Deletion, TableChanges};

pub(super) fn move_to_head(work: &TableWork<'_>, local: &mut TableChanges) -> Step {
    if !work.survey.may_have_ended_rows {
        return Ok(());
    }
    let mut followed = Followed::default();
    for (key, deletion) in std::mem::take(&mut local.deletions) {
        let remaining = match (&deletion.part, deletion.part.file()) {
            (Part::Inlined(run), _) if run.rows.is_committed() => of_inlined_rows(work, &deletion, run, &mut followed)?,
            (Part::Stored(..), Some(file)) => of_file(work, &deletion, file, &mut followed)?,
            _ => Some(deletion),
        };
        local.deletions.extend(remaining.map(|deletion| (key, deletion)));
    }
    for landing in followed.find(work)? {
        land(work, local, landing)?;
    }
    Ok(())
}

/// Returns the deletion of those rows that are still in the catalog.
fn of_inlined_rows(
    work: &TableWork<'_>,
    deletion: &Arc<Deletion>,
    run: &InlinedRun,
    followed: &mut Followed,
) -> Step<Option<Arc<Deletion>>> {
    let mut remaining = Deletion::clone(deletion);
    let mut flushed = RoaringTreemap::new();
    for position in &deletion.positions {
        let name = run.rows.name_of(position as usize);
        match work.survey.deleted_inlined_rows.get(&name) {
            Some(None) => {}
            Some(Some(end)) => return Err(work.clash_at(&deletion.part, position as i64, *end)),
            None => {
                remaining.positions.remove(position);
                flushed.insert(name.0 as u64);
            }
        }
    }
    followed.add_moved_with_history(flushed, false);
    Ok(remaining.deletes_rows().then(|| Arc::new(remaining)))
}

/// Returns the deletion from the file as it is now, unless its rows have left it.
fn of_file(
    work: &TableWork<'_>,
    deletion: &Deletion,
    seen: &DataFile,
    followed: &mut Followed,
) -> Step<Option<Arc<Deletion>>> {
    let Some(present) = work.survey.used_files.get(&seen.id) else {
        let ids = row_ids(work, deletion)?;
        let is_anchored = work.table().sort_keys.is_empty() && has_ids_of_positions(deletion, seen, &ids);
        followed.add_moved_with_history(ids, is_anchored);
        return Ok(None);
    };
    let part = Part::of_file(present.clone());
    if deletion.deletes_rows()
        && let Some((position, snapshot)) = first_rival_deletion(work, deletion, seen, present)?
    {
        return Err(work.clash_at(&part, position, snapshot));
    }
    // A flush also moves the deletions of files that ended before its start.
    let Some(end) = present.lifetime.end.filter(|end| *end > work.base.id) else {
        return Ok(Some(Arc::new(with_part(work, deletion, present)?)));
    };
    if deletion.deletes_rows() {
        if !work.log.has_only_rewritten_files(work.table().id, end) {
            return Err(work.clash_at(&part, first_position(work, deletion)?, end));
        }
        followed.add_rewritten(end, row_ids(work, deletion)?);
    }
    Ok(None)
}

/// True too for a file without a first id, whose rows no merge numbers by position.
fn has_ids_of_positions(deletion: &Deletion, file: &DataFile, ids: &RoaringTreemap) -> bool {
    let Some(first) = file.row_id_start else { return true };
    let positions = ids.iter().map(|id| id.wrapping_sub(first as u64));
    if deletion.is_whole {
        positions.eq(0..file.record_count as u64)
    } else {
        positions.eq(&deletion.positions)
    }
}

/// A flush removes the inlined deletions up to its start, so its delete file must not take in later ones.
fn with_part(work: &TableWork<'_>, deletion: &Deletion, present: &Arc<DataFile>) -> Step<Deletion> {
    let mut file = present.clone();
    if deletion.folds {
        let start = work.context.start()?.id;
        let inlined = &mut Arc::make_mut(&mut file).deletes_mut().inlined;
        inlined.retain(|(_, snapshot)| *snapshot <= start);
    }
    Ok(Deletion {
        part: Part::of_file(file),
        ..deletion.clone()
    })
}

/// A position that both the transaction and a rival delete, with the rival's snapshot.
fn first_rival_deletion(
    work: &TableWork<'_>,
    deletion: &Deletion,
    seen: &DataFile,
    present: &DataFile,
) -> Step<Option<(i64, SnapshotId)>> {
    let mut new_files = present.delete_files().to_vec();
    new_files.retain(|file| file.id.0 >= work.base.next_file_id);
    let mut deletes = Deletes::default();
    if !new_files.is_empty() {
        work.require_files()?;
        deletes = read_delete_files(work.context.engine, work.table(), present.record_count, &new_files)?;
    }
    deletes.extend(present.inlined_deletes().iter().copied());
    let mut entries = deletes.entries().iter().copied();
    if !deletion.is_whole {
        // The transaction saw the row, so even a deletion with an early date is a rival's.
        return Ok(entries.find(|(position, _)| deletion.positions.contains(*position as u64)));
    }
    let has_more_than_seen = !new_files.is_empty() && deletes.len() > seen.estimated_deletes();
    let newest = entries.max_by_key(|(_, snapshot)| *snapshot);
    Ok(newest.filter(|(_, snapshot)| *snapshot > work.base.id || has_more_than_seen))
}

/// Of a row that the transaction deletes.
fn first_position(work: &TableWork<'_>, deletion: &Deletion) -> Step<i64> {
    if let Some(position) = deletion.positions.min() {
        return Ok(position as i64);
    }
    // It only serves a message.
    let deleted = work.all_deletes(&deletion.part).unwrap_or_default();
    let mut deleted_at = deleted.lookup_from(0);
    Ok((0..)
        .find(|position| deleted_at(*position).is_none())
        .unwrap_or_default())
}

/// The ids of the rows that the transaction deletes from a file.
fn row_ids(work: &TableWork<'_>, deletion: &Deletion) -> Step<RoaringTreemap> {
    if let Some(known) = &deletion.row_ids {
        return Ok(known.clone());
    }
    let lost = |cause: &str| conflict(work.change_of_rows(), &format!("compacted it, and {cause}"));
    match read_row_ids(work, deletion) {
        Ok(Some(ids)) => Ok(ids),
        Ok(None) => Err(lost("its rows have no ids to be found again by").into()),
        Err(super::Stop::Failed(cause)) if cause.kind != ErrorKind::Interrupted => {
            Err(lost(&format!("the file that its rows were in cannot be read ({cause})")).into())
        }
        Err(stop) => Err(stop),
    }
}

/// `None` unless each row has an id of its own.
fn read_row_ids(work: &TableWork<'_>, deletion: &Deletion) -> Step<Option<RoaringTreemap>> {
    let part = &deletion.part;
    let base = work.base.id;
    let mut ids = RoaringTreemap::new();
    if !deletion.is_whole {
        work.each_identity(part, |row| {
            if deletion.positions.contains(row.position as u64) {
                ids.insert(row.row_id);
            }
        })?;
        return Ok((ids.len() == deletion.positions.len()).then_some(ids));
    }
    let deleted = work.all_deletes(part)?.as_of(base);
    let mut deleted_at = deleted.lookup_from(0);
    work.each_identity(part, |row| {
        if deleted_at(row.position).is_none() {
            ids.insert(row.row_id);
        }
    })?;
    Ok((ids.len() as i64 == part.row_count() - deleted.len()).then_some(ids))
}

/// Deletes followed rows from the file that has them now.
fn land(work: &TableWork<'_>, local: &mut TableChanges, landing: Landing) -> Step {
    let key = landing.part.key();
    let deletion = match local.deletions.get(&key) {
        Some(earlier) => Deletion::clone(earlier),
        None => Deletion::of(landing.part),
    };
    let deletion = work.context.add_rows(
        &local.table,
        deletion,
        landing.positions,
        Some(landing.row_ids),
        work.head.id,
    )?;
    local.deletions.insert(key, Arc::new(deletion));
    Ok(())
}
