//! Lines up the writers of all processes, since SQLite gives its write lock to whoever happens to ask next.
//!
//! A writer locks one byte of the catalog file, far beyond any data, at an offset that is its time of arrival. Its
//! turn comes when no earlier byte is locked. The kernel removes the ticket of a process that dies, and nothing is
//! written. The queue only brings order: SQLite's own lock still excludes writers that know nothing of it.

use std::io;
use std::ops::Range;
use std::thread::sleep;
use std::time::{Duration, Instant, SystemTime};

use lake::{Result, error};

use super::descriptor::Descriptor;
use super::system::{find_lock, lock_shared, unlock};
use crate::wait::{POLL_INTERVAL, Wait};

const TICKETS: Range<i64> = 1 << 62..i64::MAX;
const PAUSE_WHEN_NEXT: Duration = Duration::from_micros(20);
const PAUSE_PER_WRITER: Duration = Duration::from_micros(200);
const MOST_WRITERS_COUNTED: usize = 32;
/// A queue that stands still for this long may be headed by a suspended process.
const STALL: Duration = Duration::from_secs(1);

pub struct Queue {
    descriptor: Descriptor,
    /// Tickets before this one have been overtaken once, and are not waited for again.
    first_honoured: i64,
    has_ticket: bool,
}

impl Queue {
    pub fn new(descriptor: Descriptor) -> Self {
        Self {
            descriptor,
            first_honoured: TICKETS.start,
            has_ticket: false,
        }
    }

    /// Returns when it is this writer's turn, or when `try_lock` has succeeded out of turn. Tells which.
    pub fn await_turn(&mut self, wait: &Wait<'_>, mut try_lock: impl FnMut() -> Result<bool>) -> Result<Turn> {
        let failed =
            |cause: io::Error| error!(Io, "Cannot queue for the SQLite catalog's write lock: {cause}").caused_by(cause);
        let ticket = self.take_ticket().map_err(failed)?;
        let mut head = None;
        let mut moved_at = Instant::now();
        let mut tried_at = moved_at;
        loop {
            let ahead = self.tickets_before(ticket).map_err(failed)?;
            let Some(&first) = ahead.iter().min() else {
                return Ok(Turn::Reached);
            };
            if head != Some(first) {
                head = Some(first);
                moved_at = Instant::now();
                tried_at = moved_at;
            } else if tried_at.elapsed() > STALL {
                if try_lock()? {
                    self.first_honoured = first + 1;
                    return Ok(Turn::Overtook);
                }
                tried_at = Instant::now();
            }
            wait.check("the catalog's write lock")?;
            let pause = PAUSE_WHEN_NEXT + PAUSE_PER_WRITER * (ahead.len() as u32 - 1);
            sleep(pause.max(moved_at.elapsed() / 16).min(POLL_INTERVAL));
        }
    }

    /// Tells whether the ticket is gone.
    pub fn leave(&mut self) -> bool {
        if self.has_ticket {
            self.has_ticket = self.descriptor.file().and_then(|file| unlock(file, TICKETS)).is_err();
        }
        !self.has_ticket
    }

    fn take_ticket(&mut self) -> io::Result<i64> {
        let arrival = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let ticket = TICKETS.start + arrival.as_micros() as i64;
        lock_shared(self.descriptor.file()?, ticket..ticket + 1)?;
        self.has_ticket = true;
        Ok(ticket)
    }

    fn tickets_before(&self, ticket: i64) -> io::Result<Vec<i64>> {
        let mut found = Vec::new();
        let mut unsearched = Vec::from_iter(Some(self.first_honoured..ticket));
        while found.len() < MOST_WRITERS_COUNTED
            && let Some(range) = unsearched.pop()
        {
            // A lock that begins outside the range is not a ticket: some programs lock whole files.
            if let Some(other) = find_lock(self.descriptor.file()?, range.clone())?.filter(|at| range.contains(at)) {
                found.push(other);
                unsearched.extend([other + 1..range.end, range.start..other]);
            }
        }
        Ok(found)
    }
}

#[derive(PartialEq, Eq)]
pub enum Turn {
    /// No writer is ahead, and the lock is yet to be taken.
    Reached,
    /// The queue stood still, and `try_lock` has taken the lock.
    Overtook,
}
