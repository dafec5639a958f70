//! The `key=value` folders in a path, read as DuckDB reads them.

use std::borrow::Cow;

use percent_encoding::percent_decode_str;

use super::Request;
use crate::spec::Column;
use crate::spec::paths::is_null_partition;
use crate::{Result, error};

/// One `key=value` directory of a path.
#[derive(Clone, Copy, PartialEq)]
pub struct Folder<'a> {
    /// As the path spells it.
    pub key: &'a str,
    escaped_value: &'a str,
}

impl<'a> Folder<'a> {
    /// The outermost folder named after `name`, in any letter case, escaped or not.
    pub fn find(request: &Request, path: &'a str, name: &str) -> Option<Self> {
        if request.hive_partitioning == Some(false) {
            return None;
        }
        folders(path)
            .find(|folder| folder.key.eq_ignore_ascii_case(name) || unescape(folder.key).eq_ignore_ascii_case(name))
    }

    /// Unescaped, or `None` for NULL.
    pub fn value(&self) -> Option<String> {
        (!is_null_partition(self.escaped_value)).then(|| unescape(self.escaped_value).into_owned())
    }

    /// The text form of the value in the column's type.
    pub fn value_of(&self, column: &Column, request: &Request, path: &str) -> Result<Option<String>> {
        let Some(text) = self.value().filter(|text| column.ty.is_text() || !text.is_empty()) else {
            return Ok(None);
        };
        (request.cast)(&text, column).map(Some).map_err(|_| {
            error!(
                InvalidInput,
                "Unable to cast '{text}' (from hive partition column '{}') to: '{}' for file \"{path}\". Rename the \
                 folder, or pass hive_partitioning => false",
                self.key.to_uppercase(),
                column.sql_type()
            )
        })
    }
}

/// The value of the outermost folder with exactly this key. `Some(None)` is NULL.
///
/// An empty value is NULL too, unless the column holds text.
pub fn hive_value(path: &str, key: &str) -> Option<Option<String>> {
    folders(path)
        .find(|folder| folder.key == key)
        .map(|folder| folder.value())
}

fn folders(path: &str) -> impl Iterator<Item = Folder<'_>> {
    let directory = path.rsplit_once(['/', '\\']).map_or("", |(directory, _)| directory);
    directory.split(['/', '\\']).filter_map(|segment| {
        let (key, escaped_value) = segment.split_once('=')?;
        let plain = !key.is_empty() && !escaped_value.contains('=') && !segment.contains(['?', '\n']);
        plain.then_some(Folder { key, escaped_value })
    })
}

fn unescape(text: &str) -> Cow<'_, str> {
    percent_decode_str(text).decode_utf8_lossy()
}
