//! Checks a transaction's inserts, deletions and maintenance against the commits since it began.
//!
//! The format's rules go by table and are read from the log. Files are checked one by one in the catalog itself, so it
//! does not matter where either side stored its deletions.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use super::flushed_deletes;
use crate::Result;
use crate::catalog::snapshots::ChangeLog;
use crate::catalog::{Connection, inlined};
use crate::error::conflict;
use crate::scan::{Part, read_delete_files};
use crate::spec::changes::Change;
use crate::spec::*;
use crate::state::{Segment, load_files};
use crate::transaction::{Changes, Context, TableChanges};

const LOG_INCOMPLETE: &str =
    "logged a change of an unknown kind, or expired the snapshots that would tell what has changed";

#[derive(Clone, Copy, Debug, Default)]
struct Activity {
    inserted: bool,
    deleted: bool,
    deleted_inlined: bool,
    flushed: bool,
    compacted: bool,
    redefined: bool,
}

/// What other commits have done to each table.
pub struct Rivals {
    tables: HashMap<ObjectId, Activity>,
    /// For each table whose deletions a flush has logged, those of the flushes that rewrote none of its files.
    flushes_with_deletes: HashMap<ObjectId, Vec<SnapshotId>>,
    /// Expiry has removed none of their log entries, and all are of known kinds.
    is_complete: bool,
}

impl Rivals {
    pub fn between(log: &ChangeLog, start: SnapshotId, head: SnapshotId) -> Self {
        let (log, is_complete) = log.between(start, head);
        let mut tables: HashMap<ObjectId, Activity> = HashMap::new();
        let mut flushes_with_deletes: HashMap<ObjectId, Vec<SnapshotId>> = HashMap::new();
        for (snapshot, changes) in &log {
            for change in changes {
                let (table, flag): (_, fn(&mut Activity) -> &mut bool) = match change {
                    Change::Inserted(table) | Change::InlinedInsert(table) => (table, |did| &mut did.inserted),
                    // A flush logs the deletions that it merely moves.
                    Change::Deleted(table) if changes.contains(&Change::Flushed(*table)) => {
                        let flushes = flushes_with_deletes.entry(*table).or_default();
                        if !changes.contains(&Change::Rewritten(*table)) {
                            flushes.push(*snapshot);
                        }
                        continue;
                    }
                    Change::Deleted(table) => (table, |did| &mut did.deleted),
                    Change::InlinedDelete(table) => (table, |did| &mut did.deleted_inlined),
                    Change::Flushed(table) => (table, |did| &mut did.flushed),
                    Change::Merged(table) | Change::Rewritten(table) | Change::Compacted(table) => {
                        (table, |did| &mut did.compacted)
                    }
                    Change::AlteredTable(table) | Change::DroppedTable(table) => (table, |did| &mut did.redefined),
                    _ => continue,
                };
                *flag(tables.entry(*table).or_default()) = true;
            }
        }
        Self {
            tables,
            flushes_with_deletes,
            is_complete,
        }
    }

    fn on(&self, table: ObjectId) -> Activity {
        self.tables.get(&table).copied().unwrap_or_default()
    }

    /// What has been done to the table's rows, if anything may have been. The caller holds the write lock.
    pub fn change_to_rows(
        &self,
        context: Context<'_>,
        connection: &mut Connection<'_>,
        table: &Table,
    ) -> Result<Option<&'static str>> {
        let theirs = self.on(table.id);
        if theirs.inserted {
            return Ok(Some("inserted into it"));
        }
        if theirs.deleted || theirs.deleted_inlined {
            return Ok(Some("deleted from it"));
        }
        if !self.is_complete {
            return Ok(Some(LOG_INCOMPLETE));
        }
        let Some(flushes) = self.flushes_with_deletes.get(&table.id) else {
            return Ok(None);
        };
        let has_lost_rows = flushed_deletes::may_have_lost_rows(context, connection, table, flushes)?;
        Ok(has_lost_rows.then_some("flushed it, and may have deleted from it"))
    }

    pub fn may_have_inserted(&self, table: ObjectId) -> bool {
        !self.is_complete || self.on(table).inserted
    }

    pub fn may_have_compacted(&self, table: ObjectId) -> bool {
        !self.is_complete || self.on(table).compacted
    }

    pub fn may_have_redefined(&self, table: ObjectId) -> bool {
        !self.is_complete || self.on(table).redefined
    }
}

pub fn action(changes: &TableChanges) -> &'static str {
    match changes {
        _ if !changes.compacted.is_empty() => "compact",
        _ if changes.moves_inlined() => "flush inlined data of",
        _ if changes.adds_rows() && changes.deletions.is_empty() => "insert into",
        _ if !changes.deletions.is_empty() => "delete from",
        _ => "change",
    }
}

/// Writes delete files again where the present state or snapshot id calls for it.
pub fn check(
    context: Context<'_>,
    connection: &mut Connection<'_>,
    changes: &mut Changes,
    head: &Snapshot,
    rivals: &Rivals,
) -> Result<()> {
    for (id, local) in &mut changes.tables {
        let theirs = rivals.on(*id);
        let mine = format!("{} table \"{}\"", action(local), local.table.name);
        if let Some(what) = broken_rule(local, theirs, rivals.is_complete || id.is_local()) {
            return Err(conflict(mine, what));
        }
        // Some writers log any change to the rows with the words for files, and an overwrite as an insert.
        let may_have_ended_rows = theirs.inserted || theirs.deleted;
        if may_have_ended_rows && has_lost_inlined_rows(connection, local, context.start()?.id)? {
            return Err(conflict(mine, "deleted from it"));
        }
        let files_may_differ =
            !rivals.is_complete || may_have_ended_rows || theirs.deleted_inlined || theirs.flushed || theirs.compacted;
        let moved = if files_may_differ {
            check_files(context, connection, local, &mine)?
        } else {
            Vec::new()
        };
        restage(context, Arc::make_mut(local), moved, head.id)?;
    }
    Ok(())
}

fn broken_rule(mine: &TableChanges, theirs: Activity, log_is_complete: bool) -> Option<&'static str> {
    let inlined_deletions = || mine.deletions.values().filter(|deletion| deletion.is_inlined());
    let is_committed_run = |part: &Part| matches!(part, Part::Inlined(run) if run.rows.is_committed());
    let deletes_inlined_rows = inlined_deletions().any(|deletion| is_committed_run(&deletion.part));
    let deletes_inlined = deletes_inlined_rows || inlined_deletions().any(|deletion| deletion.part.file().is_some());
    let rules = [
        (
            mine.adds_rows() && (theirs.deleted || theirs.deleted_inlined),
            "deleted from it",
        ),
        (mine.examined && theirs.inserted, "inserted into it"),
        (
            (deletes_inlined || mine.moves_inlined()) && theirs.deleted_inlined,
            "deleted from it",
        ),
        (
            (deletes_inlined_rows || mine.moves_inlined()) && theirs.flushed,
            "flushed its inlined data",
        ),
        (
            (mine.examined || mine.moves_inlined()) && !log_is_complete,
            LOG_INCOMPLETE,
        ),
    ];
    rules
        .into_iter()
        .find(|(is_broken, _)| *is_broken)
        .map(|(_, what)| what)
}

/// Whether rows have ended since the start in an inlined table that the transaction flushes or deletes from.
fn has_lost_inlined_rows(connection: &mut Connection<'_>, changes: &TableChanges, start: SnapshotId) -> Result<bool> {
    let deleted_from = changes.deletions.values().filter_map(|deletion| match &deletion.part {
        Part::Inlined(run) if run.rows.is_committed() => Some(&*run.rows.table_name),
        _ => None,
    });
    let flushed = changes.flushed.iter().flatten().map(String::as_str);
    for name in deleted_from.chain(flushed).collect::<BTreeSet<_>>() {
        if inlined::has_row(connection, name, "end_snapshot > $1", start)? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Returns the files whose deletions a flush has moved, as they are now.
fn check_files(
    context: Context<'_>,
    connection: &mut Connection<'_>,
    changes: &TableChanges,
    mine: &str,
) -> Result<Vec<Arc<DataFile>>> {
    let start = context.start()?;
    let deleted_from = changes
        .deletions
        .values()
        .filter_map(|deletion| deletion.part.file())
        .filter(|file| !file.id.is_local());
    let ids: Vec<_> = deleted_from
        .map(|file| file.id)
        .chain(changes.compacted.keys().copied())
        .collect();
    if ids.is_empty() {
        return Ok(Vec::new());
    }
    let mut present: HashMap<_, _> = load_files(connection, &changes.table, &ids)?
        .into_iter()
        .map(|file| (file.id, file))
        .collect();
    let mut moved = Vec::new();
    for id in ids {
        let deletion = changes.deletions.get(&id.0);
        let file = present.remove(&id).ok_or_else(|| conflict(mine, "compacted it"))?;
        let only_folds = deletion.is_some_and(|deletion| deletion.folds && deletion.positions.is_empty());
        if file.lifetime.end.is_some_and(|end| end > start.id || !only_folds) {
            return Err(conflict(mine, "deleted from it or compacted it"));
        }
        let rewritten: Vec<_> = file
            .delete_files()
            .iter()
            .filter(|deletes| deletes.id.0 >= start.next_file_id)
            .collect();
        let mut recent = read_delete_files(
            context.engine,
            &changes.table,
            file.record_count,
            rewritten.iter().copied(),
        )?;
        recent.extend(file.inlined_deletes().iter().copied());
        // The official extension can date a deletion too early, so equal positions count whatever their snapshot.
        let mut deleted_at = recent.lookup_from(0);
        let overlaps = deletion.is_some_and(|deletion| {
            deletion
                .positions
                .iter()
                .any(|position| deleted_at(*position).is_some())
        });
        let is_merged = changes
            .compacted
            .get(&id)
            .is_some_and(|(_, origin)| *origin == Origin::Merge);
        if recent.newest() > Some(start.id) || overlaps || (is_merged && file.deletes.is_some()) {
            return Err(conflict(mine, "deleted from it"));
        }
        if !rewritten.is_empty() {
            moved.push(file.clone());
        }
    }
    Ok(moved)
}

fn restage(
    context: Context<'_>,
    changes: &mut TableChanges,
    moved: Vec<Arc<DataFile>>,
    head: SnapshotId,
) -> Result<()> {
    let mut moved: HashMap<_, _> = moved.into_iter().map(|file| (file.id.0, file)).collect();
    for (key, deletion) in &mut changes.deletions {
        let present = moved.remove(key);
        let misdated = |assumed: SnapshotId| assumed.0 != head.0 + 1;
        if !deletion
            .staged
            .as_ref()
            .is_some_and(|staged| present.is_some() || staged.assumes.is_some_and(misdated))
        {
            continue;
        }
        let deletion = Arc::make_mut(deletion);
        if let Some(segment) = Segment::cut(present.into_iter().collect()).pop() {
            deletion.part = Part::Stored(segment, 0);
        }
        if let Some(file) = deletion.part.file() {
            let staged = context.delete_file_writer(&changes.table)?.stage(
                file,
                head,
                &deletion.positions,
                deletion.staging(),
            )?;
            context.discard(&changes.table, deletion.staged.replace(staged))?;
        }
    }
    Ok(())
}
