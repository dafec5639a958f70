//! The units that a scan reads.

use std::sync::Arc;

use crate::prune::{Facts, InlinedRun, Predicate, Range, Verdict};
use crate::spec::{Column, DataFile, NewFile, PartitionKey, SnapshotId, Table};
use crate::state::Segment;

/// One data file or run of inlined rows. Within it a row is named by its position. Cloning copies no rows.
#[derive(Clone, Debug)]
pub enum Part {
    /// A committed file, by its slot in a segment.
    Stored(Arc<Segment>, usize),
    /// A file of the current transaction.
    New(Arc<NewFile>),
    /// Rows in the catalog, or rows that the current transaction will put there.
    Inlined(InlinedRun),
}

impl Part {
    /// A committed file by itself, without bounds.
    pub(crate) fn of_file(file: Arc<DataFile>) -> Self {
        Self::Stored(Segment::cut(vec![file]).remove(0), 0)
    }

    /// One for each file, in order.
    pub(crate) fn of_segments(segments: &[Arc<Segment>]) -> Vec<Self> {
        let mut parts = Vec::new();
        for segment in segments {
            parts.extend((0..segment.files.len()).map(|slot| Self::Stored(segment.clone(), slot)));
        }
        parts
    }

    /// `None` for inlined rows.
    pub fn file(&self) -> Option<&Arc<DataFile>> {
        match self {
            Self::Stored(segment, slot) => Some(&segment.files[*slot]),
            Self::New(new) => Some(&new.file),
            Self::Inlined(_) => None,
        }
    }

    /// Tells it from every other part of the table, for as long as the transaction lasts.
    pub fn key(&self) -> i64 {
        match self {
            Self::Inlined(run) => run.rows.key,
            _ => self.file().map_or(0, |file| file.id.0),
        }
    }

    /// Including those that are deleted.
    pub fn row_count(&self) -> i64 {
        match self {
            Self::Inlined(run) => run.rows.len() as i64,
            _ => self.file().map_or(0, |file| file.record_count),
        }
    }

    /// How many of its rows are recorded as deleted, without reading a file. Zero proves that none is.
    pub(crate) fn estimated_deletes(&self) -> i64 {
        match self {
            Self::Inlined(run) => run.deletes.len(),
            _ => self.file().map_or(0, |file| file.estimated_deletes()),
        }
    }

    /// Whether it is a file that may hold rows which were inserted after the snapshot.
    pub(super) fn has_rows_after(&self, snapshot: SnapshotId) -> bool {
        self.file()
            .and_then(|file| file.partial_max)
            .is_some_and(|newest| newest > snapshot)
    }

    /// What a column's values lie within, deleted ones included. `None` if the statistics have not been read.
    pub fn range(&self, column: &Column) -> Option<Range> {
        Some(match self {
            Self::Stored(segment, slot) => segment.bounds(column)?.get(*slot),
            Self::New(new) => match new.stats.iter().find(|(id, _)| *id == column.id) {
                Some((_, stats)) => Range::of_file(column, &new.file, stats),
                None => Range::unknown(column),
            },
            Self::Inlined(run) => Range::of_inlined(&run.rows, column),
        })
    }

    /// What its statistics and partition values prove. A column whose bounds have not been read proves nothing.
    pub fn judge(&self, table: &Table, predicate: &Predicate) -> Verdict {
        predicate.judge(&Facts {
            range: &|column| self.range(column),
            partition: partition_facts(table, self.file()),
        })
    }
}

/// The keys that a file was partitioned by, and its values. Both are empty if that is unknown.
pub(super) fn partition_facts<'a>(
    table: &'a Table,
    file: Option<&'a Arc<DataFile>>,
) -> (&'a [PartitionKey], &'a [Option<String>]) {
    let partition = file.and_then(|file| file.partition.as_ref());
    partition
        .and_then(|partition| Some((table.partition_keys(partition.partitioning)?, &partition.values[..])))
        .unwrap_or_default()
}
