//! Holds a transaction's rows against those that rivals have changed, and moves its changes onto the head.
//!
//! A round covers the commits after a *base*: first the transaction's start, then the head of the round before. `survey`
//! reads the catalog under the write lock. The rest works on that result alone, so it can go on after the lock is let
//! go, which it does if it needs a file:
//!
//! - `searches` finds the rivals' rows that a statement would have found;
//! - `deletions` finds the rows that both sides have changed, and has `follow` find those that maintenance has moved;
//! - `carry` gives the files of the transaction's own maintenance the deletions that rivals have made meanwhile.

mod carry;
mod clash;
mod deletions;
mod follow;
mod identities;
mod searches;
mod survey;

use std::collections::BTreeMap;
use std::sync::Arc;

pub(super) use clash::Clash;
use survey::Survey;

use super::rivals::{CatalogQuestion, RivalLog, Rivals, ask_catalog};
use crate::catalog::Connection;
use crate::error::conflict;
use crate::scan::{Part, stored_deletes};
use crate::spec::{Deletes, ObjectId, Relation, Snapshot, Table};
use crate::transaction::{Changes, Context, SearchRequirement, TableChanges};
use crate::{Error, Result, error};

/// Whether a round may read and write files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum FileAccess {
    Allowed,
    /// Other writers are waiting.
    Forbidden,
}

/// Why a round has not come to its end. The changes are then as they were.
#[derive(Debug)]
pub(super) enum Stop {
    NeedsFiles,
    Clash(Box<Clash>),
    Failed(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl Stop {
    /// The caller does not hold the write lock.
    pub fn into_error(self, context: Context<'_>) -> Error {
        match self {
            Self::NeedsFiles => error!(Internal, "A commit has refused itself its files"),
            Self::Clash(clash) => clash.into_error(context),
            Self::Failed(error) => error,
        }
    }
}

type Step<T = ()> = std::result::Result<T, Stop>;

/// All that the catalog tells of one round.
#[derive(Debug)]
pub(super) struct Round {
    base: Snapshot,
    pub head: Snapshot,
    log: RivalLog,
    /// The tables of which there is something to check.
    tables: Vec<(Survey, Vec<SearchRequirement>)>,
}

impl Round {
    /// `log` is that of the commits after `base`. The caller holds the write lock.
    pub fn read(
        context: Context<'_>,
        connection: &mut Connection<'_>,
        rivals: &mut Rivals<'_>,
        (base, log): (Snapshot, RivalLog),
        changes: &Changes,
        searches: &[SearchRequirement],
    ) -> Result<Self> {
        let mut concerned: BTreeMap<ObjectId, (&Arc<Table>, Vec<SearchRequirement>)> = BTreeMap::new();
        for local in changes.of_committed_tables() {
            concerned.insert(local.table.id, (&local.table, Vec::new()));
        }
        for required in searches {
            let table = &required.search.table;
            let (_, of_table) = concerned.entry(table.id).or_insert((table, Vec::new()));
            of_table.push(required.clone());
        }
        let mut tables = Vec::new();
        for (id, (seen, searches)) in concerned {
            let local = changes.tables.get(&id).map(Arc::as_ref);
            if !survey::is_needed(&log, id, local, &searches) {
                continue;
            }
            let Some(table) = present_table(context, connection, rivals, seen)? else {
                return Err(conflict(format!("use table \"{}\"", seen.name), "dropped it"));
            };
            let subject = survey::Subject {
                table,
                base,
                head: rivals.head,
                log: &log,
                local,
                searches: &searches,
            };
            tables.push((subject.read(connection)?, searches));
        }
        Ok(Self {
            base,
            head: rivals.head,
            log,
            tables,
        })
    }

    /// Checks the searches and the deletions, and leaves the changes as if they had been made at the head.
    pub fn apply(&self, context: Context<'_>, changes: &mut Changes, files: FileAccess) -> Step {
        let mut moved = Vec::new();
        for (survey, searches) in &self.tables {
            let work = TableWork {
                context,
                base: self.base,
                head: self.head,
                log: &self.log,
                survey,
                files,
            };
            for required in searches {
                searches::check(&work, required)?;
            }
            if let Some(local) = changes.tables.get(&survey.table.id) {
                let mut local = TableChanges::clone(local);
                deletions::move_to_head(&work, &mut local)?;
                carry::rivals_deletions(&work, &mut local)?;
                moved.push((survey.table.id, Arc::new(local)));
            }
        }
        changes.tables.extend(moved);
        Ok(())
    }
}

/// Only the present definition knows the columns of the inlined tables that rivals have added.
fn present_table(
    context: Context<'_>,
    connection: &mut Connection<'_>,
    rivals: &mut Rivals<'_>,
    seen: &Arc<Table>,
) -> Result<Option<Arc<Table>>> {
    if !rivals.may_have_changed_definitions() {
        return Ok(Some(seen.clone()));
    }
    if !rivals.catalog.relations.contains_key(&seen.id) {
        ask_catalog(context, connection, rivals, CatalogQuestion::Relation(seen.id))?;
    }
    let present = rivals.catalog.relations.get(&seen.id).and_then(Option::as_ref);
    Ok(present.and_then(Relation::table).cloned())
}

/// One round, for one table.
struct TableWork<'a> {
    context: Context<'a>,
    base: Snapshot,
    head: Snapshot,
    log: &'a RivalLog,
    survey: &'a Survey,
    files: FileAccess,
}

impl TableWork<'_> {
    fn table(&self) -> &Arc<Table> {
        &self.survey.table
    }

    /// Call it before any file is read or written.
    fn require_files(&self) -> Step {
        match self.files {
            FileAccess::Allowed => Ok(self.context.access().check_interrupt()?),
            FileAccess::Forbidden => Err(Stop::NeedsFiles),
        }
    }

    /// Every deletion from a part that is recorded.
    fn all_deletes(&self, part: &Part) -> Step<Deletes> {
        if part.file().is_some_and(|file| !file.delete_files().is_empty()) {
            self.require_files()?;
        }
        Ok(stored_deletes(self.context.engine, self.table(), part)?)
    }
}
