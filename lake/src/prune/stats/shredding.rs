//! How DuckDB's Parquet writer has laid out a VARIANT, read from the name of the type that it reports.

use crate::spec::text::names::take_quoted;
use crate::spec::{MAX_NESTING, Type};

/// Each level of a VARIANT takes two levels of Parquet groups.
const MAX_DEPTH: usize = 2 * MAX_NESTING;

/// The type in which a VARIANT, or a part of one, is stored.
pub enum ParquetType {
    /// `None` for a type that the format has no name for.
    Scalar(Option<Type>),
    List(Box<ParquetType>),
    Struct(Vec<(String, ParquetType)>),
}

impl ParquetType {
    /// Reads a name such as `STRUCT(metadata BLOB, "value" BLOB, typed_value DECIMAL(2,1))`.
    pub fn parse(mut name: &str) -> Option<Self> {
        take_type(&mut name, 0).filter(|_| name.is_empty())
    }

    pub fn field(&self, name: &str) -> Option<&Self> {
        let Self::Struct(fields) = self else { return None };
        fields
            .iter()
            .find(|(field, _)| field == name)
            .map(|(_, parquet_type)| parquet_type)
    }
}

fn take_type(rest: &mut &str, depth: usize) -> Option<ParquetType> {
    if depth > MAX_DEPTH {
        return None;
    }
    let ty = if skip(rest, "STRUCT(") {
        take_fields(rest, depth)?
    } else {
        take_scalar(rest)?
    };
    if skip(rest, "[]") {
        Some(ParquetType::List(Box::new(ty)))
    } else {
        Some(ty)
    }
}

/// Takes the closing parenthesis too.
fn take_fields(rest: &mut &str, depth: usize) -> Option<ParquetType> {
    let mut fields = Vec::new();
    while fields.is_empty() || skip(rest, ", ") {
        fields.push((take_field_name(rest)?, take_type(rest, depth + 1)?));
    }
    skip(rest, ")").then_some(ParquetType::Struct(fields))
}

fn take_scalar(rest: &mut &str) -> Option<ParquetType> {
    let mut end = rest.find(['(', ')', ',', '['])?;
    if rest[end..].starts_with('(') {
        end = rest.find(')')? + 1;
    }
    let (name, after) = rest.split_at(end);
    *rest = after;
    Some(ParquetType::Scalar(Type::from_sql(name).filter(|ty| ty.is_in_1_0())))
}

fn take_field_name(rest: &mut &str) -> Option<String> {
    let bare = || rest.find(' ').map(|end| (rest[..end].to_owned(), &rest[end..]));
    let (name, after) = take_quoted(rest, '"').or_else(bare)?;
    *rest = after.strip_prefix(' ')?;
    Some(name)
}

fn skip(rest: &mut &str, prefix: &str) -> bool {
    let Some(after) = rest.strip_prefix(prefix) else {
        return false;
    };
    *rest = after;
    true
}
