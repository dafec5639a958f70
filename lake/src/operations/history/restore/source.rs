//! Which table of the past a name in a RESTORE means.

use std::sync::Arc;

use crate::catalog::namings::Naming;
use crate::operations::history::lineage::{bearers_of, lineage, present_table, table_at};
use crate::spec::{ObjectId, Relation, SchemaName, Snapshot, Table};
use crate::transaction::Context;
use crate::{Result, bail};

pub(super) struct Source {
    /// The table as it was at the snapshot.
    pub then: Arc<Table>,
    pub target: Target,
}

/// The table that gets the rows.
pub(super) enum Target {
    /// It still has the id that it had then.
    Same(Arc<Table>),
    /// It is created, in the place of whatever has the name.
    New { uuid: String, replaced: Option<Relation> },
}

/// The name means the table that has it now, if that existed then. Otherwise it means the table that had it then, or
/// else the last to have it.
pub(super) fn find(context: Context<'_>, schema: &SchemaName, name: &str, at: Snapshot) -> Result<Source> {
    let present = present_table(context, schema, name)?;
    let bearers = bearers_of(context, schema, name)?;
    let present_table = present.as_ref().and_then(Relation::table);
    let mut uuids = Vec::from_iter(present_table.map(|table| &table.uuid));
    let then_named = bearers.iter().filter(|naming| naming.lifetime.contains(at.id));
    uuids.extend(then_named.chain(bearers.last()).map(|naming| &naming.uuid));
    for uuid in uuids {
        let lineage = lineage(context, uuid)?;
        let Some(naming) = lineage.iter().find(|naming| naming.lifetime.contains(at.id)) else {
            continue;
        };
        let then = table_at(context, naming.id, &at)?;
        if let Some(table) = present_table
            && table.id == then.id
        {
            let target = Target::Same(table.clone());
            return Ok(Source { then, target });
        }
        let uuid = match other_name_of(context, uuid, &lineage, present.as_ref().map(Relation::id))? {
            None => uuid.clone(),
            // The table lives on, so this is a copy of it.
            Some(_) if present.is_some() => context.engine.new_uuid().to_string(),
            Some(renamed) => bail!(
                Catalog,
                "Table \"{name}\" has been renamed to \"{renamed}\". Restore it by that name"
            ),
        };
        let replaced = present.clone();
        let target = Target::New { uuid, replaced };
        return Ok(Source { then, target });
    }
    bail!(
        Catalog,
        "Table with name {name} does not exist at version {} in schema \"{schema}\"; table_history() shows when it did",
        at.id
    )
}

/// The name under which the table with this UUID lives in the transaction, unless it is the one to be replaced.
fn other_name_of(
    context: Context<'_>,
    uuid: &str,
    lineage: &[Naming],
    replaced: Option<ObjectId>,
) -> Result<Option<String>> {
    let start = context.start()?.id;
    let edited = context.edited_tables();
    let own = edited.iter().filter(|table| table.uuid == uuid);
    let committed = lineage
        .iter()
        .filter(|naming| naming.lifetime.contains(start) && !context.has_edited(naming.id));
    let mut living = own
        .map(|table| (table.id, &table.name))
        .chain(committed.map(|naming| (naming.id, &naming.name)));
    Ok(living
        .find(|(id, _)| Some(*id) != replaced)
        .map(|(_, name)| name.clone()))
}
