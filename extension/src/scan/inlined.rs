//! Inlined rows, which the adapter reads like a file.

use std::sync::Arc;

use cxx::SharedPtr;
use lake::Result;
use lake::prune::InlinedRows;
use lake::spec::{Column, ROW_ID, SNAPSHOT_ID, Type, Value};

use crate::bridge::ffi::{self, Cell, Engine, Field};
use crate::bridge::from_engine;
use crate::values::fields;

/// The columns of the rows, then their row ids and, once they are committed, their snapshots.
pub fn inlined_fields(rows: &InlinedRows) -> Vec<Field> {
    let internal = |id| Field::from(&Column::new(id, "", Type::Int64));
    let mut all = fields(&rows.columns);
    all.push(internal(ROW_ID));
    if rows.is_committed() {
        all.push(internal(SNAPSHOT_ID));
    }
    all
}

/// The rows as DuckDB's vectors, one for each of the [`inlined_fields`]. They are kept with the rows for the next call.
pub fn decoded(engine: &Engine, rows: &InlinedRows) -> Result<SharedPtr<ffi::Native>> {
    if let Some(kept) = rows.decoded.get()
        && let Some(decoded) = kept.downcast_ref()
    {
        return Ok(SharedPtr::clone(decoded));
    }
    let number = |number| Cell::from(&Value::Int(number));
    let mut cells: Vec<_> = rows.cells.iter().flatten().map(Cell::from).collect();
    cells.extend(rows.row_ids.iter().copied().map(number));
    if rows.is_committed() {
        cells.extend(rows.inserted_at.iter().map(|snapshot| number(snapshot.0)));
    }
    let decoded = from_engine(ffi::DecodeInlined(engine, &inlined_fields(rows), &cells))
        .map_err(|error| error.context(format!("Cannot read the rows of catalog table {}", rows.table_name)))?;
    rows.decoded.get_or_init(|| Arc::new(decoded.clone()));
    Ok(decoded)
}
