//! Finds a table in the past, under whichever name it had. One that was dropped and restored has a new id and its old UUID.

use std::sync::Arc;

use crate::catalog::namings::{self, Naming};
use crate::catalog::relations::{self, Wanted};
use crate::catalog::{namespace, snapshots};
use crate::spec::text::names;
use crate::spec::{ObjectId, Relation, Snapshot, SnapshotId, Table};
use crate::transaction::Context;
use crate::{Result, bail};

/// Every time that a table has had this name, up to the transaction's snapshot, in order of time.
pub(super) fn bearers_of(context: Context<'_>, schema: &str, name: &str) -> Result<Vec<Naming>> {
    bearers_through(context, schema, name, context.start()?.id)
}

/// Every time that a table has had this name, up to the snapshot `last`, in order of time. It fails for a name that the
/// catalog cannot hold.
pub(super) fn bearers_through(context: Context<'_>, schema: &str, name: &str, last: SnapshotId) -> Result<Vec<Naming>> {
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
pub(super) fn present_table(context: Context<'_>, schema: &str, name: &str) -> Result<Option<Relation>> {
    let Some(schema) = context.schema(schema, None)? else {
        return Ok(None);
    };
    match context.relation(schema.id, name, None)? {
        Some(Relation::View(_)) => bail!(Binder, "\"{name}\" is a view, not a table"),
        found => Ok(found),
    }
}

/// The schema and the table that a function's argument means. Neither need exist.
///
/// The text is read as `table`, `schema.table`, `lake.table` or `lake.schema.table`, unless a table in `schema`, the
/// default one, has had that very text as its name.
pub fn split_table_name(context: Context<'_>, lake: &str, schema: &str, text: &str) -> Result<(String, String)> {
    let as_given = || (schema.to_owned(), text.to_owned());
    let path = names::parse_path(text).unwrap_or_default();
    let (named_schema, table) = match &path[..] {
        [table] => (schema, table),
        [schema, table] => (schema.as_str(), table),
        [first, schema, table] if first.eq_ignore_ascii_case(lake) => (schema.as_str(), table),
        _ => return Ok(as_given()),
    };
    let is_plain_name = named_schema == schema && table == text;
    if is_plain_name || has_ever_named_table(context, schema, text)? {
        return Ok(as_given());
    }
    let means_lake = named_schema.eq_ignore_ascii_case(lake) && context.schema(named_schema, None)?.is_none();
    let schema = if means_lake { "main" } else { named_schema };
    Ok((schema.to_owned(), table.clone()))
}

fn has_ever_named_table(context: Context<'_>, schema: &str, name: &str) -> Result<bool> {
    Ok(present_table(context, schema, name)?.is_some() || !bearers_of(context, schema, name)?.is_empty())
}
