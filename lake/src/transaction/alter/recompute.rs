//! Writes a table's rows again, for an alteration that gives them values which the catalog cannot tell.

use std::collections::BTreeMap;
use std::sync::Arc;

use roaring::RoaringTreemap;

use crate::Result;
use crate::scan::{Part, PartRead, Virtual};
use crate::spec::{ColumnId, Formula, Origin, Relation, Table, Value};
use crate::transaction::{Context, Marks};
use crate::write::Rewrite;

/// A new column, and what the existing rows get in it.
pub(in crate::transaction) struct Recomputed {
    pub column: ColumnId,
    /// Over the columns that the table had before.
    pub formula: Formula,
}

/// Whether the rows of a part still lack the ids that they will keep.
fn is_inserted(context: Context<'_>, table: &Table, part: &Part) -> bool {
    match part {
        Part::Stored(..) => false,
        Part::New(new) => new.origin == Origin::Insert,
        Part::Inlined(run) => context.changes_to(table.id).is_some_and(|local| {
            let mut own = local.inlined.iter();
            own.any(|new| new.run.rows.key == run.rows.key && new.origin == Origin::Insert)
        }),
    }
}

/// Gives the table its new definition, and updates every row. Earlier snapshots keep the old rows and columns. The commit
/// requires that no rival has changed a row.
pub(super) fn redefine(
    context: Context<'_>,
    old: &Arc<Table>,
    table: &Arc<Table>,
    recomputed: &[Recomputed],
) -> Result<()> {
    context.vacate_inlined_tables(old, &table.columns)?;
    let scan = context.scan(old, None)?;
    let mut jobs = Vec::new();
    for origin in [Origin::Update, Origin::Insert] {
        let mut writer = context.writer(table, origin)?;
        for Recomputed { column, formula } in recomputed {
            writer.recompute(*column, formula, old);
        }
        let mut parts = Vec::new();
        for (_, part) in scan.parts(context.reader())? {
            if is_inserted(context, old, part) == (origin == Origin::Insert) {
                parts.push((part.clone(), scan.select(context.engine, part)?));
            }
        }
        let writer = Arc::new(writer);
        jobs.push(Rewrite { parts, writer });
    }
    // One after the other, so that a sequence numbers the rows in their order.
    for job in jobs.chunks(1) {
        context.engine.rewrite(job)?;
    }
    context.delete(old, &all_rows(context, old, &jobs)?)?;
    context.replace(&Relation::Table(old.clone()), Relation::Table(table.clone()));
    for job in &jobs {
        context.append(&job.writer);
    }
    context.require_same_rows(table, "alter");
    Ok(())
}

/// Files go as a whole, and inlined rows one by one.
fn all_rows(context: Context<'_>, table: &Arc<Table>, jobs: &[Rewrite]) -> Result<Marks> {
    let mut whole = Vec::new();
    let mut marked: BTreeMap<i64, RoaringTreemap> = BTreeMap::new();
    for (part, selection) in jobs.iter().flat_map(|job| &job.parts) {
        // A rival's merge may have put later rows in a file.
        if part.file().is_some() && !selection.needs_insertions {
            whole.push(part.clone());
            continue;
        }
        let read = PartRead {
            table: table.clone(),
            part: part.clone(),
            selection: selection.clone(),
            index: 0,
        };
        read.numbers(context.engine, &[Virtual::POSITION], &mut |numbers| {
            if let [Value::Int(position)] = numbers {
                marked.entry(part.key()).or_default().insert(*position as u64);
            }
            Ok(())
        })?;
    }
    Ok(Marks::with_positions(whole, marked))
}
