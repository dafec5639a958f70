//! New data files, inlined rows and delete files.

mod clustering;
pub mod constraints;
mod delete_file;
mod delete_stretches;
mod files;
pub mod form;
mod inlining;
mod rewrite;
mod writer;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

pub use clustering::Clustering;
pub(crate) use delete_file::{DeleteFileWriter, StagedDeletes, Staging};
pub use files::WrittenFile;
pub use inlining::{InlineCells, LeafValues, NewRows};
pub use rewrite::{Rewrite, RowCopier};
pub use writer::Writer;
pub(crate) use writer::WriterSetup;

use crate::Result;
use crate::engine::Random;

/// A new AES key for a file, in base64.
fn new_key(random: &dyn Random) -> Result<Box<str>> {
    let mut key = [0; 16];
    random
        .fill_random(&mut key)
        .map_err(|cause| cause.context("Cannot generate an encryption key"))?;
    Ok(STANDARD.encode(key).into())
}
