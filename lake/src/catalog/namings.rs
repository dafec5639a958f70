//! The names that tables have had, as far as expiry has left their rows.

use super::relations::has_name;
use super::{Connection, schemas};
use crate::spec::{Lifetime, ObjectId, SchemaName, SnapshotId, Value};
use crate::{Result, values};

/// A table, for as long as it had one name.
#[derive(Clone, Debug)]
pub struct Naming {
    pub id: ObjectId,
    pub uuid: String,
    pub name: String,
    pub lifetime: Lifetime,
}

fn select(connection: &mut Connection<'_>, condition: &str, parameters: Vec<Value>) -> Result<Vec<Naming>> {
    let p = connection.prefix();
    let sql = format!(
        "SELECT table_id, table_uuid, table_name, begin_snapshot, end_snapshot FROM {p}ducklake_table
         WHERE {condition} ORDER BY begin_snapshot, table_id"
    );
    connection.rows(sql, parameters, |row| {
        Ok(Naming {
            id: row.get()?,
            uuid: row.get()?,
            name: row.get()?,
            lifetime: row.lifetime()?,
        })
    })
}

/// Every time through the snapshot `last` that a table has had this name, in any case, in order of time.
pub fn of_name(
    connection: &mut Connection<'_>,
    schema: &SchemaName,
    name: &str,
    last: SnapshotId,
) -> Result<Vec<Naming>> {
    let is_table = has_name(connection.dialect(), "table_name", "$1");
    let schema_ids = schemas::ids_of_name(connection, schema, 3);
    let condition = format!("{is_table} AND begin_snapshot <= $2 AND schema_id IN ({schema_ids})");
    let mut parameters = values![name, last];
    parameters.extend(schema.parts().iter().map(Value::from));
    let mut found = select(connection, &condition, parameters)?;
    // A DuckDB catalog folds other letters too.
    found.retain(|naming| naming.name.eq_ignore_ascii_case(name));
    Ok(found)
}

/// Every name through the snapshot `last` that the table with this UUID has had, under any id, in order of time.
pub fn of_uuid(connection: &mut Connection<'_>, uuid: &str, last: SnapshotId) -> Result<Vec<Naming>> {
    select(
        connection,
        "table_uuid = $1 AND begin_snapshot <= $2",
        values![uuid, last],
    )
}

/// Whether a snapshot renamed some table other than this one. It can tell even if the former name has expired.
pub fn renamed_another_table(connection: &mut Connection<'_>, snapshot: SnapshotId, table: ObjectId) -> Result<bool> {
    let p = connection.prefix();
    let sql = format!(
        "SELECT 1 FROM {p}ducklake_table WHERE begin_snapshot = $1 AND table_id <> $2
         AND table_id IN (SELECT table_id FROM {p}ducklake_column WHERE begin_snapshot < $1)"
    );
    connection.finds_row(sql, values![snapshot, table])
}

/// The id of every table that has a row, visible or not, with one of its names.
pub fn one_for_each_table(connection: &mut Connection<'_>) -> Result<Vec<(ObjectId, String)>> {
    let p = connection.prefix();
    let sql = format!("SELECT table_id, max(table_name) FROM {p}ducklake_table GROUP BY table_id");
    connection.rows(sql, Vec::new(), |row| {
        let id = row.get()?;
        let name = row.get()?;
        Ok((id, name))
    })
}
