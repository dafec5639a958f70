//! Gives a table the rows, row ids and columns that it had, in a new snapshot.
//!
//! No file gets a second catalog row, since expiring one row would delete the other's file. What is no longer live is
//! written again.

use std::collections::HashMap;
use std::sync::Arc;

use super::difference::Difference;
use super::lineage::bearers_of;
use super::lineage::lineage;
use super::lineage::present_table;
use super::lineage::table_at;
use crate::catalog::namings::Naming;
use crate::catalog::records::Operation;
use crate::catalog::snapshots;
use crate::catalog::stats::TableStats;
use crate::scan::{PartRead, Virtual};
use crate::spec::*;
use crate::transaction::{Condition, Context, OnConflict};
use crate::write::{Rewrite, Writer};
use crate::{Result, bail};

pub struct Restored {
    pub rows_added: i64,
    pub rows_removed: i64,
}

fn renumber(column: &mut Column, next_id: &mut ColumnId, new_ids: &mut HashMap<ColumnId, ColumnId>) {
    new_ids.insert(column.id, *next_id);
    column.id = std::mem::replace(next_id, ColumnId(next_id.0 + 1));
    column.former_types.clear();
    column
        .children
        .iter_mut()
        .for_each(|child| renumber(child, next_id, new_ids));
}

/// The name means the table that has it now, if that existed then. Otherwise it means the table that had it then,
/// or else the last to have it, and that one comes back in the place of any other.
pub fn restore(context: Context<'_>, schema: &str, name: &str, at: Snapshot) -> Result<Restored> {
    context.require_writable()?;
    let start = context.start()?.id;
    if at.id > start {
        bail!(
            InvalidInput,
            "Snapshot {} is newer than this transaction, which began at {start}. Begin another",
            at.id
        );
    }
    let present = present_table(context, schema, name)?;
    let bearers = bearers_of(context, schema, name)?;
    let own = present.iter().filter_map(|present| Some(&present.table()?.uuid));
    let then_named = bearers.iter().filter(|naming| naming.lifetime.contains(at.id));
    for uuid in own.chain(then_named.chain(bearers.last()).map(|naming| &naming.uuid)) {
        let lineage = lineage(context, uuid)?;
        let Some(then) = lineage.iter().find(|naming| naming.lifetime.contains(at.id)) else {
            continue;
        };
        let then = table_at(context, then.id, &at)?;
        if let Some(present) = present
            .as_ref()
            .and_then(Relation::table)
            .filter(|present| present.id == then.id)
        {
            return restore_in_place(context, present, &then, at);
        }
        let renamed = other_name_of(context, uuid, &lineage, present.as_ref().map(Relation::id))?;
        if let Some(renamed) = renamed.as_ref().filter(|_| present.is_none()) {
            bail!(
                Catalog,
                "Table \"{name}\" has been renamed to \"{renamed}\". Restore it by that name"
            );
        }
        let uuid = if renamed.is_some() {
            context.engine.new_uuid().to_string()
        } else {
            uuid.clone()
        };
        return bring_back(context, schema, name, uuid, present.clone(), &then, at);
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

fn restore_in_place(context: Context<'_>, present: &Arc<Table>, then: &Arc<Table>, at: Snapshot) -> Result<Restored> {
    let committed = &context.committed_definition(present);
    let (table, is_retyped) = restored_definition(context, committed, then, &present.name);
    let difference = if is_retyped {
        Difference::of_all(context, Some(committed), then, at)
    } else {
        Difference::between(context, committed, then, at)
    }?;
    let writer = write_again(context, &table, then, &difference, at)?;

    context.forget_changes_to(present.id);
    context.replace(&Relation::Table(present.clone()), Relation::Table(table.clone()));
    context.delete(&table, &difference.gained)?;
    context.require_for_restore(&table, Condition::RowsUnchanged(table.clone()));
    Ok(finish_restore(context, &writer, difference.gained_rows))
}

/// Types can only widen, so a column that has been widened since comes back under new ids. Tells whether any does.
fn restored_definition(context: Context<'_>, committed: &Table, then: &Table, name: &str) -> (Arc<Table>, bool) {
    let versions = &committed.storage.column_versions;
    let is_widened = |column: &Column| {
        versions.iter().any(|version| {
            version.column.id == column.id
                && version.column.ty != column.ty
                && !column.former_types.contains(&version.column.ty)
        })
    };
    let (mut columns, mut next_column_id, mut new_ids) =
        (then.columns.clone(), committed.next_column_id, HashMap::new());
    for column in columns
        .iter_mut()
        .filter(|column| walk(std::slice::from_ref(column)).any(is_widened))
    {
        column.order = versions
            .iter()
            .find(|version| version.column.id == column.id)
            .map(|version| version.order);
        renumber(column, &mut next_column_id, &mut new_ids);
    }
    let partitioning = then.partitioning.as_ref().map(|old| {
        let renumbered = |key: &PartitionKey| PartitionKey {
            column: new_ids.get(&key.column).copied().unwrap_or(key.column),
            ..*key
        };
        let keys: Vec<_> = old.keys.iter().map(renumbered).collect();
        let unchanged = committed.partitioning.clone().filter(|present| present.keys == keys);
        unchanged.unwrap_or_else(|| Partitioning {
            id: context.new_id(),
            keys,
        })
    });
    let table = Table {
        name: name.to_owned(),
        columns,
        next_column_id,
        partitioning,
        sort_keys: then.sort_keys.clone(),
        tags: then.tags.clone(),
        ..committed.clone()
    };
    (Arc::new(table), !new_ids.is_empty())
}

/// A dropped table's inlined rows were never ended, so it comes back under a new id.
fn bring_back(
    context: Context<'_>,
    schema: &str,
    name: &str,
    uuid: String,
    replaced: Option<Relation>,
    then: &Arc<Table>,
    at: Snapshot,
) -> Result<Restored> {
    let replaced_rows = match replaced.as_ref().and_then(Relation::table) {
        Some(table) => count_rows(context, table)?,
        None => 0,
    };
    replaced.iter().for_each(|relation| context.note_read(relation));
    let mut next_row_id = 0;
    for naming in lineage(context, &then.uuid)? {
        let totals = TableStats::load(&mut context.access().connect()?, naming.id)?.totals;
        next_row_id = next_row_id.max(totals.map_or(0, |totals| totals.next_row_id));
    }
    let difference = Difference::of_all(context, None, then, at)?;
    context.create_schema(schema, OnConflict::Ignore)?;
    let schema = context.require_schema(schema, None)?;
    let path = StoredPath::relative(paths::directory_for(name, &uuid));
    let mut table = Table {
        id: context.new_id(),
        uuid,
        schema: schema.id,
        name: name.to_owned(),
        directory: path.resolve(&schema.directory),
        path,
        partitioning: then.partitioning.clone().map(|old| Partitioning {
            id: context.new_id(),
            ..old
        }),
        storage: Arc::default(),
        ..Table::clone(then)
    };
    // In a new table the columns stand in the order of their ids.
    let (mut next_id, mut new_ids) = (ColumnId(1), HashMap::new());
    table
        .columns
        .iter_mut()
        .for_each(|column| renumber(column, &mut next_id, &mut new_ids));
    table.next_column_id = next_id;
    for key in table
        .partitioning
        .iter_mut()
        .flat_map(|partitioning| &mut partitioning.keys)
    {
        key.column = new_ids.get(&key.column).copied().unwrap_or(key.column);
    }
    let table = Arc::new(table);
    let writer = write_again(context, &table, then, &difference, at)?;
    context.add_relation(replaced, Relation::Table(table.clone()));
    context.start_row_ids_at(&table, next_row_id);
    let uuid = table.uuid.clone();
    context.require_for_restore(&table, Condition::NotRestored { uuid });
    Ok(finish_restore(context, &writer, replaced_rows))
}

/// The files are read if later maintenance has put rows in them that the transaction cannot see.
fn count_rows(context: Context<'_>, table: &Arc<Table>) -> Result<i64> {
    let scan = context.scan(table, None)?;
    if let Some(count) = scan.count(context.reader())? {
        return Ok(count);
    }
    let mut count = 0;
    for (index, part) in scan.parts(context.reader())? {
        let selection = scan.select(context.engine, part)?;
        let read = PartRead {
            table: table.clone(),
            part: part.clone(),
            selection,
            index: *index,
        };
        read.numbers(context.engine, &[Virtual::POSITION], &mut |_| {
            count += 1;
            Ok(())
        })?;
    }
    Ok(count)
}

fn write_again(
    context: Context<'_>,
    table: &Arc<Table>,
    then: &Arc<Table>,
    difference: &Difference,
    at: Snapshot,
) -> Result<Arc<Writer>> {
    // Expiry would have taken files out of the difference without a trace.
    if snapshots::by_id(&mut context.access().connect()?, at.id)?.is_none() {
        return Err(snapshots::expired(at.id));
    }
    let mut writer = context.writer(table, Origin::Update)?;
    writer.source = Some(then.clone());
    let writer = Arc::new(writer);
    if !difference.lost.is_empty() {
        context.engine.rewrite(&[Rewrite {
            parts: difference.lost.clone(),
            writer: writer.clone(),
        }])?;
    }
    Ok(writer)
}

fn finish_restore(context: Context<'_>, writer: &Writer, rows_removed: i64) -> Restored {
    let rows_added = context.append(writer);
    if rows_added + rows_removed > 0 || context.has_edited(writer.table.id) {
        context.note_operation(&writer.table, Operation::Restore);
    }
    Restored {
        rows_added,
        rows_removed,
    }
}
