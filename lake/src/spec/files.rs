//! Data files and delete files, as the catalog describes them.

use std::sync::Arc;

use super::{
    Column, ColumnId, ColumnStats, Deletes, FileId, Lifetime, NameMapping, ObjectId, RowsBySnapshot, SnapshotId,
    StoredPath, Type,
};

/// The field id of row ids that a file carries.
pub const ROW_ID: ColumnId = ColumnId(2_147_483_540);
/// The field id of the snapshot that inserted each row of a data file, or deleted each position of a delete file.
pub const SNAPSHOT_ID: ColumnId = ColumnId(2_147_483_539);
/// Not stored: the snapshot that deleted an inlined row which is being flushed.
pub const DELETED_AT: ColumnId = ColumnId(-1);

/// The name in a file of the column [`ROW_ID`].
pub(crate) const ROW_ID_NAME: &str = "_ducklake_internal_row_id";
/// The name in a file of the column [`SNAPSHOT_ID`].
pub(crate) const SNAPSHOT_ID_NAME: &str = "_ducklake_internal_snapshot_id";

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
    /// In bytes.
    pub size: i64,
    /// In bytes, without the file's last eight. Other writers may leave it out.
    pub footer_size: Option<u32>,
    /// Of a Parquet file that is not committed yet. We record it for other readers, and do not read it back.
    pub row_group_count: Option<u32>,
    /// In base64.
    pub encryption_key: Option<Box<str>>,
}

/// The values that all rows of a file have for the keys of a partitioning.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Partition {
    /// It need not be the table's present one.
    pub partitioning: ObjectId,
    /// A text form for each key.
    pub values: Vec<Option<String>>,
}

/// How the fields of registered files, which have no ids, are found by name. Many files may share one.
#[derive(Clone, Debug, PartialEq)]
pub struct Mapping {
    /// Local until it is committed.
    pub id: FileId,
    /// For the top-level columns.
    pub fields: Vec<NameMapping>,
}

/// A Parquet file of rows, with the places of its deletions. A *position* is a row's index in the file, from 0.
#[derive(Clone, Debug, Default)]
pub struct DataFile {
    /// Local until the file is committed.
    pub id: FileId,
    /// It begins at [`UNCOMMITTED`] for rows that the current transaction has added.
    pub lifetime: Lifetime,
    /// Where it is, and how to open it.
    pub stored: StoredFile,
    /// Deleted rows count too.
    pub record_count: i64,
    /// The id of the row at position 0. Ids that the file itself carries in [`ROW_ID`] take precedence.
    pub row_id_start: Option<i64>,
    /// The newest snapshot whose rows it holds, if it holds those of several.
    pub partial_max: Option<SnapshotId>,
    /// Present on files that a merge of the formats 0.1 to 0.3 wrote.
    pub rows_by_snapshot: Option<Arc<RowsBySnapshot>>,
    /// `None` if nothing is known of its rows' partition.
    pub partition: Option<Arc<Partition>>,
    /// Present on files that a user registered.
    pub mapping: Option<Arc<Mapping>>,
    /// `None` if it has none.
    pub deletes: Option<Arc<StoredDeletes>>,
    /// Whether it is known that we recorded its statistics. See [`SINGLE_ROW_GROUP`].
    pub is_ours: bool,
}

/// Files of up to this many rows have a single row group.
///
/// DuckDB's Parquet writer reports NaN for the last row group alone, and the official extension stores that. It also
/// rounds the extents of geometries inward. We do neither, and mark the files where that matters by giving them a
/// `file_order`, which it never does.
pub const SINGLE_ROW_GROUP: i64 = 61_440;

/// A file of deleted positions of one data file.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct DeleteFile {
    /// Local until the file is committed.
    pub id: FileId,
    /// A position that has no snapshot of its own was deleted at its beginning.
    pub lifetime: Lifetime,
    /// Where it is, and how to open it.
    pub stored: StoredFile,
    /// One or several deletion vectors, not Parquet.
    pub is_vector: bool,
    /// How many positions it holds, of all snapshots.
    pub count: i64,
    /// The newest snapshot whose deletions it holds, if each position has its own. Some such files record none.
    pub partial_max: Option<SnapshotId>,
}

/// Where the deletions of one data file are kept.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct StoredDeletes {
    /// They may overlap each other and `inlined`.
    pub files: Vec<DeleteFile>,
    /// Positions, each with the snapshot that deleted it.
    pub inlined: Vec<(i64, SnapshotId)>,
}

impl DataFile {
    /// The last snapshot that inserted one of its rows. It has no values of columns that were added after that.
    pub(crate) fn newest_snapshot(&self) -> SnapshotId {
        let begin = self.lifetime.begin;
        self.partial_max.map_or(begin, |newest| newest.max(begin))
    }

    /// They may hold deletions of later snapshots than the one being read, and may overlap.
    pub fn delete_files(&self) -> &[DeleteFile] {
        self.deletes.as_ref().map_or(&[], |deletes| &deletes.files)
    }

    /// The positions whose deletion is recorded in the catalog, each with its snapshot.
    pub fn inlined_deletes(&self) -> &[(i64, SnapshotId)] {
        self.deletes.as_ref().map_or(&[], |deletes| &deletes.inlined)
    }

    /// Exact for the newest snapshot of a sound lake.
    pub(crate) fn estimated_deletes(&self) -> i64 {
        let in_files = self.delete_files().iter().map(|file| file.count).max().unwrap_or(0);
        in_files.saturating_add(self.inlined_deletes().len() as i64)
    }

    /// Copies them first if another `DataFile` shares them.
    pub(crate) fn deletes_mut(&mut self) -> &mut StoredDeletes {
        Arc::make_mut(self.deletes.get_or_insert_default())
    }
}

/// Why rows are being written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// New rows, which get their ids at the commit.
    Insert,
    /// The new versions of updated rows, which bring their row ids.
    Update,
    /// Inlined rows that move into a file, with their history.
    Flush,
    /// The rows of small files that are joined, with their history.
    Merge,
    /// The rows that are left in files which are replaced from this snapshot on.
    Rewrite,
}

impl Origin {
    /// Whether the table's contents change, and not only the place of its rows.
    pub fn adds_rows(self) -> bool {
        matches!(self, Self::Insert | Self::Update)
    }
}

/// A data file that is not committed yet.
#[derive(Clone, Debug)]
pub struct NewFile {
    /// As a scan in the same transaction reads it.
    pub file: Arc<DataFile>,
    /// It decides how the commit is logged, and what it conflicts with.
    pub origin: Origin,
    /// For the leaves of which anything is known.
    pub stats: Vec<(ColumnId, ColumnStats)>,
    /// The positions of flushed rows that were deleted already.
    pub deleted: Deletes,
}
