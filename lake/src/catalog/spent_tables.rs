//! Gets rid of the inlined data and delete tables that are no longer needed.
//!
//! In PostgreSQL, DROP TABLE waits for all who have read the table, and `pg_dump` has read them all. So it takes two
//! steps: [`retire`] under the write lock, and [`drop_unused`] after the commit.

use super::{Batch, Connection};
use crate::engine::Dialect;
use crate::spec::Table;
use crate::{Result, values};

/// Each holds a few of the server's locks until its statement ends, and the server has room for only so many.
const TABLES_PER_STATEMENT: usize = 50;

/// Call it under the write lock for a table, if it exists, whose last catalog rows the batch removes.
///
/// SQLite and DuckDB never wait to drop a table, and DuckDB could not list it later, so there it goes with the batch.
pub fn retire(connection: &Connection<'_>, batch: &mut Batch<'_>, name: &str) {
    if connection.dialect() != Dialect::Postgres {
        batch.execute(format!("DROP TABLE IF EXISTS {}", connection.table(name)), Vec::new());
    }
}

/// Drops the tables that [`retire`] has left. Call it outside any transaction.
///
/// It takes no write lock and waits for nobody. A table that is in use, or that the role may not drop, stays for a
/// later call; in the second case it is emptied.
pub fn drop_unused(connection: &mut Connection<'_>) -> Result<()> {
    if connection.dialect() != Dialect::Postgres {
        return Ok(());
    }
    for tables in unused(connection)?.chunks(TABLES_PER_STATEMENT) {
        let attempts: String = tables.iter().map(|table| table.attempt_to_drop(connection)).collect();
        let mut batch = Batch::default();
        batch.execute(super::postgres::block(&attempts), Vec::new());
        connection.run(batch)?;
    }
    Ok(())
}

/// Gets rid of a table's inlined tables that are empty and have a successor, so that nothing can fill them again.
///
/// Call it outside any transaction. It takes the write lock only if the table has a superseded one.
pub fn drop_superseded(connection: &mut Connection<'_>, table: &Table) -> Result<()> {
    let p = connection.prefix();
    let superseded = format!(
        "SELECT table_name FROM {p}ducklake_inlined_data_tables WHERE table_id = $1
         AND schema_version < (SELECT max(schema_version) FROM {p}ducklake_inlined_data_tables WHERE table_id = $1)"
    );
    if !connection.finds_row(superseded.clone(), values![table.id])? {
        return Ok(());
    }
    connection.lock_lake()?;
    let mut spent = Vec::new();
    let mut batch = Batch::default();
    for name in connection.rows(superseded, values![table.id], |row| row.get::<String>())? {
        let any_row = format!("SELECT 1 FROM {} LIMIT 1", connection.table(&name));
        if !connection.finds_row(any_row, Vec::new())? {
            retire(connection, &mut batch, &name);
            batch.execute(
                format!("DELETE FROM {p}ducklake_inlined_data_tables WHERE table_id = $1 AND table_name = $2"),
                values![table.id, &name],
            );
            spent.push(name);
        }
    }
    connection.commit(batch)?;
    table
        .storage
        .inlined_tables
        .lock()
        .retain(|known| !spent.contains(&known.name));
    drop_unused(connection)
}

/// An inlined table in PostgreSQL that nothing refers to.
struct Unused {
    name: String,
    /// The lake's table has expired. Otherwise this one has only been superseded.
    has_lost_owner: bool,
}

/// A table counts only if the lake has given out its id. One of a live table also needs a registered successor.
fn unused(connection: &mut Connection<'_>) -> Result<Vec<Unused>> {
    let p = connection.prefix();
    let sql = format!(
        "WITH inlined AS (
             SELECT CAST(relname AS text) AS name,
                    CAST(substring(relname FROM '^ducklake_inlined_[a-z]+_([0-9]{{1,18}})') AS bigint) AS owner,
                    CAST(substring(relname FROM '^ducklake_inlined_data_[0-9]+_([0-9]{{1,18}})') AS bigint) AS version
             FROM pg_catalog.pg_class t JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace
             WHERE nspname = CAST($1 AS name) AND relkind = 'r'
               AND relname ~ '^ducklake_inlined_(data_[0-9]{{1,18}}|delete)_[0-9]{{1,18}}$')
         SELECT name, live.table_id IS NULL FROM inlined
         LEFT JOIN (SELECT DISTINCT table_id FROM {p}ducklake_table) live ON live.table_id = owner
         LEFT JOIN (SELECT table_id, max(schema_version) AS version FROM {p}ducklake_inlined_data_tables GROUP BY 1) newest
             ON newest.table_id = owner
         WHERE (live.table_id IS NULL OR inlined.version < newest.version)
           AND owner < (SELECT next_catalog_id FROM {p}ducklake_snapshot ORDER BY snapshot_id DESC LIMIT 1)
           AND NOT EXISTS (SELECT 1 FROM {p}ducklake_inlined_data_tables WHERE table_name = name)"
    );
    let schema = connection.database.schema();
    connection.rows(sql, values![schema], |row| {
        Ok(Unused {
            name: row.get()?,
            has_lost_owner: row.get()?,
        })
    })
}

impl Unused {
    /// In PL/pgSQL, where a failure can be caught without undoing the others.
    fn attempt_to_drop(&self, connection: &Connection<'_>) -> String {
        const CANNOT: &str =
            "lock_not_available OR insufficient_privilege OR undefined_table OR dependent_objects_still_exist";
        let table = connection.table(&self.name);
        let (condition, fallback) = if self.has_lost_owner {
            let empty = format!("LOCK {table} IN ROW EXCLUSIVE MODE NOWAIT; DELETE FROM {table};");
            (
                "true".to_owned(),
                format!("BEGIN {empty} EXCEPTION WHEN {CANNOT} THEN NULL; END"),
            )
        } else {
            // Rows here mean that the catalog has lost its entry, which can be put back.
            (format!("NOT EXISTS (SELECT 1 FROM {table})"), "NULL".to_owned())
        };
        format!(
            "BEGIN LOCK {table} NOWAIT; IF {condition} THEN DROP TABLE {table}; END IF;
             EXCEPTION WHEN {CANNOT} THEN {fallback}; END; "
        )
    }
}
