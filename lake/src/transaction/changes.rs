//! What a transaction has changed. For each object there is one first and one last state, whatever lay between.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use roaring::RoaringTreemap;

use super::constraints::Unchecked;
use crate::catalog::inlined;
use crate::catalog::records::{CommittedBatch, Operation, Tag};
use crate::catalog::upkeep::TurnId;
use crate::engine::Dialect;
use crate::prune::InlinedRun;
use crate::scan::{Overlay, Part};
use crate::spec::options::Scope;
use crate::spec::*;
use crate::write::{NewRows, StagedDeletes, Staging};

/// An object's committed state, and its last in the transaction. `None` means that it does not exist.
#[derive(Clone, Debug)]
pub struct Edit<T> {
    pub before: Option<T>,
    pub after: Option<T>,
}

/// The edits to the objects of one kind, in the order of their ids. An object that is as it was has none.
#[derive(Clone, Debug)]
pub struct Edits<T>(pub BTreeMap<ObjectId, Edit<T>>);

impl<T> Default for Edits<T> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<T: Clone + PartialEq> Edits<T> {
    /// Records a new state. `before` counts only at the object's first change.
    pub fn record(&mut self, id: ObjectId, before: Option<&T>, after: Option<T>) {
        let edit = self.0.entry(id).or_insert_with(|| Edit {
            before: before.cloned(),
            after: None,
        });
        edit.after = after;
        if edit.before == edit.after {
            self.0.remove(&id);
        }
    }

    pub fn touches(&self, id: ObjectId) -> bool {
        self.0.contains_key(&id)
    }

    pub fn drops(&self, id: ObjectId) -> bool {
        self.0.get(&id).is_some_and(|edit| edit.after.is_none())
    }

    /// The ids of the committed objects that are dropped.
    pub fn dropped_ids(&self) -> BTreeSet<ObjectId> {
        self.0.keys().copied().filter(|id| self.drops(*id)).collect()
    }

    /// The committed state of an object that is changed or dropped.
    pub fn before(&self, id: ObjectId) -> Option<&T> {
        self.0.get(&id)?.before.as_ref()
    }

    /// The last states of the objects that exist.
    pub fn current(&self) -> impl Iterator<Item = &T> {
        self.0.values().filter_map(|edit| edit.after.as_ref())
    }
}

/// A batch that the transaction loads.
#[derive(Clone, Copy, Debug)]
pub struct Claim {
    pub number: i64,
    /// The application's last batch, which must still be the last at the commit.
    pub follows: Option<CommittedBatch>,
}

/// The transaction's deletions from one part.
#[derive(Clone, Debug)]
pub struct Deletion {
    pub part: Part,
    /// Not filled in when the part goes as a whole.
    pub positions: RoaringTreemap,
    /// The ids of the rows, if all are known. They find the rows again after a rival's maintenance.
    pub row_ids: Option<RoaringTreemap>,
    /// No row of the file is left.
    pub is_whole: bool,
    /// The delete file also takes in the inlined deletions of earlier snapshots.
    pub folds: bool,
    /// Absent if the positions are to be inlined.
    pub staged: Option<StagedDeletes>,
}

impl Deletion {
    /// Deletes nothing yet.
    pub fn of(part: Part) -> Self {
        Self {
            part,
            positions: RoaringTreemap::new(),
            row_ids: Some(RoaringTreemap::new()),
            is_whole: false,
            folds: false,
            staged: None,
        }
    }

    /// The same, once no row of the part is left.
    pub fn into_whole(self) -> Self {
        Self {
            is_whole: true,
            row_ids: self.row_ids,
            ..Self::of(self.part)
        }
    }

    pub(crate) fn staging(&self) -> Staging {
        if self.folds { Staging::Fold } else { Staging::Extend }
    }

    /// Whether it does more than move the deletions of others.
    pub fn deletes_rows(&self) -> bool {
        self.is_whole || !self.positions.is_empty()
    }

    pub fn is_of_committed_inlined_rows(&self) -> bool {
        matches!(&self.part, Part::Inlined(run) if run.rows.is_committed())
    }

    /// Whether it is recorded as rows of the catalog.
    pub fn is_inlined(&self) -> bool {
        !self.is_whole && self.staged.is_none()
    }
}

/// An inlined row's id and the snapshot that inserted it. Unlike its position, these are the same in every read.
pub type RowName = (i64, SnapshotId);

/// A committed file whose rows a merge or rewrite has moved.
#[derive(Clone, Debug)]
pub struct Replaced {
    pub file: Arc<DataFile>,
    pub origin: Origin,
    /// The transaction's files that hold its rows, among others.
    pub successors: Arc<[FileId]>,
}

/// What a transaction has done to one table's rows.
#[derive(Clone, Debug)]
pub struct TableChanges {
    /// The definition that the last change was made under.
    pub table: Arc<Table>,
    pub files: Vec<Arc<NewFile>>,
    pub inlined: Vec<NewRows>,
    /// How many row ids are taken.
    pub row_ids: i64,
    /// By the key of the part.
    pub deletions: BTreeMap<i64, Arc<Deletion>>,
    pub compacted: BTreeMap<FileId, Replaced>,
    /// The inlined tables whose committed rows have moved to files.
    pub flushed: Option<Vec<String>>,
    /// What the table's history is to call the commit, where the log has no word for it.
    pub operation: Option<Operation>,
    pub unchecked: Unchecked,
}

impl TableChanges {
    /// Inserted or updated rows count, and those that maintenance moves do not.
    pub fn adds_rows(&self) -> bool {
        self.files.iter().any(|new| new.origin.adds_rows()) || !self.inlined.is_empty()
    }

    /// The parts that hold those rows.
    pub fn added_parts(&self) -> Vec<Part> {
        let files = self.files.iter().filter(|new| new.origin.adds_rows());
        let runs = self.inlined.iter().map(|new| Part::Inlined(new.run.clone()));
        files.cloned().map(Part::New).chain(runs).collect()
    }

    /// The committed inlined rows that the transaction deletes, by the name of their inlined table.
    pub fn deleted_inlined_rows(&self) -> BTreeMap<&str, Vec<RowName>> {
        let mut rows: BTreeMap<&str, Vec<RowName>> = BTreeMap::new();
        for deletion in self.deletions.values() {
            if let Part::Inlined(run) = &deletion.part
                && run.rows.is_committed()
            {
                let positions = deletion.positions.iter();
                let names = positions.map(|position| run.rows.name_of(position as usize));
                rows.entry(&run.rows.table_name).or_default().extend(names);
            }
        }
        rows
    }

    /// Whether a flush has moved inlined rows or inlined deletions.
    pub fn moves_inlined(&self) -> bool {
        self.hides_inlined_rows() || self.deletions.values().any(|deletion| deletion.folds)
    }

    pub fn deletes_rows(&self) -> bool {
        self.deletions.values().any(|deletion| deletion.deletes_rows())
    }

    pub fn changes_rows(&self) -> bool {
        self.adds_rows() || self.deletes_rows()
    }

    /// Whether the commit has nothing to write for the rows, not even a move.
    pub fn is_empty(&self) -> bool {
        !self.changes_rows() && !self.moves_inlined() && self.compacted.is_empty()
    }

    /// A dropped table that comes back, even without rows, must not give out its row ids again.
    pub fn inherits_row_ids(&self) -> bool {
        self.table.id.is_local() && self.operation == Some(Operation::Restore) && self.row_ids > 0
    }
}

/// All that a transaction has changed. What it has created has local ids, which each attempt at a commit replaces.
#[derive(Clone, Debug, Default)]
pub struct Changes {
    pub schemas: Edits<Arc<Schema>>,
    pub relations: Edits<Relation>,
    pub macros: Edits<Arc<Macro>>,
    /// Shared with running scans, which so keep the state that their statement began with.
    pub tables: BTreeMap<ObjectId, Arc<TableChanges>>,
    /// The new values of options, by name and scope. `None` removes one.
    pub settings: BTreeMap<(String, Scope), Option<String>>,
    pub tags: BTreeMap<String, Edit<Tag>>,
    /// By application.
    pub claims: BTreeMap<String, Claim>,
    /// Snapshots that go once the transaction has committed.
    pub expired: BTreeSet<i64>,
    pub message: Option<CommitMessage>,
    /// The turn of automatic maintenance that they come from, if no user has asked for them.
    pub turn: Option<TurnId>,
    /// By schema and name in lower case, the last of `relations` to have had it.
    last_bearers: BTreeMap<(ObjectId, String), ObjectId>,
    local_ids: i64,
}

impl Changes {
    pub fn new_id<T: From<i64>>(&mut self) -> T {
        self.local_ids += 1;
        (FIRST_LOCAL_ID + self.local_ids).into()
    }

    /// Records that a table or view is created or changed.
    pub fn record_relation(&mut self, before: Option<&Relation>, after: Relation) {
        let name = (after.schema(), after.name().to_ascii_lowercase());
        self.last_bearers.insert(name, after.id());
        self.relations.record(after.id(), before, Some(after));
    }

    /// The created or changed table or view that has a name, in any ASCII case.
    pub fn relation_named(&self, schema: ObjectId, name: &str) -> Option<&Relation> {
        let id = self.last_bearers.get(&(schema, name.to_ascii_lowercase()))?;
        let present = self.relations.0.get(id)?.after.as_ref();
        present.filter(|relation| relation.name().eq_ignore_ascii_case(name))
    }

    /// The changes to the table's rows, begun if there are none. They are copied first if a scan shares them.
    pub fn of_table(&mut self, table: &Arc<Table>) -> &mut TableChanges {
        let changes = self.tables.entry(table.id).or_insert_with(|| {
            Arc::new(TableChanges {
                table: table.clone(),
                files: Vec::new(),
                inlined: Vec::new(),
                row_ids: 0,
                deletions: BTreeMap::new(),
                compacted: BTreeMap::new(),
                flushed: None,
                operation: None,
                unchecked: Unchecked::default(),
            })
        });
        Arc::make_mut(changes)
    }

    /// The changes to the rows of tables that existed at the start, in the order of their ids.
    pub fn of_committed_tables(&self) -> impl Iterator<Item = &TableChanges> {
        let all = self.tables.values().map(Arc::as_ref);
        all.filter(|local| !local.table.id.is_local())
    }

    /// The committed tables whose rows would no longer fit their inlined tables, as the changes leave them.
    fn retyped_tables(&self) -> Vec<&Table> {
        let mut tables = Vec::new();
        for edit in self.relations.0.values() {
            if let (Some(Relation::Table(before)), Some(Relation::Table(after))) = (&edit.before, &edit.after)
                && !same_row_type(&before.columns, &after.columns)
            {
                tables.push(&**after);
            }
        }
        tables
    }

    /// Those of them whose inlined tables can get no successor, and so are given up.
    pub fn giving_up_inlined_tables(&self, dialect: Dialect, may_create_tables: bool) -> Vec<&Table> {
        let mut tables = self.retyped_tables();
        tables.retain(|table| !may_create_tables || inlined::would_lock_out_older_hosts(dialect, &table.columns));
        tables
    }

    pub fn changes_definitions(&self) -> bool {
        !(self.schemas.0.is_empty() && self.relations.0.is_empty() && self.macros.0.is_empty())
    }

    /// Options, tags and claims, which need no snapshot.
    pub fn changes_records(&self) -> bool {
        !(self.settings.is_empty() && self.tags.is_empty() && self.claims.is_empty())
    }

    pub fn needs_snapshot(&self) -> bool {
        self.changes_definitions() || self.tables.values().any(|table| !table.is_empty())
    }
}

impl Overlay for TableChanges {
    fn new_files(&self) -> &[Arc<NewFile>] {
        &self.files
    }

    fn new_inlined_runs(&self) -> Vec<InlinedRun> {
        self.inlined.iter().map(|new| new.run.clone()).collect()
    }

    fn hides(&self, key: i64) -> bool {
        self.compacted.contains_key(&FileId(key)) || self.deletions.get(&key).is_some_and(|deletion| deletion.is_whole)
    }

    /// Whether the transaction's own files have taken the place of the committed inlined rows. A flush that finds
    /// another's has come first moves none, and the transaction may still see them as inlined.
    fn hides_inlined_rows(&self) -> bool {
        self.flushed.as_ref().is_some_and(|tables| !tables.is_empty())
    }

    fn deleted_positions(&self, key: i64) -> Option<&RoaringTreemap> {
        self.deletions.get(&key).map(|deletion| &deletion.positions)
    }
}
