//! Serializable isolation: a transaction that writes commits only if all that it read is still as it was.
//!
//! It then behaves as if it had run at the moment of its commit, and one that only reads as if at its start.

use super::conflict;
use super::data_conflicts::Rivals;
use super::definition_conflicts::same_but_for_name;
use crate::Result;
use crate::catalog::relations::{self, Wanted};
use crate::catalog::{Connection, namespace, records};
use crate::model::Snapshot;
use crate::transaction::Context;

pub fn check(context: Context<'_>, connection: &mut Connection<'_>, head: &Snapshot, rivals: &Rivals) -> Result<()> {
    let reads = context.transaction.reads.lock().clone();
    let mine = |what: &str| format!("commit a serializable transaction that read {what}");
    if let Some(seen) = reads.batches.as_ref().filter(|_| reads.listed_batches) {
        let start = context.start()?.id;
        if *seen != records::batches(connection)? || seen.values().any(|batch| batch.snapshot > start) {
            return Err(conflict(mine("batches()"), "committed a batch"));
        }
    }
    let is_redefined = head.schema_version != context.start()?.schema_version && !reads.relations.is_empty();
    let namespace = is_redefined.then(|| namespace::load(connection, head, &context.lake().data_path)).transpose()?;
    for (id, read) in &reads.relations {
        let mine = mine(&format!("{} \"{}\"", read.kind(), read.name()));
        if let Some(what) = rivals.change_to_rows(*id).filter(|_| !read.is_view()) {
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
