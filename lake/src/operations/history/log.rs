//! What each snapshot did to one table.

use std::collections::HashMap;

use super::lineage::{bearers_of, lineage, present_table, table_at};
use super::row_counts::{RowLifetime, count_rows};
use crate::catalog::namings::Naming;
use crate::catalog::records::{self, Operation};
use crate::catalog::snapshots::SnapshotInfo;
use crate::operations::listings;
use crate::spec::changes::Change;
use crate::spec::{CommitMessage, Relation, SchemaName, Snapshot, SnapshotId};
use crate::transaction::Context;
use crate::{Result, bail};

/// One snapshot that concerned a table.
pub struct HistoryEntry {
    /// Its id and time.
    pub snapshot: Snapshot,
    /// The weightiest thing that it did to the table, such as `INSERT`.
    pub operation: &'static str,
    /// With the new versions of updated rows, and without rows that were only moved.
    pub rows_added: i64,
    /// Unknown if expiry may have removed some of the rows.
    pub rows_removed: Option<i64>,
    /// What its author gave it.
    pub message: CommitMessage,
}

/// The surviving snapshots that concerned a table under any of its names, newest first.
///
/// If no table has the name now, it means the last one that had it. It fails with `Catalog` if there is none.
pub fn table_history(context: Context<'_>, schema: &SchemaName, name: &str) -> Result<Vec<HistoryEntry>> {
    let lineage = lineage(context, &uuid_of(context, schema, name)?)?;
    let snapshots = listings::snapshots(context)?;
    let mut history = History::new(&lineage);
    for namings in lineage.chunk_by(|left, right| left.id == right.id) {
        history.add_table(context, namings, &snapshots)?;
    }
    let mut entries = Vec::new();
    let mut previous = None;
    for info in &snapshots {
        entries.extend(history.entry(info, previous));
        previous = Some(info.snapshot.id);
    }
    entries.reverse();
    Ok(entries)
}

fn uuid_of(context: Context<'_>, schema: &SchemaName, name: &str) -> Result<String> {
    match present_table(context, schema, name)? {
        Some(Relation::Table(table)) => return Ok(table.uuid.clone()),
        Some(Relation::Damaged(table)) => return Err(table.error()),
        _ => {}
    }
    match bearers_of(context, schema, name)?.pop() {
        Some(last) => Ok(last.uuid),
        None => bail!(
            Catalog,
            "Table with name {name} does not exist in schema \"{schema}\", nor in its history"
        ),
    }
}

/// What one snapshot's log says about a table.
#[derive(Default)]
struct Logged {
    inserted: bool,
    deleted: bool,
    altered: bool,
    flushed: bool,
    compacted: bool,
    dropped: bool,
}

impl Logged {
    fn of(changes: &[Change], lineage: &[Naming]) -> Self {
        let mut logged = Self::default();
        for change in changes {
            let (table, flag) = match change {
                Change::Inserted(table) | Change::InlinedInsert(table) => (table, &mut logged.inserted),
                Change::Deleted(table) | Change::InlinedDelete(table) => (table, &mut logged.deleted),
                Change::AlteredTable(table) => (table, &mut logged.altered),
                Change::Flushed(table) => (table, &mut logged.flushed),
                Change::Merged(table) | Change::Rewritten(table) | Change::Compacted(table) => {
                    (table, &mut logged.compacted)
                }
                Change::DroppedTable(table) => (table, &mut logged.dropped),
                _ => continue,
            };
            *flag |= lineage.iter().any(|naming| naming.id == *table);
        }
        logged
    }
}

/// What the catalog and the files tell of a table's past, beyond the log.
struct History<'a> {
    lineage: &'a [Naming],
    /// The snapshots that gave it an id.
    creations: Vec<SnapshotId>,
    operations: HashMap<SnapshotId, Operation>,
    /// How many rows begin in each snapshot, and how many end.
    begun_rows: HashMap<SnapshotId, i64>,
    ended_rows: HashMap<SnapshotId, i64>,
}

impl<'a> History<'a> {
    fn new(lineage: &'a [Naming]) -> Self {
        Self {
            lineage,
            creations: Vec::new(),
            operations: HashMap::new(),
            begun_rows: HashMap::new(),
            ended_rows: HashMap::new(),
        }
    }

    /// Adds the time in which the table had one id, unless all of that has expired.
    fn add_table(&mut self, context: Context<'_>, namings: &[Naming], snapshots: &[SnapshotInfo]) -> Result<()> {
        let is_alive = |info: &&SnapshotInfo| namings.iter().any(|naming| naming.lifetime.contains(info.snapshot.id));
        let (Some(last_naming), Some(last)) = (namings.last(), snapshots.iter().rfind(is_alive)) else {
            return Ok(());
        };
        let dropped = last_naming.lifetime.end;
        let table = table_at(context, last_naming.id, &last.snapshot)?;
        // Expiry removes the rows of earlier names, and keeps those of earlier columns.
        if let Some(oldest) = table.storage.column_versions.first() {
            self.creations.push(oldest.lifetime.begin);
        }
        for (RowLifetime { inserted, deleted }, rows) in count_rows(context, &table, last.snapshot)? {
            if deleted == Some(inserted) {
                continue;
            }
            *self.begun_rows.entry(inserted).or_default() += rows;
            if let Some(end) = deleted.or(dropped) {
                *self.ended_rows.entry(end).or_default() += rows;
            }
        }
        let operations = records::operations(&mut context.access().connect()?, table.id)?;
        self.operations.extend(operations);
        Ok(())
    }

    /// `None` if the snapshot did nothing to the table. `previous` is the last one before it that survives.
    fn entry(&self, info: &SnapshotInfo, previous: Option<SnapshotId>) -> Option<HistoryEntry> {
        let id = info.snapshot.id;
        let mut added = self.begun_rows.get(&id).copied().unwrap_or(0);
        let mut removed = self.ended_rows.get(&id).copied().unwrap_or(0);
        let mut logged = Logged::of(&info.changes, self.lineage);
        // A flush that writes delete files may be logged as a deletion too.
        if logged.flushed && removed <= 0 {
            logged.deleted = false;
        }
        // The rows that a rewrite moves end in one file and begin in another.
        if logged.compacted && !logged.inserted {
            removed = (removed - added).max(0);
            added = 0;
        } else if logged.compacted && !logged.deleted {
            added -= removed;
            removed = 0;
        }
        let operation = match self.operations.get(&id) {
            Some(noted) => noted.name(),
            None => self.weightiest_operation(id, &logged)?,
        };
        let follows_gap = previous != Some(SnapshotId(id.0 - 1));
        let may_lack_rows = follows_gap && (logged.deleted || logged.dropped);
        Some(HistoryEntry {
            snapshot: info.snapshot,
            operation,
            rows_added: added,
            rows_removed: if may_lack_rows { None } else { Some(removed) },
            message: info.message.clone(),
        })
    }

    fn weightiest_operation(&self, id: SnapshotId, logged: &Logged) -> Option<&'static str> {
        let is_named = self.lineage.iter().any(|naming| naming.lifetime.begin == id);
        let by_weight = [
            (is_named && self.creations.contains(&id), "CREATE"),
            (logged.dropped, "DROP"),
            (logged.inserted && logged.deleted, "UPDATE"),
            (logged.inserted, "INSERT"),
            (logged.deleted, "DELETE"),
            (logged.altered, "ALTER"),
            (is_named, "RENAME"),
            (logged.compacted, "OPTIMIZE"),
            (logged.flushed, "FLUSH"),
        ];
        let (_, word) = by_weight.into_iter().find(|(applies, _)| *applies)?;
        Some(word)
    }
}
