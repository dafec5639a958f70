use std::sync::Arc;

use super::{Column, ColumnId, FileId, Lifetime, NameMapping, ObjectId, RowsBySnapshot, SnapshotId, StoredPath, Type};
use super::{ColumnStats, Deletes};

/// The field id of row ids that a file carries.
pub const ROW_ID: ColumnId = ColumnId(2_147_483_540);
/// The field id of the snapshot that inserted each row of a data file, or deleted each position of a delete file.
pub const SNAPSHOT_ID: ColumnId = ColumnId(2_147_483_539);
/// Not stored: the snapshot that deleted an inlined row which is being flushed.
pub const DELETED_AT: ColumnId = ColumnId(-1);

pub const ROW_ID_NAME: &str = "_ducklake_internal_row_id";
pub const SNAPSHOT_ID_NAME: &str = "_ducklake_internal_snapshot_id";

/// The columns of a Parquet delete file. It may lack the last.
pub fn delete_file_columns() -> [Column; 3] {
    [
        Column::new(ColumnId(2_147_483_646), "file_path", Type::Varchar),
        Column::new(ColumnId(2_147_483_645), "pos", Type::Int64),
        Column::new(SNAPSHOT_ID, SNAPSHOT_ID_NAME, Type::Int64),
    ]
}

/// Stands for the snapshot that the current transaction will commit.
pub const UNCOMMITTED: SnapshotId = SnapshotId(i64::MAX);

/// What it takes to open a file without asking the file system about it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct StoredFile {
    /// Relative to the table's directory.
    pub path: StoredPath,
    pub size: i64,
    pub footer_size: Option<u32>,
    /// In base64.
    pub encryption_key: Option<Box<str>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Partition {
    pub partitioning: ObjectId,
    /// A text form for each key.
    pub values: Vec<Option<String>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Mapping {
    pub id: FileId,
    pub fields: Vec<NameMapping>,
}

#[derive(Clone, Debug, Default)]
pub struct DataFile {
    pub id: FileId,
    pub lifetime: Lifetime,
    pub stored: StoredFile,
    pub record_count: i64,
    pub row_id_start: Option<i64>,
    /// The newest snapshot whose rows it holds, if it holds those of several.
    pub partial_max: Option<SnapshotId>,
    /// Present on files that a merge of the formats 0.1 to 0.3 wrote.
    pub rows_by_snapshot: Option<Arc<RowsBySnapshot>>,
    pub partition: Option<Arc<Partition>>,
    /// Present on files that a user registered.
    pub mapping: Option<Arc<Mapping>>,
    pub deletes: Option<Arc<StoredDeletes>>,
    /// Whether it is known that we recorded its statistics. See [`SINGLE_ROW_GROUP`].
    pub is_ours: bool,
}

/// DuckDB's Parquet writer reports NaN for the last row group alone, and the official extension stores that. Files up
/// to this size have a single row group. It also rounds the extents of geometries inward. We
/// do neither, and mark the files where that matters by giving them a `file_order`, which it never does.
pub const SINGLE_ROW_GROUP: i64 = 61_440;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct DeleteFile {
    pub id: FileId,
    pub lifetime: Lifetime,
    pub stored: StoredFile,
    /// A deletion vector, not Parquet.
    pub is_vector: bool,
    pub count: i64,
    pub partial_max: Option<SnapshotId>,
}

/// Where the deletions of one data file are kept.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct StoredDeletes {
    pub files: Vec<DeleteFile>,
    /// Positions, each with the snapshot that deleted it.
    pub inlined: Vec<(i64, SnapshotId)>,
}

impl DataFile {
    pub fn delete_files(&self) -> &[DeleteFile] {
        self.deletes.as_ref().map_or(&[], |deletes| &deletes.files)
    }

    pub fn inlined_deletes(&self) -> &[(i64, SnapshotId)] {
        self.deletes.as_ref().map_or(&[], |deletes| &deletes.inlined)
    }

    /// Exact for the newest snapshot of a sound lake.
    pub fn estimated_deletes(&self) -> i64 {
        let in_files = self.delete_files().iter().map(|file| file.count).max().unwrap_or(0);
        in_files.saturating_add(self.inlined_deletes().len() as i64)
    }

    pub fn deletes_mut(&mut self) -> &mut StoredDeletes {
        Arc::make_mut(self.deletes.get_or_insert_default())
    }
}

/// Why rows are being written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Insert,
    /// The new versions of updated rows, which bring their row ids.
    Update,
    Flush,
    Merge,
    Rewrite,
}

impl Origin {
    pub fn adds_rows(self) -> bool {
        matches!(self, Self::Insert | Self::Update)
    }
}

/// A data file that is not committed yet.
#[derive(Clone, Debug)]
pub struct NewFile {
    pub file: Arc<DataFile>,
    pub origin: Origin,
    pub stats: Vec<(ColumnId, ColumnStats)>,
    /// The positions of flushed rows that were deleted already.
    pub deleted: Deletes,
}
