//! Checks a transaction's tags and claims against the catalog's.

use crate::Result;
use crate::catalog::{Connection, records, snapshots};
use crate::error::conflict;
use crate::spec::UNCOMMITTED;
use crate::transaction::Changes;

/// Fails with `Conflict` if a rival has changed one of them. The caller holds the write lock.
pub fn check(connection: &mut Connection<'_>, changes: &Changes) -> Result<()> {
    if !changes.tags.is_empty() {
        check_tags(connection, changes)?;
    }
    if !changes.claims.is_empty() {
        check_claims(connection, changes)?;
    }
    Ok(())
}

fn check_tags(connection: &mut Connection<'_>, changes: &Changes) -> Result<()> {
    let present = records::tags(connection)?;
    for (name, edit) in &changes.tags {
        let mine = format!("{} tag '{name}'", if edit.after.is_some() { "create" } else { "drop" });
        if present.get(name) != edit.before.as_ref() {
            return Err(conflict(mine, "created or dropped it"));
        }
        let Some(tag) = edit.after else { continue };
        if tag.snapshot != UNCOMMITTED && snapshots::by_id(connection, tag.snapshot)?.is_none() {
            return Err(conflict(mine, "expired its snapshot"));
        }
    }
    Ok(())
}

fn check_claims(connection: &mut Connection<'_>, changes: &Changes) -> Result<()> {
    let present = records::batches(connection)?;
    for (app, claim) in &changes.claims {
        if let Some(theirs) = present.get(app).filter(|theirs| Some(**theirs) != claim.follows) {
            return Err(conflict(
                format!("claim batch {} of '{app}'", claim.number),
                &format!("committed its batch {}", theirs.number),
            ));
        }
    }
    Ok(())
}
