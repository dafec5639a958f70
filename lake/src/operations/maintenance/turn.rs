//! A process's turn at maintaining a table. It lapses within seconds unless the process lives to renew it.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use super::RunMode;
use crate::Result;
use crate::catalog::upkeep::{self, TurnId};
use crate::spec::Table;
use crate::state::Access;

const RENEWAL: Duration = Duration::from_secs(1);
/// In microseconds.
const LENGTH: i64 = 3_000_000;
const POLL: Duration = Duration::from_millis(20);
const LONGEST_WAIT: Duration = Duration::from_secs(10);

pub(super) struct Turn<'a> {
    access: Access<'a>,
    pub id: TurnId,
}

impl<'a> Turn<'a> {
    /// `None` if another process has one.
    pub fn take(access: Access<'a>, table: &Table) -> Result<Option<Self>> {
        let now = access.engine.now();
        let id = TurnId {
            table_uuid: table.uuid.clone(),
            began_at: now,
        };
        let has_begun = upkeep::begin_turn(access.connect()?, &id, now, now + LENGTH)?;
        Ok(has_begun.then_some(Self { access, id }))
    }

    fn renew(&self) -> Result<()> {
        upkeep::prolong_turn(self.access.connect()?, &self.id, self.access.engine.now() + LENGTH)
    }

    /// Renews it for as long as the work takes.
    pub fn during<T>(&self, work: impl FnOnce() -> T) -> T {
        std::thread::scope(|scope| {
            let (_working, done) = mpsc::channel::<()>();
            scope.spawn(move || {
                while done.recv_timeout(RENEWAL) == Err(RecvTimeoutError::Timeout) {
                    self.renew().ok();
                }
            });
            work()
        })
    }
}

/// Waits for the turns that are running to end, and revokes those that have lapsed. If some go on for long, it returns
/// when the oldest of those began.
pub(super) fn outwait_turns(access: Access<'_>, mode: RunMode) -> Result<Option<i64>> {
    let open = || upkeep::open_turns(&mut access.connect()?, access.engine.now());
    let mut awaited = open()?;
    let mut waited = Duration::ZERO;
    while awaited.iter().any(|(_, is_running)| *is_running) && waited < LONGEST_WAIT {
        access.check_interrupt()?;
        access.engine.sleep(POLL);
        waited += POLL;
        let mut still_open = open()?;
        still_open.retain(|(turn, _)| awaited.iter().any(|(earlier, _)| earlier == turn));
        awaited = still_open;
    }
    let mut beginnings = Vec::new();
    for (turn, is_running) in awaited {
        let is_over = match mode {
            RunMode::DryRun => !is_running,
            RunMode::Apply => upkeep::revoke_turn(access.connect()?, &turn, access.engine.now())?,
        };
        if !is_over {
            beginnings.push(turn.began_at);
        }
    }
    Ok(beginnings.into_iter().min())
}
