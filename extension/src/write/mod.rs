//! Writers, as the adapter uses them.

mod form;
mod jobs;
mod rules;
mod statements;

pub use form::{FormChooser, can_inline_variants};
pub use jobs::Jobs;
pub use lake::write::form::default_dictionary_limit;

use std::sync::Arc;

use lake::bail;
use lake::engine::Dialect;
use lake::prune::stats::{LongValue, WriterStats};
use lake::spec::paths::is_remote;
use lake::spec::{ColumnId, DELETED_AT, SnapshotId, Value};
use lake::write::{InlineCells, LeafValues, WrittenFile};

use crate::bridge::ffi::{self, Engine, InlineRows, Text, WriteSpec};
use crate::bridge::{Outcome, guard, start_writeback};
use crate::catalog::schemas;
use crate::values::{fields, pair, texts};

const ROWS_WORTH_WRITEBACK: usize = 16_384;

/// Says how one stream of rows is to be stored, and collects what was.
pub struct Writer(Arc<lake::write::Writer>);

impl Writer {
    pub fn spec(&self) -> Outcome<WriteSpec> {
        guard(|| {
            let writer = &self.0;
            let deletions = writer.columns.iter().position(|column| column.id == DELETED_AT);
            let options = writer.parquet_options.iter();
            Ok(WriteSpec {
                columns: fields(&writer.columns),
                stored_columns: writer.stored_columns,
                aliases: writer.aliases.clone(),
                deletions: deletions.map_or(-1, |index| index as i64),
                partition_by: writer.partition_by.clone(),
                sort_by: writer.sort_by.iter().map(Into::into).collect(),
                cluster_by: match &writer.clustering {
                    Some(clustering) => clustering.keys.clone(),
                    None => Vec::new(),
                },
                parquet_options: options.map(|(name, value)| pair(*name, value)).collect(),
                row_group_rows: writer.row_group_rows,
                row_group_bytes: writer.row_group_bytes,
                file_bytes: writer.file_bytes,
                per_thread: writer.per_thread,
                inline_limit: writer.inline_limit,
                inlines_natively: writer.dialect == Dialect::DuckDb,
                sorts_inlined: writer.sorts_inlined,
                schema: schemas::to_host(&writer.schema),
                first_local_row_id: lake::spec::FIRST_LOCAL_ROW_ID,
            })
        })
    }

    pub fn begin_file(&self, engine: &Engine, partition_values: &[Text]) -> Outcome<ffi::OpenFile> {
        guard(|| Ok((&self.0.begin_file(engine, &texts(partition_values))?).into()))
    }

    pub fn stored_row_group(&self, path: &str, rows: usize) {
        if rows >= ROWS_WORTH_WRITEBACK && !is_remote(path) {
            start_writeback(path);
        }
    }

    pub fn end_file(&self, file: ffi::WrittenFile) -> Outcome<()> {
        guard(|| {
            let long_value = |value: ffi::LongValue| LongValue {
                column: ColumnId(value.column),
                start: value.start,
            };
            let snapshots = file.deleted.snapshots.into_iter().map(SnapshotId);
            self.0.end_file(WrittenFile {
                path: file.path,
                size: file.size,
                footer_size: file.footer_size,
                row_group_count: file.row_group_count,
                row_count: file.row_count,
                partition_values: texts(&file.partition_values),
                stats: file.stats.into_iter().map(writer_stats).collect(),
                columns_with_nan: file.columns_with_nan.into_iter().map(ColumnId).collect(),
                long_values: file.long_values.into_iter().map(long_value).collect(),
                deleted: file.deleted.positions.into_iter().zip(snapshots).collect(),
            });
            Ok(())
        })
    }

    pub fn cluster(&self, bytes: &[u8], ends: &[usize], files: &mut [i64], places: &mut [i64]) -> Outcome<()> {
        guard(|| {
            let Some(clustering) = &self.0.clustering else {
                bail!(Internal, "The writer does not cluster");
            };
            let mut keys = Vec::with_capacity(ends.len());
            let mut start = 0;
            for &end in ends {
                keys.push(&bytes[start..end]);
                start = end;
            }
            for (row, keys) in keys.chunks(clustering.keys.len()).enumerate() {
                (files[row], places[row]) = clustering.locate(keys);
            }
            Ok(())
        })
    }

    pub fn is_small(&self, rows: usize, bytes: usize) -> bool {
        self.0.is_small(rows, bytes)
    }

    pub fn offer_inline(&self, rows: Vec<InlineRows>) -> Outcome<bool> {
        guard(|| {
            let offers: Vec<_> = rows
                .into_iter()
                .map(|rows| inline_cells(rows, self.0.stored_columns))
                .collect();
            if !offers.iter().all(|offer| self.0.accepts(offer)) {
                return Ok(false);
            }
            for offer in offers {
                self.0.inline(offer);
            }
            Ok(true)
        })
    }
}

fn writer_stats(stats: ffi::WriterStats) -> WriterStats {
    let entries = stats.entries.into_iter();
    WriterStats {
        path: stats.path,
        entries: entries.map(|entry| (entry.name, entry.value)).collect(),
    }
}

fn inline_cells(rows: InlineRows, column_count: usize) -> InlineCells {
    let row_count = rows.cells.len() / column_count;
    let mut values = rows.cells.into_iter().map(Value::from);
    let mut cells = Vec::new();
    for _ in 0..column_count {
        cells.push(values.by_ref().take(row_count).collect());
    }
    let leaf = |leaf: &ffi::LeafValues| LeafValues {
        id: ColumnId(leaf.id),
        values: texts(&leaf.values),
        extremes: leaf.least.owned().zip(leaf.greatest.owned()),
    };
    InlineCells {
        cells,
        leaves: rows.leaves.iter().map(leaf).collect(),
    }
}
