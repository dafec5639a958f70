//! What is known of a column's values, for DuckDB's optimizer.

use lake::prune::Range;
use lake::prune::stats::Shape;
use lake::spec::key::Key;

use crate::bridge::ffi::{Bound, ColumnRange};

impl ColumnRange {
    pub fn unknown() -> Self {
        Self {
            may_be_null: true,
            may_have_values: true,
            ..Self::default()
        }
    }
}

impl From<Range> for ColumnRange {
    fn from(range: Range) -> Self {
        let contents = range.contents;
        let mut result = Self {
            may_be_null: contents.null,
            may_have_values: contents.ordinary || contents.nan,
            ..Self::default()
        };
        match range.shape.as_deref() {
            Some(Shape::Shredded(ty)) => result.shredded_type = ty.sql(),
            Some(shape) => (result.extent, result.geometry_types) = shape.geometry().unwrap_or_default(),
            None => {}
        }
        // DuckDB sorts NaN above all numbers, and our bounds leave it out.
        if !contents.nan
            && let Some(min) = range.min
            && let Some(max) = range.max
        {
            result.has_bounds = min <= max;
            result.is_exact = contents.exact;
            result.min = bound(min);
            result.max = bound(max);
        }
        result
    }
}

fn bound(key: Key) -> Bound {
    match key {
        Key::Int(number) => Bound {
            upper: (number >> 64) as i64,
            lower: number as u64,
            ..Bound::default()
        },
        Key::Float(number) => Bound {
            number,
            ..Bound::default()
        },
        Key::Bytes(bytes) => Bound {
            bytes,
            ..Bound::default()
        },
    }
}
