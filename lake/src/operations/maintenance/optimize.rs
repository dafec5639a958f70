//! OPTIMIZE: a flush and a compaction that leave one table in few files without deletions.

use super::compact::{FilterScope, choose_partitions, compact};
use super::zorder::ZOrder;
use super::{Compacted, Compaction, Goal};
use crate::Result;
use crate::operations;
use crate::spec::SchemaName;
use crate::spec::options::ZORDER_BY;
use crate::transaction::Context;

/// What [`optimize`] has done.
#[derive(Default)]
pub struct Optimized {
    /// How many inlined rows were moved to files.
    pub rows_flushed: i64,
    /// How many data files were replaced.
    pub files_processed: usize,
    /// How many have taken their place.
    pub files_created: usize,
}

impl Optimized {
    pub(super) fn new(rows_flushed: i64, groups: &[Compacted]) -> Self {
        Self {
            rows_flushed,
            files_processed: groups.iter().map(|group| group.files_processed).sum(),
            files_created: groups.iter().map(|group| group.files_created).sum(),
        }
    }
}

/// Flushes and compacts a table. Its rows stay as they are, and one that the transaction has created is left alone.
///
/// If it `may_commit` by itself, the flush is committed first, so that its files are compacted too. It fails before any
/// change if `zorder_by` or `partition_filter` does not suit the table.
pub fn optimize(
    context: Context<'_>,
    schema: &SchemaName,
    name: &str,
    zorder_by: Vec<String>,
    partition_filter: Option<String>,
    may_commit: bool,
) -> Result<Optimized> {
    context.require_writable()?;
    let find = |context: Context<'_>| context.require_table(schema, name, None);
    let table = find(context)?;
    ZOrder::new(&table, &zorder_by)?;
    // A table that is no longer partitioned may have files that the filter applies to, and only those tell.
    let was_partitioned = table.partitioning.is_none() && !table.storage.partitionings.is_empty();
    if let Some(filter) = &partition_filter
        && !was_partitioned
    {
        choose_partitions(context, &table, filter, &[], FilterScope::OneTable)?;
    }
    if table.id.is_local() {
        return Ok(Optimized::default());
    }
    if !zorder_by.is_empty() {
        context.set_option(ZORDER_BY, &zorder_by, Some(schema), Some(name))?;
    }
    let compaction = Compaction {
        goal: Goal::Optimize { zorder_by },
        partition_filter,
        max_input_files: None,
        max_groups: None,
        in_batches: may_commit,
    };
    let flush = |context: Context<'_>| context.flush(&find(context)?);
    let compact = |context: Context<'_>| compact(context, &[(schema.to_owned(), find(context)?)], &compaction);
    let (rows_flushed, groups) = if may_commit {
        (
            operations::in_new_transaction(context, flush)?,
            operations::in_new_transaction(context, compact)?,
        )
    } else {
        (flush(context)?, compact(context)?)
    };
    Ok(Optimized::new(rows_flushed, &groups))
}
