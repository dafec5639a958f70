//! The alterations of one column or field. Each changes a copy of the table, which is of no use after an error.

use std::sync::Arc;

use super::{layout, stored_rows};
use crate::spec::text::stored_sql;
use crate::spec::{Column, ColumnId, DefaultValue, ObjectId, Relation, Table, Type, find_by_name};
use crate::transaction::{Context, columns};
use crate::{Result, bail, error};

fn split_path(path: &[String]) -> Result<(&String, &[String])> {
    path.split_last()
        .ok_or_else(|| error!(Internal, "A column path is empty"))
}

fn not_a_constant(sql: &str) -> crate::Error {
    error!(
        NotSupported,
        "A column cannot be added with the non-literal default {sql}, which is no constant that the catalog can store. Add the column, commit, and then SET DEFAULT"
    )
}

impl Context<'_> {
    /// Whether [`super::Alteration::Fill`] can give all rows a value in the column. It can if the transaction has added
    /// the column and stored no row with it, so that its initial default is the value of all.
    pub fn can_fill(self, table: &Table, column: &Column) -> bool {
        let is_written = self.changes_to(table.id).is_some_and(|local| {
            let mut stats = local.files.iter().flat_map(|new| &new.stats);
            !local.inlined.is_empty() || stats.any(|(id, _)| *id == column.id)
        });
        !is_written && !column.ty.is_nested() && column.ty != Type::Variant && self.has_added(table.id, column.id)
    }

    /// Whether the transaction has added the column to a table that existed before.
    fn has_added(self, table: ObjectId, column: ColumnId) -> bool {
        let changes = self.transaction.changes.lock();
        let before = changes.relations.before(table).and_then(Relation::table);
        before.is_some_and(|before| column >= before.next_column_id)
    }
}

/// Whether the table, or the struct at `parent`, has a member of that name.
pub(super) fn is_taken(table: &mut Table, parent: &[String], name: &str) -> Result<bool> {
    Ok(find_by_name(columns::members(table, parent)?, name).is_some())
}

pub(super) fn add(context: Context<'_>, table: &mut Table, parent: &[String], mut column: Column) -> Result<()> {
    if is_taken(table, parent, &column.name)? {
        bail!(Catalog, "Column with name {} already exists!", column.name);
    }
    if let DefaultValue::Expression(sql) = &column.default {
        return Err(not_a_constant(sql));
    }
    if parent.is_empty() {
        context.check_column(table, &column)?;
    }
    context.check_new_types(&column)?;
    columns::admit(context.engine, &mut column, &mut table.next_column_id)?;
    columns::members(table, parent)?.push(column);
    Ok(())
}

pub(super) fn remove(context: Context<'_>, table: &mut Table, path: &[String]) -> Result<()> {
    let id = columns::require(table, path)?.id;
    let (name, parent) = split_path(path)?;
    if layout::partition_keys(table).iter().any(|key| key.column == id) {
        bail!(
            Catalog,
            "Cannot drop column \"{name}\" - the table is partitioned by this column. Reset or change the partitioning first"
        );
    }
    for key in &table.sort_keys {
        if parent.is_empty() && layout::sorts_by(context.engine, key, name)? {
            bail!(
                Catalog,
                "Cannot drop column \"{name}\" - the table is sorted by this column. Reset or change the sort order first"
            );
        }
    }
    let members = columns::members(table, parent)?;
    if members.len() == 1 {
        let owner = if parent.is_empty() { "table" } else { "struct" };
        bail!(
            Catalog,
            "Cannot drop column \"{name}\": the {owner} only has one column remaining. Drop the {owner} instead"
        );
    }
    members.retain(|column| column.id != id);
    Ok(())
}

/// Sort keys name their columns, and so are rewritten.
pub(super) fn rename(context: Context<'_>, table: &mut Table, path: &[String], name: String) -> Result<()> {
    let id = columns::require(table, path)?.id;
    let (old_name, parent) = split_path(path)?;
    if find_by_name(columns::members(table, parent)?, &name).is_some_and(|other| other.id != id) {
        bail!(Catalog, "Column with name {name} already exists!");
    }
    if parent.is_empty() {
        context.check_column_name(table, &name)?;
        for key in &mut table.sort_keys {
            if layout::sorts_by(context.engine, key, old_name)? {
                let renamed = context.engine.rename_column_in(&key.expression, old_name, &name)?;
                key.expression = stored_sql::mark_like(&renamed, &key.expression);
            }
        }
    }
    columns::require(table, path)?.name = name;
    Ok(())
}

pub(super) fn retype(context: Context<'_>, table: &mut Table, path: &[String], target: Column) -> Result<()> {
    let mut next_id = table.next_column_id;
    let column = columns::require(table, path)?;
    context.check_new_types(&target)?;
    let id = column.id;
    let types = [column.ty, target.ty];
    columns::redeclare(column, &target)?;
    columns::retype(context.engine, column, target, &mut next_id)?;
    table.next_column_id = next_id;
    layout::renew_buckets(context, table, id, types);
    layout::check_partitioning(table)
}

pub(super) fn set_default(
    context: Context<'_>,
    table: &mut Table,
    path: &[String],
    default: DefaultValue,
    is_constant: bool,
) -> Result<()> {
    let table_id = table.id;
    let column = columns::require(table, path)?;
    if let DefaultValue::Expression(sql) = &default
        && !is_constant
        && context.has_added(table_id, column.id)
    {
        return Err(not_a_constant(sql));
    }
    column.default = default;
    // Admitting a copy checks the default as that of a new column.
    columns::admit(context.engine, &mut column.clone(), &mut ColumnId(0))
}

pub(super) fn set_not_null(context: Context<'_>, table: &mut Table, path: &[String]) -> Result<()> {
    let before = Arc::new(table.clone());
    let column = columns::require(table, path)?;
    if !column.nullable {
        bail!(
            Catalog,
            "Cannot SET NOT NULL on column {} - it already has a NOT NULL constraint",
            column.name
        );
    }
    stored_rows::require_no_null(context, &before, column)?;
    column.nullable = false;
    Ok(())
}

pub(super) fn drop_not_null(table: &mut Table, path: &[String]) -> Result<()> {
    let column = columns::require(table, path)?;
    if column.nullable {
        bail!(
            Catalog,
            "Cannot DROP NOT NULL on column {} - it has no NOT NULL constraint defined",
            column.name
        );
    }
    column.nullable = true;
    Ok(())
}
