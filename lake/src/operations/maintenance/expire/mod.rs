//! Removes snapshots, and the catalog rows that only they needed.

mod sweep;

use std::collections::BTreeSet;

use sweep::Sweep;

use super::RunMode;
use super::retention::cutoff_by_option;
use crate::Result;
use crate::catalog::records;
use crate::catalog::schedule::Scheduled;
use crate::catalog::snapshots::{self, SnapshotInfo};
use crate::spec::{Snapshot, SnapshotId};
use crate::transaction::Context;

/// Which snapshots are to expire. The newest always stays, and so do those with a tag.
#[derive(Clone, Debug)]
pub enum Expiry {
    /// Those with these ids. An id that no snapshot has is passed over.
    Versions(BTreeSet<i64>),
    /// Those that were committed before a time, in microseconds since 1970.
    OlderThan(i64),
    /// Those that were no longer the newest at a time, so that every moment since can still be read.
    ReplacedBefore(i64),
    /// By the option `expire_older_than`, if it is set.
    ByOption,
}

impl Expiry {
    /// `successor` is the next snapshot that survives. If others lay between, that only makes `snapshot` seem younger.
    fn takes(&self, snapshot: &Snapshot, successor: &Snapshot) -> bool {
        match self {
            Self::Versions(versions) => versions.contains(&snapshot.id.0),
            Self::OlderThan(cutoff) => snapshot.time < *cutoff,
            Self::ReplacedBefore(cutoff) => snapshot.time.max(successor.time) <= *cutoff,
            Self::ByOption => false,
        }
    }

    /// Those of `all` snapshots, which are in order, that go.
    fn choose(&self, all: &[SnapshotInfo], tagged: &BTreeSet<SnapshotId>) -> BTreeSet<SnapshotId> {
        let mut due = BTreeSet::new();
        for pair in all.windows(2) {
            let snapshot = &pair[0].snapshot;
            let successor = &pair[1].snapshot;
            if self.takes(snapshot, successor) && !tagged.contains(&snapshot.id) {
                due.insert(snapshot.id);
            }
        }
        due
    }
}

/// What an expiry has removed, or would.
#[derive(Default)]
pub struct Expired {
    /// Oldest first.
    pub snapshots: Vec<SnapshotInfo>,
    /// The files that only they needed.
    pub(super) files: Vec<Scheduled>,
}

/// Has snapshots expire once the transaction commits, and returns those that it had not chosen before. Until then the
/// transaction only stops listing them. It fails on a read-only lake.
pub fn expire_at_commit(context: Context<'_>, expiry: &Expiry) -> Result<Vec<SnapshotInfo>> {
    context.require_writable()?;
    let mut expired = expire(context, expiry, RunMode::DryRun)?.snapshots;
    expired.retain(|info| context.schedule_expiry(info.snapshot.id));
    Ok(expired)
}

/// Removes snapshots under the write lock, and schedules for deletion the files that only they needed. It adds no
/// snapshot and deletes no file. Every snapshot that stays reads as before.
pub fn expire(context: Context<'_>, expiry: &Expiry, mode: RunMode) -> Result<Expired> {
    if let Expiry::ByOption = expiry {
        return match cutoff_by_option(context, "expire_older_than")? {
            Some(cutoff) => expire(context, &Expiry::ReplacedBefore(cutoff), mode),
            None => Ok(Expired::default()),
        };
    }
    let mut connection = context.access().connect()?;
    match mode {
        RunMode::DryRun => connection.begin_read()?,
        RunMode::Apply => {
            context.require_writable()?;
            connection.lock_lake()?;
        }
    }
    let tags = context.with_own_tags(records::tags(&mut connection)?);
    let tagged = tags.values().map(|tag| tag.snapshot).collect();
    let all = snapshots::all(&mut connection)?;
    let due = expiry.choose(&all, &tagged);
    if due.is_empty() {
        return Ok(Expired::default());
    }
    let (expired, kept): (Vec<_>, Vec<_>) = all.into_iter().partition(|info| due.contains(&info.snapshot.id));
    let survivors = kept.iter().map(|info| info.snapshot.id).collect();

    let mut sweep = Sweep::new(connection, survivors, &context.lake().data_path, context.engine.now());
    sweep.plan(&Vec::from_iter(due))?;
    if mode == RunMode::Apply {
        sweep.commit()?;
    }
    Ok(Expired {
        snapshots: expired,
        files: sweep.scheduled,
    })
}
