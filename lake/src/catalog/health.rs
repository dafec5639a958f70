//! Totals for each table of a lake, in a number of queries that does not grow with its files or snapshots.

use std::collections::{HashMap, HashSet};

use super::inlined::{self, HistoryColumns};
use super::{Connection, VISIBLE};
use crate::engine::Dialect;
use crate::spec::changes::{self, Change};
use crate::spec::{ObjectId, SnapshotId};
use crate::{Result, values};

/// SQLite allows no more terms in a compound query.
const TERMS_PER_QUERY: usize = 500;

/// What the catalog holds for one table.
#[derive(Clone, Copy, Debug, Default)]
pub struct Totals {
    pub small_files: i64,
    /// Of the data and delete files that only older snapshots need.
    pub history_bytes: i64,
    /// Those that are not deleted.
    pub inlined_rows: i64,
    /// From live files.
    pub inlined_deletes: i64,
    /// The time of the last flush or compaction whose snapshot has not expired.
    pub last_maintenance: Option<i64>,
}

/// The size in bytes below which a file is small.
pub struct SmallSizes {
    pub usual: u64,
    /// For the tables that have another.
    pub own: Vec<(ObjectId, u64)>,
}

type ByTable = HashMap<ObjectId, Totals>;

/// The connection must see one state of the catalog.
pub fn totals(
    connection: &mut Connection<'_>,
    snapshot: SnapshotId,
    with_files: &[ObjectId],
    small: &SmallSizes,
) -> Result<ByTable> {
    let mut totals = ByTable::new();
    for (table, count) in small_files(connection, snapshot, small)? {
        totals.entry(table).or_default().small_files = count;
    }
    for (table, bytes) in history_bytes(connection, snapshot)? {
        totals.entry(table).or_default().history_bytes += bytes;
    }
    for (table, count) in inlined_rows(connection, snapshot)? {
        totals.entry(table).or_default().inlined_rows += count;
    }
    for (table, count) in inlined_deletes(connection, snapshot, with_files)? {
        totals.entry(table).or_default().inlined_deletes = count;
    }
    for (table, time) in maintenance_times(connection, snapshot)? {
        let last = &mut totals.entry(table).or_default().last_maintenance;
        *last = (*last).max(Some(time));
    }
    Ok(totals)
}

fn numbers(connection: &mut Connection<'_>, sql: String, snapshot: SnapshotId) -> Result<Vec<(ObjectId, i64)>> {
    connection.rows(sql, values![snapshot], |row| Ok((row.get()?, row.get()?)))
}

fn numbers_of_all(
    connection: &mut Connection<'_>,
    terms: &[String],
    snapshot: SnapshotId,
) -> Result<Vec<(ObjectId, i64)>> {
    let mut all = Vec::new();
    for some in terms.chunks(TERMS_PER_QUERY) {
        all.extend(numbers(connection, some.join(" UNION ALL "), snapshot)?);
    }
    Ok(all)
}

fn small_files(
    connection: &mut Connection<'_>,
    snapshot: SnapshotId,
    small: &SmallSizes,
) -> Result<Vec<(ObjectId, i64)>> {
    let cases = String::from_iter(
        small
            .own
            .iter()
            .map(|(table, size)| format!(" WHEN {table} THEN {size}")),
    );
    let limit = match cases.is_empty() {
        true => small.usual.to_string(),
        false => format!("CASE table_id{cases} ELSE {} END", small.usual),
    };
    let sql = format!(
        "SELECT table_id, count(*) FROM {}ducklake_data_file WHERE {VISIBLE} AND file_size_bytes < {limit} GROUP BY table_id",
        connection.prefix()
    );
    numbers(connection, sql, snapshot)
}

fn history_bytes(connection: &mut Connection<'_>, snapshot: SnapshotId) -> Result<Vec<(ObjectId, i64)>> {
    let p = connection.prefix();
    let of = |files| {
        format!(
            "SELECT table_id, CAST(sum(file_size_bytes) AS BIGINT) FROM {p}{files} WHERE end_snapshot <= $1 GROUP BY table_id"
        )
    };
    numbers_of_all(
        connection,
        &["ducklake_data_file", "ducklake_delete_file"].map(of),
        snapshot,
    )
}

fn inlined_rows(connection: &mut Connection<'_>, snapshot: SnapshotId) -> Result<Vec<(ObjectId, i64)>> {
    let p = connection.prefix();
    let HistoryColumns { begin, end, .. } = HistoryColumns::of(connection.version);
    let sql = format!(
        "SELECT table_id, table_name FROM {p}ducklake_inlined_data_tables
         WHERE table_id IN (SELECT table_id FROM {p}ducklake_table WHERE {VISIBLE})"
    );
    let tables: Vec<(ObjectId, String)> =
        connection.rows(sql, values![snapshot], |row| Ok((row.get()?, row.get()?)))?;
    let count = |(id, name): &(ObjectId, String)| {
        let table = connection.table(name);
        format!(
            "SELECT CAST({id} AS BIGINT), count(*) FROM {table} WHERE {begin} <= $1 AND ({end} IS NULL OR {end} > $1)"
        )
    };
    let terms: Vec<_> = tables.iter().map(count).collect();
    numbers_of_all(connection, &terms, snapshot)
}

/// Those of the tables that have one for inlined deletions, which no row of the format tells.
fn with_inlined_deletes(connection: &mut Connection<'_>, tables: &[ObjectId]) -> Result<Vec<ObjectId>> {
    let listing = match connection.dialect() {
        Dialect::Sqlite => Some(("SELECT name FROM sqlite_master WHERE type = 'table'", Vec::new())),
        Dialect::Postgres => Some((
            "SELECT CAST(tablename AS text) FROM pg_catalog.pg_tables WHERE schemaname = CAST($1 AS name)",
            values![connection.database.schema()],
        )),
        // Its driver answers without a query.
        Dialect::DuckDb => None,
    };
    let list = |(sql, parameters): (&str, _)| connection.rows(sql.to_owned(), parameters, |row| row.get());
    let names: Option<HashSet<String>> = listing.map(list).transpose()?.map(HashSet::from_iter);
    let mut found = Vec::new();
    for table in tables {
        let exists = match &names {
            Some(names) => names.contains(&inlined::delete_table_name(*table)),
            None => inlined::has_delete_table(connection, *table)?,
        };
        found.extend(exists.then_some(*table));
    }
    Ok(found)
}

fn inlined_deletes(
    connection: &mut Connection<'_>,
    snapshot: SnapshotId,
    tables: &[ObjectId],
) -> Result<Vec<(ObjectId, i64)>> {
    let p = connection.prefix();
    let tables = with_inlined_deletes(connection, tables)?;
    let count = |id: &ObjectId| {
        format!(
            "SELECT CAST({id} AS BIGINT), count(*) FROM {} WHERE begin_snapshot <= $1
             AND file_id IN (SELECT data_file_id FROM {p}ducklake_data_file WHERE table_id = {id} AND {VISIBLE})",
            connection.table(&inlined::delete_table_name(*id))
        )
    };
    let terms: Vec<_> = tables.iter().map(count).collect();
    numbers_of_all(connection, &terms, snapshot)
}

fn maintenance_times(connection: &mut Connection<'_>, snapshot: SnapshotId) -> Result<Vec<(ObjectId, i64)>> {
    let p = connection.prefix();
    let sql = format!(
        "SELECT changes_made, snapshot_time FROM {p}ducklake_snapshot_changes JOIN {p}ducklake_snapshot USING (snapshot_id)
         WHERE snapshot_id <= $1 AND (changes_made LIKE '%flush%' OR changes_made LIKE '%merge%'
          OR changes_made LIKE '%rewrite%' OR changes_made LIKE '%compacted%')"
    );
    let entries = connection.rows(sql, values![snapshot], |row| Ok((row.get::<String>()?, row.time()?)))?;
    let mut times = Vec::new();
    for (text, time) in entries {
        for change in changes::parse(&text) {
            if let Change::Flushed(id) | Change::Merged(id) | Change::Rewritten(id) | Change::Compacted(id) = change {
                times.push((id, time));
            }
        }
    }
    Ok(times)
}
