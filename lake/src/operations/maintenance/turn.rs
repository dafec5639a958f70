//! A process's turn at maintaining a table. It lapses within seconds unless the process lives to renew it.

use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use crate::Result;
use crate::catalog::upkeep;
use crate::error::conflict;
use crate::spec::Table;
use crate::state::Access;

const RENEWAL: Duration = Duration::from_secs(1);
const LENGTH: Duration = Duration::from_secs(3);
const POLL: Duration = Duration::from_millis(20);
const LONGEST_WAIT: Duration = Duration::from_secs(10);

/// Times are in microseconds since 1970.
pub(super) struct Turn<'a> {
    access: Access<'a>,
    table: &'a Table,
    began_at: i64,
    deadline: AtomicI64,
}

impl<'a> Turn<'a> {
    /// `None` if another process has one.
    pub fn take(access: Access<'a>, table: &'a Table) -> Result<Option<Self>> {
        let turn = Self {
            access,
            table,
            began_at: access.engine.now(),
            deadline: i64::MAX.into(),
        };
        Ok(turn.claim()?.then_some(turn))
    }

    /// One that has lapsed stays so, since a search for orphans may have taken its files meanwhile.
    fn claim(&self) -> Result<bool> {
        let now = self.access.engine.now();
        let until = now + LENGTH.as_micros() as i64;
        let is_claimed = upkeep::claim_turn(self.access.connect()?, &self.table.uuid, self.began_at, now, until)?;
        if is_claimed && self.require().is_ok() {
            self.deadline.store(until, Relaxed);
        }
        Ok(is_claimed)
    }

    /// Fails with a conflict if it has lapsed.
    pub fn require(&self) -> Result<()> {
        if self.access.engine.now() >= self.deadline.load(Relaxed) {
            return Err(conflict(
                format!("maintain table \"{}\"", self.table.name),
                "kept its turn from being renewed",
            ));
        }
        Ok(())
    }

    /// Renews it for as long as the work takes.
    pub fn during<T>(&self, work: impl FnOnce() -> T) -> T {
        std::thread::scope(|scope| {
            let (_working, done) = mpsc::channel::<()>();
            scope.spawn(move || {
                while done.recv_timeout(RENEWAL) == Err(RecvTimeoutError::Timeout) {
                    self.claim().ok();
                }
            });
            work()
        })
    }
}

/// Waits for the turns that are running to end. If some go on for long, it returns when the oldest of those began.
pub(super) fn outwait_turns(access: Access<'_>) -> Result<Option<i64>> {
    let running = || upkeep::running_turns(&mut access.connect()?, access.engine.now());
    let mut awaited = running()?;
    let mut waited = Duration::ZERO;
    while !awaited.is_empty() && waited < LONGEST_WAIT {
        access.check_interrupt()?;
        access.engine.sleep(POLL);
        waited += POLL;
        let still_running = running()?;
        awaited.retain(|turn| still_running.contains(turn));
    }
    Ok(awaited.iter().map(|(_, began_at)| *began_at).min())
}
