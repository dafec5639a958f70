//! Commits a transaction as one snapshot, in one short catalog transaction.
//!
//! Writers queue on a lock. The official extension takes none, so an attempt can still lose the race for the snapshot
//! id; the next attempt then starts afresh from the transaction's changes.

mod adopted_files;
mod attempt;
mod data_conflicts;
mod definition_conflicts;
mod flushed_deletes;
mod plan;
mod present;
mod read_conflicts;
mod records;
mod restore_conflicts;

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use attempt::Attempt;
use data_conflicts::Rivals;
use present::{Present, lock_and_read};

use crate::catalog::succession::Succession;
use crate::catalog::{Batch, Connection, indexes, snapshots, spent_tables};
use crate::engine::Settings;
use crate::spec::{Snapshot, SnapshotId};
use crate::state::OwnCommit;
use crate::transaction::{Changes, Context};
use crate::{Error, ErrorKind, Result, bail};

/// A lost race costs one short transaction, so this many attempts follow one another before a retry waits.
const ATTEMPTS_PER_RETRY: u64 = 20;
/// If no other commit lands while this many attempts fail, no race is the cause.
const ATTEMPTS_WITHOUT_RIVAL: u32 = 5;
const INTERRUPT_POLL: Duration = Duration::from_millis(2);

enum Outcome {
    Committed,
    /// Nothing was written, and another attempt may succeed. Has the newest snapshot that the attempt saw.
    Lost(Error, Option<SnapshotId>),
}

/// Whatever the result, the transaction is over, and its files are gone unless the lake may refer to them.
///
/// Returns the changes that were committed.
pub(crate) fn commit_transaction(context: Context<'_>) -> Result<Changes> {
    let mut changes = std::mem::take(&mut *context.transaction.changes.lock());
    let flushed: Vec<_> = changes
        .tables
        .values()
        .filter(|table| table.flushed.is_some())
        .map(|table| table.table.clone())
        .collect();
    let result = commit_changes(context, &mut changes);
    context.transaction.pending.remove_rest(context.engine);
    if result.is_ok() {
        // The commit stands, and the next flush tries again.
        for table in &flushed {
            context
                .access()
                .connect()
                .and_then(|mut connection| spent_tables::drop_superseded(&mut connection, table))
                .ok();
        }
    }
    result.inspect_err(|cause| {
        if cause.kind == ErrorKind::Permission {
            context.lake().doubt_rights();
        }
    })?;
    Ok(changes)
}

fn commit_changes(context: Context<'_>, changes: &mut Changes) -> Result<()> {
    if !changes.needs_snapshot() {
        return commit_without_snapshot(context, changes);
    }
    if changes.message.is_none() && context.options()?.global("require_commit_message") == Some("true") {
        bail!(
            InvalidInput,
            "Commit Information for the snapshot is required by the option require_commit_message. Call set_commit_message(author, message) in the transaction"
        );
    }
    add_indexes(context, changes)?;
    context
        .transaction
        .pending
        .sync(context.engine, &plan::file_paths(changes))?;
    let (mut last_head, mut without_rival) = (None, 0);
    for attempt in 1.. {
        let Outcome::Lost(cause, head) = try_commit(context, changes)? else {
            break;
        };
        without_rival = if std::mem::replace(&mut last_head, head) == head {
            without_rival + 1
        } else {
            0
        };
        if without_rival == ATTEMPTS_WITHOUT_RIVAL {
            return Err(cause.context("The catalog refuses the commit"));
        }
        if attempt % ATTEMPTS_PER_RETRY == 0 {
            wait_to_retry(context, attempt / ATTEMPTS_PER_RETRY, &cause)?;
        }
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
    for name in changes
        .tables
        .keys()
        .filter_map(|table| cache.newly_long_inlined_table(*table))
    {
        indexes::ensure_for_inlined(&mut context.access().connect()?, &name).ok();
    }
    Ok(())
}

fn commit_without_snapshot(context: Context<'_>, changes: &Changes) -> Result<()> {
    if !changes.changes_records() {
        return Ok(());
    }
    let start = context.start()?;
    let mut connection = context.access().connect()?;
    let Present { head, succession, .. } = lock_and_read(context, &mut connection, changes)?;
    if !changes.claims.is_empty() && context.is_serializable()? {
        read_conflicts::check(
            context,
            &mut connection,
            &head,
            &Rivals::between(&succession.log, start.id, head.id),
        )?;
    }
    records::check(&mut connection, changes)?;
    let mut batch = Batch::default();
    plan::plan_records(changes, head.id).queue(&mut connection, &mut batch)?;
    connection.commit(batch).map_err(|cause| match cause.kind {
        ErrorKind::Disconnected => {
            cause.context("The outcome of the commit is unknown; options(), tags() and batches() show it")
        }
        _ => cause,
    })
}

fn wait_to_retry(context: Context<'_>, retry: u64, cause: &Error) -> Result<()> {
    let policy = Settings::of(context.engine).retry_policy();
    let most = policy.max_retries;
    if retry > most {
        bail!(
            Conflict,
            "Exceeded the maximum retry count of {most} set by the ducklake_max_retry_count setting. Raise it, or run the transaction again: {cause}"
        );
    }
    let mut random = [0];
    context.engine.fill_random(&mut random)?;
    let jitter = 0.5 + f64::from(random[0]) / f64::from(u8::MAX) / 2.0;
    let milliseconds = policy.wait_ms(retry) * jitter;
    let mut waited = Duration::ZERO;
    while waited.as_secs_f64() * 1e3 < milliseconds {
        context.access().check_interrupt()?;
        context.engine.sleep(INTERRUPT_POLL);
        waited += INTERRUPT_POLL;
    }
    Ok(())
}

fn try_commit(context: Context<'_>, changes: &mut Changes) -> Result<Outcome> {
    // Once the writes are sent, the user must learn the true outcome, so nothing interrupts them.
    let sending = AtomicBool::new(false);
    let interrupt = || !sending.load(Relaxed) && context.engine.interrupted();
    let mut connection = context.access().connect_with(&interrupt)?;
    let prepared = prepare(context, &mut connection, changes);
    let (attempt, earlier) = match prepared {
        Err(cause) if matches!(cause.kind, ErrorKind::Contended | ErrorKind::Disconnected) => {
            return Ok(Outcome::Lost(cause, None));
        }
        other => other?,
    };
    let Attempt {
        snapshot,
        head,
        log,
        batch,
        stats,
        forgot_stats,
        ..
    } = attempt;
    let paths: HashSet<String> = plan::file_paths(changes);
    context.transaction.pending.sync(context.engine, &paths)?;

    sending.store(true, Relaxed);
    let counter = || {
        context
            .lake()
            .database
            .commit_counter()
            .filter(|_| changes.settings.is_empty())
    };
    let before = counter();
    let sent = connection.commit(batch);
    let counters = before.zip(counter());
    drop(connection);
    match sent {
        Ok(()) => {}
        Err(cause) if cause.kind == ErrorKind::Contended => return Ok(Outcome::Lost(cause, Some(head.id))),
        Err(cause) => match has_landed(context, &snapshot, &cause) {
            Ok(true) => {}
            Ok(false) if cause.kind == ErrorKind::Disconnected => return Ok(Outcome::Lost(cause, Some(head.id))),
            Ok(false) => return Err(cause),
            Err(unknown) => {
                context.transaction.pending.keep(&paths);
                let time = crate::spec::text::time::to_text(snapshot.time);
                bail!(
                    Io,
                    "The outcome of the commit is unknown ({cause}; then: {unknown}). It landed if snapshots() shows snapshot {} at {time}",
                    snapshot.id
                );
            }
        },
    }
    context.transaction.pending.keep(&paths);
    context.lake().committed(snapshot);
    let timeline = context.reader().timeline()?;
    let is_followed = timeline.committed(&OwnCommit {
        earlier: &earlier,
        snapshot,
        changes: &log,
        counters,
    });
    let keeps_namespace = changes.schemas.0.is_empty() && changes.macros.0.is_empty();
    if is_followed && snapshot.schema_version != head.schema_version && keeps_namespace {
        let is_changed = |id| changes.relations.touches(id) || changes.tables.contains_key(&id);
        timeline
            .definitions
            .carry_over(head.schema_version, snapshot.schema_version, is_changed);
    }
    let mut memo = context.lake().memo.lock();
    if forgot_stats || memo.snapshot != Some(head) || memo.stats.len() > 1000 {
        memo.stats.clear();
    }
    memo.stats.extend(stats);
    memo.snapshot = Some(snapshot);
    Ok(Outcome::Committed)
}

/// Taking the lock waits out the earlier session, so the answer is final.
fn has_landed(context: Context<'_>, ours: &Snapshot, cause: &Error) -> Result<bool> {
    if cause.kind == ErrorKind::Unsynced {
        bail!(Io, "a restart may still find it on the disk");
    }
    let mut connection = Connection::open(&*context.lake().database, &|| false)?;
    connection.lock()?;
    match snapshots::by_id(&mut connection, ours.id)? {
        Some(found) => Ok(found == *ours),
        None if snapshots::head_from(&mut connection, SnapshotId(0))?.id < ours.id => Ok(false),
        None => bail!(Io, "its snapshot has expired since"),
    }
}

/// Takes the write lock, checks for conflicts and lays out the writes.
fn prepare(
    context: Context<'_>,
    connection: &mut Connection<'_>,
    changes: &mut Changes,
) -> Result<(Attempt, Succession)> {
    let start = context.start()?;
    let Present {
        head,
        succession,
        stats,
    } = lock_and_read(context, connection, changes)?;
    let rivals = Rivals::between(&succession.log, start.id, head.id);
    let mut rebased = None;
    if context.is_serializable()? {
        read_conflicts::check(context, connection, &head, &rivals)?;
    }
    if head.id != start.id {
        rebased = definition_conflicts::check(context, connection, changes, &head, &rivals)?;
        read_conflicts::check_dropped(context, connection, changes, &rivals)?;
        restore_conflicts::check(context, connection, changes, &rivals)?;
        adopted_files::check(context, connection, changes, &rivals)?;
        data_conflicts::check(context, connection, changes, &head, &rivals)?;
    }
    let rebased = rebased.map(|definitions| definitions.applied_to(changes));
    records::check(connection, changes)?;
    let attempt = Attempt::lay_out(context, connection, rebased.as_ref().unwrap_or(changes), head, stats)?;
    Ok((attempt, succession))
}
