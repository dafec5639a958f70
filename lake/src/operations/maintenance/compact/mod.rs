//! Merges small files, and rewrites files that are mostly deleted.

mod column_sets;
mod groups;
mod partition_filter;
mod replace;
mod tiers;

use std::sync::Arc;

use groups::Group;
pub(super) use partition_filter::{FilterScope, choose_partitions};
pub(super) use tiers::{Budget, FILES_WORTH_A_ROUND, Gains, SMALL_SHARE};

use crate::operations;
use crate::spec::{SchemaName, Table};
use crate::transaction::Context;
use crate::{ErrorKind, Result};

/// A job with more input than this commits it in several snapshots, so that an interruption keeps the finished ones.
const BATCH_FILES: usize = 2000;
const BATCH_BYTES: i64 = 8 << 30;

/// Which files a compaction takes, and what it makes of them.
#[derive(Clone, Debug)]
pub enum Goal {
    /// Joins small files without deletions. The new files serve the old snapshots too, unless they span an added column
    /// in a lake of format 1.0.
    Merge(MergeFilter),
    /// Writes files again without their deleted rows.
    Rewrite {
        /// The share of a file's rows that must be deleted. Without it, the option `rewrite_delete_threshold` counts.
        threshold: Option<f64>,
    },
    /// Rewrites files that are small, or have deletions or a dropped column.
    Optimize {
        /// With columns to order by, it rewrites all files.
        zorder_by: Vec<String>,
    },
}

/// Which small files a merge takes. The default takes all.
#[derive(Clone, Copy, Debug, Default)]
pub struct MergeFilter {
    /// It takes no file of fewer bytes.
    pub min_size: Option<u64>,
    /// It takes only files of fewer bytes than this, and than the target size.
    pub max_size: Option<u64>,
    /// It takes only files that began at this time or later, in microseconds since 1970.
    pub newer_than: Option<i64>,
    /// It takes only files that began before this time.
    pub older_than: Option<i64>,
}

impl Goal {
    fn clusters(&self) -> bool {
        matches!(self, Self::Optimize { zorder_by } if !zorder_by.is_empty())
    }
}

/// A request to [`compact`].
#[derive(Clone, Debug)]
pub struct Compaction {
    /// The same for all tables.
    pub goal: Goal,
    /// SQL over the partition columns. Only the partitions that satisfy it are compacted.
    pub partition_filter: Option<String>,
    /// For the whole call.
    pub max_input_files: Option<u64>,
    /// The most groups of files that it replaces in each table.
    pub max_groups: Option<u64>,
    /// Whether a large job may commit in several snapshots of its own, which a rollback does not undo.
    pub in_batches: bool,
}

/// One set of files that was replaced.
#[derive(Clone, Debug)]
pub struct Compacted {
    /// The name of the table's schema.
    pub schema: SchemaName,
    /// The name of the table.
    pub table: String,
    /// How many data files were replaced.
    pub files_processed: usize,
    /// How many have taken their place. None has if no row was left.
    pub files_created: usize,
}

/// Compacts committed files of the tables, each of which comes after its schema's name. No snapshot's rows change.
///
/// It passes over files that the transaction has added or deleted from. With a single table, a `partition_filter` that
/// cannot apply to it is an error. The commit requires that no rival has deleted from or compacted one of the files.
pub fn compact(
    context: Context<'_>,
    tables: &[(SchemaName, Arc<Table>)],
    compaction: &Compaction,
) -> Result<Vec<Compacted>> {
    let groups = groups::plan(context, tables, compaction)?;
    let batches = cut_into_batches(&groups);
    let commits_each = compaction.in_batches && batches.len() > 1;
    let total = count_files(&groups);
    let mut done = 0;
    let mut results = Vec::new();
    for batch in batches {
        let progress = |finished: usize| context.engine.report_progress((done + finished) as f64 / total as f64);
        let replace = |context: Context<'_>| replace::groups(context, batch, &compaction.goal, &progress);
        if commits_each {
            match operations::at_same_snapshot(context, replace) {
                // Other maintenance has taken some of these files.
                Err(error) if error.kind == ErrorKind::Conflict => {}
                replaced => results.extend(replaced?),
            }
        } else {
            results.extend(replace(context)?);
        }
        done += count_files(batch);
    }
    Ok(results)
}

fn count_files(groups: &[Group<'_>]) -> usize {
    groups.iter().map(|group| group.parts.len()).sum()
}

/// A batch ends with the group that fills it.
fn cut_into_batches<'a, 'b>(groups: &'a [Group<'b>]) -> Vec<&'a [Group<'b>]> {
    let mut batches = Vec::new();
    let mut first = 0;
    let mut files = 0;
    let mut bytes = 0;
    for (index, group) in groups.iter().enumerate() {
        files += group.parts.len();
        bytes += group.bytes();
        if files >= BATCH_FILES || bytes >= BATCH_BYTES || index + 1 == groups.len() {
            batches.push(&groups[first..=index]);
            first = index + 1;
            files = 0;
            bytes = 0;
        }
    }
    batches
}
