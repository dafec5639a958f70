//! Which tables and columns a catalog really has.

use std::collections::BTreeMap;

use super::TARGET;
use crate::catalog::Connection;
use crate::catalog::rows::format_tables;
use crate::engine::{Database, Dialect, Interrupt};
use crate::{ErrorKind, Result, values};

/// What `ducklake_file_column_stats` was called before format 0.3.
pub const OLD_FILE_STATS: &str = "ducklake_file_column_statistics";

/// The columns of every table that some version of the format has.
pub struct Layout(BTreeMap<&'static str, Vec<String>>);

impl Layout {
    pub fn survey(database: &dyn Database, interrupt: Interrupt) -> Result<Self> {
        let mut columns = BTreeMap::new();
        for name in format_tables(TARGET).map(|table| table.name).chain([OLD_FILE_STATS]) {
            columns.insert(name, columns_of(database, interrupt, name)?);
        }
        Ok(Self(columns))
    }

    /// The names of a table's columns in order, or none if there is no such table.
    pub fn columns(&self, table: &str) -> &[String] {
        self.0.get(table).map_or(&[], Vec::as_slice)
    }
}

/// It takes a connection of its own, because on DuckDB a missing table is an error, which would end a transaction.
fn columns_of(database: &dyn Database, interrupt: Interrupt, table: &str) -> Result<Vec<String>> {
    let qualified = format!("{}{table}", database.prefix());
    let (sql, parameters) = match database.dialect() {
        Dialect::Sqlite => (
            "SELECT name FROM pragma_table_info($1) ORDER BY cid".to_owned(),
            values![table],
        ),
        Dialect::Postgres => (
            "SELECT attname::text FROM pg_catalog.pg_attribute \
             WHERE attrelid = to_regclass($1::text) AND attnum > 0 AND NOT attisdropped ORDER BY attnum"
                .to_owned(),
            values![qualified],
        ),
        Dialect::DuckDb => (format!("SELECT column_name FROM (DESCRIBE {qualified})"), Vec::new()),
    };
    match Connection::open(database, interrupt)?.rows(sql, parameters, |row| row.get()) {
        Err(error) if error.kind == ErrorKind::MissingTable => Ok(Vec::new()),
        columns => columns,
    }
}
