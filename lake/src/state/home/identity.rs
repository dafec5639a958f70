//! What tells a catalog from a copy of it.

use std::os::unix::fs::MetadataExt;
use std::time::UNIX_EPOCH;

use crate::spec::paths::is_remote;
use crate::{Result, error};

/// Stays the same when a catalog file is renamed or moved, and differs for a copy.
///
/// `server` is the identity of a PostgreSQL database. A file's device is left out, since a restart can change it.
pub fn of_catalog(server: Option<&str>, file: Option<&str>, schema: &str) -> Result<String> {
    let database = match (server, file) {
        (Some(server), _) => format!("postgres {server}"),
        (None, Some(url)) if is_remote(url) => "remote".to_owned(),
        (None, Some(file)) => {
            let found =
                std::fs::metadata(file).map_err(|cause| error!(Io, "Cannot find the catalog \"{file}\": {cause}"))?;
            let created = found
                .created()
                .ok()
                .and_then(|time| time.duration_since(UNIX_EPOCH).ok());
            format!("file {}/{}", found.ino(), created.unwrap_or_default().as_nanos())
        }
        (None, None) => "memory".to_owned(),
    };
    Ok(format!("{database} {schema}"))
}
