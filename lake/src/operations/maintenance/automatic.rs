//! Maintenance that writers do by themselves, beside their statements.
//!
//! Some commits put their tables on the [agenda](crate::state::Agenda). A worker looks at each, and if there is enough to
//! gain it takes a turn and commits one round of compaction and flushing.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::checkpoint::without_unusable_sort_order;
use super::cleanup::{Cutoff, cleanup, has_due_files};
use super::compact::{Budget, Gains};
use super::turn::Turn;
use super::{Expiry, Optimized, RunMode, expire};
use crate::catalog::inlined;
use crate::catalog::upkeep::{self, Ending, Upkeep};
use crate::operations::transactions::run_in;
use crate::scan::Scan;
use crate::spec::{Relation, Table};
use crate::transaction::{Context, Transaction};
use crate::{ErrorKind, Result};

/// How long a connection that closes lets the worker go on, before it interrupts it.
pub const PATIENCE_AT_CLOSE: Duration = Duration::from_secs(2);

/// How many inlined rows and deletions are worth a round.
pub(super) const INLINED_WORTH_A_ROUND: i64 = 2000;
/// A round that is due for another reason also flushes this share of them.
const FLUSH_ALONG_SHARE: i64 = 4;
/// What an inlined row counts as in a budget.
const BYTES_PER_INLINED_ROW: u64 = 100;
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(60);
/// A look that finds nothing is followed by a pause this many times as long.
const REST_PER_LOOK: u32 = 5;
const MOST_PER_ROUND: Budget = Budget {
    files: 2000,
    bytes: 8 << 30,
};

/// A process may end at any time, so a round is kept to a share of how long it has lived.
fn budget_at(age: Duration) -> Budget {
    Budget {
        files: (200 + 100 * age.as_secs() as usize).min(MOST_PER_ROUND.files),
        bytes: ((32 + 10 * age.as_secs()) << 20).min(MOST_PER_ROUND.bytes),
    }
}

/// The worker. Call it once [`Agenda::claim`](crate::state::Agenda::claim) says so, with a transaction that stays unused.
/// Its failures go to the log and to [`health`](super::health).
pub fn maintain_due_tables(context: Context<'_>) {
    let agenda = &context.lake().agenda;
    while let Some((schema, name)) = agenda.take() {
        let began = Instant::now();
        let transaction = context.new_transaction();
        let own = transaction.with(context.engine);
        let Ok(Some(Relation::Table(table))) = own.relation(schema, &name, None) else {
            continue;
        };
        // The options may have changed, or another table taken the name, since it was put on the agenda.
        if !own.options().is_ok_and(|options| options.is_kept_up(&table)) {
            continue;
        }
        match look_after(context, &transaction, &table, budget_at(agenda.age())) {
            Ok(Some(_)) if !agenda.is_closing() => agenda.add(&table),
            Ok(Some(_)) => {}
            Ok(None) => agenda.rest(began.elapsed() * REST_PER_LOOK),
            Err(_) if context.engine.interrupted() => return agenda.release(),
            Err(cause) => {
                context.engine.warn(&format!(
                    "Automatic maintenance of table \"{name}\" has failed: {cause}"
                ));
                agenda.rest(began.elapsed() * REST_PER_LOOK);
            }
        }
    }
}

/// Does at once all that automatic maintenance would for a table, in snapshots of its own. It does nothing while another
/// process has a turn at the table, or during the pause after a failure.
pub fn maintain_now(context: Context<'_>, table: &Table) -> Result<Optimized> {
    let mut all = Optimized::default();
    loop {
        let transaction = context.new_transaction();
        let present = transaction
            .with(context.engine)
            .relation(table.schema, &table.name, None)?;
        let Some(Relation::Table(table)) = present else {
            return Ok(all);
        };
        let Some(done) = look_after(context, &transaction, &table, MOST_PER_ROUND)? else {
            return Ok(all);
        };
        all.rows_flushed += done.rows_flushed;
        all.files_processed += done.files_processed;
        all.files_created += done.files_created;
    }
}

/// Does one round and a sweep, as far as they are due, and records a failure. `table` is as `transaction` has it.
fn look_after(
    context: Context<'_>,
    transaction: &Transaction,
    table: &Arc<Table>,
    budget: Budget,
) -> Result<Option<Optimized>> {
    let access = context.access();
    let standing = upkeep::standing(&mut access.connect()?, &table.uuid, context.engine.now())?;
    if standing == Upkeep::Taken {
        return Ok(None);
    }
    let mut turn_began_at = None;
    let done = match round(context, transaction, table, budget, &mut turn_began_at) {
        // Other maintenance has come first, or the table is gone.
        Err(cause) if cause.kind == ErrorKind::Conflict => Ok(None),
        done => done,
    };
    let outcome = done.and_then(|done| {
        if let Some(done) = &done {
            context.engine.log(&format!(
                "Automatic maintenance of table \"{}\": {} files replaced by {}, and {} rows flushed",
                table.name, done.files_processed, done.files_created, done.rows_flushed
            ));
        }
        if context.lake().agenda.takes_sweep() || done.is_some() {
            sweep(context)?;
        }
        Ok(done)
    });
    if (turn_began_at.is_some() || outcome.is_err() || standing == Upkeep::Failed) && !context.engine.interrupted() {
        end_turn(
            context,
            table,
            turn_began_at,
            outcome.as_ref().err().map(ToString::to_string),
        );
    }
    outcome
}

fn end_turn(context: Context<'_>, table: &Table, began_at: Option<i64>, failure: Option<String>) {
    let now = context.engine.now();
    let ending = Ending {
        began_at,
        next: failure
            .as_ref()
            .map_or(0, |_| now + PAUSE_AFTER_FAILURE.as_micros() as i64),
        failure: failure.clone(),
    };
    let record = |connection| upkeep::end_turn(connection, &table.uuid, now, ending);
    let is_recorded = context.access().connect().and_then(record).is_ok();
    let agenda = &context.lake().agenda;
    if !is_recorded {
        agenda.rest(PAUSE_AFTER_FAILURE);
    }
    agenda.note_unrecorded_failure(table, failure.filter(|_| !is_recorded));
}

/// Commits one round, if one is due and this process gets the turn.
fn round(
    outer: Context<'_>,
    transaction: &Transaction,
    table: &Arc<Table>,
    budget: Budget,
    turn_began_at: &mut Option<i64>,
) -> Result<Option<Optimized>> {
    let context = transaction.with(outer.engine);
    context.note_single_statement();
    context.require_engine_types_ever(table)?;
    // A flush takes all inlined rows, and so does a look at the table's parts.
    let stored_rows = count_stored_rows(context, table)?;
    if stored_rows as u64 > budget.bytes / BYTES_PER_INLINED_ROW {
        return Ok(None);
    }
    let schema = context.schema_by_id(table.schema, None)?.name.clone();
    let table = &without_unusable_sort_order(context, &schema, table)?;
    let scan = Arc::new(context.scan(table, None)?);
    let gains = Gains::find(context, &schema, &scan, budget)?;
    let inlined = stored_rows + count_inlined_deletes(context, &scan)?;
    let enough_inlined = inlined_worth_a_round(context, table)?;
    if !gains.are_due && inlined < enough_inlined {
        return Ok(None);
    }
    let Some(turn) = Turn::take(context.access(), table)? else {
        return Ok(None);
    };
    *turn_began_at = Some(turn.id.began_at);
    let work = |context: Context<'_>| {
        context.mark_as_automatic(turn.id.clone());
        // The flush comes second, or it would fold the deletions of files that are about to go.
        let groups = gains.realize(context)?;
        let flushes = inlined >= enough_inlined / FLUSH_ALONG_SHARE;
        let rows_flushed = if flushes { context.flush(table)? } else { 0 };
        Ok(context.needs_snapshot().then(|| Optimized::new(rows_flushed, &groups)))
    };
    turn.during(|| run_in(outer, transaction, work))
}

/// A user who has raised the limit of one statement wants more rows in the catalog.
pub(super) fn inlined_worth_a_round(context: Context<'_>, table: &Table) -> Result<i64> {
    const STATEMENTS: u64 = 10;
    let of_statements = context.inlining_limit(table)?.saturating_mul(STATEMENTS);
    Ok(i64::try_from(of_statements)
        .unwrap_or(i64::MAX)
        .max(INLINED_WORTH_A_ROUND))
}

fn count_stored_rows(context: Context<'_>, table: &Table) -> Result<i64> {
    let count = || inlined::count_stored_rows(&mut context.access().connect()?, table.id);
    match count() {
        // A rival's flush has dropped an inlined table between the listing and the count.
        Err(cause) if cause.kind == ErrorKind::MissingTable => count(),
        counted => counted,
    }
}

fn count_inlined_deletes(context: Context<'_>, scan: &Scan) -> Result<i64> {
    let parts = scan.parts(context.reader())?.iter();
    let files = parts.filter_map(|(_, part)| part.file());
    Ok(files.map(|file| file.inlined_deletes().len() as i64).sum())
}

/// Expires the snapshots that the option `expire_older_than` names, and deletes the files whose grace period is over.
fn sweep(context: Context<'_>) -> Result<()> {
    let transaction = context.new_transaction();
    let own = transaction.with(context.engine);
    match expire(own, &Expiry::ByOption, RunMode::Apply) {
        Ok(expired) if !expired.snapshots.is_empty() => {
            context.engine.log(&format!(
                "Automatic maintenance has expired {} snapshots",
                expired.snapshots.len()
            ));
        }
        Err(cause) if cause.kind != ErrorKind::Conflict => return Err(cause),
        _ => {}
    }
    if has_due_files(own)? {
        let deleted = cleanup(own, Cutoff::ByOption, RunMode::Apply)?;
        context
            .engine
            .log(&format!("Automatic maintenance has deleted {} files", deleted.len()));
    }
    Ok(())
}
