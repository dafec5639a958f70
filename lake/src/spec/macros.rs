//! The definitions of SQL macros.

use super::{ObjectId, Type};

/// A macro with all of its overloads, which are created and dropped together.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Macro {
    /// Local until the macro is committed.
    pub id: ObjectId,
    /// The schema that holds it.
    pub schema: ObjectId,
    /// Without its schema, and not quoted.
    pub name: String,
    /// Whether it stands in a FROM clause rather than in an expression.
    pub returns_table: bool,
    /// In the order of their definition.
    pub overloads: Vec<MacroOverload>,
}

/// One of the bodies that share a macro's name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MacroOverload {
    /// An expression or a query, with the lake's name [marked](super::text::stored_sql).
    pub sql: String,
    /// In the order of a call.
    pub parameters: Vec<MacroParameter>,
}

/// A parameter of one overload.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MacroParameter {
    /// As the macro's SQL refers to it.
    pub name: String,
    /// Which arguments it takes.
    pub ty: ParameterType,
    /// What stands in for an argument that is left out.
    pub default: Option<MacroDefault>,
}

impl MacroParameter {
    /// What it has that format 1.0 cannot store, in words for an error.
    pub fn feature_of_1_1(&self) -> Option<&'static str> {
        match (&self.ty, &self.default) {
            (ParameterType::Nested(_), _) => Some("nested types"),
            (_, Some(MacroDefault::Null | MacroDefault::Expression(_))) => Some("NULL or nested defaults"),
            (ParameterType::Scalar(Type::TimestampTzNs), _)
            | (_, Some(MacroDefault::Literal(_, Type::TimestampTzNs))) => Some("the TIMESTAMPTZ_NS type"),
            _ => None,
        }
    }
}

/// Stands for the type of a parameter that has none, and of a default that it lacks.
const UNKNOWN: &str = "unknown";
const NULL_TYPE: &str = "null";
const EXPRESSION: &str = "expression";

/// The type of a macro's parameter.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ParameterType {
    /// It takes any argument.
    Any,
    /// Never a nested type.
    Scalar(Type),
    /// As DuckDB spells it, such as `VARCHAR[]`.
    Nested(String),
}

impl ParameterType {
    /// Reads a `parameter_type`. A bare `list`, `struct` or `map` says too little, and so takes any argument.
    pub fn parse(stored: &str) -> Self {
        match Type::parse(stored) {
            Some(ty) if !ty.is_nested() && ty != Type::Null => Self::Scalar(ty),
            None if stored.ends_with([')', ']']) => Self::Nested(stored.to_owned()),
            _ => Self::Any,
        }
    }

    /// Its `parameter_type`.
    pub fn to_stored(&self) -> String {
        match self {
            Self::Any => UNKNOWN.to_owned(),
            Self::Scalar(ty) => ty.to_string(),
            Self::Nested(sql) => sql.clone(),
        }
    }
}

/// The default of a macro's parameter.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum MacroDefault {
    /// A scalar in its text form.
    Literal(String, Type),
    /// A NULL of no type.
    Null,
    /// SQL for any other constant.
    Expression(String),
    /// Another writer's text for a value, and its name for the type, which together do not tell the value.
    Unreadable(String, String),
}

impl MacroDefault {
    /// Reads a `default_value` and its `default_value_type`.
    pub fn parse(text: Option<String>, type_name: Option<String>) -> Option<Self> {
        let type_name = type_name.filter(|name| name != UNKNOWN)?;
        if type_name.eq_ignore_ascii_case(NULL_TYPE) {
            return Some(Self::Null);
        }
        let text = text?;
        Some(match Type::parse(&type_name) {
            None if type_name == EXPRESSION => Self::Expression(text),
            Some(ty) if ty.is_nested() && is_plain_constant(&text) => Self::Expression(text),
            Some(ty) if ty.is_nested() => Self::Unreadable(text, type_name),
            // The official extension of format 1.0 writes a typed NULL so.
            Some(ty) if text == "NULL" && !matches!(ty, Type::Varchar | Type::Blob | Type::Variant) => {
                Self::Expression(format!("CAST(NULL AS {})", ty.sql()))
            }
            Some(ty) => Self::Literal(text, ty),
            None => Self::Unreadable(text, type_name),
        })
    }

    /// The `default_value` and `default_value_type` of a parameter with this default, or with none.
    pub fn to_stored(default: Option<&Self>) -> (String, String) {
        match default {
            None => ("NULL".to_owned(), UNKNOWN.to_owned()),
            Some(Self::Literal(text, ty)) => (text.clone(), ty.to_string()),
            Some(Self::Null) => ("NULL".to_owned(), NULL_TYPE.to_owned()),
            Some(Self::Expression(sql)) => (sql.clone(), EXPRESSION.to_owned()),
            Some(Self::Unreadable(text, type_name)) => (text.clone(), type_name.clone()),
        }
    }
}

/// Whether the text form of a nested value is also SQL for it. Most strings and all dates stand there without quotes,
/// and would be taken for columns or for arithmetic.
fn is_plain_constant(text: &str) -> bool {
    let is_plain =
        |word: &str| matches!(word, "" | ":" | "NULL" | "true" | "false") || word.parse::<serde_json::Number>().is_ok();
    let outside_quotes = text.split('\'').step_by(2);
    let mut words = outside_quotes.flat_map(|part| part.split(['[', ']', '{', '}', ',', ' ']));
    !text.contains('\\') && words.all(is_plain)
}
