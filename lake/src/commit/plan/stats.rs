//! The totals of whole tables. We prune only by the statistics of files, but the official extension trusts these.

use super::Planner;
use crate::catalog::rows::TableStatsRow;
use crate::catalog::stats::{TableStats, Totals, spare_rows};
use crate::catalog::writes::CatalogEdit;
use crate::spec::*;
use crate::transaction::{Changes, TableChanges};

/// The committed tables whose present statistics a plan for the changes needs.
pub fn tables_with_new_stats(changes: &Changes, version: FormatVersion) -> impl Iterator<Item = ObjectId> {
    let written = changes.tables.iter().filter(|(_, table)| changes_stats(table));
    let widened = changes.relations.0.iter().filter(move |(_, edit)| {
        let [before, after] = [&edit.before, &edit.after].map(|side| side.as_ref().and_then(Relation::table));
        let has_new_column = before
            .zip(after)
            .is_some_and(|(before, after)| after.next_column_id > before.next_column_id);
        has_new_column && version >= FormatVersion::V1_1
    });
    let ids = written.map(|(id, _)| *id).chain(widened.map(|(id, _)| *id));
    ids.filter(|id| !id.is_local())
}

fn changes_stats(changes: &TableChanges) -> bool {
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
        let kept = self.without_dropped(changes, old_totals);
        let totals = with_added(changes, kept);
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
        let columns = self.plan_column_stats(table, changes, &old, kept);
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
        let spare = spare_rows(self.facts.version);
        if let Some(inlined_rows) = self.facts.emptied.get(&changes.table.id) {
            totals.record_count = inlined_rows + spare;
            totals.file_size_bytes = 0;
            return totals;
        }
        totals.record_count = totals.record_count.saturating_add(spare);
        for file in dropped_files(changes) {
            // Zero would say that the table is empty.
            totals.record_count = totals.record_count.saturating_sub(file.record_count).max(1);
            totals.file_size_bytes = totals.file_size_bytes.saturating_sub(file.stored.size).max(0);
        }
        totals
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
    // A rival that dropped one of these has taken its rows off, and the compaction brings them back as deleted ones.
    for replaced in changes.compacted.values() {
        if replaced.file.lifetime.end.is_some() {
            totals.record_count += replaced.file.record_count;
            totals.file_size_bytes += replaced.file.stored.size;
        }
    }
    for new in &changes.inlined {
        totals.record_count += new.run.rows.len() as i64;
    }
    totals
}
