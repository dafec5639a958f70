//! The deletions of a file that has very many, read for one stretch of positions at a time as a scan gets there.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::selection::read_deletes_within;
use crate::Result;
use crate::engine::Engine;
use crate::spec::{DataFile, Deletes, SnapshotId, Table};

/// Fewer than this cost less to read at once.
const FEWEST: i64 = 250_000;
const SHORTEST_STRETCH: i64 = 1 << 18;
/// Each opens the delete files again.
const MOST_STRETCHES: i64 = 1024;

#[derive(Debug)]
pub struct LateDeletes {
    table: Arc<Table>,
    file: Arc<DataFile>,
    as_of: SnapshotId,
    length: i64,
    stretches: Vec<OnceLock<Result<Deletes>>>,
}

impl LateDeletes {
    /// A deletion vector can only be read whole.
    pub fn of(table: &Arc<Table>, file: &Arc<DataFile>, as_of: SnapshotId) -> Option<Self> {
        let files = file.delete_files();
        if files.iter().all(|deletes| deletes.count < FEWEST) || files.iter().any(|deletes| deletes.is_vector) {
            return None;
        }
        let length = SHORTEST_STRETCH.max(file.record_count / MOST_STRETCHES + 1);
        let stretches = (0..=file.record_count / length).map(|_| OnceLock::new()).collect();
        Some(Self {
            table: table.clone(),
            file: file.clone(),
            as_of,
            length,
            stretches,
        })
    }

    pub fn within(&self, engine: &dyn Engine, positions: Range<i64>) -> Result<Deletes> {
        let mut found = Deletes::default();
        let indexes = positions.start / self.length..=(positions.end - 1) / self.length;
        for (index, stretch) in indexes.filter_map(|index| Some((index, self.stretches.get(index as usize)?))) {
            let read = || {
                let (file, stretch) = (&self.file, index * self.length..(index + 1) * self.length);
                Ok(read_deletes_within(
                    engine,
                    &self.table,
                    file.record_count,
                    file.delete_files(),
                    Some(stretch),
                )?
                .as_of(self.as_of))
            };
            found.extend(
                stretch
                    .get_or_init(read)
                    .as_ref()
                    .map_err(Clone::clone)?
                    .within(&positions)
                    .iter()
                    .copied(),
            );
        }
        Ok(found)
    }
}
