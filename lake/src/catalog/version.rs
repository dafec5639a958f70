//! Notices that another program has migrated an attached lake. A migration adds no snapshot, so nothing else tells.

use super::{Batch, Connection};
use crate::spec::FormatVersion;
use crate::{Result, bail};

/// Fails unless the option `version` is still what the lake was attached with.
pub fn require_unchanged(attached: FormatVersion, version: Option<&str>) -> Result<()> {
    if version != Some(attached.label()) {
        bail!(
            NotSupported,
            "DuckLake catalog version mismatch: since the lake was attached, its format has changed from {attached} to {}. \
             Detach it and attach it again",
            version.unwrap_or("(none)")
        );
    }
    Ok(())
}

/// Makes the batch fail if the format has changed. Send it under the write lock, before the writes.
pub fn check(connection: &Connection<'_>, batch: &mut Batch<'_>) {
    let sql = format!(
        "SELECT value FROM {}ducklake_metadata WHERE key = 'version'",
        connection.prefix()
    );
    let attached = connection.version;
    batch.query(sql, Vec::new(), move |row| {
        require_unchanged(attached, row.get::<Option<String>>()?.as_deref())
    });
}

impl Connection<'_> {
    /// Fails with `NotSupported` if the lake has been migrated.
    pub fn require_same_version(&mut self) -> Result<()> {
        let mut batch = Batch::default();
        check(self, &mut batch);
        self.run(batch)
    }

    /// Takes the write lock of an attached lake, until [`Self::commit`]. It fails if the lake has been migrated.
    pub fn lock_lake(&mut self) -> Result<()> {
        let mut batch = Batch::default();
        batch.lock();
        check(self, &mut batch);
        self.run(batch)
    }
}
