//! Creating a new lake.

use super::rows::{
    CatalogRow, CatalogTable, HomeRow, MetadataRow, OWN_TABLES_OF_COMMITS, SchemaRow, Uuid, format_tables,
};
use super::{Batch, Connection, home, indexes, snapshots};
use crate::engine::Dialect;
use crate::spec::changes::Change;
use crate::spec::options::AUTO_MAINTENANCE;
use crate::spec::{CommitMessage, ObjectId, SchemaName, Snapshot, quote};
use crate::{Result, values};

/// What a lake begins with.
pub struct NewLake {
    pub home: HomeRow,
    pub encrypted: bool,
    /// Microseconds since 1970.
    pub created_at: i64,
    pub main_schema_uuid: String,
}

/// Whether the database holds a lake, of any version.
pub fn has_lake(connection: &mut Connection<'_>) -> Result<bool> {
    connection.has(MetadataRow::TABLE)
}

/// Creates the catalog's tables and first snapshot in one transaction, unless another process has just done so.
///
/// The caller holds the write lock, which this releases. The lake gets the connection's format version.
pub fn create(connection: &mut Connection<'_>, lake: &NewLake) -> Result<()> {
    let mut batch = Batch::default();
    if !has_lake(connection)? {
        create_schema(connection, &mut batch)?;
        create_tables(connection, &mut batch);
        indexes::create(connection, &mut batch);
        insert_options(connection, &mut batch, lake);
        home::store(connection, &mut batch, &lake.home)?;
        insert_first_snapshot(connection, &mut batch, lake);
    }
    connection.commit(batch)
}

/// Those of our tables that a catalog has from the start.
pub(super) fn own_tables(dialect: Dialect) -> &'static [CatalogTable] {
    match dialect {
        Dialect::Postgres => &OWN_TABLES_OF_COMMITS,
        Dialect::Sqlite | Dialect::DuckDb => &[],
    }
}

fn create_tables(connection: &Connection<'_>, batch: &mut Batch<'_>) {
    let own = own_tables(connection.dialect()).iter().copied();
    for table in format_tables(connection.version).chain(own) {
        batch.execute(table.create_sql(connection.database, connection.version), Vec::new());
    }
}

fn insert_options(connection: &Connection<'_>, batch: &mut Batch<'_>, lake: &NewLake) {
    for (key, value) in [
        ("version", connection.version.to_string()),
        ("created_by", format!("ducklake-rs {}", env!("CARGO_PKG_VERSION"))),
        ("data_path", lake.home.data_path.clone()),
        ("encrypted", lake.encrypted.to_string()),
        (AUTO_MAINTENANCE, true.to_string()),
    ] {
        let row = MetadataRow {
            key: key.to_owned(),
            value,
            scope: None,
            scope_id: None,
        };
        batch.insert_row(connection, row);
    }
}

/// Snapshot 0 creates the schema `main`, with the id 0.
fn insert_first_snapshot(connection: &Connection<'_>, batch: &mut Batch<'_>, lake: &NewLake) {
    let first = Snapshot {
        time: lake.created_at,
        next_catalog_id: 1,
        ..Snapshot::default()
    };
    let main = SchemaRow {
        schema_id: ObjectId(0),
        schema_uuid: Uuid(lake.main_schema_uuid.clone()),
        begin_snapshot: first.id,
        end_snapshot: None,
        schema_name: "main".to_owned(),
        path: Some("main/".to_owned()),
        path_is_relative: Some(true),
        parent_schema_id: None,
    };
    let log = [Change::CreatedSchema(SchemaName::top_level(&main.schema_name))];
    snapshots::insert(connection, batch, first, &log, CommitMessage::default());
    batch.insert_row(connection, main);
}

/// Creates the database schema that is to hold the catalog's tables, unless it exists.
pub fn create_schema(connection: &mut Connection<'_>, batch: &mut Batch<'_>) -> Result<()> {
    let schema = connection.database.schema();
    let name = match connection.dialect() {
        Dialect::Sqlite => return Ok(()),
        Dialect::DuckDb => connection.prefix().trim_end_matches('.').to_owned(),
        Dialect::Postgres => {
            // Even with IF NOT EXISTS, the statement needs a privilege that the schema's owner may lack.
            let sql = "SELECT 1 FROM pg_catalog.pg_namespace WHERE nspname = CAST($1 AS text)".to_owned();
            if connection.finds_row(sql, values![schema])? {
                return Ok(());
            }
            quote(schema)
        }
    };
    batch.execute(format!("CREATE SCHEMA IF NOT EXISTS {name}"), Vec::new());
    Ok(())
}
