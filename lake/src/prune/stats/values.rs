//! Statistics computed from the values themselves.

use super::bounds;
use crate::spec::key::{self, Key};
use crate::spec::text::blob;
use crate::spec::{Column, ColumnStats, Exactness, Type};

/// The statistics of one leaf, from the text forms of its values. If one cannot be read, only the counts are known.
pub fn from_values(column: &Column, values: &[Option<String>]) -> ColumnStats {
    let present = values.iter().flatten();
    let value_count = present.clone().count();
    let parse = |text: &String| match column.ty {
        Type::Blob => blob::parse(text).map(Key::Bytes),
        ty => key::parse_value(ty, text),
    };
    let keys: Option<Vec<_>> = present.map(parse).collect();
    let extremes = bounds::extremes(keys.iter().flatten().filter(|key| !key.is_nan()));
    let bounds = extremes.map(|(min, max)| bounds::between(column.ty, min, max, Exactness::BOTH));
    ColumnStats {
        value_count: Some(value_count as i64),
        null_count: Some((values.len() - value_count) as i64),
        contains_nan: keys
            .filter(|_| column.ty.is_float())
            .map(|keys| keys.iter().any(Key::is_nan)),
        ..bounds.unwrap_or_default()
    }
}
