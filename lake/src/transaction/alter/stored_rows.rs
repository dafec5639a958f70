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

/// For the keys and indexes that `table` has and `before` lacks.
pub(super) fn require_constraints(context: Context<'_>, before: &Arc<Table>, table: &Table) -> Result<()> {
    for (old, new) in before.columns.iter().zip(&table.columns) {
        if old.nullable && !new.nullable && has_null(context, before, old)? {
            bail!(Constraint, "NOT NULL constraint failed: {}.{}", table.name, new.name);
        }
    }
    for constraint in &table.constraints[before.constraints.len()..] {
        if let Some(terms) = context.unique_terms(table, constraint, None)? {
            context.require_distinct(&context.scan(before, None)?, &terms)?;
            context.require_no_new_rows(before);
        }
    }
    Ok(())
}

pub(super) fn has_null(context: Context<'_>, table: &Arc<Table>, column: &Column) -> Result<bool> {
    let is_null = Predicate::IsNull(column.clone());
    let scan = context
        .scan(table, None)?
        .narrowed(context.reader(), is_null, Purpose::Query)?;
    for (_, part) in scan.parts(context.reader())? {
        let selection = scan.select(context.engine, part)?;
        if context.engine.contains_null(table, column, part, selection)? {
            return Ok(true);
        }
    }
    context.require_no_new_rows(table);
    Ok(false)
}
