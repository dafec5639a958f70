//! Names the data files that a writer's engine begins, and records those that it has closed.

use std::sync::Arc;

use super::Writer;
use crate::Result;
use crate::engine::{Engine, OpenFile};
use crate::prune::stats::{self, LongValue, WriterStats};
use crate::spec::{
    ColumnId, ColumnStats, DataFile, Deletes, Lifetime, NewFile, Origin, Partition, PartitionKey, ROW_ID, SNAPSHOT_ID,
    SnapshotId, StoredFile, StoredPath, UNCOMMITTED, directory_names, file_names, paths,
};

/// What the engine reports about a file that it has closed.
pub struct WrittenFile {
    /// As [`Writer::begin_file`] gave it.
    pub path: String,
    /// In bytes.
    pub size: i64,
    /// In bytes, without the file's last eight.
    pub footer_size: u32,
    /// At least one.
    pub row_group_count: u32,
    /// Those in `deleted` count too.
    pub row_count: i64,
    /// The text form of each of [`Writer::partition_by`], which all of its rows share.
    pub partition_values: Vec<Option<String>>,
    /// A leaf without a report gets no statistics. Those of the internal columns are needed, if it has such columns.
    pub stats: Vec<WriterStats>,
    /// The leaves in which the engine saw a NaN, since the Parquet writer's report covers only the last row group.
    pub columns_with_nan: Vec<ColumnId>,
    /// Of all row groups. Without any, the reported bounds are taken for values.
    pub long_values: Vec<LongValue>,
    /// The positions at which [`DELETED_AT`](crate::spec::DELETED_AT) was not NULL.
    pub deleted: Deletes,
}

impl Writer {
    /// Names the next file, and prepares its directory. From now on the file is removed unless the transaction commits it.
    pub fn begin_file(&self, engine: &dyn Engine, partition_values: &[Option<String>]) -> Result<OpenFile> {
        let directory = match (&self.destination, &self.partitioning) {
            (Some((_, directory)), _) => directory.clone(),
            (None, Some(partitioning)) => self.partition_directory(&partitioning.keys, partition_values),
            (None, None) => String::new(),
        };
        let name = file_names::new_data_file(engine.new_uuid(), self.mark);
        let stored = StoredFile {
            path: StoredPath::relative(directory + &name),
            encryption_key: self.encryption_key.clone(),
            ..StoredFile::default()
        };
        let open = OpenFile::new(&self.table.directory, &stored)?;
        self.pending.announce(engine, &open.path)?;
        Ok(open)
    }

    /// Below the table's directory. It is empty if partitions get none of their own.
    pub(crate) fn partition_directory(&self, keys: &[PartitionKey], values: &[Option<String>]) -> String {
        if !self.partition_directories {
            return String::new();
        }
        let names = directory_names(keys, &self.row_columns);
        let named_values: Vec<_> = names.into_iter().zip(values.iter().cloned()).collect();
        paths::partition_directory(&named_values)
    }

    /// Records a file that is complete. Files get their row ids in the order of these calls.
    pub fn end_file(&self, written: WrittenFile) {
        let mut stats = self.column_stats(&written);
        let row_ids = take_bounds(&mut stats, ROW_ID);
        let snapshots = take_bounds(&mut stats, SNAPSHOT_ID);
        let file = DataFile {
            lifetime: Lifetime {
                begin: snapshots.map_or(UNCOMMITTED, |(oldest, _)| SnapshotId(oldest)),
                end: None,
            },
            stored: StoredFile {
                path: StoredPath::under(&self.table.directory, &written.path),
                size: written.size,
                footer_size: Some(written.footer_size),
                row_group_count: Some(written.row_group_count),
                encryption_key: self.encryption_key.clone(),
            },
            record_count: written.row_count,
            row_id_start: self.first_of_consecutive(row_ids, &written),
            partial_max: snapshots.map(|(_, newest)| SnapshotId(newest)),
            partition: self.partition_with(written.partition_values),
            is_ours: true,
            ..DataFile::default()
        };
        let new = NewFile {
            file: Arc::new(file),
            origin: self.origin,
            stats,
            deleted: written.deleted,
        };
        self.output.lock().files.push(new);
    }

    fn column_stats(&self, written: &WrittenFile) -> Vec<(ColumnId, ColumnStats)> {
        let columns = &self.columns[..self.stored_columns];
        let mut all = stats::from_writer(columns, &written.stats, &written.long_values);
        for (id, stats) in &mut all {
            let has_nan = written.columns_with_nan.contains(id);
            if has_nan || stats.contains_nan.is_some() {
                stats.contains_nan = Some(has_nan);
            }
        }
        all
    }

    /// The official extension's merge takes a file with a first row id to have consecutive ones.
    fn first_of_consecutive(&self, row_ids: Option<(i64, i64)>, written: &WrittenFile) -> Option<i64> {
        let (lowest, highest) = row_ids?;
        let is_in_order = self.origin == Origin::Flush && self.sort_by.is_empty() && written.deleted.is_empty();
        (is_in_order && highest - lowest + 1 == written.row_count).then_some(lowest)
    }

    fn partition_with(&self, values: Vec<Option<String>>) -> Option<Arc<Partition>> {
        if let Some((partition, _)) = &self.destination {
            return partition.clone();
        }
        let partitioning = self.partitioning.as_ref()?.id;
        Some(Arc::new(Partition { partitioning, values }))
    }
}

/// Removes the statistics of an internal column, which the catalog does not store, and returns its least and greatest value.
fn take_bounds(stats: &mut Vec<(ColumnId, ColumnStats)>, column: ColumnId) -> Option<(i64, i64)> {
    let index = stats.iter().position(|(id, _)| *id == column)?;
    let (_, taken) = stats.remove(index);
    Some((taken.min?.parse().ok()?, taken.max?.parse().ok()?))
}
