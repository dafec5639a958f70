//! A transaction: a fixed snapshot to read, and changes that collect in memory until they are committed.

mod alter;
mod append;
mod changes;
mod columns;
mod create;
mod delete;
mod flush;
mod inlining;
mod insert;
mod lookup;
mod option_values;
mod reads;
mod settings;

use std::sync::Arc;

use parking_lot::Mutex;

pub use alter::{Alteration, PartitionExpression};
pub use append::{Predecessor, Proposal};
pub(crate) use changes::{Changes, Claim, Deletion, Edit, TableChanges};
pub use create::{NewTable, OnConflict};
pub use delete::Marks;

use crate::scan::Overlay;
use crate::scan::{Rows, Scan};
use crate::spec::file_names::Mark;
use crate::spec::options::Options;
use crate::spec::{Snapshot, Table};
use crate::state::home;
use crate::state::{Access, Lake, PendingFiles, Start};
use crate::state::{Reader, View};
use crate::write::RowCopier;
use crate::{Result, bail};

pub struct Transaction {
    view: View,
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
            pending: lake.track_pending(),
            view: View::new(lake, start),
            changes: Mutex::default(),
            reads: Mutex::default(),
        }
    }

    /// The lake that it belongs to.
    pub fn lake(&self) -> &Arc<Lake> {
        &self.view.lake
    }

    /// Whether it has claimed a batch.
    pub fn has_claims(&self) -> bool {
        !self.changes.lock().claims.is_empty()
    }

    pub fn with<'a>(&'a self, engine: &'a dyn RowCopier) -> Context<'a> {
        Context {
            transaction: self,
            engine,
        }
    }
}

/// A transaction, and the engine connection that is running one of its statements.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub transaction: &'a Transaction,
    pub engine: &'a dyn RowCopier,
}

impl<'a> Context<'a> {
    pub fn lake(self) -> &'a Lake {
        self.transaction.lake()
    }

    pub fn access(self) -> Access<'a> {
        Access {
            lake: self.lake(),
            engine: self.engine,
        }
    }

    /// The committed state that the transaction reads, without its own changes.
    pub fn reader(self) -> Reader<'a> {
        self.transaction.view.with(self.engine)
    }

    /// The snapshot that the transaction reads. The first call fixes it.
    pub fn start(self) -> Result<Snapshot> {
        self.reader().start()
    }

    /// The lake's options, with those that the transaction has set.
    pub fn options(self) -> Result<Arc<Options>> {
        self.reader().options()
    }

    /// Call before writing rows or deleting files. Fails unless the lake's files are in this attachment's directory,
    /// and returns the mark for new ones.
    pub(crate) fn require_home(self) -> Result<Option<Mark>> {
        if let Some(mark) = self.transaction.pending.mark.get() {
            return Ok(*mark);
        }
        self.require_writable()?;
        let mark = home::check(self.reader())?;
        Ok(*self.transaction.pending.mark.get_or_init(|| mark))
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
            local.map(|local| local as Arc<dyn Overlay>),
        ))
    }

    pub fn rollback(self) {
        *self.transaction.changes.lock() = Changes::default();
        self.transaction.pending.remove_rest(self.engine);
    }
}
