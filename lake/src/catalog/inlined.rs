//! Rows that are kept in the catalog: their tables, and the form that their cells take there.

use std::sync::Arc;

use super::{Batch, Connection, among, id_list, postgres};
use crate::engine::Dialect;
use crate::prune::{InlinedRows, InlinedRun, RUN_LENGTH};
use crate::spec::text::struct_text;
use crate::spec::*;
use crate::{Result, bail, values};

const RESERVED_NAMES: [&str; 5] = [
    "row_id",
    "begin_snapshot",
    "end_snapshot",
    ROW_ID_NAME,
    SNAPSHOT_ID_NAME,
];

/// PostgreSQL's own columns, which a table cannot declare.
const SYSTEM_COLUMNS: [&str; 6] = ["tableoid", "xmin", "cmin", "xmax", "cmax", "ctid"];

pub fn is_reserved(name: &str) -> bool {
    RESERVED_NAMES
        .iter()
        .any(|reserved| reserved.eq_ignore_ascii_case(name))
}

pub fn data_table_name(table: ObjectId, schema_version: i64) -> String {
    format!("ducklake_inlined_data_{table}_{schema_version}")
}

pub fn delete_table_name(table: ObjectId) -> String {
    format!("ducklake_inlined_delete_{table}")
}

/// Whether the database can have a table with these columns.
pub fn can_inline(dialect: Dialect, columns: &[Column]) -> bool {
    let name_fits = |name: &str| match dialect {
        _ if is_reserved(name) || name.is_empty() || name.contains('\0') => false,
        Dialect::Postgres => name.len() <= 63 && !SYSTEM_COLUMNS.contains(&name),
        _ => true,
    };
    let type_fits = |ty| ty != Type::Geometry && (ty != Type::Variant || dialect == Dialect::DuckDb);
    let most_columns = match dialect {
        Dialect::Postgres => 1590,
        Dialect::Sqlite => 1990,
        Dialect::DuckDb => usize::MAX,
    };
    columns.len() <= most_columns
        && columns.iter().all(|column| name_fits(&column.name))
        && walk(columns).all(|column| type_fits(column.ty))
}

/// A row of PostgreSQL must fit a page of 8 kB, where a value that is moved out of line still takes up to 24 bytes.
pub fn any_row_fits(dialect: Dialect, columns: &[Column]) -> bool {
    dialect != Dialect::Postgres || columns.len() <= 320
}

fn declared_type(dialect: Dialect, column: &Column) -> String {
    let name = match (dialect, column.ty) {
        (Dialect::DuckDb, _) => return column.sql_type(),
        (Dialect::Sqlite, Type::Blob) => "BLOB",
        (Dialect::Sqlite, ty) if is_small_integer(ty) => "BIGINT",
        (Dialect::Sqlite, _) => "VARCHAR",
        (_, Type::Int8 | Type::Int16) => "SMALLINT",
        (_, Type::Int32 | Type::UInt8 | Type::UInt16) => "INTEGER",
        (_, Type::Int64 | Type::UInt32) => "BIGINT",
        (_, Type::Float32) => "REAL",
        (_, Type::Float64) => "DOUBLE PRECISION",
        (_, Type::Varchar | Type::Json | Type::Blob) => "BYTEA",
        (_, Type::Boolean | Type::Decimal { .. } | Type::Time | Type::TimeTz | Type::Interval | Type::Uuid) => {
            return column.ty.sql();
        }
        _ => "VARCHAR",
    };
    name.to_owned()
}

fn is_small_integer(ty: Type) -> bool {
    ty == Type::Boolean || ty.fits_bigint()
}

pub fn create_data_table(connection: &Connection<'_>, batch: &mut Batch<'_>, name: &str, columns: &[Column]) {
    let declare = |column: &Column| {
        format!(
            ", {} {}",
            quote(&column.name),
            declared_type(connection.dialect(), column)
        )
    };
    let columns: String = columns.iter().map(declare).collect();
    let sql = format!(
        "CREATE TABLE {}(row_id BIGINT, begin_snapshot BIGINT, end_snapshot BIGINT{columns})",
        connection.table(name)
    );
    batch.execute(sql, Vec::new());
    postgres::share_table(connection, batch, name);
}

/// Unless it is known, finds out whether the newest inlined table has the types that [`encode`] writes for. Other
/// writers choose others, in which our cells would change: text sent as bytes would be stored in hex.
pub fn query_types<'a>(connection: &Connection<'_>, batch: &mut Batch<'a>, table: &'a Table) {
    let newest = table.storage.inlined_tables.lock().last().cloned();
    let Some(newest) = newest.filter(|newest| !table.storage.has_usual_types.lock().contains_key(&newest.name)) else {
        return;
    };
    // Whoever needs the columns will report it.
    let Ok(columns) = table.storage.columns_of(&newest) else {
        return;
    };
    let name = newest.name;
    let dialect = connection.dialect();
    let declared: Vec<_> = columns.iter().map(|column| declared_type(dialect, column)).collect();
    let (sql, subject) = match dialect {
        Dialect::DuckDb => return,
        Dialect::Sqlite => (
            "SELECT group_concat(upper(type), ';' ORDER BY cid) = $2 FROM pragma_table_info($1) WHERE cid > 2",
            name.clone(),
        ),
        Dialect::Postgres => (
            "SELECT array_agg(atttypid ORDER BY attnum)
                    = ARRAY(SELECT CAST(to_regtype(name) AS oid) FROM unnest(string_to_array($2, ';')) AS name)
             FROM pg_catalog.pg_attribute WHERE attrelid = to_regclass(CAST($1 AS text)) AND attnum > 3 AND NOT attisdropped",
            connection.table(&name),
        ),
    };
    batch.query(sql.to_owned(), values![subject, declared.join(";")], move |row| {
        let is_usual = row.get::<Option<bool>>()? == Some(true);
        table.storage.has_usual_types.lock().insert(name.clone(), is_usual);
        Ok(())
    });
}

pub fn create_delete_table(connection: &Connection<'_>, batch: &mut Batch<'_>, table: ObjectId) {
    let name = delete_table_name(table);
    let columns = "file_id BIGINT, row_id BIGINT, begin_snapshot BIGINT";
    batch.execute(
        format!("CREATE TABLE IF NOT EXISTS {}({columns})", connection.table(&name)),
        Vec::new(),
    );
    postgres::share_table(connection, batch, &name);
}

/// Whether the database returns the cell as it was given. If not, the rows go to a file.
pub fn can_store(dialect: Dialect, column: &Column, cell: &Value) -> bool {
    let Value::Text(text) = cell else {
        return dialect == Dialect::DuckDb || !matches!(cell, Value::Native(_));
    };
    match (dialect, column.ty) {
        (_, Type::Struct) if struct_text::repair(column, text) != *text => false,
        // The official extension reads SQLite's text up to the first NUL, and PostgreSQL's cannot hold one.
        (_, ty) if ty.is_nested() => !text.contains('\0'),
        // PostgreSQL has one NaN.
        (Dialect::Postgres, Type::Float32 | Type::Float64) => text != "-nan",
        // PostgreSQL reads fields of up to 31 bits, and hours are one field.
        (Dialect::Postgres, Type::Interval) => text
            .split(|c: char| !c.is_ascii_digit())
            .all(|digits| digits.len() < 10),
        _ => true,
    }
}

/// A cell as the database's column takes it.
pub fn encode(dialect: Dialect, column: &Column, cell: Value) -> Value {
    match cell {
        Value::Text(text) if column.ty == Type::Boolean => Value::Bool(text == "true"),
        Value::Text(text) if is_small_integer(column.ty) => text.parse().map_or(Value::Text(text), Value::Int),
        Value::Text(text) if dialect == Dialect::Postgres && column.ty.is_text() => Value::Bytes(text.into_bytes()),
        // PostgreSQL applies a leading minus to every field under some interval styles, unless each has a sign.
        Value::Text(text) if dialect == Dialect::Postgres && column.ty == Type::Interval => {
            let sign = |word: &str| {
                if word.starts_with(|c: char| c.is_ascii_digit()) {
                    format!("+{word}")
                } else {
                    word.to_owned()
                }
            };
            Value::Text(text.split(' ').map(sign).collect::<Vec<_>>().join(" "))
        }
        other => other,
    }
}

pub fn decode(column: &Column, cell: Value) -> Result<Value> {
    Ok(match cell {
        Value::Bytes(bytes) if column.ty != Type::Blob => match String::from_utf8(bytes) {
            Ok(text) => return decode(column, Value::Text(text)),
            Err(_) => bail!(Damaged, "column \"{}\" holds text that is not UTF-8", column.name),
        },
        // The Python SDK spells it out, and no value of these types has that text form.
        Value::Text(text) if text == "NULL" && !column.ty.is_text() && column.ty != Type::Blob => Value::Null,
        Value::Text(text) if column.ty == Type::Struct => Value::Text(struct_text::repair(column, &text).into_owned()),
        other => other,
    })
}

/// A row of an inlined table.
#[derive(Debug, PartialEq)]
pub struct StoredRow {
    pub row_id: i64,
    pub lifetime: Lifetime,
    pub cells: Vec<Value>,
}

/// Asks for the rows of an inlined table that meet a condition.
pub fn query_rows<'a>(
    connection: &Connection<'_>,
    batch: &mut Batch<'a>,
    table: &str,
    condition: &str,
    parameters: Vec<Value>,
    into: &'a mut Vec<StoredRow>,
) {
    let sql = format!("SELECT * FROM {} WHERE {condition}", connection.table(table));
    batch.unless_empty(table).collect(sql, parameters, into, |row| {
        Ok(StoredRow {
            row_id: row.get()?,
            lifetime: row.lifetime()?,
            cells: row.rest().collect(),
        })
    });
}

/// Cuts rows into runs, in order of row id.
pub fn into_runs(name: &str, columns: Arc<Vec<Column>>, mut rows: Vec<StoredRow>) -> Result<Vec<InlinedRun>> {
    rows.sort_by_key(|row| (row.row_id, row.lifetime.begin));
    let name = Arc::<str>::from(name);
    let run = |rows: &mut [StoredRow]| {
        let mut run = InlinedRows::new(name.clone(), columns.clone());
        for row in rows.iter_mut() {
            if row.cells.len() != columns.len() {
                bail!(
                    Damaged,
                    "it has {} columns, and its schema version has {}",
                    row.cells.len(),
                    columns.len()
                );
            }
            let cells = columns
                .iter()
                .zip(row.cells.drain(..))
                .map(|(column, cell)| decode(column, cell));
            run.push(row.row_id, row.lifetime.begin, cells.collect::<Result<Vec<_>>>()?);
        }
        let ended = rows
            .iter()
            .zip(0..)
            .filter_map(|(row, position)| Some((position, row.lifetime.end?)));
        Ok(InlinedRun {
            rows: Arc::new(run),
            deletes: Arc::new(ended.collect()),
        })
    };
    let runs: Result<_> = rows.chunks_mut(RUN_LENGTH).map(run).collect();
    runs.map_err(|error| error.context(format!("Catalog table {name} is damaged")))
}

/// The names of the inlined tables that are registered now.
pub fn registered(connection: &mut Connection<'_>, table: ObjectId) -> Result<Vec<String>> {
    let sql = format!(
        "SELECT table_name FROM {}ducklake_inlined_data_tables WHERE table_id = $1",
        connection.prefix()
    );
    connection.rows(sql, values![table], |row| row.get())
}

/// Whether the inlined table has a row that meets a condition, in which `$1` is the snapshot.
pub fn has_row(connection: &mut Connection<'_>, table: &str, condition: &str, snapshot: SnapshotId) -> Result<bool> {
    let sql = format!("SELECT 1 FROM {} WHERE {condition} LIMIT 1", connection.table(table));
    Ok(!connection.rows(sql, values![snapshot], |_| Ok(()))?.is_empty())
}

/// Appends rows to an inlined table that has these columns, and the types that [`create_data_table`] gives them.
pub fn insert_rows(
    connection: &Connection<'_>,
    batch: &mut Batch<'_>,
    table_name: &str,
    columns: &[Column],
    rows: Vec<StoredRow>,
) {
    let dialect = connection.dialect();
    let into_cells = |row: StoredRow| {
        let history = [row.row_id.into(), row.lifetime.begin.into(), row.lifetime.end.into()];
        let cells = columns.iter().zip(row.cells);
        let encoded = cells.map(|(column, cell)| encode(dialect, column, cell));
        history.into_iter().chain(encoded).collect()
    };
    batch.insert_cells(table_name, rows.into_iter().map(into_cells).collect());
}

/// Deletes live rows as of a snapshot. A writer that sets `next_row_id` back can leave two rows with one id, so each is
/// named by its id and the snapshot that inserted it.
pub fn end_rows(
    connection: &Connection<'_>,
    batch: &mut Batch<'_>,
    table_name: &str,
    rows: &[(i64, SnapshotId)],
    snapshot: SnapshotId,
) {
    let mut parameters = values![snapshot];
    let condition = if let [(id, begin)] = *rows {
        // Bound, so that the commonest statement is prepared once.
        parameters.extend(values![id, begin]);
        "row_id = $2 AND begin_snapshot = $3".to_owned()
    } else {
        let ids = among("row_id", rows.iter().map(|(id, _)| *id));
        let pairs = id_list(rows.iter().map(|(id, begin)| format!("'{id} {begin}'")));
        format!("{ids} AND row_id || ' ' || begin_snapshot IN ({pairs})")
    };
    let table = connection.table(table_name);
    let sql = format!("UPDATE {table} SET end_snapshot = $1 WHERE {condition} AND end_snapshot IS NULL");
    batch.execute(sql, parameters);
}

/// Removes the rows, live or not, that were inserted up to a snapshot.
pub fn remove_rows(connection: &Connection<'_>, batch: &mut Batch<'_>, table_name: &str, through: SnapshotId) {
    let sql = format!(
        "DELETE FROM {} WHERE begin_snapshot <= $1",
        connection.table(table_name)
    );
    batch.execute(sql, values![through]);
}

/// A row of a table of inlined deletions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InlinedDeleteRow {
    pub file_id: FileId,
    /// In the data file, though its column is called `row_id`.
    pub position: i64,
    pub begin_snapshot: SnapshotId,
}

/// Appends rows to a table's inlined deletions, whose table must exist.
pub fn insert_deletes(batch: &mut Batch<'_>, table: ObjectId, rows: Vec<InlinedDeleteRow>) {
    let into_cells = |row: InlinedDeleteRow| values![row.file_id, row.position, row.begin_snapshot];
    batch.insert_cells(&delete_table_name(table), rows.into_iter().map(into_cells).collect());
}

/// Removes the inlined deletions from some of a table's files that were made up to a snapshot.
pub fn remove_deletes(
    connection: &Connection<'_>,
    batch: &mut Batch<'_>,
    table: ObjectId,
    files: &[FileId],
    through: SnapshotId,
) {
    let sql = format!(
        "DELETE FROM {} WHERE file_id IN ({}) AND begin_snapshot <= $1",
        connection.table(&delete_table_name(table)),
        id_list(files)
    );
    batch.execute(sql, values![through]);
}
