//! Makes attempts until one has an outcome. Each holds the write lock from its first read to its last write.
//!
//! A lone writer could send its reads and writes in one round trip. It does not, because after a broken connection it
//! learns the outcome by taking the lock, and that is final only if its earlier session held the lock before writing.

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::attempt::Attempt;
use super::prepare::{Commit, Setback};
use super::present::{Lock, Present};
use super::retry::Retries;
use super::{CommitOutcome, caches, plan};
use crate::catalog::{Batch, Connection, snapshots};
use crate::spec::text::time;
use crate::spec::{Snapshot, SnapshotId};
use crate::state::OwnCommit;
use crate::transaction::Context;
use crate::{Error, ErrorKind, Result, bail, error};

/// How an attempt has ended. It has let go of the write lock.
enum Ending {
    Final(CommitOutcome),
    /// Nothing was written, and another attempt may succeed.
    Lost {
        cause: Error,
        /// The newest snapshot that the attempt saw.
        head: Option<SnapshotId>,
    },
    /// Nothing was written.
    SetBack(Setback),
}

/// The connection of one attempt.
pub(super) struct Line<'a> {
    connection: Connection<'a>,
    lock: Lock,
    /// Once the writes are sent, the user must learn the true outcome, so nothing interrupts them.
    is_sending: &'a AtomicBool,
}

impl Line<'_> {
    pub fn open<T>(context: Context<'_>, work: impl FnOnce(Line<'_>) -> Result<T>) -> Result<T> {
        let is_sending = AtomicBool::new(false);
        let interrupt = || !is_sending.load(Relaxed) && context.engine.interrupted();
        work(Line {
            connection: context.access().connect_with(&interrupt)?,
            lock: Lock::ToTake,
            is_sending: &is_sending,
        })
    }

    /// Waits for the write lock ahead of the attempt.
    pub fn take_lock(&mut self) -> Result<()> {
        self.connection.lock_lake()?;
        self.lock = Lock::Held;
        Ok(())
    }
}

/// Commits changes that are not empty. The first attempt uses `first_line`, if there is one.
///
/// After an error the lake is unchanged; a conflict is one of the kind `Conflict`.
pub(super) fn until_outcome(mut commit: Commit<'_>, mut first_line: Option<Line<'_>>) -> Result<CommitOutcome> {
    let context = commit.context;
    let mut retries = Retries::default();
    loop {
        // Catching up can leave a flush with nothing to move.
        if !commit.changes.needs_snapshot() && !commit.changes.changes_records() {
            return Ok(CommitOutcome::NothingToCommit);
        }
        let paths = plan::file_paths(commit.changes);
        context.sync_files(&paths)?;
        let ending = match first_line.take() {
            Some(line) => attempt(&mut commit, line, paths),
            None => Line::open(context, |line| attempt(&mut commit, line, paths)),
        };
        match ending? {
            Ending::Final(outcome) => return Ok(outcome),
            Ending::Lost { cause, head } => retries.after_loss(context, cause, head)?,
            Ending::SetBack(Setback::Deferred(work)) => {
                let head = work.head;
                let result = commit.work_on_files(work);
                retries.after_file_work(context, result, head)?;
            }
            Ending::SetBack(Setback::Clash(clash)) => return Err(clash.into_error(context)),
            Ending::SetBack(Setback::Failed(cause)) => return Err(cause),
        }
    }
}

fn attempt(commit: &mut Commit<'_>, line: Line<'_>, paths: HashSet<String>) -> Result<Ending> {
    if commit.changes.needs_snapshot() {
        add_snapshot(commit, line, paths)
    } else {
        write_records(commit, line)
    }
}

/// Options, tags and claims take no snapshot id, and so lose no race for one.
fn write_records(commit: &mut Commit<'_>, line: Line<'_>) -> Result<Ending> {
    let mut connection = line.connection;
    let present = Present::read(commit.context, &mut connection, line.lock, commit.changes)?;
    if let Err(setback) = commit.check_records(&mut connection, &present) {
        return Ok(Ending::SetBack(setback));
    }
    let mut batch = Batch::default();
    plan::plan_records(commit.changes, present.head.id).queue(&mut connection, &mut batch)?;
    let outcome = match connection.commit(batch) {
        Ok(()) => CommitOutcome::CommittedWithoutSnapshot,
        Err(cause) if cause.kind == ErrorKind::Disconnected => CommitOutcome::Unknown(
            cause.context("The outcome of the commit is unknown; options(), tags() and batches() show it"),
        ),
        Err(cause) if cause.kind == ErrorKind::Unsynced => CommitOutcome::Unknown(cause),
        Err(cause) => return Err(cause),
    };
    Ok(Ending::Final(outcome))
}

/// `paths` are the changes' files, all synced.
fn add_snapshot(commit: &mut Commit<'_>, line: Line<'_>, mut paths: HashSet<String>) -> Result<Ending> {
    let context = commit.context;
    let mut connection = line.connection;
    let mut prepare = || {
        let mut present = Present::read(context, &mut connection, line.lock, commit.changes)?;
        let attempt = commit.prepare(&mut connection, &mut present, &mut paths)?;
        Ok((attempt, present.succession))
    };
    let (attempt, earlier) = match prepare() {
        Ok(prepared) => prepared,
        Err(Setback::Failed(cause)) if matches!(cause.kind, ErrorKind::Contended | ErrorKind::Disconnected) => {
            return Ok(Ending::Lost { cause, head: None });
        }
        Err(setback) => return Ok(Ending::SetBack(setback)),
    };
    let Attempt {
        snapshot,
        head,
        log,
        batch,
        stats,
        forgot_stats,
    } = attempt;
    let changes = &*commit.changes;

    line.is_sending.store(true, Relaxed);
    let counter_before = caches::commit_counter(context.lake(), changes);
    let sent = connection.commit(batch);
    let counter_after = caches::commit_counter(context.lake(), changes);
    drop(connection);
    let ending = match sent {
        Ok(()) => Ending::Final(CommitOutcome::Committed(snapshot)),
        Err(cause) => after_failed_send(context, cause, head.id, snapshot)?,
    };
    if let Ending::Final(outcome) = &ending {
        context.keep_files(&paths);
        if let CommitOutcome::Committed(_) = outcome {
            let own = OwnCommit {
                earlier: &earlier,
                snapshot,
                changes: &log,
                counters: counter_before.zip(counter_after),
            };
            caches::advance(context, changes, &head, &own)?;
            caches::remember_stats(context.lake(), snapshot, stats, (!forgot_stats).then_some(head));
        }
    }
    Ok(ending)
}

/// Finds out what has become of the writes for `ours`, the snapshot after `head`.
fn after_failed_send(context: Context<'_>, cause: Error, head: SnapshotId, ours: Snapshot) -> Result<Ending> {
    let head = Some(head);
    if cause.kind == ErrorKind::Contended {
        return Ok(Ending::Lost { cause, head });
    }
    match has_landed(context, &ours, &cause) {
        Ok(true) => Ok(Ending::Final(CommitOutcome::Committed(ours))),
        Ok(false) if cause.kind == ErrorKind::Disconnected => Ok(Ending::Lost { cause, head }),
        Ok(false) => Err(cause),
        Err(second_cause) => {
            let unknown = error!(
                Io,
                "The outcome of the commit is unknown ({cause}; then: {second_cause}). It landed if snapshots() shows snapshot {} at {}",
                ours.id,
                time::to_text(ours.time)
            );
            Ok(Ending::Final(CommitOutcome::Unknown(unknown.caused_by(cause))))
        }
    }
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
