//! Commits a transaction as one snapshot, in one short catalog transaction.
//!
//! An attempt takes the write lock and reads the head (`present`). In `prepare`, it has the transaction's requirements
//! judged (`check`, `validate`) against what `rivals` have done, fits the changes to the head's rows (`catch_up`) and
//! definitions (`rebase`), and plans the catalog's new rows. `run` sends those, and repeats it all until there is an outcome.
//!
//! The lock covers catalog statements. An attempt that needs a file read or written lets go of it first, unless it has
//! been overtaken twice for that.
//!
//! The official extension takes no lock, so an attempt can still lose the race for the snapshot id. Each attempt gives
//! out ids afresh.

mod attempt;
mod caches;
mod catch_up;
mod check;
mod outcome;
mod overtaken;
mod plan;
mod prepare;
mod present;
mod rebase;
mod retry;
mod rivals;
mod run;
mod validate;

use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

pub use outcome::CommitOutcome;
use prepare::Commit;
pub(crate) use retry::ATTEMPTS_PER_RETRY;
use run::Line;

use crate::catalog::{indexes, spent_tables};
use crate::spec::{SnapshotId, quote};
use crate::state::Agenda;
use crate::transaction::{Changes, Context, Requirements};
use crate::{ErrorKind, Result, bail};

/// Commits the transaction's changes. After an error the lake is unchanged.
///
/// Whatever the result, the transaction is over, and its files are gone unless the lake may refer to them.
pub(crate) fn commit_transaction(context: Context<'_>) -> Result<CommitOutcome> {
    commit_on(context, None)
}

/// Takes the write lock, has `work` make the changes, and commits them. No writer that takes the lock can then be a rival.
///
/// The transaction must not have been used before, and `work` must write nothing to the catalog by itself.
pub(crate) fn commit_in_turn(context: Context<'_>, work: impl FnOnce() -> Result<()>) -> Result<CommitOutcome> {
    context.prepare_for_turn()?;
    Line::open(context, |mut line| {
        let began = Instant::now();
        line.take_lock()?;
        present::log_wait(context, began);
        work()?;
        commit_on(context, Some(line))
    })
}

fn commit_on(context: Context<'_>, locked: Option<Line<'_>>) -> Result<CommitOutcome> {
    let settled = context.settle_constraints();
    let (mut changes, requirements) = context.take_for_commit();
    let result = settled.and_then(|()| commit_changes(context, &mut changes, &requirements, locked));
    context.remove_unkept_files();
    log(context, &changes, &result);
    if let Ok(CommitOutcome::Committed(snapshot)) = &result {
        ask_for_maintenance(context, &changes, snapshot.id);
    }
    match &result {
        Ok(CommitOutcome::Conflict(_) | CommitOutcome::Unknown(_)) => {}
        Ok(_) => drop_spent_inlined_tables(context, &changes),
        Err(cause) if cause.kind == ErrorKind::Conflict => return Ok(CommitOutcome::Conflict(cause.clone())),
        Err(cause) if cause.kind == ErrorKind::Permission => context.lake().doubt_rights(),
        Err(_) => {}
    }
    result
}

fn commit_changes(
    context: Context<'_>,
    changes: &mut Changes,
    requirements: &Requirements,
    locked: Option<Line<'_>>,
) -> Result<CommitOutcome> {
    if changes.needs_snapshot() {
        require_message(context, changes)?;
        // They would wait for the lock.
        if locked.is_none() {
            add_indexes(context, changes)?;
        }
    } else if !changes.changes_records() {
        return Ok(CommitOutcome::NothingToCommit);
    }
    run::until_outcome(Commit::new(context, changes, requirements)?, locked)
}

fn require_message(context: Context<'_>, changes: &Changes) -> Result<()> {
    if changes.message.is_none() && context.options()?.global("require_commit_message") == Some("true") {
        bail!(
            InvalidInput,
            "Commit Information for the snapshot is required by the option require_commit_message. Call set_commit_message(author, message) in the transaction"
        );
    }
    Ok(())
}

/// They only speed things up, and a role that may write rows need not own the tables. So they may fail.
fn add_indexes(context: Context<'_>, changes: &Changes) -> Result<()> {
    let new_files = changes.tables.values().map(|table| table.files.len()).sum();
    if indexes::pay_off(&context.start()?, new_files) && !context.lake().has_indexes.swap(true, Relaxed) {
        indexes::ensure(&mut context.access().connect()?).ok();
    }
    let cache = &context.reader().timeline()?.tables;
    for table in changes.tables.keys() {
        if let Some(name) = cache.newly_long_inlined_table(*table) {
            indexes::ensure_for_inlined(&mut context.access().connect()?, &name).ok();
        }
    }
    Ok(())
}

/// It may fail: the commit stands, and the next flush tries again.
fn drop_spent_inlined_tables(context: Context<'_>, changes: &Changes) {
    for local in changes.tables.values().filter(|local| local.flushed.is_some()) {
        if let Ok(mut connection) = context.access().connect() {
            spent_tables::drop_superseded(&mut connection, &local.table).ok();
        }
    }
}

fn log(context: Context<'_>, changes: &Changes, result: &Result<CommitOutcome>) {
    let message = match result {
        Ok(CommitOutcome::Committed(snapshot)) => {
            let tables = changes.tables.values();
            let files: usize = tables.clone().map(|local| local.files.len()).sum();
            let rows: usize = tables
                .flat_map(|local| &local.inlined)
                .map(|new| new.run.rows.len())
                .sum();
            format!(
                "Committed snapshot {}: {files} files and {rows} inlined rows added",
                snapshot.id
            )
        }
        // The rest of a conflict's message can hold a row's values.
        Ok(CommitOutcome::Conflict(_)) => conflict_note(changes),
        Err(cause) if cause.kind == ErrorKind::Conflict => conflict_note(changes),
        _ => return,
    };
    context.engine.log(&message);
}

fn conflict_note(changes: &Changes) -> String {
    let names: Vec<_> = changes.tables.values().map(|local| quote(&local.table.name)).collect();
    format!(
        "Transaction conflict: a commit has lost. It changed rows of [{}]",
        names.join(", ")
    )
}

/// A file counts as one small commit, and so do some inlined rows. A large deletion always leads to a look.
fn ask_for_maintenance(context: Context<'_>, changes: &Changes, snapshot: SnapshotId) {
    const INLINED_ROWS_PER_FILE: usize = 40;
    for local in changes.of_committed_tables().filter(|local| local.changes_rows()) {
        let inlined: usize = local.inlined.iter().map(|new| new.run.rows.len()).sum();
        let has_delete_file = local.deletions.values().any(|deletion| deletion.staged.is_some());
        let weight = match has_delete_file {
            true => u64::MAX,
            false => (local.files.len() + inlined / INLINED_ROWS_PER_FILE).max(1) as u64,
        };
        if Agenda::draws_look(snapshot, weight)
            && context.options().is_ok_and(|options| options.is_kept_up(&local.table))
        {
            context.lake().agenda.add(&local.table);
        }
    }
}
