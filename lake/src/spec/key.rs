//! Values and bounds in a form that compares as DuckDB compares them.

use uuid::Uuid;

use super::text::calendar::{self, DAY, HOUR, MICROSECOND, MILLISECOND, SECOND};
use super::text::number;
use super::{Column, EpochUnit, IntegerType, Type};

/// Only keys of one type compare meaningfully. NaN compares with nothing here; DuckDB puts it above everything.
#[derive(Clone, Debug, PartialEq, PartialOrd)]
pub enum Key {
    /// The integer that DuckDB stores: unscaled for a decimal, and in the type's own unit for dates and times.
    Int(i128),
    /// A FLOAT is widened, which is exact.
    Float(f64),
    /// The UTF-8 of a text, or the bytes of a BLOB.
    Bytes(Vec<u8>),
}

impl Key {
    pub(crate) fn is_nan(&self) -> bool {
        matches!(self, Self::Float(value) if value.is_nan())
    }
}

/// One of the two bounds of a range.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// No value is below it.
    Min,
    /// No value is above it.
    Max,
}

/// Who wrote the values that a bound describes, which limits the types that it can be in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BoundSource {
    /// A writer of the lake, in the column's present type or a former one.
    Lake,
    /// The maker of a file that a user registered, perhaps in a narrower type or another unit of time.
    RegisteredFile,
}

/// DuckDB flips this bit so that UUIDs order as signed integers.
const UUID_SIGN_BIT: u128 = 1 << 127;

/// How many floats lie, at most, between DuckDB's conversion of a decimal and the nearest one.
const CONVERSION_ERROR_STEPS: usize = 4;

/// Whether the bounds of the type can be compared with its values.
pub fn has_bounds(ty: Type) -> bool {
    use Type::*;
    !ty.is_nested()
        && !matches!(
            ty,
            Null | Blob | Int128 | UInt128 | Interval | TimeTz | TimeNs | Variant | Geometry
        )
}

/// Reads a text form, unless the type cannot hold it exactly. A TIMESTAMPTZ without an offset is in UTC.
pub fn parse_value(ty: Type, text: &str) -> Option<Key> {
    match ty {
        Type::Varchar | Type::Json => Some(Key::Bytes(text.into())),
        Type::Float32 => text.parse::<f32>().ok().map(|value| Key::Float(value.into())),
        Type::Float64 => text.parse().ok().map(Key::Float),
        _ => enclosing_integers(ty, text)
            .filter(|(low, high)| low == high && fits(ty, *low))
            .map(|(low, _)| Key::Int(low)),
    }
}

/// Reads a stored bound so that it holds for the values as they are read in the column's present type.
///
/// Nothing records the type that it was written in, so it is widened to hold for each that `source` allows.
pub fn parse_bound(column: &Column, text: &str, side: Side, source: BoundSource) -> Option<Key> {
    if column.ty.is_text() {
        // Values that were cast to JSON are in another order than before.
        let was_always_text = column.former_types.iter().all(|ty| ty.is_text());
        return was_always_text.then(|| Key::Bytes(text.into()));
    }
    let (low, high) = if column.ty.is_float() {
        let (low, high) = enclosing_floats(column, text, source)?;
        (Key::Float(low), Key::Float(high))
    } else {
        let (low, high) = enclosing_integers(column.ty, text)?;
        (Key::Int(low), Key::Int(high))
    };
    Some(if side == Side::Min { low } else { high })
}

/// The text form of a key of the given type, which [`parse_value`] reads back. `None` if the type has no such value.
pub fn to_text(ty: Type, key: &Key) -> Option<String> {
    match *key {
        Key::Bytes(ref bytes) => String::from_utf8(bytes.clone()).ok(),
        Key::Float(value) if ty == Type::Float32 => Some(number::float_text(value as f32)),
        Key::Float(value) => Some(number::float_text(value)),
        Key::Int(value) if !fits(ty, value) => None,
        Key::Int(value) if is_infinite(ty, value) => Some(if value < 0 { "-infinity" } else { "infinity" }.to_owned()),
        Key::Int(value) => match ty {
            Type::Boolean => Some((value != 0).to_string()),
            Type::Decimal { precision, scale } => Some(number::decimal_text(value, precision, scale)),
            Type::Uuid => Some(Uuid::from_u128(value as u128 ^ UUID_SIGN_BIT).to_string()),
            Type::Date => calendar::date_text(value as i64),
            Type::Time => Some(calendar::time_text(value * MICROSECOND)),
            _ if ty.is_instant() => Some(calendar::timestamp_text(value * nanos_per_unit(ty)?)? + "+00"),
            _ if ty.is_timestamp() => calendar::timestamp_text(value * nanos_per_unit(ty)?),
            _ => Some(value.to_string()),
        },
    }
}

/// The year, month, day and hour of a date or timestamp. Those of a TIMESTAMPTZ depend on the session.
pub fn calendar_fields(ty: Type, key: &Key) -> Option<[i64; 4]> {
    let Key::Int(value) = *key else { return None };
    if ty.is_instant() || !fits(ty, value) || is_infinite(ty, value) {
        return None;
    }
    // DuckDB's functions see the value cut to microseconds, toward 1970.
    let nanos = value * nanos_per_unit(ty)? / MICROSECOND * MICROSECOND;
    let [year, month, day] = calendar::year_month_day(nanos.div_euclid(DAY) as i64)?;
    Some([year, month, day, (nanos.rem_euclid(DAY) / HOUR) as i64])
}

/// The whole units from 1970 to a date or timestamp, in UTC and rounded down. An infinity has none.
pub fn since_epoch(unit: EpochUnit, ty: Type, key: &Key) -> Option<i64> {
    let Key::Int(value) = *key else { return None };
    if !fits(ty, value) || is_infinite(ty, value) {
        return None;
    }
    let nanos = value * nanos_per_unit(ty)?;
    let days = nanos.div_euclid(DAY) as i64;
    let months = || calendar::year_month_day(days).map(|[year, month, _]| (year - 1970) * 12 + month - 1);
    Some(match unit {
        EpochUnit::Year => months()?.div_euclid(12),
        EpochUnit::Month => months()?,
        EpochUnit::Day => days,
        EpochUnit::Hour => nanos.div_euclid(HOUR) as i64,
    })
}

/// A text to compare bounds with as text: a whole second that is a unit or more beyond the constant, since a bound may be
/// finer than its column and is rounded outward.
pub(crate) fn time_limit(ty: Type, side: Side, constant: i128) -> Option<String> {
    let unit = nanos_per_unit(ty)?;
    let seconds = match side {
        Side::Min => ((constant + 1) * unit + SECOND - 1).div_euclid(SECOND),
        Side::Max => ((constant - 1) * unit).div_euclid(SECOND),
    };
    let nanos = seconds * SECOND;
    let text = calendar::timestamp_text(nanos).filter(|text| text.len() == "2024-01-01 00:00:00".len())?;
    // A bare date sorts before its own midnight.
    let is_bare = side == Side::Min && nanos % DAY == 0;
    Some(if is_bare {
        text[.."2024-01-01".len()].to_owned()
    } else {
        text
    })
}

pub(crate) fn nanos_per_unit(ty: Type) -> Option<i128> {
    Some(match ty {
        Type::Date => DAY,
        Type::TimestampS => SECOND,
        Type::TimestampMs => MILLISECOND,
        Type::Timestamp | Type::TimestampTz => MICROSECOND,
        Type::TimestampNs | Type::TimestampTzNs => 1,
        _ => return None,
    })
}

fn infinity(ty: Type) -> i128 {
    if ty == Type::Date {
        i32::MAX.into()
    } else {
        i64::MAX.into()
    }
}

fn is_infinite(ty: Type, value: i128) -> bool {
    nanos_per_unit(ty).is_some() && value.abs() == infinity(ty)
}

fn fits(ty: Type, value: i128) -> bool {
    match (ty, ty.integer()) {
        (_, Some(IntegerType { bits: 128, .. })) => false,
        (_, Some(IntegerType { is_signed: true, bits })) => (-1 << (bits - 1)..1 << (bits - 1)).contains(&value),
        (_, Some(IntegerType { is_signed: false, bits })) => (0..1 << bits).contains(&value),
        (Type::Boolean, _) => (0..=1).contains(&value),
        (Type::Decimal { precision, .. }, _) => value.unsigned_abs() < 10_u128.saturating_pow(precision.into()),
        (Type::Time, _) => (0..=DAY / MICROSECOND).contains(&value),
        (Type::Uuid, _) => true,
        _ => nanos_per_unit(ty).is_some() && (-infinity(ty)..=infinity(ty)).contains(&value),
    }
}

/// Inlined rows leave words where files leave digits, and a BOOLEAN can become any number.
fn boolean_as_digit(text: &str) -> &str {
    match text {
        "false" => "0",
        "true" => "1",
        _ => text,
    }
}

/// The nearest stored integers at or below and at or above the text.
fn enclosing_integers(ty: Type, text: &str) -> Option<(i128, i128)> {
    let exactly = |value| (value, value);
    let in_units = |nanos: i128, unit| {
        let low = nanos.div_euclid(unit);
        (low, low + i128::from(low * unit != nanos))
    };
    match (ty, nanos_per_unit(ty)) {
        _ if !has_bounds(ty) => None,
        (_, Some(_)) if text == "infinity" => Some(exactly(infinity(ty))),
        (_, Some(_)) if text == "-infinity" => Some(exactly(-infinity(ty))),
        (_, Some(unit)) => {
            let written = calendar::parse_timestamp(text)?;
            if written.shifted && !ty.is_instant() {
                return None;
            }
            let (low, high) = in_units(written.nanos, unit);
            (-infinity(ty) < low && high < infinity(ty)).then_some((low, high))
        }
        (Type::Time, _) => Some(in_units(calendar::parse_time(text)?, MICROSECOND)),
        (Type::Uuid, _) => Some(exactly((Uuid::try_parse(text).ok()?.as_u128() ^ UUID_SIGN_BIT) as i128)),
        (Type::Decimal { scale, .. }, _) => number::parse_scaled(boolean_as_digit(text), scale),
        _ => {
            let digits = boolean_as_digit(text);
            match digits.parse::<i64>() {
                Ok(value) => Some(exactly(value.into())),
                Err(_) => number::parse_scaled(digits, 0),
            }
        }
    }
}

/// The least and the greatest float that the text can stand for.
fn enclosing_floats(column: &Column, text: &str, source: BoundSource) -> Option<(f64, f64)> {
    let text = boolean_as_digit(text);
    let single = || text.parse::<f32>().ok();
    let value = if column.ty == Type::Float32 {
        single()?.into()
    } else {
        text.parse::<f64>().ok()?
    };
    if value.is_nan() {
        return None;
    }
    let mut low = value;
    let mut high = value;
    let converts_inexactly = |ty: &Type| matches!(ty, Type::Decimal { .. } | Type::Int128 | Type::UInt128);
    if column.former_types.iter().any(converts_inexactly) {
        for _ in 0..CONVERSION_ERROR_STEPS {
            (low, high) = match column.ty {
                Type::Float32 => ((low as f32).next_down().into(), (high as f32).next_up().into()),
                _ => (low.next_down(), high.next_up()),
            };
        }
    }
    if source == BoundSource::RegisteredFile || column.former_types.contains(&Type::Float32) {
        // A number beyond the range of FLOAT was not written as one.
        if let Some(single) = single().filter(|single| single.is_finite()) {
            low = low.min(single.into());
            high = high.max(single.into());
        }
    }
    Some((low, high))
}
