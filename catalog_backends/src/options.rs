//! What an ATTACH tells a driver, beside the path or connection string.

use lake::{Error, error};

/// How to open a catalog. It has no `Debug`, because `defaults` may hold a password.
#[derive(Clone, Default)]
pub struct Options {
    /// Whether a batch that writes or takes the write lock fails with `Permission`.
    pub read_only: bool,
    /// Whether the first write may create a missing SQLite file.
    pub create: bool,
    /// Whether DuckDB's settings keep SQL from naming local files. A connection string may then name none.
    pub forbids_files: bool,
    /// The schema of the catalog's tables, unless it is the database's default. SQLite has only `main`.
    pub schema: Option<String>,
    /// The `META_x` and `METADATA_PARAMETERS` options, in lower case and without the prefix. A driver refuses one
    /// that it does not know.
    pub parameters: Vec<(String, String)>,
    /// libpq keywords from a DuckDB secret. The connection string overrides them.
    pub defaults: Vec<(String, String)>,
}

impl Options {
    /// The parameters that are left for a driver: `type` has chosen it, and `secret` has become `defaults`.
    pub(crate) fn driver_parameters(&self) -> impl Iterator<Item = (&str, &str)> {
        self.parameters
            .iter()
            .map(|(name, value)| (name.as_str(), value.as_str()))
            .filter(|(name, _)| !matches!(*name, "type" | "secret"))
    }
}

pub(crate) fn unknown_parameter(name: &str, catalog: &str, known: &str) -> Error {
    error!(
        InvalidInput,
        "Unrecognized option \"{name}\" for a {catalog} catalog, which takes {known}"
    )
}
