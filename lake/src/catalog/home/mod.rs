//! Where a lake's files are, and which catalog owns them, as far as the catalog records it.

mod survey;

pub use survey::*;

use super::rows::CatalogRow;
pub use super::rows::HomeRow;
use super::{Batch, Connection, records};
use crate::engine::Dialect;
use crate::{Result, values};

const SERVER_IDENTITY: &str = "SELECT system_identifier::text || '/' || d.oid::text
    FROM pg_catalog.pg_control_system(), pg_catalog.pg_database d WHERE datname = pg_catalog.current_database()";

/// Names a PostgreSQL database. A standby gives the same, and a dump that is restored elsewhere another.
pub fn server_identity(connection: &mut Connection<'_>) -> Result<Option<String>> {
    if connection.dialect() != Dialect::Postgres {
        return Ok(None);
    }
    Ok(connection
        .rows(SERVER_IDENTITY.to_owned(), Vec::new(), |row| row.get())?
        .pop())
}

/// The row, or `None` if the catalog has none.
pub fn load(connection: &mut Connection<'_>) -> Result<Option<HomeRow>> {
    if !connection.has_table(HomeRow::TABLE.name)? {
        return Ok(None);
    }
    Ok(connection.select("", Vec::new())?.pop())
}

/// The paths of added files that start at the connection's base, each as it is stored and in full.
pub fn paths_from_base(connection: &mut Connection<'_>) -> Result<Vec<(String, String)>> {
    let p = connection.prefix();
    let sql = format!("SELECT DISTINCT path, path_is_relative FROM {p}ducklake_data_file WHERE NOT path_is_relative");
    let paths = connection.rows(sql, Vec::new(), |row| row.path())?;
    let from_base = paths.into_iter().filter(|path| path.base.is_some());
    Ok(from_base
        .map(|path| (path.text.to_string(), path.resolve("")))
        .collect())
}

/// Stores other spellings for the paths of added files.
pub fn respell_paths(connection: &Connection<'_>, batch: &mut Batch<'_>, paths: &[(String, String)]) {
    let p = connection.prefix();
    for (old, new) in paths {
        let sql = format!("UPDATE {p}ducklake_data_file SET path = $2 WHERE path = $1 AND NOT path_is_relative");
        batch.execute(sql, values![old, new]);
    }
}

/// Replaces the row. The caller holds the write lock.
pub fn store(connection: &mut Connection<'_>, batch: &mut Batch<'_>, row: &HomeRow) -> Result<()> {
    if connection.has_table(HomeRow::TABLE.name)? {
        batch.execute(
            format!("DELETE FROM {}", connection.table(HomeRow::TABLE.name)),
            Vec::new(),
        );
    } else {
        records::create_own_table(connection, batch, HomeRow::TABLE);
    }
    batch.insert_row(connection, row.clone());
    Ok(())
}
