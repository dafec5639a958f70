//! Says how the engine is to store a stream of rows, and collects what it stored.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use parking_lot::Mutex;

use super::{Clustering, new_key};
use crate::Result;
use crate::catalog::inlined;
use crate::engine::{Dialect, Engine, OpenFile};
use crate::prune::stats::{self, WriterStats};
use crate::prune::{InlinedRows, InlinedRun};
use crate::spec::file_names::{self, Mark};
use crate::spec::options::Options;
use crate::spec::*;
use crate::state::PendingFiles;

const DEFAULT_ROW_GROUP: u64 = 122_880;

/// Inlined rows that are not committed yet.
#[derive(Clone, Debug)]
pub struct NewRows {
    pub run: InlinedRun,
    pub origin: Origin,
    pub stats: Vec<(ColumnId, ColumnStats)>,
}

/// What the engine reports about a file that it has closed.
pub struct WrittenFile {
    pub path: String,
    pub size: i64,
    pub footer_size: u32,
    pub row_count: i64,
    pub partition_values: Vec<Option<String>>,
    pub stats: Vec<WriterStats>,
    pub columns_with_nan: Vec<ColumnId>,
    /// The positions at which [`DELETED_AT`] was not NULL.
    pub deleted: Deletes,
}

/// Rows that the engine offers for inlining.
pub struct InlineCells {
    /// For each stored column, a cell per row.
    pub cells: Vec<Vec<Value>>,
    pub leaves: Vec<LeafValues>,
}

/// The text forms of one leaf's values.
pub struct LeafValues {
    pub id: ColumnId,
    pub values: Vec<Option<String>>,
    /// The least and the greatest, in the engine's order.
    pub extremes: Option<(String, String)>,
}

impl LeafValues {
    /// The bounds of inlined rows are plain text forms, also for types whose files have another form or none.
    pub(crate) fn summary(&self, column: &Column) -> ColumnStats {
        let mut stats = stats::from_values(column, &self.values);
        let is_plain = stored_as_text(column.ty) || matches!(column.ty, Type::Boolean | Type::Blob);
        if let Some((min, max)) = self
            .extremes
            .clone()
            .filter(|(min, max)| is_plain && min.len().max(max.len()) <= 256)
        {
            // A BLOB's text form could be taken for the hex digits of another.
            let is_ambiguous = column.ty == Type::Blob && [&min, &max].iter().any(|text| hex::decode(text).is_ok());
            if !is_ambiguous {
                (stats.min, stats.max) = (Some(min), Some(max));
            }
        }
        stats
    }
}

#[derive(Default)]
pub(crate) struct Output {
    pub files: Vec<NewFile>,
    pub inlined: Vec<(InlinedRows, Vec<(ColumnId, ColumnStats)>)>,
}

pub struct Writer {
    pub table: Arc<Table>,
    /// The name of the table's schema.
    pub schema: String,
    pub origin: Origin,
    /// The columns of the stream. The first `stored_columns` are written; the rest serve expressions.
    pub columns: Vec<Column>,
    pub stored_columns: usize,
    /// What expressions call each column, which may have been renamed since the rows were written.
    pub aliases: Vec<String>,
    /// SQL for each partition key.
    pub partition_by: Vec<String>,
    pub sort_by: Vec<SortKey>,
    /// Options of DuckDB's Parquet writer.
    pub parquet_options: Vec<(&'static str, String)>,
    pub row_group_rows: u64,
    pub row_group_bytes: u64,
    /// The size at which a new file is begun.
    pub file_bytes: u64,
    pub per_thread: bool,
    /// A stream of at most this many rows is offered for inlining.
    pub inline_limit: u64,
    pub sorts_inlined: bool,
    pub dialect: Dialect,
    /// Takes the place of partition and sort keys.
    pub clustering: Option<Clustering>,
    /// The table that the rows are copied from, if its columns match those of `table` by position and not by id.
    pub source: Option<Arc<Table>>,
    met_row_ids: AtomicBool,
    pub(crate) row_columns: Arc<Vec<Column>>,
    pub(crate) partitioning: Option<Partitioning>,
    /// The partition of all rows, and its directory, when files are compacted.
    pub(crate) destination: Option<(Option<Arc<Partition>>, String)>,
    partition_directories: bool,
    encryption_key: Option<Box<str>>,
    mark: Option<Mark>,
    pending: Arc<PendingFiles>,
    output: Mutex<Output>,
}

/// What a writer takes from the lake and its transaction.
pub(crate) struct WriterSetup<'a> {
    pub engine: &'a dyn Engine,
    pub options: &'a Options,
    /// The name of the table's schema.
    pub schema: String,
    pub dialect: Dialect,
    pub encrypted: bool,
    /// Zero if the rows cannot be inlined.
    pub inline_limit: u64,
    pub file_bytes: u64,
    pub mark: Option<Mark>,
    pub pending: Arc<PendingFiles>,
}

impl Writer {
    /// Writes rows with the columns of `row_columns`, which may be those of an earlier snapshot, and then `internal`.
    pub(crate) fn new(
        setup: WriterSetup<'_>,
        table: &Arc<Table>,
        origin: Origin,
        row_columns: Arc<Vec<Column>>,
        internal: &[ColumnId],
    ) -> Result<Self> {
        let WriterSetup {
            options, inline_limit, ..
        } = setup;
        let flag = |name, default| Ok(options.parsed(name, table)?.unwrap_or(default));
        let sorts_inlined = flag("sort_on_insert", true)?;
        // Rows that overflow the inlining limit are flushed, in effect, and a flush always sorts.
        let sort_by = if !origin.adds_rows() || sorts_inlined || inline_limit > 0 {
            table.sort_keys.clone()
        } else {
            Vec::new()
        };
        let mut columns = Vec::clone(&row_columns);
        for id in internal {
            columns.push(Column::new(
                *id,
                if *id == ROW_ID { ROW_ID_NAME } else { SNAPSHOT_ID_NAME },
                Type::Int64,
            ));
        }
        let stored_columns = columns.len();
        if origin == Origin::Flush {
            columns.push(Column::new(DELETED_AT, "", Type::Int64));
        }
        if !sort_by.is_empty() {
            columns.extend(
                table
                    .columns
                    .iter()
                    .filter(|column| !row_columns.iter().any(|old| old.id == column.id))
                    .cloned(),
            );
        }
        let aliases: Vec<_> = columns.iter().map(|column| Self::alias(table, column.id)).collect();

        let mut parquet_options = Vec::new();
        for (ours, theirs) in [
            ("parquet_compression", "compression"),
            ("parquet_version", "parquet_version"),
        ] {
            parquet_options.extend(options.get(ours, table).map(|value| (theirs, value.to_owned())));
        }
        if options.get("parquet_compression", table) == Some("zstd") {
            parquet_options.extend(
                options
                    .get("parquet_compression_level", table)
                    .map(|level| ("compression_level", level.to_owned())),
            );
        }
        let mut writer = Self {
            table: table.clone(),
            schema: setup.schema,
            origin,
            columns,
            stored_columns,
            aliases,
            partition_by: Vec::new(),
            sort_by,
            parquet_options,
            row_group_rows: options
                .parsed("parquet_row_group_size", table)?
                .unwrap_or(DEFAULT_ROW_GROUP),
            row_group_bytes: options
                .parsed("parquet_row_group_size_bytes", table)?
                .unwrap_or(u64::MAX),
            file_bytes: setup.file_bytes,
            per_thread: origin.adds_rows() && flag("per_thread_output", false)?,
            inline_limit,
            sorts_inlined,
            dialect: setup.dialect,
            clustering: None,
            source: None,
            met_row_ids: false.into(),
            row_columns,
            partitioning: None,
            destination: None,
            partition_directories: flag("hive_file_pattern", !setup.encrypted)?,
            encryption_key: new_key(setup.engine, setup.encrypted)?,
            mark: setup.mark,
            pending: setup.pending,
            output: Mutex::default(),
        };
        if origin.adds_rows() {
            writer.partition(table.partitioning.clone());
        }
        Ok(writer)
    }

    pub(crate) fn alias(table: &Table, id: ColumnId) -> String {
        let current = table.columns.iter().find(|current| current.id == id);
        current.map_or_else(|| format!("_ducklake_column_{id}"), |current| current.name.clone())
    }

    /// Has no effect unless the rows have every column of the keys.
    pub(crate) fn partition(&mut self, partitioning: Option<Partitioning>) {
        let sql = |key: &PartitionKey| {
            Some(
                key.transform
                    .sql(&self.aliases[self.row_columns.iter().position(|column| column.id == key.column)?]),
            )
        };
        if let Some(partition_by) = partitioning
            .iter()
            .flat_map(|partitioning| &partitioning.keys)
            .map(sql)
            .collect()
        {
            (self.partition_by, self.partitioning) = (partition_by, partitioning);
        }
    }

    pub(crate) fn partition_directory(&self, keys: &[PartitionKey], values: &[Option<String>]) -> String {
        if !self.partition_directories {
            return String::new();
        }
        paths::partition_directory(
            &directory_names(keys, &self.row_columns)
                .into_iter()
                .zip(values.iter().cloned())
                .collect::<Vec<_>>(),
        )
    }

    /// Whether the rows must keep the ids that their positions give them.
    pub(crate) fn relies_on_positions(&self) -> bool {
        !self.origin.adds_rows() && !self.columns.iter().any(|column| column.id == ROW_ID)
    }

    /// Call when one of the parts that are copied carries row ids.
    pub fn notice_row_ids(&self) {
        self.met_row_ids.store(true, Relaxed);
    }

    pub(crate) fn lost_row_ids(&self) -> bool {
        self.relies_on_positions() && self.met_row_ids.load(Relaxed)
    }

    /// Names the next file, and prepares its directory.
    pub fn begin_file(&self, engine: &dyn Engine, partition_values: &[Option<String>]) -> Result<OpenFile> {
        let directory = match (&self.destination, &self.partitioning) {
            (Some((_, directory)), _) => directory.clone(),
            (None, Some(partitioning)) => self.partition_directory(&partitioning.keys, partition_values),
            (None, None) => String::new(),
        };
        let path = StoredPath::relative(directory + &file_names::new_data_file(engine.new_uuid(), self.mark));
        let open = OpenFile::new(
            &self.table.directory,
            &StoredFile {
                path,
                encryption_key: self.encryption_key.clone(),
                ..StoredFile::default()
            },
        )?;
        self.pending.announce(engine, &open.path)?;
        Ok(open)
    }

    pub fn end_file(&self, written: WrittenFile) {
        let stored_columns = &self.columns[..self.stored_columns];
        let mut stats = stats::from_writer(stored_columns, &written.stats);
        for (id, stats) in &mut stats {
            if stats.contains_nan.is_some() || written.columns_with_nan.contains(id) {
                stats.contains_nan = Some(written.columns_with_nan.contains(id));
            }
        }
        let mut internal_bounds = |wanted| {
            let (_, stats) = stats.remove(stats.iter().position(|(id, _)| *id == wanted)?);
            Some((stats.min?.parse::<i64>().ok()?, stats.max?.parse::<i64>().ok()?))
        };
        let (row_ids, snapshots) = (internal_bounds(ROW_ID), internal_bounds(SNAPSHOT_ID));
        // The official extension's merge takes a file with a first row id to have consecutive ones.
        let in_order = self.origin == Origin::Flush && self.sort_by.is_empty() && written.deleted.is_empty();
        let row_id_start = row_ids
            .filter(|(lowest, highest)| in_order && highest - lowest + 1 == written.row_count)
            .map(|(lowest, _)| lowest);
        let partition = match (&self.destination, &self.partitioning) {
            (Some((partition, _)), _) => partition.clone(),
            (None, partitioning) => partitioning.as_ref().map(|by| {
                Arc::new(Partition {
                    partitioning: by.id,
                    values: written.partition_values,
                })
            }),
        };
        let file = DataFile {
            lifetime: Lifetime {
                begin: snapshots.map_or(UNCOMMITTED, |(oldest, _)| SnapshotId(oldest)),
                end: None,
            },
            stored: StoredFile {
                path: StoredPath::under(&self.table.directory, &written.path),
                size: written.size,
                footer_size: Some(written.footer_size),
                encryption_key: self.encryption_key.clone(),
            },
            record_count: written.row_count,
            row_id_start,
            partial_max: snapshots.map(|(_, newest)| SnapshotId(newest)),
            partition,
            is_ours: true,
            ..DataFile::default()
        };
        self.output.lock().files.push(NewFile {
            file: Arc::new(file),
            origin: self.origin,
            stats,
            deleted: written.deleted,
        });
    }

    /// Whether the catalog would give these rows back as they are.
    pub fn accepts(&self, offer: &InlineCells) -> bool {
        self.row_columns
            .iter()
            .zip(&offer.cells)
            .all(|(column, cells)| cells.iter().all(|cell| inlined::can_store(self.dialect, column, cell)))
    }

    /// Takes at most [`RUN_LENGTH`] rows that it accepts.
    pub fn inline(&self, mut offer: InlineCells) {
        let row_ids = offer.cells.split_off(self.row_columns.len()).pop();
        let mut rows = InlinedRows::new(
            "__ducklake_inlined_transaction_local_data".into(),
            self.row_columns.clone(),
        );
        let count = offer.cells.first().map_or(0, Vec::len);
        let parse = |cell: Value| crate::catalog::FromValue::from_value(cell).unwrap_or(0);
        rows.row_ids = row_ids.map_or_else(|| vec![0; count], |cells| cells.into_iter().map(parse).collect());
        (rows.inserted_at, rows.cells) = (vec![UNCOMMITTED; count], offer.cells);
        let summarize = |leaf: &LeafValues| Some((leaf.id, leaf.summary(find_by_id(&self.row_columns, leaf.id)?)));
        self.output
            .lock()
            .inlined
            .push((rows, offer.leaves.iter().filter_map(summarize).collect()));
    }

    pub(crate) fn written_bytes(&self) -> i64 {
        self.output.lock().files.iter().map(|new| new.file.stored.size).sum()
    }

    pub(crate) fn take_output(&self) -> Output {
        std::mem::take(&mut self.output.lock())
    }
}
