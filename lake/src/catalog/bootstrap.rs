//! Creating a new lake.

use super::rows::{HomeRow, OWN_TABLES_OF_COMMITS, format_tables};
use super::{Batch, Connection, home, indexes, snapshots};
use crate::engine::Dialect;
use crate::spec::changes::Change;
use crate::spec::{CommitMessage, Snapshot, Value, quote};
use crate::{Result, values};

/// What a lake begins with.
pub struct NewLake {
    pub home: HomeRow,
    pub encrypted: bool,
    /// Microseconds since 1970.
    pub created_at: i64,
    pub main_schema_uuid: String,
}

/// Creates the catalog's tables and first snapshot, unless another process has just done so.
pub fn create(connection: &mut Connection<'_>, lake: &NewLake) -> Result<()> {
    connection.lock()?;
    let mut batch = Batch::default();
    if !connection.has_table("ducklake_metadata")? {
        create_schema(connection, &mut batch)?;
        for table in format_tables(connection.version) {
            batch.execute(table.create_sql(connection.database, connection.version), Vec::new());
        }
        if connection.dialect() == Dialect::Postgres {
            for table in OWN_TABLES_OF_COMMITS {
                batch.execute(table.create_sql(connection.database, connection.version), Vec::new());
            }
        }
        indexes::create(connection, &mut batch);
        let created_by = format!("ducklake-rs {}", env!("CARGO_PKG_VERSION"));
        let encrypted = lake.encrypted.to_string();
        for (key, value) in [
            ("version", connection.version.label()),
            ("created_by", &created_by),
            ("data_path", &lake.home.data_path),
            ("encrypted", &encrypted),
        ] {
            batch.insert("ducklake_metadata", values![key, value, Value::Null, Value::Null]);
        }
        home::store(connection, &mut batch, &lake.home)?;
        let first = Snapshot {
            time: lake.created_at,
            next_catalog_id: 1,
            ..Snapshot::default()
        };
        snapshots::insert(
            connection,
            &mut batch,
            first,
            &[Change::CreatedSchema("main".to_owned())],
            CommitMessage::default(),
        );
        batch.insert(
            "ducklake_schema",
            values![0, &lake.main_schema_uuid, 0, Value::Null, "main", "main/", true],
        );
    }
    connection.commit(batch)
}

pub fn create_schema(connection: &mut Connection<'_>, batch: &mut Batch<'_>) -> Result<()> {
    let schema = connection.database.schema();
    let name = match connection.dialect() {
        Dialect::Sqlite => return Ok(()),
        Dialect::DuckDb => connection.prefix().trim_end_matches('.').to_owned(),
        Dialect::Postgres => {
            // Even with IF NOT EXISTS, the statement needs a privilege that the schema's owner may lack.
            let sql = "SELECT 1 FROM pg_catalog.pg_namespace WHERE nspname = CAST($1 AS text)".to_owned();
            if !connection.rows(sql, values![schema], |_| Ok(()))?.is_empty() {
                return Ok(());
            }
            quote(schema)
        }
    };
    batch.execute(format!("CREATE SCHEMA IF NOT EXISTS {name}"), Vec::new());
    Ok(())
}
