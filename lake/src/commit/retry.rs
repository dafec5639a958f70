//! When a commit pauses between attempts, and when it gives up.

use std::time::Duration;

use crate::catalog::snapshots;
use crate::engine::Settings;
use crate::spec::SnapshotId;
use crate::transaction::Context;
use crate::{Error, ErrorKind, Result, bail};

/// An attempt costs one short transaction, so this many follow one another before a retry waits.
pub(crate) const ATTEMPTS_PER_RETRY: u64 = 20;
/// If no other commit lands while this many attempts fail, no race is the cause.
const ATTEMPTS_WITHOUT_RIVAL: u32 = 5;
/// It takes another flush and another cleanup to remove a delete file each time.
const MOST_FILE_FAILURES: u32 = 3;
const INTERRUPT_POLL: Duration = Duration::from_millis(2);

/// Counts the attempts of one commit. Each method returns when the next may begin, or fails if there is to be none.
#[derive(Default)]
pub(super) struct Retries {
    attempts: u64,
    last_head: Option<SnapshotId>,
    losses_without_rival: u32,
    file_failures: u32,
}

impl Retries {
    /// `head` is the newest snapshot that the attempt saw.
    pub fn after_loss(&mut self, context: Context<'_>, cause: Error, head: Option<SnapshotId>) -> Result<()> {
        if head == self.last_head {
            self.losses_without_rival += 1;
        } else {
            self.losses_without_rival = 0;
        }
        self.last_head = head;
        if self.losses_without_rival == ATTEMPTS_WITHOUT_RIVAL {
            return Err(cause.context("The catalog refuses the commit"));
        }
        self.count_attempt(context, &cause.message)
    }

    /// For an attempt that saw `head`, let go of the lock, and has done its work on files with this result.
    pub fn after_file_work(&mut self, context: Context<'_>, result: Result<()>, head: SnapshotId) -> Result<()> {
        if let Err(cause) = result {
            // Without the lock, a later commit can replace a delete file and a cleanup remove it before it is read.
            self.file_failures += 1;
            let is_final = matches!(cause.kind, ErrorKind::Interrupted | ErrorKind::Conflict);
            let may_pass = !is_final && self.file_failures < MOST_FILE_FAILURES;
            if !(may_pass && has_moved_from(context, head).unwrap_or(false)) {
                return Err(cause);
            }
        }
        self.count_attempt(context, "other commits keep changing the files that it must check")
    }

    fn count_attempt(&mut self, context: Context<'_>, cause: &str) -> Result<()> {
        self.attempts += 1;
        if !self.attempts.is_multiple_of(ATTEMPTS_PER_RETRY) {
            return Ok(());
        }
        let retry = self.attempts / ATTEMPTS_PER_RETRY;
        let policy = Settings::of(context.engine).retry_policy();
        let most = policy.max_retries;
        if retry > most {
            bail!(
                Conflict,
                "Exceeded the maximum retry count of {most} set by the ducklake_max_retry_count setting. Raise it, or run the transaction again: {cause}"
            );
        }
        pause(context, policy.wait_ms(retry))
    }
}

fn has_moved_from(context: Context<'_>, head: SnapshotId) -> Result<bool> {
    Ok(snapshots::head_from(&mut context.access().connect()?, head)?.id != head)
}

/// Waits for a random time between half of `milliseconds` and all of it, so that rivals fall out of step.
fn pause(context: Context<'_>, milliseconds: f64) -> Result<()> {
    let mut random = [0];
    context.engine.fill_random(&mut random)?;
    let share = 0.5 + f64::from(random[0]) / f64::from(u8::MAX) / 2.0;
    let mut waited = Duration::ZERO;
    while waited.as_secs_f64() * 1e3 < milliseconds * share {
        context.access().check_interrupt()?;
        context.engine.sleep(INTERRUPT_POLL);
        waited += INTERRUPT_POLL;
    }
    Ok(())
}
