//! Waits that have a limit and can be interrupted.

use std::time::{Duration, Instant};

use lake::engine::Interrupt;
use lake::{Error, Result, bail, error};

/// The longest that any wait goes without polling the interrupt.
pub const POLL_INTERVAL: Duration = Duration::from_millis(20);

#[derive(Clone, Copy)]
pub struct Wait<'a> {
    started: Instant,
    limit: Duration,
    interrupt: Interrupt<'a>,
}

impl<'a> Wait<'a> {
    pub fn new(limit: Duration, interrupt: Interrupt<'a>) -> Self {
        Self {
            started: Instant::now(),
            limit,
            interrupt,
        }
    }

    pub fn elapsed(&self) -> Duration {
        self.started.elapsed()
    }

    pub fn interrupt(&self) -> Interrupt<'a> {
        self.interrupt
    }

    /// Fails once the wait for `awaited` has to end.
    pub fn check(&self, awaited: &str) -> Result<()> {
        if (self.interrupt)() {
            return Err(interrupted());
        }
        if self.elapsed() >= self.limit {
            bail!(Io, "Timed out after {:?} waiting for {awaited}", self.limit);
        }
        Ok(())
    }
}

pub fn interrupted() -> Error {
    error!(Interrupted, "Interrupted")
}
