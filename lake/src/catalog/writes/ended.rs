//! The rows whose lifetime a commit ends.

use crate::catalog::rows::*;
use crate::catalog::{Batch, Connection, among, id_list};
use crate::spec::{COMMENT_TAG, ColumnId, FileId, ObjectId, SnapshotId};
use crate::values;

/// Rows that get the commit's snapshot as their `end_snapshot`, unless they have one or begin with that snapshot.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ended {
    Schema(ObjectId),
    Macro(ObjectId),
    /// A table with all that belongs to it: its tags, columns, files, partitioning and sort order.
    Table(ObjectId),
    /// A view with its tags and its columns'.
    View(ObjectId),
    /// Only the row that names a table.
    TableName(ObjectId),
    /// Only the row that names a view.
    ViewName(ObjectId),
    Columns {
        table: ObjectId,
        columns: Vec<ColumnId>,
    },
    PartitioningOf(ObjectId),
    SortOrderOf(ObjectId),
    Tag {
        object: ObjectId,
        key: String,
    },
    /// Every tag of a column.
    ColumnTags {
        table: ObjectId,
        column: ColumnId,
    },
    ColumnComment {
        table: ObjectId,
        column: ColumnId,
    },
    ViewColumnComment {
        view: ObjectId,
        column: String,
    },
    DataFiles {
        table: ObjectId,
        files: Vec<FileId>,
    },
    DeleteFiles {
        table: ObjectId,
        files: Vec<FileId>,
    },
    /// Every delete file of these data files.
    DeleteFilesOf {
        table: ObjectId,
        data_files: Vec<FileId>,
    },
}

const PARTS_OF_A_TABLE: [CatalogTable; 7] = [
    TableRow::TABLE,
    ColumnRow::TABLE,
    ColumnTagRow::TABLE,
    DataFileRow::TABLE,
    DeleteFileRow::TABLE,
    PartitionInfoRow::TABLE,
    SortInfoRow::TABLE,
];

impl Ended {
    /// Whether it names files, among which may be backdated ones of the same commit. A dropped table gets none.
    pub(super) fn names_files(&self) -> bool {
        matches!(
            self,
            Self::DataFiles { .. } | Self::DeleteFiles { .. } | Self::DeleteFilesOf { .. }
        )
    }

    pub(super) fn queue(self, connection: &Connection<'_>, batch: &mut Batch<'_>, snapshot: SnapshotId) {
        let update = |table: CatalogTable, condition: &str| {
            format!(
                "UPDATE {}{} SET end_snapshot = $1 WHERE {condition} AND end_snapshot IS NULL AND begin_snapshot < $1",
                connection.prefix(),
                table.name
            )
        };
        let mut end = |table: CatalogTable, condition: &str, id: ObjectId| {
            batch.execute(update(table, condition), values![snapshot, id]);
        };
        match self {
            Self::Schema(id) => end(SchemaRow::TABLE, "schema_id = $2", id),
            Self::Macro(id) => end(MacroRow::TABLE, "macro_id = $2", id),
            Self::Table(id) => {
                end(TagRow::TABLE, "object_id = $2", id);
                for part in PARTS_OF_A_TABLE {
                    end(part, "table_id = $2", id);
                }
            }
            Self::View(id) => {
                end(TagRow::TABLE, "object_id = $2", id);
                end(ViewRow::TABLE, "view_id = $2", id);
                if connection.version >= ViewColumnTagRow::TABLE.since {
                    end(ViewColumnTagRow::TABLE, "view_id = $2", id);
                }
            }
            Self::TableName(id) => end(TableRow::TABLE, "table_id = $2", id),
            Self::ViewName(id) => end(ViewRow::TABLE, "view_id = $2", id),
            Self::Columns { table, columns } => {
                let condition = format!("table_id = $2 AND column_id IN ({})", id_list(columns));
                end(ColumnRow::TABLE, &condition, table);
            }
            Self::PartitioningOf(table) => end(PartitionInfoRow::TABLE, "table_id = $2", table),
            Self::SortOrderOf(table) => end(SortInfoRow::TABLE, "table_id = $2", table),
            Self::Tag { object, key } => {
                let sql = update(TagRow::TABLE, "object_id = $2 AND key = $3");
                batch.execute(sql, values![snapshot, object, key]);
            }
            Self::ColumnTags { table, column } => {
                let condition = format!("table_id = $2 AND column_id = {column}");
                end(ColumnTagRow::TABLE, &condition, table);
            }
            Self::ColumnComment { table, column } => {
                let condition = format!("table_id = $2 AND column_id = {column} AND key = '{COMMENT_TAG}'");
                end(ColumnTagRow::TABLE, &condition, table);
            }
            Self::ViewColumnComment { view, column } => {
                let condition = format!("view_id = $2 AND column_name = $3 AND key = '{COMMENT_TAG}'");
                batch.execute(
                    update(ViewColumnTagRow::TABLE, &condition),
                    values![snapshot, view, column],
                );
            }
            Self::DataFiles { table, files } => end(DataFileRow::TABLE, &of_files("data_file_id", &files), table),
            Self::DeleteFiles { table, files } => end(DeleteFileRow::TABLE, &of_files("delete_file_id", &files), table),
            Self::DeleteFilesOf { table, data_files } => {
                end(DeleteFileRow::TABLE, &of_files("data_file_id", &data_files), table);
            }
        }
    }
}

fn of_files(column: &str, files: &[FileId]) -> String {
    format!("table_id = $2 AND {}", among(column, files.iter().map(|id| id.0)))
}
