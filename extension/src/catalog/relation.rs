//! What a catalog entry of the adapter stands for.

use std::sync::Arc;

use lake::spec::{self, Snapshot, Table};
use lake::transaction::Predecessor;
use lake::{Result, bail};

/// A table or view, and the snapshot at which it was looked up if that is not the transaction's own.
#[derive(Clone)]
pub struct Relation {
    pub(super) relation: spec::Relation,
    pub(super) at: Option<Snapshot>,
    /// The definition that this one is to replace when rows are written to it.
    pub succeeds: Option<Predecessor>,
}

impl Relation {
    pub fn identity(&self) -> usize {
        match &self.relation {
            spec::Relation::Table(table) => Arc::as_ptr(table) as usize,
            spec::Relation::View(view) => Arc::as_ptr(view) as usize,
            spec::Relation::Damaged(table) => Arc::as_ptr(table) as usize,
        }
    }

    pub fn duplicate(&self) -> Box<Self> {
        Box::new(self.clone())
    }

    /// Fails for a view, and for a table whose definition is damaged.
    pub fn table(&self) -> Result<&Arc<Table>> {
        match &self.relation {
            spec::Relation::Table(table) => Ok(table),
            spec::Relation::Damaged(table) => Err(table.error()),
            spec::Relation::View(view) => bail!(Binder, "\"{}\" is a view, not a table", view.name),
        }
    }

    /// Fails also for a table as it was at an earlier snapshot.
    pub fn writable_table(&self) -> Result<&Arc<Table>> {
        if self.at.is_some() {
            bail!(Binder, "A past version of a table cannot be changed. Leave AT out");
        }
        self.table()
    }
}
