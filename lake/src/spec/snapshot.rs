//! Points and spans in a lake's history.

use super::SnapshotId;

/// A point in a lake's history, as a user names it. No snapshot need stand there.
#[derive(Clone, Debug)]
pub enum Moment {
    /// A snapshot's id.
    Version(i64),
    /// The newest snapshot at this time, in microseconds since 1970.
    Time(i64),
    /// The snapshot that a tag of this name points to.
    Tag(String),
}

/// A row of `ducklake_snapshot`. The counters are those after its commit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Snapshot {
    /// Each commit takes the one after the newest. After a failover, one id can name two states.
    pub id: SnapshotId,
    /// Microseconds since 1970.
    pub time: i64,
    /// Snapshots with the same version have the same definitions.
    pub schema_version: i64,
    /// The first [`ObjectId`](super::ObjectId) that is still free.
    pub next_catalog_id: i64,
    /// The first [`FileId`](super::FileId) that is still free.
    pub next_file_id: i64,
}

/// What a user says of a commit. The lake stores it and reads nothing into it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CommitMessage {
    /// Any text; it is not checked against a login.
    pub author: Option<String>,
    /// Why the change was made.
    pub message: Option<String>,
    /// Any further text, such as JSON for other programs.
    pub extra_info: Option<String>,
}

/// The snapshots in which a catalog row is visible.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Lifetime {
    /// The first of them. A merge or flush gives a file one that is older than its own commit.
    pub begin: SnapshotId,
    /// The first in which it is gone, or `None` while it is current.
    pub end: Option<SnapshotId>,
}

impl Lifetime {
    /// From `begin` up to, and without, `end`.
    pub fn contains(self, snapshot: SnapshotId) -> bool {
        self.begin <= snapshot && self.end.is_none_or(|end| snapshot < end)
    }
}
