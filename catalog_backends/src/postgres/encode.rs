//! Values as parameters.

use std::fmt::Write;

use bytes::BytesMut;
use lake::database::Value;
use lake::{Error, Result, error};
use postgres::types::{Oid, Type};
use postgres_protocol::IsNull;
use postgres_protocol::message::frontend;

/// Lets the server choose the parameter's type.
pub const INFERRED: Oid = 0;
const TEXT_FORMAT: i16 = 0;
const BINARY_FORMAT: i16 = 1;

pub fn parameter_type(value: &Value) -> Oid {
    match value {
        Value::Bool(_) => Type::BOOL.oid(),
        Value::Int(_) => Type::INT8.oid(),
        Value::Bytes(_) => Type::BYTEA.oid(),
        Value::Null | Value::Text(_) | Value::Native(_) => INFERRED,
    }
}

pub fn bind(statement: &str, parameters: &[Value], output: &mut BytesMut) -> Result<()> {
    let format = |value| if parameter_type(value) == INFERRED { TEXT_FORMAT } else { BINARY_FORMAT };
    let write = |value: &Value, output: &mut BytesMut| {
        match value {
            Value::Null => return Ok(IsNull::Yes),
            Value::Bool(flag) => output.extend_from_slice(&[u8::from(*flag)]),
            Value::Int(number) => output.extend_from_slice(&number.to_be_bytes()),
            Value::Text(text) => output.extend_from_slice(text.as_bytes()),
            Value::Bytes(bytes) => output.extend_from_slice(bytes),
            Value::Native(_) => return Err(native_value().into()),
        }
        Ok(IsNull::No)
    };
    let bound = frontend::bind("", statement, parameters.iter().map(format), parameters, write, [TEXT_FORMAT], output);
    bound.map_err(|cause| match cause {
        frontend::BindError::Conversion(cause) => error!(Internal, "{cause}"),
        frontend::BindError::Serialization(cause) => super::errors::unencodable(cause),
    })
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
