//! Results as values. The session's settings fix the text that the server sends for each type.

use lake::database::Value;
use lake::{Result, error};
use postgres::fallible_iterator::FallibleIterator;
use postgres::types::Type;
use postgres_protocol::message::backend::{DataRowBody, RowDescriptionBody};

use super::errors::{broken, unexpected_message};

/// DuckDB reads no more digits of hours in `hours:minutes:seconds`.
const MOST_HOUR_DIGITS: usize = 9;

type Decoder = fn(&str) -> Option<Value>;

/// Decodes the rows of one statement after another.
#[derive(Default)]
pub struct Rows {
    decoders: Vec<Decoder>,
    cells: Vec<Value>,
}

impl Rows {
    pub fn describe(&mut self, description: &RowDescriptionBody) -> Result<()> {
        let decoders = description.fields().map(|field| Ok(decoder(Type::from_oid(field.type_oid()))));
        self.decoders = decoders.collect().map_err(broken)?;
        self.cells.resize(self.decoders.len(), Value::Null);
        Ok(())
    }

    pub fn decode(&mut self, row: &DataRowBody) -> Result<&mut [Value]> {
        let mut ranges = row.ranges();
        for (cell, decoder) in self.cells.iter_mut().zip(&self.decoders) {
            *cell = match ranges.next().map_err(broken)?.ok_or_else(unexpected_message)? {
                None => Value::Null,
                Some(range) => {
                    let text = row.buffer().get(range).and_then(|bytes| str::from_utf8(bytes).ok());
                    text.and_then(decoder).ok_or_else(|| error!(Io, "the server sent a malformed value"))?
                }
            };
        }
        Ok(&mut self.cells)
    }
}

fn decoder(column: Option<Type>) -> Decoder {
    match column.unwrap_or(Type::TEXT) {
        Type::INT2 | Type::INT4 | Type::INT8 | Type::OID => |text| text.parse().ok().map(Value::Int),
        Type::BOOL => |text| Some(Value::Bool(text == "t")),
        Type::BYTEA => |text| hex::decode(text.strip_prefix("\\x")?).ok().map(Value::Bytes),
        Type::INTERVAL => |text| interval(text).map(Value::Text),
        Type::DATE | Type::TIMESTAMP | Type::TIMESTAMPTZ => |text| Some(Value::Text(with_era_after_date(text))),
        _ => |text| Some(Value::from(text)),
    }
}

/// DuckDB takes no plus signs.
fn interval(text: &str) -> Option<String> {
    let text = text.replace('+', "");
    let (days, clock) = text.split_at(text.rfind(' ').map_or(0, |space| space + 1));
    let (sign, unsigned) = clock.split_at(usize::from(clock.starts_with('-')));
    match unsigned.split_once(':') {
        Some((hours, rest)) if hours.len() > MOST_HOUR_DIGITS => {
            let (minutes, seconds) = rest.split_once(':')?;
            let (seconds, fraction) = seconds.split_once('.').unwrap_or((seconds, ""));
            let part = |digits: &str| digits.parse::<u32>().ok().map(u64::from);
            let seconds = part(hours)? * 3600 + part(minutes)? * 60 + part(seconds)?;
            Some(format!("{days}{sign}{seconds}{fraction:0<6} microseconds"))
        }
        _ => Some(text),
    }
}

fn with_era_after_date(text: &str) -> String {
    let Some(moment) = text.strip_suffix(" BC") else { return text.to_owned() };
    let (date, time) = moment.split_at(moment.find(' ').unwrap_or(moment.len()));
    format!("{date} (BC){time}")
}
