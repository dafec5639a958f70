//! The requirements that operations record, because no change shows them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::searches::Searches;
use super::{Aspect, Condition, Proof, Requirement, RivalChange, SearchRequirement, UsedSql, implied};
use crate::catalog::records::Batches;
use crate::engine::Isolation;
use crate::spec::{Macro, ObjectId, Relation, Table};
use crate::transaction::constraints::KeyRule;
use crate::transaction::definitions::revives_column;
use crate::transaction::{Changes, Context, TableChanges, Tolerance};

/// What a transaction's operations have recorded.
#[derive(Debug, Default)]
pub(crate) struct Requirements {
    /// These count only under serializable isolation.
    of_reads: BTreeMap<Read, Vec<Requirement>>,
    /// These go with the changes to their table, and count only if the transaction adds a snapshot.
    of_tables: BTreeMap<ObjectId, TableRequirements>,
    pub(super) searches: Searches,
    pub(super) used_sql: UsedSql,
    pub(in crate::transaction) key_rules: Vec<KeyRule>,
    tolerance: Tolerance,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Read {
    Batches,
    Macro(ObjectId),
    Relation(ObjectId),
}

#[derive(Debug, Default)]
struct TableRequirements {
    /// Its new definition holds for the rows that it has, and nobody has checked it for others.
    needs_no_new_rows: bool,
    /// For a dropped table that comes back, its UUID.
    brought_back: Option<String>,
    /// The full paths of existing files that no rival may have added too.
    not_added: BTreeSet<String>,
}

fn after_reading(what: &str, condition: Condition) -> Requirement {
    Requirement::new(format!("commit a serializable transaction that read {what}"), condition)
}

fn of_reading(relation: &Relation) -> Vec<Requirement> {
    let mut conditions = Vec::new();
    for aspect in [Aspect::Name, Aspect::AllButName] {
        conditions.push(Condition::DefinitionUnchanged {
            seen: relation.clone(),
            aspect,
            proof: Proof::Catalog,
        });
    }
    let what = format!("{} \"{}\"", relation.kind(), relation.name());
    conditions
        .into_iter()
        .map(|condition| after_reading(&what, condition))
        .collect()
}

pub(super) fn counts_reads(changes: &Changes, isolation: Isolation) -> bool {
    isolation == Isolation::Serializable && (changes.needs_snapshot() || !changes.claims.is_empty())
}

impl Requirements {
    /// All that the commit of `changes` relies on. Of several that are broken, the user is told of the first.
    pub fn of_commit(&self, changes: &Changes, isolation: Isolation, giving_up: &[&Table]) -> Vec<Requirement> {
        let mut all = Vec::new();
        if counts_reads(changes, isolation) {
            all.extend(self.of_reads.values().flatten().cloned());
        }
        if changes.needs_snapshot() {
            implied::by_definitions(changes, self.tolerance, &mut all);
            self.of_checked_rows(changes, &mut all);
            self.of_restores(changes, &mut all);
            self.of_added_files(changes, &mut all);
            for local in changes.of_committed_tables() {
                implied::by_flush(local, &mut all);
            }
        }
        implied::by_records(changes, &mut all);
        implied::by_giving_up_inlined_tables(changes, giving_up, &mut all);
        all
    }

    /// The searches that the commit of `changes` must repeat among the rivals' rows.
    pub fn searches_of_commit(&self, changes: &Changes, isolation: Isolation) -> Vec<SearchRequirement> {
        let mut searches = self.searches.of_commit(changes, isolation);
        searches.extend(self.key_rules.iter().filter_map(|rule| rule.search(changes)));
        searches
    }

    /// Forgets what the changes to a table's rows relied on. What was read of it still counts.
    pub(in crate::transaction) fn forget_table(&mut self, table: ObjectId) {
        self.of_tables.remove(&table);
        self.searches.forget_changes_to(table);
    }

    fn of_checked_rows(&self, changes: &Changes, all: &mut Vec<Requirement>) {
        for (local, recorded) in self.with_changes(changes) {
            if recorded.needs_no_new_rows && !local.table.id.is_local() {
                let action = format!("alter table \"{}\"", local.table.name);
                let condition = Condition::NoRivalChange(local.table.id, RivalChange::Insert);
                all.push(Requirement::new(action, condition));
            }
        }
    }

    fn of_restores(&self, changes: &Changes, all: &mut Vec<Requirement>) {
        for (local, recorded) in self.with_changes(changes) {
            let table = &local.table;
            let action = format!("restore table \"{}\"", table.name);
            if let Some(uuid) = recorded.brought_back.clone() {
                all.push(Requirement::new(&action, Condition::NotRestored { uuid }));
            }
            // A rival's rewrite leaves out the values of a column that it takes for dropped.
            let committed = changes.relations.before(table.id).and_then(Relation::table);
            if committed.is_some_and(|committed| revives_column(committed, table)) {
                all.push(Requirement::new(action, Condition::NotCompacted(table.id)));
            }
        }
    }

    fn of_added_files(&self, changes: &Changes, all: &mut Vec<Requirement>) {
        for (local, recorded) in self.with_changes(changes) {
            let table = &local.table;
            if table.id.is_local() || recorded.not_added.is_empty() {
                continue;
            }
            // The transaction may have deleted all rows of a file since, or staged it again.
            let paths: Vec<_> = local
                .files
                .iter()
                .map(|new| new.file.stored.path.resolve(&table.directory))
                .filter(|path| recorded.not_added.contains(path))
                .collect();
            if !paths.is_empty() {
                let action = format!("add files to table \"{}\"", table.name);
                let table = table.clone();
                all.push(Requirement::new(action, Condition::FilesNotAdded { table, paths }));
            }
        }
    }

    fn with_changes<'a>(
        &'a self,
        changes: &'a Changes,
    ) -> impl Iterator<Item = (&'a TableChanges, &'a TableRequirements)> {
        self.of_tables
            .iter()
            .filter_map(|(id, recorded)| Some((&**changes.tables.get(id)?, recorded)))
    }
}

impl Context<'_> {
    /// Records that a user's statement reads a table or view as it is now. Time travel need not, since the past cannot
    /// change.
    pub fn note_read(self, relation: &Relation) {
        if let Some(table) = relation.table() {
            self.note_read_of_all_rows(table);
        } else {
            let used = &mut self.transaction.requirements.lock().used_sql;
            used.views.insert(relation.id(), relation.clone());
        }
        self.note_read_of_definition(relation);
    }

    pub(super) fn note_read_of_definition(self, relation: &Relation) {
        let committed = match self.transaction.changes.lock().relations.0.get(&relation.id()) {
            Some(edit) => edit.before.clone(),
            None => Some(relation.clone()),
        };
        if let Some(committed) = committed {
            self.record_read(Read::Relation(committed.id()), || of_reading(&committed));
        }
    }

    /// Records that a user's statement has looked up a macro by its name.
    pub fn note_call(self, called: &Macro) {
        {
            let used = &mut self.transaction.requirements.lock().used_sql;
            used.macros.entry(called.id).or_insert_with(|| called.clone());
        }
        if !called.id.is_local() {
            self.record_read(Read::Macro(called.id), || {
                let what = format!("macro \"{}\"", called.name);
                vec![after_reading(&what, Condition::MacroUnchanged(called.id))]
            });
        }
    }

    /// Records that the user has seen the last batches of all applications.
    pub(crate) fn note_listed_batches(self, seen: &Batches) {
        self.record_read(Read::Batches, || {
            vec![after_reading("batches()", Condition::BatchesUnchanged(seen.clone()))]
        });
    }

    /// Tells that the transaction is a single statement, which no user will run again after a conflict.
    pub fn note_single_statement(self) {
        self.transaction.requirements.lock().tolerance = Tolerance::AllSound;
    }

    pub(crate) fn is_single_statement(self) -> bool {
        self.transaction.requirements.lock().tolerance == Tolerance::AllSound
    }

    /// For an alteration that has checked all rows of the table.
    pub(crate) fn require_no_new_rows(self, table: &Arc<Table>) {
        self.record_for(table, |recorded| recorded.needs_no_new_rows = true);
    }

    /// For a RESTORE of a dropped table, which no rival may bring back too.
    pub(crate) fn require_not_restored(self, table: &Arc<Table>) {
        self.record_for(table, |recorded| recorded.brought_back = Some(table.uuid.clone()));
    }

    /// For a statement that answers for all rows of the table, such as a RESTORE. `verb` says what it does.
    pub(crate) fn require_same_rows(self, table: &Arc<Table>, verb: &'static str) {
        self.record_for(table, |_| {});
        self.transaction
            .requirements
            .lock()
            .searches
            .note_whole_change(table, verb);
    }

    /// For an existing file, whose rows the table would have twice if a rival added it too.
    pub(in crate::transaction) fn require_not_added(self, table: &Arc<Table>, full_path: String) {
        self.record_for(table, |recorded| {
            recorded.not_added.insert(full_path);
        });
    }

    fn record_read(self, read: Read, requirements: impl FnOnce() -> Vec<Requirement>) {
        let mut recorded = self.transaction.requirements.lock();
        recorded.of_reads.entry(read).or_insert_with(requirements);
    }

    fn record_for(self, table: &Arc<Table>, record: impl FnOnce(&mut TableRequirements)) {
        // Its changes follow the table through a rename, and so give a conflict the name to use.
        self.transaction.changes.lock().of_table(table);
        let mut recorded = self.transaction.requirements.lock();
        record(recorded.of_tables.entry(table.id).or_default());
    }
}
