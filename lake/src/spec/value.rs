//! A cell of the catalog.

use std::any::Any;
use std::sync::Arc;

/// An object that only the query engine can look into.
pub type Opaque = Arc<dyn Any + Send + Sync>;

/// A parameter, or a cell of a result.
#[derive(Clone, Debug, Default)]
pub enum Value {
    /// SQL's NULL, of any type. Here it equals itself.
    #[default]
    Null,
    /// SQLite stores it as 0 or 1, and returns that as an `Int`.
    Bool(bool),
    /// An integer of any width that fits.
    Int(i64),
    /// As a parameter, it takes the type of the column or expression that it meets. In a result, it stands for every
    /// scalar without a variant of its own, written so that DuckDB's cast from VARCHAR restores it exactly. Times
    /// with a zone are in UTC: `2026-01-05 10:41:31.193152+00`.
    Text(String),
    /// A BLOB.
    Bytes(Vec<u8>),
    /// A nested or VARIANT value in a DuckDB catalog.
    Native(Opaque),
}

impl From<bool> for Value {
    fn from(value: bool) -> Self {
        Self::Bool(value)
    }
}

impl From<i64> for Value {
    fn from(value: i64) -> Self {
        Self::Int(value)
    }
}

impl From<String> for Value {
    fn from(value: String) -> Self {
        Self::Text(value)
    }
}

impl From<&String> for Value {
    fn from(value: &String) -> Self {
        Self::Text(value.clone())
    }
}

impl From<&str> for Value {
    fn from(value: &str) -> Self {
        Self::Text(value.to_owned())
    }
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

/// Native values are equal only to themselves.
impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Null, Self::Null) => true,
            (Self::Bool(left), Self::Bool(right)) => left == right,
            (Self::Int(left), Self::Int(right)) => left == right,
            (Self::Text(left), Self::Text(right)) => left == right,
            (Self::Bytes(left), Self::Bytes(right)) => left == right,
            (Self::Native(left), Self::Native(right)) => Arc::ptr_eq(left, right),
            _ => false,
        }
    }
}

/// Builds a row or a list of parameters from values of mixed types.
#[macro_export]
macro_rules! values {
    ($($value:expr),* $(,)?) => { vec![$($crate::spec::Value::from($value)),*] };
}
