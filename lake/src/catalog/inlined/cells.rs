//! The form that an inlined value takes in each database.

use std::borrow::Cow;

use crate::engine::Dialect;
use crate::spec::text::struct_text;
use crate::spec::{Column, FormatVersion, Type, Value};
use crate::{Result, bail};

/// The type that the official extension gives the column too.
pub(super) fn declared_type(dialect: Dialect, column: &Column) -> String {
    let name = match (dialect, column.ty) {
        (Dialect::DuckDb, _) => return column.sql_type(),
        (Dialect::Sqlite, Type::Blob | Type::Variant) => "BLOB",
        (Dialect::Sqlite, ty) if ty == Type::Null || is_small_integer(ty) => "BIGINT",
        (Dialect::Sqlite, _) => "VARCHAR",
        (_, Type::Int8 | Type::Int16) => "SMALLINT",
        (_, Type::Null | Type::Int32 | Type::UInt8 | Type::UInt16) => "INTEGER",
        (_, Type::Int64 | Type::UInt32) => "BIGINT",
        (_, Type::Float32) => "REAL",
        (_, Type::Float64) => "DOUBLE PRECISION",
        (_, Type::Varchar | Type::Json | Type::Blob | Type::Variant) => "BYTEA",
        (_, Type::Boolean | Type::Decimal { .. } | Type::Time | Type::TimeTz | Type::Interval | Type::Uuid) => {
            return column.ty.sql();
        }
        _ => "VARCHAR",
    };
    name.to_owned()
}

/// Whether SQLite holds the type as an integer.
fn is_small_integer(ty: Type) -> bool {
    ty == Type::Boolean || ty.fits_bigint()
}

/// Whether the database returns the cell as it was given. If not, the rows go to a file.
pub fn can_store(dialect: Dialect, version: FormatVersion, column: &Column, cell: &Value) -> bool {
    let Value::Text(text) = cell else {
        return dialect == Dialect::DuckDb || !matches!(cell, Value::Native(_));
    };
    match (dialect, column.ty) {
        (_, Type::Struct) if as_text_form(version, column, text) != *text => false,
        // The official extension reads SQLite's text up to the first NUL, and PostgreSQL's cannot hold one.
        (_, ty) if ty.is_nested() => !text.contains('\0'),
        // PostgreSQL has one NaN.
        (Dialect::Postgres, Type::Float32 | Type::Float64) => text != "-nan",
        // PostgreSQL reads fields of up to 31 bits, and hours are one field.
        (Dialect::Postgres, Type::Interval) => text
            .split(|c: char| !c.is_ascii_digit())
            .all(|digits| digits.len() < 10),
        _ => true,
    }
}

/// A cell as the database's column takes it.
pub fn encode(dialect: Dialect, column: &Column, cell: Value) -> Value {
    match cell {
        Value::Text(text) if column.ty == Type::Boolean => Value::Bool(text == "true"),
        Value::Text(text) if is_small_integer(column.ty) => text.parse().map_or(Value::Text(text), Value::Int),
        Value::Text(text) if dialect == Dialect::Postgres && column.ty.is_text() => Value::Bytes(text.into_bytes()),
        // PostgreSQL applies a leading minus to every field under some interval styles, unless each has a sign.
        Value::Text(text) if dialect == Dialect::Postgres && column.ty == Type::Interval => {
            let sign = |word: &str| {
                if word.starts_with(|c: char| c.is_ascii_digit()) {
                    format!("+{word}")
                } else {
                    word.to_owned()
                }
            };
            Value::Text(text.split(' ').map(sign).collect::<Vec<_>>().join(" "))
        }
        other => other,
    }
}

/// A cell that [`decode`] gave, in the form that [`encode`] takes for any database.
pub fn as_inserted(column: &Column, cell: Value) -> Value {
    match cell {
        Value::Int(number) if column.ty == Type::Boolean => Value::Bool(number != 0),
        Value::Int(number) => Value::Text(number.to_string()),
        other => other,
    }
}

/// A stored cell as the engine can cast it, whoever wrote it. It fails with `Damaged` on text that is not UTF-8.
pub fn decode(version: FormatVersion, column: &Column, cell: Value) -> Result<Value> {
    Ok(match cell {
        Value::Bytes(bytes) if !matches!(column.ty, Type::Blob | Type::Variant) => match String::from_utf8(bytes) {
            Ok(text) => return decode(version, column, Value::Text(text)),
            Err(_) => bail!(Damaged, "column \"{}\" holds text that is not UTF-8", column.name),
        },
        // The Python SDK spells it out, and no value of these types has that text form.
        Value::Text(text) if text == "NULL" && !column.ty.is_text() && column.ty != Type::Blob => Value::Null,
        Value::Text(text) if column.ty == Type::Struct => {
            Value::Text(as_text_form(version, column, &text).into_owned())
        }
        other => other,
    })
}

/// The official extension for 1.0 writes a struct as SQL source, and that for 1.1 does not.
fn as_text_form<'a>(version: FormatVersion, column: &Column, text: &'a str) -> Cow<'a, str> {
    if version >= FormatVersion::V1_1 && struct_text::is_newer_text_form(column, text) {
        return Cow::Borrowed(text);
    }
    struct_text::repair(column, text)
}
