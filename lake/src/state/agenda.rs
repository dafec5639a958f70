//! The tables that an attachment's commits have asked automatic maintenance to look at.

use std::collections::{BTreeSet, HashMap};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::spec::{ObjectId, SnapshotId, Table};

/// A lake with fewer snapshots is left as its users have made it.
const YOUTH: i64 = 128;
/// One in this many small commits leads to a look.
const COMMITS_PER_LOOK: u64 = 16;
/// Its multiples lie evenly over all 64 bits, also those by every second or tenth number.
const GOLDEN_RATIO: u64 = 0x9E37_79B9_7F4A_7C15;
const SWEEP_INTERVAL: Duration = Duration::from_secs(60);

/// A table's schema and name, by which it is found without loading the others.
pub(crate) type TableName = (ObjectId, String);

/// What the commits of an attachment share with its one worker.
pub struct Agenda {
    attached_at: Instant,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    due: BTreeSet<TableName>,
    has_worker: bool,
    is_closing: bool,
    resting_until: Option<Instant>,
    last_sweep: Option<Instant>,
    /// By the table's UUID. The catalog may be unable to record them.
    failures: HashMap<String, String>,
}

impl Default for Agenda {
    fn default() -> Self {
        Self {
            attached_at: Instant::now(),
            state: Mutex::default(),
        }
    }
}

impl Agenda {
    /// Whether a commit that counts as `weight` small ones leads to a look. That goes by its snapshot's id and needs no
    /// count, so processes that commit once each do their share.
    pub(crate) fn draws_look(snapshot: SnapshotId, weight: u64) -> bool {
        let draw = (snapshot.0 as u64).wrapping_mul(GOLDEN_RATIO) / (u64::MAX / COMMITS_PER_LOOK);
        snapshot.0 >= YOUTH && draw < weight
    }

    pub(crate) fn add(&self, table: &Table) {
        self.state.lock().due.insert((table.schema, table.name.clone()));
    }

    /// Whether the caller is to start a worker, which must then take tables until it is given none.
    pub fn claim(&self) -> bool {
        let mut state = self.state.lock();
        if state.due.is_empty() || state.has_worker || state.resting_until.is_some_and(|end| Instant::now() < end) {
            return false;
        }
        state.has_worker = true;
        state.is_closing = false;
        true
    }

    /// The worker ends when it gets `None`.
    pub(crate) fn take(&self) -> Option<TableName> {
        let mut state = self.state.lock();
        let next = state.due.pop_first();
        state.has_worker = next.is_some();
        next
    }

    /// For a worker that ends early, or could not start.
    pub fn release(&self) {
        self.state.lock().has_worker = false;
    }

    /// Someone waits for the worker, which is to give no table a further turn.
    pub fn close(&self) {
        self.state.lock().is_closing = true;
    }

    pub(crate) fn is_closing(&self) -> bool {
        self.state.lock().is_closing
    }

    /// No worker starts for that long.
    pub(crate) fn rest(&self, time: Duration) {
        let mut state = self.state.lock();
        state.resting_until = state.resting_until.max(Some(Instant::now() + time));
    }

    pub(crate) fn age(&self) -> Duration {
        self.attached_at.elapsed()
    }

    /// Whether it is time to look for old snapshots and files again, which then counts as done.
    pub(crate) fn takes_sweep(&self) -> bool {
        let mut state = self.state.lock();
        let is_due = state.last_sweep.is_none_or(|last| last.elapsed() >= SWEEP_INTERVAL);
        if is_due {
            state.last_sweep = Some(Instant::now());
        }
        is_due
    }

    pub(crate) fn note_unrecorded_failure(&self, table: &Table, failure: Option<String>) {
        let failures = &mut self.state.lock().failures;
        match failure {
            Some(failure) => failures.insert(table.uuid.clone(), failure),
            None => failures.remove(&table.uuid),
        };
    }

    pub(crate) fn unrecorded_failures(&self) -> HashMap<String, String> {
        self.state.lock().failures.clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_that_gets_every_nth_commit_is_looked_at_in_time() {
        for stride in 1..=12 {
            let ids = (YOUTH..20_000).step_by(stride).enumerate();
            let looks: Vec<_> = ids.filter(|(_, id)| Agenda::draws_look(SnapshotId(*id), 1)).collect();
            let longest_gap = looks.windows(2).map(|pair| pair[1].0 - pair[0].0).max();
            assert!(
                longest_gap.is_some_and(|gap| gap <= 8 * COMMITS_PER_LOOK as usize),
                "{stride}: {longest_gap:?}"
            );
        }
    }

    #[test]
    fn a_young_lake_is_not_looked_at() {
        assert!(!(0..YOUTH).any(|id| Agenda::draws_look(SnapshotId(id), u64::MAX)));
    }
}
