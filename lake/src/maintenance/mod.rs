//! Work that changes where rows are kept, and never what a surviving snapshot returns.

mod cleanup;
mod compact;
mod custody;
mod erase;
mod expire;
mod flush;
mod inventory;
mod optimize;
mod retention;
mod vacuum;
mod zorder;

use std::sync::Arc;

pub use cleanup::Cutoff;
pub use compact::{Compacted, Compaction, Goal};
pub(crate) use custody::may_schedule;
pub use expire::Expiry;
pub(crate) use inventory::Locations;
pub(crate) use retention::start_of_period;

use crate::catalog::spent_tables;
use crate::model::{SortKey, Table};
use crate::transaction::{Context, Transaction};
use crate::{ErrorKind, Result};

impl Context<'_> {
    /// The committed tables that maintenance works on, each with its schema's name.
    pub fn maintained_tables(self, schema: Option<&str>, table: Option<&str>) -> Result<Vec<(String, Arc<Table>)>> {
        self.require_writable()?;
        let schema = schema.map(|name| self.require_schema(name, None)).transpose()?;
        let tables = match table {
            Some(name) => {
                vec![self.require_table(schema.as_ref().map_or("main", |schema| &schema.name), name, None)?]
            }
            None => self
                .relations(schema.map(|schema| schema.id), None)?
                .iter()
                .filter_map(|relation| relation.table().cloned())
                .collect(),
        };
        let mut maintained = Vec::new();
        for table in tables {
            if !table.id.is_local() && self.options()?.parsed("auto_compact", &table)?.unwrap_or(true) {
                maintained.push((self.schema_by_id(table.schema, None)?.name.clone(), table));
            }
        }
        Ok(maintained)
    }

    /// A sort order only speeds up reads, so one that has lost its macro is passed over and does not stop all upkeep.
    fn checkpointed_tables(self) -> Result<Vec<(String, Arc<Table>)>> {
        let mut tables = self.maintained_tables(None, None)?;
        for (schema, table) in &mut tables {
            let check = |key: &SortKey| self.host.check_expression(&key.expression, &table.columns, schema);
            match table.sort_keys.iter().try_for_each(check) {
                Err(cause) if matches!(cause.kind, ErrorKind::Catalog | ErrorKind::Binder) => {
                    let name = &table.name;
                    self.host.warn(&format!(
                        "CHECKPOINT does not sort table \"{name}\". Set its sort order anew: {cause}"
                    ));
                    Arc::make_mut(table).sort_keys.clear();
                }
                outcome => outcome?,
            }
        }
        Ok(tables)
    }

    /// Does some work in a transaction of its own, which begins at the newest snapshot.
    pub(crate) fn apart<T>(self, work: impl FnOnce(Context<'_>) -> Result<T>) -> Result<T> {
        self.run_in(Transaction::new(self.transaction.lake.clone()), work)
    }

    /// Does some work in a transaction of its own, which reads the same snapshot as this one.
    pub(crate) fn beside<T>(self, work: impl FnOnce(Context<'_>) -> Result<T>) -> Result<T> {
        self.run_in(
            Transaction::starting_at(self.transaction.lake.clone(), Some(self.beginning()?.clone())),
            work,
        )
    }

    fn run_in<T>(self, transaction: Transaction, work: impl FnOnce(Context<'_>) -> Result<T>) -> Result<T> {
        transaction.changes.lock().message = self.transaction.changes.lock().message.clone();
        let context = transaction.with(self.host);
        let result = work(context).inspect_err(|_| context.rollback())?;
        context.commit().map(|()| result)
    }

    /// All maintenance with its defaults, each step committed by itself.
    pub fn checkpoint(self) -> Result<()> {
        self.apart(|context| {
            context
                .checkpointed_tables()?
                .iter()
                .try_for_each(|(_, table)| context.flush(table).map(drop))
        })?;
        self.apart(|context| context.expire(&Expiry::ByOption, false))?;
        spent_tables::drop_unused(&mut self.access().connect()?)?;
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
            self.apart(|context| context.compact(&context.checkpointed_tables()?, &compaction))?;
        }
        self.apart(|context| context.cleanup(Cutoff::ByOption, false))?;
        self.apart(|context| context.delete_orphans(Cutoff::ByOption, false))
            .map(drop)
    }
}
