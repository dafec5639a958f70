//! Copies a catalog into an empty database of any kind, from one transaction into another.

use crate::catalog::rows::{OWN_TABLES, format_tables};
pub use crate::catalog::transfer::Copied;
use crate::catalog::transfer::Transfer;
use crate::catalog::{inlined, namings, relations};
use crate::engine::{Database, Dialect, Engine};
use crate::spec::{Column, FormatVersion, Type, Value, contains_type};
use crate::state::home::home_for_copy;
use crate::transaction::Context;
use crate::{Error, Result, error};

/// Copies what is committed now. The copy names the same files, and does not own them.
///
/// It fails with `Catalog` if the target has any table, and with `NotSupported` if it cannot hold some inlined row. After
/// any failure the target is as it was.
pub fn copy_catalog(context: Context<'_>, target: &dyn Database) -> Result<Copied> {
    let engine = context.engine;
    let home = home_for_copy(context.reader())?;
    let mut transfer = Transfer::begin(context.access().connect()?, target, engine.interrupt())?;
    let omitted = copy_inlined_stores(engine, &mut transfer)?;

    let mut tables: Vec<_> = format_tables(context.lake().version).collect();
    for table in OWN_TABLES {
        if transfer.source.has(table)? {
            tables.push(table);
        }
    }
    for (index, table) in tables.iter().enumerate() {
        engine.report_progress(0.5 + index as f64 / tables.len() as f64 / 2.0);
        transfer.catalog_table(*table, &omitted)?;
    }
    transfer.complete_own_tables()?;
    transfer.commit(&home)
}

/// Copies the inlined rows and deletions of all tables, even of dropped ones. It returns the names of the inlined tables
/// that are left out, because they are empty and the target cannot have their columns.
fn copy_inlined_stores(engine: &dyn Engine, transfer: &mut Transfer<'_>) -> Result<Vec<String>> {
    let dialect = transfer.target_dialect();
    let version = transfer.source.version;
    let owners = namings::one_for_each_table(&mut transfer.source)?;
    let mut storages = relations::storages(&mut transfer.source)?;
    let mut omitted = Vec::new();
    for (index, (id, owner)) in owners.iter().enumerate() {
        engine.report_progress(index as f64 / owners.len() as f64 / 2.0);
        let storage = storages
            .take(*id)
            .map_err(|error| error.context(format!("Table \"{owner}\"")))?;
        let inlined_tables = storage.inlined_tables.lock().clone();
        for table in inlined_tables {
            let columns = storage.columns_of(&table)?;
            if inlined::can_inline(dialect, version, &columns) {
                let rows_fit = inlined::any_row_fits(dialect, &columns);
                transfer.inlined_rows(&table.name, &columns, |column, cell| {
                    match translate(
                        engine,
                        dialect,
                        version,
                        column,
                        inlined::decode(version, column, cell)?,
                    )? {
                        Some(cell) if rows_fit => Ok(cell),
                        _ => Err(refusal(owner, dialect)),
                    }
                })?;
            } else if transfer.has_inlined_rows(&table.name)? {
                return Err(refusal(owner, dialect));
            } else {
                omitted.push(table.name);
            }
        }
        transfer.inlined_deletes(*id)?;
    }
    Ok(omitted)
}

/// A decoded cell of the source as the target takes it, or `None` if the target would change it.
fn translate(
    engine: &dyn Engine,
    target: Dialect,
    version: FormatVersion,
    column: &Column,
    cell: Value,
) -> Result<Option<Value>> {
    let changes_form = match cell {
        Value::Null => false,
        Value::Native(_) => target != Dialect::DuckDb,
        _ => target == Dialect::DuckDb && contains_type(column, Type::Variant),
    };
    let cell = if changes_form {
        match engine.recode(column, &cell, target)? {
            Some(recoded) => recoded,
            None => return Ok(None),
        }
    } else {
        inlined::as_inserted(column, cell)
    };
    if !inlined::can_store(target, version, column, &cell) {
        return Ok(None);
    }
    Ok(Some(inlined::encode(target, column, cell)))
}

fn refusal(owner: &str, target: Dialect) -> Error {
    error!(
        NotSupported,
        "Table \"{owner}\" has inlined rows that a {} catalog cannot hold. Call flush_inlined_data first, which moves \
         them to files",
        target.name()
    )
}
