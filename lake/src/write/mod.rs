//! New data files, inlined rows and delete files.

mod clustering;
mod delete_file;
mod writer;

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

pub use clustering::Clustering;
pub(crate) use delete_file::{DeleteFileWriter, StagedDeletes, Staging};
pub(crate) use writer::WriterSetup;
pub use writer::{InlineCells, LeafValues, NewRows, Writer, WrittenFile};

use crate::Result;
use crate::engine::Random;
use crate::prune::RUN_LENGTH;
use crate::scan::RowReader;
use crate::scan::{Part, Selection};

/// Few enough that the threads still share the waiting for an object store.
const PARTS_PER_RUN: usize = 8;

/// Rows to copy from some parts of a table into new files.
pub struct Rewrite {
    pub parts: Vec<(Part, Selection)>,
    pub writer: Arc<Writer>,
}

/// An engine that also copies rows into new files.
pub trait RowCopier: RowReader {
    /// Feeds each job's parts, in order, to its writer. Jobs may run side by side.
    fn rewrite(&self, jobs: &[Rewrite]) -> Result<()>;
}

impl Rewrite {
    /// Cuts the parts into runs for one thread each. Small parts share a run, and with it a buffer.
    pub fn run_ends(&self) -> Vec<usize> {
        let (mut ends, mut rows) = (Vec::new(), 0_i64);
        for (end, (part, _)) in (1..).zip(&self.parts) {
            rows = rows.saturating_add(part.row_count());
            if rows >= RUN_LENGTH as i64 || end - ends.last().unwrap_or(&0) == PARTS_PER_RUN || end == self.parts.len()
            {
                ends.push(end);
                rows = 0;
            }
        }
        ends
    }
}

fn new_key(random: &dyn Random, encrypted: bool) -> Result<Option<Box<str>>> {
    if !encrypted {
        return Ok(None);
    }
    let mut key = [0; 16];
    random
        .fill_random(&mut key)
        .map_err(|cause| cause.context("Cannot generate an encryption key"))?;
    Ok(Some(STANDARD.encode(key).into()))
}
