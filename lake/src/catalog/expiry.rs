//! Finds the rows that an expiry may remove, and removes those that its caller has chosen.
//!
//! A removal only adds statements to a batch, which must be sent under the write lock that the rows were read under.

use super::rows::{CatalogRow, OperationRow, ViewColumnTagRow};
use super::{Batch, Connection, among, id_list, inlined, records, spent_tables};
use crate::spec::{FileId, Lifetime, ObjectId, SnapshotId, StoredPath};
use crate::{Result, values};

/// Statements stay of a size that every database parses quickly.
const IDS_PER_STATEMENT: usize = 5000;

/// The catalog tables, after `ducklake_`, whose rows go with their table.
const OF_TABLE: [&str; 13] = [
    "table",
    "column",
    "column_tag",
    "table_stats",
    "table_column_stats",
    "partition_info",
    "partition_column",
    "sort_info",
    "sort_expression",
    "inlined_data_tables",
    "schema_versions",
    "column_mapping",
    "file_variant_stats",
];

/// Those whose rows go with their data file.
const OF_DATA_FILE: [&str; 4] = [
    "data_file",
    "file_column_stats",
    "file_variant_stats",
    "file_partition_value",
];

/// The objects that own rows in other catalog tables.
#[derive(Clone, Copy, Debug)]
pub enum ObjectKind {
    Schema,
    Table,
    Macro,
}

/// One row of an object. A table has one for each name that it has had.
pub struct ObjectVersion {
    pub id: ObjectId,
    pub lifetime: Lifetime,
}

/// All rows of the objects of one kind.
pub fn object_versions(connection: &mut Connection<'_>, kind: ObjectKind) -> Result<Vec<ObjectVersion>> {
    let p = connection.prefix();
    let kind = match kind {
        ObjectKind::Schema => "schema",
        ObjectKind::Table => "table",
        ObjectKind::Macro => "macro",
    };
    let sql = format!("SELECT {kind}_id, begin_snapshot, end_snapshot FROM {p}ducklake_{kind}");
    connection.rows(sql, Vec::new(), |row| {
        Ok(ObjectVersion {
            id: row.get()?,
            lifetime: row.lifetime()?,
        })
    })
}

/// A data file or delete file that the newest snapshot does not need.
pub struct EndedFile {
    pub id: FileId,
    /// Its own id, if it is a data file.
    pub data_file: FileId,
    pub table: ObjectId,
    pub lifetime: Lifetime,
    pub path: StoredPath,
    /// Whether a user registered it.
    pub was_added: bool,
}

/// The files of a dropped table are ended with it, but one that was written beside the drop may not be.
fn has_ended(dropped_tables: &[ObjectId]) -> String {
    format!("end_snapshot IS NOT NULL OR table_id IN ({})", id_list(dropped_tables))
}

/// The data files that have ended, or belong to one of the dropped tables.
pub fn ended_data_files(connection: &mut Connection<'_>, dropped_tables: &[ObjectId]) -> Result<Vec<EndedFile>> {
    let p = connection.prefix();
    let sql = format!(
        "SELECT data_file_id, data_file_id, table_id, begin_snapshot, end_snapshot, path, path_is_relative,
                mapping_id IS NOT NULL
         FROM {p}ducklake_data_file WHERE {}",
        has_ended(dropped_tables)
    );
    ended_files(connection, sql)
}

/// The delete files that have ended, or belong to one of the dropped tables or to a data file that has ended.
pub fn ended_delete_files(connection: &mut Connection<'_>, dropped_tables: &[ObjectId]) -> Result<Vec<EndedFile>> {
    let p = connection.prefix();
    let sql = format!(
        "SELECT delete_file_id, data_file_id, table_id, begin_snapshot, end_snapshot, path, path_is_relative, 1 = 0
         FROM {p}ducklake_delete_file WHERE {}
           OR data_file_id IN (SELECT data_file_id FROM {p}ducklake_data_file WHERE end_snapshot IS NOT NULL)",
        has_ended(dropped_tables)
    );
    ended_files(connection, sql)
}

fn ended_files(connection: &mut Connection<'_>, sql: String) -> Result<Vec<EndedFile>> {
    connection.rows(sql, Vec::new(), |row| {
        Ok(EndedFile {
            id: row.get()?,
            data_file: row.get()?,
            table: row.get()?,
            lifetime: row.lifetime()?,
            path: row.path()?,
            was_added: row.get()?,
        })
    })
}

/// `table` is what follows `ducklake_`.
fn remove(connection: &Connection<'_>, batch: &mut Batch<'_>, table: &str, condition: &str) {
    let p = connection.prefix();
    batch.execute(format!("DELETE FROM {p}ducklake_{table} WHERE {condition}"), Vec::new());
}

fn remove_by_id(
    connection: &Connection<'_>,
    batch: &mut Batch<'_>,
    tables: &[&str],
    column: &str,
    ids: impl Iterator<Item = i64>,
) {
    let ids: Vec<i64> = ids.collect();
    for ids in ids.chunks(IDS_PER_STATEMENT) {
        let condition = among(column, ids.iter().copied());
        for table in tables {
            remove(connection, batch, table, &condition);
        }
    }
}

/// Removes snapshots with their log, and the notes of operations from before the oldest one that stays.
pub fn remove_snapshots(
    connection: &mut Connection<'_>,
    batch: &mut Batch<'_>,
    snapshots: &[SnapshotId],
    oldest_survivor: Option<SnapshotId>,
) -> Result<()> {
    let ids = snapshots.iter().map(|id| id.0);
    remove_by_id(connection, batch, &["snapshot", "snapshot_changes"], "snapshot_id", ids);
    let operations = OperationRow::TABLE.name;
    if connection.has_table(operations)? {
        let sql = format!("DELETE FROM {} WHERE snapshot_id < $1", connection.table(operations));
        batch.execute(sql, values![oldest_survivor]);
    }
    Ok(())
}

/// Removes data files with their statistics and partition values. Their deletions stay.
pub fn remove_data_files(connection: &Connection<'_>, batch: &mut Batch<'_>, files: &[FileId]) {
    let ids = files.iter().map(|id| id.0);
    remove_by_id(connection, batch, &OF_DATA_FILE, "data_file_id", ids);
}

/// Removes the rows of delete files.
pub fn remove_delete_files(connection: &Connection<'_>, batch: &mut Batch<'_>, files: &[FileId]) {
    let ids = files.iter().map(|id| id.0);
    remove_by_id(connection, batch, &["delete_file"], "delete_file_id", ids);
}

/// Removes the inlined deletions of some of a table's data files.
pub fn remove_inlined_deletes(
    connection: &mut Connection<'_>,
    batch: &mut Batch<'_>,
    table: ObjectId,
    files: &[FileId],
) -> Result<()> {
    let name = inlined::delete_table_name(table);
    if !connection.has_table(&name)? {
        return Ok(());
    }
    let name = connection.table(&name);
    for ids in files.chunks(IDS_PER_STATEMENT).map(id_list) {
        batch.execute(format!("DELETE FROM {name} WHERE file_id IN ({ids})"), Vec::new());
    }
    Ok(())
}

/// Removes all that describes tables, but not the rows of their files. Their inlined tables are
/// [retired](spent_tables::retire).
pub fn remove_tables(connection: &mut Connection<'_>, batch: &mut Batch<'_>, tables: &[ObjectId]) -> Result<()> {
    let p = connection.prefix();
    for ids in tables.chunks(IDS_PER_STATEMENT).map(id_list) {
        let sql = format!("SELECT table_name FROM {p}ducklake_inlined_data_tables WHERE table_id IN ({ids})");
        for name in connection.rows(sql, Vec::new(), |row| row.get::<String>())? {
            spent_tables::retire(connection, batch, &name);
        }
        let of_mappings =
            format!("mapping_id IN (SELECT mapping_id FROM {p}ducklake_column_mapping WHERE table_id IN ({ids}))");
        remove(connection, batch, "name_mapping", &of_mappings);
        let of_options = format!("scope = 'table' AND scope_id IN ({ids})");
        remove(connection, batch, "metadata", &of_options);
    }
    for table in tables {
        spent_tables::retire(connection, batch, &inlined::delete_table_name(*table));
    }
    remove_by_id(connection, batch, &OF_TABLE, "table_id", tables.iter().map(|id| id.0));
    records::forget_files_added_to(connection, batch, tables)
}

/// Removes macros with their overloads.
pub fn remove_macros(connection: &Connection<'_>, batch: &mut Batch<'_>, macros: &[ObjectId]) {
    let tables = ["macro", "macro_impl", "macro_parameters"];
    remove_by_id(connection, batch, &tables, "macro_id", macros.iter().map(|id| id.0));
}

/// Removes the options that were set for schemas.
pub fn remove_schema_options(connection: &Connection<'_>, batch: &mut Batch<'_>, schemas: &[ObjectId]) {
    for ids in schemas.chunks(IDS_PER_STATEMENT).map(id_list) {
        let of_options = format!("scope = 'schema' AND scope_id IN ({ids})");
        remove(connection, batch, "metadata", &of_options);
    }
}

/// Removes the rows of schemas, tables, views and tags that no snapshot shows, once the batch has removed its own.
///
/// Old columns and partitionings stay with their table, because they describe files and inlined rows.
pub fn remove_invisible_definitions(connection: &Connection<'_>, batch: &mut Batch<'_>) {
    let p = connection.prefix();
    let is_invisible = format!(
        "end_snapshot IS NOT NULL AND NOT EXISTS (
             SELECT 1 FROM {p}ducklake_snapshot WHERE snapshot_id >= begin_snapshot AND snapshot_id < end_snapshot)"
    );
    for table in ["schema", "table", "view", "tag", "column_tag"] {
        remove(connection, batch, table, &is_invisible);
    }
    if connection.version >= ViewColumnTagRow::TABLE.since {
        remove(connection, batch, "view_column_tag", &is_invisible);
    }
}
