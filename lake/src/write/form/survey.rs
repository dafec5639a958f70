//! What the engine has seen in some rows, and what follows from that for one column.

use std::slice;

use super::VariantShape;
use crate::spec::{Column, Type, leaves};

/// Parquet holds a 128-bit integer as a double.
const EXACT_IN_DOUBLE: u64 = 1 << 53;
/// Parquet holds an interval as three unsigned numbers of 32 bits, of which the last counts milliseconds.
const MOST_MILLISECONDS: i64 = u32::MAX as i64;

/// What the engine has seen in one row group.
#[derive(Clone, Debug, Default)]
pub struct Survey {
    /// The number of rows.
    pub row_count: u64,
    /// One for each stored column, in order.
    pub columns: Vec<ColumnSurvey>,
}

/// What the leaves of one column hold. The default describes a column without any of the types named here.
#[derive(Clone, Debug, Default)]
pub struct ColumnSurvey {
    /// Among 128-bit integers. Any above `u64::MAX` counts as that.
    pub greatest_magnitude: u64,
    /// Whether an interval has negative months, days or time.
    pub has_negative_interval_part: bool,
    /// Whether an interval's time is no whole number of milliseconds.
    pub has_fraction_of_millisecond: bool,
    /// The longest time part of an interval.
    pub greatest_interval_micros: i64,
    /// Whether a time with a zone is one that Parquet changes: it has an offset other than zero, or is `24:00:00`.
    pub changes_zoned_time: bool,
    /// Whether a float is `-0.0`, or a NaN with its sign set.
    pub has_signed_zero_or_nan: bool,
    /// A dictionary has one entry for equal values, such as both zeros, or a month and 30 days. If the column may have
    /// such values, this is a size that its dictionary would reach.
    pub mixing_dictionary_size: Option<u64>,
    /// Of all its VARIANT leaves together.
    pub variants: VariantShape,
}

impl Survey {
    /// The Parquet writer must give up on a dictionary before it has this many entries.
    pub(super) fn harmful_dictionary_size(&self) -> Option<u64> {
        self.columns
            .iter()
            .filter_map(ColumnSurvey::harmful_dictionary_size)
            .min()
    }
}

impl ColumnSurvey {
    /// Whether Parquet's own form of the column's type would change a value.
    pub(super) fn needs_text(&self, column: &Column) -> bool {
        let changes_interval = self.has_negative_interval_part
            || self.has_fraction_of_millisecond
            || self.greatest_interval_micros / 1000 > MOST_MILLISECONDS;
        let has_nanoseconds = leaves(slice::from_ref(column)).any(|leaf| leaf.ty == Type::TimeNs);
        self.greatest_magnitude > EXACT_IN_DOUBLE || changes_interval || self.changes_zoned_time || has_nanoseconds
    }

    fn harmful_dictionary_size(&self) -> Option<u64> {
        // Nobody knows beforehand which column a shredded value ends up in.
        if self.variants.holds_negative_zero() {
            return Some(1);
        }
        self.mixing_dictionary_size
    }

    /// Whether a DuckDB catalog gives the column's values back as they are, and a flush can then store them.
    pub fn can_inline_natively(&self, column: &Column) -> bool {
        // DuckDB's compression takes the two zeros for one value.
        self.can_be_flushed(column) && self.variants.is_plain() && !self.has_signed_zero_or_nan
    }

    /// The same for the other catalogs, which hold a VARIANT as its unshredded Parquet encoding.
    pub fn can_inline_encoded(&self, column: &Column) -> bool {
        self.can_be_flushed(column) && self.variants.survives_unshredded()
    }

    fn can_be_flushed(&self, column: &Column) -> bool {
        if column.ty.is_nested() {
            self.variants.is_json()
        } else {
            self.variants.has_only_parquet_types()
        }
    }
}
