//! Files in memory. In the place of Parquet they hold typed rows.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use lake::engine::{Clock, ListedFile, NewPositions, OpenFile, ParquetSizes, Positions, Storage};
use lake::scan::FileColumn;
use lake::{Result, bail, error};
use parking_lot::MutexGuard;

use super::MemoryEngine;
use crate::cell::Row;

pub const FOOTER_BYTES: u32 = 20;
pub const BYTES_PER_ROW: u64 = 10;

/// Rows under their field ids, with row ids and snapshot ids if the writer stored them.
#[derive(Debug)]
pub struct StoredRows {
    pub columns: Vec<FileColumn>,
    pub rows: Vec<Row>,
}

#[derive(Clone, Debug)]
pub enum Contents {
    Rows(Arc<StoredRows>),
    Positions(Positions),
    Bytes(Vec<u8>),
}

impl Contents {
    fn size(&self) -> u64 {
        let rows = match self {
            Self::Rows(stored) => stored.rows.len(),
            Self::Positions(stored) => stored.positions.len(),
            Self::Bytes(bytes) => return bytes.len() as u64,
        };
        u64::from(FOOTER_BYTES) + rows as u64 * BYTES_PER_ROW
    }
}

#[derive(Debug)]
struct File {
    contents: Contents,
    encryption_key: Vec<u8>,
    modified: i64,
    is_synced: bool,
}

#[derive(Debug, Default)]
pub struct Disk {
    files: BTreeMap<String, File>,
    /// Each with a final slash.
    directories: BTreeSet<String>,
}

impl Disk {
    pub fn has(&self, path: &str) -> bool {
        self.files.contains_key(path)
    }

    pub fn paths(&self) -> Vec<String> {
        self.files.keys().cloned().collect()
    }

    /// As after a power cut.
    pub fn lose_unsynced_files(&mut self) {
        self.files.retain(|_, file| file.is_synced);
    }

    fn file(&self, path: &str) -> Result<&File> {
        let found = self.files.get(path);
        found.ok_or_else(|| error!(Io, "There is no file \"{path}\""))
    }
}

fn as_directory(path: &str) -> String {
    format!("{}/", path.trim_end_matches('/'))
}

/// The path up to each of its slashes, the longest last.
fn directories_along(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').map(|(slash, _)| &path[..=slash])
}

impl MemoryEngine {
    pub fn begin_commit(&self) {
        self.unlocked_rounds.lock().clear();
    }

    fn disk(&self) -> MutexGuard<'_, Disk> {
        let is_locked = self.machine.is_catalog_locked.load(Relaxed);
        let mut unlocked_rounds = self.unlocked_rounds.lock();
        if is_locked {
            assert!(
                unlocked_rounds.len() >= 2,
                "files are touched under the catalog's write lock"
            );
        } else {
            unlocked_rounds.insert(self.machine.locks_taken.load(Relaxed));
        }
        self.machine.disk.lock()
    }

    /// Returns the size of the file.
    pub(super) fn store(&self, open: &OpenFile, contents: Contents) -> Result<i64> {
        let mut disk = self.disk();
        let directory = directories_along(&open.path).last().unwrap();
        if !disk.directories.contains(directory) {
            bail!(Io, "There is no directory for \"{}\"", open.path);
        }
        let size = contents.size();
        let file = File {
            contents,
            encryption_key: open.encryption_key.clone(),
            modified: self.now(),
            is_synced: false,
        };
        if let Some(old) = disk.files.insert(open.path.clone(), file) {
            assert_eq!(old.contents.size(), 0, "{} is overwritten", open.path);
        }
        self.written.lock().push(open.path.clone());
        Ok(size as i64)
    }

    pub(super) fn load(&self, open: &OpenFile) -> Result<Contents> {
        let disk = self.disk();
        let file = disk.file(&open.path)?;
        assert_eq!(open.size as u64, file.contents.size(), "the size of {}", open.path);
        assert_eq!(open.encryption_key, file.encryption_key, "the key of {}", open.path);
        Ok(file.contents.clone())
    }
}

impl Storage for MemoryEngine {
    fn canonical_path(&self, path: &str) -> Result<String> {
        Ok(path.to_owned())
    }

    fn file_size(&self, path: &str) -> Result<Option<u64>> {
        Ok(self.disk().files.get(path).map(|file| file.contents.size()))
    }

    fn read_range(&self, path: &str, _file_size: u64, offset: u64, length: u64) -> Result<Vec<u8>> {
        match &self.disk().file(path)?.contents {
            Contents::Bytes(bytes) => Ok(bytes[offset as usize..][..length as usize].to_vec()),
            _ => bail!(NotSupported, "\"{path}\" has rows and no bytes"),
        }
    }

    fn write_file(&self, path: &str, contents: &[u8]) -> Result<()> {
        if path.ends_with(".puffin") && !contents.is_empty() {
            self.machine.count("file: deletion vector");
        }
        let open = OpenFile {
            path: path.to_owned(),
            ..OpenFile::default()
        };
        self.store(&open, Contents::Bytes(contents.to_vec()))?;
        Ok(())
    }

    fn remove_files(&self, paths: &[String]) -> Result<()> {
        let mut disk = self.disk();
        for path in paths {
            disk.files.remove(path);
        }
        Ok(())
    }

    fn create_directory(&self, path: &str) -> Result<()> {
        let path = as_directory(path);
        let directories = directories_along(&path).map(str::to_owned);
        self.disk().directories.extend(directories);
        Ok(())
    }

    fn directory_exists(&self, path: &str) -> Result<bool> {
        Ok(self.disk().directories.contains(&as_directory(path)))
    }

    fn subdirectories(&self, path: &str) -> Result<Vec<String>> {
        let is_child = |other: &&String| {
            let below = other.strip_prefix(path);
            below.is_some_and(|below| below.matches('/').count() == 1)
        };
        Ok(self.disk().directories.iter().filter(is_child).cloned().collect())
    }

    fn remove_empty_directory(&self, path: &str) -> bool {
        let mut disk = self.disk();
        let is_inside = |other: &String| other.starts_with(path) && other != path;
        let is_empty = !disk.files.keys().chain(&disk.directories).any(is_inside);
        is_empty && disk.directories.remove(path)
    }

    fn sync(&self, path: &str) -> Result<()> {
        let mut disk = self.disk();
        if let Some(file) = disk.files.get_mut(path) {
            file.is_synced = true;
        } else if !disk.directories.contains(&as_directory(path)) {
            bail!(Io, "There is no \"{path}\" to sync");
        }
        Ok(())
    }

    fn glob(&self, pattern: &str) -> Result<Vec<String>> {
        bail!(NotSupported, "This engine cannot match \"{pattern}\"")
    }

    fn list_files(&self, directory: &str) -> Result<Vec<ListedFile>> {
        let mut listed = Vec::new();
        for (path, file) in &self.disk().files {
            if path.starts_with(directory) {
                listed.push(ListedFile {
                    path: path.clone(),
                    modified: file.modified,
                });
            }
        }
        Ok(listed)
    }

    fn read_positions(&self, file: &OpenFile, within: Option<Range<i64>>) -> Result<Positions> {
        let Contents::Positions(stored) = self.load(file)? else {
            panic!("{} is no delete file", file.path);
        };
        let mut wanted = Positions::default();
        for (index, position) in stored.positions.iter().enumerate() {
            if within.as_ref().is_none_or(|range| range.contains(position)) {
                wanted.positions.push(*position);
                wanted.snapshots.extend(stored.snapshots.get(index));
            }
        }
        Ok(wanted)
    }

    fn write_positions(&self, file: &OpenFile, contents: NewPositions<'_>) -> Result<ParquetSizes> {
        let mut positions = Positions::default();
        for stretch in contents.stretches {
            let stretch = stretch?;
            positions.positions.extend(stretch.positions);
            positions.snapshots.extend(stretch.snapshots);
        }
        if self.machine.is_catalog_locked.load(Relaxed) {
            self.machine.count("commit: delete file written under the lock");
        }
        self.machine.count(if positions.snapshots.is_empty() {
            "file: deletes"
        } else {
            "file: deletes of several snapshots"
        });
        let size = self.store(file, Contents::Positions(positions))?;
        Ok(ParquetSizes {
            size,
            footer_size: FOOTER_BYTES,
            row_group_count: 1,
        })
    }
}
