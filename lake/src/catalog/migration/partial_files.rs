//! Carries over `ducklake_data_file.partial_file_info`, the one column that format 1.0 no longer has.
//!
//! It held `partial_max:<snapshot>`, which now has a column, or `<snapshot>:<rows so far>|…`, which we keep in a table
//! of our own. A file of the second kind is left without a `partial_max`, as the official extension leaves it.

use super::steps::Steps;
use crate::catalog::rows::{CatalogRow, OldPartialFileRow};
use crate::catalog::{Connection, records};
use crate::spec::{FileId, RowsBySnapshot, SnapshotId};
use crate::{Result, error};

pub const DROPPED_COLUMN: &str = "partial_file_info";

/// Reads the column's values, and adds the steps that drop it and store them anew.
pub fn carry_over(connection: &mut Connection<'_>, steps: &mut Steps<'_>) -> Result<()> {
    let rows = read(connection)?;
    let files = format!("{}ducklake_data_file", connection.prefix());
    steps.alter(format!("ALTER TABLE {files} DROP COLUMN {DROPPED_COLUMN}"));
    if rows.is_empty() {
        return Ok(());
    }
    let has_row_counts = rows
        .iter()
        .any(|row| !row.partial_file_info.starts_with("partial_max:"));
    let kept = format!("{}{}", connection.prefix(), OldPartialFileRow::TABLE.name);
    let has_place = format!("{DROPPED_COLUMN} LIKE 'partial_max:%'");
    records::create_own_table(connection, &mut steps.updates, OldPartialFileRow::TABLE);
    steps.updates.insert_rows(connection, rows);
    steps.update(format!(
        "UPDATE {files} AS f SET partial_max = o.partial_max FROM {kept} AS o \
         WHERE o.data_file_id = f.data_file_id AND o.{has_place}"
    ));
    if has_row_counts {
        steps.update(format!("DELETE FROM {kept} WHERE {has_place}"));
    } else {
        steps.update(format!("DROP TABLE {kept}"));
    }
    Ok(())
}

fn read(connection: &mut Connection<'_>) -> Result<Vec<OldPartialFileRow>> {
    let sql = format!(
        "SELECT data_file_id, {DROPPED_COLUMN} FROM {}ducklake_data_file WHERE {DROPPED_COLUMN} <> ''",
        connection.prefix()
    );
    connection.rows(sql, Vec::new(), |row| {
        let id: FileId = row.get()?;
        let text: String = row.get()?;
        let newest = newest_snapshot(&text).ok_or_else(|| {
            error!(
                Damaged,
                "Cannot migrate data file {id}: its {DROPPED_COLUMN} is {text:?}. Correct it in ducklake_data_file"
            )
        })?;
        Ok(OldPartialFileRow {
            data_file_id: id,
            partial_max: newest,
            partial_file_info: text,
        })
    })
}

fn newest_snapshot(partial_file_info: &str) -> Option<SnapshotId> {
    if let Some(snapshot) = partial_file_info.strip_prefix("partial_max:") {
        return snapshot.parse().ok().map(SnapshotId);
    }
    RowsBySnapshot::parse(partial_file_info).map(|list| list.newest())
}
