//! Statistics computed from the values themselves.

use super::bounds;
use crate::spec::key::{self, Key};
use crate::spec::text::blob;
use crate::spec::{Column, ColumnStats, Exactness, Type, Value};

/// The statistics of one leaf, from the text forms of its values. If one cannot be read, only the counts are known.
pub fn from_values(column: &Column, values: &[Option<String>]) -> ColumnStats {
    let keys = values.iter().flatten().map(|text| parse(column.ty, text));
    from_keys(column, values.len(), keys.collect())
}

/// The same for a column whose inlined cells are integers or text forms.
pub fn from_cells(column: &Column, cells: &[Value]) -> ColumnStats {
    let present = cells.iter().filter(|cell| **cell != Value::Null);
    let keys = present.map(|cell| match cell {
        Value::Int(number) => Some(Key::Int((*number).into())),
        Value::Text(text) => parse(column.ty, text),
        _ => None,
    });
    from_keys(column, cells.len(), keys.collect())
}

fn parse(ty: Type, text: &str) -> Option<Key> {
    match ty {
        Type::Blob => blob::parse(text).map(Key::Bytes),
        ty => key::parse_value(ty, text),
    }
}

/// `keys` has an entry for each value that is not NULL.
fn from_keys(column: &Column, row_count: usize, keys: Vec<Option<Key>>) -> ColumnStats {
    let value_count = keys.len();
    let keys: Option<Vec<_>> = keys.into_iter().collect();
    let extremes = bounds::extremes(keys.iter().flatten().filter(|key| !key.is_nan()));
    let bounds = extremes.map(|(min, max)| bounds::between(column.ty, min, max, Exactness::BOTH));
    ColumnStats {
        value_count: Some(value_count as i64),
        null_count: Some((row_count - value_count) as i64),
        contains_nan: keys
            .filter(|_| column.ty.is_float())
            .map(|keys| keys.iter().any(Key::is_nan)),
        ..bounds.unwrap_or_default()
    }
}
