//! What the log says that rivals have done to each table.

use std::collections::BTreeMap;

use crate::catalog::snapshots::LogEntry;
use crate::spec::changes::{self, Change};
use crate::spec::{ObjectId, SnapshotId};

/// A kind of change to a table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::commit) enum Logged {
    /// Inlined or in files.
    Insert,
    /// From files, by a commit that did not flush the table.
    FileDelete,
    InlinedDelete,
    Flush,
    /// A flush logs the deletions that it merely moves, so only the files tell whether the commit also deleted rows.
    DeleteBesideFlush,
    Compaction,
    /// An alteration or a drop. A rename is not logged by the table's id.
    Redefinition,
}

/// The entries of the snapshots after a transaction's start.
#[derive(Debug)]
pub(in crate::commit) struct RivalLog {
    start: SnapshotId,
    /// After this snapshot, no entry has expired and all are of known kinds.
    complete_after: SnapshotId,
    /// The last snapshot with each kind of change to a table.
    last: BTreeMap<(ObjectId, Logged), SnapshotId>,
    /// For each table, the snapshots with a [`Logged::DeleteBesideFlush`] that rewrote none of its files.
    flushes_without_rewrite: BTreeMap<ObjectId, Vec<SnapshotId>>,
}

impl RivalLog {
    /// `entries` are those that survive of the snapshots in `(start, head]`, in any order.
    pub fn new(start: SnapshotId, head: SnapshotId, mut entries: Vec<LogEntry>) -> Self {
        let mut log = Self {
            start,
            complete_after: head,
            last: BTreeMap::new(),
            flushes_without_rewrite: BTreeMap::new(),
        };
        entries.sort_by_key(|(snapshot, _)| *snapshot);
        for (snapshot, changes) in &entries {
            log.add(*snapshot, changes);
        }
        for (snapshot, changes) in entries.iter().rev() {
            if *snapshot != log.complete_after || !changes::tell_all(changes) {
                break;
            }
            log.complete_after = SnapshotId(snapshot.0 - 1);
        }
        log
    }

    fn add(&mut self, snapshot: SnapshotId, changes: &[Change]) {
        for change in changes {
            let (table, kind) = match *change {
                Change::Inserted(table) | Change::InlinedInsert(table) => (table, Logged::Insert),
                Change::Deleted(table) if changes.contains(&Change::Flushed(table)) => {
                    (table, Logged::DeleteBesideFlush)
                }
                Change::Deleted(table) => (table, Logged::FileDelete),
                Change::InlinedDelete(table) => (table, Logged::InlinedDelete),
                Change::Flushed(table) => (table, Logged::Flush),
                Change::Merged(table) | Change::Rewritten(table) | Change::Compacted(table) => {
                    (table, Logged::Compaction)
                }
                Change::AlteredTable(table) | Change::DroppedTable(table) => (table, Logged::Redefinition),
                _ => continue,
            };
            self.last.insert((table, kind), snapshot);
            if kind == Logged::DeleteBesideFlush && !changes.contains(&Change::Rewritten(table)) {
                self.flushes_without_rewrite.entry(table).or_default().push(snapshot);
            }
        }
    }

    /// Whether it tells all that rivals have done.
    pub fn is_complete(&self) -> bool {
        self.complete_after <= self.start
    }

    /// Whether it shows such a change.
    pub fn has(&self, table: ObjectId, kind: Logged) -> bool {
        self.last.contains_key(&(table, kind))
    }

    /// Whether it shows such a change, or could be hiding one.
    pub fn may_have(&self, table: ObjectId, kind: Logged) -> bool {
        self.may_have_after(self.start, table, kind)
    }

    /// Whether it shows such a change after a snapshot, or could be hiding one there.
    pub fn may_have_after(&self, snapshot: SnapshotId, table: ObjectId, kind: Logged) -> bool {
        self.complete_after > snapshot || self.last.get(&(table, kind)).is_some_and(|last| *last > snapshot)
    }

    /// The flushes of the table that logged deletions and rewrote none of its files.
    pub fn flushes_without_rewrite(&self, table: ObjectId) -> &[SnapshotId] {
        self.flushes_without_rewrite.get(&table).map_or(&[], Vec::as_slice)
    }
}
