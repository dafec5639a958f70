//! Whether the snapshot that a read is for still stands.

use super::read;
use crate::catalog::rows::SnapshotRow;
use crate::catalog::{Batch, Connection};
use crate::engine::Dialect;
use crate::spec::{Snapshot, SnapshotId};
use crate::{Error, Result, error, values};

/// The oldest snapshot that survives from a given one on. Asked in the same read as other rows, it tells whether
/// expiry may have removed any of them, and whether they are of that snapshot at all.
#[derive(Debug, Default)]
pub struct Survivor(Vec<Snapshot>);

impl Survivor {
    /// Asks about a snapshot. The other methods must be given that one.
    pub fn query<'a>(&'a mut self, connection: &Connection<'_>, batch: &mut Batch<'a>, from: SnapshotId) {
        // DuckDB has no ordered index, and sorting costs it more than returning them all.
        let limit = if connection.dialect() == Dialect::DuckDb {
            ""
        } else {
            "ORDER BY snapshot_id LIMIT 1"
        };
        let sql = connection.select_sql::<SnapshotRow>(&format!("WHERE snapshot_id >= $1 {limit}"));
        batch.collect(sql, values![from], &mut self.0, read);
    }

    /// Whether the snapshot itself survives.
    pub fn is(&self, snapshot: &Snapshot) -> bool {
        self.0.contains(snapshot)
    }

    /// Fails with `Conflict` unless the snapshot itself survives.
    pub fn require(&self, snapshot: &Snapshot) -> Result<()> {
        self.require_not_lost(snapshot)?;
        if self.is(snapshot) {
            Ok(())
        } else {
            Err(expired(snapshot.id))
        }
    }

    /// Fails if the catalog has gone back to before the snapshot, whether or not its id has been used again.
    pub fn require_not_lost(&self, snapshot: &Snapshot) -> Result<()> {
        let is_replaced = self.0.iter().any(|found| found.id == snapshot.id && found != snapshot);
        if self.0.is_empty() || is_replaced {
            Err(lost(snapshot.id))
        } else {
            Ok(())
        }
    }

    /// Definitions are whole as long as any snapshot of their schema version survives.
    pub fn require_definitions(&self, snapshot: &Snapshot) -> Result<()> {
        self.require_not_lost(snapshot)?;
        let survives = self
            .0
            .iter()
            .any(|found| found.schema_version == snapshot.schema_version);
        if survives { Ok(()) } else { Err(expired(snapshot.id)) }
    }
}

/// The error of a transaction whose snapshot the catalog no longer descends from.
pub fn lost(snapshot: SnapshotId) -> Error {
    error!(
        Conflict,
        "Transaction conflict - the catalog has lost snapshot {snapshot}, which this transaction reads, as after a failover or \
         a restored backup. Run the transaction again"
    )
}

/// The error of a transaction whose snapshot has been expired.
pub fn expired(snapshot: SnapshotId) -> Error {
    error!(
        Conflict,
        "Transaction conflict - snapshot {snapshot} expired while this transaction was reading it. Run the transaction again"
    )
}
