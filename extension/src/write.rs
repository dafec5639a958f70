//! Writers and deletions, as the adapter uses them.

use std::sync::Arc;

use lake::engine::Dialect;
use lake::error;
use lake::prune::stats::WriterStats;
use lake::spec::{ColumnId, DELETED_AT, Origin, SnapshotId, Value};
use lake::write::{InlineCells, LeafValues, Rewrite, WrittenFile};

use crate::bridge::ffi::{self, Engine, InlineRows, Text, WriteSpec};
use crate::bridge::{Outcome, guard, start_writeback};
use crate::convert::{fields, pair};
use crate::host::is_remote;
use crate::scan::PartRead;
use crate::session::{Relation, Session};

const ROWS_WORTH_WRITEBACK: usize = 16_384;

pub struct Writer(Arc<lake::write::Writer>);

pub fn texts(texts: &[Text]) -> Vec<Option<String>> {
    texts.iter().map(Text::owned).collect()
}

impl Writer {
    pub fn spec(&self) -> Outcome<WriteSpec> {
        let writer = &self.0;
        guard(|| {
            Ok(WriteSpec {
                columns: fields(&writer.columns),
                stored_columns: writer.stored_columns,
                aliases: writer.aliases.clone(),
                deletions: writer
                    .columns
                    .iter()
                    .position(|column| column.id == DELETED_AT)
                    .map_or(-1, |index| index as i64),
                partition_by: writer.partition_by.clone(),
                sort_by: writer.sort_by.iter().map(Into::into).collect(),
                cluster_by: writer
                    .clustering
                    .as_ref()
                    .map(|clustering| clustering.keys.clone())
                    .unwrap_or_default(),
                parquet_options: writer
                    .parquet_options
                    .iter()
                    .map(|(name, value)| pair(*name, value))
                    .collect(),
                row_group_rows: writer.row_group_rows,
                row_group_bytes: writer.row_group_bytes,
                file_bytes: writer.file_bytes,
                per_thread: writer.per_thread,
                inline_limit: writer.inline_limit,
                inlines_natively: writer.dialect == Dialect::DuckDb,
                sorts_inlined: writer.sorts_inlined,
                schema: writer.schema.clone(),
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
            let stats = |stats: ffi::WriterStats| WriterStats {
                path: stats.path,
                entries: stats
                    .entries
                    .into_iter()
                    .map(|entry| (entry.name, entry.value))
                    .collect(),
            };
            self.0.end_file(WrittenFile {
                path: file.path,
                size: file.size,
                footer_size: file.footer_size,
                row_count: file.row_count,
                partition_values: texts(&file.partition_values),
                stats: file.stats.into_iter().map(stats).collect(),
                columns_with_nan: file.columns_with_nan.into_iter().map(ColumnId).collect(),
                deleted: file
                    .deleted
                    .positions
                    .into_iter()
                    .zip(file.deleted.snapshots.into_iter().map(SnapshotId))
                    .collect(),
            });
            Ok(())
        })
    }

    pub fn cluster(&self, bytes: &[u8], ends: &[usize], files: &mut [i64], places: &mut [i64]) -> Outcome<()> {
        guard(|| {
            let clustering = self
                .0
                .clustering
                .as_ref()
                .ok_or_else(|| error!(Internal, "The writer does not cluster"))?;
            let keys: Vec<_> = [0]
                .iter()
                .chain(ends)
                .zip(ends)
                .map(|(start, end)| &bytes[*start..*end])
                .collect();
            for (row, keys) in keys.chunks(clustering.keys.len()).enumerate() {
                (files[row], places[row]) = clustering.locate(keys);
            }
            Ok(())
        })
    }

    pub fn offer_inline(&self, rows: Vec<InlineRows>) -> Outcome<bool> {
        guard(|| {
            let convert = |rows: InlineRows| {
                let row_count = rows.cells.len() / self.0.stored_columns;
                let mut cells = rows.cells.into_iter().map(Value::from);
                InlineCells {
                    cells: (0..self.0.stored_columns)
                        .map(|_| cells.by_ref().take(row_count).collect())
                        .collect(),
                    leaves: rows
                        .leaves
                        .iter()
                        .map(|leaf| LeafValues {
                            id: ColumnId(leaf.id),
                            values: texts(&leaf.values),
                            extremes: leaf.least.owned().zip(leaf.greatest.owned()),
                        })
                        .collect(),
                }
            };
            let offers: Vec<_> = rows.into_iter().map(convert).collect();
            let accepted = offers.iter().all(|offer| self.0.accepts(offer));
            offers
                .into_iter()
                .filter(|_| accepted)
                .for_each(|offer| self.0.inline(offer));
            Ok(accepted)
        })
    }
}

#[derive(Default)]
pub struct Marks(pub lake::transaction::Marks);

pub fn new_marks() -> Box<Marks> {
    Box::default()
}

impl Marks {
    pub fn mark(&self, parts: &[i64], positions: &[i64], fresh: &mut [u32]) -> Outcome<usize> {
        guard(|| Ok(self.0.mark(parts, positions, fresh)))
    }
}

pub struct Jobs<'a>(pub &'a [Rewrite]);

impl Jobs<'_> {
    pub fn job_count(&self) -> usize {
        self.0.len()
    }

    pub fn job_writer(&self, job: usize) -> Outcome<Box<Writer>> {
        guard(|| Ok(Box::new(Writer(self.0[job].writer.clone()))))
    }

    pub fn job_runs(&self, job: usize) -> Outcome<Vec<usize>> {
        guard(|| Ok(self.0[job].run_ends()))
    }

    pub fn job_part(&self, job: usize, part: usize) -> Outcome<Box<PartRead>> {
        guard(|| {
            let Rewrite { parts, writer } = &self.0[job];
            Ok(PartRead::new(
                writer.source.as_ref().unwrap_or(&writer.table),
                &parts[part].0,
                parts[part].1.clone(),
                0,
                Some(writer),
            ))
        })
    }
}

impl Session {
    pub fn writer(&self, engine: &Engine, relation: &Relation, updates: bool, merges: bool) -> Outcome<Box<Writer>> {
        let origin = if updates { Origin::Update } else { Origin::Insert };
        guard(|| {
            let (context, table) = (self.context(engine), relation.writable_table()?);
            if let Some(old) = &relation.succeeds {
                context.evolve(old, table)?;
            }
            let mut writer = context.writer(table, origin)?;
            // As in the official extension, the rows that a MERGE inserts always make a file.
            if merges && !updates {
                writer.inline_limit = 0;
            }
            Ok(Box::new(Writer(Arc::new(writer))))
        })
    }

    pub fn append(&self, engine: &Engine, writer: &Writer) -> Outcome<()> {
        guard(|| {
            self.context(engine).append(&writer.0);
            Ok(())
        })
    }

    pub fn delete_rows(&self, engine: &Engine, relation: &Relation, marks: &Marks) -> Outcome<()> {
        guard(|| {
            let _turn = self.calls.lock();
            self.context(engine).delete(relation.writable_table()?, &marks.0)
        })
    }
}
