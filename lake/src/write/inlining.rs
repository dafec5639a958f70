//! Keeps a writer's few rows for the catalog instead of a file.

use super::Writer;
use crate::catalog::{FromValue, inlined};
use crate::prune::{InlinedRows, InlinedRun, RUN_LENGTH, stats};
use crate::spec::{
    Column, ColumnId, ColumnStats, Exactness, Origin, Type, UNCOMMITTED, Value, find_by_id, stored_as_text, walk,
};

/// What a scan shows as the `filename` of inlined rows that are not committed.
const LOCAL_TABLE_NAME: &str = "__ducklake_inlined_transaction_local_data";

impl Writer {
    /// Whether rows that take this much of the engine's memory are small enough to be inlined. Every reader of the table
    /// would hold them, several times over.
    pub fn is_small(&self, rows: usize, bytes: usize) -> bool {
        const OF_ALL_ROWS: usize = 1 << 20;
        const OF_EACH_ROW: usize = 4 << 10;
        // The engine has a vector for each column, however few rows there are.
        const OF_EACH_VECTOR: usize = 64 << 10;
        let vectors = walk(&self.row_columns).count() * rows.div_ceil(RUN_LENGTH);
        bytes <= OF_ALL_ROWS + rows * OF_EACH_ROW + vectors * OF_EACH_VECTOR
    }

    /// Whether the catalog would give these rows back as they are. If not, they must go to a file.
    pub fn accepts(&self, offer: &InlineCells) -> bool {
        let mut columns = self.row_columns.iter().zip(&offer.cells);
        columns.all(|(column, cells)| {
            cells
                .iter()
                .all(|cell| inlined::can_store(self.dialect, self.version, column, cell))
        })
    }

    /// Takes at most [`RUN_LENGTH`] rows that it [accepts](Self::accepts). Call it again for more.
    pub fn inline(&self, mut offer: InlineCells) {
        let mut internal_cells = offer.cells.split_off(self.row_columns.len());
        let count = offer.cells.first().map_or(0, Vec::len);
        let mut rows = InlinedRows::new(LOCAL_TABLE_NAME.into(), self.row_columns.clone());
        // Updated rows bring their ids. New ones get theirs from the transaction.
        rows.row_ids = match internal_cells.pop() {
            Some(ids) => ids.into_iter().map(|id| i64::from_value(id).unwrap_or(0)).collect(),
            None => vec![0; count],
        };
        rows.inserted_at = vec![UNCOMMITTED; count];
        rows.cells = offer.cells;
        let mut stats = Vec::new();
        for (column, cells) in self.row_columns.iter().zip(&rows.cells) {
            if column.children.is_empty() && !offer.leaves.iter().any(|leaf| leaf.id == column.id) {
                stats.push((column.id, stats::from_cells(column, cells)));
            }
        }
        for leaf in &offer.leaves {
            if let Some(column) = find_by_id(&self.row_columns, leaf.id) {
                stats.push((leaf.id, leaf.summary(column)));
            }
        }
        self.output.lock().inlined.push((rows, stats));
    }
}

/// Rows that the engine offers for inlining.
pub struct InlineCells {
    /// For each stored column, a cell per row.
    pub cells: Vec<Vec<Value>>,
    /// The same rows by leaf, for their statistics. A column of numbers, times or text can do without.
    pub leaves: Vec<LeafValues>,
}

/// The text forms of one leaf's values.
pub struct LeafValues {
    /// That of a column, or of a field at any depth.
    pub id: ColumnId,
    /// With one NULL for a parent that is NULL or empty.
    pub values: Vec<Option<String>>,
    /// The least and the greatest, in the engine's order.
    pub extremes: Option<(String, String)>,
}

impl LeafValues {
    /// The bounds of inlined rows are plain text forms, also for types whose files have another form or none.
    pub(crate) fn summary(&self, column: &Column) -> ColumnStats {
        let mut stats = stats::from_values(column, &self.values);
        let has_text_bounds = stored_as_text(column.ty) || matches!(column.ty, Type::Boolean | Type::Blob);
        if has_text_bounds && let Some((min, max)) = &self.extremes {
            let is_short = min.len().max(max.len()) <= stats::MAX_BOUND_BYTES;
            // A BLOB's text form could be taken for the hex digits of another.
            let is_ambiguous = |text: &str| column.ty == Type::Blob && hex::decode(text).is_ok();
            if is_short && !is_ambiguous(min) && !is_ambiguous(max) {
                stats.min = Some(min.clone());
                stats.max = Some(max.clone());
                stats.exact = Exactness::BOTH;
            }
        }
        stats
    }
}

/// Inlined rows that are not committed yet.
#[derive(Clone, Debug)]
pub struct NewRows {
    /// As a scan in the same transaction reads them.
    pub run: InlinedRun,
    /// An insert or an update.
    pub origin: Origin,
    /// For each leaf. They widen the table's statistics at the commit.
    pub stats: Vec<(ColumnId, ColumnStats)>,
}
