//! The deletions of a file that has very many, read for one stretch of positions at a time as a scan gets there.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::stored_deletes::read_deletes_within;
use crate::Result;
use crate::engine::Engine;
use crate::spec::{DataFile, Deletes, SnapshotId, Table};

/// Fewer than this cost less to read at once.
const FEWEST: i64 = 250_000;
const SHORTEST_STRETCH: i64 = 1 << 18;
/// Each opens the delete files again.
const MOST_STRETCHES: i64 = 1024;

/// Each stretch is read once, by the first thread that needs it, and kept. So is a failure to read it.
#[derive(Debug)]
pub struct LateDeletes {
    table: Arc<Table>,
    file: Arc<DataFile>,
    as_of: SnapshotId,
    stretch_length: i64,
    stretches: Vec<OnceLock<Result<Deletes>>>,
}

impl LateDeletes {
    /// `None` if the file's deletions are better read at once. A deletion vector can only be read whole.
    pub fn of(table: &Arc<Table>, file: &Arc<DataFile>, as_of: SnapshotId) -> Option<Self> {
        let files = file.delete_files();
        if files.iter().all(|deletes| deletes.count < FEWEST) || files.iter().any(|deletes| deletes.is_vector) {
            return None;
        }
        let stretch_length = SHORTEST_STRETCH.max(file.record_count / MOST_STRETCHES + 1);
        let stretches = (0..=file.record_count / stretch_length)
            .map(|_| OnceLock::new())
            .collect();
        Some(Self {
            table: table.clone(),
            file: file.clone(),
            as_of,
            stretch_length,
            stretches,
        })
    }

    /// The deletions among these positions that the delete files hold, as of the snapshot.
    pub fn within(&self, engine: &dyn Engine, positions: &Range<i64>) -> Result<Deletes> {
        let first = positions.start / self.stretch_length;
        let last = (positions.end - 1) / self.stretch_length;
        let mut found = Deletes::default();
        for index in first..=last {
            let Some(stretch) = self.stretches.get(index as usize) else {
                continue;
            };
            match stretch.get_or_init(|| self.read_stretch(engine, index)) {
                Ok(deletes) => found.extend(deletes.within(positions).iter().copied()),
                Err(error) => return Err(error.clone()),
            }
        }
        Ok(found)
    }

    fn read_stretch(&self, engine: &dyn Engine, index: i64) -> Result<Deletes> {
        let positions = index * self.stretch_length..(index + 1) * self.stretch_length;
        let file = &self.file;
        let deletes = read_deletes_within(
            engine,
            &self.table,
            file.record_count,
            file.delete_files(),
            Some(positions),
        )?;
        Ok(deletes.as_of(self.as_of))
    }
}
