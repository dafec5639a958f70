//! The units that a scan reads.

use std::sync::Arc;

use crate::prune::{Facts, InlinedRun, Predicate, Range, Verdict};
use crate::spec::{Column, DataFile, NewFile, Table};
use crate::state::Segment;

#[derive(Clone, Debug)]
pub enum Part {
    /// A committed file, by its slot in a segment.
    Stored(Arc<Segment>, usize),
    /// A file of the current transaction.
    New(Arc<NewFile>),
    Inlined(InlinedRun),
}

impl Part {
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

    pub fn estimated_deletes(&self) -> i64 {
        match self {
            Self::Inlined(run) => run.deletes.len(),
            _ => self.file().map_or(0, |file| file.estimated_deletes()),
        }
    }

    /// `None` if the statistics have not been read.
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

    pub fn judge(&self, table: &Table, predicate: &Predicate) -> Verdict {
        predicate.judge(&Facts {
            range: &|column| self.range(column),
            partition: partition_facts(table, self.file()),
        })
    }
}

pub(super) fn partition_facts<'a>(
    table: &'a Table,
    file: Option<&'a Arc<DataFile>>,
) -> (&'a [crate::spec::PartitionKey], &'a [Option<String>]) {
    let partition = file.and_then(|file| file.partition.as_ref());
    partition
        .and_then(|partition| Some((table.partition_keys(partition.partitioning)?, &partition.values[..])))
        .unwrap_or_default()
}
