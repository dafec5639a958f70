//! Stores a stream of rows as a writer says: inlined, or sorted and partitioned into files.

use std::collections::BTreeMap;
use std::sync::Arc;

use lake::Result;
use lake::prune::stats::WriterStats;
use lake::scan::PartRead;
use lake::spec::{Column, DELETED_AT, Deletes, Origin, ROW_ID, SnapshotId, quote};
use lake::write::{InlineCells, LeafValues, Rewrite, RowCopier, Writer, WrittenFile};

use super::MemoryEngine;
use super::evaluator::column_name;
use super::reader::file_column;
use super::storage::{BYTES_PER_ROW, Contents, FOOTER_BYTES, StoredRows};
use crate::cell::{Cell, Row};

/// The index in the stream of the column that an expression names.
fn index_of(writer: &Writer, expression: &str) -> usize {
    let index = writer.aliases.iter().position(|alias| alias == column_name(expression));
    index.unwrap_or_else(|| panic!("{expression} is not among {:?}", writer.aliases))
}

fn sort(writer: &Writer, rows: &mut [Row]) {
    for key in writer.sort_by.iter().rev() {
        let index = index_of(writer, &key.expression);
        rows.sort_by(|left, right| left[index].cmp(&right[index]));
    }
}

/// The texts of the least and the greatest value in a column.
fn extremes(rows: &[Row], index: usize) -> Option<(String, String)> {
    let values = rows.iter().map(|row| &row[index]).filter(|cell| **cell != Cell::Null);
    Some((values.clone().min()?.text()?, values.max()?.text()?))
}

/// As DuckDB's Parquet writer reports them.
fn statistics(rows: &[Row], index: usize, column: &Column) -> WriterStats {
    let nulls = rows.iter().filter(|row| row[index] == Cell::Null).count();
    let mut entries = vec![
        ("num_values".to_owned(), rows.len().to_string()),
        ("null_count".to_owned(), nulls.to_string()),
    ];
    if let Some((min, max)) = extremes(rows, index) {
        entries.push(("min".to_owned(), min));
        entries.push(("max".to_owned(), max));
    }
    WriterStats {
        path: quote(&column.name),
        entries,
    }
}

fn inline_cells(writer: &Writer, rows: &[Row]) -> InlineCells {
    let mut cells = Vec::new();
    let mut leaves = Vec::new();
    for (index, column) in writer.columns[..writer.stored_columns].iter().enumerate() {
        let values: Vec<_> = rows.iter().map(|row| row[index].text()).collect();
        cells.push(values.iter().cloned().map(Into::into).collect());
        leaves.push(LeafValues {
            id: column.id,
            values,
            extremes: extremes(rows, index),
        });
    }
    InlineCells { cells, leaves }
}

/// The history that a flush takes along.
fn deletions(writer: &Writer, rows: &[Row]) -> Deletes {
    let Some(index) = writer.columns.iter().position(|column| column.id == DELETED_AT) else {
        return Deletes::default();
    };
    (0..)
        .zip(rows)
        .filter_map(|(position, row)| Some((position, SnapshotId(row[index].integer()?))))
        .collect()
}

impl MemoryEngine {
    /// Takes the whole stream, with a cell for each of the writer's columns.
    pub fn write_rows(&self, writer: &Writer, mut rows: Vec<Row>) -> Result<()> {
        if rows.is_empty() {
            return Ok(());
        }
        if rows.len() as u64 <= writer.inline_limit {
            if writer.sorts_inlined {
                sort(writer, &mut rows);
            }
            let offer = inline_cells(writer, &rows);
            assert!(writer.accepts(&offer), "integers and text can be inlined");
            writer.inline(offer);
            self.machine.count("rows: inlined");
            return Ok(());
        }
        sort(writer, &mut rows);
        let keys: Vec<_> = writer.partition_by.iter().map(|key| index_of(writer, key)).collect();
        let mut partitions: BTreeMap<_, Vec<Row>> = BTreeMap::new();
        for row in rows {
            let values: Vec<_> = keys.iter().map(|index| row[*index].text()).collect();
            partitions.entry(values).or_default().push(row);
        }
        let rows_per_file = (writer.file_bytes / BYTES_PER_ROW).max(1) as usize;
        for (values, rows) in partitions {
            for rows in rows.chunks(rows_per_file) {
                self.write_data_file(writer, &values, rows)?;
            }
        }
        Ok(())
    }

    fn write_data_file(&self, writer: &Writer, partition_values: &[Option<String>], rows: &[Row]) -> Result<()> {
        let columns = &writer.columns[..writer.stored_columns];
        let stored = StoredRows {
            columns: columns.iter().map(file_column).collect(),
            rows: rows.iter().map(|row| row[..columns.len()].to_vec()).collect(),
        };
        let stats = columns.iter().enumerate();
        let open = writer.begin_file(self, partition_values)?;
        let size = self.store(&open, Contents::Rows(Arc::new(stored)))?;
        writer.end_file(WrittenFile {
            path: open.path,
            size,
            footer_size: FOOTER_BYTES,
            row_group_count: 1,
            row_count: rows.len() as i64,
            partition_values: partition_values.to_vec(),
            stats: stats.map(|(index, column)| statistics(rows, index, column)).collect(),
            columns_with_nan: Vec::new(),
            long_values: Vec::new(),
            deleted: deletions(writer, rows),
        });
        self.machine.count(match writer.origin {
            Origin::Insert => "file: inserted rows",
            Origin::Update => "file: updated or restored rows",
            Origin::Flush => "file: flushed rows",
            Origin::Merge => "file: merged rows",
            Origin::Rewrite => "file: rewritten rows",
        });
        if !partition_values.is_empty() {
            self.machine.count("file: rows of a partition");
        }
        Ok(())
    }

    fn run_job(&self, Rewrite { parts, writer }: &Rewrite) -> Result<()> {
        let mut wanted = writer.columns.clone();
        if let Some(source) = &writer.source {
            wanted[..source.columns.len()].clone_from_slice(&source.columns);
        }
        let mut rows = Vec::new();
        for (part, selection) in parts {
            let read = PartRead {
                table: writer.source.as_ref().unwrap_or(&writer.table).clone(),
                part: part.clone(),
                selection: selection.clone(),
                index: 0,
            };
            let stored = self.open_part(&read)?;
            if read.internal(&stored.columns, ROW_ID).is_some() {
                writer.notice_row_ids();
            }
            rows.extend(self.project(&read, &stored, &wanted)?);
        }
        self.write_rows(writer, rows)
    }
}

impl RowCopier for MemoryEngine {
    fn rewrite(&self, jobs: &[Rewrite]) -> Result<()> {
        jobs.iter().try_for_each(|job| self.run_job(job))
    }
}
