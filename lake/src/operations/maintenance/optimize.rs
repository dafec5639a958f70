//! OPTIMIZE: a flush and a compaction that leave one table in few files without deletions.

use super::compact::choose_partitions;
use super::compact::compact;
use super::zorder::ZOrder;
use super::{Compaction, Goal};
use crate::Result;
use crate::operations;
use crate::transaction::Context;

#[derive(Default)]
pub struct Optimized {
    pub rows_flushed: i64,
    pub files_processed: usize,
    pub files_created: usize,
}

/// If it may commit by itself, the flush is committed first, so that its files are compacted too.
pub fn optimize(
    context: Context<'_>,
    schema: &str,
    name: &str,
    zorder_by: Vec<String>,
    partition_filter: Option<String>,
    may_commit: bool,
) -> Result<Optimized> {
    context.require_writable()?;
    let find = |context: Context<'_>| context.require_table(schema, name, None);
    let table = find(context)?;
    ZOrder::new(&table, &zorder_by)?;
    if let Some(filter) = partition_filter
        .as_ref()
        .filter(|_| table.partitioning.is_some() || table.storage.partitionings.is_empty())
    {
        choose_partitions(context, &table, filter, &[], true)?;
    }
    if table.id.is_local() {
        return Ok(Optimized::default());
    }
    let compaction = Compaction {
        goal: Goal::Optimize { zorder_by },
        partition_filter,
        max_input_files: None,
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
    Ok(Optimized {
        rows_flushed,
        files_processed: groups.iter().map(|group| group.files_processed).sum(),
        files_created: groups.iter().map(|group| group.files_created).sum(),
    })
}
