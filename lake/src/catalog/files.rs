//! A table's data files, with their partitions and name mappings.

use std::collections::{HashMap, HashSet};
use std::ops::RangeInclusive;
use std::sync::Arc;

use super::condition::{Condition, END};
use super::mappings::MappingRows;
use super::{Batch, Connection, Row};
use crate::spec::{DataFile, FileId, Mapping, ObjectId, Partition, SnapshotId, StoredFile, Table};
use crate::{Result, error, values};

/// The columns that [`read_stored_file`] takes.
pub(super) const STORED_FILE: &str = "path, path_is_relative, file_size_bytes, footer_size, encryption_key";

pub(super) fn read_stored_file(row: &mut Row<'_>) -> Result<StoredFile> {
    let path = row.path()?;
    let size = row.get()?;
    let footer_size: Option<i64> = row.get()?;
    let encryption_key: Option<String> = row.get()?;
    Ok(StoredFile {
        path,
        size,
        row_group_count: None,
        footer_size: footer_size
            .and_then(|size| size.try_into().ok())
            .filter(|size| *size > 0),
        encryption_key: encryption_key.filter(|key| !key.is_empty()).map(Into::into),
    })
}

struct PartitionValue {
    file: FileId,
    key_index: i64,
    value: Option<String>,
}

/// Partitions and mappings of which only the ids are known, until the other results are in. Files share them.
#[derive(Default)]
struct Placeholders {
    partitions: HashMap<ObjectId, Arc<Partition>>,
    mappings: HashMap<FileId, Arc<Mapping>>,
}

impl Placeholders {
    fn partition(&mut self, partitioning: ObjectId) -> Arc<Partition> {
        let empty = || {
            Arc::new(Partition {
                partitioning,
                values: Vec::new(),
            })
        };
        self.partitions.entry(partitioning).or_insert_with(empty).clone()
    }

    fn mapping(&mut self, id: FileId) -> Arc<Mapping> {
        let empty = || Arc::new(Mapping { id, fields: Vec::new() });
        self.mappings.entry(id).or_insert_with(empty).clone()
    }
}

fn read_data_file(id: FileId, row: &mut Row<'_>, placeholders: &mut Placeholders) -> Result<DataFile> {
    let lifetime = row.lifetime()?;
    let stored = read_stored_file(row)?;
    let record_count = row.get()?;
    let row_id_start = row.get()?;
    let partial_max = row.get()?;
    let partitioning: Option<ObjectId> = row.get()?;
    let mapping: Option<FileId> = row.get()?;
    let file_order: Option<i64> = row.get()?;
    Ok(DataFile {
        id,
        lifetime,
        stored,
        record_count,
        row_id_start,
        partial_max,
        rows_by_snapshot: None,
        partition: partitioning.map(|id| placeholders.partition(id)),
        mapping: mapping.map(|id| placeholders.mapping(id)),
        deletes: None,
        is_ours: file_order.is_some(),
    })
}

/// The results of the queries for a set of data files.
#[derive(Default)]
pub struct FileRows {
    files: Vec<Arc<DataFile>>,
    partition_values: Vec<PartitionValue>,
    mappings: MappingRows,
}

impl FileRows {
    /// Asks for the data files that meet the condition. The batch must see one state of the catalog.
    pub fn query<'a>(
        &'a mut self,
        connection: &Connection<'_>,
        batch: &mut Batch<'a>,
        table: &Table,
        condition: &Condition,
    ) {
        let p = connection.prefix();
        // A condition may refer to the file as `f`.
        let from = format!("FROM {p}ducklake_data_file f WHERE {}", condition.sql);
        let sql = format!(
            "SELECT data_file_id, begin_snapshot, end_snapshot, {STORED_FILE}, record_count, row_id_start, partial_max,
                    partition_id, mapping_id, file_order {from}"
        );
        let mut placeholders = Placeholders::default();
        batch.collect(sql, condition.parameters.clone(), &mut self.files, move |row| {
            let id = row.get()?;
            match read_data_file(id, row, &mut placeholders) {
                Ok(file) => Ok(Arc::new(file)),
                Err(error) => Err(error.context(format!("Data file {id}"))),
            }
        });
        if !table.storage.partitionings.is_empty() {
            let sql = format!(
                "SELECT data_file_id, partition_key_index, partition_value FROM {p}ducklake_file_partition_value
                 WHERE table_id = $1 AND data_file_id IN (SELECT data_file_id {from})"
            );
            batch.collect(sql, condition.parameters.clone(), &mut self.partition_values, |row| {
                Ok(PartitionValue {
                    file: row.get()?,
                    key_index: row.get()?,
                    value: row.get()?,
                })
            });
        }
        self.mappings.query(connection, batch, table.id);
    }

    /// The first snapshot in which one of the files is visible.
    pub fn oldest_begin(&self) -> Option<SnapshotId> {
        self.files.iter().map(|file| file.lifetime.begin).min()
    }

    /// The files in order of id, without their deletions. It fails with `Damaged` if one has lost its name mapping.
    pub fn assemble(self, table: &Table) -> Result<Vec<Arc<DataFile>>> {
        let mut files = self.files;
        files.sort_by_key(|file| file.id);
        let mappings = self.mappings.assemble();
        let mut partitions = Partitions::new(self.partition_values);
        for file in &mut files {
            if file.mapping.is_none() && file.partition.is_none() {
                continue;
            }
            let file = Arc::make_mut(file);
            if let Some(placeholder) = &file.mapping {
                let found = mappings.iter().find(|mapping| mapping.id == placeholder.id);
                let found = found.ok_or_else(|| {
                    error!(
                        Damaged,
                        "Data file {} of table \"{}\" has lost its name mapping {}",
                        file.id,
                        table.name,
                        placeholder.id
                    )
                })?;
                file.mapping = Some(found.clone());
            }
            if let Some(placeholder) = &file.partition {
                file.partition = partitions.take(table, file.id, placeholder.partitioning);
            }
        }
        Ok(files)
    }
}

/// Gives files their partitions, of which each exists once.
struct Partitions {
    /// In order of file and key.
    values: Vec<PartitionValue>,
    shared: HashSet<Arc<Partition>>,
}

impl Partitions {
    fn new(mut values: Vec<PartitionValue>) -> Self {
        values.sort_unstable_by_key(|row| (row.file, row.key_index));
        Self {
            values,
            shared: HashSet::new(),
        }
    }

    /// `None` if the file's values do not fit its partitioning, which only costs pruning.
    fn take(&mut self, table: &Table, file: FileId, partitioning: ObjectId) -> Option<Arc<Partition>> {
        let first = self.values.partition_point(|row| row.file < file);
        let rows = self.values[first..].iter_mut().take_while(|row| row.file == file);
        let partition = Partition {
            partitioning,
            values: rows.map(|row| row.value.take()).collect(),
        };
        if table.partition_keys(partitioning)?.len() != partition.values.len() {
            return None;
        }
        if let Some(known) = self.shared.get(&partition) {
            return Some(known.clone());
        }
        let partition = Arc::new(partition);
        self.shared.insert(partition.clone());
        Some(partition)
    }
}

/// A data file, and the first snapshot without it.
#[derive(Clone, Copy, Debug)]
pub struct FileEnd {
    pub file: FileId,
    pub end: SnapshotId,
}

/// Asks for the table's data files that ended after one snapshot, through another.
pub fn query_ends<'a>(
    connection: &Connection<'_>,
    batch: &mut Batch<'a>,
    table: ObjectId,
    after: SnapshotId,
    through: SnapshotId,
    into: &'a mut Vec<FileEnd>,
) {
    let p = connection.prefix();
    let sql = format!(
        "SELECT data_file_id, end_snapshot FROM {p}ducklake_data_file
         WHERE table_id = $1 AND {END} > $2 AND {END} <= $3"
    );
    batch.collect(sql, values![table, after, through], into, |row| {
        Ok(FileEnd {
            file: row.get()?,
            end: row.get()?,
        })
    });
}

/// The ids in a range that have a row among the table's data files, visible or not, in order.
pub fn registered_ids(
    connection: &mut Connection<'_>,
    table: ObjectId,
    range: RangeInclusive<FileId>,
) -> Result<Vec<FileId>> {
    let p = connection.prefix();
    let condition = Condition::of_files_between(table, range);
    let sql = format!("SELECT data_file_id FROM {p}ducklake_data_file WHERE {}", condition.sql);
    let mut ids: Vec<FileId> = connection.rows(sql, condition.parameters, |row| row.get())?;
    ids.sort();
    Ok(ids)
}
