//! Copies rows from existing parts into new files.

use std::sync::Arc;

use super::Writer;
use crate::Result;
use crate::prune::RUN_LENGTH;
use crate::scan::{Part, RowReader, Selection};

/// Few enough that the threads still share the waiting for an object store.
const PARTS_PER_RUN: usize = 8;

/// Rows to copy from some parts of a table into new files.
pub struct Rewrite {
    /// In the order in which their selected rows are written.
    pub parts: Vec<(Part, Selection)>,
    /// It says which columns to read, and records the new files.
    pub writer: Arc<Writer>,
}

impl Rewrite {
    /// Cuts the parts into runs for one thread each, and gives the index after each run. Small parts share a run, and with it
    /// a buffer.
    pub fn run_ends(&self) -> Vec<usize> {
        let mut ends = Vec::new();
        let mut start = 0;
        let mut rows = 0_i64;
        for (index, (part, _)) in self.parts.iter().enumerate() {
            let end = index + 1;
            rows = rows.saturating_add(part.row_count());
            let is_full = rows >= RUN_LENGTH as i64 || end - start == PARTS_PER_RUN;
            if is_full || end == self.parts.len() {
                ends.push(end);
                start = end;
                rows = 0;
            }
        }
        ends
    }
}

/// An engine that also copies rows into new files.
pub trait RowCopier: RowReader {
    /// Feeds each job's parts, in order, to its writer. Jobs may run side by side.
    fn rewrite(&self, jobs: &[Rewrite]) -> Result<()>;
}
