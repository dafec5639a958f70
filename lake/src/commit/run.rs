//! Makes attempts until one has an outcome. Each holds the write lock from its first read to its last write.

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::attempt::Attempt;
use super::check::{FileTask, FileWork, check};
use super::overtaken::{self, Remedy};
use super::present::{Present, lock_and_read};
use super::retry::Retries;
use super::rivals::{CatalogFacts, RivalLog, Rivals, StorageFacts};
use super::{CommitOutcome, caches, plan, rebase};
use crate::catalog::succession::Succession;
use crate::catalog::{Batch, Connection, snapshots};
use crate::engine::Settings;
use crate::spec::text::time;
use crate::spec::{Snapshot, SnapshotId};
use crate::state::OwnCommit;
use crate::transaction::{Changes, Context, Requirement, Requirements};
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
    /// Nothing was written, and another attempt may succeed once the work is done.
    Deferred(FileWork),
}

/// Commits changes that are not empty. After an error the lake is unchanged; a conflict is one of the kind `Conflict`.
pub(super) fn until_outcome(
    context: Context<'_>,
    changes: &mut Changes,
    recorded: &Requirements,
) -> Result<CommitOutcome> {
    let isolation = Settings::of(context.engine).isolation()?;
    let mut storage = StorageFacts::default();
    let mut retries = Retries::default();
    let mut rewrites = 0;
    loop {
        let may_create_tables = context.lake().may_create_tables();
        let giving_up = changes.giving_up_inlined_tables(context.lake().database.dialect(), may_create_tables);
        let inputs = Inputs {
            context,
            changes,
            requirements: recorded.of_commit(changes, isolation, &giving_up),
            may_create_tables,
            storage: &storage,
            rewrites,
        };
        match inputs.attempt()? {
            Ending::Final(outcome) => return Ok(outcome),
            Ending::Lost { cause, head } => retries.after_loss(context, cause, head)?,
            Ending::Deferred(work) => {
                let head = work.head;
                if matches!(work.task, FileTask::Rewrite(_)) {
                    rewrites += 1;
                }
                let result = work.run(context, changes, &mut storage);
                retries.after_file_work(context, result, head)?;
            }
        }
    }
}

/// What one attempt starts from.
struct Inputs<'a> {
    context: Context<'a>,
    changes: &'a Changes,
    requirements: Vec<Requirement>,
    /// Another transaction can learn otherwise at any moment, and the requirements and the plan must agree.
    may_create_tables: bool,
    storage: &'a StorageFacts,
    /// How often earlier attempts have written delete files again.
    rewrites: u32,
}

/// How far an attempt has come under the write lock.
enum Prepared {
    ToSend {
        attempt: Box<Attempt>,
        /// The snapshots from the transaction's start to the head.
        earlier: Succession,
        /// The new files that the attempt names.
        paths: HashSet<String>,
    },
    Deferred(FileWork),
}

impl<'a> Inputs<'a> {
    fn attempt(self) -> Result<Ending> {
        if self.changes.needs_snapshot() {
            self.add_snapshot()
        } else {
            self.write_records()
        }
    }

    fn rivals(&self, present: &Present) -> Result<Rivals<'a>> {
        let start = self.context.start()?;
        let head = present.head;
        let (entries, _) = present.succession.log.between(start.id, head.id);
        Ok(Rivals {
            start,
            head,
            log: RivalLog::new(start.id, head.id, entries),
            catalog: CatalogFacts::default(),
            storage: self.storage,
        })
    }

    /// Options, tags and claims take no snapshot id, and so lose no race for one.
    fn write_records(&self) -> Result<Ending> {
        let Self { context, changes, .. } = *self;
        context.start()?;
        let mut connection = context.access().connect()?;
        let present = lock_and_read(context, &mut connection, changes)?;
        let mut rivals = self.rivals(&present)?;
        if let Some(work) = check(context, &mut connection, &self.requirements, &mut rivals)? {
            return Ok(Ending::Deferred(work));
        }
        let mut batch = Batch::default();
        plan::plan_records(changes, present.head.id).queue(&mut connection, &mut batch)?;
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

    fn add_snapshot(&self) -> Result<Ending> {
        let Self { context, changes, .. } = *self;
        let paths = plan::file_paths(changes);
        context.sync_files(&paths)?;

        // Once the writes are sent, the user must learn the true outcome, so nothing interrupts them.
        let is_sending = AtomicBool::new(false);
        let interrupt = || !is_sending.load(Relaxed) && context.engine.interrupted();
        let mut connection = context.access().connect_with(&interrupt)?;
        let (attempt, earlier, paths) = match self.prepare(&mut connection, paths) {
            Ok(Prepared::ToSend {
                attempt,
                earlier,
                paths,
            }) => (attempt, earlier, paths),
            Ok(Prepared::Deferred(work)) => return Ok(Ending::Deferred(work)),
            Err(cause) if matches!(cause.kind, ErrorKind::Contended | ErrorKind::Disconnected) => {
                return Ok(Ending::Lost { cause, head: None });
            }
            Err(cause) => return Err(cause),
        };
        let Attempt {
            snapshot,
            head,
            log,
            batch,
            stats,
            forgot_stats,
        } = *attempt;

        is_sending.store(true, Relaxed);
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
                let commit = OwnCommit {
                    earlier: &earlier,
                    snapshot,
                    changes: &log,
                    counters: counter_before.zip(counter_after),
                };
                caches::advance(context, changes, &head, &commit)?;
                caches::remember_stats(context.lake(), snapshot, stats, (!forgot_stats).then_some(head));
            }
        }
        Ok(ending)
    }

    /// Takes the write lock, checks for conflicts and plans the writes. `paths` are the changes' files, all synced.
    fn prepare(&self, connection: &mut Connection<'_>, mut paths: HashSet<String>) -> Result<Prepared> {
        let Self { context, changes, .. } = *self;
        let present = lock_and_read(context, connection, changes)?;
        let mut rivals = self.rivals(&present)?;
        if let Some(work) = check(context, connection, &self.requirements, &mut rivals)? {
            return Ok(Prepared::Deferred(work));
        }
        let mut rebased = rebase::onto_definitions(changes, &rivals);
        let stale = overtaken::stale_files(changes, &rivals);
        if !stale.is_empty() {
            let head = present.head.id;
            match overtaken::remedy(context, changes, &stale, self.rewrites)? {
                Remedy::Rewrite => {
                    let task = FileTask::Rewrite(stale);
                    return Ok(Prepared::Deferred(FileWork { head, task }));
                }
                Remedy::Inline => overtaken::inline(rebased.to_mut(), &stale),
                Remedy::RewriteUnderLock => overtaken::rewrite(context, rebased.to_mut(), &stale, head)?,
            }
            paths = plan::file_paths(&rebased);
            context.sync_files(&paths)?;
        }
        let attempt = Attempt::lay_out(
            context,
            connection,
            &rebased,
            present.head,
            present.stats,
            self.may_create_tables,
        )?;
        Ok(Prepared::ToSend {
            attempt: Box::new(attempt),
            earlier: present.succession,
            paths,
        })
    }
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
