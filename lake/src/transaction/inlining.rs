//! What can be inlined where the catalog can get no new table, as under a role that may only write its rows.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::Context;
use crate::catalog::{inlined, since};
use crate::spec::{Column, Table, same_row_type};
use crate::{Result, bail};

impl Context<'_> {
    /// Whether a catalog table for rows with these columns exists or can be made.
    pub(crate) fn has_place_for_rows(self, table: &Table, columns: &[Column]) -> Result<bool> {
        if self.lake().may_create_tables() {
            return Ok(true);
        }
        let newest = table.storage.inlined_tables.lock().last().cloned();
        match newest {
            Some(newest) if !table.storage.has_foreign_types(&newest) => {
                Ok(same_row_type(&table.storage.columns_of(&newest)?, columns))
            }
            _ => Ok(false),
        }
    }

    /// Whether a catalog table for deletions from the table's files exists or can be made. The files must have been
    /// read.
    pub(super) fn has_place_for_deletions(self, table: &Table) -> bool {
        self.lake().may_create_tables() || table.storage.has_inlined_deletes.load(Relaxed)
    }

    /// Call before a table's columns change. If its inlined tables can get no successor, the commit gives them up, and
    /// their rows must be in files by then.
    pub(super) fn vacate_inlined_tables(self, table: &Arc<Table>, new_columns: &[Column]) -> Result<()> {
        if self.gives_up_inlined_tables(table, new_columns) {
            self.flush(table)?;
        }
        Ok(())
    }

    /// The same for a change that cannot flush, since it undoes the transaction's earlier changes.
    pub(crate) fn require_vacant_inlined_tables(self, table: &Table, new_columns: &[Column]) -> Result<()> {
        if !self.gives_up_inlined_tables(table, new_columns) || same_row_type(&table.columns, new_columns) {
            return Ok(());
        }
        let mut connection = self.access().connect()?;
        for name in inlined::registered(&mut connection, table.id)? {
            if since::last_inlined_insert(&mut connection, &name)?.is_some() {
                bail!(
                    InvalidInput,
                    "Table \"{}\" cannot get these columns while it has inlined rows. Call flush_inlined_data first",
                    table.name
                );
            }
        }
        Ok(())
    }

    fn gives_up_inlined_tables(self, table: &Table, new_columns: &[Column]) -> bool {
        let has_any = !table.storage.inlined_tables.lock().is_empty();
        let locks_out = inlined::would_lock_out_older_hosts(self.lake().database.dialect(), new_columns);
        has_any && (locks_out || !self.lake().may_create_tables())
    }
}
