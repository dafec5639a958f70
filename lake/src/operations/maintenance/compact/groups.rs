//! Chooses the files to compact, and which of them go together.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use super::column_sets::{ColumnSets, Family};
use super::{Compaction, FilterScope, Goal, MergeFilter, choose_partitions};
use crate::Result;
use crate::catalog::snapshots;
use crate::scan::{Part, Scan};
use crate::spec::{
    Column, DataFile, Lifetime, Partition, SchemaName, SnapshotId, Table, UNCOMMITTED, find_by_id, same_row_type,
};
use crate::transaction::Context;

const DEFAULT_REWRITE_THRESHOLD: f64 = 0.95;
const ALL_SNAPSHOTS: Range<SnapshotId> = SnapshotId(0)..UNCOMMITTED;

/// Files of one partition that are written anew together. It is never empty.
pub(super) struct Group<'a> {
    pub schema: &'a SchemaName,
    pub scan: Arc<Scan>,
    /// In the order of their rows.
    pub parts: Vec<Part>,
}

impl Group<'_> {
    pub fn files(&self) -> impl Iterator<Item = &Arc<DataFile>> {
        self.parts.iter().filter_map(Part::file)
    }

    pub fn bytes(&self) -> i64 {
        self.files().map(|file| file.stored.size).sum()
    }

    /// The table's columns when the newest of the rows were written.
    pub fn newest_columns(&self) -> Result<Vec<Column>> {
        let newest = self.files().map(|file| file.newest_snapshot()).max();
        self.scan.table.storage.columns_at(newest.unwrap_or_default())
    }

    /// Whether the table gained a column between the oldest and the newest of the rows.
    pub fn spans_added_column(&self) -> Result<bool> {
        let oldest = self.files().map(|file| file.lifetime.begin).min();
        let oldest_columns = self.scan.table.storage.columns_at(oldest.unwrap_or_default())?;
        Ok(!same_row_type(&oldest_columns, &self.newest_columns()?))
    }

    /// Whether each file's row ids go on where those of the one before end.
    pub fn has_consecutive_row_ids(&self) -> bool {
        let mut expected = None;
        for file in self.files() {
            let Some(start) = file.row_id_start else {
                return false;
            };
            if expected.is_some_and(|expected| expected != start) {
                return false;
            }
            expected = Some(start + file.record_count);
        }
        true
    }
}

/// The groups of all tables, in their order.
pub(super) fn plan<'a>(
    context: Context<'_>,
    tables: &'a [(SchemaName, Arc<Table>)],
    compaction: &Compaction,
) -> Result<Vec<Group<'a>>> {
    let scope = match tables {
        [_] => FilterScope::OneTable,
        _ => FilterScope::ManyTables,
    };
    let mut files_left = compaction.max_input_files.map_or(usize::MAX, |most| most as usize);
    let period = match compaction.goal {
        Goal::Merge(filter) => snapshots_between(context, filter.newer_than, filter.older_than)?,
        Goal::Rewrite { .. } | Goal::Optimize { .. } => ALL_SNAPSHOTS,
    };
    let mut groups = Vec::new();
    for (schema, table) in tables {
        let scan = Arc::new(context.scan(table, None)?);
        let criteria = Criteria::new(context, table, &compaction.goal, compaction.max_groups, period.clone())?;
        let mut candidates = find_candidates(context, &scan, &criteria)?;
        if let Some(filter) = &compaction.partition_filter {
            let partitions: Vec<_> = candidates.keys().filter_map(|kind| kind.partition.as_deref()).collect();
            let chosen = choose_partitions(context, table, filter, &partitions, scope)?;
            let is_chosen = |partition: &Partition| chosen.binary_search(partition).is_ok();
            candidates.retain(|kind, _| kind.partition.as_deref().is_some_and(is_chosen));
        }
        for parts in criteria.cut_into_groups(candidates, &mut files_left) {
            let scan = scan.clone();
            groups.push(Group { schema, scan, parts });
        }
    }
    Ok(groups)
}

/// The groups that a goal makes of those files of a table which `choose` keeps. It is given the candidates that could
/// go together.
pub(super) fn plan_chosen<'a>(
    context: Context<'_>,
    schema: &'a SchemaName,
    scan: &Arc<Scan>,
    goal: &Goal,
    mut choose: impl FnMut(Vec<Part>) -> Vec<Part>,
) -> Result<Vec<Group<'a>>> {
    let criteria = Criteria::new(context, &scan.table, goal, None, ALL_SNAPSHOTS)?;
    let mut candidates = find_candidates(context, scan, &criteria)?;
    for parts in candidates.values_mut() {
        *parts = choose(std::mem::take(parts));
    }
    let mut files_left = usize::MAX;
    let group = |parts| Group {
        schema,
        scan: scan.clone(),
        parts,
    };
    Ok(criteria
        .cut_into_groups(candidates, &mut files_left)
        .into_iter()
        .map(group)
        .collect())
}

/// The snapshots from one time up to another. One that has expired counts as being as old as the survivor before it.
fn snapshots_between(context: Context<'_>, from: Option<i64>, until: Option<i64>) -> Result<Range<SnapshotId>> {
    let first_since = |time| -> Result<SnapshotId> {
        let first = snapshots::by_time(&mut context.access().connect()?, time, true)?;
        Ok(first.map_or(UNCOMMITTED, |first| first.id))
    };
    let start = from.map_or(Ok(ALL_SNAPSHOTS.start), first_since)?;
    let end = until.map_or(Ok(ALL_SNAPSHOTS.end), first_since)?;
    Ok(start..end)
}

/// What the files of a group have in common.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct FileKind {
    family: Family,
    partition: Option<Arc<Partition>>,
}

type Candidates = BTreeMap<FileKind, Vec<Part>>;

fn find_candidates(context: Context<'_>, scan: &Scan, criteria: &Criteria<'_>) -> Result<Candidates> {
    let start = context.start()?.id;
    let local = context.changes_to(scan.table.id);
    let mut chosen = Vec::new();
    for (_, part) in scan.parts(context.reader())? {
        let Some(file) = part.file() else {
            continue;
        };
        let has_own_deletion = local
            .as_ref()
            .is_some_and(|local| local.deletions.contains_key(&file.id.0));
        // A file that later maintenance has filled holds rows which this transaction cannot see.
        let has_later_rows = file.partial_max > Some(start);
        if !file.id.is_local() && !has_own_deletion && !has_later_rows && criteria.takes(file) {
            chosen.push((part, &**file));
        }
    }
    let storage = &scan.table.storage;
    let files: Vec<&DataFile> = chosen.iter().map(|(_, file)| *file).collect();
    let families: Vec<Option<Family>> = match criteria.goal {
        Goal::Merge(_) => {
            let sets = ColumnSets::of(storage, &files)?;
            files.iter().map(|file| sets.family(file)).collect()
        }
        Goal::Rewrite { .. } => files
            .iter()
            .map(|file| Some(Family::by_version(storage, file)))
            .collect(),
        Goal::Optimize { .. } => vec![Some(Family::default()); files.len()],
    };
    let mut candidates = Candidates::new();
    for ((part, file), family) in chosen.into_iter().zip(families) {
        if let Some(family) = family {
            let partition = file.partition.clone();
            let of_kind = candidates.entry(FileKind { family, partition }).or_default();
            of_kind.push(part.clone());
        }
    }
    Ok(candidates)
}

/// A goal, with the options of one table.
struct Criteria<'a> {
    goal: &'a Goal,
    most_groups: usize,
    /// It takes only files that begin at one of these.
    period: Range<SnapshotId>,
    target_bytes: u64,
    default_threshold: f64,
    /// When the columns and fields existed that the table no longer has.
    dropped_columns: Vec<Lifetime>,
}

impl<'a> Criteria<'a> {
    fn new(
        context: Context<'_>,
        table: &Table,
        goal: &'a Goal,
        max_groups: Option<u64>,
        period: Range<SnapshotId>,
    ) -> Result<Self> {
        let target_bytes = context.target_file_size(table)?;
        let threshold = context.options()?.parsed("rewrite_delete_threshold", table)?;
        let versions = table.storage.column_versions.iter();
        let dropped = versions.filter(|version| find_by_id(&table.columns, version.column.id).is_none());
        Ok(Self {
            goal,
            most_groups: max_groups.map_or(usize::MAX, |most| most as usize),
            period,
            target_bytes,
            default_threshold: threshold.unwrap_or(DEFAULT_REWRITE_THRESHOLD),
            dropped_columns: dropped.map(|version| version.lifetime).collect(),
        })
    }

    fn may_hold_dropped_column(&self, file: &DataFile) -> bool {
        let existed_then =
            |column: &Lifetime| column.begin <= file.newest_snapshot() && column.end >= Some(file.lifetime.begin);
        self.dropped_columns.iter().any(existed_then)
    }

    fn takes(&self, file: &DataFile) -> bool {
        let size = file.stored.size as u64;
        match *self.goal {
            Goal::Merge(MergeFilter { min_size, max_size, .. }) => {
                let limit = max_size.unwrap_or(u64::MAX).min(self.target_bytes);
                let is_small = (min_size.unwrap_or(0)..limit).contains(&size);
                is_small && file.deletes.is_none() && self.period.contains(&file.lifetime.begin)
            }
            Goal::Rewrite { threshold } => {
                let deleted = file.estimated_deletes();
                let share = deleted as f64 / file.record_count as f64;
                deleted > 0 && share >= threshold.unwrap_or(self.default_threshold)
            }
            Goal::Optimize { .. } => {
                let is_small = size < self.target_bytes / 4 * 3;
                self.goal.clusters() || is_small || file.deletes.is_some() || self.may_hold_dropped_column(file)
            }
        }
    }

    /// `files_left` is how many more the call may take.
    fn cut_into_groups(&self, candidates: Candidates, files_left: &mut usize) -> Vec<Vec<Part>> {
        let fewest_files = if matches!(self.goal, Goal::Merge(_)) { 2 } else { 1 };
        let row_order = |file: &Arc<DataFile>| (file.lifetime.begin, file.row_id_start.unwrap_or(i64::MAX), file.id);
        let mut groups = Vec::new();
        for mut parts in candidates.into_values() {
            parts.sort_by_key(|part| part.file().map(row_order));
            let mut rest = &parts[..];
            while rest.len().min(*files_left) >= fewest_files && groups.len() < self.most_groups {
                let (group, after) = rest.split_at(self.files_to_reach_target(rest).min(*files_left));
                rest = after;
                *files_left -= group.len();
                if !self.is_optimal_already(group) {
                    groups.push(group.to_vec());
                }
            }
        }
        groups
    }

    /// A Z-order takes all files of a partition, since it must see all of their rows.
    fn files_to_reach_target(&self, parts: &[Part]) -> usize {
        if self.goal.clusters() {
            return parts.len();
        }
        let is_rewrite = matches!(self.goal, Goal::Rewrite { .. });
        let mut bytes = 0_u64;
        for (index, file) in parts.iter().filter_map(Part::file).enumerate() {
            let more = if is_rewrite {
                live_bytes(file)
            } else {
                file.stored.size as u64
            };
            let lacking = self.target_bytes - bytes;
            if more >= lacking {
                // A rewrite needs no second file, so it stops short where that is nearer to the target.
                let stops_short = is_rewrite && index > 0 && more - lacking > lacking;
                return if stops_short { index } else { index + 1 };
            }
            bytes += more;
        }
        parts.len()
    }

    /// A small file that has no other to join would only be copied.
    fn is_optimal_already(&self, group: &[Part]) -> bool {
        let (Goal::Optimize { .. }, [only]) = (self.goal, group) else {
            return false;
        };
        let may_hold_dropped_column = only.file().is_some_and(|file| self.may_hold_dropped_column(file));
        !self.goal.clusters() && only.estimated_deletes() == 0 && !may_hold_dropped_column
    }
}

/// About what a file would take without its deleted rows.
pub(super) fn live_bytes(file: &DataFile) -> u64 {
    let deleted_share = file.estimated_deletes() as f64 / file.record_count as f64;
    (file.stored.size as f64 * (1.0 - deleted_share)).ceil() as u64
}
