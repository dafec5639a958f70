//! Work that changes where rows are kept, and never what a surviving snapshot returns.

mod automatic;
mod checkpoint;
mod cleanup;
mod compact;
mod custody;
mod erase;
mod expire;
mod health;
mod inventory;
mod optimize;
mod retention;
mod run_mode;
mod turn;
mod vacuum;
mod zorder;

use std::sync::Arc;

pub use automatic::{PATIENCE_AT_CLOSE, maintain_due_tables, maintain_now};
pub use checkpoint::checkpoint;
pub use cleanup::{Cutoff, cleanup, delete_orphans};
pub use compact::{Compacted, Compaction, Goal, MergeFilter, compact};
pub use expire::{Expiry, expire, expire_at_commit};
pub use health::{Health, health};
pub use optimize::{Optimized, optimize};
pub use run_mode::RunMode;
pub use vacuum::vacuum;

use crate::Result;
use crate::spec::options::AUTO_COMPACT;
use crate::spec::{SchemaName, Table};
use crate::transaction::Context;

/// The committed tables that maintenance works on, each after its schema's name: the named one, those of a schema, or
/// all. Those whose option `auto_compact` is off are left out, even if named. Fails if a name is unknown, or the lake
/// is read-only.
pub fn maintained_tables(
    context: Context<'_>,
    schema: Option<&SchemaName>,
    table: Option<&str>,
) -> Result<Vec<(SchemaName, Arc<Table>)>> {
    context.require_writable()?;
    let schema = schema.map(|name| context.require_schema(name, None)).transpose()?;
    let tables = match table {
        Some(name) => {
            let schema = schema.map_or_else(SchemaName::main, |schema| schema.name.clone());
            vec![context.require_table(&schema, name, None)?]
        }
        None => context
            .relations(schema.map(|schema| schema.id), None)?
            .iter()
            .filter_map(|relation| relation.table().cloned())
            .filter(|table| can_copy_rows(context, table))
            .collect(),
    };
    let mut maintained = Vec::new();
    for table in tables {
        if !table.id.is_local() && context.options()?.parsed(AUTO_COMPACT, &table)?.unwrap_or(true) {
            maintained.push((context.schema_by_id(table.schema, None)?.name.clone(), table));
        }
    }
    Ok(maintained)
}

/// A table with a type that the engine lacks must not stop the upkeep of the others.
fn can_copy_rows(context: Context<'_>, table: &Table) -> bool {
    let outcome = context.require_engine_types_ever(table);
    let warn = |cause: &crate::Error| context.engine.warn(&format!("Maintenance leaves a table out: {cause}"));
    outcome.inspect_err(warn).is_ok()
}
