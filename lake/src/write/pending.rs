//! The files that a transaction has written, which are the only ones that it may remove.

use std::collections::{BTreeSet, HashSet};

use parking_lot::Mutex;

use crate::Result;
use crate::host::Host;
use crate::parallel;

#[derive(Debug, Default)]
pub struct PendingFiles(Mutex<State>);

#[derive(Debug, Default)]
struct State {
    paths: BTreeSet<String>,
    /// Files of the user's that the transaction has registered.
    borrowed: Vec<String>,
    synced: HashSet<String>,
    directories: HashSet<String>,
}

fn directory_of(path: &str) -> &str {
    path.rfind('/').map_or(".", |slash| &path[..=slash])
}

impl PendingFiles {
    /// Call before the file is created, so that a failed write is cleaned up too.
    pub fn announce(&self, host: &dyn Host, path: &str) -> Result<()> {
        let mut state = self.0.lock();
        if !state.directories.contains(directory_of(path)) {
            host.create_directory(directory_of(path))?;
            state.directories.insert(directory_of(path).to_owned());
        }
        state.paths.insert(path.to_owned());
        Ok(())
    }

    /// Takes over a file that another transaction has written and made durable.
    pub fn adopt(&self, path: String) {
        let mut state = self.0.lock();
        state.paths.insert(path.clone());
        state.synced.insert(path);
    }

    /// Shields files from maintenance without taking them over.
    pub fn borrow(&self, paths: &[String]) {
        self.0.lock().borrowed.extend_from_slice(paths);
    }

    /// Every file that the transaction relies on.
    pub fn paths(&self) -> Vec<String> {
        let state = self.0.lock();
        state.paths.iter().chain(&state.borrowed).cloned().collect()
    }

    pub fn discard(&self, host: &dyn Host, path: String) -> Result<()> {
        if self.0.lock().paths.remove(&path) { host.remove_files(&[path]) } else { Ok(()) }
    }

    /// Makes the files and their names durable, which must precede the commit that refers to them.
    pub fn sync(&self, host: &dyn Host, wanted: &HashSet<String>) -> Result<()> {
        let mut state = self.0.lock();
        let files: Vec<String> = state
            .paths
            .iter()
            .filter(|path| wanted.contains(*path) && !state.synced.contains(*path))
            .cloned()
            .collect();
        let directories: BTreeSet<&str> = files.iter().map(|path| directory_of(path)).collect();
        parallel::map(&files, |path| host.sync(path))?;
        parallel::map(&Vec::from_iter(directories), |path| host.sync(path))?;
        state.synced.extend(files);
        Ok(())
    }

    /// Hands the files over to the lake.
    pub fn keep(&self, kept: &HashSet<String>) {
        self.0.lock().paths.retain(|path| !kept.contains(path));
    }

    /// A file that cannot be removed is harmless: it is an orphan, which maintenance finds.
    pub fn remove_rest(&self, host: &dyn Host) {
        let paths = Vec::from_iter(std::mem::take(&mut self.0.lock().paths));
        if !paths.is_empty() {
            host.remove_files(&paths).ok();
        }
    }
}
