//! A transaction: a fixed snapshot to read, changes that collect in memory until they are committed, and what they rely
//! on.

mod alter;
mod append;
mod changes;
mod column_types;
mod columns;
pub(crate) mod constraints;
mod create;
mod definitions;
mod delete;
mod dependencies;
mod files;
mod flush;
mod inlining;
mod insert;
mod lookup;
mod marks;
mod names;
mod objects;
mod option_values;
mod records;
mod requirements;
mod schemas;
mod settings;
mod table_options;

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

pub use alter::{Alteration, PartitionExpression};
pub use append::{Predecessor, Proposal};
pub(crate) use changes::{Changes, Claim, Deletion, Edit, Replaced, RowName, TableChanges};
pub use constraints::{NewConstraint, Reference};
pub use create::{NewTable, NewView, OnConflict};
pub(crate) use definitions::{Tolerance, has_new_children, revives_column, same_but_for_name, takes_rows_of};
pub use marks::Marks;
pub use requirements::UsedSql;
pub(crate) use requirements::{
    Aspect, Condition, Proof, Requirement, Requirements, RivalChange, SearchRequirement, Sensitivity,
};
pub use table_options::TableOption;

use crate::catalog::records::{Batches, Operation};
use crate::scan::{Overlay, Purpose, Rows, Scan};
use crate::spec::file_names::Mark;
use crate::spec::options::{Options, ZORDER_BY};
use crate::spec::{ObjectId, Snapshot, Table};
use crate::state::{Access, Lake, PendingFiles, Reader, Start, View, home};
use crate::write::RowCopier;
use crate::{Result, bail};

/// One transaction on a lake. All work on it goes through a [`Context`], from any number of threads.
///
/// End it with [`crate::operations::commit`] or [`Context::rollback`]. If it is only dropped, the lake is unchanged, and
/// the files that it has written stay as orphans.
pub struct Transaction {
    view: View,
    /// Never held while the engine or the catalog is at work.
    changes: Mutex<Changes>,
    /// Never held together with `changes`.
    requirements: Mutex<Requirements>,
    seen_batches: OnceLock<Batches>,
    pending: Arc<PendingFiles>,
    /// Whether its statement runs under the write lock.
    has_turn: AtomicBool,
}

impl Transaction {
    /// Begins a transaction. That costs nothing, since its snapshot is fixed by the first use.
    pub fn new(lake: Arc<Lake>) -> Self {
        let start = lake.fixed_snapshot.map(|snapshot| Start {
            snapshot,
            timeline: lake.timeline(),
        });
        Self::starting_at(lake, start)
    }

    fn starting_at(lake: Arc<Lake>, start: Option<Start>) -> Self {
        Self {
            pending: lake.track_pending(),
            view: View::new(lake, start),
            changes: Mutex::default(),
            requirements: Mutex::default(),
            seen_batches: OnceLock::new(),
            has_turn: false.into(),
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

    /// The transaction, for a statement that `engine` runs.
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
    transaction: &'a Transaction,
    /// Does all that the statement needs of files, values and rows.
    pub engine: &'a dyn RowCopier,
}

impl<'a> Context<'a> {
    /// The lake that the transaction belongs to.
    pub fn lake(self) -> &'a Lake {
        self.transaction.lake()
    }

    /// The lake and the engine, for work that does not depend on the transaction's snapshot.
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

    /// The snapshot that the transaction reads. The first call fixes it, and fails if the catalog cannot be read.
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

    /// Fails if the lake is attached read-only or at a snapshot.
    pub fn require_writable(self) -> Result<()> {
        if self.lake().attached_with.read_only {
            bail!(
                InvalidInput,
                "The lake is attached in read-only mode. Attach it without READ_ONLY, SNAPSHOT_VERSION and SNAPSHOT_TIME to change it"
            );
        }
        Ok(())
    }

    /// A scan of the table as this transaction has left it, or as of another snapshot. The transaction's later changes
    /// do not show in it.
    pub fn scan(self, table: &Arc<Table>, at: Option<Snapshot>) -> Result<Scan> {
        self.require_engine_types(table, &table.columns)?;
        if let Some(snapshot) = at {
            return Ok(Scan::new(table.clone(), Rows::At(snapshot), None));
        }
        let overlay = self.changes_to(table.id).map(|local| local as Arc<dyn Overlay>);
        let mut scan = Scan::new(table.clone(), Rows::At(self.start()?), overlay);
        scan.reads_present = true;
        // The commit compares the rivals' delete files with those that the transaction has seen.
        if self.is_serializable()? {
            scan.purpose = Purpose::Delete;
        }
        Ok(scan)
    }

    /// What the transaction has done to a table's rows so far. Its later changes do not show in the result.
    pub(crate) fn changes_to(self, table: ObjectId) -> Option<Arc<TableChanges>> {
        self.transaction.changes.lock().tables.get(&table).cloned()
    }

    /// Undoes the changes to a table's rows. Their files stay until the end, since the running statement may read them.
    pub(crate) fn forget_changes_to(self, table: ObjectId) {
        self.transaction.changes.lock().tables.remove(&table);
        self.transaction.requirements.lock().forget_table(table);
    }

    /// Has the table's history name the commit by an operation. A RESTORE prevails over an OPTIMIZE.
    pub(crate) fn note_operation(self, table: &Arc<Table>, operation: Operation) {
        let mut changes = self.transaction.changes.lock();
        let noted = &mut changes.of_table(table).operation;
        if *noted != Some(Operation::Restore) {
            *noted = Some(operation);
        }
    }

    /// Whether a commit would add a snapshot, as the transaction stands.
    pub(crate) fn needs_snapshot(self) -> bool {
        self.transaction.changes.lock().needs_snapshot()
    }

    /// Whether it has moved rows, and done nothing else.
    pub(crate) fn only_maintains(self) -> bool {
        let changes = self.transaction.changes.lock();
        let has_other_records = changes.settings.keys().any(|(name, _)| name != ZORDER_BY)
            || !(changes.tags.is_empty() && changes.claims.is_empty() && changes.expired.is_empty());
        let changes_rows = changes.tables.values().any(|local| local.changes_rows());
        changes.needs_snapshot() && !(has_other_records || changes_rows || changes.changes_definitions())
    }

    /// Another transaction with this one's commit message, which begins at the newest snapshot.
    pub(crate) fn new_transaction(self) -> Transaction {
        self.with_same_message(Transaction::new(self.transaction.lake().clone()))
    }

    /// Another transaction with this one's commit message, which reads the same snapshot.
    pub(crate) fn new_transaction_at_same_snapshot(self) -> Result<Transaction> {
        let start = self.reader().beginning()?.clone();
        let lake = self.transaction.lake().clone();
        Ok(self.with_same_message(Transaction::starting_at(lake, Some(start))))
    }

    fn with_same_message(self, mut other: Transaction) -> Transaction {
        other.changes.get_mut().message = self.transaction.changes.lock().message.clone();
        other
    }

    /// Empties the transaction for its commit, which from then on answers for the files that it has written.
    pub(crate) fn take_for_commit(self) -> (Changes, Requirements) {
        let changes = std::mem::take(&mut *self.transaction.changes.lock());
        let requirements = std::mem::take(&mut *self.transaction.requirements.lock());
        (changes, requirements)
    }

    /// Lends changes that were taken for the commit back to the transaction, for work that goes through it.
    pub(crate) fn with_changes<T>(self, changes: &mut Changes, work: impl FnOnce() -> T) -> T {
        std::mem::swap(changes, &mut self.transaction.changes.lock());
        let result = work();
        std::mem::swap(changes, &mut self.transaction.changes.lock());
        result
    }

    /// Ends the transaction without a change to the lake, and removes the files that it has written.
    pub fn rollback(self) {
        *self.transaction.changes.lock() = Changes::default();
        *self.transaction.requirements.lock() = Requirements::default();
        self.remove_unkept_files();
    }
}
