//! Writes the rows for new, ended and replaced files.

use std::collections::HashSet;

use super::attempt::{Attempt, real_row_id};
use crate::catalog::among;
use crate::engine::Dialect;
use crate::scan::Overlay;
use crate::spec::Value::{self, Null};
use crate::spec::changes::Change;
use crate::spec::text::time;
use crate::spec::*;
use crate::transaction::{Changes, TableChanges};
use crate::values;

/// The delete files to record, each with its data file.
fn delete_files(changes: &TableChanges) -> impl Iterator<Item = (FileId, &DeleteFile)> {
    let is_superseded = |new: &NewFile| {
        changes.deletions.get(&new.file.id.0).is_some_and(|deletion| {
            deletion
                .staged
                .as_ref()
                .is_some_and(|staged| !staged.absorbed.is_empty())
        })
    };
    let flushed = changes.files.iter().filter(move |new| !is_superseded(new));
    let staged = changes
        .deletions
        .iter()
        .filter_map(|(key, deletion)| Some((FileId(*key), &deletion.staged.as_ref()?.file)));
    flushed
        .flat_map(|new| new.file.delete_files().iter().map(|file| (new.file.id, file)))
        .chain(staged)
}

/// Every file that the commit refers to.
pub fn paths(changes: &Changes) -> HashSet<String> {
    let of_table = |changes: &TableChanges| {
        let stored = changes
            .files
            .iter()
            .map(|new| &new.file.stored)
            .chain(delete_files(changes).map(|(_, file)| &file.stored));
        stored
            .map(|stored| stored.path.resolve(&changes.table.directory))
            .collect::<Vec<_>>()
    };
    changes.tables.values().flat_map(|table| of_table(table)).collect()
}

fn stats_fields(stats: &ColumnStats) -> Vec<Value> {
    values![
        stats.size_bytes,
        stats.value_count,
        stats.null_count,
        stats.min.as_ref(),
        stats.max.as_ref(),
        stats.contains_nan,
        stats.extra.as_ref()
    ]
}

impl Attempt {
    pub(super) fn write_files(&mut self, changes: &TableChanges, first_row_id: i64, data_path: &str) {
        let table = self.object_id(changes.table.id);
        for new in &changes.files {
            self.write_data_file(table, new, first_row_id, changes.hides(new.file.id.0));
        }
        let staged = || {
            changes
                .deletions
                .values()
                .filter_map(|deletion| deletion.staged.as_ref())
        };
        for (data_file, file) in delete_files(changes) {
            let is_ended = file.lifetime.begin != UNCOMMITTED
                && staged().any(|staged| staged.ended.iter().any(|ended| ended.stored == file.stored));
            self.write_delete_file(table, data_file, file, is_ended);
        }

        let committed = |file: &&DeleteFile| !file.id.is_local();
        let absorbed: Vec<_> = staged()
            .flat_map(|staged| &staged.absorbed)
            .filter(committed)
            .map(|file| (file.id, &file.stored, false))
            .collect();
        self.retire(&changes.table, data_path, &["delete_file"], "delete_file_id", &absorbed);
        self.end_where(
            table,
            "delete_file",
            "delete_file_id",
            staged()
                .flat_map(|staged| &staged.ended)
                .filter(committed)
                .map(|file| file.id),
        );
        let whole = changes
            .deletions
            .iter()
            .filter(|(_, deletion)| deletion.is_whole)
            .map(|(key, _)| FileId(*key));
        self.end_where(table, "data_file", "data_file_id", whole.filter(|id| !id.is_local()));
        if changes.deletions.values().any(|deletion| !deletion.is_inlined()) {
            self.log.push(Change::Deleted(table));
        }

        let sources = |wanted| {
            changes
                .compacted
                .values()
                .filter(move |(_, origin)| *origin == wanted)
                .map(|(file, _)| file)
        };
        let merged: Vec<_> = sources(Origin::Merge)
            .map(|file| (file.id, &file.stored, file.mapping.is_some()))
            .collect();
        self.retire(
            &changes.table,
            data_path,
            &[
                "data_file",
                "file_column_stats",
                "file_variant_stats",
                "file_partition_value",
            ],
            "data_file_id",
            &merged,
        );
        for catalog_table in ["data_file", "delete_file"] {
            self.end_where(
                table,
                catalog_table,
                "data_file_id",
                sources(Origin::Rewrite).map(|file| file.id),
            );
        }
        self.log
            .extend(sources(Origin::Merge).next().map(|_| Change::Merged(table)));
        self.log
            .extend(sources(Origin::Rewrite).next().map(|_| Change::Rewritten(table)));
        self.log.extend(
            changes
                .files
                .iter()
                .any(|new| new.origin.adds_rows())
                .then_some(Change::Inserted(table)),
        );
    }

    fn end_where(&mut self, table: ObjectId, catalog_table: &str, column: &str, ids: impl Iterator<Item = FileId>) {
        let ids: Vec<_> = ids.map(|id| id.0).collect();
        if !ids.is_empty() {
            self.end(
                catalog_table,
                &format!("table_id = $2 AND {}", among(column, ids)),
                table,
            );
        }
    }

    /// Removes the rows of files whose contents live on in others, and schedules the files for deletion. Each
    /// comes with whether a user added it.
    fn retire(
        &mut self,
        table: &Table,
        data_path: &str,
        catalog_tables: &[&str],
        column: &str,
        files: &[(FileId, &StoredFile, bool)],
    ) {
        for catalog_table in catalog_tables.iter().filter(|_| !files.is_empty()) {
            self.remove(
                catalog_table,
                &format!(
                    "table_id = {} AND {}",
                    table.id,
                    among(column, files.iter().map(|(id, ..)| id.0))
                ),
            );
        }
        let now = time::to_text(self.snapshot.time);
        for (id, stored, was_added) in files {
            let full_path = stored.path.resolve(&table.directory);
            if crate::state::home::may_schedule(data_path, &full_path, *was_added) {
                let path = StoredPath::under(data_path, &full_path);
                let row = values![*id, &*path.text, path.is_relative, &now];
                self.batch.insert("ducklake_files_scheduled_for_deletion", row);
            }
        }
    }

    fn write_data_file(&mut self, table: ObjectId, new: &NewFile, first_row_id: i64, is_ended: bool) {
        let file = &new.file;
        let mapping = file.mapping.as_ref().map(|mapping| self.write_mapping(table, mapping));
        let id = self.file_id(file.id);
        // A partitioning that this transaction set and replaced again is never recorded.
        let partition = file
            .partition
            .as_ref()
            .filter(|partition| self.has_real_id(partition.partitioning.0));
        // PostgreSQL's text cannot hold NUL. A file without a partition is only pruned less.
        let can_store = |value: &String| self.dialect != Dialect::Postgres || !value.contains('\0');
        let partition = partition.filter(|partition| partition.values.iter().flatten().all(can_store));
        let partitioning = partition.map(|partition| self.object_id(partition.partitioning));
        let StoredFile {
            path,
            size,
            footer_size,
            encryption_key,
        } = &file.stored;
        let row = values![
            id,
            table,
            self.real_snapshot(file.lifetime.begin),
            is_ended.then_some(self.snapshot.id),
            (file.record_count > SINGLE_ROW_GROUP || new.stats.iter().any(|(_, stats)| stats.extra.is_some()))
                .then_some(id),
            &*path.text,
            path.is_relative,
            "parquet",
            file.record_count,
            *size,
            footer_size.map(i64::from),
            file.row_id_start.map(|start| real_row_id(start, first_row_id)),
            partitioning,
            encryption_key.as_deref(),
            mapping,
            file.partial_max,
        ];
        self.batch.insert("ducklake_data_file", row);
        for (value, index) in partition.into_iter().flat_map(|partition| &partition.values).zip(0..) {
            self.batch.insert(
                "ducklake_file_partition_value",
                values![id, table, index, value.as_ref()],
            );
        }
        for (column, stats) in &new.stats {
            self.batch.insert(
                "ducklake_file_column_stats",
                [values![id, table, *column], stats_fields(stats)].concat(),
            );
            for leaf in &stats.shredded {
                self.batch.insert(
                    "ducklake_file_variant_stats",
                    [
                        values![id, table, *column, &leaf.path, &leaf.shredded_type],
                        stats_fields(&leaf.stats),
                    ]
                    .concat(),
                );
            }
        }
    }

    fn write_mapping(&mut self, table: ObjectId, mapping: &Mapping) -> FileId {
        fn add(attempt: &mut Attempt, mapping: FileId, fields: &[NameMapping], parent: Option<i64>, next: &mut i64) {
            for field in fields {
                let id = std::mem::replace(next, *next + 1);
                attempt.batch.insert(
                    "ducklake_name_mapping",
                    values![
                        mapping,
                        id,
                        &field.source_name,
                        field.target,
                        parent,
                        field.is_partition
                    ],
                );
                add(attempt, mapping, &field.children, Some(id), next);
            }
        }
        let is_written = self.has_real_id(mapping.id.0);
        let id = self.file_id(mapping.id);
        if !is_written {
            self.batch
                .insert("ducklake_column_mapping", values![id, table, "map_by_name"]);
            add(self, id, &mapping.fields, None, &mut 0);
        }
        id
    }

    fn write_delete_file(&mut self, table: ObjectId, data_file: FileId, file: &DeleteFile, is_ended: bool) {
        let StoredFile {
            path,
            size,
            footer_size,
            encryption_key,
        } = &file.stored;
        let row = values![
            self.new_file_id(),
            table,
            self.real_snapshot(file.lifetime.begin),
            if is_ended {
                self.snapshot.id.into()
            } else {
                file.lifetime.end.map_or(Null, Value::from)
            },
            self.file_id(data_file),
            &*path.text,
            path.is_relative,
            if file.is_vector { "puffin" } else { "parquet" },
            file.count,
            *size,
            footer_size.map(i64::from),
            encryption_key.as_deref(),
            file.partial_max.map(|newest| self.real_snapshot(newest)),
        ];
        self.batch.insert("ducklake_delete_file", row);
    }
}
