//! The catalog's own tables, for users who query them from SQL.

use std::sync::Arc;

use super::{Batch, Connection};
use crate::engine::Dialect;
use crate::prune::{InlinedRows, InlinedRun, RUN_LENGTH};
use crate::spec::*;
use crate::{Result, values};

/// The type that DuckDB's own scanner gives a column that was declared so.
fn engine_type(dialect: Dialect, declared: &str) -> Type {
    let declared = declared.to_ascii_lowercase();
    match (dialect, declared.as_str()) {
        (_, "blob" | "bytea") => Type::Blob,
        (Dialect::Sqlite, _) if declared.contains("int") => Type::Int64,
        (Dialect::Sqlite, _) => Type::Varchar,
        (_, "real") => Type::Float32,
        (_, "double precision") => Type::Float64,
        (_, "time without time zone") => Type::Time,
        (_, "timestamp without time zone") => Type::Timestamp,
        _ => Type::from_sql(&declared.replace("numeric", "decimal").to_ascii_uppercase()).unwrap_or(Type::Varchar),
    }
}

/// Each table in the catalog's schema, or the one named.
pub fn tables(connection: &mut Connection<'_>, name: Option<&str>) -> Result<Vec<Relation>> {
    let dialect = connection.dialect();
    let (sql, parameters) = match dialect {
        Dialect::Sqlite => (
            "SELECT t.name, c.name, c.type FROM sqlite_master t, pragma_table_info(t.name) c
             WHERE t.type = 'table' AND ($1 IS NULL OR lower(t.name) = lower($1)) ORDER BY t.name, c.cid",
            values![name],
        ),
        Dialect::DuckDb => (
            "SELECT table_name, column_name, data_type FROM system.main.duckdb_columns()
             WHERE ($1 IS NULL OR lower(table_name) = lower($1))
               AND '\"' || replace(database_name, '\"', '\"\"') || '\".\"' || replace(schema_name, '\"', '\"\"') || '\".' = $2
             ORDER BY table_name, column_index",
            values![name, connection.prefix()],
        ),
        Dialect::Postgres => (
            "SELECT CAST(relname AS text), CAST(attname AS text), format_type(atttypid, atttypmod)
             FROM pg_class t JOIN pg_namespace n ON n.oid = relnamespace JOIN pg_attribute ON attrelid = t.oid
             WHERE relkind = 'r' AND attnum > 0 AND NOT attisdropped AND nspname = CAST($2 AS text)
               AND (CAST($1 AS text) IS NULL OR lower(relname) = lower($1)) ORDER BY relname, attnum",
            values![name, connection.database.schema()],
        ),
    };
    let mut tables: Vec<(String, Vec<Column>)> = Vec::new();
    for (table, name, declared) in connection.rows(sql.to_owned(), parameters, |row| {
        Ok((row.get()?, row.get::<String>()?, row.get::<String>()?))
    })? {
        if tables.last().is_none_or(|(last, _)| *last != table) {
            tables.push((table, Vec::new()));
        }
        if let Some((_, columns)) = tables.last_mut() {
            columns.push(Column::new(
                ColumnId(columns.len() as i64),
                name,
                engine_type(dialect, &declared),
            ));
        }
    }
    let table = |(name, columns)| Table {
        name,
        columns,
        ..Table::default()
    };
    Ok(tables
        .into_iter()
        .map(|found| Relation::Table(Arc::new(table(found))))
        .collect())
}

pub fn rows(connection: &mut Connection<'_>, table: &Table) -> Result<Vec<InlinedRun>> {
    let empty = {
        let (name, columns) = (Arc::<str>::from(table.name.as_str()), Arc::new(table.columns.clone()));
        move || InlinedRows::new(name.clone(), columns.clone())
    };
    let (mut runs, mut count) = (Vec::<InlinedRows>::new(), 0);
    let mut batch = Batch::default();
    // Other programs' tables in the schema may have types that only PostgreSQL can spell.
    let select = |column: &Column| match (connection.dialect(), column.ty) {
        (Dialect::Postgres, Type::Varchar) => format!("CAST({} AS text)", quote(&column.name)),
        _ => quote(&column.name),
    };
    let columns = table.columns.iter().map(select).collect::<Vec<_>>().join(", ");
    batch.query(
        format!("SELECT {columns} FROM {}", connection.table(&table.name)),
        Vec::new(),
        |row| {
            if runs.last().is_none_or(|run| run.len() == RUN_LENGTH) {
                runs.push(empty());
            }
            if let Some(run) = runs.last_mut() {
                run.push(count, SnapshotId(0), row.rest());
            }
            count += 1;
            Ok(())
        },
    );
    connection.run(batch)?;
    Ok(runs
        .into_iter()
        .map(|rows| InlinedRun {
            rows: Arc::new(rows),
            deletes: Arc::default(),
        })
        .collect())
}
