//! Adds and finds snapshots.

mod log;
mod survivor;

use std::collections::HashMap;

pub use log::*;
pub use survivor::*;

use super::rows::{SnapshotChangesRow, SnapshotRow};
use super::{Batch, Connection, Row, id_list};
use crate::engine::Dialect;
use crate::spec::changes::{self, Change};
use crate::spec::text::time;
use crate::spec::{CommitMessage, Snapshot, SnapshotId};
use crate::{Result, error, values};

/// Reads a whole row of `ducklake_snapshot`.
pub(super) fn read(row: &mut Row<'_>) -> Result<Snapshot> {
    row.read::<SnapshotRow>().map(Snapshot::from)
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
    let sql = connection.select_sql::<SnapshotRow>(&format!("WHERE snapshot_id >= $1 {order}"));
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

/// The answer to [`query_head`], or `Damaged` if there was none.
pub fn require_head(head: Option<Snapshot>) -> Result<Snapshot> {
    head.ok_or_else(|| {
        error!(
            Damaged,
            "The catalog has lost its newest snapshot. If it was replaced, attach the lake again"
        )
    })
}

/// The newest snapshot. It fails with `Damaged` if that is older than `at_least`.
pub fn head_from(connection: &mut Connection<'_>, at_least: SnapshotId) -> Result<Snapshot> {
    let mut head = None;
    let mut batch = Batch::default();
    query_head(connection, &mut batch, at_least, &mut head);
    connection.run(batch)?;
    require_head(head)
}

/// `None` if the snapshot has expired or never was.
pub fn by_id(connection: &mut Connection<'_>, id: SnapshotId) -> Result<Option<Snapshot>> {
    let mut rows = connection.select::<SnapshotRow>("WHERE snapshot_id = $1", values![id])?;
    Ok(rows.pop().map(Snapshot::from))
}

/// The last snapshot at or before a time, or the first at or after it.
pub fn by_time(connection: &mut Connection<'_>, at: i64, or_later: bool) -> Result<Option<Snapshot>> {
    /// From 1970 until well before the year 10000.
    const ORDINARY_TIMES: std::ops::Range<i64> = 0..200_000_000_000_000_000;

    let (comparison, order) = if or_later { (">=", "ASC") } else { ("<=", "DESC") };
    let order = format!("ORDER BY snapshot_id {order}");
    // SQLite holds times as text in any zone, and PostgreSQL cannot read DuckDB's spelling of the distant ones.
    let can_compare = connection.dialect() != Dialect::Sqlite && ORDINARY_TIMES.contains(&at);
    let rows: Vec<SnapshotRow> = if can_compare {
        let clauses = format!("WHERE snapshot_time {comparison} CAST($1 AS TIMESTAMPTZ) {order} LIMIT 1");
        connection.select(&clauses, values![time::to_text(at)])?
    } else {
        connection.select(&order, Vec::new())?
    };
    let qualifies = |time| if or_later { time >= at } else { time <= at };
    let mut snapshots = rows.into_iter().map(Snapshot::from);
    Ok(snapshots.find(|snapshot| qualifies(snapshot.time)))
}

/// The times of those of the snapshots that survive.
pub fn times(
    connection: &mut Connection<'_>,
    ids: impl Iterator<Item = SnapshotId>,
) -> Result<HashMap<SnapshotId, i64>> {
    let sql = format!(
        "SELECT snapshot_id, snapshot_time FROM {}ducklake_snapshot WHERE snapshot_id IN ({})",
        connection.prefix(),
        id_list(ids)
    );
    let times = connection.rows(sql, Vec::new(), |row| Ok((row.get()?, row.time()?)))?;
    Ok(times.into_iter().collect())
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
