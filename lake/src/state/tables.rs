//! The newest known data of each table, valid for as long as the change log does not name the table.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;

use super::Access;
use super::load::{Span, WantedFiles, load};
use super::refresh::{Refresh, refresh};
use super::table_data::TableData;
use super::touched::{Touched, Validity, Writer, touched_table};
use crate::Result;
use crate::catalog::snapshots::LogEntry;
use crate::prune::Predicate;
use crate::spec::changes::Change;
use crate::spec::{ObjectId, Snapshot, SnapshotId, Table};

/// From here on, an inlined table is worth its indexes.
const MANY_INLINED_ROWS: usize = 4096;

#[derive(Default)]
struct Entry {
    /// Absent after a read that was narrowed by a predicate.
    data: Option<Arc<TableData>>,
    /// What `data` counts against the limit.
    bytes: usize,
    last_use: u64,
    /// It took more than the whole cache, so every read is narrowed.
    is_too_large: bool,
    /// The inlined table that has been given indexes.
    indexed: Option<Arc<str>>,
}

impl Entry {
    fn is_newer_than(&self, snapshot: SnapshotId) -> bool {
        self.data.as_ref().is_some_and(|data| data.snapshot.id > snapshot)
    }
}

#[derive(Default)]
struct State {
    /// The log is known from after this snapshot through the tip of the timeline.
    logged_from: SnapshotId,
    touched: HashMap<ObjectId, Touched>,
    entries: BTreeMap<ObjectId, Entry>,
    /// Those of all entries.
    bytes: usize,
    /// Counts the uses of entries.
    clock: u64,
}

/// What the cache knows of a table.
struct Lookup {
    /// Only if the log tells how it relates to the wanted snapshot.
    data: Option<Arc<TableData>>,
    touched: Touched,
    /// It has been read before, and is not known to be too large.
    is_worth_keeping: bool,
}

impl State {
    fn record(&mut self, snapshot: SnapshotId, changes: &[Change], writer: Writer) {
        for change in changes {
            if let Some(table) = touched_table(change) {
                self.touched.entry(table).or_default().record(snapshot, change, writer);
            }
        }
    }

    fn look_up(&self, table: ObjectId, wanted: SnapshotId) -> Lookup {
        let entry = self.entries.get(&table);
        let data = entry.and_then(|entry| entry.data.clone());
        Lookup {
            data: data.filter(|data| data.snapshot.id.min(wanted) >= self.logged_from),
            touched: self.touched.get(&table).copied().unwrap_or_default(),
            is_worth_keeping: entry.is_some_and(|entry| !entry.is_too_large),
        }
    }

    /// Frees what a read at the snapshot will replace.
    fn forget(&mut self, table: ObjectId, snapshot: SnapshotId) {
        if let Some(entry) = self.entries.get_mut(&table)
            && !entry.is_newer_than(snapshot)
        {
            self.bytes -= entry.bytes;
            entry.bytes = 0;
            entry.data = None;
        }
    }

    /// Notes a use of the table, and keeps its data unless that is narrowed, outdated or larger than the limit.
    fn store(&mut self, table: ObjectId, data: &Arc<TableData>, limit: usize) {
        self.clock += 1;
        let entry = self.entries.entry(table).or_default();
        entry.last_use = self.clock;
        if data.is_narrowed || entry.is_newer_than(data.snapshot.id) {
            return;
        }
        let bytes = data.bytes();
        self.bytes -= entry.bytes;
        entry.is_too_large = bytes > limit;
        if entry.is_too_large {
            entry.bytes = 0;
            entry.data = None;
        } else {
            entry.bytes = bytes;
            entry.data = Some(data.clone());
        }
        self.bytes += entry.bytes;
        self.evict_down_to(limit);
    }

    fn evict_down_to(&mut self, limit: usize) {
        while self.bytes > limit {
            let oldest = self.entries.iter().min_by_key(|(_, entry)| entry.last_use);
            let Some((&table, entry)) = oldest else {
                break;
            };
            self.bytes -= entry.bytes;
            self.entries.remove(&table);
        }
    }
}

/// The tables of one timeline, within `ducklake_metadata_cache_size`. The least recently used goes first.
///
/// Every snapshot after the one that it begins at must be recorded before data is asked for at that snapshot.
#[derive(Default)]
pub struct TableCache(Mutex<State>);

impl TableCache {
    pub(super) fn begin_at(&self, snapshot: SnapshotId) {
        self.0.lock().logged_from = snapshot;
    }

    /// For a commit of this attachment, whose words can be taken exactly.
    pub(super) fn record_own(&self, snapshot: SnapshotId, changes: &[Change]) {
        self.0.lock().record(snapshot, changes, Writer::ThisAttachment);
    }

    /// For entries that any writer may have made.
    pub(super) fn record_foreign(&self, log: &[LogEntry]) {
        let mut state = self.0.lock();
        for (snapshot, changes) in log {
            state.record(*snapshot, changes, Writer::Any);
        }
    }

    /// Names the table's newest inlined table once, when that is seen to have many rows.
    pub fn newly_long_inlined_table(&self, table: ObjectId) -> Option<Arc<str>> {
        let mut state = self.0.lock();
        let entry = state.entries.get_mut(&table)?;
        let runs = &entry.data.as_ref()?.inlined;
        let name = runs.last()?.rows.table_name.clone();
        if entry.indexed.as_ref() == Some(&name) {
            return None;
        }
        let its_runs = runs.iter().filter(|run| run.rows.table_name == name);
        let rows: usize = its_runs.map(|run| run.rows.len()).sum();
        if rows < MANY_INLINED_ROWS {
            return None;
        }
        entry.indexed = Some(name.clone());
        Some(name)
    }

    /// A table's data for a snapshot that was the newest when a transaction of this timeline began. The data's own
    /// snapshot may be another, in which the table is the same. It fails as [`load`] does.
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
        let known = self.0.lock().look_up(table.id, snapshot.id);
        let predicate = if known.is_worth_keeping { None } else { predicate };
        let data = match reuse(access, table, known, snapshot)? {
            Some(data) => data,
            None => {
                self.0.lock().forget(table.id, snapshot.id);
                Arc::new(Self::read(access, table, snapshot, predicate)?)
            }
        };
        let limit = access.cache_limit()?;
        self.0.lock().store(table.id, &data, limit);
        Ok(data)
    }

    /// Reads past the cache. Maintenance changes which files serve an old snapshot, so those are never kept.
    ///
    /// With a predicate, a large table may lack the files that cannot satisfy it.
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

/// The known data, as it is or refreshed. If that cannot serve, it is let go before the table is read anew.
fn reuse(access: Access<'_>, table: &Table, known: Lookup, wanted: Snapshot) -> Result<Option<Arc<TableData>>> {
    let Some(data) = known.data else {
        return Ok(None);
    };
    let read_at = data.snapshot.id;
    Ok(match known.touched.validity(read_at, wanted.id) {
        Validity::Current => Some(data),
        Validity::Behind => match refresh(access, table, &data, wanted, known.touched.since(read_at))? {
            Refresh::Done(data) => Some(Arc::new(data)),
            Refresh::ReloadAll => None,
        },
        Validity::Useless => None,
    })
}
