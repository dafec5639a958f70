//! The form in which a file holds its values, chosen so that DuckDB's Parquet code gives each of them back.

mod survey;
#[cfg(test)]
mod tests;
mod variants;

pub use survey::{ColumnSurvey, Survey};
use variants::{Shredding, SmallDecimals};
pub use variants::{VariantKind, VariantShape};

use crate::spec::{Column, Type, stored_as_text};
use crate::{Result, bail};

const ROWS_PER_DICTIONARY_ENTRY: u64 = 5;

/// The most entries that the Parquet writer puts in a dictionary, unless it is given a limit.
pub fn default_dictionary_limit(row_count: u64) -> u64 {
    row_count / ROWS_PER_DICTIONARY_ENTRY
}

/// How one file holds its rows. The first row group decides it, and any that it does not admit begins another file.
#[derive(Clone, Debug)]
pub struct FileForm {
    columns: Vec<ColumnForm>,
    dictionary_limit: Option<u64>,
}

/// How a file holds one column.
#[derive(Clone, Debug, PartialEq)]
pub struct StoredColumn {
    /// With the types to which its values are cast before they are written.
    pub column: Column,
    /// Whether some of its leaves are stored as their text forms.
    pub is_text: bool,
    /// The type to shred a VARIANT into, under the column's name. `None` leaves that to the Parquet writer.
    pub shredding: Option<Column>,
    /// Whether the decimals below 1 within a VARIANT must be given 128 bits before they are written.
    pub widens_small_decimals: bool,
}

#[derive(Clone, Debug)]
struct ColumnForm {
    is_text: bool,
    variants: VariantForm,
    /// Of all rows so far.
    shape: VariantShape,
}

#[derive(Clone, Debug, PartialEq)]
enum VariantForm {
    WritersChoice,
    Shredded(Shredding, SmallDecimals),
    Json,
}

impl FileForm {
    /// A form that keeps the surveyed rows, which have these columns.
    ///
    /// `outgrown` is the form that has just refused them, if any. The new one then suits that one's rows too where it
    /// can, so that rows of two kinds in turn make few files. Fails with `InvalidInput` if no form keeps a VARIANT.
    pub fn new(columns: &[Column], rows: &Survey, outgrown: Option<&Self>) -> Result<Self> {
        let mut form = Self {
            columns: Vec::new(),
            dictionary_limit: outgrown.and_then(|outgrown| outgrown.dictionary_limit),
        };
        if !form.keeps_equal_values_apart(rows) {
            form.dictionary_limit = rows.harmful_dictionary_size().map(|size| size / 2);
        }
        for (index, (column, values)) in columns.iter().zip(&rows.columns).enumerate() {
            let outgrown = outgrown.and_then(|outgrown| outgrown.columns.get(index));
            form.columns.push(ColumnForm::new(column, values, outgrown)?);
        }
        Ok(form)
    }

    /// Whether the file can take these rows too. If not, it must take no others.
    pub fn admit(&mut self, columns: &[Column], rows: &Survey) -> bool {
        for ((form, column), values) in self.columns.iter_mut().zip(columns).zip(&rows.columns) {
            if !form.admit(column, values) {
                return false;
            }
        }
        self.keeps_equal_values_apart(rows)
    }

    /// One for each of the columns that the form was made for.
    pub fn stored_columns(&self, columns: &[Column]) -> Vec<StoredColumn> {
        let forms = self.columns.iter().zip(columns);
        forms.map(|(form, column)| form.stored_column(column)).collect()
    }

    /// The limit to give the Parquet writer, if its own would let a dictionary take different values for one.
    pub fn dictionary_limit(&self) -> Option<u64> {
        self.dictionary_limit
    }

    fn keeps_equal_values_apart(&self, rows: &Survey) -> bool {
        let limit = self
            .dictionary_limit
            .unwrap_or(default_dictionary_limit(rows.row_count));
        rows.harmful_dictionary_size().is_none_or(|size| limit < size)
    }
}

impl ColumnForm {
    fn new(column: &Column, values: &ColumnSurvey, outgrown: Option<&Self>) -> Result<Self> {
        let is_text = values.needs_text(column) || outgrown.is_some_and(|outgrown| outgrown.is_text);
        if let Some(outgrown) = outgrown {
            let mut shape = values.variants.clone();
            shape.add(&outgrown.shape);
            if let Some(variants) = VariantForm::keeping(column, &shape) {
                return Ok(Self {
                    is_text,
                    variants,
                    shape,
                });
            }
        }
        let shape = values.variants.clone();
        let Some(variants) = VariantForm::keeping(column, &shape) else {
            bail!(
                InvalidInput,
                "Column \"{}\" has VARIANT values that a Parquet file would change, beside values that JSON has no \
                 type for. Cast them to JSON first",
                column.name
            );
        };
        Ok(Self {
            is_text,
            variants,
            shape,
        })
    }

    fn admit(&mut self, column: &Column, values: &ColumnSurvey) -> bool {
        if !self.is_text && values.needs_text(column) {
            return false;
        }
        self.shape.add(&values.variants);
        match &self.variants {
            VariantForm::WritersChoice => self.shape.is_plain(),
            VariantForm::Shredded(shredding, small_decimals) => values.variants.survives(shredding, *small_decimals),
            VariantForm::Json => values.variants.is_json(),
        }
    }

    fn stored_column(&self, column: &Column) -> StoredColumn {
        let mut stored = StoredColumn {
            column: column.clone(),
            is_text: self.is_text,
            shredding: None,
            widens_small_decimals: false,
        };
        self.set_stored_types(&mut stored.column);
        if let VariantForm::Shredded(shredding, small_decimals) = &self.variants {
            stored.shredding = Some(shredding.to_column(&column.name));
            stored.widens_small_decimals = *small_decimals == SmallDecimals::Widened;
        }
        stored
    }

    fn set_stored_types(&self, column: &mut Column) {
        column.ty = match column.ty {
            Type::Variant if self.variants == VariantForm::Json => Type::Json,
            // DuckDB 1.5 cannot write Parquet's own type for it, and NULLs of any type can be cast to any other.
            Type::Null => Type::Int32,
            // The writer stores microseconds anyway, but its own conversion fails for an infinity.
            Type::TimestampS => Type::Timestamp,
            ty if self.is_text && stored_as_text(ty) => Type::Varchar,
            ty => ty,
        };
        for child in &mut column.children {
            self.set_stored_types(child);
        }
    }
}

impl VariantForm {
    fn keeping(column: &Column, shape: &VariantShape) -> Option<Self> {
        // DuckDB 1.5 cannot write a VARIANT within a nested type.
        if column.ty.is_nested() {
            if shape.is_json() {
                return Some(Self::Json);
            }
            return shape.is_plain().then_some(Self::WritersChoice);
        }
        if shape.is_plain() {
            return Some(Self::WritersChoice);
        }
        for small_decimals in [SmallDecimals::AsGiven, SmallDecimals::Widened] {
            let shredding = shape.best_shredding(small_decimals);
            if shape.survives(&shredding, small_decimals) {
                return Some(Self::Shredded(shredding, small_decimals));
            }
        }
        shape.is_json().then_some(Self::Json)
    }
}
