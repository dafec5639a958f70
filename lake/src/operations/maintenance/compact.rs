//! Merges small files, and rewrites files that are mostly deleted.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::zorder::ZOrder;
use crate::catalog::records::Operation;
use crate::operations;
use crate::scan::{Part, Scan};
use crate::spec::*;
use crate::transaction::Context;
use crate::write::{Rewrite, Writer};
use crate::{ErrorKind, Result, bail};

/// A job with more input than this commits it in several snapshots, so that an interruption keeps the finished ones.
const BATCH_FILES: usize = 2000;
const BATCH_BYTES: i64 = 8 << 30;

/// A job that is this small is written again if its files come out far from the target size.
const RETRIED_BYTES: f64 = 1e9;

#[derive(Clone, Debug)]
pub enum Goal {
    /// Takes files of at least `min_size` and below `max_size` bytes, and makes at most `max_outputs` per table.
    Merge {
        min_size: Option<u64>,
        max_size: Option<u64>,
        max_outputs: Option<u64>,
    },
    /// Takes files in which at least this share of the rows is deleted.
    Rewrite { threshold: Option<f64> },
    /// Rewrites files that are small or have deletions or, with columns to order by, all files.
    Optimize { zorder_by: Vec<String> },
}

impl Goal {
    fn clusters(&self) -> bool {
        matches!(self, Self::Optimize { zorder_by } if !zorder_by.is_empty())
    }
}

#[derive(Clone, Debug)]
pub struct Compaction {
    pub goal: Goal,
    /// SQL over the partition columns.
    pub partition_filter: Option<String>,
    /// For the whole call.
    pub max_input_files: Option<u64>,
    /// Whether it may commit by itself.
    pub in_batches: bool,
}

/// One set of files that was replaced.
#[derive(Clone, Debug)]
pub struct Compacted {
    pub schema: String,
    pub table: String,
    pub files_processed: usize,
    pub files_created: usize,
}

/// Files with the same columns and partition that become one.
struct Group<'a> {
    schema: &'a str,
    scan: Arc<Scan>,
    parts: Vec<Part>,
}

impl Group<'_> {
    fn files(&self) -> impl Iterator<Item = &Arc<DataFile>> {
        self.parts.iter().filter_map(Part::file)
    }

    fn bytes(&self) -> i64 {
        self.files().map(|file| file.stored.size).sum()
    }

    fn has_consecutive_row_ids(&self) -> bool {
        let follows = |next: Option<i64>, file: &Arc<DataFile>| {
            file.row_id_start
                .filter(|start| next.is_none_or(|next| next == *start))
                .map(|start| Some(start + file.record_count))
        };
        self.files().try_fold(None, follows).is_some()
    }
}

/// When the columns and fields existed that the table no longer has. A file from such a time may hold their values.
fn dropped_columns(table: &Table) -> Vec<Lifetime> {
    let versions = table.storage.column_versions.iter();
    let dropped = versions.filter(|version| find_by_id(&table.columns, version.column.id).is_none());
    dropped.map(|version| version.lifetime).collect()
}

pub fn compact(
    context: Context<'_>,
    tables: &[(String, Arc<Table>)],
    compaction: &Compaction,
) -> Result<Vec<Compacted>> {
    let mut budget = compaction.max_input_files.map_or(usize::MAX, |most| most as usize);
    let mut groups = Vec::new();
    for (schema, table) in tables {
        let scan = Arc::new(context.scan(table, None)?);
        let planned = plan_groups(context, &scan, compaction, tables.len() == 1, &mut budget)?;
        groups.extend(planned.into_iter().map(|parts| Group {
            schema,
            scan: scan.clone(),
            parts,
        }));
    }
    let total: usize = groups.iter().map(|group| group.parts.len()).sum();
    let (mut results, mut rest, mut done) = (Vec::new(), &groups[..], 0);
    while !rest.is_empty() {
        let (mut files, mut bytes) = (0, 0);
        let is_full = |group: &Group<'_>| {
            (files, bytes) = (files + group.parts.len(), bytes + group.bytes());
            files >= BATCH_FILES || bytes >= BATCH_BYTES
        };
        let batch;
        (batch, rest) = rest.split_at(rest.iter().position(is_full).map_or(rest.len(), |last| last + 1));
        let progress = |finished: usize| context.engine.report_progress((done + finished) as f64 / total as f64);
        results.extend(if compaction.in_batches && batch.len() < groups.len() {
            operations::at_same_snapshot(context, |context| {
                replace_groups(context, batch, &compaction.goal, &progress)
            })?
        } else {
            replace_groups(context, batch, &compaction.goal, &progress)?
        });
        done += files;
    }
    Ok(results)
}

fn plan_groups(
    context: Context<'_>,
    scan: &Scan,
    compaction: &Compaction,
    is_only_table: bool,
    budget: &mut usize,
) -> Result<Vec<Vec<Part>>> {
    let table = &scan.table;
    let target = context.target_file_size(table)?;
    let default_threshold = context
        .options()?
        .parsed("rewrite_delete_threshold", table)?
        .unwrap_or(0.95);
    let dropped = dropped_columns(table);
    let has_dropped_column = |file: &DataFile| {
        dropped
            .iter()
            .any(|existed| existed.begin <= file.lifetime.begin && existed.end >= Some(file.lifetime.begin))
    };
    let is_candidate = |file: &DataFile| match compaction.goal {
        Goal::Merge { min_size, max_size, .. } => {
            file.deletes.is_none()
                && (min_size.unwrap_or(0)..max_size.unwrap_or(target).min(target)).contains(&(file.stored.size as u64))
        }
        Goal::Rewrite { threshold } => {
            let deleted = file.estimated_deletes();
            deleted > 0 && deleted as f64 / file.record_count as f64 >= threshold.unwrap_or(default_threshold)
        }
        Goal::Optimize { .. } => {
            let is_small = (file.stored.size as u64) < target / 4 * 3;
            compaction.goal.clusters() || file.deletes.is_some() || is_small || has_dropped_column(file)
        }
    };
    let start = context.start()?.id;
    let own_deletions = context.changes_to(table.id);
    let mut by_partition: BTreeMap<_, Vec<Part>> = BTreeMap::new();
    for (_, part) in scan.parts(context.reader())? {
        // A file that later maintenance has filled holds rows which this transaction cannot see.
        let is_settled = |file: &&Arc<DataFile>| {
            !file.id.is_local()
                && file.partial_max <= Some(start)
                && own_deletions
                    .as_ref()
                    .is_none_or(|local| !local.deletions.contains_key(&file.id.0))
        };
        if let Some(file) = part.file().filter(is_settled).filter(|file| is_candidate(file)) {
            let mixes_versions = matches!(compaction.goal, Goal::Optimize { .. });
            let version = if mixes_versions {
                0
            } else {
                table.storage.version_at(file.lifetime.begin)
            };
            by_partition
                .entry((version, file.partition.clone()))
                .or_default()
                .push(part.clone());
        }
    }
    if let Some(filter) = &compaction.partition_filter {
        let partitions: Vec<_> = by_partition
            .keys()
            .filter_map(|(_, partition)| partition.as_deref())
            .collect();
        let chosen = choose_partitions(context, table, filter, &partitions, is_only_table)?;
        by_partition.retain(|(_, partition), _| {
            partition
                .as_deref()
                .is_some_and(|partition| chosen.binary_search(partition).is_ok())
        });
    }

    let (fewest, most_groups) = match compaction.goal {
        Goal::Merge { max_outputs, .. } => (2, max_outputs.map_or(usize::MAX, |most| most as usize)),
        _ => (1, usize::MAX),
    };
    let mut groups = Vec::new();
    for mut parts in by_partition.into_values() {
        parts.sort_by_key(|part| {
            part.file()
                .map(|file| (file.lifetime.begin, file.row_id_start.unwrap_or(i64::MAX), file.id))
        });
        let mut rest = &parts[..];
        while rest.len().min(*budget) >= fewest && groups.len() < most_groups {
            let mut bytes = 0;
            let reaches_target = |part: &Part| {
                bytes += part.file().map_or(0, |file| file.stored.size as u64);
                bytes >= target && !compaction.goal.clusters()
            };
            let group;
            (group, rest) = rest.split_at(
                rest.iter()
                    .position(reaches_target)
                    .map_or(rest.len(), |last| last + 1)
                    .min(*budget),
            );
            *budget -= group.len();
            let is_optimal = matches!((&compaction.goal, group), (Goal::Optimize { .. }, [only])
                if only.estimated_deletes() == 0 && !only.file().is_some_and(|file| has_dropped_column(file)));
            if !is_optimal || compaction.goal.clusters() {
                groups.push(group.to_vec());
            }
        }
    }
    Ok(groups)
}

/// The partitions that satisfy a filter, sorted. It does not apply to a partitioning that lacks one of its columns.
pub(super) fn choose_partitions(
    context: Context<'_>,
    table: &Table,
    filter: &str,
    partitions: &[&Partition],
    must_apply: bool,
) -> Result<Vec<Partition>> {
    let current = table.partitioning.as_ref().map(|partitioning| partitioning.id);
    if must_apply && current.is_none() && partitions.is_empty() {
        bail!(
            Binder,
            "Table \"{}\" is not partitioned, so partition_filter cannot apply. Leave it out",
            table.name
        );
    }
    let mut by_partitioning: BTreeMap<ObjectId, Vec<&Partition>> =
        current.map(|id| (id, Vec::new())).into_iter().collect();
    partitions.iter().for_each(|partition| {
        by_partitioning
            .entry(partition.partitioning)
            .or_default()
            .push(partition)
    });
    let (mut chosen, mut applied, mut refusal) = (Vec::new(), false, None);
    for (id, partitions) in by_partitioning {
        let keys = table.partition_keys(id).unwrap_or_default();
        let column = |(key, name): (&PartitionKey, String)| {
            let Some(source) = find_by_id(&table.columns, key.column) else {
                return (Column::new(key.column, name, Type::Varchar), String::new());
            };
            let quoted = crate::spec::quote(&source.name);
            match key.transform {
                Transform::Identity => (source.clone(), String::new()),
                Transform::Bucket(count) => (
                    Column::new(key.column, name, Type::Int64),
                    format!("bucket({count}, {quoted})"),
                ),
                field => (Column::new(key.column, name, Type::Int64), format!("{field}({quoted})")),
            }
        };
        let columns: Vec<_> = keys
            .iter()
            .zip(directory_names(keys, &table.columns))
            .map(column)
            .collect();
        let rows: Vec<_> = partitions.iter().map(|partition| &partition.values[..]).collect();
        match context.engine.test_rows(filter, &columns, &rows) {
            Ok(verdicts) => {
                applied = true;
                chosen.extend(
                    partitions
                        .into_iter()
                        .zip(verdicts)
                        .filter(|(_, passes)| *passes)
                        .map(|(partition, _)| partition.clone()),
                );
            }
            Err(error) if error.kind == ErrorKind::Binder => refusal = Some(error),
            Err(error) => return Err(error.context("partition_filter")),
        }
    }
    if let Some(error) = refusal.filter(|_| must_apply && !applied) {
        return Err(error.context(format!(
            "partition_filter may use only the partition columns of table \"{}\"",
            table.name
        )));
    }
    chosen.sort();
    Ok(chosen)
}

fn replace_groups(
    context: Context<'_>,
    groups: &[Group<'_>],
    goal: &Goal,
    progress: &dyn Fn(usize),
) -> Result<Vec<Compacted>> {
    let (mut results, mut done) = (Vec::new(), 0);
    // Each job holds the deletions of its files in memory.
    for groups in groups.chunks(32) {
        context.access().check_interrupt()?;
        let jobs = groups
            .iter()
            .map(|group| compaction_job(context, group, goal, None))
            .collect::<Result<Vec<_>>>()?;
        context.engine.rewrite(&jobs)?;
        for (group, mut job) in groups.iter().zip(jobs) {
            if job.writer.lost_row_ids() || (goal.clusters() && missed_target(context, &job)?) {
                job = compaction_job(context, group, goal, Some(&job.writer))?;
                context.engine.rewrite(std::slice::from_ref(&job))?;
            }
            results.push(record_compaction(context, group, &job.writer));
            if matches!(goal, Goal::Optimize { .. }) {
                context.note_operation(&group.scan.table, Operation::Optimize);
            }
            done += group.parts.len();
        }
        progress(done);
    }
    Ok(results)
}

fn missed_target(context: Context<'_>, job: &Rewrite) -> Result<bool> {
    let (expected, written) = (ZOrder::estimate_bytes(&job.parts), job.writer.written_bytes() as f64);
    let is_several = expected.max(written) > context.target_file_size(&job.writer.table)? as f64;
    Ok(is_several && written < RETRIED_BYTES && !(0.75..1.25).contains(&(written / expected)))
}

/// Only reading files tells whether they carry row ids, and only writing how well their rows compress in a new order.
/// So a job may need a second try, which learns from the `first_try`.
fn compaction_job(context: Context<'_>, group: &Group<'_>, goal: &Goal, first_try: Option<&Writer>) -> Result<Rewrite> {
    let origin = if matches!(goal, Goal::Merge { .. }) {
        Origin::Merge
    } else {
        Origin::Rewrite
    };
    let (table, by_position) = (&group.scan.table, first_try.is_none());
    let Some(first) = group.files().next() else {
        bail!(Internal, "A compaction has no files")
    };
    // A merged file serves old snapshots too, so it keeps the columns of their time.
    let (layout, internal): (_, &[ColumnId]) = match origin {
        Origin::Merge if by_position && table.sort_keys.is_empty() && group.has_consecutive_row_ids() => {
            (table.storage.columns_at(first.lifetime.begin)?, &[SNAPSHOT_ID])
        }
        Origin::Merge => (table.storage.columns_at(first.lifetime.begin)?, &[ROW_ID, SNAPSHOT_ID]),
        _ => (table.columns.clone(), &[ROW_ID]),
    };
    let mut writer = context.writer_with_columns(table, origin, Arc::new(layout), internal)?;
    // The values of a dropped column must not live on as the partition of a rewritten file.
    let has_columns = |partition: &Arc<Partition>| {
        let keys = table.partition_keys(partition.partitioning).unwrap_or_default();
        origin == Origin::Merge || keys.iter().all(|key| find_by_id(&table.columns, key.column).is_some())
    };
    let partition = first.partition.clone().filter(has_columns);
    let directory = partition.as_ref().and_then(|partition| {
        Some(writer.partition_directory(table.partition_keys(partition.partitioning)?, &partition.values))
    });
    writer.destination = Some((partition, directory.unwrap_or_default()));
    let parts = group
        .parts
        .iter()
        .map(|part| Ok((part.clone(), group.scan.select(context.engine, part)?)))
        .collect::<Result<Vec<_>>>()?;
    match goal {
        Goal::Optimize { zorder_by } if goal.clusters() => {
            let bytes = first_try.map_or_else(|| ZOrder::estimate_bytes(&parts), |first| first.written_bytes() as f64);
            let files = (bytes / writer.file_bytes as f64).ceil().max(1.0) as usize;
            writer.clustering = Some(ZOrder::new(table, zorder_by)?.plan(context, &writer, &parts, files)?);
            (writer.sort_by, writer.file_bytes) = (Vec::new(), writer.file_bytes.saturating_mul(3) / 2);
        }
        // A group ends once it reaches the target, and cutting it there would leave a small file again.
        Goal::Optimize { .. } => writer.file_bytes = writer.file_bytes.saturating_mul(2),
        _ => {}
    }
    Ok(Rewrite {
        parts,
        writer: Arc::new(writer),
    })
}

fn record_compaction(context: Context<'_>, group: &Group<'_>, writer: &Writer) -> Compacted {
    let (table, mut files) = (&group.scan.table, writer.take_output().files);
    let result = Compacted {
        schema: group.schema.to_owned(),
        table: table.name.clone(),
        files_processed: group.parts.len(),
        files_created: files.len(),
    };
    let mut next_row_id = group
        .files()
        .next()
        .and_then(|first| first.row_id_start)
        .filter(|_| writer.relies_on_positions());
    for new in &mut files {
        Arc::make_mut(&mut new.file).row_id_start = next_row_id;
        next_row_id = next_row_id.map(|start| start + new.file.record_count);
    }
    context.replace_files(table, group.files().cloned().collect(), files, writer.origin);
    result
}
