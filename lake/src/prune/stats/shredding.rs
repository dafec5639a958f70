//! How DuckDB's Parquet writer has laid out a VARIANT, read from the name of the type that it reports.

use crate::spec::text::names::take_quoted;
use crate::spec::{MAX_NESTING, Type};

/// Each level of a VARIANT takes two levels of Parquet groups.
const MAX_DEPTH: usize = 2 * MAX_NESTING;

pub enum ParquetType {
    /// `None` for a type that the format has no name for.
    Scalar(Option<Type>),
    List(Box<ParquetType>),
    Struct(Vec<(String, ParquetType)>),
}

impl ParquetType {
    /// Reads a name such as `STRUCT(metadata BLOB, "value" BLOB, typed_value DECIMAL(2,1))`.
    pub fn parse(mut name: &str) -> Option<Self> {
        take_parquet_type(&mut name, 0).filter(|_| name.is_empty())
    }

    pub fn field(&self, name: &str) -> Option<&Self> {
        let Self::Struct(fields) = self else { return None };
        fields
            .iter()
            .find(|(field, _)| field == name)
            .map(|(_, parquet_type)| parquet_type)
    }
}

fn take_parquet_type(rest: &mut &str, depth: usize) -> Option<ParquetType> {
    if depth > MAX_DEPTH {
        return None;
    }
    let parquet_type = if skip(rest, "STRUCT(") {
        let mut fields = Vec::new();
        while fields.is_empty() || skip(rest, ", ") {
            fields.push((take_field_name(rest)?, take_parquet_type(rest, depth + 1)?));
        }
        skip(rest, ")").then_some(ParquetType::Struct(fields))?
    } else {
        let end = rest.find(['(', ')', ',', '['])?;
        let end = if rest[end..].starts_with('(') {
            rest.find(')')? + 1
        } else {
            end
        };
        let name;
        (name, *rest) = rest.split_at(end);
        ParquetType::Scalar(Type::from_sql(name))
    };
    Some(if skip(rest, "[]") {
        ParquetType::List(Box::new(parquet_type))
    } else {
        parquet_type
    })
}

fn take_field_name(rest: &mut &str) -> Option<String> {
    let bare = || rest.find(' ').map(|end| (rest[..end].to_owned(), &rest[end..]));
    let (name, after) = take_quoted(rest, '"').or_else(bare)?;
    *rest = after.strip_prefix(' ')?;
    Some(name)
}

fn skip(rest: &mut &str, prefix: &str) -> bool {
    rest.strip_prefix(prefix).map(|after| *rest = after).is_some()
}
