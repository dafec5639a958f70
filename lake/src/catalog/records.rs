//! Tags, batches and operations: the rows of our own tables.

use std::collections::BTreeMap;

use super::{Batch, Connection, Row};
use crate::database::Value;
use crate::layout::own::{BATCHES, OPERATIONS, TAGS};
use crate::layout::tables::Table;
use crate::model::{ObjectId, SnapshotId};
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
