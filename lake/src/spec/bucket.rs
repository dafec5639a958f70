//! The hash behind `bucket(N)` partitions: 32-bit Murmur3 with the seed 0.

use super::Type;
use super::key::{self, Key};
use super::text::blob;

/// What stands for a value when it is hashed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HashInput {
    /// The integer that DuckDB stores, widened to 64 bits.
    Long,
    /// The value as a DOUBLE.
    Double,
    /// The bytes that DuckDB stores.
    Bytes,
    /// The text form.
    Text,
}

/// Every writer of a lake must choose alike, or lookups miss the files of the others.
pub fn hash_input(ty: Type) -> HashInput {
    use Type::*;
    match ty {
        Boolean | Int8 | Int16 | Int32 | Int64 | Date | Time | TimeNs | TimeTz => HashInput::Long,
        TimestampS | TimestampMs | Timestamp | TimestampNs | TimestampTz | TimestampTzNs => HashInput::Long,
        Decimal { precision: ..=18, .. } => HashInput::Long,
        Float32 | Float64 => HashInput::Double,
        Varchar | Json | Blob | Geometry => HashInput::Bytes,
        _ => HashInput::Text,
    }
}

/// Whether every value stays in its bucket when its column is promoted.
pub(crate) fn survives_promotion(from: Type, to: Type) -> bool {
    use Type::*;
    match (from, to) {
        (Null, _) | (Float32, Float64) | (Timestamp, TimestampTz) | (Varchar, Json) => true,
        _ if hash_input(from) != hash_input(to) => false,
        (Decimal { scale: old, .. }, Decimal { scale: new, .. }) => old == new,
        _ => (from == Boolean || from.is_integer()) && (to.is_integer() || matches!(to, Decimal { scale: 0, .. })),
    }
}

/// The hash for [`HashInput::Bytes`] and [`HashInput::Text`]. It may be negative.
pub fn hash_bytes(mut bytes: &[u8]) -> i32 {
    // Reading from a slice cannot fail.
    murmur3::murmur3_32(&mut bytes, 0).unwrap_or_default() as i32
}

/// The hash of the value's eight bytes, least significant first.
pub fn hash_long(value: i64) -> i32 {
    hash_bytes(&value.to_le_bytes())
}

/// The hash of the value's eight bytes. Both zeros have the same one.
pub fn hash_double(value: f64) -> i32 {
    let without_negative_zero = if value == 0.0 { 0.0 } else { value };
    hash_bytes(&without_negative_zero.to_le_bytes())
}

/// The bucket of a value, from 0 to below `count`. `None` if its text form does not settle that.
pub fn bucket_of(ty: Type, text_form: &str, count: u32) -> Option<i64> {
    let hash = match ty {
        Type::Blob => hash_bytes(&blob::parse(text_form)?),
        Type::Int128 => hash_bytes(text_form.parse::<i128>().ok()?.to_string().as_bytes()),
        Type::UInt128 => hash_bytes(text_form.parse::<u128>().ok()?.to_string().as_bytes()),
        _ => match key::parse_value(ty, text_form)? {
            // There are many NaNs, each with its own hash.
            Key::Float(value) if value.is_nan() => return None,
            Key::Float(value) => hash_double(value),
            Key::Bytes(bytes) => hash_bytes(&bytes),
            Key::Int(value) if hash_input(ty) == HashInput::Long => hash_long(value.try_into().ok()?),
            key => hash_bytes(key::to_text(ty, &key)?.as_bytes()),
        },
    };
    i64::from(hash & i32::MAX).checked_rem(count.into())
}
