//! The rows of our own tables, which the official extension ignores. A table that the catalog lacks is created
//! with its first row.

use super::Time;
use super::table::catalog_table;
use crate::spec::{FileId, ObjectId, SnapshotId};

catalog_table! {
    /// A name for a snapshot.
    SnapshotTagRow in "ducklake_rs_snapshot_tag" {
        name: String [NotNull],
        snapshot_id: SnapshotId,
        created_at: Time,
    }
}

catalog_table! {
    /// The last batch that an application has committed, and the newest snapshot at that time.
    BatchRow in "ducklake_rs_batch" {
        app: String [NotNull],
        batch: i64,
        snapshot_id: SnapshotId,
    }
}

catalog_table! {
    /// What a snapshot did to a table, where the format's log has no word for it.
    OperationRow in "ducklake_rs_operation" {
        snapshot_id: SnapshotId,
        table_id: ObjectId,
        operation: String [NotNull],
    }
}

catalog_table! {
    /// A file from `add_data_files` whose rows have moved to others, with the ids that those rows have.
    AddedFileRow in "ducklake_rs_added_file" {
        data_file_id: FileId,
        table_id: ObjectId,
        path: String [NotNull],
        path_is_relative: bool,
        file_size_bytes: i64,
        row_id_start: i64,
        record_count: i64,
    }
}

catalog_table! {
    /// Old merges described a file as `<snapshot>:<rows so far>|…`, which format 1.0 has no place for.
    OldPartialFileRow in "ducklake_rs_old_partial_file" {
        data_file_id: FileId,
        partial_max: SnapshotId,
        partial_file_info: String,
    }
}

catalog_table! {
    /// Where the data path leads, and which catalog owns the files. The table has one row. A copy of the catalog has
    /// the same, and so knows that it is a copy.
    HomeRow in "ducklake_rs_home" {
        lake_id: String [NotNull],
        /// The identity of the catalog that may delete the files.
        owner: String [NotNull],
        /// Where the owner was, if it is a file.
        catalog_file: Option<String>,
        /// The option `data_path`, when `directory` was recorded.
        data_path: String [NotNull],
        /// Where that led.
        directory: String [NotNull],
    }
}

catalog_table! {
    /// How far a sequence has got. One that has given no value has no row.
    SequenceRow in "ducklake_rs_sequence" {
        sequence_uuid: String [NotNull],
        /// The first value that no attachment has reserved, or NULL if none is left.
        next_value: Option<i64>,
    }
}

catalog_table! {
    /// Who is maintaining a table by itself, and how the last such work has ended.
    UpkeepRow in "ducklake_rs_upkeep" {
        table_uuid: String [NotNull],
        /// In microseconds since 1970. No other process begins before then.
        busy_until: i64,
        /// When the turn began. NULL between turns, when the deadline is that of a pause.
        began_at: Option<i64>,
        failure: Option<String>,
    }
}
