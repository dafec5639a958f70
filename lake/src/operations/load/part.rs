//! A relation or one file of a source, with its fields.

use std::collections::HashMap;

use super::list_literal;
use super::text::{Forms, Notation};
use crate::spec::{Type, literal};

/// The column in which a reader gives each row's file.
pub const FILE: &str = "_ducklake_file";

/// What is known of a field's values.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Content {
    /// Its type is that of NULL.
    Null,
    /// The source states this type.
    Typed(Type),
    /// A cell of a CSV file, or the value in a folder's name.
    Text(Forms, Notation),
    /// The text of a JSON value.
    Json(Forms, Notation),
}

/// A column or nested field of a source. A list has the child `element`; a map has `key` and `value`.
#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    /// As the source spells it. Columns are found by it in any case.
    pub name: String,
    /// What decides how its values are converted.
    pub content: Content,
    /// Empty unless it is nested.
    pub children: Vec<Field>,
    /// The coordinate system of a GEOMETRY.
    pub crs: Option<String>,
}

impl Field {
    /// A field without children or a coordinate system.
    pub fn new(name: impl Into<String>, content: Content) -> Self {
        Self {
            name: name.into(),
            content,
            children: Vec::new(),
            crs: None,
        }
    }

    /// The type that it states, or that its values have if they are all JSON's objects or all arrays.
    pub(super) fn known_type(&self) -> Option<Type> {
        match self.content {
            Content::Typed(ty) => Some(ty),
            Content::Json(forms, _) if forms.only(Forms::JSON_KINDS) == Forms::JSON_OBJECT => Some(Type::Struct),
            Content::Json(forms, _) if forms.only(Forms::JSON_KINDS) == Forms::JSON_ARRAY => Some(Type::List),
            _ => None,
        }
    }
}

/// A call of one of DuckDB's readers, without its files.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Reader {
    pub function: &'static str,
    /// Each is `name = value`.
    pub arguments: Vec<String>,
}

impl Reader {
    pub fn call<T: AsRef<str>>(&self, paths: &[T]) -> String {
        let patterns = list_literal(paths.iter().map(|path| as_pattern(path.as_ref())));
        let arguments: String = self.arguments.iter().map(|argument| format!(", {argument}")).collect();
        format!("system.main.{}({patterns}{arguments})", self.function)
    }

    pub fn with(mut self, name: &str, value: impl std::fmt::Display) -> Self {
        self.arguments.push(format!("\"{name}\" = {value}"));
        self
    }
}

/// A glob that matches only this path.
pub fn as_pattern(path: &str) -> String {
    if path.starts_with("http://") || path.starts_with("https://") {
        return path.to_owned();
    }
    path.replace('[', "[[]").replace('*', "[*]").replace('?', "[?]")
}

#[derive(Clone)]
pub enum Origin {
    Relation { name: String, sql: String },
    File { path: String, reader: Reader },
}

#[derive(Clone)]
pub struct Part {
    pub origin: Origin,
    /// Clauses such as `SELECT … WHERE …`, each over the rows of the one before.
    pub steps: Vec<String>,
    /// Each with SQL for its value after the last step.
    pub fields: Vec<(Field, String)>,
}

impl Part {
    pub fn named(&self, name: &str) -> impl Iterator<Item = &(Field, String)> {
        self.fields
            .iter()
            .filter(move |(field, _)| field.name.eq_ignore_ascii_case(name))
    }

    pub fn has(&self, name: &str) -> bool {
        self.named(name).next().is_some()
    }

    /// SQL for what to call it in an error.
    pub fn label(&self) -> String {
        match &self.origin {
            Origin::Relation { name, .. } => literal(name),
            Origin::File { .. } => FILE.to_owned(),
        }
    }
}

/// A query of a table expression's rows after some steps.
pub fn through<T: AsRef<str>>(table: &str, steps: impl IntoIterator<Item = T>) -> String {
    let last = steps.into_iter().fold(table.to_owned(), |rows, step| {
        format!("(FROM {rows} {})", step.as_ref())
    });
    format!("FROM {last}")
}

/// A query with the rows of all parts. Files that are read in the same way share one call of the reader.
pub fn union(parts: &[Part], select_list: impl Fn(&Part) -> String) -> String {
    let mut branches: Vec<(&Part, String, Vec<&str>)> = Vec::new();
    let mut places = HashMap::new();
    for part in parts {
        let selected = select_list(part);
        let Origin::File { path, reader } = &part.origin else {
            branches.push((part, selected, Vec::new()));
            continue;
        };
        let place = *places
            .entry((reader, &part.steps, selected.clone()))
            .or_insert(branches.len());
        if place == branches.len() {
            branches.push((part, selected, Vec::new()));
        }
        branches[place].2.push(path);
    }
    let query = |(part, selected, paths): (&Part, String, Vec<&str>)| {
        let table = match &part.origin {
            Origin::Relation { sql, .. } => sql.clone(),
            Origin::File { reader, .. } => reader.clone().with("filename", literal(FILE)).call(&paths),
        };
        format!("SELECT {selected} {}", through(&table, &part.steps))
    };
    branches.into_iter().map(query).collect::<Vec<_>>().join(" UNION ALL ")
}
