//! Which columns the tables of a catalog really have.

use crate::catalog::Connection;
use crate::engine::Dialect;
use crate::{Result, values};

/// The names of a table's columns in order, or none if there is no such table.
pub fn columns_of(connection: &mut Connection<'_>, table: &str) -> Result<Vec<String>> {
    let qualified = connection.table(table);
    let (sql, parameters) = match connection.dialect() {
        Dialect::Sqlite => (
            "SELECT name FROM pragma_table_info($1) ORDER BY cid".to_owned(),
            values![table],
        ),
        Dialect::Postgres => (
            "SELECT CAST(attname AS text) FROM pg_catalog.pg_attribute
             JOIN pg_catalog.pg_class t ON t.oid = attrelid JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace
             WHERE relname = CAST($1 AS name) AND nspname = CAST($2 AS name) AND attnum > 0 AND NOT attisdropped
             ORDER BY attnum"
                .to_owned(),
            values![table, connection.database.schema()],
        ),
        // Describing a missing table is an error, which would end the transaction.
        Dialect::DuckDb if !connection.has_table(table)? => return Ok(Vec::new()),
        Dialect::DuckDb => (format!("SELECT column_name FROM (DESCRIBE {qualified})"), Vec::new()),
    };
    connection.rows(sql, parameters, |row| row.get())
}
