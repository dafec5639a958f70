//! The caches, which hold for as long as the log accounts for every step from one snapshot to the next.

use std::sync::Arc;

use parking_lot::Mutex;

use super::{DefinitionCache, TableCache};
use crate::catalog::succession::Succession;
use crate::spec::Snapshot;
use crate::spec::changes::Change;
use crate::spec::options::Options;

/// A line of snapshots, and what has been read of them. Ids and schema versions mean something only within one.
///
/// After a failover, an expiry of unseen snapshots or a change of an unknown kind, the attachment begins another. Open
/// transactions keep theirs, so what they read cannot mix with the new one.
#[derive(Default)]
pub struct Timeline {
    pub definitions: DefinitionCache,
    pub tables: TableCache,
    tip: Mutex<Option<Tip>>,
}

/// The newest snapshot of a timeline.
#[derive(Clone)]
pub struct Tip {
    pub snapshot: Snapshot,
    pub options: Arc<Options>,
    /// The database's commit counter when both were read.
    pub read_at: Option<u64>,
}

/// A commit of this attachment.
pub struct OwnCommit<'a> {
    /// From the transaction's start up to the snapshot before its own.
    pub earlier: &'a Succession,
    pub snapshot: Snapshot,
    pub changes: &'a [Change],
    /// The database's commit counter just before and after, if nothing but a snapshot was written.
    pub counters: Option<(u64, u64)>,
}

impl Timeline {
    pub fn beginning_at(head: Tip) -> Self {
        let timeline = Self::default();
        timeline.tables.begin_at(head.snapshot.id);
        *timeline.tip.lock() = Some(head);
        timeline
    }

    pub fn tip(&self) -> Option<Tip> {
        self.tip.lock().clone()
    }

    /// Takes in the head of the succession, or returns false if that does not belong to this timeline.
    #[must_use]
    pub fn advance(&self, succession: &Succession, head: Tip) -> bool {
        let mut tip = self.tip.lock();
        match &*tip {
            None => self.tables.begin_at(head.snapshot.id),
            // Another thread has seen more. What follows a failover is later in time than what was lost.
            Some(known) if known.snapshot.id > head.snapshot.id => return known.snapshot.time >= head.snapshot.time,
            Some(known) if self.follow(known.snapshot, succession, head.snapshot) => {}
            Some(_) => return false,
        }
        *tip = Some(head);
        true
    }

    /// Spares reading our own commit back. Returns false if it is left to the next transaction to find.
    #[must_use]
    pub fn committed(&self, commit: &OwnCommit<'_>) -> bool {
        let mut tip = self.tip.lock();
        let Some((tip, head)) = tip.as_mut().zip(commit.earlier.head()) else {
            return false;
        };
        if !self.follow(tip.snapshot, commit.earlier, head) {
            return false;
        }
        self.tables.record_own(commit.snapshot.id, commit.changes);
        tip.snapshot = commit.snapshot;
        let only_ours = commit
            .counters
            .filter(|(before, after)| tip.read_at == Some(*before) && before + 1 == *after);
        tip.read_at = only_ours.map(|(_, after)| after);
        true
    }

    fn follow(&self, known: Snapshot, succession: &Succession, head: Snapshot) -> bool {
        let (log, is_complete) = succession.log.between(known.id, head.id);
        let continues = is_complete && succession.contains(&known);
        if continues {
            self.tables.record_foreign(&log);
        }
        continues
    }
}
