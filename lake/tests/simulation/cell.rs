//! The values of the simulation's tables: integers and text.

use std::fmt;

use lake::spec::{Type, Value};

pub type Row = Vec<Cell>;

/// Values of one kind are ordered as in SQL, with NULL first.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Cell {
    Null,
    Int(i64),
    Text(String),
}

impl Cell {
    pub fn parse(text: Option<&str>, ty: Type) -> Self {
        match text {
            None => Self::Null,
            Some(text) if ty.is_text() => Self::Text(text.to_owned()),
            Some(text) => Self::Int(text.parse().unwrap()),
        }
    }

    /// Reads a cell of an inlined row.
    pub fn from_value(value: &Value, ty: Type) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Int(number) => Self::parse(Some(&number.to_string()), ty),
            Value::Text(text) => Self::parse(Some(text), ty),
            other => panic!("{other:?} is no value of type {ty}"),
        }
    }

    pub fn to_value(&self) -> Value {
        match self {
            Self::Null => Value::Null,
            Self::Int(number) => Value::Int(*number),
            Self::Text(text) => Value::Text(text.clone()),
        }
    }

    pub fn text(&self) -> Option<String> {
        match self {
            Self::Null => None,
            Self::Int(number) => Some(number.to_string()),
            Self::Text(text) => Some(text.clone()),
        }
    }

    pub fn integer(&self) -> Option<i64> {
        match self {
            Self::Int(number) => Some(*number),
            _ => None,
        }
    }

    pub fn fits(&self, ty: Type) -> bool {
        match self {
            Self::Null => true,
            Self::Int(number) => ty == Type::Int64 || (ty == Type::Int32 && i32::try_from(*number).is_ok()),
            Self::Text(_) => ty.is_text(),
        }
    }
}

impl fmt::Debug for Cell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => f.write_str("NULL"),
            Self::Int(number) => write!(f, "{number}"),
            Self::Text(text) => write!(f, "'{text}'"),
        }
    }
}
