//! Writes a group of files again so that each new one covers a small box of some columns' values.

use std::sync::Arc;

use crate::engine::parallel;
use crate::scan::{Part, PartRead, Projection, Selection};
use crate::spec::text::names;
use crate::spec::*;
use crate::transaction::Context;
use crate::write::{Clustering, Rewrite, Writer};
use crate::{Result, bail, error};

/// With this many, a file's share of the rows is right to about a sixteenth.
const SAMPLES_PER_CELL: usize = 256;
const FEWEST_SAMPLES: usize = 20_000;
const MOST_SAMPLES: usize = 2_000_000;
/// Statistics keep no more of a text either.
const LONGEST_KEY: usize = 256;
/// A file that takes its row ids from their positions grows by about this much for each once it has to store them.
const BYTES_PER_ROW_ID: f64 = 4.0;
/// A job that is this small is written again if its files come out far from the target size.
const RETRIED_BYTES: f64 = 1e9;

/// The top-level column that a name or path lies in, and SQL for its values.
fn resolve(table: &Table, text: &str) -> Result<(Column, String)> {
    let missing = || {
        error!(
            Binder,
            "Cannot Z-order table \"{}\" by {text}: it has no such column", table.name
        )
    };
    let path = if find_by_name(&table.columns, text).is_some() {
        Some(vec![text.to_owned()])
    } else {
        names::parse_path(text)
    };
    let path = path.ok_or_else(missing)?;
    let top = find_by_name(&table.columns, &path[0]).ok_or_else(missing)?;
    let mut column = top;
    let mut sql = quote(&top.name);
    for name in &path[1..] {
        if column.ty != Type::Struct {
            return Err(missing());
        }
        column = find_by_name(&column.children, name).ok_or_else(missing)?;
        sql = format!("system.main.struct_extract({sql}, {})", literal(name));
    }
    if walk(std::slice::from_ref(column)).any(|part| matches!(part.ty, Type::Variant | Type::Geometry)) {
        bail!(
            Binder,
            "Cannot Z-order by {text}: its type {} has no order. Choose a column that has",
            column.sql_type()
        );
    }
    Ok((top.clone(), sql))
}

/// How large the live rows of some files should be once they are rewritten.
pub(super) fn estimate_bytes(parts: &[(Part, Selection)]) -> f64 {
    let mut bytes = 0.0;
    for (part, selection) in parts {
        let Some(file) = part.file() else {
            continue;
        };
        let mut per_row = file.stored.size as f64 / file.record_count.max(1) as f64;
        if file.row_id_start.is_some() {
            per_row += BYTES_PER_ROW_ID;
        }
        bytes += per_row * (file.record_count - selection.deletes.len()) as f64;
    }
    bytes
}

/// Whether a finished job's files are so far from the target size that a second write pays.
pub(super) fn has_missed_target(context: Context<'_>, job: &Rewrite) -> Result<bool> {
    let expected = estimate_bytes(&job.parts);
    let written = job.writer.written_bytes() as f64;
    let needs_several_files = expected.max(written) > context.target_file_size(&job.writer.table)? as f64;
    Ok(needs_several_files && written < RETRIED_BYTES && !(0.75..1.25).contains(&(written / expected)))
}

/// The columns to order by.
pub(super) struct ZOrder {
    /// What the keys are computed from, under the names that a [`Writer`] gives them.
    inputs: Vec<Column>,
    keys: Vec<String>,
}

impl ZOrder {
    /// Fails if one of the names or paths is unknown, is given twice, or has a type without an order.
    pub fn new(table: &Table, columns: &[String]) -> Result<Self> {
        let mut inputs: Vec<Column> = Vec::new();
        let mut values: Vec<String> = Vec::new();
        for text in columns {
            let (top, sql) = resolve(table, text)?;
            if values.iter().any(|other| other.eq_ignore_ascii_case(&sql)) {
                bail!(Binder, "The Z-order names {text} twice. Name each column once");
            }
            values.push(sql);
            if !inputs.contains(&top) {
                inputs.push(top);
            }
        }
        inputs.push(Column::new(ROW_ID, Writer::alias(table, ROW_ID), Type::Int64));
        values.push(quote(&Writer::alias(table, ROW_ID)));
        // Without the text, a short key would be a number.
        let key = |sql: &String| format!("system.main.create_sort_key({sql}, 'ASC NULLS LAST', '', 'ASC NULLS LAST')");
        Ok(Self {
            inputs,
            keys: values.iter().map(key).collect(),
        })
    }

    /// Cuts the rows of the parts into boxes for that many files. It reads the columns once, and keeps a sample.
    pub fn plan(
        &self,
        context: Context<'_>,
        writer: &Writer,
        parts: &[(Part, Selection)],
        files: usize,
    ) -> Result<Clustering> {
        let rows: i64 = parts
            .iter()
            .map(|(part, selection)| part.row_count() - selection.deletes.len())
            .sum();
        let cells_per_file = (rows as usize / files / writer.row_group_rows.max(1) as usize).max(1);
        let wanted = (files * cells_per_file * SAMPLES_PER_CELL).clamp(FEWEST_SAMPLES, MOST_SAMPLES);
        let projection = Projection {
            columns: &self.inputs,
            expressions: &self.keys,
            share: wanted as f64 / rows.max(1) as f64,
        };
        let key = |cell: &mut Value| match cell {
            Value::Bytes(bytes) => bytes[..bytes.len().min(LONGEST_KEY)].to_vec(),
            _ => Vec::new(),
        };
        let samples = parallel::map(parts, |(part, selection)| {
            let read = PartRead {
                table: Arc::clone(&writer.table),
                part: part.clone(),
                selection: selection.clone(),
                index: 0,
            };
            let mut sample = Vec::new();
            context.engine.read_rows(read, &projection, &mut |row| {
                sample.push(row.iter_mut().map(key).collect());
                Ok(())
            })?;
            Ok(sample)
        })?;
        Ok(Clustering::new(
            self.keys.clone(),
            samples.into_iter().flatten().collect(),
            files,
            cells_per_file,
        ))
    }
}
