//! `ducklake_snapshot` and `ducklake_snapshot_changes`.

use std::collections::HashMap;

use super::rows::{SnapshotChangesRow, SnapshotRow};
use super::{Batch, Connection, Row, id_list};
use crate::engine::Dialect;
use crate::spec::changes::{self, Change};
use crate::spec::text::time;
use crate::spec::{CommitMessage, Snapshot, SnapshotId};
use crate::{Result, error, values};

pub(super) const COLUMNS: &str = "snapshot_id, snapshot_time, schema_version, next_catalog_id, next_file_id";

pub(super) fn read(row: &mut Row<'_>) -> Result<Snapshot> {
    Ok(Snapshot {
        id: row.get()?,
        time: row.time()?,
        schema_version: row.get()?,
        next_catalog_id: row.get()?,
        next_file_id: row.get()?,
    })
}

/// Asks for the newest snapshot, which is `at_least` or later.
pub fn query_head<'a>(
    connection: &Connection<'_>,
    batch: &mut Batch<'a>,
    at_least: SnapshotId,
    head: &'a mut Option<Snapshot>,
) {
    // DuckDB has no ordered index, but skips row groups by the bound.
    let order = if connection.dialect() == Dialect::DuckDb && at_least.0 > 0 {
        ""
    } else {
        "ORDER BY snapshot_id DESC LIMIT 1"
    };
    let sql = format!(
        "SELECT {COLUMNS} FROM {}ducklake_snapshot WHERE snapshot_id >= $1 {order}",
        connection.prefix()
    );
    batch.query(sql, values![at_least], |row| {
        let snapshot = read(row)?;
        if head.is_none_or(|newest| newest.id < snapshot.id) {
            *head = Some(snapshot);
        }
        Ok(())
    });
}

/// Ends a query for the last snapshots. It keeps at least the `most` newest, or all.
pub(super) fn newest(dialect: Dialect, most: Option<usize>) -> String {
    let most = most.map_or(i64::MAX, |most| most as i64);
    match dialect {
        Dialect::DuckDb => String::new(),
        Dialect::Sqlite => format!("ORDER BY snapshot_id DESC LIMIT {most}"),
        // A limit that the planner cannot see makes it take the index. Otherwise a plan from when the table was small
        // would scan all of it until the next ANALYZE.
        Dialect::Postgres => format!("ORDER BY snapshot_id DESC LIMIT (SELECT {most})"),
    }
}

pub fn require_head(head: Option<Snapshot>) -> Result<Snapshot> {
    head.ok_or_else(|| {
        error!(
            Damaged,
            "The catalog has lost its newest snapshot. If it was replaced, attach the lake again"
        )
    })
}

pub fn head_from(connection: &mut Connection<'_>, at_least: SnapshotId) -> Result<Snapshot> {
    let mut head = None;
    let mut batch = Batch::default();
    query_head(connection, &mut batch, at_least, &mut head);
    connection.run(batch)?;
    require_head(head)
}

pub fn by_id(connection: &mut Connection<'_>, id: SnapshotId) -> Result<Option<Snapshot>> {
    let sql = format!(
        "SELECT {COLUMNS} FROM {}ducklake_snapshot WHERE snapshot_id = $1",
        connection.prefix()
    );
    Ok(connection.rows(sql, values![id], read)?.pop())
}

/// The times of those that survive.
pub fn times(
    connection: &mut Connection<'_>,
    ids: impl Iterator<Item = SnapshotId>,
) -> Result<HashMap<SnapshotId, i64>> {
    let sql = format!(
        "SELECT snapshot_id, snapshot_time FROM {}ducklake_snapshot WHERE snapshot_id IN ({})",
        connection.prefix(),
        id_list(ids)
    );
    Ok(connection
        .rows(sql, Vec::new(), |row| Ok((row.get()?, row.time()?)))?
        .into_iter()
        .collect())
}

/// A run of expired snapshots, by the survivors around it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Gap {
    /// Absent if the run begins the range that was asked for.
    pub previous: Option<SnapshotId>,
    pub next: SnapshotId,
}

/// The gaps from `first` through `last`, which must survive, in order.
pub fn gaps(connection: &mut Connection<'_>, first: SnapshotId, last: SnapshotId) -> Result<Vec<Gap>> {
    let sql = format!(
        "SELECT previous, snapshot_id FROM (
             SELECT snapshot_id, lag(snapshot_id) OVER (ORDER BY snapshot_id) AS previous
             FROM {}ducklake_snapshot WHERE snapshot_id BETWEEN $1 AND $2) AS survivors
         WHERE snapshot_id > coalesce(previous + 1, $1) ORDER BY snapshot_id",
        connection.prefix()
    );
    connection.rows(sql, values![first, last], |row| {
        Ok(Gap {
            previous: row.get()?,
            next: row.get()?,
        })
    })
}

/// The last snapshot at or before a time, or the first at or after it.
pub fn by_time(connection: &mut Connection<'_>, at: i64, or_later: bool) -> Result<Option<Snapshot>> {
    let select = format!("SELECT {COLUMNS} FROM {}ducklake_snapshot", connection.prefix());
    let (comparison, order) = if or_later { (">=", "ASC") } else { ("<=", "DESC") };
    // SQLite holds times as text in any zone, and PostgreSQL cannot read DuckDB's spelling of the distant ones.
    let ordinary = (0..200_000_000_000_000_000).contains(&at);
    let (sql, parameters) = if connection.dialect() != Dialect::Sqlite && ordinary {
        let filter = format!("WHERE snapshot_time {comparison} CAST($1 AS TIMESTAMPTZ)");
        (
            format!("{select} {filter} ORDER BY snapshot_id {order} LIMIT 1"),
            values![time::to_text(at)],
        )
    } else {
        (format!("{select} ORDER BY snapshot_id {order}"), Vec::new())
    };
    let snapshots = connection.rows(sql, parameters, read)?;
    Ok(snapshots.into_iter().find(|snapshot| {
        if or_later {
            snapshot.time >= at
        } else {
            snapshot.time <= at
        }
    }))
}

/// Whether the snapshot that came next has expired, so that nothing tells how long this one was the newest.
pub fn has_lost_successor(connection: &mut Connection<'_>, id: SnapshotId) -> Result<bool> {
    let sql = format!(
        "SELECT min(snapshot_id) FROM {}ducklake_snapshot WHERE snapshot_id > $1",
        connection.prefix()
    );
    let next = connection
        .rows(sql, values![id], |row| row.get::<Option<i64>>())?
        .pop()
        .flatten();
    Ok(next.is_some_and(|next| next - 1 > id.0))
}

pub type LogEntry = (SnapshotId, Vec<Change>);

/// What each surviving snapshot after a given one changed.
#[derive(Clone, Debug, Default)]
pub struct ChangeLog {
    texts: Vec<(SnapshotId, String)>,
}

impl ChangeLog {
    pub fn load(connection: &mut Connection<'_>, after: SnapshotId) -> Result<Self> {
        let (mut log, mut batch) = (Self::default(), Batch::default());
        log.query(connection, &mut batch, after);
        connection.run(batch)?;
        Ok(log)
    }

    pub fn query<'a>(&'a mut self, connection: &Connection<'_>, batch: &mut Batch<'a>, after: SnapshotId) {
        self.query_limited(connection, batch, after, None);
    }

    pub(super) fn query_limited<'a>(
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

#[derive(Clone, Debug)]
pub struct SnapshotInfo {
    pub snapshot: Snapshot,
    pub changes: Vec<Change>,
    pub message: CommitMessage,
}

/// Every snapshot, oldest first.
pub fn all(connection: &mut Connection<'_>) -> Result<Vec<SnapshotInfo>> {
    let p = connection.prefix();
    let sql = format!(
        "SELECT {COLUMNS}, changes_made, author, commit_message, commit_extra_info
         FROM {p}ducklake_snapshot LEFT JOIN {p}ducklake_snapshot_changes USING (snapshot_id) ORDER BY snapshot_id"
    );
    connection.rows(sql, Vec::new(), |row| {
        let snapshot = read(row)?;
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

/// Adds a snapshot with its entry in the log. The batch fails as `Contended` if the id is taken.
pub(super) fn insert(
    connection: &Connection<'_>,
    batch: &mut Batch<'_>,
    snapshot: Snapshot,
    log: &[Change],
    message: CommitMessage,
) {
    let entry = SnapshotChangesRow {
        snapshot_id: snapshot.id,
        changes_made: Some(changes::to_text(log)),
        author: message.author,
        commit_message: message.message,
        commit_extra_info: message.extra_info,
    };
    batch.insert_row(connection, SnapshotRow::from(snapshot));
    batch.insert_row(connection, entry);
}

/// The oldest snapshot that survives from a given one on. Asked in the same read as other rows, it tells whether
/// expiry may have removed any of them, and whether they are of that snapshot at all.
#[derive(Debug, Default)]
pub struct Survivor(Vec<Snapshot>);

impl Survivor {
    pub fn query<'a>(&'a mut self, connection: &Connection<'_>, batch: &mut Batch<'a>, from: SnapshotId) {
        let p = connection.prefix();
        let limit = if connection.dialect() == Dialect::DuckDb {
            ""
        } else {
            "ORDER BY snapshot_id LIMIT 1"
        };
        let sql = format!("SELECT {COLUMNS} FROM {p}ducklake_snapshot WHERE snapshot_id >= $1 {limit}");
        batch.collect(sql, values![from], &mut self.0, read);
    }

    pub fn is(&self, snapshot: &Snapshot) -> bool {
        self.0.contains(snapshot)
    }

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

pub fn lost(snapshot: SnapshotId) -> crate::Error {
    error!(
        Conflict,
        "Transaction conflict - the catalog has lost snapshot {snapshot}, which this transaction reads, as after a failover or \
         a restored backup. Run the transaction again"
    )
}

pub fn expired(snapshot: SnapshotId) -> crate::Error {
    error!(
        Conflict,
        "Transaction conflict - snapshot {snapshot} expired while this transaction was reading it. Run the transaction again"
    )
}
