use lake::{Error, error};

/// How to open a catalog. It has no `Debug`, because `defaults` may hold a password.
#[derive(Clone, Default)]
pub struct Options {
    pub read_only: bool,
    /// Whether the first write may create a missing SQLite file.
    pub create: bool,
    /// Whether the host keeps SQL from naming local files.
    pub forbids_files: bool,
    pub schema: Option<String>,
    /// The `META_x` and `METADATA_PARAMETERS` options, in lower case and without the prefix.
    pub parameters: Vec<(String, String)>,
    /// libpq keywords from a DuckDB secret. The connection string overrides them.
    pub defaults: Vec<(String, String)>,
}

impl Options {
    /// The parameters that are left for a driver: `type` has chosen it, and `secret` has become `defaults`.
    pub(crate) fn driver_parameters(&self) -> impl Iterator<Item = (&str, &str)> {
        let all = self
            .parameters
            .iter()
            .map(|(name, value)| (name.as_str(), value.as_str()));
        all.filter(|(name, _)| !matches!(*name, "type" | "secret"))
    }
}

pub(crate) fn unknown_parameter(name: &str, catalog: &str, known: &str) -> Error {
    error!(
        InvalidInput,
        "Unrecognized option \"{name}\" for a {catalog} catalog, which takes {known}"
    )
}
