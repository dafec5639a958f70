//! `murmur3_32`, the hash of bucket partitioning.

use duckdb::core::{DataChunkHandle, LogicalTypeId};
use duckdb::vscalar::{ScalarFunctionSignature, VScalar};
use duckdb::vtab::arrow::WritableVector;
use lake::spec::bucket::{self, HashInput};

use super::vectors::ColumnView;

pub struct Murmur3;

fn hash(column: &ColumnView, row: usize) -> lake::Result<i32> {
    let direct = match column.ty.map_or(HashInput::Text, bucket::hash_input) {
        HashInput::Long => column.long(row).map(bucket::hash_long),
        HashInput::Double => column.double(row).map(bucket::hash_double),
        HashInput::Bytes => column.bytes(row).map(bucket::hash_bytes),
        HashInput::Text => None,
    };
    direct.map_or_else(|| Ok(bucket::hash_bytes(column.text_form(row)?.as_bytes())), Ok)
}

impl VScalar for Murmur3 {
    type State = ();

    fn invoke(
        _: &(),
        input: &mut DataChunkHandle,
        output: &mut dyn WritableVector,
    ) -> Result<(), Box<dyn std::error::Error>> {
        // SAFETY: DuckDB flattens the one argument before it calls a function of the C API.
        let column = unsafe { ColumnView::new(input.get_ptr(), 0) }?;
        let mut output = output.flat_vector();
        for row in 0..column.len {
            if column.is_null(row) {
                output.set_null(row);
            } else {
                // SAFETY: the result is an INTEGER vector as long as the input.
                let hashes = unsafe { output.as_mut_slice_with_len::<i32>(column.len) };
                hashes[row] = hash(&column, row)?;
            }
        }
        Ok(())
    }

    fn signatures() -> Vec<ScalarFunctionSignature> {
        vec![ScalarFunctionSignature::exact(
            vec![LogicalTypeId::Any.into()],
            LogicalTypeId::Integer.into(),
        )]
    }
}
