//! Reads a table's files, deletions and inlined rows in one catalog transaction.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::bounds::EagerStats;
use super::retry::{InlinedDeletesProbe, InlinedTablesProbe, ReadOutcome, retry_read};
use super::table_data::{Segment, TableData};
use super::{Access, Lake};
use crate::Result;
use crate::catalog::condition::Condition;
use crate::catalog::deletes::{self, DeleteFileRows, InlinedDeleteRows};
use crate::catalog::files::FileRows;
use crate::catalog::inlined::{self, InlinedRead, WantedRows};
use crate::catalog::snapshots::{self, Survivor};
use crate::catalog::table_probe::TableProbe;
use crate::catalog::{Batch, Connection, FEW_FILES, file_filter};
use crate::prune::Predicate;
use crate::spec::{DataFile, Snapshot, SnapshotId, Table};

/// Comes before every snapshot.
pub(crate) const BEFORE_HISTORY: SnapshotId = SnapshotId(-1);

/// The snapshots that a read must serve, with both ends.
#[derive(Clone, Copy, Debug)]
pub struct Span {
    /// It need not survive.
    pub first: SnapshotId,
    pub last: Snapshot,
}

impl Span {
    /// That snapshot alone.
    pub fn at(snapshot: Snapshot) -> Self {
        Self {
            first: snapshot.id,
            last: snapshot,
        }
    }

    /// All of history up to a snapshot, as far as expiry has left it.
    pub fn through(snapshot: Snapshot) -> Self {
        Self {
            first: BEFORE_HISTORY,
            last: snapshot,
        }
    }
}

/// Which of a span's data files the reader needs. It may get more.
#[derive(Clone, Copy, Debug)]
pub enum WantedFiles<'a> {
    All,
    /// It needs only the inlined rows.
    None,
    /// Those from which rows are deleted in the catalog.
    WithInlinedDeletes,
    /// Those that may hold a row which satisfies the predicate.
    Matching(&'a Predicate),
    /// Those that hold rows of this snapshot or a later one.
    InsertedSince(SnapshotId),
}

/// What is visible of a table in some snapshot of the span, from one state of the catalog and past any cache.
///
/// It fails with `Conflict` if the span's last snapshot has expired or is lost, and with `Damaged` for a row that
/// cannot be read.
pub fn load(access: Access<'_>, table: &Table, span: Span, wanted: WantedFiles<'_>) -> Result<TableData> {
    retry_read(access, table, |connection| {
        let mut read = TableRead::new(access.lake, table, span);
        read.run(connection, wanted)?;
        read.survivor.require(&span.last)?;
        // Both are asked, so that the next attempt knows all.
        let has_missed_rows = read.inlined_tables_probe.has_missed(table);
        let has_missed_deletes = read.inlined_deletes_probe.has_missed(connection, table)?;
        if has_missed_rows || has_missed_deletes {
            return Ok(ReadOutcome::ReadAgain);
        }
        read.assemble(connection).map(ReadOutcome::Done)
    })
}

/// One attempt to read a table, and its results.
struct TableRead<'a> {
    lake: &'a Lake,
    table: &'a Table,
    span: Span,
    is_narrowed: bool,
    survivor: Survivor,
    head: Option<Snapshot>,
    files: FileRows,
    stats: EagerStats,
    delete_files: DeleteFileRows,
    inlined_deletes: InlinedDeleteRows,
    inlined_rows: Vec<InlinedRead>,
    inlined_deletes_probe: InlinedDeletesProbe,
    inlined_tables_probe: InlinedTablesProbe,
    old_partial_files_probe: TableProbe,
}

impl<'a> TableRead<'a> {
    fn new(lake: &'a Lake, table: &'a Table, span: Span) -> Self {
        Self {
            lake,
            table,
            span,
            is_narrowed: false,
            survivor: Survivor::default(),
            head: None,
            files: FileRows::default(),
            stats: EagerStats::default(),
            delete_files: DeleteFileRows::default(),
            inlined_deletes: InlinedDeleteRows::default(),
            inlined_rows: Vec::new(),
            inlined_deletes_probe: InlinedDeletesProbe::new(table),
            inlined_tables_probe: InlinedTablesProbe::default(),
            old_partial_files_probe: TableProbe::default(),
        }
    }

    /// The condition for the wanted files, or `None` if all that are `alive` have to be read.
    fn narrow(
        &self,
        connection: &mut Connection<'_>,
        alive: &Condition,
        wanted: WantedFiles<'_>,
    ) -> Result<Option<Condition>> {
        Ok(match wanted {
            WantedFiles::All => None,
            WantedFiles::WithInlinedDeletes if self.inlined_deletes_probe.is_expected() => {
                Some(alive.clone().with_inlined_deletes(connection, self.table.id))
            }
            WantedFiles::None | WantedFiles::WithInlinedDeletes => Some(alive.clone().nothing()),
            WantedFiles::Matching(predicate) => file_filter::narrow(connection, self.table.id, alive, predicate)?,
            WantedFiles::InsertedSince(first) => {
                let listed = self.lake.old_partial_files.with_rows_since(connection, first)?;
                Some(alive.clone().inserted_since(first, &listed))
            }
        })
    }

    fn run(&mut self, connection: &mut Connection<'_>, wanted: WantedFiles<'_>) -> Result<()> {
        let table = self.table;
        let first = self.span.first;
        let last = self.span.last;
        let alive = Condition::all_alive(table.id, first, last.id);
        let narrowed = self.narrow(connection, &alive, wanted)?;
        self.is_narrowed = narrowed.is_some();
        let inlined_tables = table.storage.inlined_tables.lock().clone();
        self.inlined_rows = inlined_tables.iter().cloned().map(InlinedRead::of).collect();

        let mut batch = Batch::default();
        self.survivor.query(connection, &mut batch, last.id);
        let old_partial_files = &self.lake.old_partial_files;
        old_partial_files.probe(connection, &mut batch, &mut self.old_partial_files_probe);
        snapshots::query_head(connection, &mut batch, last.id, &mut self.head);
        let files = narrowed.as_ref().unwrap_or(&alive);
        self.files.query(connection, &mut batch, table, files);
        if !table.storage.has_many_files.load(Relaxed) {
            let of_files = alive.belonging_to_files(connection);
            self.stats.query(connection, &mut batch, &of_files);
        }
        self.delete_files.query(connection, &mut batch, &alive);
        let inlined_deletes = &mut self.inlined_deletes;
        self.inlined_deletes_probe
            .query(connection, &mut batch, table, BEFORE_HISTORY, last.id, inlined_deletes);
        self.inlined_tables_probe
            .query(connection, &mut batch, table, &last, inlined_tables);
        for read in &mut self.inlined_rows {
            read.query(connection, &mut batch, WantedRows::Alive { first, last: last.id });
        }
        connection.read(batch)
    }

    fn assemble(self, connection: &mut Connection<'_>) -> Result<TableData> {
        let table = self.table;
        let mut files = self.files.assemble(table)?;
        let old_partial_files = &self.lake.old_partial_files;
        old_partial_files.complete(connection, &self.old_partial_files_probe, &mut files)?;
        attach_deletes(&mut files, self.delete_files, self.inlined_deletes);
        let mut data = TableData {
            snapshot: self.span.last,
            segments: Segment::cut(files),
            was_newest: self.head.is_some_and(|head| head.id == self.span.last.id),
            is_narrowed: self.is_narrowed,
            ..TableData::default()
        };
        self.stats.attach(table, &data.segments);
        for mut read in self.inlined_rows {
            if read.rows.is_empty() {
                continue;
            }
            let columns = Arc::new(table.storage.columns_of(&read.table)?);
            inlined::decode_rows(&read.table.name, read.version, &columns, &mut read.rows)?;
            data.inlined
                .extend(inlined::into_runs(&read.table.name, columns, read.rows)?);
        }
        if !self.is_narrowed {
            let has_many_files = data.file_count() >= FEW_FILES;
            table.storage.has_many_files.store(has_many_files, Relaxed);
        }
        Ok(data)
    }
}

/// `files` are in order of id. Deletions from other files are dropped.
pub(crate) fn attach_deletes(files: &mut [Arc<DataFile>], delete_files: DeleteFileRows, inlined: InlinedDeleteRows) {
    for (id, deletes) in deletes::by_data_file(delete_files, inlined) {
        if let Ok(slot) = files.binary_search_by_key(&id, |file| file.id) {
            Arc::make_mut(&mut files[slot]).deletes = Some(Arc::new(deletes));
        }
    }
}
