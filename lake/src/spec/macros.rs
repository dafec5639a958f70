//! The definitions of SQL macros.

use super::ObjectId;

/// A macro with all of its overloads, which are created and dropped together.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Macro {
    /// Local until the macro is committed.
    pub id: ObjectId,
    /// The schema that holds it.
    pub schema: ObjectId,
    /// Without its schema, and not quoted.
    pub name: String,
    /// Whether it stands in a FROM clause rather than in an expression.
    pub returns_table: bool,
    /// In the order of their definition.
    pub overloads: Vec<MacroOverload>,
}

/// One of the bodies that share a macro's name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MacroOverload {
    /// An expression or a query, with the lake's name [marked](super::text::stored_sql).
    pub sql: String,
    /// In the order of a call.
    pub parameters: Vec<MacroParameter>,
}

/// A parameter of one overload.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MacroParameter {
    /// As the macro's SQL refers to it.
    pub name: String,
    /// A type name of the format, or `unknown`.
    pub ty: String,
    /// A text form, and the name of its type.
    pub default: Option<(String, String)>,
}
