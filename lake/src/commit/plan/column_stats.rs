//! The statistics of a table's columns over all its rows. A column that has no row of them is unknown.

use std::collections::BTreeMap;

use super::Planner;
use super::stats::drops_files;
use crate::catalog::rows::TableColumnStatsRow;
use crate::catalog::stats::{TableStats, Totals};
use crate::catalog::writes::CatalogEdit;
use crate::prune::stats::{may_be_unknown, widen};
use crate::spec::*;
use crate::transaction::{Changes, TableChanges};
use crate::write::LeafValues;

type StatsByColumn = BTreeMap<ColumnId, TableColumnStats>;

/// The statistics of one new file, or of one run of inlined rows.
type AddedStats<'a> = BTreeMap<ColumnId, &'a ColumnStats>;

/// What the statistics must cover besides the rows that a commit adds.
enum EarlierRows<'a> {
    None,
    /// A column that has lost its row, or never had one, stays unknown.
    Within(&'a StatsByColumn),
    Unknown,
}

impl Planner<'_> {
    /// Returns the statistics as the commit leaves them. `kept` are the totals without the files that it drops.
    pub(super) fn plan_column_stats(
        &mut self,
        table: ObjectId,
        changes: &TableChanges,
        old: &TableStats,
        kept: Totals,
    ) -> StatsByColumn {
        let added = added_stats(changes);
        let mut new = match self.earlier_rows(changes, old, kept) {
            EarlierRows::None if added.is_empty() && old.totals.is_some() => without_values(&changes.table),
            EarlierRows::None => of_first_rows(&changes.table, &added),
            EarlierRows::Within(stats) => widened(&changes.table, stats.clone(), &added),
            EarlierRows::Unknown => StatsByColumn::new(),
        };
        // NULL bounds would do for the extension for DuckDB 2, but that for 1.5 fills them from its next insert.
        new.retain(|column, _| !self.skips_bounds(changes.table.id, *column) || !may_add_values(&added, *column));
        self.store_column_stats(table, &old.columns, &new);
        new
    }

    pub(super) fn skips_bounds(&self, table: ObjectId, column: ColumnId) -> bool {
        let skipped = self.facts.unbounded.get(&table);
        skipped.is_some_and(|columns| columns.contains(&column))
    }

    /// In a 1.0 lake, the statistics go on covering the rows of dropped files: see
    /// [`spare_rows`](crate::catalog::stats::spare_rows).
    fn earlier_rows<'a>(&self, changes: &TableChanges, old: &'a TableStats, kept: Totals) -> EarlierRows<'a> {
        if old.totals.is_none() {
            return EarlierRows::None;
        }
        if self.facts.version < FormatVersion::V1_1 {
            return EarlierRows::Within(&old.columns);
        }
        if kept.record_count == 0 && kept.file_size_bytes == 0 {
            EarlierRows::None
        } else if drops_files(changes) {
            // The count may now be that of the live rows, and the bounds those of dropped ones.
            EarlierRows::Unknown
        } else {
            EarlierRows::Within(&old.columns)
        }
    }

    fn store_column_stats(&mut self, table: ObjectId, old: &StatsByColumn, new: &StatsByColumn) {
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

    /// Gives each column that an alteration adds the statistics of its default, which all older rows have.
    ///
    /// Not in a 1.0 lake, where the extension for DuckDB 1.5 may go on with the statistics that it has cached, and not if
    /// the commit also changes rows, since they may then be the ones that had the default.
    pub(super) fn plan_stats_of_added_columns(&mut self, before: Option<&Table>, table: &Table, changes: &Changes) {
        let Some(before) = before else { return };
        if self.facts.version < FormatVersion::V1_1 || changes.tables.contains_key(&table.id) {
            return;
        }
        let Some(stats) = self.stats.get_mut(&table.id) else {
            return;
        };
        if stats.totals.is_none_or(|totals| totals.record_count <= 0) {
            return;
        }
        for column in &table.columns {
            let is_new = column.id >= before.next_column_id && !stats.columns.contains_key(&column.id);
            if is_new
                && key::has_bounds(column.ty)
                && column.former_types.is_empty()
                && let Some(row) = stats_of_default(table, column).and_then(|default| widen(column, None, &default))
            {
                let stored = column_stats_row(table.id, column.id, &row);
                self.rows.table_column_stats.push(stored);
                stats.columns.insert(column.id, row);
            }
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
        min_is_exact: stats.min.as_ref().map(|_| stats.exact.min),
        max_is_exact: stats.max.as_ref().map(|_| stats.exact.max),
    }
}

/// For a table that has lost all rows. GEOMETRY and VARIANT have no agreed way to say that.
fn without_values(table: &Table) -> StatsByColumn {
    let plain = leaves(&table.columns).filter(|column| !matches!(column.ty, Type::Geometry | Type::Variant));
    let empty = |column: &Column| TableColumnStats {
        contains_null: Some(false),
        contains_nan: column.ty.is_float().then_some(false),
        ..TableColumnStats::default()
    };
    plain.map(|column| (column.id, empty(column))).collect()
}

fn of_first_rows(table: &Table, added: &[AddedStats<'_>]) -> StatsByColumn {
    let stats = |column: &Column| Some((column.id, widened_column(table, column, None, added)?));
    leaves(&table.columns).filter_map(stats).collect()
}

/// Absent bounds may be unknown ones, or have been reset while older snapshots still have rows. So no insert fills them in.
fn widened(table: &Table, mut rows: StatsByColumn, added: &[AddedStats<'_>]) -> StatsByColumn {
    if !added.is_empty() {
        // A rival has added these columns, and the new rows have defaults there that we do not know.
        rows.retain(|column, _| *column < table.next_column_id);
    }
    for column in leaves(&table.columns) {
        let Some(row) = rows.remove(&column.id) else { continue };
        if may_be_unknown(column, &row) && may_add_values(added, column.id) {
            continue;
        }
        if let Some(row) = widened_column(table, column, Some(row), added) {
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

fn may_add_values(added: &[AddedStats<'_>], column: ColumnId) -> bool {
    let has_only_nulls = |part: &AddedStats<'_>| part.get(&column).is_some_and(|stats| stats.value_count == Some(0));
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
