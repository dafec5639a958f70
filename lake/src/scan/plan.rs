//! Chooses the parts that a scan reads.

use std::sync::Arc;

use super::part::{Part, partition_facts};
use super::{Purpose, Rows, Scan};
use crate::Result;
use crate::catalog::snapshots;
use crate::prune::{Facts, InlinedRun};
use crate::spec::{Column, DataFile, Snapshot, SnapshotId, Table};
use crate::state::{Reader, Segment, Span, TableData, WantedFiles, load, load_bounds};

/// The parts of a scan, and the state of the table that they were taken from.
#[derive(Debug)]
pub(super) struct Plan {
    pub data: Arc<TableData>,
    /// Each with its place among all of the table's parts.
    pub parts: Vec<(u64, Part)>,
}

impl Plan {
    /// Lists committed files first, then the transaction's own, then inlined rows.
    pub fn load(scan: &Scan, reader: Reader<'_>) -> Result<Self> {
        let data = load_data(scan, reader)?;
        if needs_bounds(&data) {
            let columns = scan.predicate.columns();
            load_bounds(reader.access(), &scan.table, &data.snapshot, &data.segments, &columns)?;
        }
        let mut chooser = Chooser {
            scan,
            next_index: 0,
            parts: Vec::new(),
        };
        chooser.add_stored_files(&data);
        chooser.add_new_files();
        chooser.add_inlined_rows(&data);
        Ok(Self {
            parts: chooser.parts,
            data,
        })
    }

    pub fn with_parts(&self, parts: Vec<(u64, Part)>) -> Self {
        Self {
            data: self.data.clone(),
            parts,
        }
    }

    /// Loads the bounds of these columns for the segments that still have a part here, where that is worth it.
    pub fn require_bounds(&self, reader: Reader<'_>, table: &Table, columns: &[&Column]) -> Result<()> {
        if !needs_bounds(&self.data) {
            return Ok(());
        }
        let mut segments: Vec<Arc<Segment>> = Vec::new();
        for (_, part) in &self.parts {
            if let Part::Stored(segment, _) = part
                && segments.last().is_none_or(|last| !Arc::ptr_eq(last, segment))
            {
                segments.push(segment.clone());
            }
        }
        load_bounds(reader.access(), table, &self.data.snapshot, &segments, columns)
    }
}

/// If the catalog's own test leaves a file or two, opening them costs less than a second pass over the statistics.
fn needs_bounds(data: &TableData) -> bool {
    !data.is_narrowed || data.file_count() > 2
}

fn load_data(scan: &Scan, reader: Reader<'_>) -> Result<Arc<TableData>> {
    match scan.rows {
        Rows::At(snapshot) => {
            let filter = match scan.purpose {
                Purpose::Query => Some(&scan.predicate),
                Purpose::Delete => None,
            };
            reader.table_data(&scan.table, snapshot, filter)
        }
        Rows::Inserted(first, last) => load_history(scan, reader, first, last, WantedFiles::InsertedSince(first)),
        Rows::Deleted(first, last) => load_history(scan, reader, first, last, WantedFiles::All),
    }
}

/// Fails if snapshots have expired since the change feed was bound, since their rows may be gone.
fn load_history(
    scan: &Scan,
    reader: Reader<'_>,
    first: SnapshotId,
    last: Snapshot,
    wanted: WantedFiles,
) -> Result<Arc<TableData>> {
    let before = SnapshotId(first.0 - 1);
    let data = load(reader.access(), &scan.table, Span { first: before, last }, wanted)?;
    if let Some(gaps) = &scan.gaps
        && **gaps != snapshots::gaps(&mut reader.access().connect()?, before, last.id)?
    {
        return Err(snapshots::expired(before));
    }
    Ok(Arc::new(data))
}

/// Numbers all of a table's parts, and keeps those that a scan needs.
struct Chooser<'a> {
    scan: &'a Scan,
    next_index: u64,
    parts: Vec<(u64, Part)>,
}

impl Chooser<'_> {
    fn add_stored_files(&mut self, data: &TableData) {
        let columns = self.scan.predicate.columns();
        for segment in &data.segments {
            self.add_segment(segment, &columns);
            self.next_index += segment.files.len() as u64;
        }
    }

    /// The bounds are looked up once for the segment, and a [`Part`] is made only for a file that is kept.
    fn add_segment(&mut self, segment: &Arc<Segment>, columns: &[&Column]) {
        let scan = self.scan;
        let bounds: Vec<_> = columns.iter().map(|column| segment.bounds(column)).collect();
        let bounds_of = |column: &Column| {
            let index = columns.iter().position(|known| known.id == column.id)?;
            bounds[index].as_ref()
        };
        let summary = Facts {
            range: &|column| Some(bounds_of(column)?.summary.clone()),
            partition: Default::default(),
        };
        if !scan.predicate.judge(&summary).matches {
            return;
        }
        for (slot, file) in segment.files.iter().enumerate() {
            let facts = Facts {
                range: &|column| Some(bounds_of(column)?.get(slot)),
                partition: partition_facts(&scan.table, Some(file)),
            };
            if scan.predicate.judge(&facts).matches && self.may_have_wanted_rows(file) && !self.is_gone(file.id.0) {
                self.parts
                    .push((self.next_index + slot as u64, Part::Stored(segment.clone(), slot)));
            }
        }
    }

    fn add_new_files(&mut self) {
        let Some(local) = &self.scan.local else { return };
        for new in local.new_files() {
            self.offer(self.next_index, Part::New(new.clone()));
            self.next_index += 1;
        }
    }

    fn add_inlined_rows(&mut self, data: &TableData) {
        // The rows of one inlined table count as one file, and the transaction's own as one more.
        let tables = self.scan.table.storage.inlined_tables.lock().clone();
        let first_index = self.next_index;
        let index_of = |run: &InlinedRun| {
            let position = tables.iter().position(|known| *known.name == *run.rows.table_name);
            first_index + position.unwrap_or(tables.len()) as u64
        };
        let local = self.scan.local.as_ref();
        if !local.is_some_and(|local| local.hides_inlined_rows()) {
            for run in &data.inlined {
                self.offer(index_of(run), Part::Inlined(run.clone()));
            }
        }
        if let Some(local) = local {
            for run in local.new_inlined_runs() {
                self.offer(index_of(&run), Part::Inlined(run));
            }
        }
    }

    fn offer(&mut self, index: u64, part: Part) {
        if !self.is_gone(part.key()) && part.judge(&self.scan.table, &self.scan.predicate).matches {
            self.parts.push((index, part));
        }
    }

    /// Whether the transaction has removed the whole part.
    fn is_gone(&self, key: i64) -> bool {
        self.scan.local.as_ref().is_some_and(|local| local.hides(key))
    }

    /// Goes by snapshots alone.
    fn may_have_wanted_rows(&self, file: &DataFile) -> bool {
        let is_listed = |snapshot| !self.scan.unlisted.contains(&snapshot);
        match self.scan.rows {
            Rows::At(snapshot) => file.lifetime.contains(snapshot.id),
            Rows::Inserted(..) => file.partial_max.is_some() || is_listed(file.lifetime.begin),
            Rows::Deleted(first, last) => {
                let has_ended = file.lifetime.end.is_some_and(|end| end <= last.id && is_listed(end));
                has_ended || may_have_deletes_since(file, first)
            }
        }
    }
}

fn may_have_deletes_since(file: &DataFile, first: SnapshotId) -> bool {
    let mut files = file.delete_files().iter();
    let mut inlined = file.inlined_deletes().iter();
    files.any(|deletes| deletes.partial_max.is_none_or(|newest| newest >= first))
        || inlined.any(|(_, snapshot)| *snapshot >= first)
}
