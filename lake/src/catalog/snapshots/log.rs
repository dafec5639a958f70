//! The change log: what each snapshot changed, and who said why.

use super::newest;
use crate::catalog::rows::{CatalogRow, SnapshotRow};
use crate::catalog::{Batch, Connection};
use crate::spec::changes::{self, Change};
use crate::spec::{CommitMessage, Snapshot, SnapshotId};
use crate::{Result, values};

/// What one snapshot changed.
pub type LogEntry = (SnapshotId, Vec<Change>);

/// What each surviving snapshot after a given one changed.
#[derive(Clone, Debug, Default)]
pub struct ChangeLog {
    texts: Vec<(SnapshotId, String)>,
}

impl ChangeLog {
    /// Reads the log after a snapshot.
    pub fn load(connection: &mut Connection<'_>, after: SnapshotId) -> Result<Self> {
        let mut log = Self::default();
        let mut batch = Batch::default();
        log.query(connection, &mut batch, after);
        connection.run(batch)?;
        Ok(log)
    }

    /// Asks for the log after a snapshot.
    pub fn query<'a>(&'a mut self, connection: &Connection<'_>, batch: &mut Batch<'a>, after: SnapshotId) {
        self.query_limited(connection, batch, after, None);
    }

    /// With `most`, the oldest entries beyond that number may be left out, as if they had expired.
    pub(in crate::catalog) fn query_limited<'a>(
        &'a mut self,
        connection: &Connection<'_>,
        batch: &mut Batch<'a>,
        after: SnapshotId,
        most: Option<usize>,
    ) {
        let limit = newest(connection.dialect(), most);
        let p = connection.prefix();
        let sql = format!(
            "SELECT snapshot_id, changes_made FROM {p}ducklake_snapshot_changes WHERE snapshot_id > $1 {limit}"
        );
        batch.collect(sql, values![after], &mut self.texts, |row| {
            Ok((row.get()?, row.get::<Option<_>>()?.unwrap_or_default()))
        });
    }

    /// The changes of the snapshots in `(after, through]`, and whether they tell all: none has expired, and every
    /// change is of a known kind.
    pub fn between(&self, after: SnapshotId, through: SnapshotId) -> (Vec<LogEntry>, bool) {
        let texts = self.texts.iter().filter(|(id, _)| after < *id && *id <= through);
        let log: Vec<_> = texts.map(|(id, text)| (*id, changes::parse(text))).collect();
        let is_unbroken = log.len() as i64 >= through.0 - after.0;
        let is_complete = is_unbroken && log.iter().all(|(_, changes)| changes::tell_all(changes));
        (log, is_complete)
    }
}

/// A snapshot with its entry in the log, which is empty if it has none.
#[derive(Clone, Debug)]
pub struct SnapshotInfo {
    /// Its row of `ducklake_snapshot`.
    pub snapshot: Snapshot,
    /// What it did, in the order of the log.
    pub changes: Vec<Change>,
    /// Who made it, and why.
    pub message: CommitMessage,
}

/// Every snapshot, oldest first.
pub fn all(connection: &mut Connection<'_>) -> Result<Vec<SnapshotInfo>> {
    let p = connection.prefix();
    let sql = format!(
        "SELECT {}, changes_made, author, commit_message, commit_extra_info
         FROM {p}ducklake_snapshot LEFT JOIN {p}ducklake_snapshot_changes USING (snapshot_id) ORDER BY snapshot_id",
        SnapshotRow::TABLE.select_list(connection.version)
    );
    connection.rows(sql, Vec::new(), |row| {
        let snapshot = super::read(row)?;
        let text = row.get::<Option<String>>()?.unwrap_or_default();
        Ok(SnapshotInfo {
            snapshot,
            changes: changes::parse(&text),
            message: CommitMessage {
                author: row.get()?,
                message: row.get()?,
                extra_info: row.get()?,
            },
        })
    })
}
