//! What a commit does to the catalog besides inserting rows and ending them.

use crate::catalog::rows::*;
use crate::catalog::{Batch, Connection, among, id_list, inlined};
use crate::spec::{Column, ColumnId, FileId, ObjectId, SnapshotId};
use crate::values;

/// Bounds the parameters of one statement.
const COLUMNS_PER_UPDATE: usize = 50;

/// A change to the catalog's tables, or to rows that exist. No list in it is empty.
#[derive(Clone, Debug, PartialEq)]
pub enum CatalogEdit {
    /// Its registration is a row of its own.
    CreateInlinedTable {
        name: String,
        columns: Vec<Column>,
    },
    /// Creates a table's table of inlined deletions, unless it exists.
    CreateInlinedDeleteTable(ObjectId),
    /// Removes the registrations of all of a table's inlined tables.
    UnregisterInlinedTables(ObjectId),
    /// Deletes inlined rows as of this commit. Each is named by its id and the snapshot that inserted it.
    DeleteInlinedRows {
        table_name: String,
        rows: Vec<(i64, SnapshotId)>,
    },
    /// Removes the inlined rows that were inserted up to a snapshot, with their history.
    RemoveInlinedRows {
        table_name: String,
        through: SnapshotId,
    },
    /// Removes the inlined deletions from some files that were made up to a snapshot.
    RemoveInlinedDeletes {
        table: ObjectId,
        files: Vec<FileId>,
        through: SnapshotId,
    },
    /// Removes the rows of data files, with their statistics and partition values.
    RemoveDataFiles {
        table: ObjectId,
        files: Vec<FileId>,
    },
    RemoveDeleteFiles {
        table: ObjectId,
        files: Vec<FileId>,
    },
    /// Replaces the row that the table has.
    UpdateTableStats(TableStatsRow),
    /// Each pair is one column's stored row, and another that takes its place.
    UpdateColumnStats {
        table: ObjectId,
        rows: Vec<(TableColumnStatsRow, TableColumnStatsRow)>,
    },
    RemoveColumnStats {
        table: ObjectId,
        columns: Vec<ColumnId>,
    },
}

const PARTS_OF_A_DATA_FILE: [CatalogTable; 4] = [
    DataFileRow::TABLE,
    FileColumnStatsRow::TABLE,
    FileVariantStatsRow::TABLE,
    FilePartitionValueRow::TABLE,
];

impl CatalogEdit {
    pub(super) fn queue(self, connection: &Connection<'_>, batch: &mut Batch<'_>, snapshot: SnapshotId) {
        let mut remove = |table: CatalogTable, condition: &str| {
            let sql = format!("DELETE FROM {}{} WHERE {condition}", connection.prefix(), table.name);
            batch.unless_empty(table.name).execute(sql, Vec::new());
        };
        match self {
            Self::CreateInlinedTable { name, columns } => {
                inlined::create_data_table(connection, batch, &name, &columns)
            }
            Self::CreateInlinedDeleteTable(table) => inlined::create_delete_table(connection, batch, table),
            Self::UnregisterInlinedTables(table) => remove(InlinedDataTableRow::TABLE, &format!("table_id = {table}")),
            Self::DeleteInlinedRows { table_name, rows } => {
                inlined::end_rows(connection, batch, &table_name, &rows, snapshot);
            }
            Self::RemoveInlinedRows { table_name, through } => {
                inlined::remove_rows(connection, batch, &table_name, through);
            }
            Self::RemoveInlinedDeletes { table, files, through } => {
                inlined::remove_deletes(connection, batch, table, &files, through);
            }
            Self::RemoveDataFiles { table, files } => {
                let condition = of_files(table, "data_file_id", &files);
                for part in PARTS_OF_A_DATA_FILE {
                    remove(part, &condition);
                }
            }
            Self::RemoveDeleteFiles { table, files } => {
                remove(DeleteFileRow::TABLE, &of_files(table, "delete_file_id", &files));
            }
            Self::UpdateTableStats(row) => update_table_stats(connection, batch, &row),
            Self::UpdateColumnStats { table, rows } => {
                for some in rows.chunks(COLUMNS_PER_UPDATE) {
                    update_column_stats(connection, batch, table, some);
                }
            }
            Self::RemoveColumnStats { table, columns } => {
                let condition = format!("table_id = {table} AND column_id IN ({})", id_list(columns));
                remove(TableColumnStatsRow::TABLE, &condition);
            }
        }
    }
}

fn of_files(table: ObjectId, column: &str, files: &[FileId]) -> String {
    format!("table_id = {table} AND {}", among(column, files.iter().map(|id| id.0)))
}

fn update_table_stats(connection: &Connection<'_>, batch: &mut Batch<'_>, row: &TableStatsRow) {
    let sql = format!(
        "UPDATE {}ducklake_table_stats SET record_count = $2, next_row_id = $3, file_size_bytes = $4 WHERE table_id = $1",
        connection.prefix()
    );
    let parameters = values![row.table_id, row.record_count, row.next_row_id, row.file_size_bytes];
    batch.execute(sql, parameters);
}

/// One statement for many rows, which sets only the cells that differ.
fn update_column_stats(
    connection: &Connection<'_>,
    batch: &mut Batch<'_>,
    table: ObjectId,
    rows: &[(TableColumnStatsRow, TableColumnStatsRow)],
) {
    let cells = |row: &TableColumnStatsRow| row.clone().into_cells(connection.version);
    let mut changes: Vec<_> = rows
        .iter()
        .map(|(old, new)| (new.column_id, cells(old), cells(new)))
        .collect();
    let mut parameters = values![table];
    let mut assignments = Vec::new();
    for (index, field) in TableColumnStatsRow::TABLE.columns(connection.version).enumerate() {
        let mut cases = String::new();
        for (column, old, new) in &mut changes {
            if old[index] != new[index] {
                parameters.push(std::mem::take(&mut new[index]));
                cases += &format!("WHEN {column} THEN ${} ", parameters.len());
            }
        }
        if !cases.is_empty() {
            assignments.push(format!("{0} = CASE column_id {cases}ELSE {0} END", field.name));
        }
    }
    // The rows may differ only in fields that this version does not store.
    if assignments.is_empty() {
        return;
    }
    let sql = format!(
        "UPDATE {}ducklake_table_column_stats SET {} WHERE table_id = $1 AND column_id IN ({})",
        connection.prefix(),
        assignments.join(", "),
        id_list(rows.iter().map(|(_, new)| new.column_id))
    );
    batch.execute(sql, parameters);
}
