//! Brings a catalog up to a newer format, in place and without a snapshot.
//!
//! Development builds gave one version number to several layouts, so the steps follow from the tables and columns
//! that are there. Every version only appended columns, and one column has been dropped.

mod doubtful_bounds;
mod inlined_tables;
mod layout;
mod partial_files;
mod repairs;
mod steps;
#[cfg(test)]
mod tests;

use steps::Steps;

use super::{Batch, Connection};
use crate::engine::{Database, Interrupt};
use crate::spec::FormatVersion;
use crate::{Result, bail};

/// Migrates in one transaction, and returns the version that the catalog then has. One that a racing process has brought
/// to the target or past it is left alone.
///
/// It changes nothing if it fails: with `NotSupported` on an unknown version, or with `Damaged` on a table that no
/// version had.
pub fn migrate(database: &dyn Database, interrupt: Interrupt, target: FormatVersion) -> Result<FormatVersion> {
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
    if let Some(reached) = FormatVersion::usable(&label).filter(|version| *version >= target) {
        return Ok(reached);
    }
    let Some(source) = FormatVersion::parse(&label).filter(|version| *version <= target) else {
        bail!(
            NotSupported,
            "Cannot migrate from DuckLake version \"{label}\" to {target}"
        );
    };
    connection.version = target;
    let outcome = run_steps(&mut connection, source);
    outcome.map_err(|cause| cause.context(format!("Failed to migrate DuckLake from version {label} to {target}")))?;
    Ok(target)
}

/// The connection has the target's version and the write lock.
fn run_steps(connection: &mut Connection<'_>, source: FormatVersion) -> Result<()> {
    let steps = Steps::plan(connection, source)?;
    connection.run(steps.into_batch())?;
    if connection.version >= FormatVersion::V1_1 {
        repairs::add_missing_schema_versions(connection)?;
        repairs::restore_defaults_of_fields(connection)?;
        doubtful_bounds::clear(connection)?;
        inlined_tables::convert_old_forms(connection)?;
    }
    connection.commit(Batch::default())
}
