//! Says how the engine is to store a stream of rows, and collects what it stored.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use parking_lot::Mutex;

use super::{Clustering, new_key};
use crate::Result;
use crate::engine::{Dialect, Engine};
use crate::prune::InlinedRows;
use crate::spec::file_names::Mark;
use crate::spec::options::Options;
use crate::spec::*;
use crate::state::PendingFiles;

const DEFAULT_ROW_GROUP: u64 = 122_880;

/// What a writer has stored so far, in order.
#[derive(Default)]
pub(crate) struct Output {
    pub files: Vec<NewFile>,
    pub inlined: Vec<(InlinedRows, Vec<(ColumnId, ColumnStats)>)>,
}

/// The instructions for storing one stream of rows, and the record of what was stored. Several threads may use it at
/// once.
///
/// The engine either [inlines](Self::inline) the rows, or writes files between [`Self::begin_file`] and
/// [`Self::end_file`]. Nothing is part of the table until the writer is handed back to its transaction.
pub struct Writer {
    /// The table that gets the rows.
    pub table: Arc<Table>,
    /// The name of the table's schema.
    pub schema: SchemaName,
    /// Why they are written, which decides the internal columns that they bring.
    pub origin: Origin,
    /// The columns of the stream: the table's, then internal ones, then any that only serve expressions.
    pub columns: Vec<Column>,
    /// How many of `columns`, from the first, are written.
    pub stored_columns: usize,
    /// What expressions call each column, which may have been renamed since the rows were written.
    pub aliases: Vec<String>,
    /// SQL for each partition key.
    pub partition_by: Vec<String>,
    /// The order of the rows within each partition. If it is empty, they keep the order in which they come.
    pub sort_by: Vec<SortKey>,
    /// Options of DuckDB's Parquet writer.
    pub parquet_options: Vec<(&'static str, String)>,
    /// A row group ends at this many rows.
    pub row_group_rows: u64,
    /// It also ends at this many bytes, before encoding.
    pub row_group_bytes: u64,
    /// The size at which a new file is begun.
    pub file_bytes: u64,
    /// Whether each thread writes files of its own, in no common order.
    pub per_thread: bool,
    /// A stream of at most this many rows is offered for inlining.
    pub inline_limit: u64,
    /// Whether `sort_by` also holds for rows that are inlined.
    pub sorts_inlined: bool,
    /// That of the catalog, which decides the cells that inlined values become.
    pub dialect: Dialect,
    pub(super) version: FormatVersion,
    /// Takes the place of partition and sort keys.
    pub clustering: Option<Clustering>,
    /// The table that the rows are copied from, if its columns match those of `table` by position and not by id.
    pub source: Option<Arc<Table>>,
    /// The indexes of the columns that copied rows get new values in, and how those are made.
    pub(super) recomputed: Vec<(usize, Formula)>,
    met_row_ids: AtomicBool,
    /// The table's columns as the rows have them, which may be as of an earlier snapshot.
    pub(crate) row_columns: Arc<Vec<Column>>,
    pub(crate) partitioning: Option<Partitioning>,
    /// The partition of all rows, and its directory, when files are compacted.
    pub(crate) destination: Option<(Option<Arc<Partition>>, String)>,
    pub(super) partition_directories: bool,
    pub(super) encryption_key: Option<Box<str>>,
    pub(super) mark: Option<Mark>,
    pub(super) pending: Arc<PendingFiles>,
    pub(super) output: Mutex<Output>,
}

/// What a writer takes from the lake and its transaction.
pub(crate) struct WriterSetup<'a> {
    pub engine: &'a dyn Engine,
    pub options: &'a Options,
    /// The name of the table's schema.
    pub schema: SchemaName,
    pub dialect: Dialect,
    pub version: FormatVersion,
    pub encrypted: bool,
    /// Zero if the rows cannot be inlined.
    pub inline_limit: u64,
    pub file_bytes: u64,
    pub mark: Option<Mark>,
    pub pending: Arc<PendingFiles>,
}

impl Writer {
    /// Writes rows with `row_columns` and then the `internal` ones. Fails if an option of the table cannot be read.
    pub(crate) fn new(
        setup: WriterSetup<'_>,
        table: &Arc<Table>,
        origin: Origin,
        row_columns: Arc<Vec<Column>>,
        internal: &[ColumnId],
    ) -> Result<Self> {
        let options = setup.options;
        let flag = |name, default| Ok(options.parsed(name, table)?.unwrap_or(default));
        let number = |name, default| Ok(options.parsed(name, table)?.unwrap_or(default));
        let sorts_inlined = flag("sort_on_insert", true)?;
        // Rows that overflow the inlining limit are flushed, in effect, and a flush always sorts.
        let sorts = !origin.adds_rows() || sorts_inlined || setup.inline_limit > 0;
        let sort_by = if sorts { table.sort_keys.clone() } else { Vec::new() };

        let mut columns = Vec::clone(&row_columns);
        columns.extend(internal.iter().copied().map(internal_column));
        let stored_columns = columns.len();
        if origin == Origin::Flush {
            columns.push(Column::new(DELETED_AT, "", Type::Int64));
        }
        if !sort_by.is_empty() {
            // A sort key may mention a column that was added after the rows were written.
            let is_newer = |column: &&Column| !row_columns.iter().any(|old| old.id == column.id);
            columns.extend(table.columns.iter().filter(is_newer).cloned());
        }
        let aliases = columns.iter().map(|column| Self::alias(table, column.id)).collect();

        let mut writer = Self {
            table: table.clone(),
            schema: setup.schema,
            origin,
            columns,
            stored_columns,
            aliases,
            partition_by: Vec::new(),
            sort_by,
            parquet_options: parquet_options(options, table),
            row_group_rows: number("parquet_row_group_size", DEFAULT_ROW_GROUP)?,
            row_group_bytes: number("parquet_row_group_size_bytes", u64::MAX)?,
            file_bytes: setup.file_bytes,
            per_thread: origin.adds_rows() && flag("per_thread_output", false)?,
            inline_limit: setup.inline_limit,
            sorts_inlined,
            dialect: setup.dialect,
            version: setup.version,
            clustering: None,
            source: None,
            recomputed: Vec::new(),
            met_row_ids: false.into(),
            row_columns,
            partitioning: None,
            destination: None,
            partition_directories: flag("hive_file_pattern", !setup.encrypted)?,
            encryption_key: setup.encrypted.then(|| new_key(setup.engine)).transpose()?,
            mark: setup.mark,
            pending: setup.pending,
            output: Mutex::default(),
        };
        if origin.adds_rows() {
            writer.partition(table.partitioning.clone());
        }
        Ok(writer)
    }

    /// A column's present name, or a made-up one if the table does not have it.
    pub(crate) fn alias(table: &Table, id: ColumnId) -> String {
        let current = table.columns.iter().find(|current| current.id == id);
        current.map_or_else(|| format!("_ducklake_column_{id}"), |current| current.name.clone())
    }

    /// Has no effect unless the rows have every column of the keys.
    pub(crate) fn partition(&mut self, partitioning: Option<Partitioning>) {
        let mut partition_by = Vec::new();
        for key in partitioning.iter().flat_map(|partitioning| &partitioning.keys) {
            let Some(index) = self.row_columns.iter().position(|column| column.id == key.column) else {
                return;
            };
            partition_by.push(key.transform.sql(&self.aliases[index]));
        }
        self.partition_by = partition_by;
        self.partitioning = partitioning;
    }

    /// Has a column of the copied rows computed from the columns of `old`, the definition that they have now.
    pub(crate) fn recompute(&mut self, column: ColumnId, formula: &Formula, old: &Table) {
        for input in formula.columns(&old.columns) {
            if !self.columns.iter().any(|known| known.id == input.id) {
                self.aliases.push(Self::alias(&self.table, input.id));
                self.columns.push(input);
            }
        }
        let index = self.columns.iter().position(|known| known.id == column);
        self.recomputed.extend(index.map(|index| (index, formula.clone())));
    }

    /// Whether the rows must keep the ids that their positions give them.
    pub(crate) fn relies_on_positions(&self) -> bool {
        !self.origin.adds_rows() && !self.columns.iter().any(|column| column.id == ROW_ID)
    }

    /// Call when one of the parts that are copied carries row ids.
    pub fn notice_row_ids(&self) {
        self.met_row_ids.store(true, Relaxed);
    }

    /// Whether the files that were written are unusable, because ids that the rows carried were left out.
    pub(crate) fn lost_row_ids(&self) -> bool {
        self.relies_on_positions() && self.met_row_ids.load(Relaxed)
    }

    pub(crate) fn written_bytes(&self) -> i64 {
        self.output.lock().files.iter().map(|new| new.file.stored.size).sum()
    }

    pub(crate) fn take_output(&self) -> Output {
        std::mem::take(&mut self.output.lock())
    }
}

fn internal_column(id: ColumnId) -> Column {
    let name = if id == ROW_ID { ROW_ID_NAME } else { SNAPSHOT_ID_NAME };
    Column::new(id, name, Type::Int64)
}

fn parquet_options(options: &Options, table: &Table) -> Vec<(&'static str, String)> {
    let codec = options.get("parquet_compression", table);
    let mut chosen = Vec::new();
    if let Some(codec) = codec {
        chosen.push(("compression", codec.to_owned()));
    }
    if let Some(version) = options.get("parquet_version", table) {
        chosen.push(("parquet_version", version.to_owned()));
    }
    if codec == Some("zstd")
        && let Some(level) = options.get("parquet_compression_level", table)
    {
        chosen.push(("compression_level", level.to_owned()));
    }
    chosen
}
