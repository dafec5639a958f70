//! Inlined rows in memory, with the ranges of their columns.

use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Arc, OnceLock};

use crate::spec::{Column, Deletes, Opaque, SnapshotId, Value};

/// The most rows in one run, which is also what the engine handles at a time.
pub const RUN_LENGTH: usize = 2048;

/// An unchanging run of rows from one inlined table, or from one statement of the current transaction.
#[derive(Debug)]
pub struct InlinedRows {
    /// Negative and unique in the process, so that it differs from every file id.
    pub key: i64,
    pub table_name: Arc<str>,
    pub columns: Arc<Vec<Column>>,
    pub row_ids: Vec<i64>,
    pub inserted_at: Vec<SnapshotId>,
    /// For each column, a cell per row: a text form, the bytes of a BLOB, or a native value.
    pub cells: Vec<Vec<Value>>,
    /// The engine keeps the decoded rows here.
    pub decoded: OnceLock<Opaque>,
    pub(crate) ranges: crate::prune::RangeCache,
}

impl InlinedRows {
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
        }
    }

    pub fn push(&mut self, row_id: i64, inserted_at: SnapshotId, cells: impl IntoIterator<Item = Value>) {
        self.row_ids.push(row_id);
        self.inserted_at.push(inserted_at);
        self.cells
            .iter_mut()
            .zip(cells)
            .for_each(|(column, cell)| column.push(cell));
    }

    pub fn row(&self, index: usize) -> impl Iterator<Item = Value> {
        self.cells.iter().map(move |column| column[index].clone())
    }

    pub fn is_committed(&self) -> bool {
        self.inserted_at.first() != Some(&crate::spec::UNCOMMITTED)
    }

    pub fn len(&self) -> usize {
        self.row_ids.len()
    }

    pub fn is_empty(&self) -> bool {
        self.row_ids.is_empty()
    }
}

/// Inlined rows and their deletions. A position is an index into the run.
#[derive(Clone, Debug)]
pub struct InlinedRun {
    pub rows: Arc<InlinedRows>,
    pub deletes: Arc<Deletes>,
}

impl InlinedRun {
    /// Each row's index, and the snapshot that deleted it.
    pub fn history(&self) -> impl Iterator<Item = (usize, Option<SnapshotId>)> {
        let mut deleted_at = self.deletes.lookup_from(0);
        (0..self.rows.len()).map(move |index| (index, deleted_at(index as i64)))
    }
}
