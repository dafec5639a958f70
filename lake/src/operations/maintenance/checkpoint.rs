//! CHECKPOINT: all maintenance, with its defaults.

use std::sync::Arc;

use super::{
    Compaction, Cutoff, Expiry, Goal, MergeFilter, RunMode, cleanup, compact, delete_orphans, expire, maintained_tables,
};
use crate::catalog::spent_tables;
use crate::operations::in_new_transaction;
use crate::spec::{SchemaName, SortKey, Table};
use crate::transaction::Context;
use crate::{ErrorKind, Result};

/// Flushes, expires, merges, rewrites and deletes needless files, as the lake's options say.
///
/// Each step commits by itself, so neither a later failure nor a rollback undoes it.
pub fn checkpoint(context: Context<'_>) -> Result<()> {
    in_new_transaction(context, flush_all)?;
    in_new_transaction(context, |context| expire(context, &Expiry::ByOption, RunMode::Apply))?;
    spent_tables::drop_unused(&mut context.access().connect()?)?;
    let merge = Goal::Merge(MergeFilter::default());
    in_new_transaction(context, |context| compact_all(context, merge.clone()))?;
    in_new_transaction(context, |context| {
        compact_all(context, Goal::Rewrite { threshold: None })
    })?;
    in_new_transaction(context, |context| cleanup(context, Cutoff::ByOption, RunMode::Apply))?;
    in_new_transaction(context, |context| {
        delete_orphans(context, Cutoff::ByOption, RunMode::Apply)
    })?;
    Ok(())
}

fn flush_all(context: Context<'_>) -> Result<()> {
    for (_, table) in checkpointed_tables(context)? {
        context.flush(&table)?;
    }
    Ok(())
}

fn compact_all(context: Context<'_>, goal: Goal) -> Result<()> {
    let compaction = Compaction {
        goal,
        partition_filter: None,
        max_input_files: None,
        max_groups: None,
        in_batches: true,
    };
    compact(context, &checkpointed_tables(context)?, &compaction)?;
    Ok(())
}

fn checkpointed_tables(context: Context<'_>) -> Result<Vec<(SchemaName, Arc<Table>)>> {
    let mut tables = maintained_tables(context, None, None)?;
    for (schema, table) in &mut tables {
        *table = without_unusable_sort_order(context, schema, table)?;
    }
    Ok(tables)
}

/// A sort order only speeds up reads, so one that has lost its macro is passed over and does not stop all upkeep.
pub(super) fn without_unusable_sort_order(
    context: Context<'_>,
    schema: &SchemaName,
    table: &Arc<Table>,
) -> Result<Arc<Table>> {
    let mut table = table.clone();
    let check = |key: &SortKey| context.engine.check_expression(&key.expression, &table.columns, schema);
    match table.sort_keys.iter().try_for_each(check) {
        Err(cause) if matches!(cause.kind, ErrorKind::Catalog | ErrorKind::Binder) => {
            let name = &table.name;
            context.engine.warn(&format!(
                "Maintenance does not sort table \"{name}\". Set its sort order anew: {cause}"
            ));
            Arc::make_mut(&mut table).sort_keys.clear();
        }
        outcome => outcome?,
    }
    Ok(table)
}
