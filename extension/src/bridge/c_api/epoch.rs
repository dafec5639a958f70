//! `ducklake_since_epoch(unit, value)`, which computes the `epoch_*` partition keys.
//!
//! DuckDB's `date_diff` would follow the session's time zone, and round nanoseconds toward 1970.

use std::error::Error;

use duckdb::core::{DataChunkHandle, LogicalTypeId};
use duckdb::vscalar::{ScalarFunctionSignature, VScalar};
use duckdb::vtab::arrow::WritableVector;
use lake::spec::key::{self, Key};
use lake::spec::{EpochUnit, Type};

use super::vectors::ColumnView;

pub struct SinceEpoch;

fn unit_named(name: Option<&[u8]>) -> Result<EpochUnit, &'static str> {
    let unit = name.and_then(|name| EpochUnit::parse(str::from_utf8(name).ok()?));
    unit.ok_or("The unit of ducklake_since_epoch must be 'year', 'month', 'day' or 'hour'")
}

impl VScalar for SinceEpoch {
    type State = ();

    fn invoke(_: &(), input: &mut DataChunkHandle, output: &mut dyn WritableVector) -> Result<(), Box<dyn Error>> {
        // SAFETY: DuckDB flattens both arguments before it calls a function of the C API.
        let units = unsafe { ColumnView::new(input.get_ptr(), 0) }?;
        // SAFETY: as above.
        let times = unsafe { ColumnView::new(input.get_ptr(), 1) }?;
        let ty = times.ty.filter(|ty| ty.is_timestamp() || *ty == Type::Date);
        let ty = ty.ok_or("ducklake_since_epoch takes a date or timestamp. Cast the value to one")?;
        let mut output = output.flat_vector();
        for row in 0..times.len {
            if times.is_null(row) || units.is_null(row) {
                output.set_null(row);
                continue;
            }
            let unit = unit_named(units.bytes(row))?;
            let count = |time: i64| key::since_epoch(unit, ty, &Key::Int(time.into()));
            match times.long(row).and_then(count) {
                // SAFETY: the result is a BIGINT vector as long as the input.
                Some(count) => unsafe { output.as_mut_slice_with_len::<i64>(times.len)[row] = count },
                None => output.set_null(row),
            }
        }
        Ok(())
    }

    fn signatures() -> Vec<ScalarFunctionSignature> {
        let parameters = vec![LogicalTypeId::Varchar.into(), LogicalTypeId::Any.into()];
        vec![ScalarFunctionSignature::exact(parameters, LogicalTypeId::Bigint.into())]
    }
}
