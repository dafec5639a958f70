//! What the format cannot say of a table and its columns. It is kept in tags of the table, which other readers ignore.

use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde_json::json;

use crate::spec::{Column, ColumnId, ColumnVersion, Constraint, Declared, DefaultValue, Table, Tags, Type, walk};
use crate::{Result, error};

const PREFIX: &str = "ducklake_rs.";
const CONSTRAINTS: &str = "ducklake_rs.constraints";
// The tags of a column, whose id follows the word.
const CRS: &str = "crs";
const DECLARED: &str = "type";
const GENERATED: &str = "generated";
/// The official extension takes no default for a nested column.
const NESTED_DEFAULT: &str = "default";

fn key(word: &str, column: ColumnId) -> String {
    format!("{PREFIX}{word}.{column}")
}

/// The table's own tags, and those for its columns and constraints.
pub fn stored_tags(table: &Table) -> Tags {
    let mut tags = table.tags.clone();
    for column in walk(&table.columns) {
        if let Some(crs) = &column.crs {
            tags.insert(key(CRS, column.id), crs.clone());
        }
        if let Some(declared) = column.declared.as_deref() {
            tags.insert(key(DECLARED, column.id), json!(declared).to_string());
        }
        if let Some(formula) = &column.generated {
            tags.insert(key(GENERATED, column.id), json!(formula).to_string());
        }
        if let (DefaultValue::Expression(sql), true) = (&column.default, column.ty.is_nested()) {
            tags.insert(key(NESTED_DEFAULT, column.id), sql.clone());
        }
    }
    if !table.constraints.is_empty() {
        tags.insert(CONSTRAINTS.to_owned(), json!(table.constraints).to_string());
    }
    tags
}

fn parsed<T: DeserializeOwned>(tags: &Tags, key: &str) -> Result<Option<T>> {
    let value = tags.get(key).map(|json| serde_json::from_str(json)).transpose();
    value.map_err(|cause| {
        error!(
            Damaged,
            "its tag {key} cannot be read, or is from a later release ({cause})"
        )
    })
}

/// Moves the declarations out of a table's stored tags. Those of columns go into every version of them, and the
/// constraints are returned.
pub fn apply(tags: &mut Tags, versions: &mut [ColumnVersion]) -> Result<Vec<Constraint>> {
    if !tags.keys().any(|key| key.starts_with(PREFIX)) {
        return Ok(Vec::new());
    }
    for ColumnVersion { column, .. } in versions {
        if column.ty == Type::Geometry {
            column.crs = tags.get(&key(CRS, column.id)).cloned();
        }
        // Another writer may have widened the column.
        let declared: Option<Declared> = parsed(tags, &key(DECLARED, column.id))?;
        column.declared = declared.filter(|declared| declared.stored() == column.ty).map(Arc::new);
        column.generated = parsed(tags, &key(GENERATED, column.id))?;
        if let Some(sql) = tags.get(&key(NESTED_DEFAULT, column.id)) {
            column.default = DefaultValue::Expression(sql.clone());
        }
    }
    let constraints = parsed(tags, CONSTRAINTS)?.unwrap_or_default();
    tags.retain(|key, _| !key.starts_with(PREFIX));
    Ok(constraints)
}

/// Another writer can drop any column. What was declared of it lapses, and a column that was generated from it keeps
/// its stored values.
pub fn forget_dangling(columns: &mut [Column], constraints: &mut Vec<Constraint>) {
    let present: Vec<_> = columns.iter().map(|column| column.id).collect();
    constraints.retain(|constraint| constraint.columns().iter().all(|id| present.contains(id)));
    for column in columns {
        column
            .generated
            .take_if(|formula| formula.inputs.iter().any(|(id, _)| !present.contains(id)));
        require_whole_union(column);
    }
}

/// A UNION without its tag, or without members, is the struct that is left.
fn require_whole_union(column: &mut Column) {
    let is_whole = matches!(&column.children[..], [tag, _, ..] if tag.ty == Type::UInt8);
    column.declared.take_if(|kind| **kind == Declared::Union && !is_whole);
    column.children.iter_mut().for_each(require_whole_union);
}
