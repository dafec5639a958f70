//! Creating a new lake.

use super::{Batch, Connection, indexes, snapshots};
use crate::database::{Dialect, Value, quote};
use crate::format::changes::Change;
use crate::format::{paths, time};
use crate::layout::own::WRITTEN_BY_COMMITS;
use crate::layout::tables::create_tables;
use crate::model::{CommitMessage, Snapshot};
use crate::{AttachOptions, FORMAT_VERSION, Result, values};

/// Creates the catalog's tables and first snapshot, unless another process has just done so.
pub fn create(connection: &mut Connection<'_>, data_path: &str, attach: &AttachOptions) -> Result<()> {
    connection.lock()?;
    let mut batch = Batch::default();
    if !connection.has_table("ducklake_metadata")? {
        create_schema(connection, &mut batch)?;
        create_tables(connection.database)
            .into_iter()
            .for_each(|step| batch.step(step));
        if connection.dialect() == Dialect::Postgres {
            for table in WRITTEN_BY_COMMITS {
                batch.execute(table.create_sql(connection.database), Vec::new());
            }
        }
        indexes::create(connection, &mut batch);
        let created_by = format!("ducklake-rs {}", env!("CARGO_PKG_VERSION"));
        let encrypted = (attach.encrypted == Some(true)).to_string();
        for (key, value) in [
            ("version", FORMAT_VERSION),
            ("created_by", &created_by),
            ("data_path", data_path),
            ("encrypted", &encrypted),
        ] {
            batch.insert("ducklake_metadata", values![key, value, Value::Null, Value::Null]);
        }
        crate::home::record_new(connection, &mut batch, data_path, attach.catalog_file.as_deref())?;
        let first = Snapshot {
            time: time::now(),
            next_catalog_id: 1,
            ..Snapshot::default()
        };
        snapshots::insert(
            &mut batch,
            &first,
            &[Change::CreatedSchema("main".to_owned())],
            &CommitMessage::default(),
        );
        batch.insert(
            "ducklake_schema",
            values![0, paths::new_uuid(), 0, Value::Null, "main", "main/", true],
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
