//! What each snapshot did to one table.

use std::collections::HashMap;
use std::sync::Arc;

use super::lineage::Naming;
use super::lineage::bearers_of;
use super::lineage::lineage;
use super::lineage::present_table;
use super::lineage::table_at;
use crate::catalog::FromValue;
use crate::catalog::records::{self, Operation};
use crate::catalog::snapshots::SnapshotInfo;
use crate::engine::parallel;
use crate::operations::listings;
use crate::scan::{Keep, Part, PartRead, Selection, stored_deletes};
use crate::spec::changes::Change;
use crate::spec::*;
use crate::state::{Span, WantedFiles, load};
use crate::transaction::Context;
use crate::{Result, bail};

type BeginAndEnd = (SnapshotId, Option<SnapshotId>);

pub struct HistoryEntry {
    pub snapshot: Snapshot,
    pub operation: &'static str,
    pub rows_added: i64,
    /// Unknown if expiry may have removed some of the rows.
    pub rows_removed: Option<i64>,
    pub message: CommitMessage,
}

/// How many rows one snapshot inserted that another, or none yet, deleted.
type Lifetimes = HashMap<(SnapshotId, Option<SnapshotId>), i64>;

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
    fn of(changes: &[Change], is_ours: impl Fn(&ObjectId) -> bool) -> Self {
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
            *flag |= is_ours(table);
        }
        logged
    }
}

/// Newest first. If no table has the name now, it means the last one that had it.
pub fn table_history(context: Context<'_>, schema: &str, name: &str) -> Result<Vec<HistoryEntry>> {
    let uuid = match present_table(context, schema, name)? {
        Some(Relation::Table(table)) => table.uuid.clone(),
        Some(Relation::Damaged(table)) => return Err(table.error()),
        _ => match bearers_of(context, schema, name)?.pop() {
            Some(last) => last.uuid,
            None => {
                bail!(
                    Catalog,
                    "Table with name {name} does not exist in schema \"{schema}\", nor in its history"
                )
            }
        },
    };
    let (lineage, snapshots) = (lineage(context, &uuid)?, listings::snapshots(context)?);
    let (mut added, mut removed) = (HashMap::<_, i64>::new(), HashMap::<_, i64>::new());
    let (mut operations, mut created) = (HashMap::new(), Vec::new());
    for namings in lineage.chunk_by(|left, right| left.id == right.id) {
        let is_alive = |info: &&SnapshotInfo| namings.iter().any(|naming| naming.lifetime.contains(info.snapshot.id));
        let Some(last) = snapshots.iter().rfind(is_alive) else {
            continue;
        };
        let dropped = namings.last().and_then(|naming| naming.lifetime.end);
        let table = table_at(context, namings[0].id, &last.snapshot)?;
        // Expiry removes the rows of earlier names, and keeps those of earlier columns.
        created.extend(
            table
                .storage
                .column_versions
                .first()
                .map(|version| version.lifetime.begin),
        );
        for ((inserted, deleted), rows) in row_lifetimes(context, &table, last.snapshot)? {
            if deleted != Some(inserted) {
                *added.entry(inserted).or_default() += rows;
                deleted
                    .or(dropped)
                    .into_iter()
                    .for_each(|deleted| *removed.entry(deleted).or_default() += rows);
            }
        }
        operations.extend(records::operations(&mut context.access().connect()?, namings[0].id)?);
    }
    let entry = |(index, info): (usize, &SnapshotInfo)| {
        let id = info.snapshot.id;
        let logged = Logged::of(&info.changes, |table| lineage.iter().any(|naming| naming.id == *table));
        let (mut added, mut removed) = (
            added.get(&id).copied().unwrap_or(0),
            removed.get(&id).copied().unwrap_or(0),
        );
        // The rows that a rewrite moves end in one file and begin in another.
        let deleted = logged.deleted && (removed > 0 || !logged.flushed);
        match (logged.compacted, logged.inserted, deleted) {
            (true, false, _) => (added, removed) = (0, (removed - added).max(0)),
            (true, true, false) => (added, removed) = (added - removed, 0),
            _ => {}
        }
        let follows_gap = index
            .checked_sub(1)
            .is_none_or(|before| snapshots[before].snapshot.id.0 + 1 != id.0);
        let is_unknown = follows_gap && (deleted || logged.dropped);
        Some(HistoryEntry {
            snapshot: info.snapshot,
            operation: operations
                .get(&id)
                .copied()
                .map(Operation::name)
                .or(operation(&lineage, &created, id, &logged, deleted))?,
            rows_added: added,
            rows_removed: (!is_unknown).then_some(removed),
            message: info.message.clone(),
        })
    };
    Ok(snapshots.iter().enumerate().rev().filter_map(entry).collect())
}

fn row_lifetimes(context: Context<'_>, table: &Arc<Table>, last: Snapshot) -> Result<Vec<(BeginAndEnd, i64)>> {
    let data = load(context.access(), table, Span::through(last), WantedFiles::All)?;
    let files = data
        .segments
        .iter()
        .flat_map(|segment| (0..segment.files.len()).map(|slot| Part::Stored(segment.clone(), slot)));
    let of_files = parallel::map(&files.collect::<Vec<_>>(), |part| {
        lifetimes_in_file(context, table, part)
    })?;
    let inlined = data.inlined.iter().flat_map(|run| {
        run.history()
            .map(|(index, deleted)| ((run.rows.inserted_at[index], deleted), 1))
    });
    Ok(of_files.into_iter().flatten().chain(inlined).collect())
}

/// Only a file that holds the rows of several snapshots has to be read.
fn lifetimes_in_file(context: Context<'_>, table: &Arc<Table>, part: &Part) -> Result<Lifetimes> {
    context.access().check_interrupt()?;
    let (mut counts, deletes) = (Lifetimes::new(), stored_deletes(context.engine, table, part)?);
    let Some(file) = part.file() else { return Ok(counts) };
    let Lifetime { begin, end } = file.lifetime;
    if file.partial_max.is_none_or(|newest| newest == begin) {
        counts.insert((begin, end), file.record_count - deletes.len());
        deletes
            .entries()
            .iter()
            .for_each(|(_, deleted)| *counts.entry((begin, Some(*deleted))).or_default() += 1);
        return Ok(counts);
    }
    if let Some(list) = &file.rows_by_snapshot {
        let mut deleted_at = deletes.lookup_from(0);
        for position in 0..file.record_count {
            *counts
                .entry((list.inserted_at(position), deleted_at(position).or(end)))
                .or_default() += 1;
        }
        return Ok(counts);
    }
    let selection = Selection::new(Keep::All, deletes, file.lifetime);
    let read = PartRead {
        table: table.clone(),
        part: part.clone(),
        selection,
        index: 0,
    };
    read.numbers(context.engine, &[SNAPSHOT_ID, DELETED_AT], &mut |row| {
        let inserted = SnapshotId::from_value(std::mem::take(&mut row[0]))?;
        *counts
            .entry((inserted, FromValue::from_value(std::mem::take(&mut row[1]))?))
            .or_default() += 1;
        Ok(())
    })?;
    Ok(counts)
}

/// The weightiest thing that the snapshot did to the table, if it did any.
fn operation(
    lineage: &[Naming],
    created: &[SnapshotId],
    id: SnapshotId,
    logged: &Logged,
    deleted: bool,
) -> Option<&'static str> {
    let named = lineage.iter().find(|naming| naming.lifetime.begin == id);
    let words = [
        (named.is_some() && created.contains(&id), "CREATE"),
        (logged.dropped, "DROP"),
        (logged.inserted && deleted, "UPDATE"),
        (logged.inserted, "INSERT"),
        (deleted, "DELETE"),
        (logged.altered, "ALTER"),
        (named.is_some(), "RENAME"),
        (logged.compacted, "OPTIMIZE"),
        (logged.flushed, "FLUSH"),
    ];
    words.into_iter().find(|(applies, _)| *applies).map(|(_, word)| word)
}
