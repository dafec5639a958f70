//! Values as parameters.

use std::fmt::Write;

use bytes::BytesMut;
use lake::spec::Value;
use lake::{Error, Result, error};
use tokio_postgres::types::{Format, IsNull, ToSql, Type, to_sql_checked};

#[derive(Debug)]
pub struct Parameter<'a>(&'a Value);

/// Each parameter with its declared type. Text is `unknown`, so that the server chooses the type.
pub fn parameters<'a>(sql: &str, values: &'a [Value]) -> impl Iterator<Item = (Parameter<'a>, Type)> + use<'a> {
    values
        .iter()
        .zip(used_parameters(sql, values.len()))
        .map(|(value, is_used)| {
            let ty = match value {
                Value::Bool(_) => Type::BOOL,
                Value::Int(_) => Type::INT8,
                Value::Bytes(_) => Type::BYTEA,
                _ if is_used => Type::UNKNOWN,
                // The server can infer no type for a parameter that the statement does not use.
                _ => Type::TEXT,
            };
            (Parameter(value), ty)
        })
}

fn used_parameters(sql: &str, count: usize) -> Vec<bool> {
    let mut is_used = vec![false; count];
    for rest in sql.split('$').skip(1) {
        let digits = rest.bytes().take_while(u8::is_ascii_digit).count();
        if let Ok(number) = rest[..digits].parse::<usize>()
            && (1..=count).contains(&number)
        {
            is_used[number - 1] = true;
        }
    }
    is_used
}

impl ToSql for Parameter<'_> {
    fn to_sql(&self, ty: &Type, output: &mut BytesMut) -> Result<IsNull, Box<dyn std::error::Error + Sync + Send>> {
        match self.0 {
            Value::Null => Ok(IsNull::Yes),
            Value::Bool(flag) => flag.to_sql(ty, output),
            Value::Int(number) => number.to_sql(ty, output),
            Value::Text(text) => text.to_sql(ty, output),
            Value::Bytes(bytes) => bytes.to_sql(ty, output),
            Value::Native(_) => Err(native_value().into()),
        }
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    fn encode_format(&self, _: &Type) -> Format {
        if matches!(self.0, Value::Text(_)) {
            Format::Text
        } else {
            Format::Binary
        }
    }

    to_sql_checked!();
}

/// Takes rows until the literal has `size` bytes, and writes them as an array of records: `{"(1,\"a\",)","(2,,t)"}`.
pub fn record_array<'a>(rows: &mut impl Iterator<Item = &'a Vec<Value>>, size: usize) -> Result<String> {
    let mut literal = String::from("{");
    for row in rows {
        literal.push_str(if literal.len() == 1 { "\"(" } else { ",\"(" });
        for (position, value) in row.iter().enumerate() {
            if position > 0 {
                literal.push(',');
            }
            write_field(value, &mut literal)?;
        }
        literal.push_str(")\"");
        if literal.len() >= size {
            break;
        }
    }
    literal.push('}');
    Ok(literal)
}

/// Everything is escaped twice, once for the record and once for the array.
fn write_field(value: &Value, literal: &mut String) -> Result<()> {
    match value {
        Value::Null => {}
        Value::Bool(flag) => literal.push_str(if *flag { "true" } else { "false" }),
        Value::Int(number) => write!(literal, "{number}").map_err(|cause| error!(Internal, "{cause}"))?,
        Value::Bytes(bytes) => literal.extend([r"\\\\x", &hex::encode(bytes)]),
        Value::Text(text) => {
            literal.push_str(r#"\""#);
            for next in text.chars() {
                if matches!(next, '"' | '\\') {
                    literal.push_str(r"\\\");
                }
                literal.push(next);
            }
            literal.push_str(r#"\""#);
        }
        Value::Native(_) => return Err(native_value()),
    }
    Ok(())
}

fn native_value() -> Error {
    error!(Internal, "A PostgreSQL catalog cannot store a native DuckDB value")
}
