//! A transaction: a fixed snapshot to read, and changes that collect in memory until they are committed.

mod added_files;
mod alter;
mod append;
mod changes;
mod columns;
mod create;
mod delete;
mod inlining;
mod insert;
mod lookup;
mod reads;
mod register;
mod settings;
mod staging;

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

pub use alter::{Alteration, PartitionExpression};
pub use append::{Predecessor, Proposal};
pub(crate) use changes::{Changes, Claim, Deletion, Edit, TableChanges};
pub use create::{NewTable, OnConflict};
pub use delete::Marks;
pub use reads::parse_isolation;
pub use register::Registration;

use crate::cache::{DefinitionCache, Definitions, Start, TableCache, TableData, Timeline};
use crate::host::Host;
use crate::lake::{Access, Lake};
use crate::model::{ObjectId, Snapshot, SnapshotId, Table};
use crate::options::Options;
use crate::scan::{Predicate, Rows, Scan};
use crate::write::PendingFiles;
use crate::{Result, bail};

pub struct Transaction {
    pub lake: Arc<Lake>,
    start: OnceLock<Start>,
    /// Those of the start. DuckDB joins its listings by the identity of each table, which must outlast the cache's.
    definitions: OnceLock<Arc<Definitions>>,
    /// For time travel to snapshots after the start.
    later_definitions: DefinitionCache,
    options: Mutex<Option<Arc<Options>>>,
    /// Maintenance changes which files hold a snapshot's rows, and deletions name files, so the first view is kept.
    views: Mutex<HashMap<(ObjectId, SnapshotId), Arc<TableData>>>,
    /// Never held while the engine or the catalog is at work.
    pub(crate) changes: Mutex<Changes>,
    pub(crate) reads: Mutex<reads::Reads>,
    pub(crate) pending: Arc<PendingFiles>,
}

impl Transaction {
    /// Costs nothing: the snapshot is fixed by the first use.
    pub fn new(lake: Arc<Lake>) -> Self {
        let start = lake.fixed_snapshot.map(|snapshot| Start {
            snapshot,
            timeline: lake.timeline(),
        });
        Self::starting_at(lake, start)
    }

    pub(crate) fn starting_at(lake: Arc<Lake>, start: Option<Start>) -> Self {
        Self {
            start: start.map(OnceLock::from).unwrap_or_default(),
            pending: lake.track_pending(),
            lake,
            definitions: OnceLock::new(),
            later_definitions: DefinitionCache::default(),
            options: Mutex::default(),
            views: Mutex::default(),
            changes: Mutex::default(),
            reads: Mutex::default(),
        }
    }

    /// Whether it has claimed a batch.
    pub fn has_claims(&self) -> bool {
        !self.changes.lock().claims.is_empty()
    }

    pub fn with<'a>(&'a self, host: &'a dyn Host) -> Context<'a> {
        Context {
            transaction: self,
            host,
        }
    }
}

/// A transaction, and the engine connection that is running one of its statements.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub transaction: &'a Transaction,
    pub host: &'a dyn Host,
}

impl<'a> Context<'a> {
    pub fn lake(self) -> &'a Lake {
        &self.transaction.lake
    }

    pub fn access(self) -> Access<'a> {
        Access {
            lake: self.lake(),
            host: self.host,
        }
    }

    /// The snapshot that the transaction reads.
    pub fn start(self) -> Result<Snapshot> {
        Ok(self.beginning()?.snapshot)
    }

    pub(crate) fn timeline(self) -> Result<&'a Timeline> {
        Ok(&self.beginning()?.timeline)
    }

    pub(crate) fn beginning(self) -> Result<&'a Start> {
        if let Some(start) = self.transaction.start.get() {
            return Ok(start);
        }
        let (start, options) = self.access().probe()?;
        self.transaction.options.lock().get_or_insert(options);
        Ok(self.transaction.start.get_or_init(|| start))
    }

    pub fn options(self) -> Result<Arc<Options>> {
        self.start()?;
        if let Some(options) = &*self.transaction.options.lock() {
            return Ok(options.clone());
        }
        let options = Arc::new(Options::load(&mut self.access().connect()?)?);
        Ok(self.transaction.options.lock().get_or_insert(options).clone())
    }

    pub fn require_writable(self) -> Result<()> {
        if self.lake().attached_with.read_only {
            bail!(
                InvalidInput,
                "The lake is attached in read-only mode. Attach it without READ_ONLY, SNAPSHOT_VERSION and SNAPSHOT_TIME to change it"
            );
        }
        Ok(())
    }

    /// A scan of the table as this transaction has left it, or as of another snapshot.
    pub fn scan(self, table: &Arc<Table>, at: Option<Snapshot>) -> Result<Scan> {
        let local = self
            .transaction
            .changes
            .lock()
            .tables
            .get(&table.id)
            .filter(|_| at.is_none())
            .cloned();
        Ok(Scan::new(
            table.clone(),
            Rows::At(at.map_or_else(|| self.start(), Ok)?),
            local,
        ))
    }

    pub(crate) fn has_view_of(self, table: &Table) -> Result<bool> {
        Ok(self.view_of(table)?.is_some())
    }

    /// The table's data at the start, if a statement has read all of its list of files.
    pub(crate) fn view_of(self, table: &Table) -> Result<Option<Arc<TableData>>> {
        let start = self.start()?.id;
        Ok(self.transaction.views.lock().get(&(table.id, start)).cloned())
    }

    /// With a predicate, the result may lack files that cannot satisfy it.
    pub(crate) fn table_data(
        self,
        table: &Table,
        snapshot: Snapshot,
        predicate: Option<&Predicate>,
    ) -> Result<Arc<TableData>> {
        if table.id.is_local() {
            return Ok(Arc::default());
        }
        let key = (table.id, snapshot.id);
        if let Some(view) = self.transaction.views.lock().get(&key) {
            return Ok(view.clone());
        }
        let data = if self.lake().fixed_snapshot.is_none() && snapshot == self.start()? {
            self.timeline()?.tables.get(self.access(), table, snapshot, predicate)?
        } else {
            Arc::new(TableCache::read(self.access(), table, snapshot, predicate)?)
        };
        Ok(if data.is_narrowed {
            data
        } else {
            self.transaction.views.lock().entry(key).or_insert(data).clone()
        })
    }

    pub fn rollback(self) {
        *self.transaction.changes.lock() = Changes::default();
        self.transaction.pending.remove_rest(self.host);
    }
}
