//! What constraints and generated columns forbid an alteration to do to the columns that they use.

use crate::spec::{Column, ColumnId, Constraint, DefaultValue, Table, find_by_name};
use crate::transaction::Context;
use crate::{Result, bail};

fn generated_from(table: &Table, id: ColumnId) -> impl Iterator<Item = &Column> {
    let columns = table.columns.iter();
    columns.filter(move |column| column.generated.as_ref().is_some_and(|formula| formula.uses(id)))
}

fn constraints_on(table: &Table, id: ColumnId) -> impl Iterator<Item = &Constraint> {
    let constraints = table.constraints.iter();
    constraints.filter(move |constraint| constraint.columns().contains(&id))
}

fn name_of(table: &Table, id: ColumnId) -> &str {
    table.column(id).map_or("", |column| &column.name)
}

/// For a column that is to be dropped. Removes the checks of it alone, and returns the generated columns that must go
/// with it.
pub(super) fn release(table: &mut Table, id: ColumnId, cascade: bool) -> Result<Vec<String>> {
    let name = name_of(table, id);
    let generated: Vec<_> = generated_from(table, id).map(|column| column.name.clone()).collect();
    if !generated.is_empty() && !cascade {
        bail!(
            Catalog,
            "Cannot drop column: column is a dependency of 1 or more generated column(s). Drop {} first, or use CASCADE",
            generated.join(", ")
        );
    }
    for constraint in constraints_on(table, id) {
        let kind = match constraint {
            Constraint::Check(formula) if formula.inputs.len() == 1 => continue,
            Constraint::Check(_) => "CHECK",
            Constraint::Key(_) => "UNIQUE",
            Constraint::Foreign(_) | Constraint::ReferencedBy(_) => "FOREIGN KEY",
            Constraint::Index(index) => bail!(
                Catalog,
                "Cannot drop this column: an index depends on it! Drop index \"{}\" before column \"{name}\"",
                index.name
            ),
        };
        bail!(
            Catalog,
            "Cannot drop column \"{name}\" because there is a {kind} constraint that depends on it. Replace the table instead"
        );
    }
    table
        .constraints
        .retain(|constraint| !constraint.columns().contains(&id));
    Ok(generated)
}

/// For a column that is to get another type.
pub(super) fn require_free_type(table: &Table, id: ColumnId) -> Result<()> {
    let name = name_of(table, id);
    if table.column(id).is_some_and(|column| column.generated.is_some()) {
        bail!(
            Binder,
            "Using generated columns in alter statement not supported: \"{name}\""
        );
    }
    if let Some(generated) = generated_from(table, id).next() {
        bail!(
            Binder,
            "This column is referenced by the generated column \"{}\", so its type can not be changed",
            generated.name
        );
    }
    let kind = match constraints_on(table, id).next() {
        None => return Ok(()),
        Some(Constraint::Check(_)) => "CHECK",
        Some(Constraint::Key(_)) => "UNIQUE or PRIMARY KEY",
        Some(Constraint::Foreign(_) | Constraint::ReferencedBy(_)) => "FOREIGN KEY",
        Some(Constraint::Index(index)) => bail!(
            Catalog,
            "Cannot change the type of this column: an index depends on it! Drop index \"{}\" first",
            index.name
        ),
    };
    bail!(
        Binder,
        "Cannot change the type of a column that has a {kind} constraint specified, as \"{name}\" has. Replace the table instead"
    )
}

/// For a column that is to be renamed.
pub(super) fn require_free_name(context: Context<'_>, table: &Table, id: ColumnId) -> Result<()> {
    let is_in_child = table.foreign_keys().any(|key| key.columns.contains(&id));
    let references = context.references_to(&table.clone().into(), None)?;
    let mut referenced = references.iter().flat_map(|reference| &reference.parent_terms.columns);
    if is_in_child || referenced.any(|column| column.id == id) {
        bail!(
            Catalog,
            "Cannot rename column \"{}\" because this is involved in the foreign key constraint",
            name_of(table, id)
        );
    }
    Ok(())
}

/// For a field that is to be dropped or renamed. SQL finds fields by their names.
pub(super) fn require_free_fields(table: &Table, path: &[String]) -> Result<()> {
    let Some(column) = path.first().and_then(|name| find_by_name(&table.columns, name)) else {
        return Ok(());
    };
    let is_used =
        generated_from(table, column.id).next().is_some() || constraints_on(table, column.id).next().is_some();
    if is_used || column.generated.is_some() {
        bail!(
            Catalog,
            "Cannot drop or rename field \"{}\", because a constraint, index or generated column uses \"{}\"",
            path.join("."),
            column.name
        );
    }
    if let DefaultValue::Expression(sql) = &column.default {
        bail!(
            Catalog,
            "Cannot drop or rename field \"{}\", because the default of \"{}\" is {sql}. Drop that default first, and set it again afterwards",
            path.join("."),
            column.name
        );
    }
    Ok(())
}
