//! The form of a writer's files, from what the adapter has seen in the rows.

use std::sync::Arc;

use lake::bail;
use lake::engine::Dialect;
use lake::spec::{Column, Type};
use lake::write::form::{ColumnSurvey, FileForm, Survey, VariantKind, VariantShape};

use super::Writer;
use crate::bridge::ffi::{self, Field, Placement, RowGroupSurvey, VariantPath};
use crate::bridge::{Outcome, guard};

/// Follows one series of files, of which one is open at a time.
pub struct FormChooser {
    writer: Arc<lake::write::Writer>,
    open_file: Option<FileForm>,
}

fn stored_columns(writer: &lake::write::Writer) -> &[Column] {
    &writer.columns[..writer.stored_columns]
}

impl Writer {
    pub fn form_chooser(&self) -> Box<FormChooser> {
        Box::new(FormChooser {
            writer: self.0.clone(),
            open_file: None,
        })
    }

    pub fn can_inline(&self, rows: &RowGroupSurvey) -> Outcome<bool> {
        let columns = stored_columns(&self.0);
        let natively = self.0.dialect == Dialect::DuckDb;
        let is_kept = |values: &ffi::ColumnSurvey| can_inline(&columns[values.index], &values.into(), natively);
        guard(|| Ok(rows.columns.iter().all(is_kept)))
    }
}

pub fn can_inline_variants(column: &Field, variants: &VariantPath, natively: bool) -> Outcome<bool> {
    guard(|| {
        let values = ColumnSurvey {
            variants: variant_shape(variants),
            ..ColumnSurvey::default()
        };
        Ok(can_inline(&column.to_column()?, &values, natively))
    })
}

fn can_inline(column: &Column, values: &ColumnSurvey, natively: bool) -> bool {
    if natively {
        values.can_inline_natively(column)
    } else {
        values.can_inline_encoded(column)
    }
}

impl FormChooser {
    pub fn place(&mut self, rows: &RowGroupSurvey, has_room: bool) -> Outcome<Placement> {
        guard(|| {
            let columns = stored_columns(&self.writer);
            let rows = survey(rows, columns.len());
            let mut outgrown = None;
            if has_room && let Some(form) = &mut self.open_file {
                if form.admit(columns, &rows) {
                    return Ok(Placement::OpenFile);
                }
                outgrown = Some(&*form);
            }
            self.open_file = Some(FileForm::new(columns, &rows, outgrown)?);
            Ok(Placement::NewFile)
        })
    }

    pub fn form(&self) -> Outcome<ffi::FileForm> {
        guard(|| {
            let Some(form) = &self.open_file else {
                bail!(Internal, "No rows have been placed in a file");
            };
            let mut described = ffi::FileForm {
                columns: Vec::new(),
                shredding: Vec::new(),
                dictionary_limit: form.dictionary_limit().map_or(-1, |limit| limit as i64),
                copies_rows: self.needs_own_elements(),
            };
            for stored in form.stored_columns(stored_columns(&self.writer)) {
                described.copies_rows |= stored.widens_small_decimals;
                described.shredding.extend(stored.shredding.as_ref().map(Field::from));
                described.columns.push(ffi::StoredColumn {
                    field: Field::from(&stored.column),
                    is_text: stored.is_text,
                    widens_small_decimals: stored.widens_small_decimals,
                });
            }
            Ok(described)
        })
    }

    /// DuckDB sizes the buffers of version 2 encodings by a list vector's elements, too few when rows share them.
    fn needs_own_elements(&self) -> bool {
        let mut options = self.writer.parquet_options.iter();
        let is_version_2 = options.any(|(name, value)| *name == "parquet_version" && value == "V2");
        let has_elements = |column: &Column| column.ty.is_nested() || column.ty == Type::Variant;
        is_version_2 && stored_columns(&self.writer).iter().any(has_elements)
    }
}

fn survey(rows: &RowGroupSurvey, column_count: usize) -> Survey {
    let mut columns = vec![ColumnSurvey::default(); column_count];
    for values in &rows.columns {
        columns[values.index] = values.into();
    }
    Survey {
        row_count: rows.row_count,
        columns,
    }
}

impl From<&ffi::ColumnSurvey> for ColumnSurvey {
    fn from(values: &ffi::ColumnSurvey) -> Self {
        Self {
            greatest_magnitude: values.greatest_magnitude,
            has_negative_interval_part: values.has_negative_interval_part,
            has_fraction_of_millisecond: values.has_fraction_of_millisecond,
            greatest_interval_micros: values.greatest_interval_micros,
            changes_zoned_time: values.changes_zoned_time,
            has_signed_zero_or_nan: values.has_signed_zero_or_nan,
            mixing_dictionary_size: Some(values.mixing_dictionary_size).filter(|size| *size != u64::MAX),
            variants: variant_shape(&values.variants),
        }
    }
}

fn variant_shape(path: &VariantPath) -> VariantShape {
    let mut shape = VariantShape {
        has_string_of_64_bytes: path.has_string_of_64_bytes,
        has_small_decimal: path.has_small_decimal,
        has_huge_unsigned: path.has_huge_unsigned,
        has_negative_zero: path.has_negative_zero,
        ..VariantShape::default()
    };
    for counted in &path.counts {
        shape.counts.push((variant_kind(&counted.kind), counted.count));
    }
    for size in &path.decimals {
        shape.decimals.insert((size.width, size.scale));
    }
    for member in &path.members {
        shape.members.insert(member.key.clone(), variant_shape(member));
    }
    if let Some(element) = path.element.first() {
        shape.element = Some(Box::new(variant_shape(element)));
    }
    shape
}

/// Takes a name of DuckDB's `VariantLogicalType`.
fn variant_kind(name: &str) -> VariantKind {
    match name {
        "VARIANT_NULL" => VariantKind::Null,
        "BOOL_TRUE" => VariantKind::True,
        "BOOL_FALSE" => VariantKind::False,
        "DECIMAL" => VariantKind::Decimal,
        "OBJECT" => VariantKind::Object,
        "ARRAY" => VariantKind::Array,
        "INT8" => VariantKind::Scalar(Type::Int8),
        "INT16" => VariantKind::Scalar(Type::Int16),
        "INT32" => VariantKind::Scalar(Type::Int32),
        "INT64" => VariantKind::Scalar(Type::Int64),
        "UINT8" => VariantKind::Scalar(Type::UInt8),
        "UINT16" => VariantKind::Scalar(Type::UInt16),
        "UINT32" => VariantKind::Scalar(Type::UInt32),
        "UINT64" => VariantKind::Scalar(Type::UInt64),
        "FLOAT" => VariantKind::Scalar(Type::Float32),
        "DOUBLE" => VariantKind::Scalar(Type::Float64),
        "VARCHAR" => VariantKind::Scalar(Type::Varchar),
        "BLOB" => VariantKind::Scalar(Type::Blob),
        "UUID" => VariantKind::Scalar(Type::Uuid),
        "DATE" => VariantKind::Scalar(Type::Date),
        "TIME_MICROS" => VariantKind::Scalar(Type::Time),
        "TIMESTAMP_MICROS" => VariantKind::Scalar(Type::Timestamp),
        "TIMESTAMP_NANOS" => VariantKind::Scalar(Type::TimestampNs),
        "TIMESTAMP_MICROS_TZ" => VariantKind::Scalar(Type::TimestampTz),
        _ => VariantKind::Other,
    }
}
