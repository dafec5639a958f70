//! Closes files without harming another copy of SQLite in this process.
//!
//! Closing any descriptor of a file drops all the POSIX locks that the process has on it. The other copy would go on
//! without them, and read or write a WAL that has since been deleted. So while it holds a lock, our descriptors stay
//! open, unlocked, and serve the next time that we open the file. Where the owners of locks cannot be told, as on
//! macOS, they stay open while anybody holds one.

use std::cell::Cell;
use std::fs::{self, File, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use rustix::fs::fcntl_getfl;

use super::system::{find_lock, unlock};
use crate::fork::Private;

/// Where Linux describes this process.
const PROCESS: &str = "/proc/self";

static RETIRED: Mutex<Vec<Private<File>>> = Mutex::new(Vec::new());

thread_local! {
    static DURING_FORK: Cell<Option<MutexGuard<'static, Vec<Private<File>>>>> = const { Cell::new(None) };
}

/// A read-only descriptor that is retired when dropped.
pub struct Descriptor(Option<Private<File>>);

impl Descriptor {
    pub fn open(path: &Path) -> io::Result<Self> {
        let file = match revive(path, libc::O_RDONLY) {
            Some(retired) => retired,
            None => Private::new(File::open(path)?),
        };
        Ok(Self(Some(file)))
    }

    pub fn file(&self) -> io::Result<&File> {
        self.0.as_deref().ok_or_else(|| io::ErrorKind::NotFound.into())
    }
}

impl Drop for Descriptor {
    fn drop(&mut self) {
        if let Some(file) = self.0.take() {
            retire(file);
        }
    }
}

/// Closes the file if that is harmless, along with any retired earlier for which it has become so.
pub fn retire(file: Private<File>) {
    retire_among(&mut retired(), file, PROCESS.as_ref());
}

fn retire_among(retired: &mut Vec<Private<File>>, file: Private<File>, process: &Path) {
    // First, or its own locks could keep the others open.
    if unlock(&file, 0..i64::MAX).is_ok() {
        retired.push(file);
    }
    retired.retain(|file| may_have_posix_lock(process, file));
}

/// A retired descriptor that is as good as opening `path` with these flags.
pub fn revive(path: &Path, flags: i32) -> Option<Private<File>> {
    let mut retired = retired();
    if retired.is_empty() || flags & (libc::O_EXCL | libc::O_TRUNC) != 0 {
        return None;
    }
    let wanted = identity(fs::metadata(path))?;
    let position = retired.iter().position(|file| {
        let same_access =
            fcntl_getfl(&**file).is_ok_and(|has| (has.bits().cast_signed() ^ flags) & libc::O_ACCMODE == 0);
        same_access && identity(file.metadata()) == Some(wanted)
    })?;
    Some(retired.swap_remove(position))
}

/// Keeps other threads out of the list until [`after_fork`], since a child would wait for them for ever.
pub fn before_fork() {
    DURING_FORK.set(Some(retired()));
}

pub fn after_fork() {
    DURING_FORK.take();
}

fn retired() -> MutexGuard<'static, Vec<Private<File>>> {
    RETIRED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// `fcntl` reports only one of a file's locks, so the owners have to come from the process's description, if it has one.
fn may_have_posix_lock(process: &Path, file: &File) -> bool {
    if !matches!(find_lock(file, 0..i64::MAX), Ok(Some(_))) {
        return false;
    }
    let Ok(descriptors) = fs::read_dir(process.join("fd")) else {
        return true;
    };
    let wanted = identity(file.metadata());
    descriptors
        .flatten()
        .filter(|entry| identity(fs::metadata(entry.path())) == wanted)
        .any(|entry| {
            let details = fs::read_to_string(process.join("fdinfo").join(entry.file_name()));
            details.is_ok_and(|details| details.contains(" POSIX "))
        })
}

fn identity(metadata: io::Result<Metadata>) -> Option<(u64, u64)> {
    metadata.ok().map(|metadata| (metadata.dev(), metadata.ino()))
}

#[cfg(test)]
mod tests {
    use rustix::fs::{FlockOperation, fcntl_lock};
    use tempfile::NamedTempFile;

    use super::super::system::lock_shared;
    use super::*;

    const UNDESCRIBED: &str = "/no/such/process";

    fn open(file: &NamedTempFile) -> Private<File> {
        Private::new(File::open(file).unwrap())
    }

    #[test]
    fn a_posix_lock_behind_another_survives_with_or_without_a_description() {
        for process in [PROCESS, UNDESCRIBED].map(Path::new) {
            let file = NamedTempFile::new().unwrap();
            let stranger = open(&file);
            lock_shared(&stranger, 0..1).unwrap();
            fcntl_lock(&file, FlockOperation::NonBlockingLockShared).unwrap();

            let mut retired = Vec::new();
            retire_among(&mut retired, open(&file), process);
            assert_eq!(find_lock(&stranger, 1..2).unwrap(), Some(0));

            fcntl_lock(&file, FlockOperation::NonBlockingUnlock).unwrap();
            retire_among(&mut retired, stranger, process);
            assert!(retired.is_empty());
        }
    }

    #[test]
    fn without_a_description_any_lock_keeps_a_file_open_but_unlocked() {
        let file = NamedTempFile::new().unwrap();
        let [first, last] = [0, 1].map(|byte| {
            let holder = open(&file);
            lock_shared(&holder, byte..byte + 1).unwrap();
            holder
        });

        let mut retired = Vec::new();
        retire_among(&mut retired, first, UNDESCRIBED.as_ref());
        assert_eq!(retired.len(), 1);
        assert_eq!(find_lock(&last, 0..1).unwrap(), None);

        retire_among(&mut retired, last, UNDESCRIBED.as_ref());
        assert!(retired.is_empty());
    }
}
