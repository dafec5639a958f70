//! What is known of a column's values, for DuckDB's optimizer.

use lake::engine::Client;
use lake::prune::Range;
use lake::prune::stats::Shape;
use lake::spec::Type;
use lake::spec::key::Key;

use crate::bridge::ffi::{Bound, ColumnRange, Engine};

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

/// DuckDB casts the bounds of a DATE to TIMESTAMPTZ, and back, in UTC. In another zone it would then drop filters that some
/// rows fail.
pub fn allow_for_time_zone(engine: &Engine, ty: Type, range: &mut Range) {
    let (day, infinity) = match ty {
        Type::Date => (1, i128::from(i32::MAX)),
        Type::TimestampTz => (86_400_000_000, i128::from(i64::MAX)),
        Type::TimestampTzNs => (86_400_000_000_000, i128::from(i64::MAX)),
        _ => return,
    };
    if matches!(engine.setting("TimeZone").as_deref(), None | Some("UTC" | "Etc/UTC")) {
        return;
    }
    for (bound, step) in [(&mut range.min, -day), (&mut range.max, day)] {
        if let Some(Key::Int(value)) = bound {
            *value = (*value + step).clamp(-infinity, infinity);
        }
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
