//! The changes of type that leave a column's files as they are.

use super::Type;

/// Whether values stored as one scalar type can be read as another. No type is a promotion of itself.
pub fn can_promote(from: Type, to: Type) -> bool {
    use Type::*;
    if from == to || from == Json || from.is_nested() {
        return false;
    }
    match (from, to) {
        (Null, _) => !to.is_nested(),
        (_, Json | Variant) | (Float32, Float64) | (Timestamp, TimestampTz) => true,
        (Boolean, _) => to.is_integer(),
        (Date, _) => to.is_timestamp(),
        (TimestampS, TimestampMs) | (TimestampS | TimestampMs, Timestamp) => true,
        (TimestampS | TimestampMs | Timestamp, TimestampNs) => true,
        (TimestampS | TimestampMs | Timestamp | TimestampTz, TimestampTzNs) => true,
        (_, Float32 | Float64) => digits(from).is_some(),
        (_, Decimal { precision, scale }) => {
            digits(from).is_some_and(|(whole, fraction)| whole <= precision.saturating_sub(scale) && fraction <= scale)
        }
        _ => match (from.integer(), to.integer()) {
            (Some(from), Some(to)) => from.bits < to.bits && (to.is_signed || !from.is_signed),
            _ => false,
        },
    }
}

/// Whether a promotion keeps every value as it is, with its meaning.
pub(crate) fn is_lossless(from: Type, to: Type) -> bool {
    use Type::*;
    if !can_promote(from, to) {
        return false;
    }
    let has_at_most_bits = |bits| from.integer().is_some_and(|own| own.bits <= bits);
    match to {
        _ if from == Null => true,
        Float32 => has_at_most_bits(16),
        Float64 => has_at_most_bits(32) || from == Float32,
        Json | Variant | TimestampTz => false,
        // These span only the years 1677 to 2262.
        TimestampNs | TimestampTzNs => false,
        _ => from != Boolean,
    }
}

/// The most digits that an exact number has before and after the point.
pub(crate) fn digits(ty: Type) -> Option<(u8, u8)> {
    if let Type::Decimal { precision, scale } = ty {
        return Some((precision.saturating_sub(scale), scale));
    }
    let integer = ty.integer()?;
    let greatest = u128::MAX >> (128 - integer.bits + u32::from(integer.is_signed));
    Some((greatest.ilog10() as u8 + 1, 0))
}
