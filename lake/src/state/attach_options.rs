//! What a user asks of an attachment.

use crate::error;
use crate::spec::{FormatVersion, Moment};

/// The options of ATTACH that concern the lake and not its catalog database.
#[derive(Clone, Debug, Default)]
pub struct AttachOptions {
    /// As it was typed. It must agree with the stored one, unless that is overridden.
    pub data_path: Option<String>,
    /// For a new lake that was given no data path.
    pub default_data_path: Option<String>,
    /// Whether `data_path` replaces the stored one, for this attachment alone.
    pub override_data_path: bool,
    /// Decides for a new lake, and must be true of an existing one.
    pub encrypted: Option<bool>,
    /// For tables that no lake option gives one.
    pub inlining_limit: Option<u64>,
    /// For tables that no lake option decides.
    pub write_deletion_vectors: bool,
    /// The point in history that every transaction reads.
    pub moment: Option<Moment>,
    /// Whether a catalog without a lake gets one.
    pub create: bool,
    /// The format that the lake must have, or get.
    pub version: Option<FormatVersion>,
    /// Whether a lake of an older format is migrated.
    pub migrate: bool,
    /// Forbids every write, also those of `create` and `migrate`.
    pub read_only: bool,
    /// The file of a SQLite or DuckDB catalog.
    pub catalog_file: Option<String>,
}

/// The error for a catalog that has no lake and cannot get one under these options.
pub fn no_lake_here(options: &AttachOptions) -> crate::Error {
    if options.create {
        error!(
            InvalidInput,
            "There is no lake in this catalog yet, and a new one needs a data path. Add (DATA_PATH 'directory/') to the ATTACH"
        )
    } else {
        error!(
            InvalidInput,
            "Existing DuckLake not found: a lake does not exist in this catalog, and READ_ONLY or CREATE_IF_NOT_EXISTS false forbids creating one"
        )
    }
}
