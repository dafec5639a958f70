//! Moves a table's data to a later snapshot by reading only what has changed since.

use std::collections::HashMap;
use std::sync::Arc;

use super::Access;
use super::load::{EagerStats, InlinedDeletesProbe, InlinedTablesProbe, settle};
use super::table_data::{SEGMENT_LENGTH, Segment, TableData};
use super::tables::Touched;
use crate::catalog::files::{self, Condition, DeleteRows, END, FileRows};
use crate::catalog::inlined::{self, StoredRow};
use crate::catalog::snapshots::{ChangeLog, Survivor};
use crate::catalog::{Batch, Connection};
use crate::prune::InlinedRun;
use crate::spec::changes::{self, Change};
use crate::spec::*;
use crate::{Result, values};

/// A run this short is rebuilt with the rows that follow it, so that runs do not grow in number with every commit.
const SHORT_RUN: usize = 256;

#[derive(Default)]
struct Delta {
    files: FileRows,
    stats: EagerStats,
    ended_files: Vec<(FileId, SnapshotId)>,
    deletes: DeleteRows,
    inlined: Vec<(InlinedTable, Vec<StoredRow>)>,
    probe: InlinedDeletesProbe,
    registry: InlinedTablesProbe,
    later: ChangeLog,
    survivor: Survivor,
    /// Asked if files have ended: their rows last only as long as a snapshot that had them.
    former_survivor: Option<Survivor>,
    /// A flush has emptied the inlined stores, so they are read whole.
    is_flushed: bool,
    /// The files whose rows a merge has taken, and with them their rows in the catalog.
    merged_files: Vec<FileId>,
}

/// Returns `None` if the table has to be read anew.
pub fn refresh(
    access: Access<'_>,
    table: &Table,
    old: &TableData,
    to: Snapshot,
    touched: &Touched,
) -> Result<Option<TableData>> {
    // Files are kept in the order of their ids, which a file of later maintenance would upset.
    let last = old.segments.last().and_then(|segment| segment.files.last());
    if last.is_some_and(|file| file.id.0 >= old.snapshot.next_file_id) {
        return Ok(None);
    }
    settle(access, table, |connection| {
        let mut delta = Delta::default();
        delta.read(connection, table, old, to, touched)?;
        let asked_for_deletes = touched.inlined_deletes.max(touched.flush) > old.snapshot.id;
        if !delta.registry.held(table) || (asked_for_deletes && !delta.probe.held(connection, table)?) {
            return Ok(None);
        }
        // Maintenance after the snapshot may have moved rows out of the ranges that were read.
        let (later, _) = delta.later.between(to.id, UNCOMMITTED);
        let newest = later.iter().map(|(id, _)| *id).max().unwrap_or(to.id);
        let moves = |change: &Change| matches!(change, Change::Flushed(id) | Change::Merged(id) | Change::Compacted(id) if *id == table.id);
        let may_move = |changes: &[Change]| !changes::tell_all(changes) || changes.iter().any(moves);
        let unmoved = later.len() as i64 == newest.0 - to.id.0 && !later.iter().any(|(_, changes)| may_move(changes));
        let has_ends = delta
            .former_survivor
            .as_ref()
            .is_none_or(|former| former.is(&old.snapshot));
        if !(unmoved && has_ends && delta.survivor.is(&to)) {
            return Ok(Some(None));
        }
        let data = delta.apply(
            table,
            TableData {
                snapshot: to,
                was_newest: later.is_empty(),
                ..old.clone()
            },
            old.snapshot.id,
        )?;
        Ok(Some(
            (data.ended_files <= SEGMENT_LENGTH.max(data.file_count() / 2)).then_some(data),
        ))
    })
}

impl Delta {
    fn read(
        &mut self,
        connection: &mut Connection<'_>,
        table: &Table,
        old: &TableData,
        to: Snapshot,
        touched: &Touched,
    ) -> Result<()> {
        let (p, from) = (connection.prefix(), old.snapshot);
        let mut batch = Batch::default();
        self.survivor.query(connection, &mut batch, to.id);
        self.later.query(connection, &mut batch, to.id);
        let new_files = touched.files.max(touched.flush).max(touched.merge).max(touched.rewrite);
        let ended_files = touched.file_deletes.max(touched.rewrite);
        self.is_flushed = touched.flush > from.id;
        if new_files > from.id {
            let added = Condition::on(table.id).and(|c| {
                format!(
                    "data_file_id >= {} AND data_file_id < {}",
                    c.bind(from.next_file_id),
                    c.bind(to.next_file_id)
                )
            });
            self.files
                .query(connection, &mut batch, table, &added.clone().alive(to.id, to.id));
            self.stats.query(connection, &mut batch, &added);
        }
        if new_files.max(ended_files) > from.id {
            // The unary plus keeps SQLite on the primary key, away from the table's older delete files.
            let newer = |c: &mut Condition| {
                let first = c.bind(from.next_file_id);
                format!(
                    "data_file_id IN (SELECT data_file_id FROM {p}ducklake_delete_file WHERE delete_file_id >= {first} AND +table_id = $1)"
                )
            };
            let changed = Condition::on(table.id).and(newer).alive(to.id, to.id);
            files::query_delete_files(connection, &mut batch, &changed, &mut self.deletes.files);
        }
        if ended_files > from.id {
            self.former_survivor
                .insert(Survivor::default())
                .query(connection, &mut batch, from.id);
            let sql = format!(
                "SELECT data_file_id, end_snapshot FROM {p}ducklake_data_file WHERE table_id = $1 AND {END} > $2 AND {END} <= $3"
            );
            batch.collect(sql, values![table.id, from.id, to.id], &mut self.ended_files, |row| {
                Ok((row.get()?, row.get()?))
            });
        }
        let deleted = touched.inlined_deletes > from.id || self.is_flushed;
        let after = if self.is_flushed { SnapshotId(-1) } else { from.id };
        if deleted {
            self.probe
                .query(connection, &mut batch, table, (after, to.id), &mut self.deletes.inlined);
        }
        if deleted || touched.inlined_rows > from.id {
            let known = table.storage.inlined_tables.lock().clone();
            if touched.inlined_tables > from.id {
                self.registry.query(connection, &mut batch, table, &to, known.clone());
            }
            // Rows go to the newest table of their day, and leave only tables that had some. A table of the old
            // snapshot's own schema version may have been made after it.
            let first_open = known
                .iter()
                .rposition(|known| known.schema_version < from.schema_version)
                .unwrap_or(0);
            let had_rows =
                |known: &InlinedTable| deleted && old.inlined.iter().any(|run| *run.rows.table_name == known.name);
            let wanted = known
                .into_iter()
                .enumerate()
                .filter(|(index, known)| *index >= first_open || had_rows(known));
            self.inlined = wanted.map(|(_, known)| (known, Vec::new())).collect();
        }
        for (known, rows) in &mut self.inlined {
            let ended = if deleted && !self.is_flushed {
                "OR (end_snapshot > $1 AND end_snapshot <= $2)"
            } else {
                ""
            };
            let condition = format!("(begin_snapshot > $1 AND begin_snapshot <= $2) {ended}");
            inlined::query_rows(
                connection,
                &mut batch,
                &known.name,
                &condition,
                values![after, to.id],
                rows,
            );
        }
        if touched.merge <= from.id {
            return connection.read(batch);
        }
        connection.begin_read()?;
        connection.run(batch)?;
        // A merged file begins with the oldest of its sources. If it has ended since, nothing tells when that was.
        let oldest = if ended_files > from.id {
            None
        } else {
            self.files.oldest_begin()
        };
        self.merged_files = vanished(connection, table, old, oldest.unwrap_or(SnapshotId(-1)))?;
        connection.commit(Batch::default())
    }

    fn apply(self, table: &Table, mut data: TableData, from: SnapshotId) -> Result<TableData> {
        let mut added = self.files.assemble(table)?;
        added.retain(|file| data.locate(file.id).is_none());
        let added = Segment::cut(added);
        self.stats.attach(table, &added);
        added
            .into_iter()
            .for_each(|segment| push_segment(&mut data.segments, segment));
        for (id, end) in self.ended_files {
            data.ended_files += 1;
            edit_file(&mut data, id, |file| file.lifetime.end = Some(end));
        }
        for id in self.merged_files {
            data.ended_files += 1;
            edit_file(&mut data, id, |file| file.lifetime.end = Some(file.lifetime.begin));
        }
        let from = if self.is_flushed { SnapshotId(-1) } else { from };
        if self.is_flushed {
            data.inlined.clear();
        }
        for (id, deletes) in self.deletes.by_file() {
            edit_file(&mut data, id, |file| {
                let stored = file.deletes_mut();
                if self.is_flushed {
                    stored.inlined.clear();
                }
                stored.inlined.extend(deletes.inlined);
                if !deletes.files.is_empty() {
                    stored.files = deletes.files;
                }
            });
        }
        for (known, rows) in self.inlined {
            let (inserted, ended): (Vec<_>, Vec<_>) = rows.into_iter().partition(|row| row.lifetime.begin > from);
            end_rows(&mut data.inlined, &known.name, &ended);
            if !inserted.is_empty() {
                push_rows(&mut data, table, &known, inserted)?;
            }
        }
        Ok(data)
    }
}

/// The live files that began at `since` or later and no longer have a row.
fn vanished(connection: &mut Connection<'_>, table: &Table, old: &TableData, since: SnapshotId) -> Result<Vec<FileId>> {
    let is_candidate = |file: &&Arc<DataFile>| {
        file.lifetime.begin >= since && file.lifetime.end.is_none_or(|end| end > old.snapshot.id)
    };
    let mut candidates: Vec<_> = old.files().filter(is_candidate).map(|file| file.id).collect();
    let sql = format!(
        "SELECT data_file_id FROM {}ducklake_data_file WHERE table_id = $1 AND data_file_id BETWEEN $2 AND $3",
        connection.prefix()
    );
    let range = values![
        table.id,
        candidates.first().copied().unwrap_or_default(),
        candidates.last().copied().unwrap_or_default()
    ];
    let mut present = connection.rows(sql, range, |row| row.get::<FileId>())?;
    present.sort();
    candidates.retain(|id| present.binary_search(id).is_err());
    Ok(candidates)
}

/// Joins short segments once they are of a size, so that each file is copied only a few times.
fn push_segment(segments: &mut Vec<Arc<Segment>>, mut segment: Arc<Segment>) {
    let joins = |last: &Segment, next: &Segment| {
        last.files.len() <= next.files.len() && last.files.len() + next.files.len() <= SEGMENT_LENGTH
    };
    while let Some(last) = segments.pop_if(|last| joins(last, &segment)) {
        segment = Arc::new(last.joined(&segment));
    }
    segments.push(segment);
}

fn edit_file(data: &mut TableData, id: FileId, edit: impl FnOnce(&mut DataFile)) {
    if let Some((segment, slot)) = data.locate(id) {
        edit(Arc::make_mut(
            &mut Arc::make_mut(&mut data.segments[segment]).files[slot],
        ));
    }
}

fn end_rows(runs: &mut [InlinedRun], name: &str, ended: &[StoredRow]) {
    let ends: HashMap<_, _> = ended
        .iter()
        .filter_map(|row| Some(((row.row_id, row.lifetime.begin), row.lifetime.end?)))
        .collect();
    let row_ids = || ended.iter().map(|row| row.row_id);
    let Some((lowest, highest)) = row_ids().min().zip(row_ids().max()) else {
        return;
    };
    for run in runs.iter_mut().filter(|run| *run.rows.table_name == *name) {
        let rows = &run.rows;
        let candidates =
            rows.row_ids.partition_point(|id| *id < lowest)..rows.row_ids.partition_point(|id| *id <= highest);
        let found: Vec<_> = candidates
            .filter_map(|index| {
                Some((
                    index as i64,
                    *ends.get(&(rows.row_ids[index], rows.inserted_at[index]))?,
                ))
            })
            .collect();
        if !found.is_empty() {
            Arc::make_mut(&mut run.deletes).extend(found);
        }
    }
}

fn push_rows(data: &mut TableData, table: &Table, known: &InlinedTable, mut rows: Vec<StoredRow>) -> Result<()> {
    let columns = match data.inlined.iter().rfind(|run| *run.rows.table_name == known.name) {
        Some(run) => run.rows.columns.clone(),
        None => Arc::new(table.storage.columns_of(known)?),
    };
    if let Some(last) = data
        .inlined
        .pop_if(|run| *run.rows.table_name == known.name && run.rows.len() < SHORT_RUN)
    {
        for (index, end) in last.history() {
            let lifetime = Lifetime {
                begin: last.rows.inserted_at[index],
                end,
            };
            rows.push(StoredRow {
                row_id: last.rows.row_ids[index],
                lifetime,
                cells: last.rows.row(index).collect(),
            });
        }
    }
    rows.retain(|row| row.lifetime.contains(data.snapshot.id));
    data.inlined.extend(inlined::into_runs(&known.name, columns, rows)?);
    Ok(())
}
