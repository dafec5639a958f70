//! Schemas and macros. Nearly every statement needs them, and there are few, so they are read whole.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::snapshots::Survivor;
use super::{Batch, Connection, VISIBLE};
use crate::spec::{Macro, MacroOverload, MacroParameter, ObjectId, Schema, Snapshot};
use crate::{Result, values};

#[derive(Clone, Debug, Default)]
pub struct Namespace {
    pub schemas: BTreeMap<ObjectId, Arc<Schema>>,
    pub macros: Vec<Arc<Macro>>,
}

pub fn load(connection: &mut Connection<'_>, snapshot: &Snapshot, data_path: &str) -> Result<Namespace> {
    let p = connection.prefix();
    let (mut schemas, mut macros, mut survivor) = (Vec::new(), Vec::new(), Survivor::default());
    let mut batch = Batch::default();
    survivor.query(connection, &mut batch, snapshot.id);
    let sql = format!(
        "SELECT schema_id, schema_uuid, schema_name, path, path_is_relative FROM {p}ducklake_schema WHERE {VISIBLE}"
    );
    batch.collect(sql, values![snapshot.id], &mut schemas, |row| {
        let (id, uuid, name, path) = (row.get()?, row.get()?, row.get()?, row.path()?);
        Ok((
            id,
            Arc::new(Schema {
                id,
                uuid,
                name,
                directory: path.resolve(data_path),
                path,
            }),
        ))
    });
    let sql = format!("SELECT macro_id, schema_id, macro_name FROM {p}ducklake_macro WHERE {VISIBLE}");
    batch
        .unless_empty("ducklake_macro")
        .collect(sql, values![snapshot.id], &mut macros, |row| {
            let id = row.get()?;
            Ok((
                id,
                Macro {
                    id,
                    schema: row.get()?,
                    name: row.get()?,
                    returns_table: false,
                    overloads: Vec::new(),
                },
            ))
        });
    connection.read(batch)?;
    survivor.require_definitions(snapshot)?;
    let mut macros: BTreeMap<_, _> = macros.into_iter().collect();
    if !macros.is_empty() {
        load_overloads(connection, snapshot, &mut macros)?;
    }
    let callable = macros.into_values().filter(|found| !found.overloads.is_empty());
    Ok(Namespace {
        schemas: schemas.into_iter().collect(),
        macros: callable.map(Arc::new).collect(),
    })
}

fn load_overloads(
    connection: &mut Connection<'_>,
    snapshot: &Snapshot,
    macros: &mut BTreeMap<ObjectId, Macro>,
) -> Result<()> {
    let p = connection.prefix();
    let sql = format!(
        "SELECT i.macro_id, i.impl_id, i.sql, i.type, parameter_name, parameter_type, default_value, default_value_type
         FROM {p}ducklake_macro_impl i
         LEFT JOIN {p}ducklake_macro_parameters a ON a.macro_id = i.macro_id AND a.impl_id = i.impl_id
         WHERE i.dialect = 'duckdb' AND i.macro_id IN (SELECT macro_id FROM {p}ducklake_macro WHERE {VISIBLE})
         ORDER BY i.macro_id, i.impl_id, a.column_id"
    );
    let mut previous = None;
    let mut batch = Batch::default();
    batch.query(sql, values![snapshot.id], |row| {
        let overload: (ObjectId, i64) = (row.get()?, row.get()?);
        let Some(owner) = macros.get_mut(&overload.0) else {
            return Ok(());
        };
        let (sql, kind): (String, String) = (row.get()?, row.get()?);
        if previous.replace(overload) != Some(overload) {
            owner.returns_table = kind == "table";
            owner.overloads.push(MacroOverload {
                sql,
                parameters: Vec::new(),
            });
        }
        if let (Some(name), Some(overload)) = (row.get()?, owner.overloads.last_mut()) {
            let ty = row.get::<Option<String>>()?.unwrap_or_else(|| "unknown".to_owned());
            let default = row
                .get::<Option<String>>()?
                .zip(row.get::<Option<String>>()?.filter(|ty| ty != "unknown"));
            overload.parameters.push(MacroParameter { name, ty, default });
        }
        Ok(())
    });
    connection.run(batch)
}
