//! The newest known data of each table, valid for as long as the change log does not name the table.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;

use super::Access;
use super::load::{Span, WantedFiles, load};
use super::refresh::refresh;
use super::table_data::TableData;
use crate::Result;
use crate::catalog::snapshots::LogEntry;
use crate::prune::Predicate;
use crate::spec::changes::Change;
use crate::spec::{ObjectId, Snapshot, SnapshotId, Table};

const MANY_INLINED_ROWS: usize = 4096;

/// The last snapshot that changed each of a table's stores.
#[derive(Clone, Copy, Debug, Default)]
pub struct Touched {
    pub files: SnapshotId,
    pub file_deletes: SnapshotId,
    pub inlined_rows: SnapshotId,
    pub inlined_deletes: SnapshotId,
    /// Another writer may have added an inlined table without a new schema version.
    pub inlined_tables: SnapshotId,
    pub flush: SnapshotId,
    pub merge: SnapshotId,
    pub rewrite: SnapshotId,
    /// Anything after which the table has to be read anew.
    other: SnapshotId,
}

impl Touched {
    /// The last snapshot that changed where older snapshots have their rows.
    fn maintenance(&self) -> SnapshotId {
        self.flush.max(self.merge).max(self.other)
    }

    fn last(&self) -> SnapshotId {
        let rows = self
            .files
            .max(self.file_deletes)
            .max(self.inlined_rows)
            .max(self.inlined_deletes);
        rows.max(self.rewrite).max(self.maintenance())
    }
}

#[derive(Default)]
struct Entry {
    /// Absent after a read that was narrowed by a predicate.
    data: Option<Arc<TableData>>,
    bytes: usize,
    last_use: u64,
    /// It took more than the whole cache, so every read is narrowed.
    is_too_large: bool,
    /// The inlined table that has been given indexes.
    indexed: Option<Arc<str>>,
}

#[derive(Default)]
struct State {
    /// The log is known from after this snapshot through the tip of the timeline.
    logged_from: SnapshotId,
    touched: HashMap<ObjectId, Touched>,
    entries: HashMap<ObjectId, Entry>,
    bytes: usize,
    clock: u64,
}

impl State {
    fn record(&mut self, snapshot: SnapshotId, changes: &[Change]) {
        for change in changes {
            let (table, store): (_, fn(&mut Touched) -> &mut SnapshotId) = match change {
                Change::Inserted(table) => (table, |touched| &mut touched.files),
                Change::Deleted(table) => (table, |touched| &mut touched.file_deletes),
                Change::InlinedInsert(table) => (table, |touched| &mut touched.inlined_rows),
                Change::InlinedDelete(table) => (table, |touched| &mut touched.inlined_deletes),
                Change::Flushed(table) => (table, |touched| &mut touched.flush),
                Change::Merged(table) => (table, |touched| &mut touched.merge),
                Change::Rewritten(table) => (table, |touched| &mut touched.rewrite),
                Change::Compacted(table) | Change::DroppedTable(table) => (table, |touched| &mut touched.other),
                _ => continue,
            };
            let last = store(self.touched.entry(*table).or_default());
            *last = snapshot.max(*last);
        }
    }

    /// The specification has no words for inlined changes, and some writers log an overwrite as an insert. So either
    /// of its words for a change to the rows can mean any of them.
    fn record_loosely(&mut self, snapshot: SnapshotId, changes: &[Change]) {
        self.record(snapshot, changes);
        for change in changes {
            let (Change::Inserted(table) | Change::Deleted(table)) = *change else {
                continue;
            };
            let kinds = [
                Change::Inserted,
                Change::Deleted,
                Change::InlinedInsert,
                Change::InlinedDelete,
            ];
            self.record(snapshot, &kinds.map(|kind| kind(table)));
            let touched = self.touched.entry(table).or_default();
            touched.inlined_tables = snapshot.max(touched.inlined_tables);
        }
    }

    /// Frees what a new read will replace.
    fn forget(&mut self, table: ObjectId, through: SnapshotId) {
        let is_older = |entry: &&mut Entry| entry.data.as_ref().is_some_and(|data| data.snapshot.id <= through);
        if let Some(entry) = self.entries.get_mut(&table).filter(is_older) {
            self.bytes -= std::mem::take(&mut entry.bytes);
            entry.data = None;
        }
    }

    fn store(&mut self, table: ObjectId, data: Option<Arc<TableData>>, limit: usize) {
        self.clock += 1;
        let entry = self.entries.entry(table).or_default();
        entry.last_use = self.clock;
        let Some(data) = data.filter(|new| entry.data.as_ref().is_none_or(|old| old.snapshot.id <= new.snapshot.id))
        else {
            return;
        };
        let needed = data.bytes();
        entry.is_too_large = needed > limit;
        let bytes = if entry.is_too_large { 0 } else { needed };
        self.bytes = self.bytes - std::mem::replace(&mut entry.bytes, bytes) + bytes;
        entry.data = (!entry.is_too_large).then_some(data);
        while self.bytes > limit {
            let oldest = self
                .entries
                .iter()
                .min_by_key(|(_, entry)| entry.last_use)
                .map(|(table, _)| *table);
            let Some(evicted) = oldest.and_then(|table| self.entries.remove(&table)) else {
                break;
            };
            self.bytes -= evicted.bytes;
        }
    }
}

#[derive(Default)]
pub struct TableCache(Mutex<State>);

impl TableCache {
    pub(super) fn begin_at(&self, snapshot: SnapshotId) {
        self.0.lock().logged_from = snapshot;
    }

    pub(super) fn record_own(&self, snapshot: SnapshotId, changes: &[Change]) {
        self.0.lock().record(snapshot, changes);
    }

    /// For entries that any writer may have made.
    pub(super) fn record_foreign(&self, log: &[LogEntry]) {
        let mut state = self.0.lock();
        log.iter()
            .for_each(|(snapshot, changes)| state.record_loosely(*snapshot, changes));
    }

    /// Names the table's newest inlined table once, when that is seen to have many rows.
    pub fn newly_long_inlined_table(&self, table: ObjectId) -> Option<Arc<str>> {
        let mut state = self.0.lock();
        let entry = state.entries.get_mut(&table)?;
        let runs = &entry.data.as_ref()?.inlined;
        let name = runs
            .last()
            .map(|run| run.rows.table_name.clone())
            .filter(|name| entry.indexed.as_ref() != Some(name))?;
        let rows: usize = runs
            .iter()
            .filter(|run| run.rows.table_name == name)
            .map(|run| run.rows.len())
            .sum();
        (rows >= MANY_INLINED_ROWS).then(|| entry.indexed.insert(name).clone())
    }

    /// A table's data at a snapshot that was the newest when a transaction of this timeline began.
    ///
    /// The first read of a large table takes only the files that the predicate leaves. A second shows that the table is
    /// worth keeping.
    pub fn get(
        &self,
        access: Access<'_>,
        table: &Table,
        snapshot: Snapshot,
        predicate: Option<&Predicate>,
    ) -> Result<Arc<TableData>> {
        let (seen, cached, touched) = {
            let state = self.0.lock();
            let entry = state.entries.get(&table.id);
            let logged = |data: &Arc<TableData>| data.snapshot.id.min(snapshot.id) >= state.logged_from;
            (
                entry.is_some_and(|entry| !entry.is_too_large),
                entry.and_then(|entry| entry.data.clone()).filter(logged),
                state.touched.get(&table.id).copied().unwrap_or_default(),
            )
        };
        let reused = match cached {
            Some(data) if data.snapshot.id == snapshot.id && touched.maintenance() <= snapshot.id => Some(data),
            Some(data) if touched.last() <= data.snapshot.id.min(snapshot.id) => Some(data),
            Some(data) if data.snapshot.id < snapshot.id && touched.other <= data.snapshot.id => {
                refresh(access, table, &data, snapshot, &touched)?.map(Arc::new)
            }
            _ => None,
        };
        let data = match reused {
            Some(data) => data,
            None => {
                self.0.lock().forget(table.id, snapshot.id);
                Arc::new(Self::read(access, table, snapshot, predicate.filter(|_| !seen))?)
            }
        };
        self.0.lock().store(
            table.id,
            (!data.is_narrowed).then(|| data.clone()),
            access.cache_limit()?,
        );
        Ok(data)
    }

    /// Reads past the cache. Maintenance changes which files serve an old snapshot, so those are never kept.
    pub fn read(
        access: Access<'_>,
        table: &Table,
        snapshot: Snapshot,
        predicate: Option<&Predicate>,
    ) -> Result<TableData> {
        let wanted = match predicate {
            Some(predicate) if table.storage.has_many_files.load(Relaxed) => WantedFiles::Matching(predicate),
            _ => WantedFiles::All,
        };
        load(access, table, Span::at(snapshot), wanted)
    }
}
