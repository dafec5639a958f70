//! Gives segments the bounds of their files, along with those files or column by column later.

use std::collections::HashMap;
use std::sync::Arc;

use super::Access;
use super::table_data::{Segment, locate};
use crate::Result;
use crate::catalog::condition::Condition;
use crate::catalog::file_stats::{self, Columns, FileStats, MOST_EAGER_STATS};
use crate::catalog::snapshots::Survivor;
use crate::catalog::{Batch, Connection};
use crate::engine::Dialect;
use crate::prune::Range;
use crate::prune::bounds::Bounds;
use crate::spec::{Column, ColumnId, Snapshot, Table, leaves};

/// Unpacked ranges are large, so one query fills only so many columns of segments.
const SEGMENT_COLUMNS_PER_QUERY: usize = 128;

/// Up to this many files are asked for by their ids, and more by the range of those.
const MOST_LISTED_FILES: usize = 64;

/// The statistics of all columns, read along with their files.
#[derive(Default)]
pub(crate) struct EagerStats {
    /// `None` if they were not asked for.
    rows: Option<Vec<FileStats>>,
}

impl EagerStats {
    pub fn query<'a>(&'a mut self, connection: &Connection<'_>, batch: &mut Batch<'a>, files: &Condition) {
        let rows = self.rows.insert(Vec::new());
        file_stats::query(connection, batch, files, Columns::All, move |row| rows.push(row));
    }

    /// Sets the bounds of every column in the segments, if all statistics were read.
    pub fn attach(self, table: &Table, segments: &[Arc<Segment>]) {
        let Some(rows) = self.rows else {
            return;
        };
        if rows.len() >= MOST_EAGER_STATS {
            return;
        }
        let mut builder = BoundsBuilder::new(segments, leaves(&table.columns));
        for row in rows {
            builder.add(&row);
        }
        builder.finish();
    }
}

struct ColumnRanges<'a> {
    column: &'a Column,
    /// For each segment, the range of each of its files.
    of_segments: Vec<Vec<Range>>,
}

/// Collects statistics in any order. The range of a file that has none is unknown.
struct BoundsBuilder<'a> {
    segments: &'a [Arc<Segment>],
    columns: HashMap<ColumnId, ColumnRanges<'a>>,
}

impl<'a> BoundsBuilder<'a> {
    fn new(segments: &'a [Arc<Segment>], wanted: impl IntoIterator<Item = &'a Column>) -> Self {
        let mut columns = HashMap::new();
        for column in wanted {
            let unknown = |segment: &Arc<Segment>| vec![Range::unknown(column); segment.files.len()];
            let of_segments = segments.iter().map(unknown).collect();
            columns.insert(column.id, ColumnRanges { column, of_segments });
        }
        Self { segments, columns }
    }

    fn add(&mut self, row: &FileStats) {
        let Some(place) = locate(self.segments, row.file) else {
            return;
        };
        let Some(ranges) = self.columns.get_mut(&row.column) else {
            return;
        };
        let (segment, slot) = place;
        let file = &self.segments[segment].files[slot];
        ranges.of_segments[segment][slot] = Range::of_file(ranges.column, file, &row.stats);
    }

    fn finish(self) {
        for ColumnRanges { column, of_segments } in self.columns.into_values() {
            for (segment, ranges) in self.segments.iter().zip(of_segments) {
                segment.set_bounds(column, Bounds::new(column.ty, &ranges));
            }
        }
    }
}

/// Makes sure that the segments, which were read at the snapshot and are in order, have the bounds of these columns.
///
/// It fails with `Conflict` if the catalog has lost the snapshot in another way than by expiry.
pub fn load_bounds(
    access: Access<'_>,
    table: &Table,
    snapshot: &Snapshot,
    segments: &[Arc<Segment>],
    columns: &[&Column],
) -> Result<()> {
    let mut lacking = segments.to_vec();
    lacking.retain(|segment| columns.iter().any(|column| segment.bounds(column).is_none()));
    let segments_per_query = (SEGMENT_COLUMNS_PER_QUERY / columns.len().max(1)).max(1);
    for segments in lacking.chunks(segments_per_query) {
        let mut missing = columns.to_vec();
        missing.retain(|column| segments.iter().any(|segment| segment.bounds(column).is_none()));
        read_bounds(&mut access.connect()?, table, snapshot, segments, &missing)?;
    }
    Ok(())
}

fn read_bounds(
    connection: &mut Connection<'_>,
    table: &Table,
    snapshot: &Snapshot,
    segments: &[Arc<Segment>],
    columns: &[&Column],
) -> Result<()> {
    let files = files_of(table, segments);
    let ids: Vec<_> = columns.iter().map(|column| column.id).collect();
    let mut builder = BoundsBuilder::new(segments, columns.iter().copied());
    // After a failover, the ids can be those of other files.
    let may_be_lost = connection.dialect() != Dialect::DuckDb;
    let mut survivor = Survivor::default();

    let mut batch = Batch::default();
    file_stats::query(connection, &mut batch, &files, Columns::Only(&ids), |row| {
        builder.add(&row)
    });
    if may_be_lost {
        survivor.query(connection, &mut batch, snapshot.id);
    }
    connection.run(batch)?;
    if may_be_lost {
        survivor.require_not_lost(snapshot)?;
    }
    builder.finish();
    Ok(())
}

/// A condition that covers at least the files of the segments.
fn files_of(table: &Table, segments: &[Arc<Segment>]) -> Condition {
    let ids = || segments.iter().flat_map(|segment| &segment.files).map(|file| file.id);
    if matches!(segments, [only] if only.files.len() <= MOST_LISTED_FILES) {
        return Condition::of_files(table.id, ids());
    }
    let first = ids().next().unwrap_or_default();
    let last = ids().next_back().unwrap_or_default();
    Condition::of_files_between(table.id, first..=last)
}
