//! A table's data files, with their partitions, name mappings and deletions.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::inlined::delete_table_name;
use super::{Batch, Connection, Row, id_list};
use crate::spec::*;
use crate::{Result, bail, values};

/// The snapshot at which a row ends, as our index on data files has it.
pub const END: &str = "coalesce(end_snapshot, 9223372036854775807)";

/// A condition on catalog rows. `$1` is the table's id.
#[derive(Clone, Debug)]
pub struct Condition {
    pub sql: String,
    pub parameters: Vec<Value>,
}

impl Condition {
    pub fn on(table: ObjectId) -> Self {
        Self {
            sql: "table_id = $1".to_owned(),
            parameters: values![table],
        }
    }

    /// Returns the placeholder for a value.
    pub fn bind(&mut self, value: impl Into<Value>) -> String {
        self.parameters.push(value.into());
        format!("${}", self.parameters.len())
    }

    pub fn and(mut self, sql: impl FnOnce(&mut Self) -> String) -> Self {
        let added = sql(&mut self);
        self.sql = format!("{} AND {added}", self.sql);
        self
    }

    /// Like [`Self::alive`] for a whole table, spelt so that an index passes over the files that have ended.
    pub fn all_alive(table: ObjectId, first: SnapshotId, last: SnapshotId) -> Self {
        Self::on(table).and(|c| format!("begin_snapshot <= {} AND {END} > {}", c.bind(last), c.bind(first)))
    }

    /// Keeps the data files with rows of `first` or a later snapshot, and the `listed` ones.
    pub fn inserted_since(self, first: SnapshotId, listed: &[FileId]) -> Self {
        self.and(|c| {
            let first = c.bind(first);
            let listed = id_list(listed);
            format!("(coalesce(partial_max, begin_snapshot) >= {first} OR data_file_id IN ({listed}))")
        })
    }

    /// Keeps rows that are visible in some snapshot from `first` to `last`.
    pub fn alive(self, first: SnapshotId, last: SnapshotId) -> Self {
        self.and(|c| {
            format!(
                "begin_snapshot <= {} AND (end_snapshot IS NULL OR end_snapshot > {})",
                c.bind(last),
                c.bind(first)
            )
        })
    }
}

struct MappingRow {
    mapping: FileId,
    id: i64,
    parent: Option<i64>,
    field: NameMapping,
}

/// The results of the queries for a set of files.
#[derive(Default)]
pub struct FileRows {
    files: Vec<Arc<DataFile>>,
    partition_values: Vec<(FileId, i64, Option<String>)>,
    mappings: Vec<MappingRow>,
}

fn read_stored(row: &mut Row<'_>) -> Result<StoredFile> {
    Ok(StoredFile {
        path: row.path()?,
        size: row.get()?,
        footer_size: row
            .get::<Option<i64>>()?
            .and_then(|size| size.try_into().ok())
            .filter(|size| *size > 0),
        encryption_key: row
            .get::<Option<String>>()?
            .filter(|key| !key.is_empty())
            .map(Into::into),
    })
}

const STORED: &str = "path, path_is_relative, file_size_bytes, footer_size, encryption_key";

impl FileRows {
    /// Asks for the files of `ducklake_data_file f` that meet the condition.
    pub fn query<'a>(
        &'a mut self,
        connection: &Connection<'_>,
        batch: &mut Batch<'a>,
        table: &Table,
        condition: &Condition,
    ) {
        let p = connection.prefix();
        let from = format!("FROM {p}ducklake_data_file f WHERE {}", condition.sql);
        let sql = format!(
            "SELECT data_file_id, begin_snapshot, end_snapshot, {STORED}, record_count, row_id_start, partial_max,
                    partition_id, mapping_id, file_order {from}"
        );
        let (mut partitions, mut mappings) = (HashMap::new(), HashMap::new());
        batch.collect(sql, condition.parameters.clone(), &mut self.files, move |row| {
            let id = row.get()?;
            // Partitions and mappings have only their ids until the other results are in.
            let mut read = |row: &mut Row<'_>| {
                let (lifetime, stored, record_count) = (row.lifetime()?, read_stored(row)?, row.get()?);
                let (row_id_start, partial_max) = (row.get()?, row.get()?);
                let partition = row.get::<Option<ObjectId>>()?.map(|partitioning| {
                    Arc::clone(partitions.entry(partitioning).or_insert_with(|| {
                        Arc::new(Partition {
                            partitioning,
                            values: Vec::new(),
                        })
                    }))
                });
                let mapping = row.get::<Option<FileId>>()?.map(|id| {
                    Arc::clone(
                        mappings
                            .entry(id)
                            .or_insert_with(|| Arc::new(Mapping { id, fields: Vec::new() })),
                    )
                });
                let is_ours = row.get::<Option<i64>>()?.is_some();
                Ok(DataFile {
                    id,
                    lifetime,
                    stored,
                    record_count,
                    row_id_start,
                    partial_max,
                    rows_by_snapshot: None,
                    partition,
                    mapping,
                    deletes: None,
                    is_ours,
                })
            };
            read(row)
                .map(Arc::new)
                .map_err(|error: crate::Error| error.context(format!("Data file {id}")))
        });
        if !table.storage.partitionings.is_empty() {
            let sql = format!(
                "SELECT data_file_id, partition_key_index, partition_value FROM {p}ducklake_file_partition_value
                 WHERE table_id = $1 AND data_file_id IN (SELECT data_file_id {from})"
            );
            batch.collect(sql, condition.parameters.clone(), &mut self.partition_values, |row| {
                Ok((row.get()?, row.get()?, row.get()?))
            });
        }
        query_mappings(connection, batch, table.id, &mut self.mappings);
    }

    pub fn oldest_begin(&self) -> Option<SnapshotId> {
        self.files.iter().map(|file| file.lifetime.begin).min()
    }

    /// The files in order of id.
    pub fn assemble(self, table: &Table) -> Result<Vec<Arc<DataFile>>> {
        let Self {
            mut files,
            mut partition_values,
            mappings,
        } = self;
        files.sort_by_key(|file| file.id);
        partition_values.sort_unstable_by_key(|(file, index, _)| (*file, *index));
        let mappings = assemble_mappings(mappings);
        let mut shared: HashSet<Arc<Partition>> = HashSet::new();
        for file in files
            .iter_mut()
            .filter(|file| file.mapping.is_some() || file.partition.is_some())
            .map(Arc::make_mut)
        {
            if let Some(mapping) = &mut file.mapping {
                let Some(found) = mappings.iter().find(|found| found.id == mapping.id) else {
                    bail!(
                        Damaged,
                        "Data file {} of table \"{}\" has lost its name mapping {}",
                        file.id,
                        table.name,
                        mapping.id
                    );
                };
                *mapping = found.clone();
            }
            let Some(partitioning) = file.partition.take().map(|partition| partition.partitioning) else {
                continue;
            };
            let first = partition_values.partition_point(|(id, ..)| *id < file.id);
            let rows = partition_values[first..]
                .iter_mut()
                .take_while(|(id, ..)| *id == file.id);
            let partition = Partition {
                partitioning,
                values: rows.map(|(.., value)| value.take()).collect(),
            };
            if table
                .partition_keys(partitioning)
                .is_some_and(|keys| keys.len() == partition.values.len())
            {
                let partition = shared.get(&partition).cloned().unwrap_or_else(|| Arc::new(partition));
                shared.insert(partition.clone());
                file.partition = Some(partition);
            }
        }
        Ok(files)
    }
}

fn query_mappings<'a>(
    connection: &Connection<'_>,
    batch: &mut Batch<'a>,
    table: ObjectId,
    into: &'a mut Vec<MappingRow>,
) {
    let p = connection.prefix();
    let sql = format!(
        "SELECT mapping_id, column_id, parent_column, source_name, target_field_id, is_partition FROM {p}ducklake_name_mapping
         WHERE mapping_id IN (SELECT mapping_id FROM {p}ducklake_column_mapping WHERE table_id = $1)"
    );
    batch
        .unless_empty("ducklake_name_mapping")
        .collect(sql, values![table], into, |row| {
            let (mapping, id, parent, source_name, target) =
                (row.get()?, row.get()?, row.get()?, row.get()?, row.get()?);
            let is_partition = row.get::<Option<bool>>()?.unwrap_or(false);
            Ok(MappingRow {
                mapping,
                id,
                parent,
                field: NameMapping {
                    source_name,
                    target,
                    is_partition,
                    children: Vec::new(),
                },
            })
        });
}

pub fn mappings(connection: &mut Connection<'_>, table: ObjectId) -> Result<Vec<Arc<Mapping>>> {
    let mut rows = Vec::new();
    let mut batch = Batch::default();
    query_mappings(connection, &mut batch, table, &mut rows);
    connection.run(batch)?;
    Ok(assemble_mappings(rows))
}

fn assemble_mappings(mut rows: Vec<MappingRow>) -> Vec<Arc<Mapping>> {
    fn fields(
        rows: &mut HashMap<Option<i64>, Vec<&MappingRow>>,
        parent: Option<i64>,
        depth: usize,
    ) -> Vec<NameMapping> {
        let children = rows
            .remove(&parent)
            .filter(|_| depth <= MAX_NESTING)
            .unwrap_or_default();
        children
            .into_iter()
            .map(|row| NameMapping {
                children: fields(rows, Some(row.id), depth + 1),
                ..row.field.clone()
            })
            .collect()
    }
    rows.sort_by_key(|row| (row.mapping, row.id));
    let assemble = |rows: &[MappingRow]| {
        let mut by_parent: HashMap<_, Vec<_>> = HashMap::new();
        rows.iter()
            .for_each(|row| by_parent.entry(row.parent).or_default().push(row));
        Arc::new(Mapping {
            id: rows[0].mapping,
            fields: fields(&mut by_parent, None, 0),
        })
    };
    rows.chunk_by(|left, right| left.mapping == right.mapping)
        .map(assemble)
        .collect()
}

/// The results of the queries for deletions.
#[derive(Default)]
pub struct DeleteRows {
    pub files: Vec<(FileId, DeleteFile)>,
    pub inlined: Vec<(FileId, i64, SnapshotId)>,
}

pub fn query_delete_files<'a>(
    connection: &Connection<'_>,
    batch: &mut Batch<'a>,
    condition: &Condition,
    into: &'a mut Vec<(FileId, DeleteFile)>,
) {
    let sql = format!(
        "SELECT data_file_id, delete_file_id, begin_snapshot, end_snapshot, {STORED}, format, delete_count, partial_max
         FROM {}ducklake_delete_file WHERE {}",
        connection.prefix(),
        condition.sql
    );
    batch
        .unless_empty("ducklake_delete_file")
        .collect(sql, condition.parameters.clone(), into, |row| {
            let (data_file, id, lifetime, stored) = (row.get()?, row.get()?, row.lifetime()?, read_stored(row)?);
            let is_vector = row.get::<Option<String>>()?.is_some_and(|format| format == "puffin");
            Ok((
                data_file,
                DeleteFile {
                    id,
                    lifetime,
                    stored,
                    is_vector,
                    count: row.get()?,
                    partial_max: row.get()?,
                },
            ))
        });
}

/// Asks for the inlined deletions of the snapshots in `(after, through]`.
pub fn query_inlined_deletes<'a>(
    connection: &Connection<'_>,
    batch: &mut Batch<'a>,
    table: ObjectId,
    (after, through): (SnapshotId, SnapshotId),
    into: &'a mut Vec<(FileId, i64, SnapshotId)>,
) {
    let name = connection.table(&delete_table_name(table));
    let sql = format!(
        "SELECT file_id, row_id, begin_snapshot FROM {name} WHERE begin_snapshot > $1 AND begin_snapshot <= $2"
    );
    batch.collect(sql, values![after, through], into, |row| {
        Ok((row.get()?, row.get()?, row.get()?))
    });
}

impl DeleteRows {
    pub fn by_file(mut self) -> HashMap<FileId, StoredDeletes> {
        let mut deletes: HashMap<FileId, StoredDeletes> = HashMap::new();
        self.files.sort_by_key(|(_, file)| file.id);
        self.files
            .into_iter()
            .for_each(|(id, file)| deletes.entry(id).or_default().files.push(file));
        self.inlined
            .into_iter()
            .for_each(|(id, position, snapshot)| deletes.entry(id).or_default().inlined.push((position, snapshot)));
        deletes
    }
}
