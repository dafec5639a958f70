//! Checks that the rows which a table has already suit its new definition. No rival may then add any.

use std::sync::Arc;

use crate::prune::Predicate;
use crate::scan::Purpose;
use crate::spec::{Column, Table, Type, find_by_id, leaves};
use crate::transaction::Context;
use crate::{Result, bail};

/// Text becomes JSON as it is read, so text that is none would make the column unreadable.
pub(super) fn require_json(context: Context<'_>, old: &Arc<Table>, table: &Arc<Table>) -> Result<()> {
    let was_text = |leaf: &Column| {
        leaf.ty == Type::Json && find_by_id(&old.columns, leaf.id).is_some_and(|old| old.ty == Type::Varchar)
    };
    for column in &table.columns {
        if !leaves(std::slice::from_ref(column)).any(was_text) {
            continue;
        }
        let scan = context.scan(old, None)?;
        for (_, part) in scan.parts(context.reader())? {
            let selection = scan.select(context.engine, part)?;
            // The answer does not matter, only that the column can be read in its new type.
            let read = context.engine.contains_null(table, column, part, selection);
            read.map_err(|error| error.context(format!("Cannot change column \"{}\" to JSON", column.name)))?;
        }
        context.require_no_new_rows(old);
    }
    Ok(())
}

pub(super) fn require_no_null(context: Context<'_>, table: &Arc<Table>, column: &Column) -> Result<()> {
    let is_null = Predicate::IsNull(column.clone());
    let scan = context
        .scan(table, None)?
        .narrowed(context.reader(), is_null, Purpose::Query)?;
    for (_, part) in scan.parts(context.reader())? {
        let selection = scan.select(context.engine, part)?;
        if context.engine.contains_null(table, column, part, selection)? {
            bail!(
                Constraint,
                "Cannot SET NOT NULL on column {} - the column has NULL values. Update or delete those rows first",
                column.name
            );
        }
    }
    context.require_no_new_rows(table);
    Ok(())
}
