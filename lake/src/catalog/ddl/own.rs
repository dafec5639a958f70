//! Tables of our own, which the official extension ignores. Each is created when it gets its first row.

use super::tables::Kind::*;
use super::tables::Table;

pub const TAGS: Table = Table {
    name: "ducklake_rs_snapshot_tag",
    columns: &[("name", RequiredText), ("snapshot_id", Int), ("created_at", Time)],
};

/// The last batch that each application has committed, and the newest snapshot at that time.
pub const BATCHES: Table = Table {
    name: "ducklake_rs_batch",
    columns: &[("app", RequiredText), ("batch", Int), ("snapshot_id", Int)],
};

/// What the format's log has no word for.
pub const OPERATIONS: Table = Table {
    name: "ducklake_rs_operation",
    columns: &[("snapshot_id", Int), ("table_id", Int), ("operation", RequiredText)],
};

/// Files from `add_data_files` whose rows have moved to others, with the ids that those rows have.
pub const ADDED_FILES: Table = Table {
    name: "ducklake_rs_added_file",
    columns: &[
        ("data_file_id", Int),
        ("table_id", Int),
        ("path", RequiredText),
        ("path_is_relative", Bool),
        ("file_size_bytes", Int),
        ("row_id_start", Int),
        ("record_count", Int),
    ],
};

/// Old merges described a file as `<snapshot>:<rows so far>|…`, which format 1.0 has no place for.
pub const OLD_PARTIAL_FILES: Table = Table {
    name: "ducklake_rs_old_partial_file",
    columns: &[("data_file_id", Int), ("partial_max", Int), ("partial_file_info", Text)],
};

/// One row: where the data path leads, and which catalog owns the files.
pub const HOME: Table = Table {
    name: "ducklake_rs_home",
    columns: &[
        ("lake_id", RequiredText),
        ("owner", RequiredText),
        ("catalog_file", Text),
        ("data_path", RequiredText),
        ("directory", RequiredText),
    ],
};

/// A new PostgreSQL catalog has these from the start, for the roles that may not create tables.
pub const WRITTEN_BY_COMMITS: [Table; 4] = [TAGS, BATCHES, OPERATIONS, ADDED_FILES];

/// Those that a copy of the catalog takes over as they are.
pub const OWN_TABLES: [Table; 5] = [TAGS, BATCHES, OPERATIONS, ADDED_FILES, OLD_PARTIAL_FILES];
