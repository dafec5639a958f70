//! The requirements that operations record, because no change shows them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{Aspect, Condition, Proof, Requirement, RivalChange, implied};
use crate::catalog::records::Batches;
use crate::engine::Isolation;
use crate::spec::{Macro, ObjectId, Relation, Table};
use crate::transaction::definitions::revives_column;
use crate::transaction::{Changes, Context, TableChanges};

/// What a transaction's operations have recorded.
#[derive(Debug, Default)]
pub(crate) struct Requirements {
    /// These count only under serializable isolation.
    of_reads: BTreeMap<Read, Vec<Requirement>>,
    /// These go with the changes to their table, and count only if the transaction adds a snapshot.
    of_tables: BTreeMap<ObjectId, TableRequirements>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Read {
    Batches,
    Macro(ObjectId),
    Relation(ObjectId),
}

#[derive(Debug, Default)]
struct TableRequirements {
    ruled_out: BTreeSet<RivalChange>,
    of_restore: Option<Condition>,
    /// The full paths of existing files that no rival may have added too.
    not_added: BTreeSet<String>,
}

fn after_reading(what: &str, condition: Condition) -> Requirement {
    Requirement::new(format!("commit a serializable transaction that read {what}"), condition)
}

fn of_reading(relation: &Relation) -> Vec<Requirement> {
    let mut conditions = Vec::new();
    if let Some(table) = relation.table() {
        conditions.push(Condition::RowsUnchanged(table.clone()));
    }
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

impl Requirements {
    /// All that the commit of `changes` relies on. Of several that are broken, the user is told of the first.
    pub fn of_commit(&self, changes: &Changes, isolation: Isolation, giving_up: &[&Table]) -> Vec<Requirement> {
        let mut all = Vec::new();
        let acts_on_reads = changes.needs_snapshot() || !changes.claims.is_empty();
        if isolation == Isolation::Serializable && acts_on_reads {
            all.extend(self.of_reads.values().flatten().cloned());
        }
        if changes.needs_snapshot() {
            implied::by_definitions(changes, &mut all);
            self.of_dropped_tables(changes, &mut all);
            self.of_restores(changes, &mut all);
            self.of_added_files(changes, &mut all);
            for local in changes.of_committed_tables() {
                let recorded = self.of_tables.get(&local.table.id);
                let ruled_out = recorded.map(|recorded| recorded.ruled_out.clone());
                implied::by_rows(local, ruled_out.unwrap_or_default(), &mut all);
            }
        }
        implied::by_records(changes, &mut all);
        implied::by_giving_up_inlined_tables(changes, giving_up, &mut all);
        all
    }

    /// Forgets what the changes to a table's rows relied on. What was read of it still counts.
    pub(in crate::transaction) fn forget_table(&mut self, table: ObjectId) {
        self.of_tables.remove(&table);
    }

    /// A table that is read and then dropped has mostly been copied, and a rival's later rows would be lost with it.
    fn of_dropped_tables(&self, changes: &Changes, all: &mut Vec<Requirement>) {
        for Requirement { condition, .. } in self.of_reads.values().flatten() {
            if let Condition::RowsUnchanged(table) = condition
                && changes.relations.drops(table.id)
            {
                let action = format!("drop or replace table \"{}\" after reading it", table.name);
                all.push(Requirement::new(action, condition.clone()));
            }
        }
    }

    fn of_restores(&self, changes: &Changes, all: &mut Vec<Requirement>) {
        for (local, recorded) in self.with_changes(changes) {
            let Some(condition) = &recorded.of_restore else {
                continue;
            };
            let table = &local.table;
            let action = format!("restore table \"{}\"", table.name);
            all.push(Requirement::new(&action, condition.clone()));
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

    /// For a statement that depends on which rows the table has, whether or not it changes any.
    pub(crate) fn require_no_new_rows(self, table: &Arc<Table>) {
        self.record_for(table, |recorded| {
            recorded.ruled_out.extend([RivalChange::Insert, RivalChange::Unknown]);
        });
    }

    /// For a RESTORE, which promises the whole table as it was. It takes the place of an earlier one's condition.
    pub(crate) fn require_for_restore(self, table: &Arc<Table>, condition: Condition) {
        self.record_for(table, |recorded| recorded.of_restore = Some(condition));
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
