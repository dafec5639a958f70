//! Changes to a tree of columns.

use crate::engine::Engine;
use crate::spec::promotion::can_promote;
use crate::spec::*;
use crate::{Error, Result, bail, error};

/// Gives a new column and its fields their ids, and settles what older rows hold in it.
pub fn admit(engine: &dyn Engine, column: &mut Column, next_id: &mut ColumnId) -> Result<()> {
    if let DefaultValue::Literal(text) = &column.default {
        column.initial_default = Some(engine.cast(text, column)?);
    }
    number(column, next_id, 0)
}

fn number(column: &mut Column, next_id: &mut ColumnId, depth: usize) -> Result<()> {
    if depth > MAX_NESTING {
        bail!(NotSupported, "Types can nest at most {MAX_NESTING} deep");
    }
    // `(1, 2)` is a struct whose fields have no names, and the catalog tells fields apart by those.
    if column.children.len() > 1 && column.children.iter().all(|field| field.name.is_empty()) {
        bail!(
            InvalidInput,
            "Column \"{}\" is an unnamed struct, which a table cannot hold. Name its fields, as in {{'a': 1, 'b': 2}}",
            column.name
        );
    }
    column.id = std::mem::replace(next_id, ColumnId(next_id.0 + 1));
    column
        .children
        .iter_mut()
        .try_for_each(|child| number(child, next_id, depth + 1))
}

/// Follows names from the top, through structs, `element`, `key` and `value`.
pub fn find<'a>(columns: &'a mut [Column], path: &[String]) -> Option<&'a mut Column> {
    let (first, rest) = path.split_first()?;
    let column = columns
        .iter_mut()
        .find(|column| column.name.eq_ignore_ascii_case(first))?;
    if rest.is_empty() {
        Some(column)
    } else {
        find(&mut column.children, rest)
    }
}

pub fn require<'a>(table: &'a mut Table, path: &[String]) -> Result<&'a mut Column> {
    let name = &table.name;
    find(&mut table.columns, path).ok_or_else(|| match path {
        [column] => error!(
            Binder,
            "Table \"{name}\" does not have a column with name \"{column}\": it does not exist"
        ),
        _ => error!(
            Binder,
            "Field \"{}\" does not exist in table \"{name}\"",
            path.join(".")
        ),
    })
}

/// What is done to a column or field, with its name.
#[derive(Clone, Copy)]
pub enum MemberChange<'a> {
    Add,
    Drop(&'a str),
    Rename(&'a str),
}

/// The table's own columns, or the fields of one of its structs.
pub fn members<'a>(table: &'a mut Table, parent: &[String], change: MemberChange<'_>) -> Result<&'a mut Vec<Column>> {
    if parent.is_empty() {
        return Ok(&mut table.columns);
    }
    let column = require(table, parent)?;
    if column.declared.is_some() && column.ty == Type::Struct {
        bail!(
            Binder,
            "\"{}\" is a UNION, whose members are no fields. Set the type of the whole column instead",
            parent.join(".")
        );
    }
    if column.ty != Type::Struct {
        return Err(without_fields(&parent[0], column, change));
    }
    Ok(&mut column.children)
}

/// In DuckDB's words, which programs match.
fn without_fields(top: &str, column: &Column, change: MemberChange<'_>) -> Error {
    let name = &column.name;
    match (change, column.ty.is_nested()) {
        (MemberChange::Add, true) => error!(
            Binder,
            "Column {name} is not a struct - ALTER TABLE can only add fields to structs"
        ),
        (MemberChange::Add, false) => error!(
            Binder,
            "Column '{name}' is not a nested type, ADD COLUMN can only be used on nested types"
        ),
        (MemberChange::Drop(field), true) => error!(
            Catalog,
            "Cannot drop field '{field}' from column '{top}' - it's not a struct"
        ),
        (MemberChange::Drop(_), false) => {
            error!(Catalog, "Cannot drop field from column \"{top}\" - not a nested type")
        }
        (MemberChange::Rename(field), true) => error!(
            Catalog,
            "Cannot rename field '{field}' from column '{top}' - can only rename fields inside a struct"
        ),
        (MemberChange::Rename(_), false) => {
            error!(Catalog, "Cannot rename field from column \"{top}\" - not a nested type")
        }
    }
}

/// Gives the geometries in a column the coordinate systems that `target` declares.
pub fn redeclare(column: &mut Column, target: &Column) -> Result<()> {
    if column.crs.is_some() && target.crs.is_some() && column.crs != target.crs {
        bail!(
            Catalog,
            "Cannot change the coordinate system of column {} - its coordinates would stay as they are. Add a new column and fill it instead",
            column.name
        );
    }
    column.crs.clone_from(&target.crs);
    for child in &mut column.children {
        if let Some(wanted) = find_by_name(&target.children, &child.name) {
            redeclare(child, wanted)?;
        }
    }
    Ok(())
}

/// Whether the files of a column can be read as `target`, so that [`retype`] can give it that type.
pub fn widens_to(column: &Column, target: &Column) -> bool {
    let fits = column.ty == target.ty || (!target.ty.is_nested() && can_promote(column.ty, target.ty));
    let keeps_members = || {
        let names = |union: &Column| Vec::from_iter(union.children.iter().map(|member| member.name.clone()));
        column.declared.as_deref() != Some(&Declared::Union) || names(column) == names(target)
    };
    let field_widens =
        |wanted: &Column| find_by_name(&column.children, &wanted.name).is_none_or(|field| widens_to(field, wanted));
    fits && column.declared == target.declared && keeps_members() && target.children.iter().all(field_widens)
}

/// Gives a column the type of `target`, to which it widens. Struct fields are matched by name.
pub fn retype(engine: &dyn Engine, column: &mut Column, target: Column, next_id: &mut ColumnId) -> Result<()> {
    if column.ty != target.ty {
        // Older rows read the default as if it had been stored and then widened.
        if let Some(text) = &column.initial_default {
            column.initial_default = Some(engine.convert(text, column, &target)?);
        }
        if let DefaultValue::Literal(text) = &column.default {
            column.default = DefaultValue::Literal(engine.convert(text, column, &target)?);
        }
        if column.ty != Type::Null {
            column.former_types.push(column.ty);
        }
        column.ty = target.ty;
    }
    let mut old = std::mem::take(&mut column.children);
    for mut wanted in target.children {
        match old
            .iter()
            .position(|child| child.name.eq_ignore_ascii_case(&wanted.name))
        {
            Some(index) => {
                let mut child = old.remove(index);
                child.name.clone_from(&wanted.name);
                retype(engine, &mut child, wanted, next_id)?;
                column.children.push(child);
            }
            None => {
                admit(engine, &mut wanted, next_id)?;
                column.children.push(wanted);
            }
        }
    }
    // The catalog orders fields by their ids.
    column.children.sort_by_key(|child| child.id);
    Ok(())
}
