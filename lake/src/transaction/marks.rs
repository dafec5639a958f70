//! The rows that one statement deletes or updates, while it finds them.

use std::collections::BTreeMap;

use parking_lot::Mutex;
use roaring::RoaringTreemap;

use crate::scan::Part;

/// By the key of their part.
#[derive(Debug, Default)]
pub struct Marks {
    marked: Mutex<BTreeMap<i64, MarkedRows>>,
    /// The parts that go as a whole.
    pub(super) whole: Vec<Part>,
}

/// Those of one part.
#[derive(Debug)]
pub(super) struct MarkedRows {
    pub positions: RoaringTreemap,
    ids: RowIds,
}

#[derive(Debug)]
enum RowIds {
    Unknown,
    /// Each is its position plus this, as in most files.
    Offset(i64),
    Listed(RoaringTreemap),
}

impl MarkedRows {
    /// Returns whether the row is new to it.
    fn insert(&mut self, position: i64, row_id: Option<i64>) -> bool {
        match (&mut self.ids, row_id) {
            (RowIds::Unknown, _) => {}
            (_, None) => self.ids = RowIds::Unknown,
            (RowIds::Offset(offset), Some(id)) if id.wrapping_sub(position) == *offset => {}
            (RowIds::Offset(_), Some(id)) => {
                let mut ids = self.row_ids().unwrap_or_default();
                ids.insert(id as u64);
                self.ids = RowIds::Listed(ids);
            }
            (RowIds::Listed(ids), Some(id)) => _ = ids.insert(id as u64),
        }
        self.positions.insert(position as u64)
    }

    /// `None` unless each row is known to have an id of its own.
    pub fn row_ids(&self) -> Option<RoaringTreemap> {
        let ids = match &self.ids {
            RowIds::Unknown => return None,
            RowIds::Offset(offset) => {
                let ids = self
                    .positions
                    .iter()
                    .map(|position| position.wrapping_add_signed(*offset));
                RoaringTreemap::from_sorted_iter(ids).ok()?
            }
            RowIds::Listed(ids) => ids.clone(),
        };
        (ids.len() == self.positions.len()).then_some(ids)
    }
}

impl Marks {
    /// No row is marked yet, but for those of parts that go as a whole.
    pub fn new(whole: Vec<Part>) -> Self {
        Self::with_positions(whole, BTreeMap::new())
    }

    pub(crate) fn with_positions(whole: Vec<Part>, positions: BTreeMap<i64, RoaringTreemap>) -> Self {
        let without_ids = |(key, positions)| {
            let ids = RowIds::Unknown;
            (key, MarkedRows { positions, ids })
        };
        Self {
            marked: Mutex::new(positions.into_iter().map(without_ids).collect()),
            whole,
        }
    }

    /// Marks rows, each given by the key of its part and its position there. Fills `fresh` with the indexes of those
    /// that were not marked before, and returns their number. A join can name a row many times, and it must change
    /// once.
    ///
    /// `positions` and `fresh` must be as long as `keys`. So must `row_ids`, or be empty if some row has none.
    pub fn mark(&self, keys: &[i64], positions: &[i64], row_ids: &[i64], fresh: &mut [u32]) -> usize {
        let mut marked = self.marked.lock();
        let mut index = 0;
        let mut count = 0;
        for run in keys.chunk_by(|left, right| left == right) {
            let rows = marked.entry(run[0]).or_insert_with(|| MarkedRows {
                positions: RoaringTreemap::new(),
                ids: RowIds::Offset(row_ids.get(index).map_or(0, |id| id.wrapping_sub(positions[index]))),
            });
            for position in &positions[index..index + run.len()] {
                fresh[count] = index as u32;
                count += usize::from(rows.insert(*position, row_ids.get(index).copied()));
                index += 1;
            }
        }
        count
    }

    /// Leaves no row marked by position.
    pub(super) fn take(&self) -> BTreeMap<i64, MarkedRows> {
        std::mem::take(&mut self.marked.lock())
    }
}
