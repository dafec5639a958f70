//! Which rows of one part a scan returns.

use std::ops::Range;
use std::sync::Arc;

use roaring::RoaringTreemap;

use super::late_deletes::LateDeletes;
use crate::Result;
use crate::engine::Engine;
use crate::spec::{Deletes, Lifetime, RowsBySnapshot, SnapshotId, UNCOMMITTED};

/// Which rows to keep, by the snapshots that inserted and deleted each.
#[derive(Clone, Copy, Debug)]
pub enum Keep {
    /// The rows of a snapshot, with the transaction's own changes.
    Live(SnapshotId),
    /// Those that the snapshots of an inclusive range inserted.
    Inserted(SnapshotId, SnapshotId),
    /// Those that the snapshots of an inclusive range deleted.
    Deleted(SnapshotId, SnapshotId),
    /// Those of one snapshot that a later one no longer has.
    Lost(SnapshotId, SnapshotId),
    /// Those that the deletions name.
    Listed,
    /// Deleted ones too, for copying a part with its history.
    All,
}

/// Decides for each row of one part whether a scan returns it. Several threads may apply one at once.
#[derive(Clone, Debug)]
pub struct Selection {
    pub(crate) keep: Keep,
    pub(crate) deletes: Deletes,
    /// Those that `deletes` lacks.
    pub(crate) late_deletes: Option<Arc<LateDeletes>>,
    /// When the rows that `deletes` leaves were deleted.
    pub(crate) ended: Option<SnapshotId>,
    /// When the rows were inserted, unless each says so itself.
    pub inserted_at: SnapshotId,
    /// Tells that for each row of a file that an old merge wrote.
    pub(crate) rows_by_snapshot: Option<Arc<RowsBySnapshot>>,
    /// Whether [`Self::apply`] needs the snapshot that each row carries, if the part has them.
    pub needs_insertions: bool,
    /// The snapshots whose insertions and deletions are left out of a range.
    pub(crate) unlisted: Arc<[SnapshotId]>,
    /// The positions that are wanted. The engine may pass over the others, and need not.
    pub span: Option<Range<i64>>,
}

impl Selection {
    pub(crate) fn new(keep: Keep, deletes: Deletes, lifetime: Lifetime) -> Self {
        Self {
            keep,
            deletes,
            late_deletes: None,
            ended: lifetime.end,
            inserted_at: lifetime.begin,
            rows_by_snapshot: None,
            needs_insertions: false,
            unlisted: Arc::default(),
            span: None,
        }
    }

    /// The rows of a part of the transaction, but for those that it has deleted again.
    pub(crate) fn without(deleted: Option<&RoaringTreemap>) -> Self {
        Self::by_positions(Keep::Live(UNCOMMITTED), deleted.into_iter().flatten())
    }

    /// The rows at these positions.
    pub(crate) fn only(positions: impl IntoIterator<Item = u64>) -> Self {
        let mut selection = Self::by_positions(Keep::Listed, positions);
        let listed = selection.deletes.entries();
        selection.span = listed
            .first()
            .zip(listed.last())
            .map(|(first, last)| first.0..last.0 + 1);
        selection
    }

    fn by_positions(keep: Keep, positions: impl IntoIterator<Item = u64>) -> Self {
        let deletes = positions.into_iter().map(|position| (position as i64, UNCOMMITTED));
        let lifetime = Lifetime {
            begin: UNCOMMITTED,
            end: None,
        };
        Self::new(keep, deletes.collect(), lifetime)
    }

    /// Whether [`Self::apply`] would keep every row and tell nothing of deletions, so that it need not be called.
    pub fn is_trivial(&self) -> bool {
        matches!(self.keep, Keep::Live(_) | Keep::All)
            && self.deletes.is_empty()
            && self.late_deletes.is_none()
            && !self.needs_insertions
    }

    /// Whether a row's `snapshot_id` is the snapshot that [`Self::apply`] gives for it.
    pub(crate) fn gives_snapshot_id(&self) -> bool {
        matches!(self.keep, Keep::Deleted(..)) || self.rows_by_snapshot.is_some()
    }

    /// Selects among a batch of rows, and returns how many are kept.
    ///
    /// - `positions` must rise. `insertions` has the snapshot that each row carries, or is empty.
    /// - `kept` begins with the indexes, in the batch, of the rows to keep.
    /// - `deletions` gets, for every row, the snapshot that deleted it or -1. For a file that an old merge wrote, it gets the
    ///   one that inserted it instead, except in a feed of deletions.
    ///
    /// Both outputs must be as long as `positions`. It fails only where it reads a delete file.
    pub fn apply(
        &self,
        engine: &dyn Engine,
        positions: &[i64],
        insertions: &[i64],
        kept: &mut [u32],
        deletions: &mut [i64],
    ) -> Result<usize> {
        let span = match (positions.first(), positions.last()) {
            (Some(first), Some(last)) => *first..last + 1,
            _ => 0..0,
        };
        let completed = self.completed_deletes(engine, &span)?;
        let mut deleted_at = completed.as_ref().unwrap_or(&self.deletes).lookup_from(span.start);
        let mut count = 0;
        for (index, position) in positions.iter().enumerate() {
            let listed = self.rows_by_snapshot.as_ref().map(|list| list.inserted_at(*position));
            let carried = insertions.get(index).copied().map(SnapshotId);
            let inserted = listed.or(carried).unwrap_or(self.inserted_at);
            let deleted = deleted_at(*position).or(self.ended);
            let shown = match self.keep {
                Keep::Deleted(..) => deleted,
                _ => listed.or(deleted),
            };
            deletions[index] = shown.map_or(-1, |snapshot| snapshot.0);
            // The next row overwrites one that is not kept, which spares a branch that is hard to predict.
            kept[count] = index as u32;
            count += usize::from(self.keeps(inserted, deleted));
        }
        Ok(count)
    }

    /// All deletions within the span, if `deletes` alone lacks some.
    fn completed_deletes(&self, engine: &dyn Engine, span: &Range<i64>) -> Result<Option<Deletes>> {
        let Some(late) = &self.late_deletes else {
            return Ok(None);
        };
        let mut deletes = late.within(engine, span)?;
        deletes.extend(self.deletes.within(span).iter().copied());
        Ok(Some(deletes))
    }

    #[inline]
    fn keeps(&self, inserted: SnapshotId, deleted: Option<SnapshotId>) -> bool {
        let happened = |snapshot, by| snapshot <= by || snapshot == UNCOMMITTED;
        let is_listed =
            |snapshot, first, last| (first..=last).contains(&snapshot) && !self.unlisted.contains(&snapshot);
        // A row that one snapshot both inserted and deleted has never been visible.
        let was_visible = deleted != Some(inserted);
        match self.keep {
            Keep::Live(snapshot) => {
                happened(inserted, snapshot) && !deleted.is_some_and(|deleted| happened(deleted, snapshot))
            }
            Keep::Inserted(first, last) => was_visible && is_listed(inserted, first, last),
            Keep::Deleted(first, last) => was_visible && deleted.is_some_and(|deleted| is_listed(deleted, first, last)),
            Keep::Lost(then, now) => {
                inserted <= then && deleted.is_some_and(|deleted| then < deleted && deleted <= now)
            }
            Keep::Listed => deleted.is_some(),
            Keep::All => true,
        }
    }
}
