//! Rules on tags and batches. These change without a snapshot, so they are read even if the head has not moved.

use super::{Check, rival_has};
use crate::catalog::records::{Batches, CommittedBatch, Tag};
use crate::commit::rivals::Rivals;
use crate::spec::SnapshotId;

pub(super) fn tag_unchanged(rivals: &Rivals<'_>, name: &str, seen: Option<Tag>) -> Check {
    if rivals.catalog.tags()?.get(name) != seen.as_ref() {
        return rival_has("created or dropped it");
    }
    Ok(())
}

pub(super) fn snapshot_survives(rivals: &Rivals<'_>, snapshot: SnapshotId) -> Check {
    if !rivals.catalog.survives(snapshot)? {
        return rival_has("expired its snapshot");
    }
    Ok(())
}

pub(super) fn batch_is_last(rivals: &Rivals<'_>, app: &str, seen: Option<CommittedBatch>) -> Check {
    match rivals.catalog.batches()?.get(app) {
        Some(last) if Some(*last) != seen => rival_has(format!("committed its batch {}", last.number)),
        _ => Ok(()),
    }
}

pub(super) fn batches_unchanged(rivals: &Rivals<'_>, seen: &Batches) -> Check {
    // Batches have no history, so the transaction may have seen one whose rows it cannot see.
    let saw_later_batch = seen.values().any(|batch| batch.snapshot > rivals.start.id);
    if saw_later_batch || rivals.catalog.batches()? != seen {
        return rival_has("committed a batch");
    }
    Ok(())
}
