//! Checks the values that users give to lake options.

use crate::engine::{Engine, start_of_period};
use crate::spec::options::{Kind, OPTIONS, parse_size};
use crate::spec::{Column, ColumnId, Table, Type, skipped_stats};
use crate::{Error, Result, bail, error};

const CODECS: [&str; 7] = ["uncompressed", "snappy", "gzip", "zstd", "brotli", "lz4", "lz4_raw"];

/// Checks an option that a user sets, and returns the text to store.
///
/// `values` are the elements of a list, or else the one value. `table` is the option's scope, if that is a table.
pub fn normalize(engine: &dyn Engine, name: &str, values: &[String], table: Option<&Table>) -> Result<String> {
    let kind = OPTIONS
        .iter()
        .find(|(known, ..)| *known == name)
        .map(|(_, kind, _)| *kind);
    let value = match values {
        [value] => value.as_str(),
        _ if matches!(kind, None | Some(Kind::Fixed | Kind::Columns | Kind::Names)) => "",
        _ => bail!(InvalidInput, "Option {name} takes one value, not a list"),
    };
    let cast = |ty| {
        engine
            .cast(value, &Column::new(ColumnId(0), name, ty))
            .map_err(|error| error.context(format!("Option {name}")))
    };
    Ok(match kind {
        None | Some(Kind::Fixed) => return Err(unsupported(name)),
        Some(Kind::Columns) => match table {
            Some(table) => skipped_stats::to_stored(table, values)?,
            None => bail!(
                InvalidInput,
                "Option {name} can only be set for a table. Pass table_name"
            ),
        },
        Some(Kind::Names) => serde_json::Value::from(values).to_string(),
        Some(Kind::Flag) => cast(Type::Boolean)?,
        Some(Kind::Count { least }) => match cast(Type::UInt64)? {
            count if count.parse().is_ok_and(|count: u64| count < least) => {
                bail!(InvalidInput, "Option {name} cannot be 0")
            }
            count => count,
        },
        Some(Kind::Size) => match parse_size(value)? {
            0 => bail!(InvalidInput, "Option {name} cannot be 0"),
            bytes => bytes.to_string(),
        },
        Some(Kind::Codec) => match value.to_ascii_lowercase() {
            codec if CODECS.contains(&codec.as_str()) => codec,
            _ => bail!(
                NotSupported,
                "Unsupported codec \"{value}\" for Parquet. Use one of {}",
                CODECS.join(", ")
            ),
        },
        Some(Kind::ParquetVersion) => match value.trim_start_matches(['v', 'V']) {
            version @ ("1" | "2") => format!("V{version}"),
            _ => bail!(NotSupported, "Only Parquet version 1 and 2 are supported"),
        },
        Some(Kind::Fraction) => match cast(Type::Float64)?.parse::<f64>() {
            Ok(fraction) if (0.0..=1.0).contains(&fraction) => format!("{fraction:.6}"),
            _ => bail!(Binder, "The {name} must be between 0 and 1"),
        },
        Some(Kind::Interval) if value.is_empty() => String::new(),
        Some(Kind::Interval) => start_of_period(engine, &format!("Option {name}"), value).map(|_| value.to_owned())?,
    })
}

/// Fails unless users may set an option of this name.
pub fn require_settable(name: &str) -> Result<()> {
    if settable().any(|known| known == name) {
        return Ok(());
    }
    Err(unsupported(name))
}

fn settable() -> impl Iterator<Item = &'static str> {
    let open = OPTIONS.iter().filter(|(_, kind, _)| !matches!(kind, Kind::Fixed));
    open.map(|(name, ..)| *name)
}

fn unsupported(name: &str) -> Error {
    let settable = settable().collect::<Vec<_>>().join(", ");
    error!(NotSupported, "Unsupported option {name}. These can be set: {settable}")
}
