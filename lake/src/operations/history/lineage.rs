//! Finds a table in the past, under whichever name it had. One that was dropped and restored has a new id and its old UUID.

use std::sync::Arc;

use crate::catalog::relations::{self, Wanted, folded};
use crate::catalog::{Connection, namespace};
use crate::spec::text::names;
use crate::spec::*;
use crate::transaction::Context;
use crate::{Result, bail, values};

/// A row of `ducklake_table`.
#[derive(Clone, Debug)]
pub(super) struct Naming {
    pub id: ObjectId,
    pub uuid: String,
    pub name: String,
    pub lifetime: Lifetime,
}

/// In order of time.
fn namings(connection: &mut Connection<'_>, condition: &str, parameters: Vec<Value>) -> Result<Vec<Naming>> {
    let sql = format!(
        "SELECT table_id, table_uuid, table_name, begin_snapshot, end_snapshot FROM {}ducklake_table
         WHERE {condition} ORDER BY begin_snapshot, table_id",
        connection.prefix()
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

/// Every time that a table has had this name, up to the transaction's snapshot.
pub(super) fn bearers_of(context: Context<'_>, schema: &str, name: &str) -> Result<Vec<Naming>> {
    bearers_through(context, schema, name, context.start()?.id)
}

pub(super) fn bearers_through(context: Context<'_>, schema: &str, name: &str, last: SnapshotId) -> Result<Vec<Naming>> {
    context.check_text("A name", &format!("{schema}{name}"))?;
    let mut connection = context.access().connect()?;
    let (p, dialect) = (connection.prefix(), connection.dialect());
    let is = |column, parameter| {
        format!(
            "{} = {}",
            folded(dialect, column),
            folded(dialect, &format!("CAST({parameter} AS VARCHAR)"))
        )
    };
    let condition = format!(
        "{} AND begin_snapshot <= $3 AND schema_id IN (SELECT schema_id FROM {p}ducklake_schema WHERE {})",
        is("table_name", "$2"),
        is("schema_name", "$1")
    );
    let mut found = namings(&mut connection, &condition, values![schema, name, last])?;
    found.retain(|naming| naming.name.eq_ignore_ascii_case(name));
    Ok(found)
}

/// Every name that one table has had, up to the transaction's snapshot.
pub(super) fn lineage(context: Context<'_>, uuid: &str) -> Result<Vec<Naming>> {
    let parameters = values![uuid, context.start()?.id];
    namings(
        &mut context.access().connect()?,
        "table_uuid = $1 AND begin_snapshot <= $2",
        parameters,
    )
}

pub(super) fn table_at(context: Context<'_>, id: ObjectId, snapshot: &Snapshot) -> Result<Arc<Table>> {
    let mut connection = context.access().connect()?;
    let namespace = namespace::load(&mut connection, snapshot, &context.lake().data_path)?;
    match relations::load(&mut connection, snapshot, &namespace, Wanted::Id(id))?.pop() {
        Some(Relation::Table(table)) => Ok(table),
        Some(Relation::Damaged(table)) => Err(table.error()),
        _ => Err(crate::catalog::snapshots::expired(snapshot.id)),
    }
}

/// The table that has the name now, if any.
pub(super) fn present_table(context: Context<'_>, schema: &str, name: &str) -> Result<Option<Relation>> {
    let Some(schema) = context.schema(schema, None)? else {
        return Ok(None);
    };
    match context.relation(schema.id, name, None)? {
        Some(Relation::View(_)) => bail!(Binder, "\"{name}\" is a view, not a table"),
        found => Ok(found),
    }
}

/// Reads a function's argument as `table` or `schema.table`, unless a table has had that very text as its name.
pub fn split_table_name(context: Context<'_>, lake: &str, schema: &str, text: &str) -> Result<(String, String)> {
    let literal = (schema.to_owned(), text.to_owned());
    let split = match &names::parse_path(text).unwrap_or_default()[..] {
        [name] => (schema.to_owned(), name.clone()),
        [schema, name] => (schema.clone(), name.clone()),
        [first, schema, name] if first.eq_ignore_ascii_case(lake) => (schema.clone(), name.clone()),
        _ => return Ok(literal),
    };
    if split == literal
        || present_table(context, schema, text)?.is_some()
        || !bearers_of(context, schema, text)?.is_empty()
    {
        return Ok(literal);
    }
    let means_lake = split.0.eq_ignore_ascii_case(lake) && context.schema(&split.0, None)?.is_none();
    Ok(if means_lake {
        ("main".to_owned(), split.1)
    } else {
        split
    })
}
