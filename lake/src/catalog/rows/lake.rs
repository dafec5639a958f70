//! The rows that concern the lake as a whole: its options and its snapshots.

use super::Time;
use super::table::catalog_table;
use crate::spec::{ObjectId, Snapshot, SnapshotId};

catalog_table! {
    /// An option.
    MetadataRow in "ducklake_metadata" {
        key: String [NotNull],
        value: String [NotNull],
        /// `schema`, `table`, or none for the whole lake.
        scope: Option<String> [since V0_2],
        scope_id: Option<ObjectId> [since V0_2],
    }
}

catalog_table! {
    /// A snapshot. Its key is what makes one of two racing commits fail.
    SnapshotRow in "ducklake_snapshot" {
        snapshot_id: SnapshotId [PrimaryKey],
        snapshot_time: Time,
        schema_version: i64,
        next_catalog_id: i64,
        next_file_id: i64,
    }
}

impl From<Snapshot> for SnapshotRow {
    fn from(snapshot: Snapshot) -> Self {
        Self {
            snapshot_id: snapshot.id,
            snapshot_time: Time(snapshot.time),
            schema_version: snapshot.schema_version,
            next_catalog_id: snapshot.next_catalog_id,
            next_file_id: snapshot.next_file_id,
        }
    }
}

impl From<SnapshotRow> for Snapshot {
    fn from(row: SnapshotRow) -> Self {
        Self {
            id: row.snapshot_id,
            time: row.snapshot_time.0,
            schema_version: row.schema_version,
            next_catalog_id: row.next_catalog_id,
            next_file_id: row.next_file_id,
        }
    }
}

catalog_table! {
    /// A snapshot's entry in the change log.
    SnapshotChangesRow in "ducklake_snapshot_changes" {
        snapshot_id: SnapshotId [PrimaryKey],
        changes_made: Option<String>,
        author: Option<String> [since V0_3],
        commit_message: Option<String> [since V0_3],
        commit_extra_info: Option<String> [since V0_3],
    }
}
