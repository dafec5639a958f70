//! Checks and writes a transaction's tags, claims and operations, and what it notes of added files.

use crate::catalog::rows::{AddedFileRow, BatchRow, CatalogRow, OperationRow, SnapshotTagRow};
use crate::catalog::{Batch, Connection, records, snapshots};
use crate::error::conflict;
use crate::spec::text::time;
use crate::spec::{Origin, SnapshotId, StoredFile, UNCOMMITTED, Value};
use crate::transaction::{Changes, TableChanges};
use crate::{Result, values};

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
    let moved = changes
        .tables
        .values()
        .flat_map(|local| moved_added_files(local))
        .collect();
    records::note(connection, batch, AddedFileRow::TABLE, moved)?;
    records::note(connection, batch, OperationRow::TABLE, operations)
}

/// The added files that the commit ends while their rows may live on, after a compaction or an UPDATE.
fn moved_added_files(local: &TableChanges) -> impl Iterator<Item = Vec<Value>> {
    let is_updated = local.files.iter().any(|new| new.origin == Origin::Update)
        || local.inlined.iter().any(|new| new.origin == Origin::Update);
    let emptied = local
        .deletions
        .values()
        .filter(move |deletion| deletion.is_whole && is_updated);
    let ended = local
        .compacted
        .values()
        .map(|(file, _)| file)
        .chain(emptied.filter_map(|deletion| deletion.part.file()));
    ended
        .filter(|file| file.mapping.is_some() && !file.id.is_local())
        .filter_map(|file| {
            let StoredFile { path, size, .. } = &file.stored;
            Some(values![
                file.id,
                local.table.id,
                &*path.text,
                path.is_relative,
                *size,
                file.row_id_start?,
                file.record_count
            ])
        })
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
    records::replace(connection, batch, SnapshotTagRow::TABLE, changes.tags.keys(), rows)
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
    records::replace(connection, batch, BatchRow::TABLE, changes.claims.keys(), rows)
}
