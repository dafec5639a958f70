//! The files that a transaction has written, which are the only ones that it may remove.

use std::collections::{BTreeSet, HashSet};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use crate::Result;
use crate::engine::{Engine, Process, parallel};
use crate::spec::file_names::Mark;
use crate::spec::paths::{is_partition_directory, is_remote, parent_of};

/// Beyond this many, directories are forgotten and synced again.
const MOST_DIRECTORIES: usize = 100_000;
const FOLDER_ATTEMPTS: usize = 5;

#[derive(Debug)]
pub struct PendingFiles {
    state: Mutex<State>,
    directories: Arc<Directories>,
    writer: Process,
    /// For the names of new files. Set once the transaction has found the lake's directory.
    pub(crate) mark: OnceLock<Option<Mark>>,
}

/// The directories whose names an attachment has made durable. That one exists proves nothing, since the writer that
/// made it may have died before its sync.
#[derive(Debug)]
pub struct Directories {
    data_path: String,
    durable: Mutex<HashSet<String>>,
}

impl Directories {
    pub fn new(data_path: &str) -> Self {
        Self {
            data_path: data_path.to_owned(),
            durable: Mutex::default(),
        }
    }

    /// Syncs the directories, and the parents of those along their paths that are not known to be durable.
    fn sync(&self, engine: &dyn Engine, directories: BTreeSet<&str>) -> Result<()> {
        let mut new = BTreeSet::new();
        for mut directory in directories.iter().copied() {
            while !(matches!(directory, "." | "/") || self.durable.lock().contains(directory) || !new.insert(directory))
            {
                directory = parent_of(directory);
            }
        }
        let wanted: BTreeSet<_> = new
            .iter()
            .map(|directory| parent_of(directory))
            .chain(directories)
            .collect();
        parallel::map(&Vec::from_iter(wanted), |directory| match engine.sync(directory) {
            // What lies above the lake may be closed to us, or on a file system that has nothing to sync.
            Err(_) if *directory != self.data_path && (*directory == "." || self.data_path.starts_with(directory)) => {
                Ok(())
            }
            outcome => outcome,
        })?;
        let mut durable = self.durable.lock();
        if durable.len() > MOST_DIRECTORIES {
            durable.clear();
        }
        // A partition's folder may be removed and made again.
        durable.extend(
            new.into_iter()
                .filter(|directory| !is_partition_directory(directory))
                .map(str::to_owned),
        );
        Ok(())
    }
}

/// Creates an empty file. Maintenance removes a partition's folder while it is empty, which may be at any moment before.
fn occupy_partition(engine: &dyn Engine, path: &str) -> Result<()> {
    let attempt = || {
        engine
            .create_directory(parent_of(path))
            .and_then(|()| engine.write_file(path, &[]))
    };
    (1..FOLDER_ATTEMPTS).fold(attempt(), |outcome, _| outcome.or_else(|_| attempt()))
}

#[derive(Debug, Default)]
struct State {
    paths: BTreeSet<String>,
    /// Files of the user's that the transaction has registered.
    borrowed: Vec<String>,
    synced: HashSet<String>,
    directories: HashSet<String>,
}

impl PendingFiles {
    pub fn new(directories: Arc<Directories>) -> Self {
        Self {
            state: Mutex::default(),
            directories,
            writer: Process::current(),
            mark: OnceLock::new(),
        }
    }

    /// Call before the file is created, so that a failed write is cleaned up too.
    pub fn announce(&self, engine: &dyn Engine, path: &str) -> Result<()> {
        self.writer.require_current()?;
        let mut state = self.state.lock();
        let directory = parent_of(path);
        if is_partition_directory(directory) && !is_remote(path) {
            occupy_partition(engine, path)?;
        } else if !state.directories.contains(directory) {
            engine.create_directory(directory)?;
            state.directories.insert(directory.to_owned());
        }
        state.paths.insert(path.to_owned());
        Ok(())
    }

    /// Shields files from maintenance without taking them over.
    pub fn borrow(&self, paths: &[String]) {
        self.state.lock().borrowed.extend_from_slice(paths);
    }

    /// Every file that the transaction relies on.
    pub fn paths(&self) -> Vec<String> {
        let state = self.state.lock();
        state.paths.iter().chain(&state.borrowed).cloned().collect()
    }

    pub fn discard(&self, engine: &dyn Engine, path: String) -> Result<()> {
        self.writer.require_current()?;
        if self.state.lock().paths.remove(&path) {
            engine.remove_files(&[path])
        } else {
            Ok(())
        }
    }

    /// Whether the transaction has written the file.
    pub fn has_written(&self, path: &str) -> bool {
        self.state.lock().paths.contains(path)
    }

    /// Makes the files and their names durable, which must precede the commit that refers to them.
    pub fn sync(&self, engine: &dyn Engine, wanted: &HashSet<String>) -> Result<()> {
        let mut state = self.state.lock();
        let files: Vec<String> = state
            .paths
            .iter()
            .filter(|path| wanted.contains(*path) && !state.synced.contains(*path))
            .cloned()
            .collect();
        let directories: BTreeSet<&str> = files.iter().map(|path| parent_of(path)).collect();
        parallel::map(&files, |path| engine.sync(path))?;
        self.directories.sync(engine, directories)?;
        state.synced.extend(files);
        Ok(())
    }

    /// Hands the files over to the lake.
    pub fn keep(&self, kept: &HashSet<String>) {
        self.state.lock().paths.retain(|path| !kept.contains(path));
    }

    /// A file that cannot be removed is harmless: it is an orphan, which maintenance finds.
    pub fn remove_rest(&self, engine: &dyn Engine) {
        // A forked child rolls back its copy of a transaction that the parent may still commit.
        if !self.writer.is_current() {
            return;
        }
        let paths = Vec::from_iter(std::mem::take(&mut self.state.lock().paths));
        if !paths.is_empty() {
            engine.remove_files(&paths).ok();
        }
    }
}
