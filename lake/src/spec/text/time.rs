//! The times in the catalog's own tables, as microseconds since 1970 in UTC.

use crate::spec::key::{self, BoundSource, Key, Side};
use crate::spec::{Column, ColumnId, Type};

/// As in `2026-01-05 10:41:31.193152+00`.
pub fn to_text(micros: i64) -> String {
    // Only the one integer below `-infinity` has no text.
    key::to_text(Type::TimestampTz, &Key::Int(micros.into())).unwrap_or_else(|| "-infinity".to_owned())
}

/// Reads a time with any offset, or none for UTC. Digits beyond microseconds are dropped.
pub fn parse(text: &str) -> Option<i64> {
    let column = Column::new(ColumnId(0), "", Type::TimestampTz);
    // A lower bound is rounded down.
    match key::parse_bound(&column, text, Side::Min, BoundSource::Lake)? {
        Key::Int(micros) => micros.try_into().ok(),
        _ => None,
    }
}
