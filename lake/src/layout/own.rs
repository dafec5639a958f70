//! Tables of our own, which the official extension ignores. Each is created when it gets its first row.

use super::tables::Kind::*;
use super::tables::Table;

pub const TAGS: Table = Table {
    name: "ducklake_rs_snapshot_tag",
    columns: &[("name", RequiredText), ("snapshot_id", Int), ("created_at", Time)],
};

/// The last batch that each application has committed, and the newest snapshot at that time.
pub const BATCHES: Table =
    Table { name: "ducklake_rs_batch", columns: &[("app", RequiredText), ("batch", Int), ("snapshot_id", Int)] };

/// What the format's log has no word for.
pub const OPERATIONS: Table = Table {
    name: "ducklake_rs_operation",
    columns: &[("snapshot_id", Int), ("table_id", Int), ("operation", RequiredText)],
};

/// Old merges described a file as `<snapshot>:<rows so far>|…`, which format 1.0 has no place for.
pub const OLD_PARTIAL_FILES: Table = Table {
    name: "ducklake_rs_old_partial_file",
    columns: &[("data_file_id", Int), ("partial_max", Int), ("partial_file_info", Text)],
};

pub const OWN_TABLES: [Table; 4] = [TAGS, BATCHES, OPERATIONS, OLD_PARTIAL_FILES];
