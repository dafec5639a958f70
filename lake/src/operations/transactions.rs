//! Ends a transaction, and runs work in one of its own.

use super::maintenance::Expiry;
use crate::Result;
use crate::commit;
use crate::operations::maintenance;
use crate::transaction::{Changes, Context, Transaction};

/// Commits the transaction, and then expires the snapshots that it has asked to.
///
/// Whatever the result, the transaction is over. After an error of the kind `Conflict`, nothing has changed.
pub fn commit(context: Context<'_>) -> Result<()> {
    let changes = commit::commit_transaction(context)?;
    expire_after_commit(context, &changes)
}

/// An error tells the user to run the transaction again, so there is none once anything has been committed.
fn expire_after_commit(context: Context<'_>, changes: &Changes) -> Result<()> {
    if changes.expired.is_empty() {
        return Ok(());
    }
    let expiry = Expiry::Versions(changes.expired.iter().copied().collect());
    match maintenance::expire(context, &expiry, false) {
        Err(cause) if changes.needs_snapshot() || changes.changes_records() => {
            context.engine.warn(&format!(
                "The transaction is committed, but its snapshots have not expired. Call expire_snapshots again: {cause}"
            ));
            Ok(())
        }
        outcome => outcome.map(drop),
    }
}

/// Does some work in a transaction of its own, which begins at the newest snapshot.
pub(crate) fn in_new_transaction<T>(context: Context<'_>, work: impl FnOnce(Context<'_>) -> Result<T>) -> Result<T> {
    run_in(context, Transaction::new(context.transaction.lake().clone()), work)
}

/// Does some work in a transaction of its own, which reads the same snapshot as this one.
pub(crate) fn at_same_snapshot<T>(context: Context<'_>, work: impl FnOnce(Context<'_>) -> Result<T>) -> Result<T> {
    run_in(
        context,
        Transaction::starting_at(
            context.transaction.lake().clone(),
            Some(context.reader().beginning()?.clone()),
        ),
        work,
    )
}

fn run_in<T>(context: Context<'_>, transaction: Transaction, work: impl FnOnce(Context<'_>) -> Result<T>) -> Result<T> {
    transaction.changes.lock().message = context.transaction.changes.lock().message.clone();
    let context = transaction.with(context.engine);
    let result = work(context).inspect_err(|_| context.rollback())?;
    commit(context).map(|()| result)
}
