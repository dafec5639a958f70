//! New data files, inlined rows and delete files.

mod clustering;
mod delete_file;
mod pending;
mod writer;

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

pub use clustering::Clustering;
pub(crate) use delete_file::{DeleteFileWriter, StagedDeletes};
pub(crate) use pending::{Directories, PendingFiles};
pub use writer::{InlineCells, LeafValues, NewFile, NewRows, Origin, Writer, WrittenFile};

use crate::model::RUN_LENGTH;
use crate::scan::{Part, Selection};
use crate::{Result, error};

/// Few enough that the threads still share the waiting for an object store.
const PARTS_PER_RUN: usize = 8;

/// Rows to copy from some parts of a table into new files.
pub struct Rewrite {
    pub parts: Vec<(Part, Selection)>,
    pub writer: Arc<Writer>,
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

pub(crate) fn decode_key(text: &str) -> Result<Vec<u8>> {
    let key = STANDARD
        .decode(text)
        .ok()
        .filter(|key| matches!(key.len(), 16 | 24 | 32));
    key.ok_or_else(|| error!(Damaged, "its encryption key in the catalog is not an AES key in base64"))
}

fn new_key(encrypted: bool) -> Result<Option<Box<str>>> {
    if !encrypted {
        return Ok(None);
    }
    let mut key = [0; 16];
    getrandom::fill(&mut key).map_err(|cause| error!(Io, "Cannot generate an encryption key: {cause}"))?;
    Ok(Some(STANDARD.encode(key).into()))
}
