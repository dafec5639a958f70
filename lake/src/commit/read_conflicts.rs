//! Checks that what a transaction has read is still as it was.

use super::data_conflicts::Rivals;
use super::definition_conflicts::same_but_for_name;
use crate::Result;
use crate::catalog::relations::{self, Wanted};
use crate::catalog::{Connection, namespace, records};
use crate::error::conflict;
use crate::spec::{Relation, Snapshot};
use crate::transaction::{Changes, Context};

/// A table that is read and then dropped has mostly been copied, and a rival's later rows would be lost with it.
pub fn check_dropped(
    context: Context<'_>,
    connection: &mut Connection<'_>,
    changes: &Changes,
    rivals: &Rivals,
) -> Result<()> {
    let mut read = context.transaction.reads.lock().relations.clone();
    read.retain(|id, _| changes.relations.drops(*id));
    for table in read.values().filter_map(Relation::table) {
        if let Some(what) = rivals.change_to_rows(context, connection, table)? {
            return Err(conflict(
                format!("drop or replace table \"{}\" after reading it", table.name),
                what,
            ));
        }
    }
    Ok(())
}

/// Serializable isolation: a transaction that writes behaves as if it had run at the moment of its commit, and one that
/// only reads as if at its start.
pub fn check(context: Context<'_>, connection: &mut Connection<'_>, head: &Snapshot, rivals: &Rivals) -> Result<()> {
    let reads = context.transaction.reads.lock().clone();
    let mine = |what: &str| format!("commit a serializable transaction that read {what}");
    if let Some(seen) = reads.batches.as_ref().filter(|_| reads.listed_batches) {
        let start = context.start()?.id;
        if *seen != records::batches(connection)? || seen.values().any(|batch| batch.snapshot > start) {
            return Err(conflict(mine("batches()"), "committed a batch"));
        }
    }
    let has_read_definitions = !(reads.relations.is_empty() && reads.macros.is_empty());
    let is_redefined = has_read_definitions && head.schema_version != context.start()?.schema_version;
    let namespace = is_redefined
        .then(|| namespace::load(connection, head, &context.lake().data_path))
        .transpose()?;
    if let Some(namespace) = &namespace {
        // A macro that replaces another has a new id.
        for (id, name) in &reads.macros {
            if !namespace.macros.iter().any(|present| present.id == *id) {
                return Err(conflict(mine(&format!("macro \"{name}\"")), "dropped or replaced it"));
            }
        }
    }
    for (id, read) in &reads.relations {
        let mine = mine(&format!("{} \"{}\"", read.kind(), read.name()));
        let change = read
            .table()
            .map(|table| rivals.change_to_rows(context, connection, table))
            .transpose()?;
        if let Some(what) = change.flatten() {
            return Err(conflict(mine, what));
        }
        let Some(namespace) = &namespace else { continue };
        match relations::load(connection, head, namespace, Wanted::Id(*id))?.pop() {
            None => return Err(conflict(mine, "dropped it")),
            Some(now) if now.name() != read.name() => return Err(conflict(mine, "renamed it")),
            Some(now) if !same_but_for_name(read, &now) => return Err(conflict(mine, "altered it")),
            Some(_) => {}
        }
    }
    Ok(())
}
