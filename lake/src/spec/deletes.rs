//! The set of deleted positions.

use std::ops::Range;

use super::SnapshotId;

/// Deleted positions of one file or run of inlined rows, each with the snapshot that deleted it.
///
/// Every reader and writer of deletions goes through this one set, wherever they are stored.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Deletes {
    /// In order of position, each once.
    entries: Vec<(i64, SnapshotId)>,
}

impl Deletes {
    /// A position that is given twice keeps its earlier snapshot.
    pub fn extend(&mut self, entries: impl IntoIterator<Item = (i64, SnapshotId)>) {
        let known = self.entries.len();
        if known == 0 {
            // This takes over a vector's memory.
            self.entries = entries.into_iter().collect();
        } else {
            self.entries.extend(entries);
        }
        if self.entries[known.saturating_sub(1)..].is_sorted_by(|left, right| left.0 < right.0) {
            return;
        }
        // The stable sort merges runs that are in order already in linear time.
        self.entries.sort();
        self.entries.dedup_by_key(|(position, _)| *position);
    }

    /// In order of position, each once.
    pub fn entries(&self) -> &[(i64, SnapshotId)] {
        &self.entries
    }

    /// As [`Self::entries`], without a copy.
    pub(crate) fn into_entries(self) -> Vec<(i64, SnapshotId)> {
        self.entries
    }

    /// The entries whose positions lie in the range, found by binary search.
    pub fn within(&self, positions: &Range<i64>) -> &[(i64, SnapshotId)] {
        &self.entries[self.count_below(positions.start)..self.count_below(positions.end)]
    }

    fn count_below(&self, bound: i64) -> usize {
        self.entries.partition_point(|(position, _)| *position < bound)
    }

    /// How many positions are deleted, by any snapshot.
    pub fn len(&self) -> i64 {
        self.entries.len() as i64
    }

    /// Whether no position is deleted.
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// Forgets what was deleted after the snapshot.
    pub fn as_of(mut self, snapshot: SnapshotId) -> Self {
        self.entries.retain(|(_, deleted)| *deleted <= snapshot);
        self
    }

    /// The first snapshot that deleted anything. It looks at every entry.
    pub fn oldest(&self) -> Option<SnapshotId> {
        self.entries.iter().map(|(_, snapshot)| *snapshot).min()
    }

    /// The last snapshot that deleted anything, which may be [`UNCOMMITTED`](super::UNCOMMITTED). It looks at every
    /// entry.
    pub fn newest(&self) -> Option<SnapshotId> {
        self.entries.iter().map(|(_, snapshot)| *snapshot).max()
    }

    /// Tells for each of a rising sequence of positions, starting at `first`, which snapshot deleted it.
    pub(crate) fn lookup_from(&self, first: i64) -> impl FnMut(i64) -> Option<SnapshotId> {
        let mut next = self.count_below(first);
        move |wanted| {
            while self.entries.get(next).is_some_and(|(position, _)| *position < wanted) {
                next += 1;
            }
            self.entries
                .get(next)
                .filter(|(position, _)| *position == wanted)
                .map(|(_, snapshot)| *snapshot)
        }
    }
}

impl FromIterator<(i64, SnapshotId)> for Deletes {
    fn from_iter<T: IntoIterator<Item = (i64, SnapshotId)>>(entries: T) -> Self {
        let mut deletes = Self::default();
        deletes.extend(entries);
        deletes
    }
}
