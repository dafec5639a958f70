//! Which format a lake gets, and whether an ATTACH opens, migrates or refuses one that exists.

use super::AttachOptions;
use crate::spec::FormatVersion;
use crate::{Result, bail};

/// What to do with a lake.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Opening {
    AsItIs(FormatVersion),
    MigrateTo(FormatVersion),
}

/// Decides for a lake whose option `version` is `label`. `default` is the connection's setting, which unlike the ATTACH's
/// own option lets an older lake open as it is.
pub fn choose_opening(label: &str, attach: &AttachOptions, default: Option<FormatVersion>) -> Result<Opening> {
    let Some(stored) = FormatVersion::parse(label) else {
        bail!(
            NotSupported,
            "The catalog has the unknown DuckLake format version {label}. This extension opens 1.0 and 1.1, and migrates \
             from 0.1 to 0.4. Use a newer extension"
        );
    };
    let asked = attach.version.or(default);
    let target = asked.unwrap_or(stored.max(FormatVersion::DEFAULT));
    if target < stored {
        bail!(
            InvalidInput,
            "Cannot downgrade the lake from DuckLake {label} to {target}. Attach it with DUCKLAKE_VERSION '{stored}'"
        );
    }
    let may_migrate = attach.migrate && !attach.read_only;
    match FormatVersion::usable(label) {
        Some(version) if version == target => Ok(Opening::AsItIs(version)),
        _ if may_migrate => Ok(Opening::MigrateTo(target)),
        Some(version) if attach.version.is_none() => Ok(Opening::AsItIs(version)),
        _ => bail!(
            InvalidInput,
            "DuckLake catalog version mismatch: the catalog has version {label}, and this ATTACH needs {target}. \
             To migrate it, attach it once with AUTOMATIC_MIGRATION true and without READ_ONLY"
        ),
    }
}
