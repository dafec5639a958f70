//! Commits a transaction as one snapshot, in one short catalog transaction.
//!
//! Writers queue on a lock. The official extension takes none, so an attempt can still lose the race for the snapshot
//! id; the next attempt then starts afresh from the transaction's changes.

mod adopted_files;
mod attempt;
mod data_conflicts;
mod definition_conflicts;
mod definitions;
mod files;
mod flushed_deletes;
mod inlined;
mod present;
mod read_conflicts;
mod records;
mod restore_conflicts;
mod stats;

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use attempt::Attempt;
use data_conflicts::Rivals;
pub(crate) use present::CommitMemo;
use present::{Present, lock_and_read};

use crate::cache::OwnCommit;
use crate::catalog::succession::Succession;
use crate::catalog::{Batch, Connection, indexes, snapshots, spent_tables};
use crate::maintenance::Expiry;
use crate::model::{Snapshot, SnapshotId};
use crate::options::Options;
use crate::transaction::{Changes, Context};
use crate::{Error, ErrorKind, Result, bail, error};

/// A lost race costs one short transaction, so this many attempts follow one another before a retry waits.
const ATTEMPTS_PER_RETRY: u64 = 20;
/// If no other commit lands while this many attempts fail, no race is the cause.
const ATTEMPTS_WITHOUT_RIVAL: u32 = 5;

pub(crate) fn conflict(mine: impl std::fmt::Display, theirs: &str) -> Error {
    error!(
        Conflict,
        "Transaction conflict - attempting to {mine} - but another transaction has {theirs}. Run the transaction again"
    )
}

enum Outcome {
    Committed,
    /// Nothing was written, and another attempt may succeed. Has the newest snapshot that the attempt saw.
    Lost(Error, Option<SnapshotId>),
}

impl Context<'_> {
    /// Whatever the result, the transaction is over, and its files are gone unless the lake may refer to them.
    pub fn commit(self) -> Result<()> {
        let mut changes = std::mem::take(&mut *self.transaction.changes.lock());
        let flushed: Vec<_> = changes
            .tables
            .values()
            .filter(|table| table.flushed.is_some())
            .map(|table| table.table.clone())
            .collect();
        let result = self.commit_changes(&mut changes);
        self.transaction.pending.remove_rest(self.host);
        if result.is_ok() {
            // The commit stands, and the next flush tries again.
            for table in &flushed {
                self.access()
                    .connect()
                    .and_then(|mut connection| spent_tables::drop_superseded(&mut connection, table))
                    .ok();
            }
        }
        result.inspect_err(|cause| {
            if cause.kind == ErrorKind::Permission {
                self.lake().doubt_rights();
            }
        })?;
        self.expire_after_commit(&changes)
    }

    /// An error tells the user to run the transaction again, so there is none once anything has been committed.
    fn expire_after_commit(self, changes: &Changes) -> Result<()> {
        if changes.expired.is_empty() {
            return Ok(());
        }
        let expiry = Expiry::Versions(changes.expired.iter().copied().collect());
        match self.expire(&expiry, false) {
            Err(cause) if changes.needs_snapshot() || changes.changes_records() => {
                self.host.warn(&format!(
                    "The transaction is committed, but its snapshots have not expired. Call expire_snapshots again: {cause}"
                ));
                Ok(())
            }
            outcome => outcome.map(drop),
        }
    }

    fn commit_changes(self, changes: &mut Changes) -> Result<()> {
        if !changes.needs_snapshot() {
            return self.commit_without_snapshot(changes);
        }
        if changes.message.is_none() && self.options()?.global("require_commit_message") == Some("true") {
            bail!(
                InvalidInput,
                "Commit Information for the snapshot is required by the option require_commit_message. Call set_commit_message(author, message) in the transaction"
            );
        }
        self.add_indexes(changes)?;
        self.transaction.pending.sync(self.host, &files::paths(changes))?;
        let (mut last_head, mut without_rival) = (None, 0);
        for attempt in 1.. {
            let Outcome::Lost(cause, head) = self.try_commit(changes)? else {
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
                self.wait_to_retry(attempt / ATTEMPTS_PER_RETRY, &cause)?;
            }
        }
        Ok(())
    }

    /// They only speed things up, and a role that may write rows need not own the tables. So they may fail.
    fn add_indexes(self, changes: &Changes) -> Result<()> {
        let new_files = changes.tables.values().map(|table| table.files.len()).sum();
        if indexes::pay_off(&self.start()?, new_files) && !self.lake().has_indexes.swap(true, Relaxed) {
            indexes::ensure(&mut self.access().connect()?).ok();
        }
        let cache = &self.timeline()?.tables;
        for name in changes
            .tables
            .keys()
            .filter_map(|table| cache.newly_long_inlined_table(*table))
        {
            indexes::ensure_for_inlined(&mut self.access().connect()?, &name).ok();
        }
        Ok(())
    }

    fn commit_without_snapshot(self, changes: &Changes) -> Result<()> {
        if !changes.changes_records() {
            return Ok(());
        }
        let start = self.start()?;
        let mut connection = self.access().connect()?;
        let Present { head, succession, .. } = lock_and_read(self, &mut connection, changes)?;
        if !changes.claims.is_empty() && self.is_serializable()? {
            read_conflicts::check(
                self,
                &mut connection,
                &head,
                &Rivals::between(&succession.log, start.id, head.id),
            )?;
        }
        let mut batch = Batch::default();
        records::write(&mut connection, &mut batch, changes, head.id, Vec::new())?;
        Options::store(&connection, &mut batch, &changes.settings);
        connection.commit(batch).map_err(|cause| match cause.kind {
            ErrorKind::Disconnected => {
                cause.context("The outcome of the commit is unknown; options(), tags() and batches() show it")
            }
            _ => cause,
        })
    }

    fn wait_to_retry(self, retry: u64, cause: &Error) -> Result<()> {
        let setting = |name| {
            self.host
                .setting(name)
                .and_then(|text| text.parse::<f64>().ok())
                .unwrap_or(0.0)
        };
        let most = setting("ducklake_max_retry_count");
        if retry as f64 > most {
            bail!(
                Conflict,
                "Exceeded the maximum retry count of {most} set by the ducklake_max_retry_count setting. Raise it, or run the transaction again: {cause}"
            );
        }
        let jitter = 0.5 + f64::from(getrandom::u32().unwrap_or(0)) / f64::from(u32::MAX) / 2.0;
        let milliseconds =
            setting("ducklake_retry_wait_ms") * setting("ducklake_retry_backoff").powi(retry as i32 - 1) * jitter;
        let began = Instant::now();
        while began.elapsed().as_secs_f64() * 1e3 < milliseconds {
            self.access().check_interrupt()?;
            std::thread::sleep(Duration::from_millis(2));
        }
        Ok(())
    }

    fn try_commit(self, changes: &mut Changes) -> Result<Outcome> {
        // Once the writes are sent, the user must learn the true outcome, so nothing interrupts them.
        let sending = AtomicBool::new(false);
        let interrupt = || !sending.load(Relaxed) && self.host.interrupted();
        let mut connection = self.access().connect_with(&interrupt)?;
        let prepared = self.prepare(&mut connection, changes);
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
            batch: body,
            stats,
            forgot_stats,
            ..
        } = attempt;
        let paths: HashSet<String> = files::paths(changes);
        self.transaction.pending.sync(self.host, &paths)?;
        let mut batch = Batch::default();
        snapshots::insert(
            &mut batch,
            &snapshot,
            &log,
            &changes.message.clone().unwrap_or_default(),
        );
        batch.append(body);
        Options::store(&connection, &mut batch, &changes.settings);

        sending.store(true, Relaxed);
        let counter = || {
            self.lake()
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
            Err(cause) => match self.has_landed(&snapshot, &cause) {
                Ok(true) => {}
                Ok(false) if cause.kind == ErrorKind::Disconnected => return Ok(Outcome::Lost(cause, Some(head.id))),
                Ok(false) => return Err(cause),
                Err(unknown) => {
                    self.transaction.pending.keep(&paths);
                    let time = crate::format::time::to_text(snapshot.time);
                    bail!(
                        Io,
                        "The outcome of the commit is unknown ({cause}; then: {unknown}). It landed if snapshots() shows snapshot {} at {time}",
                        snapshot.id
                    );
                }
            },
        }
        self.transaction.pending.keep(&paths);
        self.lake().committed(snapshot);
        let timeline = self.timeline()?;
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
        let mut memo = self.lake().memo.lock();
        if forgot_stats || memo.snapshot != Some(head) || memo.stats.len() > 1000 {
            memo.stats.clear();
        }
        memo.stats.extend(stats);
        memo.snapshot = Some(snapshot);
        Ok(Outcome::Committed)
    }

    /// Taking the lock waits out the earlier session, so the answer is final.
    fn has_landed(self, ours: &Snapshot, cause: &Error) -> Result<bool> {
        if cause.kind == ErrorKind::Unsynced {
            bail!(Io, "a restart may still find it on the disk");
        }
        let mut connection = Connection::open(&*self.lake().database, &|| false)?;
        connection.lock()?;
        match snapshots::by_id(&mut connection, ours.id)? {
            Some(found) => Ok(found == *ours),
            None if snapshots::head_from(&mut connection, SnapshotId(0))?.id < ours.id => Ok(false),
            None => bail!(Io, "its snapshot has expired since"),
        }
    }

    /// Takes the write lock, checks for conflicts and lays out the writes.
    fn prepare(self, connection: &mut Connection<'_>, changes: &mut Changes) -> Result<(Attempt, Succession)> {
        let start = self.start()?;
        let Present {
            head,
            succession,
            stats,
        } = lock_and_read(self, connection, changes)?;
        let rivals = Rivals::between(&succession.log, start.id, head.id);
        let mut rebased = None;
        if self.is_serializable()? {
            read_conflicts::check(self, connection, &head, &rivals)?;
        }
        if head.id != start.id {
            rebased = definition_conflicts::check(self, connection, changes, &head, &rivals)?;
            read_conflicts::check_dropped(self, connection, changes, &rivals)?;
            restore_conflicts::check(self, connection, changes, &rivals)?;
            adopted_files::check(self, connection, changes, &rivals)?;
            data_conflicts::check(self, connection, changes, &head, &rivals)?;
        }
        let rebased = rebased.map(|definitions| definitions.applied_to(changes));
        let mut attempt = Attempt::lay_out(self, connection, rebased.as_ref().unwrap_or(changes), head, stats)?;
        let operations = attempt.operations(changes);
        records::write(connection, &mut attempt.batch, changes, attempt.snapshot.id, operations)?;
        attempt.give_up_inlined_tables(self, connection, changes)?;
        Ok((attempt, succession))
    }
}
