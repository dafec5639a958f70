//! The statistics of whole tables. We prune only by those of files, but the official extension trusts these.

use std::collections::BTreeMap;

use super::Planner;
use crate::catalog::rows::{TableColumnStatsRow, TableStatsRow};
use crate::catalog::stats::{SPARE_ROW, TableStats, Totals};
use crate::catalog::writes::CatalogEdit;
use crate::prune::stats::{may_be_unknown, widen};
use crate::spec::*;
use crate::transaction::TableChanges;
use crate::write::LeafValues;

/// A column without an entry is unknown.
type StatsByColumn = BTreeMap<ColumnId, TableColumnStats>;

/// The statistics of one new file, or of one run of inlined rows.
type AddedStats<'a> = BTreeMap<ColumnId, &'a ColumnStats>;

/// Whether a plan for the changes needs the table's present statistics.
pub fn changes_stats(changes: &TableChanges) -> bool {
    widens_stats(changes) || drops_files(changes)
}

/// Whether the changes delete every row of some committed file.
pub fn drops_files(changes: &TableChanges) -> bool {
    dropped_files(changes).next().is_some()
}

pub(super) fn widens_stats(changes: &TableChanges) -> bool {
    !changes.files.is_empty() || changes.adds_rows() || changes.inherits_row_ids()
}

fn dropped_files(changes: &TableChanges) -> impl Iterator<Item = &DataFile> {
    let whole = changes.deletions.values().filter(|deletion| deletion.is_whole);
    let files = whole.filter_map(|deletion| deletion.part.file());
    files.map(|file| &**file).filter(|file| !file.id.is_local())
}

impl Planner<'_> {
    /// Returns the first row id that the commit may assign in the table.
    pub(super) fn plan_stats(&mut self, changes: &TableChanges) -> i64 {
        if !changes_stats(changes) {
            return 0;
        }
        let table = self.ids.object(changes.table.id);
        let old = self.stats.remove(&table).unwrap_or_default();
        let old_totals = old.totals.unwrap_or_default();
        let totals = with_added(changes, self.without_dropped(changes, old_totals));
        let row = TableStatsRow {
            table_id: table,
            record_count: totals.record_count,
            next_row_id: totals.next_row_id,
            file_size_bytes: totals.file_size_bytes,
        };
        if old.totals.is_none() {
            self.rows.table_stats.push(row);
        } else if totals != old_totals {
            self.edits.push(CatalogEdit::UpdateTableStats(row));
        }
        let columns = widened_columns(changes, &old);
        self.plan_column_stats(table, &old.columns, &columns);
        let new = TableStats {
            totals: Some(totals),
            columns,
            ..old
        };
        self.stats.insert(table, new);
        old_totals.next_row_id
    }

    fn without_dropped(&self, changes: &TableChanges, mut totals: Totals) -> Totals {
        if !drops_files(changes) {
            return totals;
        }
        if self.facts.emptied.contains(&changes.table.id) {
            totals.record_count = SPARE_ROW;
            totals.file_size_bytes = 0;
            return totals;
        }
        totals.record_count = totals.record_count.saturating_add(SPARE_ROW);
        for file in dropped_files(changes) {
            totals.record_count = totals.record_count.saturating_sub(file.record_count).max(0);
            totals.file_size_bytes = totals.file_size_bytes.saturating_sub(file.stored.size).max(0);
        }
        totals
    }

    fn plan_column_stats(&mut self, table: ObjectId, old: &StatsByColumn, new: &StatsByColumn) {
        let unknown = old.keys().filter(|column| !new.contains_key(column));
        let columns: Vec<ColumnId> = unknown.copied().collect();
        if !columns.is_empty() {
            self.edits.push(CatalogEdit::RemoveColumnStats { table, columns });
        }
        let mut rows = Vec::new();
        for (column, stats) in new {
            let row = |stats| column_stats_row(table, *column, stats);
            match old.get(column) {
                None => self.rows.table_column_stats.push(row(stats)),
                Some(stored) if stored != stats => rows.push((row(stored), row(stats))),
                Some(_) => {}
            }
        }
        if !rows.is_empty() {
            self.edits.push(CatalogEdit::UpdateColumnStats { table, rows });
        }
    }

    /// Removes the statistics that an alteration makes untrue.
    pub(super) fn forget_unsound_stats(&mut self, before: Option<&Table>, table: &Table) {
        let Some(before) = before else { return };
        let unsound = leaves(&table.columns).filter(|column| has_unsound_stats(before, column));
        let columns: Vec<ColumnId> = unsound.map(|column| column.id).collect();
        if columns.is_empty() {
            return;
        }
        if let Some(stats) = self.stats.get_mut(&table.id) {
            stats.columns.retain(|column, _| !columns.contains(column));
        }
        self.edits.push(CatalogEdit::RemoveColumnStats {
            table: table.id,
            columns,
        });
        self.forgot_stats = true;
    }
}

fn has_unsound_stats(before: &Table, column: &Column) -> bool {
    match find_by_id(&before.columns, column.id) {
        // Bounds are text, which the official extension reads in the new type. For some changes that gives other values.
        Some(old) => {
            let is_promoted = old.ty != column.ty && !column.former_types.is_empty();
            is_promoted && (old.ty == Type::Float32 || matches!(column.ty, Type::Json | Type::Variant))
        }
        // Nobody kept up the bounds of a restored column while it was dropped.
        None => column.id < before.next_column_id,
    }
}

fn column_stats_row(table: ObjectId, column: ColumnId, stats: &TableColumnStats) -> TableColumnStatsRow {
    TableColumnStatsRow {
        table_id: table,
        column_id: column,
        contains_null: stats.contains_null,
        contains_nan: stats.contains_nan,
        min_value: stats.min.clone(),
        max_value: stats.max.clone(),
        extra_stats: stats.extra.clone(),
        min_is_exact: None,
        max_is_exact: None,
    }
}

/// Rows that the transaction deleted again still count: the official extension takes the bounds for exact when the
/// count equals that of the live rows.
fn with_added(changes: &TableChanges, mut totals: Totals) -> Totals {
    totals.next_row_id += changes.row_ids;
    for new in &changes.files {
        if new.origin.adds_rows() {
            totals.record_count += new.file.record_count;
        }
        if new.origin.adds_rows() || new.origin == Origin::Flush {
            totals.file_size_bytes += new.file.stored.size;
        }
    }
    for new in &changes.inlined {
        totals.record_count += new.run.rows.len() as i64;
    }
    totals
}

/// The columns' statistics after the transaction's inserts. A column that has lost its row, or never had one, is
/// unknown for good.
fn widened_columns(changes: &TableChanges, old: &TableStats) -> StatsByColumn {
    let added = added_stats(changes);
    let is_first_insert = old.totals.is_none();
    let had_rows = old.totals.is_some_and(|totals| totals.record_count > 0);
    let mut rows = if is_first_insert {
        StatsByColumn::new()
    } else {
        old.columns.clone()
    };
    for column in leaves(&changes.table.columns) {
        let row = rows.remove(&column.id);
        let stays_unknown = match &row {
            None => !is_first_insert,
            Some(row) => had_rows && may_be_unknown(column, row) && may_add_values(&added, column),
        };
        if !stays_unknown && let Some(row) = widened_column(&changes.table, column, row, &added) {
            rows.insert(column.id, row);
        }
    }
    rows
}

fn added_stats(changes: &TableChanges) -> Vec<AddedStats<'_>> {
    let files = changes.files.iter().filter(|new| new.origin.adds_rows());
    let of_files = files.map(|new| &new.stats);
    let of_inlined = changes.inlined.iter().map(|new| &new.stats);
    let all = of_files.chain(of_inlined);
    all.map(|part| part.iter().map(|(id, stats)| (*id, stats)).collect())
        .collect()
}

fn may_add_values(added: &[AddedStats<'_>], column: &Column) -> bool {
    let has_only_nulls = |part: &AddedStats<'_>| part.get(&column.id).is_some_and(|stats| stats.value_count == Some(0));
    !added.iter().all(has_only_nulls)
}

/// `row` is absent for the table's first rows, and the result if the statistics are unknown.
fn widened_column(
    table: &Table,
    column: &Column,
    mut row: Option<TableColumnStats>,
    added: &[AddedStats<'_>],
) -> Option<TableColumnStats> {
    for part in added {
        let stats = match part.get(&column.id) {
            Some(stats) => *stats,
            None => &stats_of_default(table, column)?,
        };
        row = Some(widen(column, row.as_ref(), stats)?);
    }
    row
}

/// Rows that were written before the transaction added a column hold its default. For a nested field that is unknown,
/// since its parent may be NULL.
fn stats_of_default(table: &Table, column: &Column) -> Option<ColumnStats> {
    if !table.columns.iter().any(|top_level| top_level.id == column.id) {
        return None;
    }
    let values = LeafValues {
        id: column.id,
        values: vec![column.initial_default.clone()],
        extremes: column.initial_default.clone().map(|text| (text.clone(), text)),
    };
    Some(values.summary(column))
}
