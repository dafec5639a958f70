//! Which database an ATTACH string names.

use std::fmt;

use lake::{Result, bail};

use crate::postgres::is_uri;
use crate::redact;

/// A catalog database, with its path or connection string. `Debug` hides its passwords.
#[derive(Clone, PartialEq, Eq)]
pub enum Target {
    /// The path of a file.
    Sqlite(String),
    /// A libpq connection string or URI, which may hold a password.
    Postgres(String),
    /// A path as DuckDB's own ATTACH takes it, or `:memory:`.
    DuckDb(String),
}

impl Target {
    /// Reads what follows `ducklake:`. `meta_type` names the database of a text that has no prefix.
    ///
    /// It opens nothing. It fails with `NotSupported` for another database, and with `InvalidInput` if `meta_type`
    /// contradicts the prefix.
    pub fn parse(text: &str, meta_type: Option<&str>) -> Result<Self> {
        let (kind, location) = if is_uri(text) {
            ("postgres", text)
        } else {
            split_prefix(text).unwrap_or((meta_type.unwrap_or("duckdb"), text))
        };
        let target = Self::of_kind(kind, location)?;
        if let Some(meta_type) = meta_type
            && Self::of_kind(meta_type, location)? != target
        {
            bail!(
                InvalidInput,
                "META_TYPE '{meta_type}' contradicts the catalog's prefix \"{kind}:\""
            );
        }
        Ok(target)
    }

    fn of_kind(kind: &str, location: &str) -> Result<Self> {
        let location = location.to_owned();
        Ok(match kind.to_ascii_lowercase().as_str() {
            "sqlite" | "sqlite3" | "sqlite_scanner" => Self::Sqlite(location),
            "postgres" | "postgresql" | "postgres_scanner" => Self::Postgres(location),
            "duckdb" => Self::DuckDb(location),
            other => bail!(
                NotSupported,
                "Unsupported catalog type \"{other}\": a catalog is stored in SQLite (ducklake:sqlite:catalog.sqlite), \
                 PostgreSQL (ducklake:postgres:dbname=lake) or DuckDB (ducklake:catalog.ducklake)"
            ),
        })
    }
}

/// Drive letters and the schemes of URLs are parts of a path, not prefixes.
fn split_prefix(text: &str) -> Option<(&str, &str)> {
    let (prefix, rest) = text.split_once(':')?;
    let is_word = prefix.len() > 1 && prefix.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    let is_database = Target::of_kind(prefix, "").is_ok() || matches!(prefix, "mysql" | "mariadb");
    (is_word && (is_database || !rest.starts_with("//"))).then_some((prefix, rest))
}

impl fmt::Debug for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (kind, location) = match self {
            Self::Sqlite(path) => ("Sqlite", path),
            Self::Postgres(connection) => ("Postgres", connection),
            Self::DuckDb(path) => ("DuckDb", path),
        };
        f.debug_tuple(kind).field(&redact(location)).finish()
    }
}
