//! Tags, batches, operations and added files: the rows of our own tables.

use std::collections::BTreeMap;
use std::ops::Range;

use super::{Batch, Connection, Row};
use crate::database::Value;
use crate::layout::own::{ADDED_FILES, BATCHES, OPERATIONS, TAGS};
use crate::layout::tables::Table;
use crate::model::{ObjectId, SnapshotId, StoredPath};
use crate::{Result, values};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tag {
    pub snapshot: SnapshotId,
    /// Microseconds since 1970.
    pub created: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CommittedBatch {
    pub number: i64,
    pub snapshot: SnapshotId,
}

pub type Batches = BTreeMap<String, CommittedBatch>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    Restore,
    /// Moved rows to other files, and changed none.
    Optimize,
}

impl Operation {
    pub fn name(self) -> &'static str {
        match self {
            Self::Restore => "RESTORE",
            Self::Optimize => "OPTIMIZE",
        }
    }
}

fn rows<T, C: FromIterator<T>>(
    connection: &mut Connection<'_>,
    table: Table,
    filter: &str,
    read: impl FnMut(&mut Row<'_>) -> Result<T>,
) -> Result<C> {
    let sql = format!("SELECT * FROM {}{} {filter}", connection.prefix(), table.name);
    let rows = if connection.has_table(table.name)? { connection.rows(sql, Vec::new(), read) } else { Ok(Vec::new()) };
    Ok(rows.map_err(|error| error.context(format!("Catalog table {}", table.name)))?.into_iter().collect())
}

pub fn tags(connection: &mut Connection<'_>) -> Result<BTreeMap<String, Tag>> {
    rows(connection, TAGS, "", |row| Ok((row.get()?, Tag { snapshot: row.get()?, created: row.time()? })))
}

pub fn batches(connection: &mut Connection<'_>) -> Result<Batches> {
    rows(connection, BATCHES, "", |row| Ok((row.get()?, CommittedBatch { number: row.get()?, snapshot: row.get()? })))
}

pub fn operations(connection: &mut Connection<'_>, table: ObjectId) -> Result<Vec<(SnapshotId, Operation)>> {
    let found: Vec<_> = rows(connection, OPERATIONS, &format!("WHERE table_id = {table}"), |row| {
        let (snapshot, _, name): (_, ObjectId, String) = (row.get()?, row.get()?, row.get()?);
        Ok([Operation::Restore, Operation::Optimize]
            .into_iter()
            .find(|known| known.name() == name)
            .map(|known| (snapshot, known)))
    })?;
    Ok(found.into_iter().flatten().collect())
}

/// A file that was given to `add_data_files`.
pub struct AddedFile {
    pub path: StoredPath,
    pub size: i64,
    pub row_ids: Range<i64>,
}

/// Those that the table has or has had.
pub fn added_files(connection: &mut Connection<'_>, table: ObjectId) -> Result<Vec<AddedFile>> {
    let p = connection.prefix();
    let select = |from: &str| {
        format!(
            "SELECT path, path_is_relative, file_size_bytes, row_id_start, record_count FROM {p}{from} WHERE table_id = $1"
        )
    };
    let mut sql = select("ducklake_data_file") + " AND mapping_id IS NOT NULL AND row_id_start IS NOT NULL";
    let former = select(ADDED_FILES.name);
    if connection.has_table(ADDED_FILES.name)? {
        sql += &format!(" UNION ALL {former}");
    }
    connection.rows(sql, values![table], |row| {
        let path = row.path()?;
        let size = row.get()?;
        let first: i64 = row.get()?;
        Ok(AddedFile { path, size, row_ids: first..first.saturating_add(row.get()?) })
    })
}

/// Removes the rows with the given texts in their first column, and then adds rows. The caller holds the write lock.
pub fn replace<'k>(
    connection: &mut Connection<'_>,
    batch: &mut Batch<'_>,
    table: Table,
    keys: impl Iterator<Item = &'k String>,
    rows: Vec<Vec<Value>>,
) -> Result<()> {
    let mut keys = keys.peekable();
    if keys.peek().is_none() && rows.is_empty() {
        return Ok(());
    }
    if !connection.has_table(table.name)? {
        batch.execute(table.create_sql(connection.database), Vec::new());
    }
    for key in keys {
        let sql = format!("DELETE FROM {}{} WHERE {} = $1", connection.prefix(), table.name, table.columns[0].0);
        batch.execute(sql, values![key]);
    }
    rows.into_iter().for_each(|row| batch.insert(table.name, row));
    Ok(())
}
