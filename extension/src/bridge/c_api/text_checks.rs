//! The scalar functions with which the SQL of `append` judges a text.

use std::error::Error;

use duckdb::core::{DataChunkHandle, Inserter, LogicalTypeId};
use duckdb::vscalar::{ScalarFunctionSignature, VScalar};
use duckdb::vtab::arrow::WritableVector;
use lake::operations::load::text::{Forms, fits, mark_fractions};
use lake::spec::Type;

use super::vectors::ColumnView;

/// `ducklake_text_fits(text, type)`
pub struct TextFits;

/// `ducklake_text_form(text)`
pub struct TextForm;

/// `ducklake_text_fractions(json)`
pub struct TextFractions;

impl VScalar for TextFits {
    type State = ();

    fn invoke(_: &(), input: &mut DataChunkHandle, output: &mut dyn WritableVector) -> Result<(), Box<dyn Error>> {
        // SAFETY: DuckDB flattens both arguments before it calls a function of the C API.
        let texts = unsafe { ColumnView::new(input.get_ptr(), 0) }?;
        // SAFETY: as above.
        let names = unsafe { ColumnView::new(input.get_ptr(), 1) }?;
        let mut output = output.flat_vector();
        // SAFETY: the result is a BOOLEAN vector as long as the input, and any byte is a valid `u8`.
        let verdicts = unsafe { output.as_mut_slice_with_len::<u8>(texts.len) };
        let constant = names.constant_bytes().map(scalar_type).transpose()?;
        for (row, verdict) in verdicts.iter_mut().enumerate() {
            let ty = if constant.is_some() {
                constant
            } else {
                names.bytes(row).map(scalar_type).transpose()?
            };
            *verdict = texts.bytes(row).zip(ty).is_some_and(|(text, ty)| fits(text, ty)).into();
        }
        Ok(())
    }

    fn signatures() -> Vec<ScalarFunctionSignature> {
        let parameters = vec![LogicalTypeId::Varchar.into(), LogicalTypeId::Varchar.into()];
        vec![ScalarFunctionSignature::exact(
            parameters,
            LogicalTypeId::Boolean.into(),
        )]
    }
}

fn scalar_type(name: &[u8]) -> Result<Type, String> {
    let name = String::from_utf8_lossy(name);
    let ty = Type::from_sql(&name.to_uppercase()).filter(|ty| !ty.is_nested());
    ty.ok_or_else(|| format!("\"{name}\" is no scalar type of a lake. Spell it as DESCRIBE does"))
}

impl VScalar for TextForm {
    type State = ();

    fn invoke(_: &(), input: &mut DataChunkHandle, output: &mut dyn WritableVector) -> Result<(), Box<dyn Error>> {
        // SAFETY: DuckDB flattens the one argument before it calls a function of the C API.
        let texts = unsafe { ColumnView::new(input.get_ptr(), 0) }?;
        let mut output = output.flat_vector();
        for row in 0..texts.len {
            let Some(text) = texts.bytes(row) else {
                output.set_null(row);
                continue;
            };
            // SAFETY: the result is an INTEGER vector as long as the input.
            let forms = unsafe { output.as_mut_slice_with_len::<i32>(texts.len) };
            forms[row] = Forms::of(text).0;
        }
        Ok(())
    }

    fn signatures() -> Vec<ScalarFunctionSignature> {
        vec![ScalarFunctionSignature::exact(
            vec![LogicalTypeId::Varchar.into()],
            LogicalTypeId::Integer.into(),
        )]
    }
}

impl VScalar for TextFractions {
    type State = ();

    fn invoke(_: &(), input: &mut DataChunkHandle, output: &mut dyn WritableVector) -> Result<(), Box<dyn Error>> {
        // SAFETY: DuckDB flattens the one argument before it calls a function of the C API.
        let records = unsafe { ColumnView::new(input.get_ptr(), 0) }?;
        let mut output = output.flat_vector();
        for row in 0..records.len {
            match records.bytes(row) {
                Some(json) => output.insert(row, &*mark_fractions(json)),
                None => output.set_null(row),
            }
        }
        Ok(())
    }

    fn signatures() -> Vec<ScalarFunctionSignature> {
        vec![ScalarFunctionSignature::exact(
            vec![LogicalTypeId::Varchar.into()],
            LogicalTypeId::Varchar.into(),
        )]
    }
}
