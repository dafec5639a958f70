//! The Rust types that a row's fields may have, and how each is stored.

use crate::catalog::FromValue;
use crate::engine::Dialect;
use crate::spec::text::time;
use crate::spec::{ColumnId, FileId, ObjectId, SnapshotId, Value};
use crate::{Result, error};

/// What a column of the catalog holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ColumnKind {
    Int,
    Text,
    Bool,
    Uuid,
    Time,
}

impl ColumnKind {
    /// The type that such a column is declared with.
    pub fn sql_type(self, dialect: Dialect) -> &'static str {
        match (self, dialect) {
            (Self::Int, _) | (Self::Bool, Dialect::Sqlite) => "BIGINT",
            (Self::Text, _) | (Self::Uuid | Self::Time, Dialect::Sqlite) => "VARCHAR",
            (Self::Bool, _) => "BOOLEAN",
            (Self::Uuid, _) => "UUID",
            (Self::Time, _) => "TIMESTAMPTZ",
        }
    }
}

/// The type of a row's field. `Option` stands for a column that a sound catalog may leave NULL.
pub trait Field: FromValue + Into<Value> {
    /// What its column holds.
    const KIND: ColumnKind;
}

impl<T: Field> Field for Option<T> {
    const KIND: ColumnKind = T::KIND;
}

macro_rules! fields_of_kind {
    ($kind:ident: $($field:ty),+) => {$(
        impl Field for $field {
            const KIND: ColumnKind = ColumnKind::$kind;
        }
    )+};
}

fields_of_kind!(Int: i64, SnapshotId, ObjectId, FileId, ColumnId);
fields_of_kind!(Text: String);
fields_of_kind!(Bool: bool);
fields_of_kind!(Uuid: Uuid);
fields_of_kind!(Time: Time);

/// A UUID in text form.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Uuid(pub String);

impl From<Uuid> for Value {
    fn from(uuid: Uuid) -> Self {
        Self::Text(uuid.0)
    }
}

impl FromValue for Uuid {
    fn from_value(value: Value) -> Result<Self> {
        String::from_value(value).map(Self)
    }
}

/// Microseconds since 1970.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Time(pub i64);

impl From<Time> for Value {
    fn from(time: Time) -> Self {
        Self::Text(time::to_text(time.0))
    }
}

impl FromValue for Time {
    fn from_value(value: Value) -> Result<Self> {
        let text = String::from_value(value)?;
        let micros = time::parse(&text).ok_or_else(|| error!(Damaged, "The catalog holds '{text}' in place of a time"));
        micros.map(Self)
    }
}
