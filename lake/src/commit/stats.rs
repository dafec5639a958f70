//! Keeps the statistics of whole tables. We read only those of files, but the official extension trusts these.

use std::collections::BTreeMap;

use super::Attempt;
use crate::catalog::id_list;
use crate::catalog::stats::{SPARE_ROW, TableStats, Totals};
use crate::prune::InlinedRun;
use crate::prune::stats::{may_be_unknown, widen};
use crate::spec::*;
use crate::transaction::{Context, TableChanges};
use crate::write::LeafValues;
use crate::{Result, values};

pub fn are_widened_by(changes: &TableChanges) -> bool {
    !changes.files.is_empty() || changes.adds_rows() || changes.inherits_row_ids()
}

pub fn are_changed_by(changes: &TableChanges) -> bool {
    are_widened_by(changes) || dropped_files(changes).next().is_some()
}

/// The committed files of which no row is left.
fn dropped_files(changes: &TableChanges) -> impl Iterator<Item = &DataFile> {
    let whole = changes.deletions.values().filter(|deletion| deletion.is_whole);
    whole
        .filter_map(|deletion| deletion.part.file())
        .map(|file| &**file)
        .filter(|file| !file.id.is_local())
}

/// The totals without the files that the transaction drops. It conflicts with any rival's insert, so its view is whole.
fn without_dropped(context: Context<'_>, changes: &TableChanges, old: Totals) -> Result<Totals> {
    if dropped_files(changes).next().is_none() {
        return Ok(old);
    }
    let start = context.start()?.id;
    let keeps_file = |file: &DataFile| {
        file.lifetime.contains(start)
            && !changes
                .deletions
                .get(&file.id.0)
                .is_some_and(|deletion| deletion.is_whole)
    };
    let keeps_rows = |run: &InlinedRun| {
        let live = run
            .history()
            .filter(|(_, deleted)| deleted.is_none_or(|at| at > start))
            .count();
        let deletion = changes.deletions.get(&run.rows.key);
        live > deletion.map_or(0, |deletion| deletion.positions.len())
    };
    let is_emptied = changes.examined
        && context
            .reader()
            .view_of(&changes.table)?
            .is_some_and(|data| !data.files().any(|file| keeps_file(file)) && !data.inlined.iter().any(keeps_rows));
    if is_emptied {
        return Ok(Totals {
            record_count: SPARE_ROW,
            file_size_bytes: 0,
            ..old
        });
    }
    let less = |total: i64, part: i64| total.saturating_sub(part).max(0);
    Ok(dropped_files(changes).fold(
        Totals {
            record_count: old.record_count.saturating_add(SPARE_ROW),
            ..old
        },
        |totals, file| Totals {
            record_count: less(totals.record_count, file.record_count),
            file_size_bytes: less(totals.file_size_bytes, file.stored.size),
            ..totals
        },
    ))
}

/// The rows of `ducklake_table_column_stats` after the transaction's inserts. A column that has lost its row, or never
/// had one, is unknown for good.
fn widened(changes: &TableChanges, stats: &TableStats) -> BTreeMap<ColumnId, TableColumnStats> {
    let old = stats.totals.map(|_| &stats.columns);
    let had_rows = stats.totals.is_some_and(|totals| totals.record_count > 0);
    let files = changes
        .files
        .iter()
        .filter(|new| new.origin.adds_rows())
        .map(|new| &new.stats);
    let added: Vec<BTreeMap<_, _>> = files
        .chain(changes.inlined.iter().map(|new| &new.stats))
        .map(|stats| stats.iter().map(|(id, stats)| (*id, stats)).collect())
        .collect();
    let mut rows = old.cloned().unwrap_or_default();
    for column in leaves(&changes.table.columns) {
        let row = rows.remove(&column.id);
        if old.is_some() && row.is_none() {
            continue;
        }
        let gets_values = || {
            added
                .iter()
                .any(|stats| stats.get(&column.id).is_none_or(|stats| stats.value_count != Some(0)))
        };
        if had_rows && row.as_ref().is_some_and(|row| may_be_unknown(column, row)) && gets_values() {
            continue;
        }
        let step = |row: Option<TableColumnStats>, stats: &BTreeMap<ColumnId, &ColumnStats>| {
            // Rows that were written before this transaction added the column hold its default.
            let is_top_level = changes.table.columns.iter().any(|top| top.id == column.id);
            let extremes = column.initial_default.clone().map(|text| (text.clone(), text));
            let default = || {
                LeafValues {
                    id: column.id,
                    values: vec![column.initial_default.clone()],
                    extremes,
                }
                .summary(column)
            };
            let added = stats
                .get(&column.id)
                .map(|stats| ColumnStats::clone(stats))
                .or_else(|| is_top_level.then(default))?;
            widen(column, row.as_ref(), &added).map(Some)
        };
        rows.extend(added.iter().try_fold(row, step).flatten().map(|row| (column.id, row)));
    }
    rows
}

fn fields(row: &TableColumnStats) -> Vec<Value> {
    values![
        row.contains_null,
        row.contains_nan,
        row.min.as_ref(),
        row.max.as_ref(),
        row.extra.as_ref()
    ]
}

impl Attempt {
    /// Returns the first row id that the commit may assign.
    pub(super) fn write_stats(&mut self, context: Context<'_>, changes: &TableChanges) -> Result<i64> {
        if !are_changed_by(changes) {
            return Ok(0);
        }
        let id = self.object_id(changes.table.id);
        let mut stats = self.stats.remove(&id).unwrap_or_default();
        let old = stats.totals.unwrap_or_default();
        let kept = without_dropped(context, changes, old)?;
        // Rows that the transaction deleted again still count: the official extension takes the bounds for exact when
        // this count equals that of the live rows.
        let file_rows = changes
            .files
            .iter()
            .filter(|new| new.origin.adds_rows())
            .map(|new| new.file.record_count);
        let grown = changes
            .files
            .iter()
            .filter(|new| new.origin.adds_rows() || new.origin == crate::spec::Origin::Flush);
        let totals = Totals {
            record_count: kept.record_count
                + file_rows
                    .chain(changes.inlined.iter().map(|new| new.run.rows.len() as i64))
                    .sum::<i64>(),
            next_row_id: old.next_row_id + changes.row_ids,
            file_size_bytes: kept.file_size_bytes + grown.map(|new| new.file.stored.size).sum::<i64>(),
        };
        let row = values![id, totals.record_count, totals.next_row_id, totals.file_size_bytes];
        if stats.totals.is_none() {
            self.batch.insert("ducklake_table_stats", row);
        } else if totals != old {
            let sql = format!(
                "UPDATE {}ducklake_table_stats SET record_count = $2, next_row_id = $3, file_size_bytes = $4 WHERE table_id = $1",
                self.prefix
            );
            self.batch.execute(sql, row);
        }
        let columns = widened(changes, &stats);
        self.write_column_stats(id, &stats.columns, &columns);
        (stats.totals, stats.columns) = (Some(totals), columns);
        self.stats.insert(id, stats);
        Ok(old.next_row_id)
    }

    fn write_column_stats(
        &mut self,
        table: ObjectId,
        old: &BTreeMap<ColumnId, TableColumnStats>,
        new: &BTreeMap<ColumnId, TableColumnStats>,
    ) {
        let unknown: Vec<_> = old.keys().filter(|column| !new.contains_key(column)).collect();
        if !unknown.is_empty() {
            self.remove(
                "table_column_stats",
                &format!("table_id = {table} AND column_id IN ({})", id_list(unknown)),
            );
        }
        for (column, row) in new.iter().filter(|(column, _)| !old.contains_key(column)) {
            self.batch.insert(
                "ducklake_table_column_stats",
                [values![table, *column], fields(row)].concat(),
            );
        }
        let changed: Vec<_> = new
            .iter()
            .filter(|(column, row)| old.get(column).is_some_and(|old| old != *row))
            .collect();
        for changed in changed.chunks(50) {
            self.update_column_stats(table, old, changed);
        }
    }

    /// One statement for many columns, which sets only the fields that differ in any of them.
    fn update_column_stats(
        &mut self,
        table: ObjectId,
        old: &BTreeMap<ColumnId, TableColumnStats>,
        changed: &[(&ColumnId, &TableColumnStats)],
    ) {
        let mut parameters = values![table];
        let mut assignments = Vec::new();
        for (index, name) in ["contains_null", "contains_nan", "min_value", "max_value", "extra_stats"]
            .into_iter()
            .enumerate()
        {
            let mut cases = String::new();
            for (column, row) in changed {
                let value = fields(row).swap_remove(index);
                if old.get(column).is_none_or(|old| fields(old)[index] != value) {
                    parameters.push(value);
                    cases += &format!("WHEN {column} THEN ${} ", parameters.len());
                }
            }
            if !cases.is_empty() {
                assignments.push(format!("{name} = CASE column_id {cases}ELSE {name} END"));
            }
        }
        let (assignments, ids) = (
            assignments.join(", "),
            id_list(changed.iter().map(|(column, _)| column)),
        );
        self.batch.execute(
            format!(
                "UPDATE {}ducklake_table_column_stats SET {assignments} WHERE table_id = $1 AND column_id IN ({ids})",
                self.prefix
            ),
            parameters,
        );
    }

    /// Bounds are text, which the official extension reads in a column's new type. For some changes that gives other values.
    pub(super) fn forget_unsound_stats(&mut self, before: Option<&Table>, table: &Table) {
        let rereads_wrongly = |column: &&Column| {
            let old = before
                .and_then(|before| find_by_id(&before.columns, column.id))
                .map_or(column.ty, |old| old.ty);
            old != column.ty && (old == Type::Float32 || matches!(column.ty, Type::Json | Type::Variant))
        };
        // Nobody kept up the bounds of a column while it was dropped.
        let is_restored = |column: &&Column| {
            before.is_some_and(|before| {
                column.id < before.next_column_id && find_by_id(&before.columns, column.id).is_none()
            })
        };
        let unsound: Vec<_> = leaves(&table.columns)
            .filter(|column| (!column.former_types.is_empty() && rereads_wrongly(column)) || is_restored(column))
            .map(|column| column.id)
            .collect();
        if !unsound.is_empty() {
            self.remove(
                "table_column_stats",
                &format!("table_id = {} AND column_id IN ({})", table.id, id_list(&unsound)),
            );
            self.forgot_stats = true;
            self.stats
                .entry(table.id)
                .and_modify(|stats| stats.columns.retain(|column, _| !unsound.contains(column)));
        }
    }
}
