//! How a transaction learns where to begin.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use parking_lot::Mutex;

use super::timeline::{Timeline, Tip};
use super::{Access, Lake};
use crate::Result;
use crate::catalog;
use crate::catalog::succession::Succession;
use crate::catalog::{Batch, Connection, postgres, snapshots, version};
use crate::spec::options::Options;
use crate::spec::{Snapshot, SnapshotId};

/// Reading a longer log costs more than reading the tables again.
const LONGEST_LOG: usize = 50_000;

/// What an attachment has last learnt from its catalog.
#[derive(Default)]
pub struct Newest {
    timeline: Mutex<Arc<Timeline>>,
    last_commit: Mutex<Option<Snapshot>>,
    /// The role may write rows at most.
    cannot_create_tables: AtomicBool,
    knows_rights: AtomicBool,
}

/// Where a transaction begins.
#[derive(Clone)]
pub struct Start {
    pub snapshot: Snapshot,
    pub timeline: Arc<Timeline>,
}

impl Access<'_> {
    /// The newest snapshot and the options, in one round trip. It fails if the lake has been migrated.
    pub(crate) fn probe(self) -> Result<(Start, Arc<Options>)> {
        let counter = self.lake.database.commit_counter();
        let timeline = self.lake.timeline();
        let known = timeline.tip();
        if let Some(tip) = known.as_ref().filter(|tip| counter.is_some() && tip.read_at == counter) {
            return Ok((
                Start {
                    snapshot: tip.snapshot,
                    timeline,
                },
                tip.options.clone(),
            ));
        }
        let mut connection = self.connect()?;
        let (succession, options) = self.read_since(&mut connection, known.map(|tip| tip.snapshot))?;
        let snapshot = succession
            .head()
            .map_or_else(|| snapshots::head_from(&mut connection, SnapshotId(0)), Ok)?;
        let head = Tip {
            snapshot,
            options: Arc::new(options),
            read_at: counter,
        };
        let timeline = if succession.require_head().is_ok() && timeline.advance(&succession, head.clone()) {
            timeline
        } else {
            self.lake.begin_timeline(head.clone())
        };
        Ok((Start { snapshot, timeline }, head.options))
    }

    fn read_since(self, connection: &mut Connection<'_>, known: Option<Snapshot>) -> Result<(Succession, Options)> {
        let newest = &self.lake.newest;
        let mut succession = known.map(Succession::of);
        let mut head = None;
        let mut options = Options::default();
        let mut may_create = None;
        let mut batch = Batch::default();
        match &mut succession {
            Some(succession) => succession.query(connection, &mut batch, Some(LONGEST_LOG)),
            None => snapshots::query_head(connection, &mut batch, SnapshotId(0), &mut head),
        }
        catalog::options::query(connection, &mut batch, &mut options);
        if !newest.knows_rights.load(Relaxed) {
            postgres::query_may_create_tables(connection, &mut batch, &mut may_create);
        }
        // In SQLite, one transaction takes its locks once. PostgreSQL needs none.
        if connection.is_remote() {
            connection.run(batch)
        } else {
            connection.read(batch)
        }?;
        version::require_unchanged(connection.version, options.global("version"))?;
        if let Some(may_create) = may_create {
            newest.cannot_create_tables.store(!may_create, Relaxed);
            newest.knows_rights.store(true, Relaxed);
        }
        let succession = succession.map_or_else(|| snapshots::require_head(head).map(Succession::ending_at), Ok)?;
        Ok((succession, options))
    }
}

impl Lake {
    pub(crate) fn timeline(&self) -> Arc<Timeline> {
        self.newest.timeline.lock().clone()
    }

    fn begin_timeline(&self, head: Tip) -> Arc<Timeline> {
        let timeline = Arc::new(Timeline::beginning_at(head));
        *self.newest.timeline.lock() = timeline.clone();
        timeline
    }

    /// The newest snapshot, if the database can vouch that nothing was committed since it was read.
    pub(crate) fn certain_head(&self) -> Option<Snapshot> {
        let tip = self.timeline().tip()?;
        (tip.read_at.is_some() && tip.read_at == self.database.commit_counter()).then_some(tip.snapshot)
    }

    /// Whether the catalog lets us add tables to it. The answer is good once a transaction has begun.
    pub(crate) fn may_create_tables(&self) -> bool {
        !self.newest.cannot_create_tables.load(Relaxed)
    }

    /// Makes the next transaction ask what the role may do.
    pub(crate) fn doubt_rights(&self) {
        self.newest.knows_rights.store(false, Relaxed);
    }

    /// The last snapshot that was committed through this attachment.
    pub fn last_commit(&self) -> Option<SnapshotId> {
        self.newest.last_commit.lock().map(|snapshot| snapshot.id)
    }

    pub(crate) fn committed(&self, snapshot: Snapshot) {
        let mut last = self.newest.last_commit.lock();
        if last.is_none_or(|last| last.id < snapshot.id || last.time < snapshot.time) {
            *last = Some(snapshot);
        }
    }
}
