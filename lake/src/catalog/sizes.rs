//! How many files each table has, and how large they are.

use std::collections::HashMap;

use super::{Batch, Connection, VISIBLE};
use crate::spec::{ObjectId, SnapshotId};
use crate::{Result, values};

/// The live files of one kind in a table.
#[derive(Clone, Copy, Debug, Default)]
pub struct FileTotals {
    /// How many files there are.
    pub count: i64,
    /// Their sizes together.
    pub bytes: i64,
    /// The rows that data files hold, deleted or not, or that delete files delete.
    pub rows: i64,
}

/// The live files of a table.
#[derive(Clone, Copy, Debug, Default)]
pub struct TableSize {
    /// Its data files.
    pub data: FileTotals,
    /// The delete files of those.
    pub deletes: FileTotals,
}

/// The size of each table that has files at a snapshot.
pub fn of_tables(connection: &mut Connection<'_>, snapshot: SnapshotId) -> Result<HashMap<ObjectId, TableSize>> {
    let p = connection.prefix();
    let sql = format!(
        "SELECT 'data', table_id, count(*), CAST(sum(file_size_bytes) AS BIGINT), CAST(sum(record_count) AS BIGINT)
         FROM {p}ducklake_data_file WHERE {VISIBLE} GROUP BY table_id
         UNION ALL
         SELECT 'delete', table_id, count(*), CAST(sum(file_size_bytes) AS BIGINT), CAST(sum(delete_count) AS BIGINT)
         FROM {p}ducklake_delete_file WHERE {VISIBLE}
          AND data_file_id IN (SELECT data_file_id FROM {p}ducklake_data_file WHERE {VISIBLE}) GROUP BY table_id"
    );
    let mut sizes = HashMap::<ObjectId, TableSize>::new();
    let mut batch = Batch::default();
    batch.query(sql, values![snapshot], |row| {
        let kind: String = row.get()?;
        let size = sizes.entry(row.get()?).or_default();
        let totals = FileTotals {
            count: row.get()?,
            bytes: row.get()?,
            rows: row.get()?,
        };
        if kind == "data" {
            size.data = totals;
        } else {
            size.deletes = totals;
        }
        Ok(())
    });
    connection.run(batch)?;
    Ok(sizes)
}

/// How many data files one table has at a snapshot.
pub fn file_count(connection: &mut Connection<'_>, table: ObjectId, snapshot: SnapshotId) -> Result<usize> {
    let p = connection.prefix();
    let sql = format!("SELECT count(*) FROM {p}ducklake_data_file WHERE {VISIBLE} AND table_id = $2");
    let counts: Vec<i64> = connection.rows(sql, values![snapshot, table], |row| row.get())?;
    Ok(counts.iter().sum::<i64>() as usize)
}
