//! Removes the traces that values leave outside their rows, once those are gone.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use crate::catalog::{Batch, Connection, id_list};
use crate::engine::Dialect;
use crate::spec::paths::is_partition_directory;
use crate::spec::{ColumnId, ObjectId, Table, find_by_id};
use crate::state::{Span, WantedFiles, load};
use crate::transaction::Context;
use crate::write::LeafValues;
use crate::{Result, values};

/// How long to wait for SQLite's readers to leave the write-ahead log.
const LOG_WAIT: Duration = Duration::from_secs(5);

/// A text of `ducklake_table_column_stats` that no file's statistics have.
struct Trace {
    column: ColumnId,
    text: String,
}

/// Removes the rows of `ducklake_table_column_stats` that hold a value which nothing else stores.
///
/// They cannot be narrowed instead: other processes keep a copy, and would skip the update for a value that it covers.
pub(super) fn erase_table_bounds(context: Context<'_>) -> Result<()> {
    let traces = traces(&mut context.access().connect()?)?;
    let relations = if traces.is_empty() {
        Vec::new()
    } else {
        context.relations(None, None)?
    };
    let tables: BTreeMap<_, _> = relations
        .iter()
        .filter_map(|found| Some((found.id(), found.table()?)))
        .collect();
    let mut stale = BTreeMap::new();
    for (id, traces) in traces {
        context.access().check_interrupt()?;
        let inlined = tables
            .get(&id)
            .map(|table| inlined_bounds(context, table))
            .transpose()?
            .unwrap_or_default();
        let is_stale = |trace: &Trace| !inlined.contains(&(trace.column, trace.text.clone()));
        let columns: BTreeSet<_> = traces.into_iter().filter(is_stale).map(|trace| trace.column).collect();
        if !columns.is_empty() {
            stale.insert(id, columns);
        }
    }
    if stale.is_empty() {
        return Ok(());
    }
    let mut connection = context.access().connect()?;
    let p = connection.prefix();
    let mut batch = Batch::default();
    for (table, columns) in stale {
        let columns = id_list(columns);
        let sql =
            format!("DELETE FROM {p}ducklake_table_column_stats WHERE table_id = $1 AND column_id IN ({columns})");
        batch.execute(sql, values![table]);
    }
    connection.write(batch)
}

/// The bounds that a table's inlined rows have given its statistics.
fn inlined_bounds(context: Context<'_>, table: &Table) -> Result<BTreeSet<(ColumnId, String)>> {
    let stored = load(
        context.access(),
        table,
        Span::through(context.start()?),
        WantedFiles::None,
    )?;
    let mut bounds = BTreeSet::new();
    for run in &stored.inlined {
        for (id, values) in context.engine.leaf_values(&run.rows)? {
            let Some(column) = find_by_id(&run.rows.columns, id) else {
                continue;
            };
            let leaf = LeafValues {
                id,
                values,
                extremes: None,
            };
            let summary = leaf.summary(column);
            let texts = [summary.min, summary.max, summary.extra].into_iter().chain(leaf.values);
            bounds.extend(texts.flatten().map(|text| (id, text)));
        }
    }
    Ok(bounds)
}

/// Removes the `key=value` folders below a directory that hold no file.
pub(super) fn erase_empty_partitions(context: Context<'_>, directory: &str) -> Result<()> {
    context.access().check_interrupt()?;
    for folder in context
        .engine
        .subdirectories(directory)?
        .iter()
        .filter(|folder| is_partition_directory(folder))
    {
        erase_empty_partitions(context, folder)?;
        context.engine.remove_empty_directory(folder);
    }
    Ok(())
}

/// Rebuilds a SQLite catalog without its free space, and empties its log. Writers wait meanwhile.
pub(super) fn erase_free_pages(context: Context<'_>) -> Result<()> {
    let mut connection = context.access().connect()?;
    if connection.dialect() != Dialect::Sqlite {
        return Ok(());
    }
    let mut batch = Batch::default();
    batch.execute("VACUUM".to_owned(), Vec::new());
    connection.run(batch)?;
    let began = context.engine.now();
    loop {
        let sql = "PRAGMA wal_checkpoint(TRUNCATE)".to_owned();
        let is_busy = connection
            .rows(sql, Vec::new(), |row| row.get::<bool>())?
            .contains(&true);
        if !is_busy || context.engine.now().abs_diff(began) > LOG_WAIT.as_micros() as u64 {
            return Ok(());
        }
        context.access().check_interrupt()?;
        context.engine.sleep(Duration::from_millis(10));
    }
}

fn traces(connection: &mut Connection<'_>) -> Result<BTreeMap<ObjectId, Vec<Trace>>> {
    let p = connection.prefix();
    let select = |field| {
        let of = |table| format!("SELECT table_id, column_id, {field} FROM {p}{table} WHERE {field} IS NOT NULL");
        let in_files = format!(
            "SELECT table_id, column_id, {field} FROM {p}ducklake_file_column_stats
             JOIN {p}ducklake_table_column_stats USING (table_id, column_id, {field})"
        );
        format!("{} EXCEPT {in_files}", of("ducklake_table_column_stats"))
    };
    let mut traces: BTreeMap<ObjectId, Vec<Trace>> = BTreeMap::new();
    for field in ["min_value", "max_value", "extra_stats"] {
        let found = connection.rows(select(field), Vec::new(), |row| {
            Ok((row.get()?, row.get()?, row.get()?))
        })?;
        for (table, column, text) in found {
            traces.entry(table).or_default().push(Trace { column, text });
        }
    }
    Ok(traces)
}
