//! How a pair of bounds is stored.

use crate::spec::key::{self, Key};
use crate::spec::{ColumnStats, Exactness, Type};

/// DuckDB's Parquet writer cuts its bounds at the same length.
pub const MAX_BOUND_BYTES: usize = 256;

/// The `min_value` and `max_value` for values between two keys. The key of a BLOB is its bytes. Long ones are cut so
/// that they still hold, and the result is `None` where that cannot be done.
pub fn to_stored(ty: Type, min: &Key, max: &Key) -> Option<(String, String)> {
    match (min, max) {
        (Key::Bytes(min), Key::Bytes(max)) if ty == Type::Blob => {
            let min = &min[..min.len().min(MAX_BOUND_BYTES)];
            Some((hex::encode_upper(min), hex::encode_upper(blob_max(max)?)))
        }
        (Key::Bytes(min), Key::Bytes(max)) => Some((text_min(min), text_max(max)?)),
        (Key::Int(min), Key::Int(max)) if ty == Type::Boolean => Some((min.to_string(), max.to_string())),
        _ => key::to_text(ty, min).zip(key::to_text(ty, max)),
    }
}

/// Which of the two keys [`to_stored`] leaves uncut.
fn kept_whole(ty: Type, min: &Key, max: &Key) -> Exactness {
    let is_whole = |key: &Key| match key {
        Key::Bytes(bytes) if ty == Type::Blob => bytes.len() <= MAX_BOUND_BYTES,
        Key::Bytes(bytes) => storable_prefix(bytes).len() == bytes.len(),
        _ => true,
    };
    Exactness {
        min: is_whole(min),
        max: is_whole(max),
    }
}

/// Statistics that hold only the bounds for values between two keys. `reached` says which of those are values.
pub fn between(ty: Type, min: &Key, max: &Key, reached: Exactness) -> ColumnStats {
    let Some((stored_min, stored_max)) = to_stored(ty, min, max) else {
        return ColumnStats::default();
    };
    ColumnStats {
        min: Some(stored_min),
        max: Some(stored_max),
        exact: reached.and(kept_whole(ty, min, max)),
        ..ColumnStats::default()
    }
}

/// The longest start of the bytes that every catalog can store as text. PostgreSQL cannot store NUL.
fn storable_prefix(bytes: &[u8]) -> &str {
    let start = &bytes[..bytes.len().min(MAX_BOUND_BYTES)];
    let valid = start.utf8_chunks().next().map_or("", |chunk| chunk.valid());
    valid.split_once('\0').map_or(valid, |(before, _)| before)
}

fn text_min(bytes: &[u8]) -> String {
    storable_prefix(bytes).to_owned()
}

/// A text that is at or above these bytes, and that can be stored.
fn text_max(bytes: &[u8]) -> Option<String> {
    let prefix = storable_prefix(bytes);
    match bytes.get(prefix.len()) {
        None => Some(prefix.to_owned()),
        Some(0) if prefix.len() < MAX_BOUND_BYTES => Some(format!("{prefix}\u{1}")),
        Some(_) => String::from_utf8(above_all_starting_with(prefix.as_bytes(), 0x7F)?).ok(),
    }
}

fn blob_max(bytes: &[u8]) -> Option<Vec<u8>> {
    if bytes.len() <= MAX_BOUND_BYTES {
        return Some(bytes.to_vec());
    }
    above_all_starting_with(&bytes[..MAX_BOUND_BYTES], u8::MAX)
}

/// The prefix up to its last byte that can be raised, with that raised.
fn above_all_starting_with(prefix: &[u8], greatest_byte: u8) -> Option<Vec<u8>> {
    let raised = prefix.iter().rposition(|byte| *byte < greatest_byte)?;
    Some([&prefix[..raised], &[prefix[raised] + 1]].concat())
}

/// Reads a bound that was written in this very type.
pub fn parse_stored(ty: Type, text: &str) -> Option<Key> {
    if ty == Type::Blob {
        hex::decode(text).ok().map(Key::Bytes)
    } else {
        key::parse_value(ty, text)
    }
}

/// The least and the greatest of the keys, none of which may be NaN.
pub fn extremes<'a>(keys: impl IntoIterator<Item = &'a Key>) -> Option<(&'a Key, &'a Key)> {
    let mut keys = keys.into_iter();
    let mut min = keys.next()?;
    let mut max = min;
    for key in keys {
        if key < min {
            min = key;
        }
        if key > max {
            max = key;
        }
    }
    Some((min, max))
}
