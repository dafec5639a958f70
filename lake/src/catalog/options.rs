//! Reads and writes a lake's options, which are the rows of `ducklake_metadata`.

use super::rows::MetadataRow;
use super::{Batch, Connection};
use crate::spec::ObjectId;
use crate::spec::options::{OptionEntry, Options, Scope};
use crate::{Result, values};

/// Asks for all options. It works on a catalog of any version, and leaves out those of unknown scopes.
pub(crate) fn query<'a>(connection: &Connection<'_>, batch: &mut Batch<'a>, options: &'a mut Options) {
    // Before format 0.2 there are only the first two columns.
    batch.query(
        format!("SELECT * FROM {}ducklake_metadata", connection.prefix()),
        Vec::new(),
        |row| {
            let name = row.get()?;
            let value = row.get()?;
            let scope = match (row.get::<Option<String>>()?.as_deref(), row.get()?) {
                (None, _) => Scope::Global,
                (Some("schema"), Some(id)) => Scope::Schema(id),
                (Some("table"), Some(id)) => Scope::Table(id),
                _ => return Ok(()),
            };
            options.0.push(OptionEntry { name, value, scope });
            Ok(())
        },
    );
}

/// Reads all options, as [`query`] does.
pub(crate) fn load(connection: &mut Connection<'_>) -> Result<Options> {
    let mut options = Options::default();
    let mut batch = Batch::default();
    query(connection, &mut batch, &mut options);
    connection.run(batch)?;
    Ok(options)
}

/// Sets options, each in the place of any with its name and scope. The caller holds the write lock.
pub(crate) fn store(connection: &Connection<'_>, batch: &mut Batch<'_>, options: &[OptionEntry]) {
    for option in options {
        remove(connection, batch, &option.name, option.scope);
    }
    batch.insert_rows(connection, options.iter().map(row_of).collect());
}

/// Removes an option's value in one scope, if it has one. The caller holds the write lock.
pub(crate) fn remove(connection: &Connection<'_>, batch: &mut Batch<'_>, name: &str, scope: Scope) {
    let sql = format!(
        "DELETE FROM {}ducklake_metadata WHERE key = $1 AND coalesce(scope, '') = $2 AND coalesce(scope_id, -1) = $3",
        connection.prefix()
    );
    let (scope, id) = scope_cells(scope);
    batch.execute(sql, values![name, scope.unwrap_or(""), id.unwrap_or(ObjectId(-1))]);
}

fn scope_cells(scope: Scope) -> (Option<&'static str>, Option<ObjectId>) {
    match scope {
        Scope::Global => (None, None),
        Scope::Schema(id) => (Some("schema"), Some(id)),
        Scope::Table(id) => (Some("table"), Some(id)),
    }
}

fn row_of(option: &OptionEntry) -> MetadataRow {
    let (scope, scope_id) = scope_cells(option.scope);
    MetadataRow {
        key: option.name.clone(),
        value: option.value.clone(),
        scope: scope.map(str::to_owned),
        scope_id,
    }
}
