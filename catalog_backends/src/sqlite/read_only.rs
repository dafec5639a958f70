//! Reads a catalog without creating a file.
//!
//! SQLite reads a WAL database through the `-wal` and `-shm` files, and creates them when they are missing. A
//! read-only connection cannot remove them again, and on a read-only directory it fails. But while `-shm` is missing
//! nobody has the database open, so it can be read as a file that never changes, until `-shm` appears.

use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::time::SystemTime;

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags};

use super::descriptor::Descriptor;
use super::settings::Settings;
use super::system::lock_shared;

/// The bytes that a SQLite reader locks, from the file format's lock-byte page.
const SHARED_BYTES: std::ops::Range<i64> = 0x4000_0002..0x4000_0200;
const READ_VERSION_OFFSET: u64 = 19;
const WAL_READ_VERSION: u8 = 2;

pub struct Reader {
    descriptor: Descriptor,
    state: State,
}

enum State {
    RollbackJournal,
    /// Others have the WAL open, and SQLite coordinates with them.
    Shared,
    /// Nobody had the WAL open when the file had this modification time.
    Frozen(SystemTime),
}

impl Reader {
    /// Fails with `WouldBlock` while the last writer is closing.
    pub fn inspect(descriptor: Descriptor, settings: &Settings) -> io::Result<Self> {
        let mut state = State::RollbackJournal;
        if is_wal(&descriptor) {
            let file = descriptor.file()?;
            // With this lock nobody can delete `-shm`, so no writer comes and goes unnoticed.
            lock_shared(file, SHARED_BYTES)?;
            let modified = file.metadata()?.modified()?;
            state = if is_in_use(settings) {
                State::Shared
            } else {
                State::Frozen(modified)
            };
        }
        Ok(Self { descriptor, state })
    }

    pub fn connect(&self, settings: &Settings) -> rusqlite::Result<Connection> {
        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX | OpenFlags::SQLITE_OPEN_URI;
        let path = percent_encode(settings.path.as_os_str().as_bytes(), NON_ALPHANUMERIC);
        let open = |query: &str| Connection::open_with_flags(format!("file:{path}{query}"), flags);
        match self.state {
            State::RollbackJournal | State::Shared => open(""),
            State::Frozen(_) if !settings.sibling("-wal").exists() => open("?immutable=1"),
            // A copy that has its WAL: in exclusive mode the index is built in memory, and this VFS takes no lock.
            State::Frozen(_) => {
                let connection = open("?vfs=unix-none")?;
                connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
                connection.pragma_update(None, "locking_mode", "exclusive")?;
                Ok(connection)
            }
        }
    }

    pub fn is_outdated(&self, settings: &Settings) -> bool {
        match self.state {
            State::RollbackJournal => is_wal(&self.descriptor),
            State::Shared => false,
            State::Frozen(_) => is_in_use(settings),
        }
    }

    /// Whether a writer that arrived in mid-transaction has already checkpointed into the file.
    pub fn was_overwritten(&self, settings: &Settings) -> bool {
        let State::Frozen(modified) = self.state else {
            return false;
        };
        let now = || self.descriptor.file()?.metadata()?.modified();
        is_in_use(settings) && now().ok() != Some(modified)
    }
}

fn is_in_use(settings: &Settings) -> bool {
    settings.sibling("-shm").exists()
}

fn is_wal(descriptor: &Descriptor) -> bool {
    let mut version = [0];
    let read = descriptor
        .file()
        .and_then(|file| file.read_exact_at(&mut version, READ_VERSION_OFFSET));
    read.is_ok() && version == [WAL_READ_VERSION]
}
