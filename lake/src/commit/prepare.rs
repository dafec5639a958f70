//! The part of an attempt that comes between taking the write lock and sending the writes.

use std::collections::HashSet;
use std::sync::Arc;

use super::attempt::Attempt;
use super::catch_up::{Clash, FileAccess, Round, Stop};
use super::check::check;
use super::overtaken::{self, Remedy};
use super::present::Present;
use super::rivals::{self, CatalogFacts, RivalLog, Rivals, StorageFacts, StorageQuestion};
use super::{plan, rebase};
use crate::catalog::{Connection, snapshots, upkeep};
use crate::engine::{Isolation, Settings};
use crate::spec::{Snapshot, SnapshotId, Table};
use crate::transaction::{Changes, Context, Requirements};
use crate::{Error, Result};

/// A commit that has been overtaken after letting go of the lock this often is among writers that do not pause.
const MOST_UNLOCKED_ROUNDS: u32 = 2;

/// A commit, with all that carries over from one attempt to the next.
pub(super) struct Commit<'a> {
    pub context: Context<'a>,
    pub changes: &'a mut Changes,
    recorded: &'a Requirements,
    isolation: Isolation,
    /// The snapshot up to which the rivals' rows are checked, and whose files the changes name.
    base: Snapshot,
    storage: StorageFacts,
    /// How often it has let go of the lock to catch up or to write delete files again.
    unlocked_rounds: u32,
}

/// Why an attempt lets go of the lock without writing.
pub(super) enum Setback {
    /// Another attempt may succeed once the work is done.
    Deferred(FileWork),
    Clash(Box<Clash>),
    Failed(Error),
}

impl From<Error> for Setback {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

/// What must be done before a commit can go on. It takes as long as storage does, so no other writer may wait for it.
pub(super) struct FileWork {
    /// The newest snapshot when the work was found.
    pub head: SnapshotId,
    task: FileTask,
}

enum FileTask {
    Answer(Vec<StorageQuestion>),
    /// Stores inlined rows again, with the columns that these tables have now.
    Reshape(Vec<Arc<Table>>),
    CatchUp(Box<Round>),
    /// Writes those delete files again that need it.
    Restage,
}

fn defer<T>(head: Snapshot, task: FileTask) -> std::result::Result<T, Setback> {
    Err(Setback::Deferred(FileWork { head: head.id, task }))
}

impl<'a> Commit<'a> {
    pub fn new(context: Context<'a>, changes: &'a mut Changes, recorded: &'a Requirements) -> Result<Self> {
        Ok(Self {
            context,
            changes,
            recorded,
            isolation: Settings::of(context.engine).isolation()?,
            base: context.start()?,
            storage: StorageFacts::default(),
            unlocked_rounds: 0,
        })
    }

    /// Checks a commit that adds no snapshot. The caller holds the write lock.
    pub fn check_records(
        &mut self,
        connection: &mut Connection<'_>,
        present: &Present,
    ) -> std::result::Result<(), Setback> {
        let may_create_tables = self.context.lake().may_create_tables();
        self.judge(connection, present, may_create_tables).map(drop)
    }

    /// Checks for conflicts and plans the writes. `paths` are the changes' files, all synced, and become those that the
    /// plan names. The caller holds the write lock.
    pub fn prepare(
        &mut self,
        connection: &mut Connection<'_>,
        present: &mut Present,
        paths: &mut HashSet<String>,
    ) -> std::result::Result<Attempt, Setback> {
        let context = self.context;
        let head = present.head;
        if let Some(turn) = &self.changes.turn {
            upkeep::require_turn(connection, turn)?;
        }
        // Another transaction can learn otherwise at any moment, and the requirements and the plan must agree.
        let may_create_tables = context.lake().may_create_tables();
        let (facts, log) = self.judge(connection, present, may_create_tables)?;
        if !self.changes.needs_snapshot() {
            return defer(head, FileTask::Restage);
        }
        let mut rebased = rebase::onto_definitions(self.changes, &facts);
        let misshapen = rebase::with_misshapen_rows(&rebased);
        if !misshapen.is_empty() {
            return defer(head, FileTask::Reshape(misshapen));
        }
        if head != context.start()? {
            let stale = overtaken::stale_files(&rebased, head.id);
            match overtaken::remedy(context, &rebased, &stale, self.unlocked_rounds > 0, self.file_access())? {
                Remedy::None => {}
                Remedy::Rewrite => return defer(head, FileTask::Restage),
                Remedy::Inline => overtaken::inline(rebased.to_mut(), &stale),
                Remedy::RewriteUnderLock => overtaken::rewrite(context, rebased.to_mut(), &stale, head.id)?,
            }
            present.complete_stats(connection, &rebased)?;
        }
        let named = plan::file_paths(&rebased);
        if named != *paths {
            *paths = named;
            context.sync_files(paths)?;
        }
        let stats = std::mem::take(&mut present.stats);
        Ok(Attempt::lay_out(
            context,
            connection,
            &rebased,
            head,
            &log,
            stats,
            may_create_tables,
        )?)
    }

    fn file_access(&self) -> FileAccess {
        if self.unlocked_rounds < MOST_UNLOCKED_ROUNDS {
            FileAccess::Forbidden
        } else {
            FileAccess::Allowed
        }
    }

    /// Has the requirements judged, and catches up with the rivals' rows. Returns what it has learnt of the rivals.
    fn judge(
        &mut self,
        connection: &mut Connection<'_>,
        present: &Present,
        may_create_tables: bool,
    ) -> std::result::Result<(CatalogFacts, RivalLog), Setback> {
        let context = self.context;
        let start = context.start()?;
        let head = present.head;
        let log_after =
            |after: SnapshotId| RivalLog::new(after, head.id, present.succession.log.between(after, head.id).0);
        let mut rivals = Rivals {
            start,
            head,
            log: log_after(start.id),
            catalog: CatalogFacts::default(),
            storage: &self.storage,
        };
        let dialect = context.lake().database.dialect();
        let giving_up = self.changes.giving_up_inlined_tables(dialect, may_create_tables);
        let requirements = self.recorded.of_commit(self.changes, self.isolation, &giving_up);
        let questions = check(context, connection, &requirements, &mut rivals)?;
        if !questions.is_empty() {
            return defer(head, FileTask::Answer(questions));
        }
        if self.base != start {
            require_not_lost(connection, self.base, head)?;
        }
        let searches = self.recorded.searches_of_commit(self.changes, self.isolation);
        let since_base = (self.base, log_after(self.base.id));
        let round = Round::read(context, connection, &mut rivals, since_base, self.changes, &searches)?;
        match round.apply(context, self.changes, self.file_access()) {
            Ok(()) => self.base = head,
            Err(Stop::NeedsFiles) => return defer(head, FileTask::CatchUp(Box::new(round))),
            Err(Stop::Clash(clash)) => return Err(Setback::Clash(clash)),
            Err(Stop::Failed(error)) => return Err(error.into()),
        }
        Ok((rivals.catalog, rivals.log))
    }

    /// The caller has let go of the write lock.
    pub fn work_on_files(&mut self, work: FileWork) -> Result<()> {
        let context = self.context;
        match work.task {
            FileTask::Answer(questions) => {
                let mut questions = questions.into_iter();
                return questions.try_for_each(|question| {
                    rivals::ask_storage(context.engine, &mut self.storage, work.head, question)
                });
            }
            FileTask::Reshape(tables) => {
                for table in tables {
                    self.changes.of_table(&table).table = table.clone();
                    context.with_changes(self.changes, || context.reshape_inlined(&table))?;
                }
                return Ok(());
            }
            FileTask::CatchUp(round) => match round.apply(context, self.changes, FileAccess::Allowed) {
                Ok(()) => self.base = round.head,
                Err(stop) => return Err(stop.into_error(context)),
            },
            FileTask::Restage => {}
        }
        self.unlocked_rounds += 1;
        let stale = overtaken::stale_files(self.changes, work.head);
        overtaken::rewrite(context, self.changes, &stale, work.head)
    }
}

/// A failover can take the snapshot that an earlier attempt has moved the changes onto.
fn require_not_lost(connection: &mut Connection<'_>, base: Snapshot, head: Snapshot) -> Result<()> {
    let is_lost = base != head
        && (head.id <= base.id || snapshots::by_id(connection, base.id)?.is_some_and(|found| found != base));
    if is_lost {
        return Err(snapshots::lost(base.id));
    }
    Ok(())
}
