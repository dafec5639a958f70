//! Ends a transaction, and runs work in one of its own.

use super::maintenance::{self, Expiry, RunMode};
use super::reruns::until_no_conflict;
use crate::catalog::upkeep;
use crate::commit::{CommitOutcome, commit_transaction};
use crate::transaction::{Context, Transaction};
use crate::{ErrorKind, Result};

/// Commits the transaction, and then expires the snapshots that it has asked to.
///
/// Whatever the result, the transaction is over. After an error, nothing has changed and its files are gone.
pub fn commit(context: Context<'_>) -> Result<CommitOutcome> {
    let to_expire = context.scheduled_expiries();
    let outcome = commit_transaction(context)?;
    if to_expire.is_empty() {
        return Ok(outcome);
    }
    let expire = || maintenance::expire(context, &Expiry::Versions(to_expire), RunMode::Apply);
    match outcome {
        CommitOutcome::Conflict(_) | CommitOutcome::Unknown(_) => Ok(outcome),
        CommitOutcome::NothingToCommit => match expire() {
            Ok(_) => Ok(CommitOutcome::CommittedWithoutSnapshot),
            Err(cause) if cause.kind == ErrorKind::Conflict => Ok(CommitOutcome::Conflict(cause)),
            Err(cause) => Err(cause),
        },
        // An error would tell the user to run the transaction again.
        CommitOutcome::Committed(_) | CommitOutcome::CommittedWithoutSnapshot => {
            if let Err(cause) = expire() {
                context.engine.warn(&format!(
                    "The transaction is committed, but its snapshots have not expired. Call expire_snapshots again: {cause}"
                ));
            }
            Ok(outcome)
        }
    }
}

/// Commits as [`commit`] does. If the transaction has only maintained tables, and automatic maintenance has come first,
/// `again` repeats its calls in another.
pub fn commit_maintenance(context: Context<'_>, again: impl Fn(Context<'_>) -> Result<()>) -> Result<CommitOutcome> {
    if !context.only_maintains() {
        return commit(context);
    }
    let start = context.start()?.id;
    let with_message = context.new_transaction();
    let outcome = commit(context)?;
    let is_overtaken = matches!(outcome, CommitOutcome::Conflict(_))
        && upkeep::has_round_after(&mut context.access().connect()?, start)?;
    if !is_overtaken {
        return Ok(outcome);
    }
    in_new_transaction(with_message.with(context.engine), again).map(|()| CommitOutcome::CommittedWithoutSnapshot)
}

/// Does some work in a transaction of its own, which begins at the newest snapshot. After a conflict it begins
/// again. Fails unless one run has committed.
pub(crate) fn in_new_transaction<T>(context: Context<'_>, work: impl Fn(Context<'_>) -> Result<T>) -> Result<T> {
    until_no_conflict(context, || run_in(context, &context.new_transaction(), &work))
}

/// Does some work in a transaction of its own, which reads the same snapshot as this one. Fails unless that has
/// committed.
pub(crate) fn at_same_snapshot<T>(context: Context<'_>, work: impl FnOnce(Context<'_>) -> Result<T>) -> Result<T> {
    run_in(context, &context.new_transaction_at_same_snapshot()?, work)
}

/// Does some work in a transaction, which is then over. Fails unless that has committed.
pub(super) fn run_in<T>(
    outer: Context<'_>,
    transaction: &Transaction,
    work: impl FnOnce(Context<'_>) -> Result<T>,
) -> Result<T> {
    let context = transaction.with(outer.engine);
    let result = work(context).inspect_err(|_| context.rollback())?;
    commit(context)?.into_result()?;
    Ok(result)
}
