//! Moves a table's data to a later snapshot by reading only what has changed since.

mod apply;

use super::Access;
use super::bounds::EagerStats;
use super::load::BEFORE_HISTORY;
use super::retry::{InlinedDeletesProbe, InlinedTablesProbe, ReadOutcome, retry_read};
use super::table_data::{SEGMENT_LENGTH, TableData};
use super::touched::Activity;
use crate::Result;
use crate::catalog::condition::Condition;
use crate::catalog::deletes::{DeleteFileRows, InlinedDeleteRows};
use crate::catalog::files::{self, FileEnd, FileRows};
use crate::catalog::inlined::{InlinedRead, WantedRows};
use crate::catalog::snapshots::{ChangeLog, LogEntry, Survivor};
use crate::catalog::{Batch, Connection};
use crate::spec::changes::{self, Change};
use crate::spec::{FileId, InlinedTable, Snapshot, SnapshotId, Table, UNCOMMITTED};

/// What came of a refresh.
pub(super) enum Refresh {
    /// The data at the later snapshot.
    Done(TableData),
    /// The changes cannot be told, or the result would be mostly files that have ended.
    ReloadAll,
}

/// Brings `old` forward to the snapshot `to`. `activity` must cover all that has happened to the table between them.
pub(super) fn refresh(
    access: Access<'_>,
    table: &Table,
    old: &TableData,
    to: Snapshot,
    activity: Activity,
) -> Result<Refresh> {
    // Files are kept in the order of their ids, which a file of later maintenance would upset.
    let last_file = old.segments.last().and_then(|segment| segment.files.last());
    if last_file.is_some_and(|file| file.id.0 >= old.snapshot.next_file_id) {
        return Ok(Refresh::ReloadAll);
    }
    retry_read(access, table, |connection| {
        let mut delta = Delta::new(table, old, to, activity);
        delta.read(connection)?;
        if delta.has_missed_catalog_table(connection)? {
            return Ok(ReadOutcome::ReadAgain);
        }
        delta.into_refresh().map(ReadOutcome::Done)
    })
}

/// One attempt to read what has changed in a table, and its results.
struct Delta<'a> {
    table: &'a Table,
    old: &'a TableData,
    to: Snapshot,
    activity: Activity,
    survivor: Survivor,
    /// Asked if files have ended: their rows last only as long as a snapshot that had them.
    former_survivor: Option<Survivor>,
    /// Of the snapshots after `to`.
    later_log: ChangeLog,
    new_files: FileRows,
    stats: EagerStats,
    ended_files: Vec<FileEnd>,
    /// The files whose rows a merge has taken, and with them their rows in the catalog.
    merged_files: Vec<FileId>,
    delete_files: DeleteFileRows,
    inlined_deletes: InlinedDeleteRows,
    inlined_rows: Vec<InlinedRead>,
    /// Absent if no inlined deletion can have changed.
    inlined_deletes_probe: Option<InlinedDeletesProbe>,
    inlined_tables_probe: InlinedTablesProbe,
}

impl<'a> Delta<'a> {
    fn new(table: &'a Table, old: &'a TableData, to: Snapshot, activity: Activity) -> Self {
        Self {
            table,
            old,
            to,
            activity,
            survivor: Survivor::default(),
            former_survivor: None,
            later_log: ChangeLog::default(),
            new_files: FileRows::default(),
            stats: EagerStats::default(),
            ended_files: Vec::new(),
            merged_files: Vec::new(),
            delete_files: DeleteFileRows::default(),
            inlined_deletes: InlinedDeleteRows::default(),
            inlined_rows: Vec::new(),
            inlined_deletes_probe: None,
            inlined_tables_probe: InlinedTablesProbe::default(),
        }
    }

    /// Inlined rows and deletions are read from after this snapshot. A flush has emptied their stores, so after one they
    /// are read whole.
    fn inlined_after(&self) -> SnapshotId {
        if self.activity.is_flushed {
            BEFORE_HISTORY
        } else {
            self.old.snapshot.id
        }
    }

    fn may_have_lost_inlined_rows(&self) -> bool {
        self.activity.has_inlined_deletes || self.activity.is_flushed
    }

    /// Reads all from one state of the catalog.
    fn read(&mut self, connection: &mut Connection<'_>) -> Result<()> {
        if !self.activity.is_merged {
            let batch = self.queries(connection);
            return connection.read(batch);
        }
        let batch = self.queries(connection);
        connection.begin_read()?;
        connection.run(batch)?;
        self.merged_files = self.find_merged_files(connection)?;
        connection.commit(Batch::default())
    }

    fn queries(&mut self, connection: &Connection<'_>) -> Batch<'_> {
        let table = self.table;
        let activity = self.activity;
        let from = self.old.snapshot;
        let to = self.to;
        let after = self.inlined_after();
        let may_have_lost_inlined_rows = self.may_have_lost_inlined_rows();
        let needs_inlined_rows = may_have_lost_inlined_rows || activity.has_new_inlined_rows;
        let mut inlined_tables = Vec::new();
        if needs_inlined_rows {
            inlined_tables = table.storage.inlined_tables.lock().clone();
            self.inlined_rows = self.changeable(&inlined_tables);
        }

        let mut batch = Batch::default();
        self.survivor.query(connection, &mut batch, to.id);
        self.later_log.query(connection, &mut batch, to.id);
        if activity.has_new_files {
            let added = Condition::of_files_added(table.id, from.next_file_id..to.next_file_id);
            let visible = added.clone().visible_at(to.id);
            self.new_files.query(connection, &mut batch, table, &visible);
            self.stats.query(connection, &mut batch, &added);
        }
        if activity.has_new_files || activity.has_ended_files {
            let changed = Condition::of_files_with_new_deletes(connection, table.id, from.next_file_id);
            self.delete_files
                .query(connection, &mut batch, &changed.visible_at(to.id));
        }
        if activity.has_ended_files {
            let former_survivor = self.former_survivor.insert(Survivor::default());
            former_survivor.query(connection, &mut batch, from.id);
            files::query_ends(connection, &mut batch, table.id, from.id, to.id, &mut self.ended_files);
        }
        if may_have_lost_inlined_rows {
            let probe = self.inlined_deletes_probe.insert(InlinedDeletesProbe::new(table));
            probe.query(connection, &mut batch, table, after, to.id, &mut self.inlined_deletes);
        }
        if needs_inlined_rows && activity.has_new_inlined_tables {
            self.inlined_tables_probe
                .query(connection, &mut batch, table, &to, inlined_tables);
        }
        let wanted = if activity.has_inlined_deletes && !activity.is_flushed {
            WantedRows::InsertedOrDeleted { after, through: to.id }
        } else {
            WantedRows::Inserted { after, through: to.id }
        };
        for read in &mut self.inlined_rows {
            read.query(connection, &mut batch, wanted);
        }
        batch
    }

    /// The inlined tables whose rows can have changed. Rows go to the newest table of their day, and leave only tables
    /// that had some.
    fn changeable(&self, inlined_tables: &[InlinedTable]) -> Vec<InlinedRead> {
        // A table of the old snapshot's own schema version may have been made after it.
        let is_older = |inlined: &InlinedTable| inlined.schema_version < self.old.snapshot.schema_version;
        let first_open = inlined_tables.iter().rposition(is_older).unwrap_or(0);
        let mut reads = Vec::new();
        for (index, inlined) in inlined_tables.iter().enumerate() {
            let had_rows = || self.old.inlined.iter().any(|run| *run.rows.table_name == inlined.name);
            if index >= first_open || (self.may_have_lost_inlined_rows() && had_rows()) {
                reads.push(InlinedRead::of(inlined.clone()));
            }
        }
        reads
    }

    /// The files that were live and no longer have a row.
    fn find_merged_files(&self, connection: &mut Connection<'_>) -> Result<Vec<FileId>> {
        // A merged file begins with the oldest of its sources. If it has ended since, nothing tells when that was.
        let oldest_source = match self.new_files.oldest_begin() {
            Some(begin) if !self.activity.has_ended_files => begin,
            _ => BEFORE_HISTORY,
        };
        let mut candidates = Vec::new();
        for file in self.old.files() {
            let was_live = file.lifetime.end.is_none_or(|end| end > self.old.snapshot.id);
            if was_live && file.lifetime.begin >= oldest_source {
                candidates.push(file.id);
            }
        }
        let first = candidates.first().copied().unwrap_or_default();
        let last = candidates.last().copied().unwrap_or_default();
        let present = files::registered_ids(connection, self.table.id, first..=last)?;
        candidates.retain(|id| present.binary_search(id).is_err());
        Ok(candidates)
    }

    fn has_missed_catalog_table(&self, connection: &mut Connection<'_>) -> Result<bool> {
        if self.inlined_tables_probe.has_missed(self.table) {
            return Ok(true);
        }
        match &self.inlined_deletes_probe {
            Some(probe) => probe.has_missed(connection, self.table),
            None => Ok(false),
        }
    }

    /// Whether maintenance after the snapshot may have moved rows out of the ranges that were read.
    fn may_have_moved_rows(&self, later: &[LogEntry]) -> bool {
        let newest = later.iter().map(|(id, _)| *id).max().unwrap_or(self.to.id);
        let has_gap = later.len() as i64 != newest.0 - self.to.id.0;
        let moves_rows = |change: &Change| match change {
            Change::Flushed(table) | Change::Merged(table) | Change::Compacted(table) => *table == self.table.id,
            _ => false,
        };
        let may_move_rows = |(_, changes): &LogEntry| !changes::tell_all(changes) || changes.iter().any(moves_rows);
        has_gap || later.iter().any(may_move_rows)
    }

    /// Whether expiry or a failover may have taken catalog rows that the read relies on.
    fn may_have_lost_rows(&self) -> bool {
        let former = self.former_survivor.as_ref();
        !self.survivor.is(&self.to) || former.is_some_and(|survivor| !survivor.is(&self.old.snapshot))
    }

    fn into_refresh(self) -> Result<Refresh> {
        let (later, _) = self.later_log.between(self.to.id, UNCOMMITTED);
        if self.may_have_moved_rows(&later) || self.may_have_lost_rows() {
            return Ok(Refresh::ReloadAll);
        }
        let mut data = TableData {
            snapshot: self.to,
            was_newest: later.is_empty(),
            ..self.old.clone()
        };
        self.apply_to(&mut data)?;
        if data.ended_files > SEGMENT_LENGTH.max(data.file_count() / 2) {
            return Ok(Refresh::ReloadAll);
        }
        Ok(Refresh::Done(data))
    }
}
