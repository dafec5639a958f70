//! The tables that hold inlined rows: their names, their columns and their register.

use super::cells::declared_type;
use super::{HistoryColumns, is_reserved};
use crate::catalog::{Batch, Connection, postgres};
use crate::engine::Dialect;
use crate::spec::{Column, FormatVersion, ObjectId, Table, Type, Value, quote, walk};
use crate::{Result, values};

/// PostgreSQL's own columns, which a table cannot declare.
const SYSTEM_COLUMNS: [&str; 6] = ["tableoid", "xmin", "cmin", "xmax", "cmax", "ctid"];

/// The inlined table that a lake's table gets at a schema version.
pub fn data_table_name(table: ObjectId, schema_version: i64) -> String {
    format!("ducklake_inlined_data_{table}_{schema_version}")
}

/// Whether the database can have a table with these columns.
pub fn can_inline(dialect: Dialect, version: FormatVersion, columns: &[Column]) -> bool {
    let name_fits = |name: &str| match dialect {
        _ if is_reserved(version, name) || name.is_empty() || name.contains('\0') => false,
        Dialect::Postgres => name.len() <= 63 && !SYSTEM_COLUMNS.contains(&name),
        _ => true,
    };
    let type_fits = |ty| match ty {
        Type::Geometry => false,
        Type::Variant => dialect == Dialect::DuckDb || version >= FormatVersion::V1_1,
        _ => true,
    };
    let most_columns = match dialect {
        Dialect::Postgres => 1590,
        Dialect::Sqlite => 1990,
        Dialect::DuckDb => usize::MAX,
    };
    columns.len() <= most_columns
        && columns.iter().all(|column| name_fits(&column.name))
        && walk(columns).all(|column| type_fits(column.ty))
        && !would_lock_out_older_hosts(dialect, columns)
}

/// Whether a table with these columns would keep DuckDB 1.5 from opening the catalog's file. No other type can stand in,
/// since the official extension casts nothing that it reads from a DuckDB catalog.
pub fn would_lock_out_older_hosts(dialect: Dialect, columns: &[Column]) -> bool {
    dialect == Dialect::DuckDb && walk(columns).any(|column| column.ty == Type::TimestampTzNs)
}

/// Whether every possible row with these columns can be stored.
///
/// A row of PostgreSQL must fit a page of 8 kB, where a value that is moved out of line still takes up to 24 bytes.
pub fn any_row_fits(dialect: Dialect, columns: &[Column]) -> bool {
    dialect != Dialect::Postgres || columns.len() <= 320
}

/// Creates an inlined table for columns that [`can_inline`] allows. It does not register the table.
pub fn create_data_table(connection: &Connection<'_>, batch: &mut Batch<'_>, name: &str, columns: &[Column]) {
    let declare = |column: &Column| {
        format!(
            ", {} {}",
            quote(&column.name),
            declared_type(connection.dialect(), column)
        )
    };
    let columns: String = columns.iter().map(declare).collect();
    let HistoryColumns { row_id, begin, end } = HistoryColumns::of(connection.version);
    let sql = format!(
        "CREATE TABLE {}({row_id} BIGINT, {begin} BIGINT, {end} BIGINT{columns})",
        connection.table(name)
    );
    batch.execute(sql, Vec::new());
    postgres::share_table(connection, batch, name);
}

/// Unless it is known, finds out whether the newest inlined table has the types that [`encode`](super::encode) writes for. Other
/// writers choose others, in which our cells would change: text sent as bytes would be stored in hex.
pub fn query_types<'a>(connection: &Connection<'_>, batch: &mut Batch<'a>, table: &'a Table) {
    let newest = table.storage.inlined_tables.lock().last().cloned();
    let Some(newest) = newest else { return };
    if table.storage.has_usual_types.lock().contains_key(&newest.name) {
        return;
    }
    // Whoever needs the columns will report it.
    let Ok(columns) = table.storage.columns_of(&newest) else {
        return;
    };
    let name = newest.name;
    let Some((sql, parameters)) = types_query(connection, &name, &columns) else {
        return;
    };
    batch.query(sql, parameters, move |row| {
        let is_usual = row.get::<Option<bool>>()? == Some(true);
        table.storage.has_usual_types.lock().insert(name.clone(), is_usual);
        Ok(())
    });
}

/// Whether an inlined table has the types that we would give these columns.
pub fn has_usual_types(connection: &mut Connection<'_>, name: &str, columns: &[Column]) -> Result<bool> {
    let Some((sql, parameters)) = types_query(connection, name, columns) else {
        return Ok(true);
    };
    Ok(connection.rows(sql, parameters, |row| row.get::<Option<bool>>())? == [Some(true)])
}

/// The query for [`has_usual_types`]. DuckDB needs none.
fn types_query(connection: &Connection<'_>, name: &str, columns: &[Column]) -> Option<(String, Vec<Value>)> {
    let dialect = connection.dialect();
    let declared: Vec<_> = columns.iter().map(|column| declared_type(dialect, column)).collect();
    let (sql, subject) = match dialect {
        Dialect::DuckDb => return None,
        Dialect::Sqlite => (
            "SELECT group_concat(upper(type), ';' ORDER BY cid) = $2 FROM pragma_table_info($1) WHERE cid > 2",
            name.to_owned(),
        ),
        Dialect::Postgres => (
            "SELECT array_agg(atttypid ORDER BY attnum)
                    = ARRAY(SELECT CAST(to_regtype(name) AS oid) FROM unnest(string_to_array($2, ';')) AS name)
             FROM pg_catalog.pg_attribute WHERE attrelid = to_regclass(CAST($1 AS text)) AND attnum > 3 AND NOT attisdropped",
            connection.table(name),
        ),
    };
    Some((sql.to_owned(), values![subject, declared.join(";")]))
}

/// The names of the inlined tables that are registered now.
pub fn registered(connection: &mut Connection<'_>, table: ObjectId) -> Result<Vec<String>> {
    let sql = format!(
        "SELECT table_name FROM {}ducklake_inlined_data_tables WHERE table_id = $1",
        connection.prefix()
    );
    connection.rows(sql, values![table], |row| row.get())
}
