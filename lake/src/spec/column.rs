//! Columns, their nested fields, and the ways to find one.

use std::sync::Arc;

use super::{ColumnId, Declared, Formula, Type, quote};

/// How deeply types may nest.
pub const MAX_NESTING: usize = 100;

/// What an INSERT that leaves a column out puts there.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum DefaultValue {
    /// NULL.
    #[default]
    None,
    /// The text form of a constant.
    Literal(String),
    /// SQL.
    Expression(String),
}

/// A column or nested field. A list has the child `element`; a map has `key` and `value`.
#[derive(Clone, Debug, PartialEq)]
pub struct Column {
    /// It survives renames and changes of type, and no other column or field of the table ever gets it.
    pub id: ColumnId,
    /// Unique among its siblings, ignoring ASCII case.
    pub name: String,
    /// Without the children's types. [`Self::sql_type`] gives the whole.
    pub ty: Type,
    /// What it is to users, if not `ty`. It stays the same for as long as the id does.
    pub declared: Option<Arc<Declared>>,
    /// What a generated column is computed from. Queries compute it anew, and the stored values are for other readers.
    pub generated: Option<Formula>,
    /// Empty unless the type is nested.
    pub children: Vec<Column>,
    /// Only a top-level column can be NOT NULL.
    pub nullable: bool,
    /// The text form of the value that it has in rows which were written without it.
    pub initial_default: Option<String>,
    /// For new rows only. Changing it leaves `initial_default` alone.
    pub default: DefaultValue,
    /// The text of `COMMENT ON COLUMN`.
    pub comment: Option<String>,
    /// The coordinate system of a GEOMETRY, as DuckDB defines it: a code, PROJJSON or WKT2.
    pub crs: Option<String>,
    /// The other types that it has had, oldest first. Files, bounds and partition values may still be in any of them.
    /// [`Type::Null`] is left out, since it leaves no values.
    pub former_types: Vec<Type>,
    /// The `column_order` of a new column that takes the place of an older one. Any other stands by its id.
    pub order: Option<i64>,
}

impl Column {
    /// A nullable column without children, defaults or history.
    pub fn new(id: ColumnId, name: impl Into<String>, ty: Type) -> Self {
        Self {
            id,
            name: name.into(),
            ty,
            declared: None,
            generated: None,
            children: Vec::new(),
            nullable: true,
            initial_default: None,
            default: DefaultValue::None,
            comment: None,
            crs: None,
            former_types: Vec::new(),
            order: None,
        }
    }

    /// Whether the bounds of its stored values are bounds of what users see.
    pub fn keeps_order(&self) -> bool {
        self.declared.as_deref().is_none_or(Declared::keeps_order)
    }

    /// Whether a stored value can be none of the type that the column, or a field of it, is declared with.
    pub(crate) fn narrows_stored_type(&self) -> bool {
        walk(std::slice::from_ref(self)).any(|field| !field.keeps_order())
    }

    /// The whole stored type in DuckDB's SQL.
    pub(crate) fn sql_type(&self) -> String {
        let children = self.children.iter();
        match self.ty {
            Type::Struct => {
                let fields: Vec<_> = children
                    .map(|child| format!("{} {}", quote(&child.name), child.sql_type()))
                    .collect();
                format!("STRUCT({})", fields.join(", "))
            }
            Type::List => children.map(|child| child.sql_type() + "[]").collect(),
            Type::Map => format!("MAP({})", children.map(Self::sql_type).collect::<Vec<_>>().join(", ")),
            ty => ty.sql(),
        }
    }
}

/// Every column and field, depth first, parents before their children.
pub(crate) fn walk(columns: &[Column]) -> impl Iterator<Item = &Column> {
    let mut stack: Vec<_> = columns.iter().rev().collect();
    std::iter::from_fn(move || {
        let column = stack.pop()?;
        stack.extend(column.children.iter().rev());
        Some(column)
    })
}

/// The columns and fields that hold values, and so have statistics.
pub fn leaves(columns: &[Column]) -> impl Iterator<Item = &Column> {
    walk(columns).filter(|column| !column.ty.is_nested())
}

/// Whether the column has the type, or a field of it does.
pub(crate) fn contains_type(column: &Column, ty: Type) -> bool {
    walk(std::slice::from_ref(column)).any(|field| field.ty == ty)
}

/// Looks at every depth.
pub fn find_by_id(columns: &[Column], id: ColumnId) -> Option<&Column> {
    walk(columns).find(|column| column.id == id)
}

/// Whether a field lies, at any depth, in a list or map.
pub(crate) fn is_within_list(columns: &[Column], id: ColumnId) -> bool {
    walk(columns)
        .any(|parent| matches!(parent.ty, Type::List | Type::Map) && find_by_id(&parent.children, id).is_some())
}

/// Looks among `columns` only, ignoring ASCII case as DuckDB does.
pub fn find_by_name<'a>(columns: &'a [Column], name: &str) -> Option<&'a Column> {
    columns.iter().find(|column| column.name.eq_ignore_ascii_case(name))
}

/// Whether rows stored under one list of columns are also rows of the other: the same ids, names and types.
pub(crate) fn same_row_type(left: &[Column], right: &[Column]) -> bool {
    left.len() == right.len()
        && left.iter().zip(right).all(|(left, right)| {
            (left.id, &left.name, left.ty) == (right.id, &right.name, right.ty)
                && same_row_type(&left.children, &right.children)
        })
}

/// Says which column a field of a registered file holds, as a row of `ducklake_name_mapping` does.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NameMapping {
    /// The field's name in the file, or the key of its folder.
    pub source_name: String,
    /// It may have been dropped since.
    pub target: ColumnId,
    /// The value comes from `source_name=value` in the file's path.
    pub is_partition: bool,
    /// The fields of a nested value. One that is missing here reads as its initial default.
    pub children: Vec<NameMapping>,
}
