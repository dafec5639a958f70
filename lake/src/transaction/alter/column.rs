//! The alterations of one column or field. Each changes a copy of the table, which is of no use after an error.

use std::sync::Arc;

use super::{Recomputed, dependents, layout, stored_rows};
use crate::spec::text::stored_sql;
use crate::spec::{Column, ColumnId, DefaultValue, ObjectId, Relation, Table, Type, find_by_name, literal, quote};
use crate::transaction::Context;
use crate::transaction::columns::{self, MemberChange};
use crate::{Result, bail, error};

fn split_path(path: &[String]) -> Result<(&String, &[String])> {
    path.split_last()
        .ok_or_else(|| error!(Internal, "A column path is empty"))
}

/// Fails unless the path names a column, or a field of a struct.
fn member_id(table: &mut Table, path: &[String], change: MemberChange<'_>) -> Result<ColumnId> {
    let (_, parent) = split_path(path)?;
    columns::members(table, parent, change)?;
    Ok(columns::require(table, path)?.id)
}

impl Context<'_> {
    /// Whether [`super::Alteration::Fill`] can give all rows a value in the column. It can if the transaction has added
    /// the column and stored no row with it, so that its initial default is the value of all.
    pub fn can_fill(self, table: &Table, column: &Column) -> bool {
        let is_written = self.changes_to(table.id).is_some_and(|local| {
            let mut stats = local.files.iter().flat_map(|new| &new.stats);
            !local.inlined.is_empty() || stats.any(|(id, _)| *id == column.id)
        });
        let is_constrained = table.constraints.iter().any(|rule| rule.columns().contains(&column.id));
        let is_plain = !is_constrained && !column.ty.is_nested() && column.ty != Type::Variant;
        !is_written && is_plain && self.has_added(table.id, column.id)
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
    Ok(find_by_name(columns::members(table, parent, MemberChange::Add)?, name).is_some())
}

pub(super) fn add(
    context: Context<'_>,
    table: &mut Table,
    parent: &[String],
    mut column: Column,
) -> Result<Option<Recomputed>> {
    if is_taken(table, parent, &column.name)? {
        let name = &column.name;
        return Err(match parent.last() {
            None => error!(Catalog, "Column with name {name} already exists!"),
            Some(owner) => error!(
                Binder,
                "Duplicate field \"{name}\" - field already exists in struct {owner}"
            ),
        });
    }
    let formula = match &column.default {
        DefaultValue::Expression(sql) if parent.is_empty() => Some(context.formula(&[], sql.clone())?),
        DefaultValue::Expression(sql) => bail!(
            NotSupported,
            "A field cannot be added with the non-literal default {sql}. Add it without, and then UPDATE the column"
        ),
        _ => None,
    };
    if parent.is_empty() {
        context.check_column(table, &column)?;
    }
    context.check_new_types(&column)?;
    columns::admit(context.engine, &mut column, &mut table.next_column_id)?;
    let id = column.id;
    columns::members(table, parent, MemberChange::Add)?.push(column);
    Ok(formula.map(|formula| Recomputed { column: id, formula }))
}

pub(super) fn remove(context: Context<'_>, table: &mut Table, path: &[String], cascade: bool) -> Result<()> {
    let (name, parent) = split_path(path)?;
    let change = MemberChange::Drop(name);
    let id = member_id(table, path, change)?;
    if parent.is_empty() {
        for generated in dependents::release(table, id, cascade)? {
            if find_by_name(&table.columns, &generated).is_some() {
                remove(context, table, &[generated], cascade)?;
            }
        }
    } else {
        dependents::require_free_fields(table, path)?;
    }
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
    let members = columns::members(table, parent, change)?;
    if !members.iter().any(|other| other.id != id && other.generated.is_none()) {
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
    let (old_name, parent) = split_path(path)?;
    let change = MemberChange::Rename(old_name);
    let id = member_id(table, path, change)?;
    if find_by_name(columns::members(table, parent, change)?, &name).is_some_and(|other| other.id != id) {
        bail!(Catalog, "Column with name {name} already exists!");
    }
    if !parent.is_empty() {
        dependents::require_free_fields(table, path)?;
    } else {
        dependents::require_free_name(context, table, id)?;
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

pub(super) fn retype(
    context: Context<'_>,
    table: &mut Table,
    path: &[String],
    target: Column,
    using: Option<String>,
) -> Result<Option<Recomputed>> {
    let column = columns::require(table, path)?;
    if using.is_none() && columns::widens_to(column, &target) {
        return widen(context, table, path, target).map(|()| None);
    }
    let (id, sql) = (column.id, using.unwrap_or_else(|| quote(&column.name)));
    dependents::require_free_type(table, id)?;
    context.check_new_types(&target)?;
    let formula = context.formula(&table.columns, sql)?;
    let column = succeed(context, table, path, target)?;
    Ok(Some(Recomputed { column, formula }))
}

/// Changes a type in the catalog alone. Fails unless the stored values can be read as `target`.
pub fn widen(context: Context<'_>, table: &mut Table, path: &[String], target: Column) -> Result<()> {
    let id = columns::require(table, path)?.id;
    dependents::require_free_type(table, id)?;
    context.check_new_types(&target)?;
    let mut next_id = table.next_column_id;
    let column = columns::require(table, path)?;
    let types = [column.ty, target.ty];
    columns::redeclare(column, &target)?;
    columns::retype(context.engine, column, target, &mut next_id)?;
    table.next_column_id = next_id;
    layout::renew_buckets(context, table, id, types);
    layout::check_partitioning(table)
}

/// Puts a new column in the place of a top-level one, which earlier snapshots keep. Returns its id.
fn succeed(context: Context<'_>, table: &mut Table, path: &[String], target: Column) -> Result<ColumnId> {
    let old = columns::require(table, path)?.clone();
    let stored = table
        .storage
        .column_versions
        .iter()
        .find(|known| known.column.id == old.id);
    let mut new = Column {
        name: old.name,
        nullable: old.nullable,
        comment: old.comment,
        order: stored.map(|known| known.order).or(old.order).or(Some(old.id.0)),
        ..target
    };
    columns::admit(context.engine, &mut new, &mut table.next_column_id)?;
    // As in DuckDB, a default that does not suit the new type fails the inserts that need it.
    new.default = match old.default {
        DefaultValue::Literal(text) => match context.engine.cast(&text, &new) {
            Ok(text) if !new.ty.is_nested() => DefaultValue::Literal(text),
            _ => DefaultValue::Expression(literal(&text)),
        },
        other => other,
    };
    let id = new.id;
    *columns::require(table, path)? = new;
    layout::follow_column(context, table, old.id, id)?;
    Ok(id)
}

pub(super) fn set_default(
    context: Context<'_>,
    table: &mut Table,
    path: &[String],
    default: DefaultValue,
) -> Result<()> {
    let before = Arc::new(table.clone());
    let column = columns::require(table, path)?;
    if column.generated.is_some() {
        bail!(Binder, "Cannot SET DEFAULT for generated column \"{}\"", column.name);
    }
    // This ends an ADD COLUMN that has filled the column with an UPDATE, which a rival's rows would have missed.
    if matches!(default, DefaultValue::Expression(_))
        && column.initial_default.is_none()
        && context.has_added(before.id, column.id)
    {
        context.require_no_new_rows(&before);
    }
    column.default = default;
    // Admitting a copy checks the default as that of a new column.
    columns::admit(context.engine, &mut column.clone(), &mut ColumnId(0))
}

pub(super) fn set_not_null(context: Context<'_>, table: &mut Table, path: &[String]) -> Result<()> {
    let before = Arc::new(table.clone());
    let column = columns::require(table, path)?;
    if column.generated.is_some() {
        bail!(
            Binder,
            "Unsupported constraint for generated column \"{}\"",
            column.name
        );
    }
    if column.nullable && stored_rows::has_null(context, &before, column)? {
        bail!(
            Constraint,
            "Cannot SET NOT NULL on column {} - the column has NULL values. Update or delete those rows first",
            column.name
        );
    }
    column.nullable = false;
    Ok(())
}

pub(super) fn drop_not_null(table: &mut Table, path: &[String]) -> Result<()> {
    let id = columns::require(table, path)?.id;
    if table.keys().any(|key| key.is_primary && key.columns.contains(&id)) {
        bail!(
            Catalog,
            "column \"{}\" is in a primary key, and so stays NOT NULL",
            path.join(".")
        );
    }
    columns::require(table, path)?.nullable = true;
    Ok(())
}
