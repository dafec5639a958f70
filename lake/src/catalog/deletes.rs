//! The deletions from a table's data files: delete files, and positions that are kept in the catalog.

use std::collections::BTreeMap;

use super::condition::Condition;
use super::files::{STORED_FILE, read_stored_file};
use super::inlined::delete_table_name;
use super::{Batch, Connection, Row};
use crate::spec::{DeleteFile, FileId, ObjectId, SnapshotId, StoredDeletes};
use crate::{Result, values};

/// The result of a query for delete files, each with the id of its data file.
#[derive(Default)]
pub struct DeleteFileRows(Vec<(FileId, DeleteFile)>);

impl DeleteFileRows {
    /// Asks for the delete files that meet the condition.
    pub fn query<'a>(&'a mut self, connection: &Connection<'_>, batch: &mut Batch<'a>, condition: &Condition) {
        let p = connection.prefix();
        let sql = format!(
            "SELECT data_file_id, delete_file_id, begin_snapshot, end_snapshot, {STORED_FILE}, format, delete_count,
                    partial_max
             FROM {p}ducklake_delete_file WHERE {}",
            condition.sql
        );
        batch.unless_empty("ducklake_delete_file");
        batch.collect(sql, condition.parameters.clone(), &mut self.0, |row| {
            let data_file = row.get()?;
            let file = DeleteFile {
                id: row.get()?,
                lifetime: row.lifetime()?,
                stored: read_stored_file(row)?,
                is_vector: row.get::<Option<String>>()?.as_deref() == Some("puffin"),
                count: row.get()?,
                partial_max: row.get()?,
            };
            Ok((data_file, file))
        });
    }
}

struct InlinedDelete {
    file: FileId,
    position: i64,
    snapshot: SnapshotId,
}

impl InlinedDelete {
    fn read(row: &mut Row<'_>) -> Result<Self> {
        Ok(Self {
            file: row.get()?,
            position: row.get()?,
            snapshot: row.get()?,
        })
    }
}

/// The result of a query for inlined deletions.
#[derive(Default)]
pub struct InlinedDeleteRows(Vec<InlinedDelete>);

impl InlinedDeleteRows {
    /// Asks for the deletions after one snapshot, through another. The batch fails with `MissingTable` if the table has
    /// no catalog table for them.
    pub fn query<'a>(
        &'a mut self,
        connection: &Connection<'_>,
        batch: &mut Batch<'a>,
        table: ObjectId,
        after: SnapshotId,
        through: SnapshotId,
    ) {
        let name = connection.table(&delete_table_name(table));
        let sql = format!(
            "SELECT file_id, row_id, begin_snapshot FROM {name} WHERE begin_snapshot > $1 AND begin_snapshot <= $2"
        );
        batch.collect(sql, values![after, through], &mut self.0, InlinedDelete::read);
    }

    /// The same for all deletions after a snapshot from the data files that meet a condition.
    pub fn query_of_files<'a>(
        &'a mut self,
        connection: &Connection<'_>,
        batch: &mut Batch<'a>,
        table: ObjectId,
        files: &Condition,
        after: SnapshotId,
    ) {
        let name = connection.table(&delete_table_name(table));
        let mut files = files.clone();
        let after = files.bind(after);
        let sql = format!(
            "SELECT file_id, row_id, begin_snapshot FROM {name} WHERE begin_snapshot > {after}
             AND file_id IN (SELECT data_file_id FROM {}ducklake_data_file WHERE {})",
            connection.prefix(),
            files.sql
        );
        batch.collect(sql, files.parameters, &mut self.0, InlinedDelete::read);
    }
}

/// The deletions of each data file that has any. Its delete files are in order of id.
pub fn by_data_file(files: DeleteFileRows, inlined: InlinedDeleteRows) -> BTreeMap<FileId, StoredDeletes> {
    let mut files = files.0;
    files.sort_by_key(|(_, file)| file.id);
    let mut deletes = BTreeMap::<FileId, StoredDeletes>::new();
    for (data_file, file) in files {
        deletes.entry(data_file).or_default().files.push(file);
    }
    for row in inlined.0 {
        let of_file = deletes.entry(row.file).or_default();
        of_file.inlined.push((row.position, row.snapshot));
    }
    deletes
}
