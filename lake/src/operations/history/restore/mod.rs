//! Gives a table the rows, row ids and columns that it had, in a new snapshot.
//!
//! No file gets a second catalog row, since expiring one row would delete the other's file. What is no longer live is
//! written again.

mod definition;
mod source;

use std::sync::Arc;

use source::{Source, Target};

use super::difference::Difference;
use super::lineage::lineage;
use crate::catalog::records::Operation;
use crate::catalog::snapshots;
use crate::catalog::stats::TableStats;
use crate::scan::{PartRead, Virtual};
use crate::spec::{Origin, Relation, SchemaName, Snapshot, Table};
use crate::transaction::Context;
use crate::write::{Rewrite, Writer};
use crate::{Result, bail};

/// What [`restore`] has changed. A row that was updated since counts on both sides.
pub struct Restored {
    /// Those that were written again.
    pub rows_added: i64,
    /// With all of a table whose place the restored one takes.
    pub rows_removed: i64,
}

/// Gives a table the rows, row ids and definition that it had at a snapshot, and undoes the transaction's earlier
/// changes to it.
///
/// The name means the table that has it now, if that existed then. Otherwise it means the table that had it then, or
/// else the last to have it, and that one comes back in the place of any other.
///
/// Fails if there is no such table, or if the snapshot has expired or is newer than the transaction. The commit
/// requires that no rival has changed the table's rows.
pub fn restore(context: Context<'_>, schema: &SchemaName, name: &str, at: Snapshot) -> Result<Restored> {
    context.require_writable()?;
    let start = context.start()?.id;
    if at.id > start {
        bail!(
            InvalidInput,
            "Snapshot {} is newer than this transaction, which began at {start}. Begin another",
            at.id
        );
    }
    let Source { then, target } = source::find(context, schema, name, at)?;
    let restored = match target {
        Target::Same(present) => restore_in_place(context, &present, &then, at)?,
        Target::New { uuid, replaced } => bring_back(context, schema, name, uuid, replaced, &then, at)?,
    };
    context.check_statement()?;
    Ok(restored)
}

fn restore_in_place(context: Context<'_>, present: &Arc<Table>, then: &Arc<Table>, at: Snapshot) -> Result<Restored> {
    let committed = &context.committed_definition(present);
    let mut table = definition::in_place(context, committed, then, &present.name);
    context.fit_references(&mut table, Some(present))?;
    let table = Arc::new(table);
    context.require_vacant_inlined_tables(committed, &table.columns)?;
    let has_new_column_ids = table.next_column_id != committed.next_column_id;
    let difference = if has_new_column_ids {
        Difference::of_all(context, Some(committed), then, at)?
    } else {
        Difference::between(context, committed, then, at)?
    };
    let writer = write_again(context, &table, then, &difference, at)?;

    definition::keep_skipping_stats(context, then, &table)?;
    let had_changes = context.changes_to(present.id).is_some_and(|local| local.changes_rows());
    context.forget_changes_to(present.id);
    context.replace(&Relation::Table(present.clone()), Relation::Table(table.clone()));
    context.delete(&table, &difference.gained)?;
    if had_changes {
        context.note_unknown_removals(&table);
        // Rows that the transaction had deleted are back, and their parents may be gone.
        for reference in context.references_from(&table, None)? {
            context.note_unknown_removals(&reference.parent);
        }
    }
    context.require_same_rows(&table, "restore");
    Ok(finish_restore(context, &writer, difference.gained_rows))
}

/// A dropped table's inlined rows were never ended, so it comes back under a new id.
fn bring_back(
    context: Context<'_>,
    schema: &SchemaName,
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
    // A rival's later rows would be lost with the replaced table, and missing from the count.
    if let Some(relation) = &replaced {
        context.note_read(relation);
    }
    let mut next_row_id = 0;
    for naming in lineage(context, &then.uuid)? {
        let totals = TableStats::load(&mut context.access().connect()?, naming.id)?.totals;
        next_row_id = next_row_id.max(totals.map_or(0, |totals| totals.next_row_id));
    }
    let difference = Difference::of_all(context, None, then, at)?;
    let schema = context.ensure_schema(schema)?;
    let mut table = definition::of_new_table(context, &schema, name, uuid, then);
    context.fit_references(&mut table, None)?;
    let table = Arc::new(table);
    let writer = write_again(context, &table, then, &difference, at)?;
    context.add_relation(replaced, Relation::Table(table.clone()))?;
    context.start_row_ids_at(&table, next_row_id);
    context.require_not_restored(&table);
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

/// Stores the rows that the table has lost, with their ids. They are no part of the transaction yet.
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
