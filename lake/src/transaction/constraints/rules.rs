//! What keys ask of the rows of rivals, which no check within the transaction can see.

use std::sync::Arc;

use crate::Result;
use crate::scan::keys::{KeyRanges, KeySearch, Pick};
use crate::scan::{Part, Search, Terms};
use crate::spec::Table;
use crate::transaction::{Changes, Context, Deletion, SearchRequirement, Sensitivity, TableChanges};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Demand {
    /// No rival has added a key that the transaction adds.
    Unique,
    /// No rival has removed a key that the transaction's rows refer to.
    ParentsRemain,
    /// No rival has added a row that refers to a key which the transaction removes.
    NoNewChildren,
}

/// Relates the keys of one table that the transaction changes to the rows of a table, perhaps the same.
#[derive(Clone, Debug)]
pub struct KeyRule {
    demand: Demand,
    changed: (Arc<Table>, Terms),
    searched: (Arc<Table>, Terms),
}

fn added_rows(local: &TableChanges) -> Vec<(Part, Pick)> {
    let live = |part: Part| {
        let deleted = local.deletions.get(&part.key());
        let pick = Pick::Without(deleted.map(|deletion| Arc::new(deletion.positions.clone())));
        (!deleted.is_some_and(|deletion| deletion.is_whole)).then_some((part, pick))
    };
    local.added_parts().into_iter().filter_map(live).collect()
}

/// Without those that no rival has ever seen.
fn removed_rows(local: &TableChanges) -> Vec<(Part, Pick)> {
    let was_committed = |deletion: &&Arc<Deletion>| match &deletion.part {
        Part::Stored(..) => true,
        Part::New(new) => !new.origin.adds_rows(),
        Part::Inlined(run) => run.rows.is_committed(),
    };
    let rows = |deletion: &Arc<Deletion>| match deletion.is_whole {
        true => (deletion.part.clone(), Pick::Undeleted),
        false => (deletion.part.clone(), Pick::Only(Arc::new(deletion.positions.clone()))),
    };
    let deletions = local.deletions.values().filter(|deletion| deletion.deletes_rows());
    deletions.filter(was_committed).map(rows).collect()
}

impl KeyRule {
    /// For the changes as they stand. `None` if they leave the rule nothing to ask.
    pub fn search(&self, changes: &Changes) -> Option<SearchRequirement> {
        let local = changes.tables.get(&self.changed.0.id)?;
        let (wanted, excepted) = match self.demand {
            Demand::Unique | Demand::ParentsRemain => (added_rows(local), Vec::new()),
            Demand::NoNewChildren => (removed_rows(local), added_rows(local)),
        };
        let (table, terms) = &self.searched;
        if wanted.is_empty() || table.id.is_local() {
            return None;
        }
        let (changed, searched) = (&self.changed.0.name, &table.name);
        let (action, sensitivity) = match self.demand {
            Demand::Unique => (
                format!("insert into table \"{changed}\" without a PRIMARY KEY or UNIQUE constraint violation"),
                Sensitivity::NewRows,
            ),
            Demand::ParentsRemain => (
                format!("insert rows into \"{changed}\" that refer to table \"{searched}\""),
                Sensitivity::LostKeys,
            ),
            Demand::NoNewChildren => (
                format!("remove keys of \"{changed}\" that no row refers to in table \"{searched}\""),
                Sensitivity::NewRows,
            ),
        };
        let ranges = KeyRanges::of(&self.changed.1, wanted.iter().map(|(part, _)| part));
        let keys = KeySearch {
            terms: terms.clone(),
            source: self.changed.clone(),
            wanted,
            excepted,
        };
        let search = Search {
            predicate: ranges.predicate(terms),
            keys: Some(Arc::new(keys)),
            key_columns: terms.columns.clone(),
            ..Search::of_all(table.clone())
        };
        Some(SearchRequirement {
            action,
            search,
            sensitivity,
        })
    }
}

impl Context<'_> {
    /// Call it just before the commit. Checks what is still unchecked, and records what the keys ask of rivals.
    pub(crate) fn settle_constraints(self) -> Result<()> {
        self.check_constraints()?;
        let changed: Vec<_> = {
            let changes = self.transaction.changes.lock();
            let has_rules = |local: &&Arc<TableChanges>| !local.table.constraints.is_empty() && local.changes_rows();
            changes.tables.values().filter(has_rules).cloned().collect()
        };
        let mut rules = Vec::new();
        for local in changed {
            self.add_key_rules(&local, &mut rules)?;
        }
        self.transaction.requirements.lock().key_rules = rules;
        Ok(())
    }

    fn add_key_rules(self, local: &TableChanges, rules: &mut Vec<KeyRule>) -> Result<()> {
        let table = &local.table;
        let mut add = |demand, changed, searched| {
            rules.push(KeyRule {
                demand,
                changed,
                searched,
            });
        };
        if local.adds_rows() {
            for constraint in &table.constraints {
                if let Some(terms) = self.unique_terms(table, constraint, None)? {
                    add(Demand::Unique, (table.clone(), terms.clone()), (table.clone(), terms));
                }
            }
            for key in self.references_from(table, None)? {
                add(
                    Demand::ParentsRemain,
                    (key.child, key.child_terms),
                    (key.parent, key.parent_terms),
                );
            }
        }
        if local.deletes_rows() {
            for key in self.references_to(table, None)? {
                add(
                    Demand::NoNewChildren,
                    (key.parent, key.parent_terms),
                    (key.child, key.child_terms),
                );
            }
        }
        Ok(())
    }
}
