//! Work that changes where rows are kept, and never what a surviving snapshot returns.

mod cleanup;
mod compact;
mod custody;
mod erase;
mod expire;
mod inventory;
mod optimize;
mod retention;
mod run_mode;
mod vacuum;
mod zorder;

pub use cleanup::cleanup;
pub use cleanup::delete_orphans;
pub use compact::compact;
pub use expire::expire;
pub use expire::expire_at_commit;
pub use optimize::optimize;
pub use vacuum::vacuum;

use std::sync::Arc;

pub use cleanup::Cutoff;
pub use compact::{Compacted, Compaction, Goal};
pub use expire::Expiry;
pub use run_mode::RunMode;

use crate::catalog::spent_tables;
use crate::operations;
use crate::spec::{SortKey, Table};
use crate::transaction::Context;
use crate::{ErrorKind, Result};

/// The committed tables that maintenance works on, each with its schema's name.
pub fn maintained_tables(
    context: Context<'_>,
    schema: Option<&str>,
    table: Option<&str>,
) -> Result<Vec<(String, Arc<Table>)>> {
    context.require_writable()?;
    let schema = schema.map(|name| context.require_schema(name, None)).transpose()?;
    let tables = match table {
        Some(name) => {
            vec![context.require_table(schema.as_ref().map_or("main", |schema| &schema.name), name, None)?]
        }
        None => context
            .relations(schema.map(|schema| schema.id), None)?
            .iter()
            .filter_map(|relation| relation.table().cloned())
            .collect(),
    };
    let mut maintained = Vec::new();
    for table in tables {
        if !table.id.is_local() && context.options()?.parsed("auto_compact", &table)?.unwrap_or(true) {
            maintained.push((context.schema_by_id(table.schema, None)?.name.clone(), table));
        }
    }
    Ok(maintained)
}

/// A sort order only speeds up reads, so one that has lost its macro is passed over and does not stop all upkeep.
fn checkpointed_tables(context: Context<'_>) -> Result<Vec<(String, Arc<Table>)>> {
    let mut tables = maintained_tables(context, None, None)?;
    for (schema, table) in &mut tables {
        let check = |key: &SortKey| context.engine.check_expression(&key.expression, &table.columns, schema);
        match table.sort_keys.iter().try_for_each(check) {
            Err(cause) if matches!(cause.kind, ErrorKind::Catalog | ErrorKind::Binder) => {
                let name = &table.name;
                context.engine.warn(&format!(
                    "CHECKPOINT does not sort table \"{name}\". Set its sort order anew: {cause}"
                ));
                Arc::make_mut(table).sort_keys.clear();
            }
            outcome => outcome?,
        }
    }
    Ok(tables)
}

/// All maintenance with its defaults, each step committed by itself.
pub fn checkpoint(context: Context<'_>) -> Result<()> {
    operations::in_new_transaction(context, |context| {
        checkpointed_tables(context)?
            .iter()
            .try_for_each(|(_, table)| context.flush(table).map(drop))
    })?;
    operations::in_new_transaction(context, |context| expire(context, &Expiry::ByOption, RunMode::Apply))?;
    spent_tables::drop_unused(&mut context.access().connect()?)?;
    for goal in [
        Goal::Merge {
            min_size: None,
            max_size: None,
            max_outputs: None,
        },
        Goal::Rewrite { threshold: None },
    ] {
        let compaction = Compaction {
            goal,
            partition_filter: None,
            max_input_files: None,
            in_batches: true,
        };
        operations::in_new_transaction(context, |context| {
            compact(context, &checkpointed_tables(context)?, &compaction)
        })?;
    }
    operations::in_new_transaction(context, |context| cleanup(context, Cutoff::ByOption, RunMode::Apply))?;
    operations::in_new_transaction(context, |context| {
        delete_orphans(context, Cutoff::ByOption, RunMode::Apply)
    })
    .map(drop)
}
