//! A bounded pool of connections.

use std::time::Duration;

use lake::Result;
use parking_lot::Mutex;

use crate::gate::{Gate, Pass};
use crate::wait::Wait;

/// How many threads may read at once.
const READERS: usize = 8;
pub const READER_WAIT: Duration = Duration::from_secs(600);

/// Readers and writers queue apart, and before they take a connection, so that neither can starve the other.
pub struct Pool<C> {
    /// The last one returned goes out first, because its caches are the warmest.
    idle: Mutex<Vec<C>>,
    readers: Gate,
    writers: Gate,
}

impl<C> Pool<C> {
    pub fn new(first: C, writers: usize) -> Self {
        Self {
            idle: Mutex::new(vec![first]),
            readers: Gate::new(READERS),
            writers: Gate::new(writers),
        }
    }

    /// A thread that has a connection gets its second at once: threads waiting for each other's would deadlock.
    pub fn admit_reader(&self, wait: &Wait<'_>) -> Result<Option<Pass<'_>>> {
        if self.readers.has_admitted_this_thread() || self.writers.has_admitted_this_thread() {
            return Ok(None);
        }
        self.readers.enter(wait, "a free connection to the catalog").map(Some)
    }

    pub fn admit_writer(&self, wait: &Wait<'_>) -> Result<Pass<'_>> {
        self.writers.enter(wait, "the catalog's write lock")
    }

    pub fn take(&self) -> Option<C> {
        self.idle.lock().pop()
    }

    pub fn give_back(&self, connection: C) {
        self.idle.lock().push(connection);
    }
}
