//! The `key=value` folders in a path, read as DuckDB reads them.

use percent_encoding::percent_decode_str;

use crate::format::paths::is_null_partition;

pub struct Folder<'a> {
    /// As the path spells it.
    pub key: &'a str,
    escaped_value: &'a str,
}

impl Folder<'_> {
    pub fn value(&self) -> Option<String> {
        (!is_null_partition(self.escaped_value)).then(|| unescape(self.escaped_value))
    }
}

/// From the outermost to the innermost.
pub fn folders(path: &str) -> impl DoubleEndedIterator<Item = Folder<'_>> {
    let directory = path.rsplit_once(['/', '\\']).map_or("", |(directory, _)| directory);
    directory.split(['/', '\\']).filter_map(|segment| {
        let (key, escaped_value) = segment.split_once('=')?;
        let plain = !key.is_empty() && !escaped_value.contains('=') && !segment.contains(['?', '\n']);
        plain.then_some(Folder { key, escaped_value })
    })
}

/// The value of the outermost folder with this key. `Some(None)` is NULL.
pub fn hive_value(path: &str, key: &str) -> Option<Option<String>> {
    folders(path).find(|folder| folder.key == key).map(|folder| folder.value())
}

fn unescape(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}
