//! Counts a table's rows by the snapshots that inserted and deleted them.

use std::collections::HashMap;
use std::mem;
use std::sync::Arc;

use crate::Result;
use crate::catalog::FromValue;
use crate::engine::parallel;
use crate::scan::{Keep, Part, PartRead, Selection, stored_deletes};
use crate::spec::{DELETED_AT, Lifetime, SNAPSHOT_ID, Snapshot, SnapshotId, Table};
use crate::state::{Span, WantedFiles, load};
use crate::transaction::Context;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct RowLifetime {
    pub inserted: SnapshotId,
    /// A row also counts as deleted when its file ends.
    pub deleted: Option<SnapshotId>,
}

/// How many rows have each lifetime.
#[derive(Default)]
struct Counts(HashMap<RowLifetime, i64>);

impl Counts {
    fn add(&mut self, inserted: SnapshotId, deleted: Option<SnapshotId>, rows: i64) {
        *self.0.entry(RowLifetime { inserted, deleted }).or_default() += rows;
    }
}

/// Covers all rows through the snapshot `last` that expiry has left.
pub(super) fn count_rows(
    context: Context<'_>,
    table: &Arc<Table>,
    last: Snapshot,
) -> Result<HashMap<RowLifetime, i64>> {
    let data = load(context.access(), table, Span::through(last), WantedFiles::All)?;
    let files = Part::of_segments(&data.segments);
    let mut counts = Counts::default();
    for of_file in parallel::map(&files, |part| count_in_file(context, table, part))? {
        for (lifetime, rows) in of_file.0 {
            counts.add(lifetime.inserted, lifetime.deleted, rows);
        }
    }
    for run in &data.inlined {
        for (index, deleted) in run.history() {
            counts.add(run.rows.inserted_at[index], deleted, 1);
        }
    }
    Ok(counts.0)
}

/// Only a file that holds the rows of several snapshots has to be read.
fn count_in_file(context: Context<'_>, table: &Arc<Table>, part: &Part) -> Result<Counts> {
    context.access().check_interrupt()?;
    let mut counts = Counts::default();
    let Some(file) = part.file() else {
        return Ok(counts);
    };
    let deletes = stored_deletes(context.engine, table, part)?;
    let Lifetime { begin, end } = file.lifetime;
    if file.partial_max.is_none_or(|newest| newest == begin) {
        counts.add(begin, end, file.record_count - deletes.len());
        for (_, deleted) in deletes.entries() {
            counts.add(begin, Some(*deleted), 1);
        }
    } else if let Some(list) = &file.rows_by_snapshot {
        let mut deleted_at = deletes.lookup_from(0);
        for position in 0..file.record_count {
            counts.add(list.inserted_at(position), deleted_at(position).or(end), 1);
        }
    } else {
        let read = PartRead {
            table: table.clone(),
            part: part.clone(),
            selection: Selection::new(Keep::All, deletes, file.lifetime),
            index: 0,
        };
        read.numbers(context.engine, &[SNAPSHOT_ID, DELETED_AT], &mut |numbers| {
            if let [inserted, deleted] = numbers {
                let inserted = FromValue::from_value(mem::take(inserted))?;
                let deleted = FromValue::from_value(mem::take(deleted))?;
                counts.add(inserted, deleted, 1);
            }
            Ok(())
        })?;
    }
    Ok(counts)
}
