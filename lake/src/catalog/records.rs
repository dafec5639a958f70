//! Tags, batches, operations and added files: the rows of our own tables.

use std::collections::BTreeMap;
use std::ops::Range;

use super::postgres::{self, Standing};
use super::rows::{AddedFileRow, BatchRow, CatalogRow, CatalogTable, OperationRow, SnapshotTagRow};
use super::{Batch, Connection, among};
use crate::spec::{FileId, ObjectId, SnapshotId, StoredPath, Value};
use crate::{Result, values};

/// What a tag's name stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tag {
    /// Expiry spares it.
    pub snapshot: SnapshotId,
    /// Microseconds since 1970.
    pub created: i64,
}

/// The last batch that an application has committed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CommittedBatch {
    /// The application's own number for it.
    pub number: i64,
    /// The newest snapshot once it was committed.
    pub snapshot: SnapshotId,
}

/// By application.
pub type Batches = BTreeMap<String, CommittedBatch>;

/// What a snapshot did to a table, where the format's log has no word for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    /// Made the table as it was at an earlier snapshot.
    Restore,
    /// Moved rows to other files, and changed none.
    Optimize,
}

impl Operation {
    /// As it is stored and shown.
    pub fn name(self) -> &'static str {
        match self {
            Self::Restore => "RESTORE",
            Self::Optimize => "OPTIMIZE",
        }
    }

    fn parse(name: &str) -> Option<Self> {
        [Self::Restore, Self::Optimize]
            .into_iter()
            .find(|known| known.name() == name)
    }
}

/// Every tag, by name.
pub fn tags(connection: &mut Connection<'_>) -> Result<BTreeMap<String, Tag>> {
    let mut tags = BTreeMap::new();
    for row in all_rows::<SnapshotTagRow>(connection)? {
        let tag = Tag {
            snapshot: row.snapshot_id,
            created: row.created_at.0,
        };
        tags.insert(row.name, tag);
    }
    Ok(tags)
}

/// The last batch of every application that has claimed one.
pub fn batches(connection: &mut Connection<'_>) -> Result<Batches> {
    let mut batches = Batches::new();
    for row in all_rows::<BatchRow>(connection)? {
        let batch = CommittedBatch {
            number: row.batch,
            snapshot: row.snapshot_id,
        };
        batches.insert(row.app, batch);
    }
    Ok(batches)
}

/// A table's operations, in no order. There are none for a role that may not read them, and unknown kinds are left out.
pub fn operations(connection: &mut Connection<'_>, table: ObjectId) -> Result<Vec<(SnapshotId, Operation)>> {
    if !may_read_notes(connection, OperationRow::TABLE)? {
        return Ok(Vec::new());
    }
    let rows: Vec<OperationRow> = select(connection, "WHERE table_id = $1", values![table])?;
    let parse = |row: &OperationRow| Some((row.snapshot_id, Operation::parse(&row.operation)?));
    Ok(rows.iter().filter_map(parse).collect())
}

/// Whether the role may record operations, which a commit otherwise leaves out.
pub fn may_note_operations(connection: &mut Connection<'_>) -> Result<bool> {
    Ok(
        match postgres::standing(connection, OperationRow::TABLE.name, "INSERT")? {
            Standing::Allowed => may_read_notes(connection, OperationRow::TABLE)?,
            Standing::Creatable => true,
            Standing::Denied | Standing::Absent => false,
        },
    )
}

/// A table that has not been created yet has no rows.
fn all_rows<R: CatalogRow>(connection: &mut Connection<'_>) -> Result<Vec<R>> {
    if !connection.has_table(R::TABLE.name)? {
        return Ok(Vec::new());
    }
    select(connection, "", Vec::new())
}

/// An error names the table, which a user would not suspect.
fn select<R: CatalogRow>(connection: &mut Connection<'_>, clauses: &str, parameters: Vec<Value>) -> Result<Vec<R>> {
    let rows = connection.select(clauses, parameters);
    rows.map_err(|error| error.context(format!("Catalog table {}", R::TABLE.name)))
}

/// A file that was given to `add_data_files`.
pub struct AddedFile {
    pub path: StoredPath,
    pub size: i64,
    /// The ids that its rows got.
    pub row_ids: Range<i64>,
}

/// The added files that a table has or has had. A role that may not read our notes gets only those with a row.
pub fn added_files(connection: &mut Connection<'_>, table: ObjectId) -> Result<Vec<AddedFile>> {
    let p = connection.prefix();
    let select = |from: &str| {
        format!(
            "SELECT path, path_is_relative, file_size_bytes, row_id_start, record_count FROM {p}{from} WHERE table_id = $1"
        )
    };
    let mut sql = select("ducklake_data_file") + " AND mapping_id IS NOT NULL AND row_id_start IS NOT NULL";
    if may_read_notes(connection, AddedFileRow::TABLE)? {
        sql += &format!(" UNION ALL {}", select(AddedFileRow::TABLE.name));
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

/// Removes the notes of added files that had these ids, unless the role may not.
pub fn forget_added_files(connection: &mut Connection<'_>, batch: &mut Batch<'_>, files: &[FileId]) -> Result<()> {
    let ids = files.iter().map(|id| id.0).collect();
    remove_added_files(connection, batch, "data_file_id", ids)
}

/// Removes the notes of all files that were added to these tables, unless the role may not.
pub(super) fn forget_files_added_to(
    connection: &mut Connection<'_>,
    batch: &mut Batch<'_>,
    tables: &[ObjectId],
) -> Result<()> {
    let ids = tables.iter().map(|id| id.0).collect();
    remove_added_files(connection, batch, "table_id", ids)
}

fn remove_added_files(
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

/// Whether one of our tables exists, and the role may read it.
pub(super) fn may_read_notes(connection: &mut Connection<'_>, table: CatalogTable) -> Result<bool> {
    Ok(postgres::standing(connection, table.name, "SELECT")? == Standing::Allowed)
}

/// Creates one of our tables, which every role that may use the catalog may use too.
pub(super) fn create_own_table(connection: &Connection<'_>, batch: &mut Batch<'_>, table: CatalogTable) {
    batch.execute(table.create_sql(connection.database, connection.version), Vec::new());
    postgres::share_table(connection, batch, table.name);
}
