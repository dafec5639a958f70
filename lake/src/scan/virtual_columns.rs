//! The columns that a scan offers beside the table's own.

use super::Part;
use crate::spec::{ColumnId, ROW_ID, SNAPSHOT_ID, Table, Type};

/// The ids of the columns that only a scan has, beside [`ROW_ID`], [`SNAPSHOT_ID`] and [`DELETED_AT`](crate::spec::DELETED_AT).
pub struct Virtual;

impl Virtual {
    /// The file's full path, or the name of the inlined table.
    pub const FILENAME: ColumnId = ColumnId(-2);
    /// The row's position in its file, or the row id of a committed inlined row.
    pub const FILE_ROW_NUMBER: ColumnId = ColumnId(-3);
    /// The part's place among all of the table's.
    pub const FILE_INDEX: ColumnId = ColumnId(-4);
    /// The part's [key](Part::key). With [`Self::POSITION`], it names a row to delete.
    pub const PART: ColumnId = ColumnId(-5);
    /// The row's position in its part.
    pub const POSITION: ColumnId = ColumnId(-6);
    /// Stands in where a query needs no column.
    pub const NOTHING: ColumnId = ColumnId(-7);
}

/// In the order in which the engine's adapter numbers them.
pub const VIRTUAL_COLUMNS: [(ColumnId, &str, Type); 10] = [
    (Virtual::FILENAME, "filename", Type::Varchar),
    (Virtual::FILE_ROW_NUMBER, "file_row_number", Type::Int64),
    (Virtual::FILE_INDEX, "file_index", Type::UInt64),
    (SNAPSHOT_ID, "snapshot_id", Type::Int64),
    (Virtual::PART, "_ducklake_part", Type::Int64),
    (Virtual::POSITION, "_ducklake_position", Type::Int64),
    (SNAPSHOT_ID, "_ducklake_snapshot_id", Type::Int64),
    (ROW_ID, "_ducklake_row_id", Type::Int64),
    (ROW_ID, "rowid", Type::Int64),
    (Virtual::NOTHING, "", Type::Boolean),
];

impl Part {
    /// The file's full path, or the name of the inlined table.
    pub(crate) fn name(&self, table: &Table) -> String {
        match (self, self.file()) {
            (Self::Inlined(run), _) => run.rows.table_name.to_string(),
            (_, file) => file
                .map(|file| file.stored.path.resolve(&table.directory))
                .unwrap_or_default(),
        }
    }

    /// The value of a virtual column that is the same for all rows of any part. `index` is its place in the table.
    pub fn constant(&self, table: &Table, index: u64, column: ColumnId) -> Option<String> {
        match column {
            Virtual::FILENAME => Some(self.name(table)),
            Virtual::FILE_INDEX => Some(index.to_string()),
            Virtual::PART => Some(self.key().to_string()),
            _ => None,
        }
    }
}
