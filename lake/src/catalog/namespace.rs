//! Schemas and macros. Nearly every statement needs them, and there are few, so they are read whole.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::schemas::{self, Link};
use super::snapshots::Survivor;
use super::{Batch, Connection, Row, VISIBLE};
use crate::spec::{
    DataPath, Macro, MacroDefault, MacroOverload, MacroParameter, ObjectId, ParameterType, Schema, Snapshot, StoredPath,
};
use crate::{Result, values};

/// The schemas and macros of one schema version.
#[derive(Clone, Debug, Default)]
pub struct Namespace {
    pub schemas: BTreeMap<ObjectId, Arc<Schema>>,
    /// Those with an overload in DuckDB's dialect, in order of id.
    pub macros: Vec<Arc<Macro>>,
}

/// It fails with `Conflict` if the snapshot is lost, or has expired with all others of its schema version.
pub fn load(connection: &mut Connection<'_>, snapshot: &Snapshot, data_path: DataPath<'_>) -> Result<Namespace> {
    let p = connection.prefix();
    let mut survivor = Survivor::default();
    let mut schema_rows = Vec::new();
    let mut macros = BTreeMap::new();

    let mut batch = Batch::default();
    survivor.query(connection, &mut batch, snapshot.id);
    let link = Link::columns(connection);
    let sql = format!("SELECT {link}, schema_uuid, path, path_is_relative FROM {p}ducklake_schema WHERE {VISIBLE}");
    batch.collect(sql, values![snapshot.id], &mut schema_rows, |row| {
        Ok(StoredSchema {
            link: Link::read(row)?,
            uuid: row.get()?,
            path: row.path()?,
        })
    });
    let sql = format!("SELECT macro_id, schema_id, macro_name FROM {p}ducklake_macro WHERE {VISIBLE}");
    batch.unless_empty("ducklake_macro");
    batch.query(sql, values![snapshot.id], |row| {
        let found = Macro {
            id: row.get()?,
            schema: row.get()?,
            name: row.get()?,
            returns_table: false,
            overloads: Vec::new(),
        };
        macros.insert(found.id, found);
        Ok(())
    });
    connection.read(batch)?;
    survivor.require_definitions(snapshot)?;

    if !macros.is_empty() {
        load_overloads(connection, snapshot, &mut macros)?;
    }
    let callable = macros.into_values().filter(|found| !found.overloads.is_empty());
    Ok(Namespace {
        schemas: assemble_schemas(schema_rows, data_path),
        macros: callable.map(Arc::new).collect(),
    })
}

struct StoredSchema {
    link: Link,
    uuid: String,
    path: StoredPath,
}

fn assemble_schemas(rows: Vec<StoredSchema>, data_path: DataPath<'_>) -> BTreeMap<ObjectId, Arc<Schema>> {
    let mut places = schemas::places(rows.iter().map(|row| row.link.clone()).collect());
    let assemble = |StoredSchema { link, uuid, path }| {
        let place = places.remove(&link.id)?;
        let schema = Schema {
            id: link.id,
            uuid,
            parent: place.parent,
            name: place.name,
            directory: path.resolve(data_path.resolved),
            directory_as_typed: path.with_folders(data_path.as_typed),
            path,
        };
        Some((schema.id, Arc::new(schema)))
    };
    rows.into_iter().filter_map(assemble).collect()
}

fn load_overloads(
    connection: &mut Connection<'_>,
    snapshot: &Snapshot,
    macros: &mut BTreeMap<ObjectId, Macro>,
) -> Result<()> {
    let p = connection.prefix();
    // An overload has a row for each parameter, or one without any.
    let sql = format!(
        "SELECT i.macro_id, i.impl_id, i.sql, i.type, parameter_name, parameter_type, default_value, default_value_type
         FROM {p}ducklake_macro_impl i
         LEFT JOIN {p}ducklake_macro_parameters a ON a.macro_id = i.macro_id AND a.impl_id = i.impl_id
         WHERE i.dialect = 'duckdb' AND i.macro_id IN (SELECT macro_id FROM {p}ducklake_macro WHERE {VISIBLE})
         ORDER BY i.macro_id, i.impl_id, a.column_id"
    );
    let mut current_overload = None;
    let mut batch = Batch::default();
    batch.query(sql, values![snapshot.id], |row| {
        let macro_id: ObjectId = row.get()?;
        let impl_id: i64 = row.get()?;
        let Some(owner) = macros.get_mut(&macro_id) else {
            return Ok(());
        };
        let sql: String = row.get()?;
        let kind: String = row.get()?;
        if current_overload != Some((macro_id, impl_id)) {
            current_overload = Some((macro_id, impl_id));
            owner.returns_table = kind == "table";
            owner.overloads.push(MacroOverload {
                sql,
                parameters: Vec::new(),
            });
        }
        if let Some(overload) = owner.overloads.last_mut() {
            overload.parameters.extend(read_parameter(row)?);
        }
        Ok(())
    });
    connection.run(batch)
}

fn read_parameter(row: &mut Row<'_>) -> Result<Option<MacroParameter>> {
    let Some(name) = row.get()? else {
        return Ok(None);
    };
    let ty: Option<String> = row.get()?;
    Ok(Some(MacroParameter {
        name,
        ty: ty.as_deref().map_or(ParameterType::Any, ParameterType::parse),
        default: MacroDefault::parse(row.get()?, row.get()?),
    }))
}
