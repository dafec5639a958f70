//! Files, on a disk or in an object store.

use std::ops::Range;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::spec::StoredFile;
use crate::{Result, error};

/// A file to open, with its full path.
#[derive(Clone, Debug, Default)]
pub struct OpenFile {
    /// A local path or a URL.
    pub path: String,
    /// In bytes, as the catalog records it. Zero for a file that is yet to be written.
    pub size: i64,
    /// Knowing it spares a read.
    pub footer_size: Option<u32>,
    /// Empty for a plain file.
    pub encryption_key: Vec<u8>,
}

impl OpenFile {
    /// Opens nothing yet. `directory` is the table's. Fails with `Damaged` if the stored key is no AES key.
    pub fn new(directory: &str, stored: &StoredFile) -> Result<Self> {
        let path = stored.path.resolve(directory);
        let encryption_key = match &stored.encryption_key {
            Some(key) => decode_key(key).map_err(|error| error.context(format!("File \"{path}\"")))?,
            None => Vec::new(),
        };
        Ok(Self {
            path,
            size: stored.size,
            footer_size: stored.footer_size,
            encryption_key,
        })
    }
}

/// The contents of a Parquet delete file.
#[derive(Clone, Debug, Default)]
pub struct Positions {
    /// In the file's order. Another writer's may be unsorted or repeated.
    pub positions: Vec<i64>,
    /// One for each position, or none at all.
    pub snapshots: Vec<i64>,
}

/// The contents of a Parquet delete file that is to be written, which need not fit in memory.
pub struct NewPositions<'a> {
    /// The full path of the file whose rows they are.
    pub data_file: &'a str,
    /// Whether each position comes with a snapshot.
    pub has_snapshots: bool,
    /// In order.
    pub stretches: &'a mut dyn Iterator<Item = Result<Positions>>,
}

/// What the catalog records of a Parquet file that has been written.
#[derive(Clone, Copy, Debug)]
pub struct ParquetSizes {
    /// In bytes.
    pub size: i64,
    /// In bytes, without the file's last eight.
    pub footer_size: u32,
    /// Zero for a file without rows.
    pub row_group_count: u32,
}

/// A file that a listing found.
#[derive(Clone, Debug)]
pub struct ListedFile {
    /// Full, as the other methods of [`Storage`] take it.
    pub path: String,
    /// Microseconds since 1970.
    pub modified: i64,
}

pub(crate) fn decode_key(text: &str) -> Result<Vec<u8>> {
    match STANDARD.decode(text) {
        Ok(key) if matches!(key.len(), 16 | 24 | 32) => Ok(key),
        _ => Err(error!(
            Damaged,
            "its encryption key in the catalog is not an AES key in base64"
        )),
    }
}

/// Reads and writes files. Paths are full, and those of directories end in a slash.
pub trait Storage {
    /// One spelling for all paths of a file, with links resolved.
    fn canonical_path(&self, path: &str) -> Result<String>;

    /// `None` if there is no such file.
    fn file_size(&self, path: &str) -> Result<Option<u64>>;

    /// Exactly `length` bytes, or an error. Knowing the file's size spares asking an object store for it.
    fn read_range(&self, path: &str, file_size: u64, offset: u64, length: u64) -> Result<Vec<u8>>;

    /// Creates a file with these contents, in a directory that exists. It is not durable before [`Self::sync`].
    fn write_file(&self, path: &str, contents: &[u8]) -> Result<()>;

    /// Files that do not exist are no error.
    fn remove_files(&self, paths: &[String]) -> Result<()>;

    /// Creates a directory and its parents. Object stores need none.
    fn create_directory(&self, path: &str) -> Result<()>;

    /// Whether a local directory exists. An object store cannot tell.
    fn directory_exists(&self, path: &str) -> Result<bool>;

    /// The directories in a local one, each with a final slash. It follows no links.
    fn subdirectories(&self, path: &str) -> Result<Vec<String>>;

    /// Removes a local directory in one step, unless it holds anything. Tells whether it did.
    fn remove_empty_directory(&self, path: &str) -> bool;

    /// Makes a local directory durable, or a file once its directory has been synced after it.
    fn sync(&self, path: &str) -> Result<()>;

    /// The paths that a user's pattern matches.
    fn glob(&self, pattern: &str) -> Result<Vec<String>>;

    /// Every file below a directory, whose name is no pattern. In an object store, the start of a name will do too.
    fn list_files(&self, directory: &str) -> Result<Vec<ListedFile>>;

    /// Reads a Parquet delete file: all positions, or at least those `within` a range.
    fn read_positions(&self, file: &OpenFile, within: Option<Range<i64>>) -> Result<Positions>;

    /// Writes a Parquet delete file.
    fn write_positions(&self, file: &OpenFile, contents: NewPositions<'_>) -> Result<ParquetSizes>;
}
