//! One connection to a SQLite catalog, and its transactions.

use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::time::Duration;

use lake::engine::{Interrupt, Step};
use lake::spec::Value;
use lake::{Result, bail};
use rusqlite::OpenFlags;
use rusqlite::config::DbConfig;

use super::descriptor::Descriptor;
use super::errors::{cannot_open, convert, is_busy};
use super::queue::{Queue, Turn};
use super::read_only::Reader;
use super::settings::Settings;
use super::statement::{Sink, command, insert, pause, prepare, query, while_busy};
use super::system::interruptible;
use crate::pooled;
use crate::wait::Wait;

const CACHED_STATEMENTS: usize = 256;
const MAGIC: &[u8; 16] = b"SQLite format 3\0";
/// EXTRA is FULL, plus the sync of the directory that a rollback journal needs. The WAL keeps its size up to the
/// limit, because overwriting a file syncs faster than extending it. A long scan is faster through a small cache, which
/// reuses its memory, and changed pages may exceed that up to the second limit.
const PRAGMAS: &str = "PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON; PRAGMA journal_size_limit = 16777216;
    PRAGMA cache_size = -2048; PRAGMA cache_spill = -32768; PRAGMA temp_store = MEMORY";

pub struct Connection {
    sqlite: rusqlite::Connection,
    role: Role,
    is_configured: bool,
    has_journal_mode: bool,
    in_read_transaction: bool,
}

enum Role {
    /// An empty database in memory, which stands for a file that does not exist yet.
    Placeholder,
    Reader(Reader),
    Writer(Queue),
}

/// What a new connection's first batch does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Reading,
    Writing,
}

impl Connection {
    /// Only `Purpose::Writing` creates a missing file.
    pub fn open(settings: &Settings, purpose: Purpose, wait: &Wait<'_>) -> Result<Self> {
        let path = &settings.path;
        let may_create = settings.create && path.parent().is_some_and(Path::is_dir);
        let (sqlite, role) = match path.metadata() {
            Ok(found) if found.is_file() => open_file(settings, OpenFlags::empty(), wait)?,
            Ok(_) => return Err(cannot_open(path, io::Error::other("it is not a file"))),
            Err(cause) if may_create && cause.kind() == io::ErrorKind::NotFound => match purpose {
                Purpose::Reading => (
                    rusqlite::Connection::open_in_memory().map_err(convert)?,
                    Role::Placeholder,
                ),
                Purpose::Writing => open_file(settings, OpenFlags::SQLITE_OPEN_CREATE, wait)?,
            },
            Err(cause) => return Err(cannot_open(path, cause)),
        };
        sqlite.busy_timeout(Duration::ZERO).map_err(convert)?;
        // Otherwise the quoted name of a missing column is taken for a string.
        sqlite
            .set_db_config(DbConfig::SQLITE_DBCONFIG_DQS_DML, false)
            .map_err(convert)?;
        sqlite.set_prepared_statement_cache_capacity(CACHED_STATEMENTS);
        Ok(Self {
            sqlite,
            role,
            is_configured: false,
            has_journal_mode: false,
            in_read_transaction: false,
        })
    }

    /// Apart from `open`, because these pragmas read the database and so may have to wait.
    pub fn configure(&mut self, wait: &Wait<'_>) -> Result<()> {
        if !self.is_configured {
            while_busy(wait, || self.sqlite.execute_batch(PRAGMAS))?;
            self.is_configured = true;
        }
        Ok(())
    }

    pub fn is_placeholder(&self) -> bool {
        matches!(self.role, Role::Placeholder)
    }

    /// Whether the file has appeared or changed its mode, so that only a new connection reads it rightly.
    pub fn is_outdated(&self, settings: &Settings) -> bool {
        match &self.role {
            Role::Placeholder => settings.path.exists(),
            Role::Reader(reader) => reader.is_outdated(settings),
            Role::Writer(_) => false,
        }
    }

    /// Fails if the rows just read may mix two states of the file.
    pub fn confirm_reads(&self, settings: &Settings) -> Result<()> {
        if matches!(&self.role, Role::Reader(reader) if reader.was_overwritten(settings)) {
            bail!(
                Contended,
                "The SQLite catalog was rewritten during a read-only transaction; try again"
            );
        }
        Ok(())
    }

    pub fn run(&mut self, settings: &Settings, step: &Step, sink: Sink<'_>, interrupt: Interrupt<'_>) -> Result<()> {
        let wait = Wait::new(settings.busy_timeout, interrupt);
        match step {
            Step::BeginRead => {
                self.in_read_transaction = true;
                command(&self.sqlite, "BEGIN").map_err(convert)
            }
            Step::BeginWrite => self.begin_write(settings, &wait),
            Step::Commit => self.commit(&wait),
            Step::UnlessEmpty(_) => Ok(()),
            Step::Query(sql, parameters) | Step::Write(sql, parameters) => self.run_sql(sql, parameters, sink, &wait),
            Step::Insert { table, rows } if self.sqlite.is_autocommit() => {
                self.begin_write(settings, &wait)?;
                insert(&self.sqlite, table, rows, &wait)?;
                self.commit(&wait)
            }
            Step::Insert { table, rows } => {
                self.check_writable()?;
                insert(&self.sqlite, table, rows, &wait)
            }
        }
    }

    fn run_sql(&self, sql: &str, parameters: &[Value], sink: Sink<'_>, wait: &Wait<'_>) -> Result<()> {
        let mut statement = prepare(&self.sqlite, sql, wait)?;
        if !statement.readonly() {
            self.check_writable()?;
            if self.sqlite.is_autocommit() {
                // SQLite may report an interrupt after the statement has committed.
                return query(&mut statement, parameters, sink, wait);
            }
        }
        interruptible(&self.sqlite, wait.interrupt(), || {
            query(&mut statement, parameters, sink, wait)
        })
    }

    fn check_writable(&self) -> Result<()> {
        if self.in_read_transaction || self.is_placeholder() {
            bail!(Permission, "Cannot write to the SQLite catalog in a read transaction");
        }
        Ok(())
    }

    fn begin_write(&mut self, settings: &Settings, wait: &Wait<'_>) -> Result<()> {
        let begin = || command(&self.sqlite, "BEGIN IMMEDIATE");
        if let Role::Writer(queue) = &mut self.role
            && queue.await_turn(wait, || ran_unless_busy(begin()))? == Turn::Overtook
        {
            return Ok(());
        }
        if !self.has_journal_mode {
            // The switch needs the file to itself. If it is in use, a later transaction tries again.
            self.has_journal_mode =
                ran_unless_busy(self.sqlite.pragma_update(None, "journal_mode", settings.journal_mode))?;
        }
        while_busy(wait, begin)
    }

    fn commit(&mut self, wait: &Wait<'_>) -> Result<()> {
        if !self.sqlite.is_autocommit() {
            while_busy(wait, || command(&self.sqlite, "COMMIT"))?;
        }
        self.end_transaction();
        Ok(())
    }

    /// Tells whether the connection has left the queue of writers, without which it must not be used again.
    fn end_transaction(&mut self) -> bool {
        self.in_read_transaction = false;
        match &mut self.role {
            Role::Writer(queue) => queue.leave(),
            _ => true,
        }
    }
}

impl pooled::Connection for Connection {
    fn in_transaction(&self) -> bool {
        !self.sqlite.is_autocommit()
    }

    fn reset(&mut self) -> bool {
        (self.sqlite.is_autocommit() || command(&self.sqlite, "ROLLBACK").is_ok()) && self.end_transaction()
    }
}

/// Whether the statement ran. It did not if another connection has the lock.
fn ran_unless_busy(outcome: rusqlite::Result<()>) -> Result<bool> {
    match outcome {
        Err(error) if is_busy(&error) => Ok(false),
        other => other.map(|()| true).map_err(convert),
    }
}

fn open_file(settings: &Settings, flags: OpenFlags, wait: &Wait<'_>) -> Result<(rusqlite::Connection, Role)> {
    let path = &settings.path;
    if settings.read_only {
        let reader = loop {
            match Reader::inspect(open_descriptor(path)?, settings) {
                Err(cause) if cause.kind() == io::ErrorKind::WouldBlock => pause(wait)?,
                outcome => break outcome.map_err(|cause| cannot_open(path, cause))?,
            }
        };
        return Ok((reader.connect(settings).map_err(convert)?, Role::Reader(reader)));
    }
    let flags = flags | OpenFlags::SQLITE_OPEN_NO_MUTEX | OpenFlags::SQLITE_OPEN_READ_WRITE;
    let sqlite = rusqlite::Connection::open_with_flags(path, flags).map_err(convert)?;
    Ok((sqlite, Role::Writer(Queue::new(open_descriptor(path)?))))
}

/// Checks the header too. SQLite does that only at the first read, and takes a one-byte file for an empty database.
fn open_descriptor(path: &Path) -> Result<Descriptor> {
    let descriptor = Descriptor::open(path).map_err(|cause| cannot_open(path, cause))?;
    let mut header = [0; MAGIC.len()];
    let length = descriptor.file().and_then(|file| file.read_at(&mut header, 0));
    let length = length.map_err(|cause| cannot_open(path, cause))?;
    // A header of zeros may be a first transaction that has not written its first page yet.
    if length > 0 && &header != MAGIC && header != [0; MAGIC.len()] {
        return Err(cannot_open(path, io::Error::other("the file is not a SQLite database")));
    }
    Ok(descriptor)
}
