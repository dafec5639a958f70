//! Reads a table's files, deletions and inlined rows in one catalog transaction.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::Access;
use super::table_data::{Segment, TableData, locate};
use crate::catalog::files::{self, Condition, DeleteRows, FileRows};
use crate::catalog::inlined::{self, StoredRow};
use crate::catalog::relations::FEW_FILES;
use crate::catalog::snapshots::{self, Survivor};
use crate::catalog::stats::{MOST_EAGER_STATS, query_file_stats};
use crate::catalog::{Batch, Connection, file_filter, id_list, old_partial_files};
use crate::engine::Dialect;
use crate::prune::bounds::Bounds;
use crate::prune::{Predicate, Range};
use crate::spec::*;
use crate::{ErrorKind, Result, error, values};

/// Each further attempt takes another flush, between two of our statements.
const ATTEMPTS: usize = 20;

/// The snapshots that a read must serve.
#[derive(Clone, Copy, Debug)]
pub struct Span {
    pub first: SnapshotId,
    pub last: Snapshot,
}

impl Span {
    pub fn at(snapshot: Snapshot) -> Self {
        Self {
            first: snapshot.id,
            last: snapshot,
        }
    }

    pub fn through(snapshot: Snapshot) -> Self {
        Self {
            first: SnapshotId(-1),
            last: snapshot,
        }
    }
}

/// Runs a read until the per-table catalog tables that it named were the right ones. It returns `None` if not.
pub(super) fn settle<T>(
    access: Access<'_>,
    table: &Table,
    mut read: impl FnMut(&mut Connection<'_>) -> Result<Option<T>>,
) -> Result<T> {
    let mut failure = error!(Io, "its catalog tables keep changing");
    for _ in 0..ATTEMPTS {
        let outcome = read(&mut access.connect()?);
        match outcome {
            Ok(Some(result)) => return Ok(result),
            Ok(None) => {}
            Err(error) if error.kind == ErrorKind::MissingTable => {
                failure = error;
                let mut gone = table.storage.inlined_tables.lock().clone();
                let registered = inlined::registered(&mut access.connect()?, table.id)?;
                gone.retain(|known| !registered.contains(&known.name));
                table
                    .storage
                    .inlined_tables
                    .lock()
                    .retain(|known| !gone.contains(known));
                table.storage.has_inlined_deletes.store(false, Relaxed);
            }
            Err(error) if error.kind == ErrorKind::Damaged => {
                return Err(error.context(format!("Cannot read table \"{}\"", table.name)));
            }
            Err(error) => return Err(error),
        }
    }
    Err(failure.context(format!("Cannot read table \"{}\"", table.name)))
}

/// Asks for inlined deletions if their table is known to exist, and otherwise whether it has appeared.
#[derive(Default)]
pub(super) struct InlinedDeletesProbe {
    expected: bool,
    found: Vec<()>,
}

impl InlinedDeletesProbe {
    pub fn query<'a>(
        &'a mut self,
        connection: &Connection<'_>,
        batch: &mut Batch<'a>,
        table: &Table,
        snapshots: (SnapshotId, SnapshotId),
        into: &'a mut Vec<(FileId, i64, SnapshotId)>,
    ) {
        self.expected = table.storage.has_inlined_deletes.load(Relaxed);
        if self.expected {
            files::query_inlined_deletes(connection, batch, table.id, snapshots, into);
        } else if connection.dialect() != Dialect::DuckDb {
            let (sql, parameters) = connection.exists_query(&inlined::delete_table_name(table.id));
            batch.collect(sql, parameters, &mut self.found, |_| Ok(()));
        }
    }

    /// Whether the read has missed nothing.
    pub fn held(&self, connection: &mut Connection<'_>, table: &Table) -> Result<bool> {
        let appeared = match connection.dialect() {
            _ if self.expected => false,
            Dialect::DuckDb => connection.has_table(&inlined::delete_table_name(table.id))?,
            _ => !self.found.is_empty(),
        };
        table.storage.has_inlined_deletes.fetch_or(appeared, Relaxed);
        Ok(!appeared)
    }
}

/// Asks which inlined tables there are. Some writers add one without a new schema version.
#[derive(Default)]
pub(super) struct InlinedTablesProbe {
    expected: Vec<InlinedTable>,
    found: Vec<InlinedTable>,
}

impl InlinedTablesProbe {
    /// `expected` are those that the read has allowed for.
    pub fn query<'a>(
        &'a mut self,
        connection: &Connection<'_>,
        batch: &mut Batch<'a>,
        table: &Table,
        snapshot: &Snapshot,
        expected: Vec<InlinedTable>,
    ) {
        self.expected = expected;
        let sql = format!(
            "SELECT table_name, schema_version FROM {}ducklake_inlined_data_tables WHERE table_id = $1 AND schema_version <= $2",
            connection.prefix()
        );
        batch.collect(
            sql,
            values![table.id, snapshot.schema_version],
            &mut self.found,
            |row| {
                Ok(InlinedTable {
                    name: row.get()?,
                    schema_version: row.get()?,
                })
            },
        );
    }

    /// Whether the read has missed none. The table learns of those that it has.
    pub fn held(&self, table: &Table) -> bool {
        let missed: Vec<_> = self
            .found
            .iter()
            .filter(|found| !self.expected.contains(found))
            .collect();
        let mut known = table.storage.inlined_tables.lock();
        for found in &missed {
            if !known.contains(found) {
                let place = known.partition_point(|other| other.schema_version <= found.schema_version);
                known.insert(place, InlinedTable::clone(found));
            }
        }
        missed.is_empty()
    }
}

/// Statistics that are read along with their files.
#[derive(Default)]
pub(super) struct EagerStats {
    wanted: bool,
    rows: Vec<(FileId, ColumnId, ColumnStats)>,
}

impl EagerStats {
    pub fn query<'a>(&'a mut self, connection: &Connection<'_>, batch: &mut Batch<'a>, files: &Condition) {
        self.wanted = true;
        query_file_stats(connection, batch, files, None, |file, column, stats| {
            self.rows.push((file, column, stats))
        });
    }

    pub fn attach(self, table: &Table, segments: &[Arc<Segment>]) {
        if self.wanted && self.rows.len() < MOST_EAGER_STATS {
            let mut builder = BoundsBuilder::new(segments, leaves(&table.columns).collect());
            self.rows
                .into_iter()
                .for_each(|(file, column, stats)| builder.add(file, column, &stats));
            builder.finish();
        }
    }
}

struct BoundsBuilder<'a> {
    segments: &'a [Arc<Segment>],
    /// For each column, the ranges of each segment's files.
    ranges: HashMap<ColumnId, (&'a Column, Vec<Vec<Range>>)>,
}

impl<'a> BoundsBuilder<'a> {
    fn new(segments: &'a [Arc<Segment>], columns: Vec<&'a Column>) -> Self {
        let unknown = |column| {
            segments
                .iter()
                .map(|segment| vec![Range::unknown(column); segment.files.len()])
                .collect()
        };
        Self {
            segments,
            ranges: columns
                .into_iter()
                .map(|column| (column.id, (column, unknown(column))))
                .collect(),
        }
    }

    fn add(&mut self, file: FileId, column: ColumnId, stats: &ColumnStats) {
        if let (Some((segment, slot)), Some((column, ranges))) =
            (locate(self.segments, file), self.ranges.get_mut(&column))
        {
            ranges[segment][slot] = Range::of_file(column, &self.segments[segment].files[slot], stats);
        }
    }

    fn finish(self) {
        for (column, ranges) in self.ranges.into_values() {
            for (segment, ranges) in self.segments.iter().zip(ranges) {
                segment.set_bounds(column, Bounds::new(column.ty, &ranges));
            }
        }
    }
}

/// Reads the bounds of these columns for the segments that lack any of them, and that were read at the snapshot.
pub fn load_bounds(
    access: Access<'_>,
    table: &Table,
    snapshot: &Snapshot,
    segments: &[Arc<Segment>],
    columns: &[&Column],
) -> Result<()> {
    let lacks = |segment: &Segment, column: &Column| segment.bounds(column).is_none();
    let segments: Vec<_> = segments
        .iter()
        .filter(|segment| columns.iter().any(|column| lacks(segment, column)))
        .cloned()
        .collect();
    // Unpacked ranges are large, so only so many exist at a time.
    for segments in segments.chunks((128 / columns.len().max(1)).max(1)) {
        let columns: Vec<_> = columns
            .iter()
            .copied()
            .filter(|column| segments.iter().any(|segment| lacks(segment, column)))
            .collect();
        let ids: Vec<_> = columns.iter().map(|column| column.id).collect();
        let file_ids = || segments.iter().flat_map(|segment| &segment.files).map(|file| file.id);
        let files = Condition::on(table.id).and(|c| match segments {
            [only] if only.files.len() <= 64 => format!("data_file_id IN ({})", id_list(file_ids())),
            _ => format!(
                "data_file_id BETWEEN {} AND {}",
                c.bind(file_ids().next()),
                c.bind(file_ids().next_back())
            ),
        });
        let mut builder = BoundsBuilder::new(segments, columns);
        let mut connection = access.connect()?;
        let mut survivor = Survivor::default();
        let mut batch = Batch::default();
        query_file_stats(&connection, &mut batch, &files, Some(&ids), |file, column, stats| {
            builder.add(file, column, &stats)
        });
        // After a failover, the ids can be those of other files.
        let may_be_lost = connection.dialect() != Dialect::DuckDb;
        if may_be_lost {
            survivor.query(&connection, &mut batch, snapshot.id);
        }
        connection.run(batch)?;
        if may_be_lost {
            survivor.require_not_lost(snapshot)?;
        }
        builder.finish();
    }
    Ok(())
}

fn with_deletes(mut files: Vec<Arc<DataFile>>, deletes: DeleteRows) -> Vec<Arc<DataFile>> {
    for (id, deletes) in deletes.by_file() {
        if let Ok(slot) = files.binary_search_by_key(&id, |file| file.id) {
            Arc::make_mut(&mut files[slot]).deletes = Some(Arc::new(deletes));
        }
    }
    files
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

pub fn load(access: Access<'_>, table: &Table, span: Span, wanted: WantedFiles<'_>) -> Result<TableData> {
    settle(access, table, |connection| {
        let alive = Condition::all_alive(table.id, span.first, span.last.id);
        let narrowed = match wanted {
            WantedFiles::All => None,
            WantedFiles::WithInlinedDeletes if table.storage.has_inlined_deletes.load(Relaxed) => {
                let name = connection.table(&inlined::delete_table_name(table.id));
                Some(
                    alive
                        .clone()
                        .and(|_| format!("data_file_id IN (SELECT file_id FROM {name})")),
                )
            }
            WantedFiles::None | WantedFiles::WithInlinedDeletes => Some(alive.clone().and(|_| "1 = 0".to_owned())),
            WantedFiles::Matching(predicate) => file_filter::narrow(connection, table.id, &alive, predicate)?,
            WantedFiles::InsertedSince(first) => {
                let listed = access.lake.old_partial_files.reaching(connection, first)?;
                Some(alive.clone().inserted_since(first, &listed))
            }
        };
        let known = table.storage.inlined_tables.lock().clone();
        let mut inlined: Vec<(InlinedTable, Vec<StoredRow>)> =
            known.iter().map(|known| (known.clone(), Vec::new())).collect();
        let mut registry = InlinedTablesProbe::default();
        let (mut files, mut deletes, mut stats) = (FileRows::default(), DeleteRows::default(), EagerStats::default());
        let (mut probe, mut survivor, mut head) = (InlinedDeletesProbe::default(), Survivor::default(), None);
        let mut old_files = old_partial_files::Probe::default();

        let mut batch = Batch::default();
        survivor.query(connection, &mut batch, span.last.id);
        access
            .lake
            .old_partial_files
            .probe(connection, &mut batch, &mut old_files);
        snapshots::query_head(connection, &mut batch, span.last.id, &mut head);
        files.query(connection, &mut batch, table, narrowed.as_ref().unwrap_or(&alive));
        if !table.storage.has_many_files.load(Relaxed) {
            let of_files = format!(
                "table_id = $1 AND data_file_id IN (SELECT data_file_id FROM {}ducklake_data_file WHERE {})",
                connection.prefix(),
                alive.sql
            );
            stats.query(
                connection,
                &mut batch,
                &Condition {
                    sql: of_files,
                    ..alive.clone()
                },
            );
        }
        files::query_delete_files(connection, &mut batch, &alive, &mut deletes.files);
        probe.query(
            connection,
            &mut batch,
            table,
            (SnapshotId(-1), span.last.id),
            &mut deletes.inlined,
        );
        registry.query(connection, &mut batch, table, &span.last, known);
        for (known, rows) in &mut inlined {
            let condition = "begin_snapshot <= $1 AND (end_snapshot IS NULL OR end_snapshot > $2)";
            inlined::query_rows(
                connection,
                &mut batch,
                &known.name,
                condition,
                values![span.last.id, span.first],
                rows,
            );
        }
        connection.read(batch)?;
        survivor.require(&span.last)?;
        let has_all_rows = registry.held(table);
        let has_all_deletes = probe.held(connection, table)?;
        if !(has_all_rows && has_all_deletes) {
            return Ok(None);
        }

        let mut files = files.assemble(table)?;
        access
            .lake
            .old_partial_files
            .complete(connection, &old_files, &mut files)?;
        let mut data = TableData {
            snapshot: span.last,
            segments: Segment::cut(with_deletes(files, deletes)),
            was_newest: head.is_some_and(|head| head.id == span.last.id),
            is_narrowed: narrowed.is_some(),
            ..TableData::default()
        };
        stats.attach(table, &data.segments);
        for (known, rows) in inlined.into_iter().filter(|(_, rows)| !rows.is_empty()) {
            data.inlined.extend(inlined::into_runs(
                &known.name,
                Arc::new(table.storage.columns_of(&known)?),
                rows,
            )?);
        }
        if narrowed.is_none() {
            table
                .storage
                .has_many_files
                .store(data.file_count() >= FEW_FILES, Relaxed);
        }
        Ok(Some(data))
    })
}

/// The present state of some files, with every deletion that is recorded for them. The caller holds the write lock.
pub fn load_files(connection: &mut Connection<'_>, table: &Table, ids: &[FileId]) -> Result<Vec<Arc<DataFile>>> {
    let wanted = Condition::on(table.id).and(|_| format!("data_file_id IN ({})", id_list(ids)));
    let has_inlined_deletes = connection.has_table(&inlined::delete_table_name(table.id))?;
    let (mut files, mut deletes) = (FileRows::default(), DeleteRows::default());
    let mut batch = Batch::default();
    files.query(connection, &mut batch, table, &wanted);
    files::query_delete_files(connection, &mut batch, &wanted, &mut deletes.files);
    if has_inlined_deletes {
        files::query_inlined_deletes(
            connection,
            &mut batch,
            table.id,
            (SnapshotId(-1), UNCOMMITTED),
            &mut deletes.inlined,
        );
    }
    connection.read(batch)?;
    Ok(with_deletes(files.assemble(table)?, deletes))
}
