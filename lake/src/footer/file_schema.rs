//! A file's columns as DuckDB's Parquet reader presents them.

use std::collections::HashMap;
use std::ops::Range;

use parquet::basic::{ConvertedType, LogicalType, Repetition, TimeUnit, Type as Physical};
use parquet::schema::types::Type as Node;

use crate::spec::Type;

/// A column or nested field, with the wrappers of lists and maps taken away.
pub struct Field {
    pub name: String,
    /// `None` for Parquet's type that holds only NULLs.
    pub ty: Option<Type>,
    pub children: Vec<Field>,
    /// The Parquet columns that store it.
    pub leaves: Range<usize>,
    /// Whether the schema rules out NULL.
    pub required: bool,
}

/// The top-level columns, or why DuckDB could not read them.
pub fn fields(root: &Node) -> Result<Vec<Field>, String> {
    let fields = children(root, &mut 0)?;
    if fields.is_empty() {
        Err("it has no columns".to_owned())
    } else {
        Ok(fields)
    }
}

fn children(group: &Node, next_leaf: &mut usize) -> Result<Vec<Field>, String> {
    let nodes = group.get_fields();
    let holds_entries = group.get_basic_info().converted_type() == ConvertedType::MAP && nodes.len() == 1;
    let mut fields = nodes
        .iter()
        .map(|node| field(node, holds_entries, next_leaf))
        .collect::<Result<Vec<_>, _>>()?;
    // Names that differ only in letter case get the suffixes `_1`, `_2` and so on.
    let mut repeats = HashMap::<String, usize>::new();
    for field in &mut fields {
        while let Some(count) = repeats.get_mut(&field.name.to_ascii_lowercase()) {
            *count += 1;
            field.name = format!("{}_{count}", field.name);
        }
        repeats.insert(field.name.to_ascii_lowercase(), 0);
    }
    Ok(fields)
}

/// `next_leaf` counts the Parquet columns that have been passed.
fn field(node: &Node, is_in_map: bool, next_leaf: &mut usize) -> Result<Field, String> {
    let info = node.get_basic_info();
    let repetition = if info.has_repetition() {
        info.repetition()
    } else {
        Repetition::REQUIRED
    };
    let is_repeated = repetition == Repetition::REPEATED;
    let first_leaf = *next_leaf;
    let mut children = if node.is_primitive() {
        *next_leaf += 1;
        Vec::new()
    } else {
        children(node, next_leaf)?
    };
    let new = |ty, children| Field {
        name: node.name().to_owned(),
        ty,
        children,
        leaves: first_leaf..*next_leaf,
        required: repetition != Repetition::OPTIONAL,
    };
    let is_wrapper = is_repeated || matches!(info.converted_type(), ConvertedType::LIST | ConvertedType::MAP);
    let value = if node.is_primitive() {
        new(scalar_type(node)?, children)
    } else if is_in_map || info.converted_type() == ConvertedType::MAP_KEY_VALUE {
        if !is_repeated || children.len() != 2 {
            return Err(format!("map \"{}\" is malformed", node.name()));
        }
        return Ok(new(Some(Type::Map), children));
    } else if children.is_empty() {
        return Err(format!("group \"{}\" has no fields", node.name()));
    } else if is_wrapper && children.len() == 1 {
        let only = children.remove(0);
        new(only.ty, only.children)
    } else if matches!(info.logical_type_ref(), Some(LogicalType::Variant { .. })) {
        check_variant(node.name(), &children)?;
        new(Some(Type::Variant), Vec::new())
    } else {
        new(Some(Type::Struct), children)
    };
    if is_repeated {
        Ok(new(Some(Type::List), vec![value]))
    } else {
        Ok(value)
    }
}

/// Reading a VARIANT that has other fields makes DuckDB close the database.
fn check_variant(name: &str, fields: &[Field]) -> Result<(), String> {
    let is_in_front = |wanted: &str| fields.iter().take(2).any(|field| field.name == wanted);
    if is_in_front("metadata") && is_in_front("value") && has_value_at_every_level(fields) {
        return Ok(());
    }
    let rule = "does not begin with `metadata` and `value`, or has a shredded part without `value`";
    Err(format!("VARIANT \"{name}\" {rule}, which DuckDB cannot read"))
}

/// Takes the fields of a VARIANT, or of one of its shredded members or elements.
fn has_value_at_every_level(fields: &[Field]) -> bool {
    let mut parts = fields
        .iter()
        .filter(|field| field.name == "typed_value")
        .flat_map(|typed| &typed.children);
    fields.iter().any(|field| field.name == "value") && parts.all(|part| has_value_at_every_level(&part.children))
}

fn scalar_type(node: &Node) -> Result<Option<Type>, String> {
    let info = node.get_basic_info();
    Ok(Some(match info.logical_type_ref() {
        Some(LogicalType::Unknown) => return Ok(None),
        Some(LogicalType::Uuid) => Type::Uuid,
        Some(LogicalType::Float16) => Type::Float32,
        Some(LogicalType::Geometry { .. } | LogicalType::Geography { .. }) => Type::Geometry,
        Some(LogicalType::Timestamp {
            is_adjusted_to_u_t_c: true,
            ..
        }) => Type::TimestampTz,
        Some(LogicalType::Timestamp {
            unit: TimeUnit::NANOS, ..
        }) => Type::TimestampNs,
        Some(LogicalType::Timestamp { .. }) => Type::Timestamp,
        Some(LogicalType::Time {
            is_adjusted_to_u_t_c: true,
            ..
        }) => Type::TimeTz,
        Some(LogicalType::Time {
            unit: TimeUnit::NANOS, ..
        }) => Type::TimeNs,
        Some(LogicalType::Time { .. }) => Type::Time,
        _ => legacy_type(node).ok_or_else(|| {
            format!(
                "column \"{}\" has the type {}, which DuckDB cannot read",
                node.name(),
                info.converted_type()
            )
        })?,
    }))
}

fn legacy_type(node: &Node) -> Option<Type> {
    Some(match node.get_basic_info().converted_type() {
        ConvertedType::INT_8 => Type::Int8,
        ConvertedType::INT_16 => Type::Int16,
        ConvertedType::INT_32 => Type::Int32,
        ConvertedType::INT_64 => Type::Int64,
        ConvertedType::UINT_8 => Type::UInt8,
        ConvertedType::UINT_16 => Type::UInt16,
        ConvertedType::UINT_32 => Type::UInt32,
        ConvertedType::UINT_64 => Type::UInt64,
        ConvertedType::DATE => Type::Date,
        ConvertedType::TIME_MILLIS | ConvertedType::TIME_MICROS => Type::Time,
        ConvertedType::TIMESTAMP_MILLIS | ConvertedType::TIMESTAMP_MICROS => Type::Timestamp,
        ConvertedType::DECIMAL if node.get_precision() > 38 => Type::Float64,
        ConvertedType::DECIMAL => Type::Decimal {
            precision: node.get_precision().try_into().ok()?,
            scale: node.get_scale().try_into().ok()?,
        },
        ConvertedType::UTF8 | ConvertedType::ENUM => Type::Varchar,
        ConvertedType::INTERVAL => Type::Interval,
        ConvertedType::JSON => Type::Json,
        ConvertedType::NONE => match node.get_physical_type() {
            Physical::BOOLEAN => Type::Boolean,
            Physical::INT32 => Type::Int32,
            Physical::INT64 => Type::Int64,
            Physical::INT96 => Type::Timestamp,
            Physical::FLOAT => Type::Float32,
            Physical::DOUBLE => Type::Float64,
            Physical::BYTE_ARRAY | Physical::FIXED_LEN_BYTE_ARRAY => Type::Blob,
        },
        _ => return None,
    })
}
