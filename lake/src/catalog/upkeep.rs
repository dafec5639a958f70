//! The turns that processes take at maintaining a table.
//!
//! A round commits only while the table's row names its turn. So once a turn is revoked or replaced, its files are
//! orphans for good, whatever the clocks say.

use std::collections::HashMap;

use super::rows::{CatalogRow, UpkeepRow};
use super::{Batch, Connection, records, writes};
use crate::error::conflict;
use crate::spec::SnapshotId;
use crate::{Result, values};

/// The commit message of each round.
pub const MESSAGE: &str = "Automatic maintenance";
/// No deadline is further off, so one that seems to be was set by a wrong clock. In microseconds.
const FURTHEST_DEADLINE: i64 = 3_600_000_000;

/// Names a turn.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TurnId {
    pub table_uuid: String,
    /// In microseconds since 1970.
    pub began_at: i64,
}

impl TurnId {
    fn of(row: &UpkeepRow) -> Option<Self> {
        Some(Self {
            table_uuid: row.table_uuid.clone(),
            began_at: row.began_at?,
        })
    }
}

fn row_of(connection: &mut Connection<'_>, table_uuid: &str) -> Result<Option<UpkeepRow>> {
    if !records::may_read_notes(connection, UpkeepRow::TABLE)? {
        return Ok(None);
    }
    Ok(connection.select("WHERE table_uuid = $1", values![table_uuid])?.pop())
}

fn is_running(row: &UpkeepRow, now: i64) -> bool {
    (now + 1..=now + FURTHEST_DEADLINE).contains(&row.busy_until)
}

fn store(mut connection: Connection<'_>, row: UpkeepRow) -> Result<()> {
    let mut batch = Batch::default();
    let keys = vec![row.table_uuid.clone()];
    writes::replace(&mut connection, &mut batch, "table_uuid", keys, vec![row])?;
    connection.commit(batch)
}

/// How a table's maintenance stands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Upkeep {
    Free,
    /// Free too, and the last turn has failed.
    Failed,
    Taken,
}

/// It takes no lock.
pub fn standing(connection: &mut Connection<'_>, table_uuid: &str, now: i64) -> Result<Upkeep> {
    Ok(match row_of(connection, table_uuid)? {
        Some(row) if is_running(&row, now) => Upkeep::Taken,
        Some(row) if row.failure.is_some() => Upkeep::Failed,
        _ => Upkeep::Free,
    })
}

fn all_rows(connection: &mut Connection<'_>) -> Result<Vec<UpkeepRow>> {
    if !records::may_read_notes(connection, UpkeepRow::TABLE)? {
        return Ok(Vec::new());
    }
    connection.select("", Vec::new())
}

/// The turns that have not ended, and whether each is still running.
pub fn open_turns(connection: &mut Connection<'_>, now: i64) -> Result<Vec<(TurnId, bool)>> {
    let rows = all_rows(connection)?;
    let with_state = |row| Some((TurnId::of(row)?, is_running(row, now)));
    Ok(rows.iter().filter_map(with_state).collect())
}

/// Returns false if the table has another turn or a pause.
pub fn begin_turn(mut connection: Connection<'_>, turn: &TurnId, now: i64, until: i64) -> Result<bool> {
    connection.lock_lake()?;
    let earlier = row_of(&mut connection, &turn.table_uuid)?;
    if earlier.as_ref().is_some_and(|row| is_running(row, now)) {
        return Ok(false);
    }
    let row = UpkeepRow {
        table_uuid: turn.table_uuid.clone(),
        busy_until: until,
        began_at: Some(turn.began_at),
        failure: earlier.and_then(|row| row.failure),
    };
    store(connection, row).map(|()| true)
}

fn row_of_turn(connection: &mut Connection<'_>, turn: &TurnId) -> Result<Option<UpkeepRow>> {
    Ok(row_of(connection, &turn.table_uuid)?.filter(|row| row.began_at == Some(turn.began_at)))
}

/// Does nothing for a turn that has been revoked or replaced.
pub fn prolong_turn(mut connection: Connection<'_>, turn: &TurnId, busy_until: i64) -> Result<()> {
    connection.lock_lake()?;
    match row_of_turn(&mut connection, turn)? {
        Some(row) => store(connection, UpkeepRow { busy_until, ..row }),
        None => Ok(()),
    }
}

/// Fails with a conflict if the turn has been revoked or replaced. The caller holds the write lock.
pub fn require_turn(connection: &mut Connection<'_>, turn: &TurnId) -> Result<()> {
    match row_of_turn(connection, turn)? {
        Some(_) => Ok(()),
        None => Err(conflict("maintain a table", "ended its turn")),
    }
}

/// Keeps a turn that is not running from ever committing. Returns false if it is running.
pub fn revoke_turn(mut connection: Connection<'_>, turn: &TurnId, now: i64) -> Result<bool> {
    connection.lock_lake()?;
    match row_of_turn(&mut connection, turn)? {
        Some(row) if is_running(&row, now) => Ok(false),
        Some(row) => store(connection, UpkeepRow { began_at: None, ..row }).map(|()| true),
        None => Ok(true),
    }
}

/// How a look at a table has ended.
pub struct Ending {
    /// When its turn began, if it has had one.
    pub began_at: Option<i64>,
    /// When the next may begin.
    pub next: i64,
    pub failure: Option<String>,
}

/// Records nothing while another process has a turn, or has paused the table after a failure.
pub fn end_turn(mut connection: Connection<'_>, table_uuid: &str, now: i64, ending: Ending) -> Result<()> {
    connection.lock_lake()?;
    let is_of_another =
        |row: UpkeepRow| is_running(&row, now) && (row.began_at.is_none() || row.began_at != ending.began_at);
    if row_of(&mut connection, table_uuid)?.is_some_and(is_of_another) {
        return Ok(());
    }
    let row = UpkeepRow {
        table_uuid: table_uuid.to_owned(),
        busy_until: ending.next,
        began_at: None,
        failure: ending.failure,
    };
    store(connection, row)
}

/// The error of each table whose last turn has failed, by the table's UUID.
pub fn failures(connection: &mut Connection<'_>) -> Result<HashMap<String, String>> {
    let rows = all_rows(connection)?.into_iter();
    Ok(rows.filter_map(|row| Some((row.table_uuid, row.failure?))).collect())
}

/// Whether a round has committed after a snapshot.
pub fn has_round_after(connection: &mut Connection<'_>, snapshot: SnapshotId) -> Result<bool> {
    let p = connection.prefix();
    let sql =
        format!("SELECT 1 FROM {p}ducklake_snapshot_changes WHERE snapshot_id > $1 AND commit_message = $2 LIMIT 1");
    connection.finds_row(sql, values![snapshot, MESSAGE])
}
