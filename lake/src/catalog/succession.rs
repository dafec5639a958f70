//! What has been committed since a snapshot, and whether the catalog still descends from it.
//!
//! A standby that takes over may lack the last commits, and so may a restored backup. Their ids are then given out
//! again, so a snapshot is known by its whole row, time included.

use super::rows::SnapshotRow;
use super::snapshots::{self, ChangeLog};
use super::{Batch, Connection};
use crate::spec::Snapshot;
use crate::{Result, values};

/// A snapshot, if it survives, and those that follow it.
#[derive(Debug)]
pub struct Succession {
    from: Snapshot,
    snapshots: Vec<Snapshot>,
    /// Of those that follow.
    pub log: ChangeLog,
}

impl Succession {
    /// Empty until it is queried.
    pub fn of(from: Snapshot) -> Self {
        Self {
            from,
            snapshots: Vec::new(),
            log: ChangeLog::default(),
        }
    }

    /// For a snapshot that is known to be the newest.
    pub fn ending_at(head: Snapshot) -> Self {
        Self {
            snapshots: vec![head],
            ..Self::of(head)
        }
    }

    /// Asks for the snapshots and their log. The batch must see one state of the catalog.
    ///
    /// With `most`, the oldest snapshots beyond that number may be left out, as if they had expired.
    pub fn query<'a>(&'a mut self, connection: &Connection<'_>, batch: &mut Batch<'a>, most: Option<usize>) {
        let limit = snapshots::newest(connection.dialect(), most);
        let sql = connection.select_sql::<SnapshotRow>(&format!("WHERE snapshot_id >= $1 {limit}"));
        batch.collect(sql, values![self.from.id], &mut self.snapshots, snapshots::read);
        self.log.query_limited(connection, batch, self.from.id, most);
    }

    /// The newest snapshot, or `None` if the catalog has gone back to before the first snapshot.
    pub fn head(&self) -> Option<Snapshot> {
        self.snapshots.iter().max_by_key(|snapshot| snapshot.id).copied()
    }

    /// Whether the catalog has this very snapshot, and not only one with its id.
    pub fn contains(&self, snapshot: &Snapshot) -> bool {
        self.snapshots.contains(snapshot)
    }

    /// The newest snapshot, or a conflict if the catalog has lost the first one in another way than by expiry.
    pub fn require_head(&self) -> Result<Snapshot> {
        let replaces_first = |found: &Snapshot| found.id == self.from.id && *found != self.from;
        match self.head() {
            Some(head) if !self.snapshots.iter().any(replaces_first) => Ok(head),
            _ => Err(snapshots::lost(self.from.id)),
        }
    }
}
