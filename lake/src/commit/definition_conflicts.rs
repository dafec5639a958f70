//! Compares the definitions that a transaction relied on with the present ones. This needs no log, so expiry hides nothing.

use std::collections::HashMap;
use std::sync::Arc;

use super::data_conflicts::Rivals;
use super::restore_conflicts::revives_column;
use crate::Result;
use crate::catalog::Connection;
use crate::catalog::namespace::{self, Namespace};
use crate::catalog::relations::{self, Wanted};
use crate::error::conflict;
use crate::spec::*;
use crate::transaction::{Changes, Context, Edit};

/// The present definitions of objects that others have changed in ways which are no conflict.
pub struct Present(HashMap<ObjectId, Relation>);

/// A rename and an alteration of the rest of an object do not conflict.
pub(super) fn same_but_for_name(left: &Relation, right: &Relation) -> bool {
    let without_history = |relation: Relation| match relation {
        Relation::Table(mut table) => {
            forget_former_types(&mut Arc::make_mut(&mut table).columns);
            Relation::Table(table)
        }
        other => other,
    };
    without_history(left.renamed("")) == without_history(right.renamed(""))
}

fn forget_former_types(columns: &mut [Column]) {
    for column in columns {
        column.former_types.clear();
        forget_former_types(&mut column.children);
    }
}

impl Present {
    /// The changes, as if they had been made to the present definitions.
    pub fn applied_to(&self, changes: &Changes) -> Changes {
        let mut changes = changes.clone();
        for (id, present) in &self.0 {
            let mut last = present.clone();
            if let Some(Edit {
                before: Some(before),
                after: Some(after),
            }) = changes.relations.0.get_mut(id)
            {
                let name = if before.name() == after.name() {
                    present.name()
                } else {
                    after.name()
                };
                last = if same_but_for_name(before, after) {
                    present.renamed(name)
                } else {
                    after.renamed(name)
                };
                if let (Relation::Table(table), Relation::Table(present)) = (&mut last, present) {
                    Arc::make_mut(table).storage = present.storage.clone();
                }
                (*before, *after) = (present.clone(), last.clone());
            }
            if let Some(table) = last.table().filter(|_| changes.tables.contains_key(id)) {
                changes.of_table(table).table = table.clone();
            }
        }
        changes
    }
}

pub fn check(
    context: Context<'_>,
    connection: &mut Connection<'_>,
    changes: &Changes,
    head: &Snapshot,
    rivals: &Rivals,
) -> Result<Option<Present>> {
    let start = context.start()?;
    // Inlined rows must go to the newest inlined table, which a rename or another insert may have made.
    let concerns_us = changes.changes_definitions()
        || changes
            .tables
            .iter()
            .any(|(id, table)| !table.inlined.is_empty() || rivals.may_have_redefined(*id));
    if head.schema_version == start.schema_version || !concerns_us {
        return Ok(None);
    }
    let namespace = namespace::load(connection, head, &context.lake().data_path)?;
    check_schemas(connection, changes, head, &namespace)?;
    check_macros(changes, &namespace)?;
    let mut present = HashMap::new();
    let mut load =
        |wanted: Wanted<'_>| relations::load(connection, head, &namespace, wanted).map(|mut found| found.pop());
    for (id, Edit { before, after }) in &changes.relations.0 {
        if let Some(before) = before {
            let verb = if after.is_some() { "alter" } else { "drop" };
            let mine = format!("{verb} {} \"{}\"", before.kind(), before.name());
            let now = load(Wanted::Id(*id))?.ok_or_else(|| conflict(&mine, "dropped it"))?;
            let gives_up_name = after.as_ref().is_none_or(|after| before.name() != after.name());
            if gives_up_name && before.name() != now.name() {
                return Err(conflict(mine, "renamed it"));
            }
            if let Some(after) = after {
                if !same_but_for_name(before, after) && !same_but_for_name(before, &now) {
                    return Err(conflict(mine, "altered it"));
                }
                present.insert(*id, now);
            }
        }
        if let Some(after) = after.as_ref().filter(|after| {
            before.as_ref().is_none_or(|before| before.name() != after.name()) && !after.schema().is_local()
        }) {
            let mine = format!("create {} \"{}\"", after.kind(), after.name());
            if !namespace.schemas.contains_key(&after.schema()) {
                return Err(conflict(mine, "dropped its schema"));
            }
            let vacates = |other: &Relation| {
                changes.relations.0.get(&other.id()).is_some_and(|edit| {
                    edit.after.as_ref().map(Relation::name) != edit.before.as_ref().map(Relation::name)
                })
            };
            if load(Wanted::Named(after.schema(), after.name()))?.is_some_and(|other| !vacates(&other)) {
                return Err(conflict(mine, "created an entry with this name"));
            }
        }
    }
    for (id, local) in changes
        .tables
        .iter()
        .filter(|(id, local)| !id.is_local() && !local.is_empty())
    {
        let mine = format!(
            "{} table \"{}\"",
            super::data_conflicts::action(local),
            local.table.name
        );
        let now = match present.remove(id) {
            Some(now) => now,
            None => load(Wanted::Id(*id))?.ok_or_else(|| conflict(&mine, "dropped it"))?,
        };
        let at_start = changes
            .relations
            .0
            .get(id)
            .and_then(|edit| edit.before.clone())
            .unwrap_or_else(|| Relation::Table(local.table.clone()));
        if local.changes_rows() && !same_but_for_name(&at_start, &now) {
            return Err(conflict(mine, "altered it"));
        }
        let is_rewritten = local.compacted.values().any(|(_, origin)| *origin == Origin::Rewrite);
        if is_rewritten
            && at_start
                .table()
                .zip(now.table())
                .is_some_and(|(then, now)| revives_column(then, now))
        {
            return Err(conflict(mine, "restored a column of it"));
        }
        present.insert(*id, now);
    }
    Ok(Some(Present(present)))
}

fn check_schemas(
    connection: &mut Connection<'_>,
    changes: &Changes,
    head: &Snapshot,
    namespace: &Namespace,
) -> Result<()> {
    for Edit { before, after } in changes.schemas.0.values() {
        if let Some(created) = after {
            let mut others = namespace
                .schemas
                .values()
                .filter(|other| !changes.schemas.drops(other.id));
            if others.any(|other| other.name.eq_ignore_ascii_case(&created.name)) {
                return Err(conflict(
                    format!("create schema \"{}\"", created.name),
                    "created a schema with this name",
                ));
            }
        }
        let Some(dropped) = before else { continue };
        let mine = format!("drop schema \"{}\"", dropped.name);
        if !namespace.schemas.contains_key(&dropped.id) {
            return Err(conflict(mine, "dropped it"));
        }
        let ours = changes
            .relations
            .0
            .values()
            .filter(|edit| edit.before.as_ref().is_some_and(|before| before.schema() == dropped.id))
            .count();
        let relations = relations::names(connection, head.id)?
            .iter()
            .filter(|(schema, _)| *schema == dropped.id)
            .count();
        if relations > ours
            || namespace
                .macros
                .iter()
                .any(|other| other.schema == dropped.id && !changes.macros.drops(other.id))
        {
            return Err(conflict(mine, "created an entry in this schema"));
        }
    }
    Ok(())
}

fn check_macros(changes: &Changes, namespace: &Namespace) -> Result<()> {
    for Edit { before, after } in changes.macros.0.values() {
        if let Some(dropped) = before
            .as_ref()
            .filter(|dropped| !namespace.macros.iter().any(|other| other.id == dropped.id))
        {
            return Err(conflict(format!("drop macro \"{}\"", dropped.name), "dropped it"));
        }
        let Some(created) = after.as_ref().filter(|created| !created.schema.is_local()) else {
            continue;
        };
        let mine = format!("create macro \"{}\"", created.name);
        if !namespace.schemas.contains_key(&created.schema) {
            return Err(conflict(mine, "dropped its schema"));
        }
        let is_namesake = |other: &&Arc<Macro>| {
            (other.schema, other.returns_table) == (created.schema, created.returns_table)
                && other.name.eq_ignore_ascii_case(&created.name)
        };
        if namespace
            .macros
            .iter()
            .filter(is_namesake)
            .any(|other| !changes.macros.drops(other.id))
        {
            return Err(conflict(mine, "created a macro with this name"));
        }
    }
    Ok(())
}
