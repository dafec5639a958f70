//! Fits a transaction's changes to the commits that came first and are no conflict.

use std::borrow::Cow;
use std::sync::Arc;

use super::rivals::CatalogFacts;
use crate::spec::{Relation, Table, same_row_type};
use crate::transaction::{Changes, Edit, TableChanges, same_but_for_name};

/// The changes, as if they had been made to the present definitions. Call it once all requirements hold, which has
/// loaded the definitions that matter.
pub(super) fn onto_definitions<'a>(changes: &'a Changes, facts: &CatalogFacts) -> Cow<'a, Changes> {
    let mut rebased = Cow::Borrowed(changes);
    for present in facts.relations.values().flatten() {
        let id = present.id();
        let mut last = present.clone();
        if let Some(Edit {
            before: Some(before),
            after: Some(after),
        }) = changes.relations.0.get(&id)
        {
            last = merge_definitions(before, after, present);
            let edit = Edit {
                before: Some(present.clone()),
                after: Some(last.clone()),
            };
            rebased.to_mut().relations.0.insert(id, edit);
        }
        if let Some(table) = last.table()
            && changes.tables.contains_key(&id)
        {
            rebased.to_mut().of_table(table).table = table.clone();
        }
    }
    rebased
}

/// The tables whose inlined rows were stored with other columns than a rival has left them.
pub(super) fn with_misshapen_rows(rebased: &Changes) -> Vec<Arc<Table>> {
    let is_misshapen = |local: &&TableChanges| {
        let mut shapes = local.inlined.iter().map(|new| &new.run.rows.columns);
        shapes.any(|columns| !same_row_type(columns, &local.table.columns))
    };
    let misshapen = rebased.of_committed_tables().filter(is_misshapen);
    misshapen.map(|local| local.table.clone()).collect()
}

/// Takes the name, and the rest, each from the side that has changed it.
fn merge_definitions(before: &Relation, ours: &Relation, theirs: &Relation) -> Relation {
    let named = if before.name() == ours.name() { theirs } else { ours };
    let altered = if same_but_for_name(before, ours) { theirs } else { ours };
    let mut merged = altered.renamed(named.name());
    if let (Relation::Table(table), Relation::Table(theirs)) = (&mut merged, theirs) {
        Arc::make_mut(table).storage = theirs.storage.clone();
    }
    merged
}
