//! Removes the traces that values leave outside their rows, once those are gone.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use crate::Result;
use crate::catalog::Batch;
use crate::catalog::erasure::{self, TableBound, Truncation};
use crate::spec::paths::is_partition_directory;
use crate::spec::{ColumnId, ObjectId, Table, find_by_id};
use crate::state::{Span, WantedFiles, load};
use crate::transaction::Context;
use crate::write::LeafValues;

/// How long to wait for SQLite's readers to leave the write-ahead log, and how often to try.
const LOG_WAIT: Duration = Duration::from_secs(5);
const LOG_PAUSE: Duration = Duration::from_millis(10);

/// Removes the table-wide statistics of each column that hold a value which nothing else stores.
///
/// They cannot be narrowed instead: other processes keep a copy, and would skip the update for a value that it covers.
pub(super) fn erase_table_bounds(context: Context<'_>) -> Result<()> {
    let stale = stale_columns(context)?;
    if stale.is_empty() {
        return Ok(());
    }
    let mut connection = context.access().connect()?;
    let mut batch = Batch::default();
    for (table, columns) in &stale {
        erasure::remove_bounds(&connection, &mut batch, *table, columns);
    }
    connection.write(batch)
}

/// The columns with a bound that comes from no file and no inlined row.
fn stale_columns(context: Context<'_>) -> Result<BTreeMap<ObjectId, BTreeSet<ColumnId>>> {
    let mut suspects = BTreeMap::<ObjectId, Vec<TableBound>>::new();
    for bound in erasure::bounds_of_no_file(&mut context.access().connect()?)? {
        suspects.entry(bound.table).or_default().push(bound);
    }
    let mut stale = BTreeMap::<ObjectId, BTreeSet<ColumnId>>::new();
    if suspects.is_empty() {
        return Ok(stale);
    }
    let relations = context.relations(None, None)?;
    let tables = relations.iter().filter_map(|relation| relation.table());
    let tables: BTreeMap<_, _> = tables.map(|table| (table.id, table)).collect();
    for (id, bounds) in suspects {
        context.access().check_interrupt()?;
        let of_inlined_rows = match tables.get(&id) {
            Some(table) => inlined_bounds(context, table)?,
            None => BTreeSet::new(),
        };
        for TableBound { column, text, .. } in bounds {
            if !of_inlined_rows.contains(&(column, text)) {
                stale.entry(id).or_default().insert(column);
            }
        }
    }
    Ok(stale)
}

/// The bounds that a table's inlined rows, deleted or not, can have given its statistics.
fn inlined_bounds(context: Context<'_>, table: &Table) -> Result<BTreeSet<(ColumnId, String)>> {
    let history = Span::through(context.start()?);
    let stored = load(context.access(), table, history, WantedFiles::None)?;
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
    for folder in context.engine.subdirectories(directory)? {
        if is_partition_directory(&folder) {
            erase_empty_partitions(context, &folder)?;
            context.engine.remove_empty_directory(&folder);
        }
    }
    Ok(())
}

/// Rebuilds a SQLite catalog without its free space, and empties its log unless readers stay in that. Writers wait
/// meanwhile.
pub(super) fn erase_free_pages(context: Context<'_>) -> Result<()> {
    let mut connection = context.access().connect()?;
    erasure::drop_free_pages(&mut connection)?;
    let began = context.engine.now();
    while erasure::truncate_log(&mut connection)? == Truncation::Busy {
        let waited = Duration::from_micros(context.engine.now().abs_diff(began));
        if waited > LOG_WAIT {
            break;
        }
        context.access().check_interrupt()?;
        context.engine.sleep(LOG_PAUSE);
    }
    Ok(())
}
