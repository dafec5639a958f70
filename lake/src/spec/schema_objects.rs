//! Sequences and named types. The format has neither, so each is stored as a macro that returns its definition. That
//! way every writer versions it, expires it and drops it with its schema.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::text::names::take_quoted;
use super::{Column, ColumnId, Declared, Macro, MacroOverload, ObjectId, Sequence, Type, literal};

/// The kind and the object's own name follow, with a dot between them.
const PREFIX: &str = "ducklake_rs.";

/// Each kind has its own names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ObjectKind {
    /// Of `CREATE SEQUENCE`.
    Sequence,
    /// Of `CREATE TYPE`.
    Type,
}

impl ObjectKind {
    /// In messages, and in the name of the macro.
    pub fn word(self) -> &'static str {
        match self {
            Self::Sequence => "sequence",
            Self::Type => "type",
        }
    }

    /// The name of the macro that holds an object.
    pub(crate) fn macro_name(self, name: &str) -> String {
        format!("{PREFIX}{}.{name}", self.word())
    }
}

/// A type with all that is within it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TypeTree {
    name: String,
    stored: String,
    declared: Option<Declared>,
    crs: Option<String>,
    children: Vec<TypeTree>,
}

impl TypeTree {
    /// That of a column.
    pub fn of(column: &Column) -> Self {
        Self {
            name: column.name.clone(),
            stored: column.ty.to_string(),
            declared: column.declared.as_deref().cloned(),
            crs: column.crs.clone(),
            children: column.children.iter().map(Self::of).collect(),
        }
    }

    /// A column of this type, without ids. `None` if a part is unknown to us.
    pub fn to_column(&self) -> Option<Column> {
        let ty = Type::parse(&self.stored).filter(|ty| ty.admits_children(self.children.len()))?;
        Some(Column {
            declared: self.declared.clone().filter(|kind| kind.stored() == ty).map(Arc::new),
            crs: self.crs.clone(),
            children: self.children.iter().map(Self::to_column).collect::<Option<_>>()?,
            ..Column::new(ColumnId(0), &self.name, ty)
        })
    }
}

/// What an object is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ObjectBody {
    /// Its counter is kept apart.
    Sequence(Sequence),
    /// A column that is given the type keeps a copy.
    Type(TypeTree),
}

/// A sequence or named type.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SchemaObject {
    /// Unique among those of its kind in its schema, ignoring ASCII case.
    pub name: String,
    /// The text of `COMMENT ON`.
    pub comment: Option<String>,
    /// Its definition.
    #[serde(flatten)]
    pub body: ObjectBody,
}

impl SchemaObject {
    /// Follows from its body.
    pub fn kind(&self) -> ObjectKind {
        match self.body {
            ObjectBody::Sequence(_) => ObjectKind::Sequence,
            ObjectBody::Type(_) => ObjectKind::Type,
        }
    }

    /// The macro that holds it, still without an id.
    pub(crate) fn to_macro(&self, schema: ObjectId) -> Macro {
        Macro {
            id: ObjectId::default(),
            schema,
            name: self.kind().macro_name(&self.name),
            returns_table: false,
            overloads: vec![MacroOverload {
                sql: literal(&serde_json::json!(self).to_string()),
                parameters: Vec::new(),
            }],
        }
    }

    /// `None` for an ordinary macro.
    pub(crate) fn held_by(holder: &Macro) -> Option<Self> {
        holder.name.strip_prefix(PREFIX)?;
        let (json, _) = take_quoted(&holder.overloads.first()?.sql, '\'')?;
        serde_json::from_str(&json).ok()
    }
}

impl Macro {
    /// What it is to the user, and its name: for one that holds a sequence or type, that.
    pub(crate) fn kind_and_name(&self) -> (&str, &str) {
        let held = self.name.strip_prefix(PREFIX).and_then(|rest| rest.split_once('.'));
        held.unwrap_or(("macro", &self.name))
    }
}
