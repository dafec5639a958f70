//! Checks and writes a transaction's tags, claims and operations.

use super::conflict;
use crate::catalog::{Batch, Connection, records, snapshots};
use crate::format::time;
use crate::layout::own::{BATCHES, OPERATIONS, TAGS};
use crate::model::{SnapshotId, UNCOMMITTED};
use crate::transaction::Changes;
use crate::{Result, database::Value, values};

/// `newest` is the snapshot that this commit adds, or else the one before.
pub fn write(
    connection: &mut Connection<'_>,
    batch: &mut Batch<'_>,
    changes: &Changes,
    newest: SnapshotId,
    operations: Vec<Vec<Value>>,
) -> Result<()> {
    if !changes.tags.is_empty() {
        write_tags(connection, batch, changes, newest)?;
    }
    if !changes.claims.is_empty() {
        write_claims(connection, batch, changes, newest)?;
    }
    records::replace(connection, batch, OPERATIONS, std::iter::empty(), operations)
}

fn write_tags(
    connection: &mut Connection<'_>,
    batch: &mut Batch<'_>,
    changes: &Changes,
    newest: SnapshotId,
) -> Result<()> {
    let (present, mut rows) = (records::tags(connection)?, Vec::new());
    for (name, edit) in &changes.tags {
        let mine = format!("{} tag '{name}'", if edit.after.is_some() { "create" } else { "drop" });
        if present.get(name) != edit.before.as_ref() {
            return Err(conflict(mine, "created or dropped it"));
        }
        let Some(tag) = edit.after else { continue };
        if tag.snapshot != UNCOMMITTED && snapshots::by_id(connection, tag.snapshot)?.is_none() {
            return Err(conflict(mine, "expired its snapshot"));
        }
        rows.push(values![name, tag.snapshot.min(newest), time::to_text(tag.created)]);
    }
    records::replace(connection, batch, TAGS, changes.tags.keys(), rows)
}

fn write_claims(
    connection: &mut Connection<'_>,
    batch: &mut Batch<'_>,
    changes: &Changes,
    newest: SnapshotId,
) -> Result<()> {
    let (present, mut rows) = (records::batches(connection)?, Vec::new());
    for (app, claim) in &changes.claims {
        if let Some(theirs) = present.get(app).filter(|theirs| Some(**theirs) != claim.follows) {
            return Err(conflict(
                format!("claim batch {} of '{app}'", claim.number),
                &format!("committed its batch {}", theirs.number),
            ));
        }
        rows.push(values![app, claim.number, newest]);
    }
    records::replace(connection, batch, BATCHES, changes.claims.keys(), rows)
}
