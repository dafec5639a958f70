//! The rows that describe data files and delete files.

use super::Time;
use super::table::catalog_table;
use crate::spec::{ColumnId, FileId, ObjectId, SnapshotId};

catalog_table! {
    /// A data file.
    DataFileRow in "ducklake_data_file" {
        data_file_id: FileId [PrimaryKey],
        table_id: ObjectId,
        begin_snapshot: SnapshotId,
        end_snapshot: Option<SnapshotId>,
        /// Marks a file whose statistics we recorded: see [`SINGLE_ROW_GROUP`](crate::spec::SINGLE_ROW_GROUP).
        file_order: Option<i64>,
        path: String,
        path_is_relative: bool,
        file_format: String,
        record_count: i64,
        file_size_bytes: i64,
        footer_size: Option<i64>,
        row_id_start: Option<i64>,
        partition_id: Option<ObjectId>,
        encryption_key: Option<String>,
        /// Present on files that a user registered.
        mapping_id: Option<FileId> [since V0_2],
        /// The newest snapshot whose rows it holds, if it holds those of several.
        partial_max: Option<SnapshotId> [since V0_4],
        row_group_count: Option<i64> [since V1_1],
    }
}

catalog_table! {
    /// A file of deleted positions in one data file.
    DeleteFileRow in "ducklake_delete_file" {
        delete_file_id: FileId [PrimaryKey],
        table_id: ObjectId,
        begin_snapshot: SnapshotId,
        end_snapshot: Option<SnapshotId>,
        data_file_id: FileId,
        path: String,
        path_is_relative: bool,
        /// `parquet` or `puffin`.
        format: String,
        delete_count: i64,
        file_size_bytes: i64,
        footer_size: Option<i64>,
        encryption_key: Option<String>,
        /// The newest snapshot whose deletions it holds, if it holds those of several.
        partial_max: Option<SnapshotId> [since V0_4],
        row_group_count: Option<i64> [since V1_1],
    }
}

catalog_table! {
    /// A data file's value for one key of its partitioning.
    FilePartitionValueRow in "ducklake_file_partition_value" {
        data_file_id: FileId,
        table_id: ObjectId,
        partition_key_index: i64,
        partition_value: Option<String>,
    }
}

catalog_table! {
    /// A data file or delete file that no snapshot needs any more.
    ScheduledFileRow in "ducklake_files_scheduled_for_deletion" {
        data_file_id: FileId,
        path: String,
        /// To the data path, not to a table's directory.
        path_is_relative: bool,
        schedule_start: Time,
    }
}

catalog_table! {
    /// A way to find a table's columns in files that have no field ids.
    ColumnMappingRow in "ducklake_column_mapping" [since V0_2] {
        mapping_id: FileId,
        table_id: ObjectId,
        /// Always `map_by_name`.
        r#type: String,
    }
}

catalog_table! {
    /// One field of a mapping.
    NameMappingRow in "ducklake_name_mapping" [since V0_2] {
        mapping_id: FileId,
        /// Numbers the fields of one mapping, for `parent_column`. It is no id of the table's.
        column_id: i64,
        source_name: String,
        target_field_id: ColumnId,
        parent_column: Option<i64>,
        is_partition: bool [since V0_3],
    }
}
