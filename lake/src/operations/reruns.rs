//! Runs a statement again that has lost a conflict outside a transaction, where no user is there to do it.

use std::time::Duration;

use super::commit;
use crate::commit::{ATTEMPTS_PER_RETRY, CommitOutcome, commit_in_turn};
use crate::engine::Settings;
use crate::transaction::Context;
use crate::{Error, ErrorKind, Result};

/// Other writers can wait for a statement this short.
const SHORT_RUN: Duration = Duration::from_millis(100);
/// A longer one tries its luck this often before it makes them wait.
const UNLOCKED_RERUNS: u64 = 2;

/// The further runs of one statement.
#[derive(Debug)]
pub struct Reruns {
    first_run: Duration,
    count: u64,
}

/// What has come of one run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub enum Rerun {
    /// Its changes are durable.
    Committed,
    /// Run it again, in another transaction.
    Lost,
}

impl Reruns {
    /// For a statement whose first run took this long.
    pub fn after(first_run: Duration) -> Self {
        Self { first_run, count: 0 }
    }

    /// Has `statement` make its changes in a transaction that is still unused, and commits that. Whatever the result, the
    /// transaction is over. It fails with the last conflict once `ducklake_max_retry_count` allows no further run.
    ///
    /// Sooner or later it holds the write lock for the whole run, and can then lose only to a writer that takes none.
    pub fn run(&mut self, context: Context<'_>, statement: impl FnOnce() -> Result<()>) -> Result<Rerun> {
        let outcome = if self.first_run < SHORT_RUN || self.count >= UNLOCKED_RERUNS {
            commit_in_turn(context, statement)
        } else {
            statement().and_then(|()| commit(context))
        };
        context.rollback();
        self.count += 1;
        match outcome.and_then(CommitOutcome::into_result) {
            Ok(_) => Ok(Rerun::Committed),
            Err(error) if may_run_again(context, &error, self.count) => Ok(Rerun::Lost),
            Err(error) => Err(error),
        }
    }
}

fn may_run_again(context: Context<'_>, error: &Error, runs: u64) -> bool {
    let most_retries = Settings::of(context.engine).retry_policy().max_retries;
    error.kind == ErrorKind::Conflict && runs / ATTEMPTS_PER_RETRY <= most_retries
}

/// Repeats work that commits by itself for as long as it loses conflicts. Maintenance loses only to other maintenance,
/// which leaves less for the next run to do.
pub(crate) fn until_no_conflict<T>(context: Context<'_>, mut work: impl FnMut() -> Result<T>) -> Result<T> {
    let mut runs = 0;
    loop {
        runs += 1;
        match work() {
            Err(error) if may_run_again(context, &error, runs) => context.access().check_interrupt()?,
            result => return result,
        }
    }
}
