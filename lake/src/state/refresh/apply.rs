//! Applies what a refresh has read to a copy of the old data. What it does not change stays shared with that.

use std::collections::HashMap;
use std::sync::Arc;

use super::Delta;
use crate::Result;
use crate::catalog::inlined::StoredRow;
use crate::catalog::{deletes, inlined};
use crate::prune::InlinedRun;
use crate::spec::{DataFile, FileId, FormatVersion, InlinedTable, Lifetime, Table};
use crate::state::table_data::{SEGMENT_LENGTH, Segment, TableData};

/// A run this short is rebuilt with the rows that follow it, so that runs do not grow in number with every commit.
const SHORT_RUN: usize = 256;

impl Delta<'_> {
    /// `data` has the new snapshot already.
    pub(super) fn apply_to(self, data: &mut TableData) -> Result<()> {
        let table = self.table;
        let inlined_after = self.inlined_after();
        let is_flushed = self.activity.is_flushed;

        let mut new_files = self.new_files.assemble(table)?;
        new_files.retain(|file| data.locate(file.id).is_none());
        let new_segments = Segment::cut(new_files);
        self.stats.attach(table, &new_segments);
        for segment in new_segments {
            push_segment(&mut data.segments, segment);
        }

        // Files that have gone keep their slots, which the bounds go by.
        data.ended_files += self.ended_files.len() + self.merged_files.len();
        for ended in self.ended_files {
            if let Some(file) = file_mut(data, ended.file) {
                file.lifetime.end = Some(ended.end);
            }
        }
        for id in self.merged_files {
            if let Some(file) = file_mut(data, id) {
                file.lifetime.end = Some(file.lifetime.begin);
            }
        }

        for (id, new) in deletes::by_data_file(self.delete_files, self.inlined_deletes) {
            let Some(file) = file_mut(data, id) else {
                continue;
            };
            let stored = file.deletes_mut();
            if is_flushed {
                stored.inlined.clear();
            }
            stored.inlined.extend(new.inlined);
            if !new.files.is_empty() {
                stored.files = new.files;
            }
        }

        if is_flushed {
            data.inlined.clear();
        }
        for read in self.inlined_rows {
            let is_new = |row: &StoredRow| row.lifetime.begin > inlined_after;
            let (inserted, ended): (Vec<_>, Vec<_>) = read.rows.into_iter().partition(is_new);
            end_rows(&mut data.inlined, &read.table.name, &ended);
            if !inserted.is_empty() {
                push_rows(data, table, &read.table, read.version, inserted)?;
            }
        }
        Ok(())
    }
}

/// Joins short segments once they are of a size, so that each file is copied only a few times.
fn push_segment(segments: &mut Vec<Arc<Segment>>, mut segment: Arc<Segment>) {
    let joins = |last: &Segment, next: &Segment| {
        last.files.len() <= next.files.len() && last.files.len() + next.files.len() <= SEGMENT_LENGTH
    };
    while let Some(last) = segments.pop_if(|last| joins(last, &segment)) {
        segment = Arc::new(last.joined(&segment));
    }
    segments.push(segment);
}

/// Copies the file and its segment, unless this data alone has them.
fn file_mut(data: &mut TableData, id: FileId) -> Option<&mut DataFile> {
    let (segment, slot) = data.locate(id)?;
    let segment = Arc::make_mut(&mut data.segments[segment]);
    Some(Arc::make_mut(&mut segment.files[slot]))
}

/// Marks rows of one inlined table as deleted. A row id can have many versions, which their insertions tell apart.
fn end_rows(runs: &mut [InlinedRun], inlined_table: &str, ended: &[StoredRow]) {
    let row_ids = || ended.iter().map(|row| row.row_id);
    let (Some(lowest), Some(highest)) = (row_ids().min(), row_ids().max()) else {
        return;
    };
    let mut ends = HashMap::new();
    for row in ended {
        if let Some(end) = row.lifetime.end {
            ends.insert((row.row_id, row.lifetime.begin), end);
        }
    }
    for run in runs {
        let rows = &run.rows;
        if *rows.table_name != *inlined_table {
            continue;
        }
        let first = rows.row_ids.partition_point(|id| *id < lowest);
        let past_last = rows.row_ids.partition_point(|id| *id <= highest);
        let mut deleted = Vec::new();
        for position in first..past_last {
            if let Some(end) = ends.get(&rows.name_of(position)) {
                deleted.push((position as i64, *end));
            }
        }
        if !deleted.is_empty() {
            Arc::make_mut(&mut run.deletes).extend(deleted);
        }
    }
}

/// Appends those of the rows that are visible at the data's snapshot.
fn push_rows(
    data: &mut TableData,
    table: &Table,
    source: &InlinedTable,
    version: FormatVersion,
    mut rows: Vec<StoredRow>,
) -> Result<()> {
    let is_of_source = |run: &InlinedRun| *run.rows.table_name == source.name;
    let columns = match data.inlined.iter().rfind(|run| is_of_source(run)) {
        Some(run) => run.rows.columns.clone(),
        None => Arc::new(table.storage.columns_of(source)?),
    };
    inlined::decode_rows(&source.name, version, &columns, &mut rows)?;
    let short_run = data
        .inlined
        .pop_if(|run| is_of_source(run) && run.rows.len() < SHORT_RUN);
    if let Some(run) = short_run {
        for (index, end) in run.history() {
            rows.push(StoredRow {
                row_id: run.rows.row_ids[index],
                lifetime: Lifetime {
                    begin: run.rows.inserted_at[index],
                    end,
                },
                cells: run.rows.row(index).collect(),
            });
        }
    }
    rows.retain(|row| row.lifetime.contains(data.snapshot.id));
    data.inlined.extend(inlined::into_runs(&source.name, columns, rows)?);
    Ok(())
}
