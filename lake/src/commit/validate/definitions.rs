//! Rules on schemas, macros, tables and views. They go by the present definitions, so expiry hides nothing from them.

use std::collections::BTreeSet;

use super::{Check, rival_has};
use crate::commit::rivals::{Logged, Rivals};
use crate::spec::{Macro, ObjectId, Relation};
use crate::transaction::{Aspect, Proof, has_new_children, revives_column, same_but_for_name, takes_rows_of};

pub(super) fn schema_name_free(
    rivals: &Rivals<'_>,
    parent: Option<ObjectId>,
    name: &str,
    dropped: &BTreeSet<ObjectId>,
) -> Check {
    if !rivals.may_have_changed_definitions() {
        return Ok(());
    }
    if let Some(parent) = parent {
        parent_exists(rivals, parent)?;
    }
    for other in rivals.catalog.namespace()?.schemas.values() {
        if other.parent == parent && other.name.own().eq_ignore_ascii_case(name) && !dropped.contains(&other.id) {
            return rival_has("created a schema with this name");
        }
    }
    Ok(())
}

pub(super) fn schema_emptied(
    rivals: &Rivals<'_>,
    schema: ObjectId,
    dropped_relations: usize,
    dropped_macros: &BTreeSet<ObjectId>,
    dropped_schemas: &BTreeSet<ObjectId>,
) -> Check {
    if !rivals.may_have_changed_definitions() {
        return Ok(());
    }
    let namespace = rivals.catalog.namespace()?;
    if !namespace.schemas.contains_key(&schema) {
        return rival_has("dropped it");
    }
    let has_other_macro = namespace
        .macros
        .iter()
        .any(|other| other.schema == schema && !dropped_macros.contains(&other.id));
    let has_other_schema = namespace
        .schemas
        .values()
        .any(|other| other.parent == Some(schema) && !dropped_schemas.contains(&other.id));
    if has_other_macro || has_other_schema || rivals.catalog.relation_count(schema)? > dropped_relations {
        return rival_has("created an entry in this schema");
    }
    Ok(())
}

pub(super) fn macro_exists(rivals: &Rivals<'_>, id: ObjectId, otherwise: &str) -> Check {
    if !rivals.may_have_changed_definitions() {
        return Ok(());
    }
    if !rivals.catalog.namespace()?.macros.iter().any(|other| other.id == id) {
        return rival_has(otherwise);
    }
    Ok(())
}

pub(super) fn macro_name_free(rivals: &Rivals<'_>, created: &Macro, dropped: &BTreeSet<ObjectId>) -> Check {
    if !rivals.may_have_changed_definitions() {
        return Ok(());
    }
    parent_exists(rivals, created.schema)?;
    for other in &rivals.catalog.namespace()?.macros {
        let is_namesake = other.schema == created.schema
            && other.returns_table == created.returns_table
            && other.name.eq_ignore_ascii_case(&created.name);
        if is_namesake && !dropped.contains(&other.id) {
            return rival_has(format!("created a {} with this name", created.kind_and_name().0));
        }
    }
    Ok(())
}

pub(super) fn relation_name_free(
    rivals: &Rivals<'_>,
    schema: ObjectId,
    name: &str,
    vacated: &BTreeSet<ObjectId>,
) -> Check {
    if !rivals.may_have_changed_definitions() {
        return Ok(());
    }
    parent_exists(rivals, schema)?;
    match rivals.catalog.holder_of_name(schema, name)? {
        Some(holder) if !vacated.contains(&holder) => rival_has("created an entry with this name"),
        _ => Ok(()),
    }
}

fn parent_exists(rivals: &Rivals<'_>, schema: ObjectId) -> Check {
    if !rivals.catalog.namespace()?.schemas.contains_key(&schema) {
        return rival_has("dropped its schema");
    }
    Ok(())
}

pub(super) fn unchanged(rivals: &Rivals<'_>, seen: &Relation, aspect: Aspect, proof: Proof) -> Check {
    let is_proven_by_log = proof == Proof::LogOrCatalog && !rivals.log.may_have(seen.id(), Logged::Redefinition);
    if is_proven_by_log || !rivals.may_have_changed_definitions() {
        return Ok(());
    }
    let Some(present) = rivals.catalog.relation(seen.id())? else {
        return rival_has("dropped it");
    };
    match aspect {
        Aspect::Name if present.name() != seen.name() => rival_has("renamed it"),
        Aspect::AllButName if !same_but_for_name(seen, present) => rival_has("altered it"),
        Aspect::PlaceForRows(tolerance) => match (seen.table(), present.table()) {
            (Some(seen), Some(present)) if !takes_rows_of(present, seen, tolerance) => rival_has("altered it"),
            _ => Ok(()),
        },
        Aspect::DroppedColumns => match (seen.table(), present.table()) {
            (Some(seen), Some(present)) if revives_column(seen, present) => rival_has("restored a column of it"),
            _ => Ok(()),
        },
        Aspect::Children => match (seen.table(), present.table()) {
            (Some(seen), Some(present)) if has_new_children(present, seen) => rival_has("made a table refer to it"),
            _ => Ok(()),
        },
        Aspect::Existence | Aspect::Name | Aspect::AllButName => Ok(()),
    }
}

pub(super) fn not_restored(rivals: &Rivals<'_>, uuid: &str) -> Check {
    if rivals.head.id != rivals.start.id && rivals.catalog.is_restored(uuid)? {
        return rival_has("restored it");
    }
    Ok(())
}
