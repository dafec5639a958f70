//! Writes the rows of groups of files into new ones, which take their place in the transaction.

use std::sync::Arc;

use super::groups::Group;
use super::{Compacted, Goal};
use crate::catalog::records::Operation;
use crate::operations::maintenance::zorder::{self, ZOrder};
use crate::spec::{ColumnId, DataFile, FormatVersion, Origin, Partition, ROW_ID, SNAPSHOT_ID, Table, find_by_id};
use crate::transaction::Context;
use crate::write::{Rewrite, Writer};
use crate::{Result, bail};

/// Each job holds the deletions of its files in memory.
const JOBS_AT_ONCE: usize = 32;

/// `progress` is told how many of the groups' files are done.
pub(super) fn groups(
    context: Context<'_>,
    groups: &[Group<'_>],
    goal: &Goal,
    progress: &dyn Fn(usize),
) -> Result<Vec<Compacted>> {
    let mut results = Vec::new();
    let mut done = 0;
    for groups in groups.chunks(JOBS_AT_ONCE) {
        context.access().check_interrupt()?;
        let mut jobs = Vec::new();
        for group in groups {
            jobs.push(job_for(context, group, goal, None)?);
        }
        context.engine.rewrite(&jobs)?;
        for (group, mut job) in groups.iter().zip(jobs) {
            if job.writer.lost_row_ids() || (goal.clusters() && zorder::has_missed_target(context, &job)?) {
                job = job_for(context, group, goal, Some(&job.writer))?;
                context.engine.rewrite(std::slice::from_ref(&job))?;
            }
            results.push(record(context, group, &job.writer));
            if job.writer.origin == Origin::Rewrite && !matches!(goal, Goal::Rewrite { .. }) {
                context.note_operation(&group.scan.table, Operation::Optimize);
            }
            done += group.parts.len();
        }
        progress(done);
    }
    Ok(results)
}

/// When the official extension for 1.0 compacts a file, it keeps only the columns that the table had at the file's
/// beginning. So in a lake which that can open, a file with more begins now, and its sources stay for the older snapshots.
fn can_backdate(context: Context<'_>, group: &Group<'_>) -> Result<bool> {
    Ok(context.lake().version >= FormatVersion::V1_1 || !group.spans_added_column()?)
}

/// Only reading files tells whether they carry row ids, and only writing how well their rows compress in a new order.
/// So a job may need a second try, which learns from the `first_try`.
fn job_for(context: Context<'_>, group: &Group<'_>, goal: &Goal, first_try: Option<&Writer>) -> Result<Rewrite> {
    let table = &group.scan.table;
    let Some(first) = group.files().next() else {
        bail!(Internal, "A compaction has no files")
    };
    let mut writer = if matches!(goal, Goal::Merge(_)) && can_backdate(context, group)? {
        let has_ids_by_position = first_try.is_none() && table.sort_keys.is_empty() && group.has_consecutive_row_ids();
        let internal: &[ColumnId] = if has_ids_by_position {
            &[SNAPSHOT_ID]
        } else {
            &[ROW_ID, SNAPSHOT_ID]
        };
        // A merged file serves old snapshots too, so it keeps the columns of its rows' time.
        context.writer_with_columns(table, Origin::Merge, Arc::new(group.newest_columns()?), internal)?
    } else {
        context.writer_with_columns(table, Origin::Rewrite, Arc::new(table.columns.clone()), &[ROW_ID])?
    };
    writer.destination = Some(destination(table, &writer, first));

    let mut parts = Vec::new();
    for part in &group.parts {
        parts.push((part.clone(), group.scan.select(context.engine, part)?));
    }
    match goal {
        Goal::Optimize { zorder_by } if goal.clusters() => {
            let bytes = match first_try {
                Some(first_try) => first_try.written_bytes() as f64,
                None => zorder::estimate_bytes(&parts),
            };
            let files = (bytes / writer.file_bytes as f64).ceil().max(1.0) as usize;
            writer.clustering = Some(ZOrder::new(table, zorder_by)?.plan(context, &writer, &parts, files)?);
            writer.sort_by = Vec::new();
            writer.file_bytes = writer.file_bytes.saturating_mul(3) / 2;
        }
        // A group ends once it reaches the target, and cutting it there would leave a small file again.
        Goal::Optimize { .. } => writer.file_bytes = writer.file_bytes.saturating_mul(2),
        // As in the official extension, rows whose ids follow from their positions stay together.
        Goal::Merge(_) if writer.relies_on_positions() => writer.file_bytes = u64::MAX,
        Goal::Merge(_) | Goal::Rewrite { .. } => {}
    }
    let writer = Arc::new(writer);
    Ok(Rewrite { parts, writer })
}

/// The partition of the files that succeed `old`, and their directory within the table's.
fn destination(table: &Table, writer: &Writer, old: &DataFile) -> (Option<Arc<Partition>>, String) {
    let Some(partition) = &old.partition else {
        return (None, String::new());
    };
    let Some(keys) = table.partition_keys(partition.partitioning) else {
        return (Some(partition.clone()), String::new());
    };
    // The values of a dropped column must not live on as the partition of a rewritten file.
    let has_dropped_key = keys.iter().any(|key| find_by_id(&table.columns, key.column).is_none());
    if has_dropped_key && writer.origin != Origin::Merge {
        return (None, String::new());
    }
    (
        Some(partition.clone()),
        writer.partition_directory(keys, &partition.values),
    )
}

fn record(context: Context<'_>, group: &Group<'_>, writer: &Writer) -> Compacted {
    let table = &group.scan.table;
    let mut files = writer.take_output().files;
    let mut next_row_id = None;
    if writer.relies_on_positions() {
        next_row_id = group.files().next().and_then(|first| first.row_id_start);
    }
    for new in &mut files {
        Arc::make_mut(&mut new.file).row_id_start = next_row_id;
        next_row_id = next_row_id.map(|start| start + new.file.record_count);
    }
    let files_created = files.len();
    context.replace_files(table, group.files().cloned().collect(), files, writer.origin);
    Compacted {
        schema: group.schema.to_owned(),
        table: table.name.clone(),
        files_processed: group.parts.len(),
        files_created,
    }
}
