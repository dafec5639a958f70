//! What a RESTORE relies on beyond the rows that it deletes: it promises the whole table as it was.

use super::data_conflicts::Rivals;
use crate::catalog::Connection;
use crate::error::conflict;
use crate::spec::{Relation, Table, find_by_id, walk};
use crate::transaction::{Changes, Context};
use crate::{Result, values};

/// Whether `after` has a column or field that was dropped before `before`. Files that were rewritten under `before`
/// lack its values.
pub(super) fn revives_column(before: &Table, after: &Table) -> bool {
    walk(&after.columns)
        .any(|column| column.id < before.next_column_id && find_by_id(&before.columns, column.id).is_none())
}

pub fn check(context: Context<'_>, connection: &mut Connection<'_>, changes: &Changes, rivals: &Rivals) -> Result<()> {
    for (id, local) in changes.tables.iter().filter(|(_, local)| local.is_restored) {
        let mine = format!("restore table \"{}\"", local.table.name);
        if id.is_local() {
            if has_come_back(context, connection, &local.table)? {
                return Err(conflict(mine, "restored it"));
            }
            continue;
        }
        if let Some(what) = rivals.change_to_rows(context, connection, &local.table)? {
            return Err(conflict(mine, what));
        }
        let committed = changes
            .relations
            .0
            .get(id)
            .and_then(|edit| edit.before.as_ref())
            .and_then(Relation::table);
        if rivals.may_have_compacted(*id) && committed.is_some_and(|before| revives_column(before, &local.table)) {
            return Err(conflict(mine, "compacted it"));
        }
    }
    Ok(())
}

/// A dropped table comes back with its UUID, under any of the names that it had.
fn has_come_back(context: Context<'_>, connection: &mut Connection<'_>, table: &Table) -> Result<bool> {
    let start = context.start()?;
    let sql = format!(
        "SELECT 1 FROM {}ducklake_table WHERE table_uuid = $1 AND table_id >= $2",
        connection.prefix()
    );
    Ok(!connection
        .rows(sql, values![&table.uuid, start.next_catalog_id], |_| Ok(()))?
        .is_empty())
}
