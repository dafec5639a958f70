//! The data files and delete files that one table gains and loses.

use std::collections::HashSet;

use super::Planner;
use super::ids::real_row_id;
use crate::catalog::rows::{
    ColumnMappingRow, DataFileRow, DeleteFileRow, FileColumnStatsRow, FilePartitionValueRow, FileVariantStatsRow,
    NameMappingRow, ScheduledFileRow, Time,
};
use crate::catalog::writes::{CatalogEdit, Ended};
use crate::engine::Dialect;
use crate::scan::Overlay;
use crate::spec::changes::Change;
use crate::spec::*;
use crate::state::home::may_schedule;
use crate::transaction::{Changes, TableChanges};
use crate::write::StagedDeletes;

/// The full path of every file that a plan for the changes adds to the catalog.
pub fn file_paths(changes: &Changes) -> HashSet<String> {
    let mut paths = HashSet::new();
    for local in changes.tables.values() {
        let data_files = local.files.iter().map(|new| &new.file.stored);
        let delete_files = new_delete_files(local).into_iter().map(|(_, file)| &file.stored);
        for stored in data_files.chain(delete_files) {
            paths.insert(stored.path.resolve(&local.table.directory));
        }
    }
    paths
}

/// The delete files to record, each after the id of its data file.
fn new_delete_files(changes: &TableChanges) -> Vec<(FileId, &DeleteFile)> {
    let mut files = Vec::new();
    // A flush writes one for the rows that were deleted already. A later statement may have absorbed it in another.
    for new in &changes.files {
        let deletion = changes.deletions.get(&new.file.id.0);
        let successor = deletion.and_then(|deletion| deletion.staged.as_ref());
        if successor.is_none_or(|successor| successor.absorbed.is_empty()) {
            files.extend(new.file.delete_files().iter().map(|file| (new.file.id, file)));
        }
    }
    for (key, deletion) in &changes.deletions {
        if let Some(staged) = &deletion.staged {
            files.push((FileId(*key), &staged.file));
        }
    }
    files
}

fn staged_deletes(changes: &TableChanges) -> impl Iterator<Item = &StagedDeletes> {
    let deletions = changes.deletions.values();
    deletions.filter_map(|deletion| deletion.staged.as_ref())
}

/// The files that a compaction of one kind has replaced.
fn compacted(changes: &TableChanges, kind: Origin) -> Vec<&DataFile> {
    let of_kind = changes.compacted.values().filter(|replaced| replaced.origin == kind);
    of_kind.map(|replaced| &*replaced.file).collect()
}

impl Planner<'_> {
    /// `first_row_id` is the real id of the first row that the transaction added.
    pub(super) fn plan_files(&mut self, changes: &TableChanges, first_row_id: i64) {
        let table = self.ids.object(changes.table.id);
        for new in &changes.files {
            let end = changes.hides(new.file.id.0).then_some(self.snapshot);
            let file = self.add_data_file(table, new, first_row_id, end);
            for (column, stats) in &new.stats {
                if self.skips_bounds(changes.table.id, *column) {
                    self.add_file_stats(table, file, *column, &stats.without_bounds());
                } else {
                    self.add_file_stats(table, file, *column, stats);
                }
            }
        }
        if changes.files.iter().any(|new| new.origin.adds_rows()) {
            self.log.push(Change::Inserted(table));
        }
        self.add_delete_files(table, changes);
        self.retire_delete_files(table, changes);
        self.end_deleted_files(table, changes);
        if changes.deletions.values().any(|deletion| !deletion.is_inlined()) {
            self.log.push(Change::Deleted(table));
        }
        self.remove_merged_files(table, changes);
        self.end_rewritten_files(table, changes);
    }

    /// Puts the planned snapshot in the place of [`UNCOMMITTED`].
    fn real_snapshot(&self, id: SnapshotId) -> SnapshotId {
        id.min(self.snapshot)
    }

    /// Returns the file's real id.
    fn add_data_file(&mut self, table: ObjectId, new: &NewFile, first_row_id: i64, end: Option<SnapshotId>) -> FileId {
        let file = &new.file;
        let mapping_id = file.mapping.as_ref().map(|mapping| self.add_mapping(table, mapping));
        let id = self.ids.file(file.id);
        let partition = file.partition.as_deref().filter(|partition| self.can_record(partition));
        let needs_mark =
            file.record_count > SINGLE_ROW_GROUP || new.stats.iter().any(|(_, stats)| stats.extra.is_some());
        self.rows.data_files.push(DataFileRow {
            data_file_id: id,
            table_id: table,
            begin_snapshot: self.real_snapshot(file.lifetime.begin),
            end_snapshot: end,
            file_order: needs_mark.then_some(id.0),
            path: file.stored.path.text.to_string(),
            path_is_relative: file.stored.path.is_relative,
            file_format: "parquet".to_owned(),
            record_count: file.record_count,
            file_size_bytes: file.stored.size,
            footer_size: file.stored.footer_size.map(i64::from),
            row_id_start: file.row_id_start.map(|start| real_row_id(start, first_row_id)),
            partition_id: partition.map(|partition| self.ids.object(partition.partitioning)),
            encryption_key: file.stored.encryption_key.as_deref().map(str::to_owned),
            mapping_id,
            partial_max: file.partial_max,
            row_group_count: file.stored.row_group_count.map(i64::from),
        });
        if let Some(partition) = partition {
            for (partition_key_index, value) in (0..).zip(&partition.values) {
                self.rows.partition_values.push(FilePartitionValueRow {
                    data_file_id: id,
                    table_id: table,
                    partition_key_index,
                    partition_value: value.clone(),
                });
            }
        }
        id
    }

    /// A file that is recorded without its partition is only pruned less.
    fn can_record(&self, partition: &Partition) -> bool {
        // A partitioning that the transaction set and replaced again never gets an id.
        if !self.ids.is_known(partition.partitioning.0) {
            return false;
        }
        // PostgreSQL's text cannot hold NUL.
        let has_nul = || partition.values.iter().flatten().any(|value| value.contains('\0'));
        self.facts.dialect != Dialect::Postgres || !has_nul()
    }

    fn add_file_stats(&mut self, table: ObjectId, file: FileId, column: ColumnId, stats: &ColumnStats) {
        self.rows.file_column_stats.push(FileColumnStatsRow {
            data_file_id: file,
            table_id: table,
            column_id: column,
            column_size_bytes: stats.size_bytes,
            value_count: stats.value_count,
            null_count: stats.null_count,
            min_value: stats.min.clone(),
            max_value: stats.max.clone(),
            contains_nan: stats.contains_nan,
            extra_stats: stats.extra.clone(),
            min_is_exact: stats.min.as_ref().map(|_| stats.exact.min),
            max_is_exact: stats.max.as_ref().map(|_| stats.exact.max),
        });
        for leaf in &stats.shredded {
            self.rows.file_variant_stats.push(FileVariantStatsRow {
                data_file_id: file,
                table_id: table,
                column_id: column,
                variant_path: leaf.path.clone(),
                shredded_type: leaf.shredded_type.clone(),
                column_size_bytes: leaf.stats.size_bytes,
                value_count: leaf.stats.value_count,
                null_count: leaf.stats.null_count,
                min_value: leaf.stats.min.clone(),
                max_value: leaf.stats.max.clone(),
                contains_nan: leaf.stats.contains_nan,
                extra_stats: leaf.stats.extra.clone(),
            });
        }
    }

    /// Returns the mapping's real id. It gets rows only if it is new, and only once.
    fn add_mapping(&mut self, table: ObjectId, mapping: &Mapping) -> FileId {
        let is_recorded = self.ids.is_known(mapping.id.0);
        let id = self.ids.file(mapping.id);
        if !is_recorded {
            self.rows.mappings.push(ColumnMappingRow {
                mapping_id: id,
                table_id: table,
                r#type: "map_by_name".to_owned(),
            });
            self.add_mapped_fields(id, &mapping.fields, None, &mut 0);
        }
        id
    }

    /// Numbers the fields depth first, from `next_number` on.
    fn add_mapped_fields(
        &mut self,
        mapping: FileId,
        fields: &[NameMapping],
        parent: Option<i64>,
        next_number: &mut i64,
    ) {
        for field in fields {
            let number = *next_number;
            *next_number += 1;
            self.rows.mapped_fields.push(NameMappingRow {
                mapping_id: mapping,
                column_id: number,
                source_name: field.source_name.clone(),
                target_field_id: field.target,
                parent_column: parent,
                is_partition: field.is_partition,
            });
            self.add_mapped_fields(mapping, &field.children, Some(number), next_number);
        }
    }

    fn add_delete_files(&mut self, table: ObjectId, changes: &TableChanges) {
        // New delete files have no ids of their own, so they go by their paths.
        let succeeded = staged_deletes(changes).flat_map(|staged| &staged.ended);
        let succeeded: HashSet<&str> = succeeded.map(|file| &*file.stored.path.text).collect();
        for (data_file, file) in new_delete_files(changes) {
            // One from a flush still serves the older snapshots, if a later statement has written its successor.
            let is_succeeded = file.lifetime.begin != UNCOMMITTED && succeeded.contains(&*file.stored.path.text);
            let format = if file.is_vector { "puffin" } else { "parquet" };
            self.rows.delete_files.push(DeleteFileRow {
                delete_file_id: self.ids.new_file(),
                table_id: table,
                begin_snapshot: self.real_snapshot(file.lifetime.begin),
                end_snapshot: if is_succeeded {
                    Some(self.snapshot)
                } else {
                    file.lifetime.end
                },
                data_file_id: self.ids.file(data_file),
                path: file.stored.path.text.to_string(),
                path_is_relative: file.stored.path.is_relative,
                format: format.to_owned(),
                delete_count: file.count,
                file_size_bytes: file.stored.size,
                footer_size: file.stored.footer_size.map(i64::from),
                encryption_key: file.stored.encryption_key.as_deref().map(str::to_owned),
                partial_max: file.partial_max.map(|newest| self.real_snapshot(newest)),
                row_group_count: file.stored.row_group_count.map(i64::from),
            });
        }
    }

    /// A committed delete file goes if its successor holds its whole history, and otherwise stays for older snapshots.
    fn retire_delete_files(&mut self, table: ObjectId, changes: &TableChanges) {
        let absorbed = staged_deletes(changes).flat_map(|staged| &staged.absorbed);
        let absorbed: Vec<_> = absorbed.filter(|file| !file.id.is_local()).collect();
        self.remove_delete_files(table, changes, &absorbed);
        let ended = staged_deletes(changes).flat_map(|staged| &staged.ended);
        let ended: Vec<_> = ended.map(|file| file.id).filter(|id| !id.is_local()).collect();
        if !ended.is_empty() {
            self.ended.push(Ended::DeleteFiles { table, files: ended });
        }
    }

    fn remove_delete_files(&mut self, table: ObjectId, changes: &TableChanges, files: &[&DeleteFile]) {
        for file in files {
            let path = file.stored.path.resolve(&changes.table.directory);
            if may_schedule(self.facts.data_path, &path, false) {
                self.schedule_for_deletion(file.id, &path);
            }
        }
        if !files.is_empty() {
            let files = files.iter().map(|file| file.id).collect();
            self.edits.push(CatalogEdit::RemoveDeleteFiles { table, files });
        }
    }

    /// Ends the committed files of which no row is left.
    fn end_deleted_files(&mut self, table: ObjectId, changes: &TableChanges) {
        let mut files = Vec::new();
        for (key, deletion) in &changes.deletions {
            if deletion.is_whole && !FileId(*key).is_local() {
                files.push(FileId(*key));
            }
        }
        if !files.is_empty() {
            self.ended.push(Ended::DataFiles { table, files });
        }
    }

    /// A merge's output is backdated, so no snapshot needs its sources any more.
    fn remove_merged_files(&mut self, table: ObjectId, changes: &TableChanges) {
        let sources = compacted(changes, Origin::Merge);
        if sources.is_empty() {
            return;
        }
        for file in &sources {
            let path = file.stored.path.resolve(&changes.table.directory);
            let was_added = file.mapping.is_some();
            if may_schedule(self.facts.data_path, &path, was_added) {
                self.schedule_for_deletion(file.id, &path);
            }
        }
        self.remove_carried_deletions(table, changes, &sources);
        let files = sources.iter().map(|file| file.id).collect();
        self.edits.push(CatalogEdit::RemoveDataFiles { table, files });
        self.log.push(Change::Merged(table));
    }

    /// What rivals have deleted from a merge's sources is in the delete file of its output.
    fn remove_carried_deletions(&mut self, table: ObjectId, changes: &TableChanges, sources: &[&DataFile]) {
        let delete_files: Vec<_> = sources.iter().flat_map(|file| file.delete_files()).collect();
        self.remove_delete_files(table, changes, &delete_files);
        let with_inlined = sources.iter().filter(|file| !file.inlined_deletes().is_empty());
        let files: Vec<_> = with_inlined.map(|file| file.id).collect();
        if !files.is_empty() {
            let through = self.snapshot;
            self.edits
                .push(CatalogEdit::RemoveInlinedDeletes { table, files, through });
        }
    }

    /// A rewrite's output lacks the deleted rows, so older snapshots keep its sources.
    fn end_rewritten_files(&mut self, table: ObjectId, changes: &TableChanges) {
        let files: Vec<FileId> = compacted(changes, Origin::Rewrite).iter().map(|file| file.id).collect();
        if files.is_empty() {
            return;
        }
        self.ended.push(Ended::DataFiles {
            table,
            files: files.clone(),
        });
        self.ended.push(Ended::DeleteFilesOf {
            table,
            data_files: files,
        });
        self.log.push(Change::Rewritten(table));
    }

    fn schedule_for_deletion(&mut self, id: FileId, full_path: &str) {
        let path = StoredPath::under(self.facts.data_path, full_path);
        self.rows.scheduled_files.push(ScheduledFileRow {
            data_file_id: id,
            path: path.text.into(),
            path_is_relative: path.is_relative,
            schedule_start: Time(self.time),
        });
    }
}
