//! The newest snapshot that an attachment knows of, and how a transaction learns where to begin.

use std::sync::Arc;

use crate::Result;
use crate::catalog::{Batch, snapshots};
use crate::lake::{Access, Lake};
use crate::model::{Snapshot, SnapshotId};
use crate::options::Options;

#[derive(Default)]
pub struct Newest {
    snapshot: Snapshot,
    options: Arc<Options>,
    /// The database's commit counter when both were read.
    read_at: Option<u64>,
    last_commit: Option<SnapshotId>,
}

impl Access<'_> {
    /// The newest snapshot and the options.
    pub(crate) fn probe(self) -> Result<(Snapshot, Arc<Options>)> {
        let counter = self.lake.database.commit_counter();
        let known = {
            let newest = self.lake.newest.lock();
            if counter.is_some() && counter == newest.read_at {
                return Ok((newest.snapshot, newest.options.clone()));
            }
            newest.snapshot.id
        };
        let mut connection = self.connect()?;
        let (mut head, mut options) = (None, Options::default());
        let mut batch = Batch::default();
        snapshots::query_head(&connection, &mut batch, known, &mut head);
        options.query(&connection, &mut batch);
        // In SQLite, one transaction takes its locks once. PostgreSQL needs none.
        if connection.is_remote() { connection.run(batch) } else { connection.read(batch) }?;
        let (snapshot, options) = (snapshots::require_head(head)?, Arc::new(options));
        let mut newest = self.lake.newest.lock();
        if newest.snapshot.id <= snapshot.id {
            *newest = Newest { snapshot, options: options.clone(), read_at: counter, ..*newest };
        }
        Ok((snapshot, options))
    }
}

impl Lake {
    /// The newest snapshot, if the database can vouch that nothing was committed since it was read.
    pub(crate) fn certain_head(&self) -> Option<Snapshot> {
        let newest = self.newest.lock();
        (newest.read_at.is_some() && newest.read_at == self.database.commit_counter()).then_some(newest.snapshot)
    }

    /// The last snapshot that was committed through this attachment.
    pub fn last_commit(&self) -> Option<SnapshotId> {
        self.newest.lock().last_commit
    }

    /// `counters` are the database's commit counter just before and after, if nothing but a snapshot was written.
    pub(crate) fn committed(&self, snapshot: Snapshot, counters: Option<(u64, u64)>) {
        let mut newest = self.newest.lock();
        newest.last_commit = newest.last_commit.max(Some(snapshot.id));
        if newest.snapshot.id < snapshot.id {
            newest.snapshot = snapshot;
            newest.read_at = counters
                .filter(|(before, after)| newest.read_at == Some(*before) && before + 1 == *after)
                .map(|(_, after)| after);
        }
    }
}
