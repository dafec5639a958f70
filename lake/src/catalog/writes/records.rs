//! What a commit writes that belongs to no snapshot: options, and the rows of our own tables.

use crate::catalog::postgres::{self, Standing};
use crate::catalog::rows::{AddedFileRow, BatchRow, CatalogRow, OperationRow, SnapshotTagRow};
use crate::catalog::{Batch, Connection, options, records};
use crate::spec::options::{OptionEntry, Scope};
use crate::{Result, bail, values};

/// Rows that have no lifetime. A commit may write them with a snapshot or without.
#[derive(Debug, Default, PartialEq)]
pub struct RecordWrites {
    /// Each replaces any of its name and scope.
    pub options: Vec<OptionEntry>,
    /// By name and scope.
    pub removed_options: Vec<(String, Scope)>,
    pub dropped_tags: Vec<String>,
    /// Each replaces any of its name.
    pub tags: Vec<SnapshotTagRow>,
    /// Each replaces any of its application.
    pub batches: Vec<BatchRow>,
    /// Left out if the role may not write them, since they only refine what the format records.
    pub added_files: Vec<AddedFileRow>,
    /// Likewise.
    pub operations: Vec<OperationRow>,
}

impl RecordWrites {
    /// Adds the statements to a batch. The caller holds the write lock.
    ///
    /// It asks the catalog once about each of our tables that it writes, and creates those that are missing. It fails
    /// with `Permission` if the role may not create the table for a tag or a batch.
    pub fn queue(self, connection: &mut Connection<'_>, batch: &mut Batch<'_>) -> Result<()> {
        let mut tag_names = self.dropped_tags;
        tag_names.extend(self.tags.iter().map(|tag| tag.name.clone()));
        replace(connection, batch, "name", tag_names, self.tags)?;
        let apps = self.batches.iter().map(|row| row.app.clone()).collect();
        replace(connection, batch, "app", apps, self.batches)?;
        insert_if_allowed(connection, batch, self.added_files)?;
        insert_if_allowed(connection, batch, self.operations)?;
        for (name, scope) in &self.removed_options {
            options::remove(connection, batch, name, *scope);
        }
        options::store(connection, batch, &self.options);
        Ok(())
    }
}

/// Removes the rows that have one of the `keys` in a column, and then inserts `rows`, whose keys are among those.
pub(in crate::catalog) fn replace<R: CatalogRow>(
    connection: &mut Connection<'_>,
    batch: &mut Batch<'_>,
    key_column: &str,
    keys: Vec<String>,
    rows: Vec<R>,
) -> Result<()> {
    if keys.is_empty() {
        return Ok(());
    }
    let name = R::TABLE.name;
    match postgres::standing(connection, name, "INSERT")? {
        // The database's own refusal names the right that is missing.
        Standing::Allowed | Standing::Denied => {}
        Standing::Creatable => records::create_own_table(connection, batch, R::TABLE),
        Standing::Absent => bail!(
            Permission,
            "The catalog has no table {name} yet. A role that may create tables in its schema must do this once first"
        ),
    }
    for key in keys {
        let sql = format!("DELETE FROM {}{name} WHERE {key_column} = $1", connection.prefix());
        batch.execute(sql, values![key]);
    }
    batch.insert_rows(connection, rows);
    Ok(())
}

fn insert_if_allowed<R: CatalogRow>(
    connection: &mut Connection<'_>,
    batch: &mut Batch<'_>,
    rows: Vec<R>,
) -> Result<()> {
    if rows.is_empty() {
        return Ok(());
    }
    match postgres::standing(connection, R::TABLE.name, "INSERT")? {
        Standing::Allowed => {}
        Standing::Creatable => records::create_own_table(connection, batch, R::TABLE),
        Standing::Denied | Standing::Absent => return Ok(()),
    }
    batch.insert_rows(connection, rows);
    Ok(())
}
