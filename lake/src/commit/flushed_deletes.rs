//! Tells a flush that only moved deletions from a commit that also deleted rows. The official extension logs both alike.

use crate::catalog::{Connection, id_list};
use crate::scan::file_deletes;
use crate::spec::{FileId, SnapshotId, Table};
use crate::state::load_files;
use crate::transaction::Context;
use crate::{Result, values};

/// Whether the table's files may have lost rows since the transaction's start. A file that ended at one of `flushes`
/// was deleted as a whole. The caller holds the write lock.
pub fn may_have_lost_rows(
    context: Context<'_>,
    connection: &mut Connection<'_>,
    table: &Table,
    flushes: &[SnapshotId],
) -> Result<bool> {
    let start = context.start()?;
    let p = connection.prefix();
    let ended = format!(
        "SELECT 1 FROM {p}ducklake_data_file WHERE table_id = $1 AND end_snapshot IN ({}) LIMIT 1",
        id_list(flushes)
    );
    if !connection.rows(ended, values![table.id], |_| Ok(()))?.is_empty() {
        return Ok(true);
    }
    let with_new_deletes =
        format!("SELECT data_file_id FROM {p}ducklake_delete_file WHERE table_id = $1 AND delete_file_id >= $2");
    let ids = connection.rows(with_new_deletes, values![table.id, start.next_file_id], |row| {
        row.get::<FileId>()
    })?;
    let view = context.reader().view_of(table)?;
    for file in load_files(connection, table, &ids)? {
        let deletes = file_deletes(context.engine, table, &file)?;
        if deletes.newest() > Some(start.id) {
            return Ok(true);
        }
        if file.id.0 >= start.next_file_id {
            continue;
        }
        // The official extension dates a deletion from its transaction's start, which may lie before ours.
        let seen = view.as_ref().and_then(|view| {
            let (segment, slot) = view.locate(file.id)?;
            Some(view.segments[segment].files[slot].estimated_deletes())
        });
        if seen.is_none_or(|seen| seen < deletes.len()) {
            return Ok(true);
        }
    }
    Ok(false)
}
