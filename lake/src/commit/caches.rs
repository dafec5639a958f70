//! What a commit takes from the attachment's caches and leaves in them. All of it only spares reads.

use std::collections::BTreeMap;

use crate::Result;
use crate::catalog::stats::TableStats;
use crate::spec::{ObjectId, Snapshot};
use crate::state::{Lake, OwnCommit};
use crate::transaction::{Changes, Context};

/// Beyond this many, the memo starts afresh.
const MOST_MEMO_TABLES: usize = 1000;
const COMMITS_OF_A_LONE_WRITER: u64 = 4;

/// The database's commit counter, if it has one and the changes leave the cached options valid.
pub(super) fn commit_counter(lake: &Lake, changes: &Changes) -> Option<u64> {
    if !changes.settings.is_empty() {
        return None;
    }
    lake.database.commit_counter()
}

/// Moves the timeline to the commit, which followed `head`.
pub(super) fn advance(context: Context<'_>, changes: &Changes, head: &Snapshot, commit: &OwnCommit<'_>) -> Result<()> {
    if changes.turn.is_none() {
        context.lake().committed(commit.snapshot);
    }
    let timeline = context.reader().timeline()?;
    let is_followed = timeline.committed(commit);
    let version = commit.snapshot.schema_version;
    let keeps_namespace = changes.schemas.0.is_empty() && changes.macros.0.is_empty();
    if is_followed && version != head.schema_version && keeps_namespace {
        let is_changed = |id| changes.relations.touches(id) || changes.tables.contains_key(&id);
        timeline
            .definitions
            .carry_over(head.schema_version, version, is_changed);
    }
    Ok(())
}

/// Whether the last few snapshots up to `start` are all ours.
pub(super) fn writes_alone(lake: &Lake, start: Snapshot) -> bool {
    let memo = lake.memo.lock();
    memo.snapshot == Some(start) && memo.commits_in_a_row >= COMMITS_OF_A_LONE_WRITER
}

/// A table's statistics, if our own last commit wrote or kept them and is the `head`.
pub(super) fn remembered_stats(lake: &Lake, head: Option<Snapshot>, table: ObjectId) -> Option<TableStats> {
    let memo = lake.memo.lock();
    if head.is_none() || memo.snapshot != head {
        return None;
    }
    memo.stats.get(&table).cloned()
}

/// Keeps the table statistics that `snapshot` has written. Those of `unchanged_since` stay too, if it is given.
pub(super) fn remember_stats(
    lake: &Lake,
    snapshot: Snapshot,
    stats: BTreeMap<ObjectId, TableStats>,
    unchanged_since: Option<Snapshot>,
) {
    let mut memo = lake.memo.lock();
    if memo.snapshot != unchanged_since || memo.stats.len() > MOST_MEMO_TABLES {
        memo.stats.clear();
    }
    let follows_own = memo.snapshot.is_some_and(|last| last.id.0 + 1 == snapshot.id.0);
    memo.commits_in_a_row = if follows_own { memo.commits_in_a_row + 1 } else { 1 };
    memo.stats.extend(stats);
    memo.snapshot = Some(snapshot);
}
