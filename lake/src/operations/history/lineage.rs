//! Finds a table in the past, under whichever name it had. One that was dropped and restored has a new id and its old UUID.

use std::sync::Arc;

use crate::catalog::namings::{self, Naming};
use crate::catalog::relations::{self, Wanted};
use crate::catalog::{namespace, snapshots};
use crate::spec::text::names;
use crate::spec::{ObjectId, Relation, SchemaName, Snapshot, SnapshotId, Table};
use crate::transaction::Context;
use crate::{Result, bail};

/// Every time that a table has had this name, up to the transaction's snapshot, in order of time.
pub(super) fn bearers_of(context: Context<'_>, schema: &SchemaName, name: &str) -> Result<Vec<Naming>> {
    bearers_through(context, schema, name, context.start()?.id)
}

/// Every time that a table has had this name, up to the snapshot `last`, in order of time. It fails for a name that the
/// catalog cannot hold.
pub(super) fn bearers_through(
    context: Context<'_>,
    schema: &SchemaName,
    name: &str,
    last: SnapshotId,
) -> Result<Vec<Naming>> {
    context.check_text("A name", &format!("{schema}{name}"))?;
    namings::of_name(&mut context.access().connect()?, schema, name, last)
}

/// Every name that one table has had, up to the transaction's snapshot, in order of time.
pub(super) fn lineage(context: Context<'_>, uuid: &str) -> Result<Vec<Naming>> {
    let last = context.start()?.id;
    namings::of_uuid(&mut context.access().connect()?, uuid, last)
}

/// A table that existed at a snapshot, read past the caches. It fails with `Conflict` if that has expired since.
pub(super) fn table_at(context: Context<'_>, id: ObjectId, snapshot: &Snapshot) -> Result<Arc<Table>> {
    let mut connection = context.access().connect()?;
    let namespace = namespace::load(&mut connection, snapshot, context.lake().home.data_path())?;
    match relations::load(&mut connection, snapshot, &namespace, Wanted::Id(id))?.pop() {
        Some(Relation::Table(table)) => Ok(table),
        Some(Relation::Damaged(table)) => Err(table.error()),
        _ => Err(snapshots::expired(snapshot.id)),
    }
}

/// The table, sound or damaged, that has the name now. It fails with `Binder` if a view has.
pub(super) fn present_table(context: Context<'_>, schema: &SchemaName, name: &str) -> Result<Option<Relation>> {
    let Some(schema) = context.schema(schema, None)? else {
        return Ok(None);
    };
    match context.relation(schema.id, name, None)? {
        Some(Relation::View(_)) => bail!(Binder, "\"{name}\" is a view, not a table"),
        found => Ok(found),
    }
}

/// The schema and the table that a function's arguments mean. Neither need exist.
///
/// `text` is read as `table`, `schema.table`, `lake.table` or `lake.schema.table`, where the schema may be nested,
/// unless a table in `schema`, the default one, has had that very text as its name.
pub fn split_table_name(context: Context<'_>, lake: &str, schema: &str, text: &str) -> Result<(SchemaName, String)> {
    let in_default_schema =
        |table: &str| schema_of_table(context, schema, table).map(|schema| (schema, table.to_owned()));
    let as_given = in_default_schema(text)?;
    let path = names::parse_path(text).unwrap_or_default();
    let Some((table, qualifiers)) = path.split_last().filter(|(table, _)| *table != text) else {
        return Ok(as_given);
    };
    if has_ever_named_table(context, &as_given.0, text)? {
        return Ok(as_given);
    }
    let Some(named) = SchemaName::from_parts(qualifiers) else {
        return in_default_schema(table);
    };
    let exists = context.schema(&named, None)?.is_some();
    let schema = if qualifiers[0].eq_ignore_ascii_case(lake) && (named.is_nested() || !exists) {
        SchemaName::from_parts(&qualifiers[1..]).unwrap_or_else(SchemaName::main)
    } else if exists || !named.is_nested() || has_ever_named_table(context, &named, table)? {
        named
    } else {
        return Ok(as_given);
    };
    Ok((schema, table.clone()))
}

/// Of the [readings](SchemaName::readings) of `schema`, the first in which a table has the name, or else has had it.
fn schema_of_table(context: Context<'_>, schema: &str, table: &str) -> Result<SchemaName> {
    let mut readings = SchemaName::readings(schema);
    if readings.len() == 1 {
        return Ok(readings.swap_remove(0));
    }
    for reading in &readings {
        let present = context.schema(reading, None)?;
        if let Some(present) = present
            && context.relation(present.id, table, None)?.is_some()
        {
            return Ok(reading.clone());
        }
    }
    for reading in readings {
        if !bearers_of(context, &reading, table)?.is_empty() {
            return Ok(reading);
        }
    }
    context.schema_meant(schema)
}

fn has_ever_named_table(context: Context<'_>, schema: &SchemaName, name: &str) -> Result<bool> {
    Ok(present_table(context, schema, name)?.is_some() || !bearers_of(context, schema, name)?.is_empty())
}
