//! Paths as the catalog stores them.

use std::sync::Arc;

use super::paths;

/// The lake's own directory, in both of its spellings.
#[derive(Clone, Copy)]
pub struct DataPath<'a> {
    /// Absolute, with a final slash.
    pub resolved: &'a str,
    /// As it is stored, or as ATTACH has overridden it.
    pub as_typed: &'a str,
}

/// A path that is either relative to its parent's directory or stands alone. The parent of a file is its table, that of
/// a table its schema, and that of a schema the lake.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct StoredPath {
    /// The catalog's `path`, unchanged.
    pub text: Box<str>,
    /// Whether it continues its parent's directory.
    pub is_relative: bool,
    /// Where a path starts that is neither absolute nor relative to its parent's, if not in the working directory.
    pub base: Option<Arc<String>>,
}

impl StoredPath {
    /// A path that continues its parent's directory.
    pub fn relative(text: impl Into<Box<str>>) -> Self {
        Self {
            text: text.into(),
            is_relative: true,
            base: None,
        }
    }

    /// Stores `path` relative to `directory` if it is spelled as lying there. Either way it resolves to `path` again.
    pub fn under(directory: &str, path: &str) -> Self {
        match path.strip_prefix(directory) {
            Some(rest) if directory.ends_with('/') => Self::relative(rest),
            _ => Self {
                text: path.into(),
                is_relative: false,
                base: None,
            },
        }
    }

    /// The spelling whose `key=value` folders give an added file its values. Those above the base are none of its own,
    /// so `directory` is the parent's as typed.
    pub(crate) fn with_folders(&self, directory: &str) -> String {
        if self.is_relative {
            [directory, &self.text].concat()
        } else {
            self.text.to_string()
        }
    }

    /// The path to open. `directory` is the parent's, with its final slash.
    pub fn resolve(&self, directory: &str) -> String {
        match &self.base {
            Some(base) => paths::absolute(&self.text, base),
            None => self.with_folders(directory),
        }
    }
}
