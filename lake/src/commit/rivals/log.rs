//! What the log says that rivals have done to each table.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::catalog::snapshots::LogEntry;
use crate::spec::changes::{self, Change};
use crate::spec::{ObjectId, SnapshotId};

/// What a rival may have done if the log is not complete, in words that follow "another transaction has".
pub(in crate::commit) const LOG_INCOMPLETE: &str =
    "logged a change of an unknown kind, or expired the snapshots that would tell what has changed";

/// A kind of change to a table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::commit) enum Logged {
    FileInsert,
    InlinedInsert,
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

/// The entries of the snapshots after a transaction's start, or after the base of a later round of catching up.
#[derive(Debug)]
pub(in crate::commit) struct RivalLog {
    start: SnapshotId,
    /// After this snapshot, no entry has expired and all are of known kinds.
    complete_after: SnapshotId,
    /// The last snapshot with each kind of change to a table.
    last: BTreeMap<(ObjectId, Logged), SnapshotId>,
    entries: BTreeMap<SnapshotId, Vec<Change>>,
}

impl RivalLog {
    /// `entries` are those that survive of the snapshots in `(start, head]`, in any order.
    pub fn new(start: SnapshotId, head: SnapshotId, mut entries: Vec<LogEntry>) -> Self {
        let mut log = Self {
            start,
            complete_after: head,
            last: BTreeMap::new(),
            entries: BTreeMap::new(),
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
        log.entries = entries.into_iter().collect();
        log
    }

    fn add(&mut self, snapshot: SnapshotId, changes: &[Change]) {
        for change in changes {
            let (table, kind) = match *change {
                Change::Inserted(table) => (table, Logged::FileInsert),
                Change::InlinedInsert(table) => (table, Logged::InlinedInsert),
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
        }
    }

    /// Whether it tells all that rivals have done.
    pub fn is_complete(&self) -> bool {
        self.complete_after <= self.start
    }

    /// Whether it proves that nothing has happened to the table.
    pub fn leaves_alone(&self, table: ObjectId) -> bool {
        self.is_complete() && !self.last.keys().any(|(changed, _)| *changed == table)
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

    /// Whether every file of the table that a snapshot has ended, and whose rows it has put into files, was rewritten. Beside
    /// both a delete and an insert, the file might be one whose rows were all updated.
    pub fn has_only_rewritten_files(&self, table: ObjectId, snapshot: SnapshotId) -> bool {
        self.entries.get(&snapshot).is_some_and(|changes| {
            let has = |kind: fn(ObjectId) -> Change| changes.contains(&kind(table));
            let may_have_updated = has(Change::Deleted) && (has(Change::Inserted) || has(Change::InlinedInsert));
            changes::tell_all(changes) && has(Change::Rewritten) && !may_have_updated
        })
    }

    /// Whether the table's files may have been merged, which unlike a rewrite leaves no trace of the sources.
    pub fn may_have_merged(&self, table: ObjectId) -> bool {
        let kinds = [Change::Merged(table), Change::Compacted(table)];
        let is_merge = |changes: &Vec<Change>| kinds.iter().any(|kind| changes.contains(kind));
        !self.is_complete() || self.entries.values().any(is_merge)
    }

    /// Whether a file that a snapshot has ended may have a successor.
    pub fn may_have_compacted_in(&self, table: ObjectId, snapshot: SnapshotId) -> bool {
        self.entries.get(&snapshot).is_none_or(|changes| {
            let has = |kind: fn(ObjectId) -> Change| changes.contains(&kind(table));
            !changes::tell_all(changes) || has(Change::Rewritten) || has(Change::Compacted)
        })
    }

    /// The snapshots that have rewritten files of the table, and changed none of its rows.
    pub fn pure_rewrites(&self, table: ObjectId) -> Arc<[SnapshotId]> {
        let is_pure = |changes: &[Change]| {
            let has = |kind: fn(ObjectId) -> Change| changes.contains(&kind(table));
            let deletes = has(Change::InlinedDelete) || (has(Change::Deleted) && !has(Change::Flushed));
            has(Change::Rewritten) && !deletes && !has(Change::Inserted) && !has(Change::InlinedInsert)
        };
        let entries = self.entries.iter().filter(|(_, changes)| is_pure(changes));
        entries.map(|(snapshot, _)| *snapshot).collect()
    }
}
