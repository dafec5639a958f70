//! Inlined rows in memory, with the ranges of their columns.

use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Arc, OnceLock};

use super::RangeCache;
use crate::spec::{Column, Deletes, Opaque, SnapshotId, UNCOMMITTED, Value};

/// The most rows in one run, which is also what the engine handles at a time.
pub const RUN_LENGTH: usize = 2048;

/// An unchanging run of rows from one inlined table, or from one statement of the current transaction.
#[derive(Debug)]
pub struct InlinedRows {
    /// Negative and unique in the process, so that it differs from every file id.
    pub key: i64,
    /// The inlined table that holds the rows, which a scan shows as their `filename`.
    pub table_name: Arc<str>,
    /// Those that the rows were stored with, which need not be the table's present ones.
    pub columns: Arc<Vec<Column>>,
    /// One for each row.
    pub row_ids: Vec<i64>,
    /// One for each row. Either all are [`UNCOMMITTED`] or none is.
    pub inserted_at: Vec<SnapshotId>,
    /// For each column, a cell per row: a text form, the bytes of a BLOB, or a native value.
    pub cells: Vec<Vec<Value>>,
    /// The engine keeps the decoded rows here.
    pub decoded: OnceLock<Opaque>,
    pub(crate) ranges: RangeCache,
    /// The indexes of its keys, each after the signature of its terms.
    pub(crate) key_indexes: parking_lot::Mutex<Vec<(u64, Arc<[u64]>)>>,
}

impl InlinedRows {
    /// A run without rows, under a new key. Fill it before it is shared: what is derived from its rows is kept.
    pub fn new(table_name: Arc<str>, columns: Arc<Vec<Column>>) -> Self {
        static NEXT_KEY: AtomicI64 = AtomicI64::new(-1);
        Self {
            key: NEXT_KEY.fetch_sub(1, Ordering::Relaxed),
            table_name,
            cells: vec![Vec::new(); columns.len()],
            columns,
            row_ids: Vec::new(),
            inserted_at: Vec::new(),
            decoded: OnceLock::new(),
            ranges: Default::default(),
            key_indexes: Default::default(),
        }
    }

    /// Appends a row. There must be one cell for each column.
    pub fn push(&mut self, row_id: i64, inserted_at: SnapshotId, cells: impl IntoIterator<Item = Value>) {
        self.row_ids.push(row_id);
        self.inserted_at.push(inserted_at);
        for (column, cell) in self.cells.iter_mut().zip(cells) {
            column.push(cell);
        }
    }

    /// Copies of a row's cells, in the order of the columns. The row must exist.
    pub fn row(&self, index: usize) -> impl Iterator<Item = Value> {
        self.cells.iter().map(move |column| column[index].clone())
    }

    /// A row's id and the snapshot that inserted it, which together name it in any run. The row must exist.
    pub fn name_of(&self, index: usize) -> (i64, SnapshotId) {
        (self.row_ids[index], self.inserted_at[index])
    }

    /// Whether the rows come from the catalog and not from the current transaction.
    pub fn is_committed(&self) -> bool {
        self.inserted_at.first() != Some(&UNCOMMITTED)
    }

    /// Deleted rows count too.
    pub fn len(&self) -> usize {
        self.row_ids.len()
    }

    /// Whether it has no rows, deleted or not.
    pub fn is_empty(&self) -> bool {
        self.row_ids.is_empty()
    }
}

/// Inlined rows and their deletions. A position is an index into the run.
#[derive(Clone, Debug)]
pub struct InlinedRun {
    /// Runs of successive snapshots share them.
    pub rows: Arc<InlinedRows>,
    /// They may include deletions after the snapshot that is being read.
    pub deletes: Arc<Deletes>,
}

impl InlinedRun {
    /// Each row's index, and the snapshot that deleted it.
    pub fn history(&self) -> impl Iterator<Item = (usize, Option<SnapshotId>)> {
        let mut deleted_at = self.deletes.lookup_from(0);
        (0..self.rows.len()).map(move |index| (index, deleted_at(index as i64)))
    }
}
