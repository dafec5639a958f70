//! The turns that processes take at maintaining a table. A turn only saves work: commits stay right without it.

use std::collections::HashMap;

use super::rows::{CatalogRow, UpkeepRow};
use super::{Batch, Connection, records, writes};
use crate::spec::SnapshotId;
use crate::{Result, values};

/// The commit message of each round.
pub const MESSAGE: &str = "Automatic maintenance";
/// No deadline is further off, so one that seems to be was set by a wrong clock. In microseconds.
const FURTHEST_DEADLINE: i64 = 3_600_000_000;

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

/// The turns that may be writing files, each as its table's UUID and its beginning.
pub fn running_turns(connection: &mut Connection<'_>, now: i64) -> Result<Vec<(String, i64)>> {
    let running = all_rows(connection)?.into_iter().filter(|row| is_running(row, now));
    Ok(running
        .filter_map(|row| Some((row.table_uuid, row.began_at?)))
        .collect())
}

/// Begins or prolongs the turn that began at a time. Returns false if the table has another turn or a pause.
pub fn claim_turn(
    mut connection: Connection<'_>,
    table_uuid: &str,
    began_at: i64,
    now: i64,
    until: i64,
) -> Result<bool> {
    connection.lock_lake()?;
    let earlier = row_of(&mut connection, table_uuid)?;
    if earlier
        .as_ref()
        .is_some_and(|row| is_running(row, now) && row.began_at != Some(began_at))
    {
        return Ok(false);
    }
    let row = UpkeepRow {
        table_uuid: table_uuid.to_owned(),
        busy_until: until,
        began_at: Some(began_at),
        failure: earlier.and_then(|row| row.failure),
    };
    store(connection, row).map(|()| true)
}

/// Records how a turn has ended, and when the next may begin.
pub fn end_turn(mut connection: Connection<'_>, table_uuid: &str, next: i64, failure: Option<String>) -> Result<()> {
    connection.lock_lake()?;
    let row = UpkeepRow {
        table_uuid: table_uuid.to_owned(),
        busy_until: next,
        began_at: None,
        failure,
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
