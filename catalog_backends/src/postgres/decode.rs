//! Results as values. They come in binary, which no setting of the session affects.

use std::error::Error;

use bytes::Buf;
use lake::spec::key::{self, Key};
use lake::spec::{Type as LakeType, Value};
use lake::{Result, bail, error};
use tokio_postgres::Row;
use tokio_postgres::types::{FromSql, Kind, Type};

use super::encoding::Encoding;

/// PostgreSQL counts from the year 2000.
const EPOCH_DAYS: i128 = 10_957;
const MICROS_PER_SECOND: u64 = 1_000_000;
const MICROS_PER_DAY: i128 = 86_400 * MICROS_PER_SECOND as i128;
/// DuckDB reads no more than nine digits of hours in `hours:minutes:seconds`.
const MOST_CLOCK_MICROS: u64 = 1_000_000_000 * 3600 * MICROS_PER_SECOND - 1;

/// A cell of any type.
struct Raw<'a>(&'a [u8]);

impl<'a> FromSql<'a> for Raw<'a> {
    fn from_sql(_: &Type, bytes: &'a [u8]) -> Result<Self, Box<dyn Error + Sync + Send>> {
        Ok(Self(bytes))
    }

    fn accepts(_: &Type) -> bool {
        true
    }
}

/// Replaces the contents of `cells`.
pub fn decode_row(row: &Row, encoding: Encoding, cells: &mut Vec<Value>) -> Result<()> {
    cells.clear();
    for (index, column) in row.columns().iter().enumerate() {
        let cell: Option<Raw<'_>> = row
            .try_get(index)
            .map_err(|cause| error!(Io, "PostgreSQL catalog: {cause}").caused_by(cause))?;
        cells.push(match cell {
            None => Value::Null,
            Some(Raw(bytes)) if is_text(column.type_()) => Value::Text(encoding.decode(bytes)?),
            Some(Raw(bytes)) => match decode(column.type_(), bytes) {
                Some(value) => value,
                None => bail!(
                    Io,
                    "PostgreSQL catalog: column \"{}\" holds a value of type {} that a lake cannot use",
                    column.name(),
                    column.type_()
                ),
            },
        });
    }
    Ok(())
}

fn is_text(ty: &Type) -> bool {
    matches!(
        *ty,
        Type::VARCHAR | Type::TEXT | Type::NAME | Type::BPCHAR | Type::CHAR | Type::JSON | Type::VOID
    ) || matches!(ty.kind(), Kind::Enum(_))
}

fn decode(ty: &Type, mut bytes: &[u8]) -> Option<Value> {
    let text = match *ty {
        Type::INT8 => return bytes.try_get_i64().ok().map(Value::Int),
        Type::INT4 => return Some(Value::Int(bytes.try_get_i32().ok()?.into())),
        Type::INT2 => return Some(Value::Int(bytes.try_get_i16().ok()?.into())),
        Type::OID => return Some(Value::Int(bytes.try_get_u32().ok()?.into())),
        Type::BOOL => return Some(Value::Bool(bytes.try_get_u8().ok()? != 0)),
        Type::BYTEA => return Some(Value::Bytes(bytes.to_vec())),
        Type::FLOAT4 => key::to_text(LakeType::Float32, &Key::Float(bytes.try_get_f32().ok()?.into())),
        Type::FLOAT8 => key::to_text(LakeType::Float64, &Key::Float(bytes.try_get_f64().ok()?)),
        Type::NUMERIC => numeric(bytes),
        Type::UUID => uuid(bytes),
        Type::DATE => date(bytes.try_get_i32().ok()?),
        Type::TIMESTAMP => timestamp(LakeType::Timestamp, bytes.try_get_i64().ok()?),
        Type::TIMESTAMPTZ => timestamp(LakeType::TimestampTz, bytes.try_get_i64().ok()?),
        Type::TIME => Some(clock(bytes.try_get_u64().ok()?)),
        Type::TIMETZ => time_with_offset(bytes),
        Type::INTERVAL => interval(bytes),
        // A version number comes first.
        Type::JSONB => str::from_utf8(bytes.get(1..)?).ok().map(str::to_owned),
        _ => None,
    };
    text.map(Value::Text)
}

/// Digits in base 10,000, of which the first has the given weight.
fn numeric(mut bytes: &[u8]) -> Option<String> {
    let count = bytes.try_get_u16().ok()?;
    let weight = i32::from(bytes.try_get_i16().ok()?);
    let sign = match bytes.try_get_u16().ok()? {
        0x0000 => "",
        0x4000 => "-",
        0xD000 => return Some("Infinity".to_owned()),
        0xF000 => return Some("-Infinity".to_owned()),
        _ => return Some("NaN".to_owned()),
    };
    let scale = bytes.try_get_u16().ok()?;
    let digits: Vec<u16> = (0..count).map(|_| bytes.try_get_u16().ok()).collect::<Option<_>>()?;
    let digit = |power: i32| {
        usize::try_from(weight - power)
            .ok()
            .and_then(|place| digits.get(place))
            .unwrap_or(&0)
    };
    let mut text = format!("{sign}{}", digit(weight.max(0)));
    text.extend((0..weight).rev().map(|power| format!("{:04}", digit(power))));
    if scale > 0 {
        let fraction: String = (1..=scale.div_ceil(4))
            .map(|place| format!("{:04}", digit(-i32::from(place))))
            .collect();
        text.extend([".", fraction.get(..scale.into())?]);
    }
    Some(text)
}

fn uuid(bytes: &[u8]) -> Option<String> {
    let groups = [0..4, 4..6, 6..8, 8..10, 10..16].map(|group| bytes.get(group).map(hex::encode));
    Some(groups.into_iter().collect::<Option<Vec<_>>>()?.join("-"))
}

fn date(days: i32) -> Option<String> {
    match days {
        i32::MAX => Some("infinity".to_owned()),
        i32::MIN => Some("-infinity".to_owned()),
        _ => key::to_text(LakeType::Date, &Key::Int(i128::from(days) + EPOCH_DAYS)),
    }
}

fn timestamp(ty: LakeType, micros: i64) -> Option<String> {
    match micros {
        i64::MAX => Some("infinity".to_owned()),
        i64::MIN => Some("-infinity".to_owned()),
        _ => key::to_text(ty, &Key::Int(i128::from(micros) + EPOCH_DAYS * MICROS_PER_DAY)),
    }
}

fn clock(micros: u64) -> String {
    let seconds = micros / MICROS_PER_SECOND;
    let fraction = format!(".{:06}", micros % MICROS_PER_SECOND);
    let fraction = fraction.trim_end_matches('0').trim_end_matches('.');
    format!(
        "{:02}:{:02}:{:02}{fraction}",
        seconds / 3600,
        seconds / 60 % 60,
        seconds % 60
    )
}

fn time_with_offset(mut bytes: &[u8]) -> Option<String> {
    let time = clock(bytes.try_get_u64().ok()?);
    let seconds_west = bytes.try_get_i32().ok()?;
    let sign = if seconds_west > 0 { '-' } else { '+' };
    let offset = clock(u64::from(seconds_west.unsigned_abs()) * MICROS_PER_SECOND);
    Some(format!("{time}{sign}{}", offset.trim_end_matches(":00")))
}

fn interval(mut bytes: &[u8]) -> Option<String> {
    let micros = bytes.try_get_i64().ok()?;
    let days = bytes.try_get_i32().ok()?;
    let months = bytes.try_get_i32().ok()?;
    let fields = [(months / 12, "years"), (months % 12, "months"), (days, "days")];
    let mut parts: Vec<_> = fields
        .iter()
        .filter(|(count, _)| *count != 0)
        .map(|(count, unit)| format!("{count} {unit}"))
        .collect();
    if micros.unsigned_abs() > MOST_CLOCK_MICROS {
        parts.push(format!("{micros} microseconds"));
    } else if micros != 0 || parts.is_empty() {
        parts.push(format!(
            "{}{}",
            if micros < 0 { "-" } else { "" },
            clock(micros.unsigned_abs())
        ));
    }
    Some(parts.join(" "))
}
