//! Chooses the compactions that pay for themselves, so that a row is written again a few times and not in each round.

use std::collections::HashSet;
use std::sync::Arc;

use super::groups::{Group, live_bytes, plan_chosen};
use super::{Compacted, Goal, MergeFilter, replace};
use crate::Result;
use crate::catalog::records::{self, Operation};
use crate::catalog::snapshots::{self, Gap};
use crate::operations::maintenance::zorder::ZOrder;
use crate::scan::{Part, Scan};
use crate::spec::options::ZORDER_BY;
use crate::spec::paths::is_below;
use crate::spec::{DataFile, SchemaName, SnapshotId, Table};
use crate::transaction::Context;

/// A file is joined with others only if the result has this many times its rows.
const GROWTH: i64 = 8;
/// A file is small below the target size divided by this.
pub const SMALL_SHARE: u64 = 4;
/// How many fewer files a round must leave, unless it has another reason.
pub const FILES_WORTH_A_ROUND: usize = 40;
/// A file is worn once this share of its rows is deleted, unless the option `rewrite_delete_threshold` says otherwise.
const WORN_SHARE: f64 = 0.3;
const FEWEST_WORN_ROWS: i64 = 1000;
/// A Z-order needs rows for this many files, to tell them apart by.
const FEWEST_CLUSTERED_FILES: u64 = 2;

/// How much one round may read.
#[derive(Clone, Copy, Debug)]
pub struct Budget {
    pub files: usize,
    pub bytes: u64,
}

impl Budget {
    /// Keeps as many of the first parts as it can pay for.
    fn cut(self, parts: &mut Vec<Part>) {
        let mut bytes = 0;
        let fits = |part: &&Part| {
            bytes += size_of_part(part);
            bytes <= self.bytes
        };
        parts.truncate(parts.iter().take(self.files).take_while(fits).count());
    }

    fn spend(&mut self, parts: &[Part]) {
        self.files = self.files.saturating_sub(parts.len());
        self.bytes = self.bytes.saturating_sub(parts.iter().map(size_of_part).sum());
    }
}

fn size_of_part(part: &Part) -> u64 {
    part.file().map_or(0, |file| live_bytes(file))
}

fn live_rows(part: &Part) -> i64 {
    (part.row_count() - part.estimated_deletes()).max(1)
}

/// How many of these row counts, which rise, make the largest tier: the last is a small share of their sum.
fn tier_length(rows: impl Iterator<Item = i64>) -> usize {
    let mut sum = 0;
    let mut length = 0;
    for (index, count) in rows.enumerate() {
        sum += count;
        if count <= sum / GROWTH {
            length = index + 1;
        }
    }
    length
}

/// What is known of a table, to judge its files by.
struct Judge<'a> {
    table: &'a Table,
    data_path: &'a str,
    target_bytes: u64,
    worn_share: f64,
    zorder_by: Vec<String>,
    /// The files that begin at one of these are in the Z-order.
    clustered_at: HashSet<SnapshotId>,
    /// Nothing tells any more whether the files of these snapshots are, so they are left alone too.
    expired: Vec<Gap>,
    budget: Budget,
}

impl<'a> Judge<'a> {
    fn new(context: Context<'a>, table: &'a Table, budget: Budget) -> Result<Self> {
        let options = context.options()?;
        let stored = options
            .get(ZORDER_BY, table)
            .and_then(|text| serde_json::from_str(text).ok());
        // It ends when one of its columns is renamed or dropped.
        let zorder_by: Vec<String> = stored
            .filter(|names: &Vec<_>| ZOrder::new(table, names).is_ok())
            .unwrap_or_default();
        let mut clustered_at = HashSet::new();
        let mut expired = Vec::new();
        if !zorder_by.is_empty() {
            let start = context.start()?.id;
            expired = snapshots::gaps(&mut context.access().connect()?, SnapshotId(0), start)?;
            let operations = records::operations(&mut context.access().connect()?, table.id)?.into_iter();
            clustered_at.extend(
                operations
                    .filter(|(_, kind)| *kind == Operation::Optimize)
                    .map(|(id, _)| id),
            );
        }
        Ok(Self {
            table,
            data_path: &context.lake().data_path,
            target_bytes: context.target_file_size(table)?,
            worn_share: options.parsed("rewrite_delete_threshold", table)?.unwrap_or(WORN_SHARE),
            zorder_by,
            clustered_at,
            expired,
            budget,
        })
    }

    /// The parts that pass a test, the smallest first. A file outside the data path stays where its user has put it.
    fn those(&self, mut parts: Vec<Part>, test: impl Fn(&DataFile) -> bool) -> Vec<Part> {
        let is_inside = |file: &DataFile| is_below(self.data_path, &file.stored.path.resolve(&self.table.directory));
        parts.retain(|part| part.file().is_some_and(|file| test(file) && is_inside(file)));
        parts.sort_by_key(live_rows);
        self.budget.cut(&mut parts);
        parts
    }

    fn is_small(&self, file: &DataFile) -> bool {
        live_bytes(file) < self.target_bytes / SMALL_SHARE
    }

    fn is_worn(&self, file: &DataFile) -> bool {
        let deleted = file.estimated_deletes();
        deleted >= FEWEST_WORN_ROWS && deleted as f64 >= self.worn_share * file.record_count as f64
    }

    fn may_be_clustered(&self, file: &DataFile) -> bool {
        let made_at = file.newest_snapshot();
        let lies_in = |gap: &Gap| gap.previous < Some(made_at) && made_at < gap.next;
        self.clustered_at.contains(&made_at) || self.expired.iter().any(lies_in)
    }

    fn small_tier(&mut self, parts: Vec<Part>, has_deletes: bool) -> Vec<Part> {
        let mut tier = self.those(parts, |file| {
            self.is_small(file) && file.deletes.is_some() == has_deletes
        });
        tier.truncate(tier_length(tier.iter().map(live_rows)));
        self.take(tier)
    }

    fn worn(&mut self, parts: Vec<Part>) -> Vec<Part> {
        let worn = self.those(parts, |file| self.is_worn(file));
        self.take(worn)
    }

    fn unclustered(&mut self, parts: Vec<Part>) -> Vec<Part> {
        let new = self.those(parts, |file| !self.may_be_clustered(file));
        let is_enough = new.iter().map(size_of_part).sum::<u64>() / FEWEST_CLUSTERED_FILES >= self.target_bytes;
        self.take(if is_enough { new } else { Vec::new() })
    }

    fn take(&mut self, parts: Vec<Part>) -> Vec<Part> {
        self.budget.spend(&parts);
        parts
    }
}

/// The compactions that a table would gain by.
pub struct Gains<'a> {
    jobs: Vec<(Goal, Vec<Group<'a>>)>,
    /// Whether they are worth a snapshot by themselves.
    pub are_due: bool,
}

impl<'a> Gains<'a> {
    /// Reads no file.
    pub fn find(context: Context<'_>, schema: &'a SchemaName, scan: &Arc<Scan>, budget: Budget) -> Result<Self> {
        let mut judge = Judge::new(context, &scan.table, budget)?;
        let zorder_by = judge.zorder_by.clone();
        // Unlike a rewrite, this leaves the moved rows out of the change feed, by a note in the catalog.
        let may_rewrite = records::may_note_operations(&mut context.access().connect()?)?;
        let optimize = Goal::Optimize { zorder_by };
        let mut gains = Self {
            jobs: Vec::new(),
            are_due: false,
        };
        if may_rewrite && !judge.zorder_by.is_empty() {
            gains.add(context, schema, scan, &optimize, |parts| judge.unclustered(parts))?;
        }
        if may_rewrite {
            gains.add(context, schema, scan, &optimize, |parts| judge.worn(parts))?;
            gains.are_due = gains.groups().count() > 0;
            gains.add(context, schema, scan, &optimize, |parts| judge.small_tier(parts, true))?;
        }
        let merge = Goal::Merge(MergeFilter::default());
        gains.add(context, schema, scan, &merge, |parts| judge.small_tier(parts, false))?;

        let files_saved: usize = gains.groups().map(|group| group.parts.len() - 1).sum();
        let fills_file = gains.groups().any(|group| group.bytes() as u64 >= judge.target_bytes);
        gains.are_due |= files_saved >= FILES_WORTH_A_ROUND || fills_file;
        Ok(gains)
    }

    /// `choose` sees no file that an earlier job has taken.
    fn add(
        &mut self,
        context: Context<'_>,
        schema: &'a SchemaName,
        scan: &Arc<Scan>,
        goal: &Goal,
        mut choose: impl FnMut(Vec<Part>) -> Vec<Part>,
    ) -> Result<()> {
        let taken: HashSet<_> = self.groups().flat_map(|group| &group.parts).map(Part::key).collect();
        let groups = plan_chosen(context, schema, scan, goal, |mut parts| {
            parts.retain(|part| !taken.contains(&part.key()));
            choose(parts)
        })?;
        self.jobs.push((goal.clone(), groups));
        Ok(())
    }

    fn groups(&self) -> impl Iterator<Item = &Group<'a>> {
        self.jobs.iter().flat_map(|(_, groups)| groups)
    }

    /// Makes them changes of the transaction that has found them.
    pub fn realize(&self, context: Context<'_>) -> Result<Vec<Compacted>> {
        let mut done = Vec::new();
        for (goal, groups) in &self.jobs {
            done.extend(replace::groups(context, groups, goal, &|_| {})?);
        }
        Ok(done)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stream_of_equal_files_leaves_few_and_writes_each_row_a_few_times() {
        const COMMITS: i64 = 100_000;
        let mut files = Vec::new();
        let (mut rewritten, mut most_files) = (0, 0);
        for _ in 0..COMMITS {
            files.insert(0, 1);
            most_files = most_files.max(files.len());
            let length = tier_length(files.iter().copied());
            if length > FILES_WORTH_A_ROUND {
                let merged: i64 = files.drain(..length).sum();
                rewritten += merged;
                files.push(merged);
                files.sort_unstable();
            }
        }
        assert!(rewritten <= 5 * COMMITS, "{rewritten}");
        assert!(most_files <= 80, "{most_files}");
    }
}
