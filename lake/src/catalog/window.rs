//! The catalog's own tables, for users who query them from SQL.

use std::sync::Arc;

use super::{Batch, Connection};
use crate::engine::Dialect;
use crate::prune::{InlinedRows, InlinedRun, RUN_LENGTH};
use crate::spec::{Column, ColumnId, Relation, SnapshotId, Table, Type, Value, quote};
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

/// The query for the table, name and declared type of each column, in order.
fn columns_query(connection: &Connection<'_>, name: Option<&str>) -> (&'static str, Vec<Value>) {
    match connection.dialect() {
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
    }
}

struct DeclaredColumn {
    table: String,
    name: String,
    declared_type: String,
}

/// Each table in the catalog's schema in order of name, or the one named in any case. They have only names and columns.
pub fn tables(connection: &mut Connection<'_>, name: Option<&str>) -> Result<Vec<Relation>> {
    let (sql, parameters) = columns_query(connection, name);
    let declared = connection.rows(sql.to_owned(), parameters, |row| {
        Ok(DeclaredColumn {
            table: row.get()?,
            name: row.get()?,
            declared_type: row.get()?,
        })
    })?;
    let mut tables = Vec::new();
    for of_table in declared.chunk_by(|left, right| left.table == right.table) {
        let mut columns = Vec::new();
        for (id, column) in (0..).zip(of_table) {
            let ty = engine_type(connection.dialect(), &column.declared_type);
            columns.push(Column::new(ColumnId(id), column.name.clone(), ty));
        }
        tables.push(Relation::Table(Arc::new(Table {
            name: of_table[0].table.clone(),
            columns,
            ..Table::default()
        })));
    }
    Ok(tables)
}

/// All rows that one of the [`tables`] has now, in memory. Their row ids count from 0.
pub fn rows(connection: &mut Connection<'_>, table: &Table) -> Result<Vec<InlinedRun>> {
    // Other programs' tables in the schema may have types that only PostgreSQL can spell.
    let select = |column: &Column| match (connection.dialect(), column.ty) {
        (Dialect::Postgres, Type::Varchar) => format!("CAST({} AS text)", quote(&column.name)),
        _ => quote(&column.name),
    };
    let select_list: Vec<_> = table.columns.iter().map(select).collect();
    let sql = format!(
        "SELECT {} FROM {}",
        select_list.join(", "),
        connection.table(&table.name)
    );

    let name = Arc::<str>::from(table.name.as_str());
    let columns = Arc::new(table.columns.clone());
    let mut runs = Vec::<InlinedRows>::new();
    let mut row_id = 0;
    let mut batch = Batch::default();
    batch.query(sql, Vec::new(), |row| {
        if runs.last().is_none_or(|run| run.len() == RUN_LENGTH) {
            runs.push(InlinedRows::new(name.clone(), columns.clone()));
        }
        if let Some(run) = runs.last_mut() {
            run.push(row_id, SnapshotId(0), row.rest());
        }
        row_id += 1;
        Ok(())
    });
    connection.run(batch)?;
    let without_deletes = |rows| InlinedRun {
        rows: Arc::new(rows),
        deletes: Arc::default(),
    };
    Ok(runs.into_iter().map(without_deletes).collect())
}
