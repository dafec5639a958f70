//! Brings a catalog of the formats 0.1 to 0.4 up to the newest.
//!
//! Development builds gave one version number to several layouts, so the steps follow from the tables and columns
//! that are there. Every version only appended columns, and one column has been dropped.

mod layout;
mod partial_files;
mod steps;
#[cfg(test)]
mod tests;

use layout::Layout;
use steps::Steps;

use super::Connection;
use crate::engine::{Database, Interrupt};
use crate::spec::FormatVersion;
use crate::{Result, bail};

const TARGET: FormatVersion = FormatVersion::NEWEST;

/// Migrates in one transaction. A catalog that has the newest version, perhaps through a racing process, is left alone.
///
/// It changes nothing if it fails: with `NotSupported` on an unknown version, or with `Damaged` on a table that no
/// version had.
pub fn migrate(database: &dyn Database, interrupt: Interrupt) -> Result<()> {
    let layout = Layout::survey(database, interrupt)?;
    let mut connection = Connection::open(database, interrupt)?;
    connection.lock()?;
    let sql = format!(
        "SELECT value FROM {}ducklake_metadata WHERE key = 'version'",
        connection.prefix()
    );
    let label: String = connection
        .rows(sql, Vec::new(), |row| row.get())?
        .pop()
        .unwrap_or_default();
    let Some(version) = FormatVersion::parse(&label) else {
        bail!(
            NotSupported,
            "Cannot migrate from DuckLake version \"{label}\": only 0.1 to 0.4 can become {TARGET}"
        );
    };
    if version == TARGET {
        return Ok(());
    }
    let batch = Steps::plan(&mut connection, version, &layout)?.into_batch();
    let outcome = connection.commit(batch);
    outcome.map_err(|cause| cause.context(format!("Failed to migrate DuckLake from version {label} to {TARGET}")))
}
