//! The requirements that follow from a transaction's changes.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{Aspect, Condition, Proof, Requirement, RivalChange};
use crate::spec::{ObjectId, Origin, Relation, Table, UNCOMMITTED};
use crate::transaction::definitions::same_but_for_name;
use crate::transaction::{Changes, Edit, TableChanges, Tolerance};

/// Adds what the changes ask of schemas, macros, tables and views.
pub(super) fn by_definitions(changes: &Changes, tolerance: Tolerance, all: &mut Vec<Requirement>) {
    if changes.changes_definitions() {
        let dropped_macros = Arc::new(changes.macros.dropped_ids());
        by_schemas(changes, &dropped_macros, all);
        by_macros(changes, &dropped_macros, all);
        by_relations(changes, all);
    }
    for local in changes.of_committed_tables().filter(|local| !local.is_empty()) {
        by_table_of_rows(changes, local, tolerance, all);
    }
}

fn by_schemas(changes: &Changes, dropped_macros: &Arc<BTreeSet<ObjectId>>, all: &mut Vec<Requirement>) {
    let dropped_schemas = Arc::new(changes.schemas.dropped_ids());
    let mut dropped_relations: BTreeMap<ObjectId, usize> = BTreeMap::new();
    for relation in changes.relations.0.values().filter_map(|edit| edit.before.as_ref()) {
        *dropped_relations.entry(relation.schema()).or_default() += 1;
    }
    for Edit { before, after } in changes.schemas.0.values() {
        if let Some(created) = after
            && !created.parent.is_some_and(ObjectId::is_local)
        {
            let condition = Condition::SchemaNameFree {
                parent: created.parent,
                name: created.name.own().to_owned(),
                dropped: dropped_schemas.clone(),
            };
            all.push(Requirement::new(
                format!("create schema \"{}\"", created.name),
                condition,
            ));
        }
        if let Some(dropped) = before {
            let condition = Condition::SchemaEmptied {
                schema: dropped.id,
                dropped_relations: dropped_relations.get(&dropped.id).copied().unwrap_or(0),
                dropped_macros: dropped_macros.clone(),
                dropped_schemas: dropped_schemas.clone(),
            };
            all.push(Requirement::new(format!("drop schema \"{}\"", dropped.name), condition));
        }
    }
}

fn by_macros(changes: &Changes, dropped_macros: &Arc<BTreeSet<ObjectId>>, all: &mut Vec<Requirement>) {
    for Edit { before, after } in changes.macros.0.values() {
        if let Some(dropped) = before {
            let (kind, name) = dropped.kind_and_name();
            let action = format!("drop {kind} \"{name}\"");
            all.push(Requirement::new(action, Condition::MacroExists(dropped.id)));
        }
        if let Some(created) = after
            && !created.schema.is_local()
        {
            let condition = Condition::MacroNameFree {
                created: created.clone(),
                dropped: dropped_macros.clone(),
            };
            let (kind, name) = created.kind_and_name();
            all.push(Requirement::new(format!("create {kind} \"{name}\""), condition));
        }
    }
}

fn changes_name(edit: &Edit<Relation>) -> bool {
    edit.before.as_ref().map(Relation::name) != edit.after.as_ref().map(Relation::name)
}

/// A rename and an alteration of the rest of an object do not conflict, so each relies only on what it changes.
fn by_relations(changes: &Changes, all: &mut Vec<Requirement>) {
    let edits = &changes.relations.0;
    let renamed_or_dropped = edits.iter().filter(|(_, edit)| changes_name(edit));
    let vacated: Arc<BTreeSet<_>> = Arc::new(renamed_or_dropped.map(|(id, _)| *id).collect());
    for edit in edits.values() {
        if let Some(before) = &edit.before {
            let verb = if edit.after.is_some() { "alter" } else { "drop" };
            let action = format!("{verb} {} \"{}\"", before.kind(), before.name());
            let mut aspects = vec![Aspect::Existence];
            if changes_name(edit) {
                aspects.push(Aspect::Name);
            }
            if edit.after.is_none() && before.table().is_some_and(|table| table.keys().next().is_some()) {
                aspects.push(Aspect::Children);
            }
            if let Some(after) = &edit.after
                && !same_but_for_name(before, after)
            {
                aspects.push(Aspect::AllButName);
            }
            require_definition(&action, before, &aspects, Proof::Catalog, all);
        }
        if let Some(after) = &edit.after
            && changes_name(edit)
            && !after.schema().is_local()
        {
            let condition = Condition::RelationNameFree {
                schema: after.schema(),
                name: after.name().to_owned(),
                vacated: vacated.clone(),
            };
            let action = format!("create {} \"{}\"", after.kind(), after.name());
            all.push(Requirement::new(action, condition));
        }
    }
}

/// Adds what changes to a table's rows ask of its definition.
fn by_table_of_rows(changes: &Changes, local: &TableChanges, tolerance: Tolerance, all: &mut Vec<Requirement>) {
    let seen = match changes.relations.before(local.table.id) {
        Some(before) => before.clone(),
        None => Relation::Table(local.table.clone()),
    };
    let mut aspects = vec![Aspect::Existence];
    if local.changes_rows() {
        aspects.push(Aspect::PlaceForRows(tolerance));
    }
    if local.deletes_rows() && local.table.keys().next().is_some() {
        aspects.push(Aspect::Children);
    }
    if local
        .compacted
        .values()
        .any(|replaced| replaced.origin == Origin::Rewrite)
    {
        aspects.push(Aspect::DroppedColumns);
    }
    // Inlined rows must go to the newest inlined table, which a rename or another insert can make without a word in
    // the log. The commit learns of it from the present definition.
    let proof = if changes.changes_definitions() || !local.inlined.is_empty() {
        Proof::Catalog
    } else {
        Proof::LogOrCatalog
    };
    require_definition(&action_on(local), &seen, &aspects, proof, all);
}

fn require_definition(action: &str, seen: &Relation, aspects: &[Aspect], proof: Proof, all: &mut Vec<Requirement>) {
    for aspect in aspects {
        let condition = Condition::DefinitionUnchanged {
            seen: seen.clone(),
            aspect: *aspect,
            proof,
        };
        all.push(Requirement::new(action, condition));
    }
}

fn action_on(local: &TableChanges) -> String {
    let verb = if !local.compacted.is_empty() {
        "compact"
    } else if local.moves_inlined() {
        "flush inlined data of"
    } else if !local.deletions.is_empty() {
        "delete from"
    } else if local.adds_rows() {
        "insert into"
    } else {
        "change"
    };
    format!("{verb} table \"{}\"", local.table.name)
}

/// Two flushes would each make a file of the same rows.
pub(super) fn by_flush(local: &TableChanges, all: &mut Vec<Requirement>) {
    if local.moves_inlined() {
        let condition = Condition::NoRivalChange(local.table.id, RivalChange::Flush);
        all.push(Requirement::new(action_on(local), condition));
    }
}

/// Adds what new columns ask of the tables that are [giving up](Changes::giving_up_inlined_tables) their inlined tables.
pub(super) fn by_giving_up_inlined_tables(changes: &Changes, tables: &[&Table], all: &mut Vec<Requirement>) {
    for table in tables {
        let flushed = changes.tables.get(&table.id).and_then(|local| local.flushed.clone());
        let condition = Condition::InlinedTablesVacated {
            table: table.id,
            flushed: flushed.unwrap_or_default(),
        };
        let action = format!(
            "change the columns of table \"{}\" when the catalog can get no table for its inlined rows",
            table.name
        );
        all.push(Requirement::new(action, condition));
    }
}

/// Adds what the transaction's tags and claims ask.
pub(super) fn by_records(changes: &Changes, all: &mut Vec<Requirement>) {
    for (name, edit) in &changes.tags {
        let verb = if edit.after.is_some() { "create" } else { "drop" };
        let action = format!("{verb} tag '{name}'");
        let unchanged = Condition::TagUnchanged {
            name: name.clone(),
            seen: edit.before,
        };
        all.push(Requirement::new(&action, unchanged));
        if let Some(tag) = edit.after
            && tag.snapshot != UNCOMMITTED
        {
            all.push(Requirement::new(action, Condition::SnapshotSurvives(tag.snapshot)));
        }
    }
    for (app, claim) in &changes.claims {
        let condition = Condition::BatchIsLast {
            app: app.clone(),
            seen: claim.follows,
        };
        let action = format!("claim batch {} of '{app}'", claim.number);
        all.push(Requirement::new(action, condition));
    }
}
