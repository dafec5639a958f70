//! Reads the cells of a result as typed values.

use std::sync::Arc;

use super::rows::{CatalogRow, Time};
use crate::spec::{ColumnId, FileId, FormatVersion, Lifetime, ObjectId, SnapshotId, StoredPath, Value, paths};
use crate::{Result, bail, error};

/// A result row, read from left to right. Each method takes the next cells, and those past the end are NULL.
///
/// A cell that does not fit the wanted type is taken all the same, and gives a `Damaged` error.
pub struct Row<'a> {
    cells: std::slice::IterMut<'a, Value>,
    base: Option<&'a Arc<String>>,
    version: FormatVersion,
}

impl<'a> Row<'a> {
    pub(super) fn new(cells: &'a mut [Value], base: Option<&'a Arc<String>>, version: FormatVersion) -> Self {
        Self {
            cells: cells.iter_mut(),
            base,
            version,
        }
    }

    /// Reads all columns of a catalog table, as its [select list](super::rows::CatalogTable::select_list) has them.
    pub fn read<R: CatalogRow>(&mut self) -> Result<R> {
        R::read(self, self.version)
    }

    /// Reads one cell.
    pub fn get<T: FromValue>(&mut self) -> Result<T> {
        T::from_value(self.cells.next().map(std::mem::take).unwrap_or_default())
    }

    /// Takes all cells that are left, as they are.
    pub fn rest(&mut self) -> impl Iterator<Item = Value> {
        self.cells.by_ref().map(std::mem::take)
    }

    /// Reads `begin_snapshot, end_snapshot`.
    pub fn lifetime(&mut self) -> Result<Lifetime> {
        Ok(Lifetime {
            begin: self.get()?,
            end: self.get()?,
        })
    }

    /// Reads `path, path_is_relative`. No path means the parent's.
    pub fn path(&mut self) -> Result<StoredPath> {
        let text: Option<String> = self.get()?;
        let is_relative: Option<bool> = self.get()?;
        Ok(match text {
            Some(text) if is_relative == Some(false) => {
                let base = self.base.filter(|_| paths::is_relative(&text)).cloned();
                StoredPath {
                    text: text.into(),
                    is_relative: false,
                    base,
                }
            }
            Some(text) => StoredPath::relative(text),
            None => StoredPath::relative(""),
        })
    }

    /// Reads a time, in microseconds since 1970.
    pub fn time(&mut self) -> Result<i64> {
        Ok(self.get::<Time>()?.0)
    }
}

/// A type that a cell of the catalog can be read as.
pub trait FromValue: Sized {
    /// Accepts every form in which a database or another writer may give the type. Only `Option` accepts NULL.
    fn from_value(value: Value) -> Result<Self>;
}

impl FromValue for i64 {
    fn from_value(value: Value) -> Result<Self> {
        match value {
            Value::Int(number) => Ok(number),
            Value::Bool(flag) => Ok(flag.into()),
            Value::Text(text) => text
                .parse()
                .map_err(|_| error!(Damaged, "The catalog holds '{text}' in place of a number")),
            _ => bail!(Damaged, "The catalog lacks a number that the format requires"),
        }
    }
}

impl FromValue for bool {
    fn from_value(value: Value) -> Result<Self> {
        match value {
            Value::Text(text) if matches!(text.as_str(), "true" | "false") => Ok(text == "true"),
            other => i64::from_value(other).map(|number| number != 0),
        }
    }
}

impl FromValue for String {
    fn from_value(value: Value) -> Result<Self> {
        match value {
            Value::Text(text) => Ok(text),
            Value::Int(number) => Ok(number.to_string()),
            Value::Bool(flag) => Ok(flag.to_string()),
            Value::Bytes(bytes) => {
                Self::from_utf8(bytes).map_err(|_| error!(Damaged, "The catalog holds text that is not UTF-8"))
            }
            _ => bail!(Damaged, "The catalog lacks a text that the format requires"),
        }
    }
}

impl<T: FromValue> FromValue for Option<T> {
    fn from_value(value: Value) -> Result<Self> {
        if matches!(value, Value::Null) {
            Ok(None)
        } else {
            T::from_value(value).map(Some)
        }
    }
}

macro_rules! id_from_value {
    ($($id:ty),*) => {$(
        impl FromValue for $id {
            fn from_value(value: Value) -> Result<Self> {
                i64::from_value(value).map(Self)
            }
        }
    )*};
}

id_from_value!(SnapshotId, ObjectId, FileId, ColumnId);
