//! Tags, batches, operations and added files: the rows of our own tables.

use std::collections::BTreeMap;
use std::ops::Range;

use super::postgres::{self, Standing};
use super::rows::{AddedFileRow, BatchRow, CatalogRow, CatalogTable, OperationRow, SnapshotTagRow};
use super::{Batch, Connection, Row, among};
use crate::spec::{ObjectId, SnapshotId, StoredPath};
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
    table: CatalogTable,
    read: impl FnMut(&mut Row<'_>) -> Result<T>,
) -> Result<C> {
    let sql = format!("SELECT * FROM {}{}", connection.prefix(), table.name);
    let rows = if connection.has_table(table.name)? {
        connection.rows(sql, Vec::new(), read)
    } else {
        Ok(Vec::new())
    };
    Ok(rows
        .map_err(|error| error.context(format!("Catalog table {}", table.name)))?
        .into_iter()
        .collect())
}

pub fn tags(connection: &mut Connection<'_>) -> Result<BTreeMap<String, Tag>> {
    rows(connection, SnapshotTagRow::TABLE, |row| {
        Ok((
            row.get()?,
            Tag {
                snapshot: row.get()?,
                created: row.time()?,
            },
        ))
    })
}

pub fn batches(connection: &mut Connection<'_>) -> Result<Batches> {
    rows(connection, BatchRow::TABLE, |row| {
        Ok((
            row.get()?,
            CommittedBatch {
                number: row.get()?,
                snapshot: row.get()?,
            },
        ))
    })
}

pub fn operations(connection: &mut Connection<'_>, table: ObjectId) -> Result<Vec<(SnapshotId, Operation)>> {
    if !may_read_notes(connection, OperationRow::TABLE)? {
        return Ok(Vec::new());
    }
    let sql = format!(
        "SELECT * FROM {} WHERE table_id = $1",
        connection.table(OperationRow::TABLE.name)
    );
    let found = connection.rows(sql, values![table], |row| {
        let (snapshot, _, name): (_, ObjectId, String) = (row.get()?, row.get()?, row.get()?);
        Ok([Operation::Restore, Operation::Optimize]
            .into_iter()
            .find(|known| known.name() == name)
            .map(|known| (snapshot, known)))
    });
    let found = found.map_err(|error| error.context(format!("Catalog table {}", OperationRow::TABLE.name)))?;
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
    let former = select(AddedFileRow::TABLE.name);
    if may_read_notes(connection, AddedFileRow::TABLE)? {
        sql += &format!(" UNION ALL {former}");
    }
    connection.rows(sql, values![table], |row| {
        let path = row.path()?;
        let size = row.get()?;
        let first: i64 = row.get()?;
        Ok(AddedFile {
            path,
            size,
            row_ids: first..first.saturating_add(row.get()?),
        })
    })
}

/// Removes the notes of added files that have one of the `ids` in a column.
pub fn forget_added_files(
    connection: &mut Connection<'_>,
    batch: &mut Batch<'_>,
    column: &str,
    ids: Vec<i64>,
) -> Result<()> {
    if !ids.is_empty() && postgres::standing(connection, AddedFileRow::TABLE.name, "DELETE")? == Standing::Allowed {
        let sql = format!(
            "DELETE FROM {}{} WHERE {}",
            connection.prefix(),
            AddedFileRow::TABLE.name,
            among(column, ids)
        );
        batch.execute(sql, Vec::new());
    }
    Ok(())
}

fn may_read_notes(connection: &mut Connection<'_>, table: CatalogTable) -> Result<bool> {
    Ok(postgres::standing(connection, table.name, "SELECT")? == Standing::Allowed)
}

/// Creates one of our tables, which every role that may use the catalog may use too.
pub(super) fn create_own_table(connection: &Connection<'_>, batch: &mut Batch<'_>, table: CatalogTable) {
    batch.execute(table.create_sql(connection.database, connection.version), Vec::new());
    postgres::share_table(connection, batch, table.name);
}
