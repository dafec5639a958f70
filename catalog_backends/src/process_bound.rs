//! A database that only the process which opened it may use or close.
//!
//! Closing a catalog writes to it, so a forked child leaks its copy. A DuckDB catalog is the host's to close, and is
//! marked invalid in the child, which prevents its checkpoint.

use std::sync::Arc;

use lake::Result;
use lake::engine::{Database, Dialect, Interrupt, Process, Session};

pub struct ProcessBound {
    database: Arc<dyn Database>,
    opener: Process,
}

impl ProcessBound {
    pub fn wrap(database: impl Database + 'static) -> Arc<dyn Database> {
        Arc::new(Self {
            database: Arc::new(database),
            opener: Process::current(),
        })
    }
}

impl Database for ProcessBound {
    fn dialect(&self) -> Dialect {
        self.database.dialect()
    }

    fn schema(&self) -> &str {
        self.database.schema()
    }

    fn prefix(&self) -> &str {
        self.database.prefix()
    }

    /// A child's copy of the counter misses the parent's later commits.
    fn commit_counter(&self) -> Option<u64> {
        if self.opener.is_current() {
            self.database.commit_counter()
        } else {
            None
        }
    }

    fn session<'a>(&'a self, interrupt: Interrupt<'a>) -> Result<Box<dyn Session + 'a>> {
        self.opener.require_current()?;
        self.database.session(interrupt)
    }
}

impl Drop for ProcessBound {
    /// By closing a connection, a child would remove SQLite's WAL or end the parent's PostgreSQL session.
    fn drop(&mut self) {
        if !self.opener.is_current() {
            std::mem::forget(self.database.clone());
        }
    }
}
