//! SQL that takes a field's value to a column's type, and fails the statement at a value that would change.

mod dates;
mod json;
mod numbers;
mod python;
mod text;
mod typed;

use std::cell::Cell;

pub use typed::{Fit, fit};

use super::options::ReadOptions;
use super::part::{Content, Field, Part};
use crate::spec::{Column, Type, literal, quote};

/// Where a value goes.
struct Target<'a> {
    column: &'a Column,
    /// The column's name after those of its parents, for errors.
    path: String,
}

impl<'a> Target<'a> {
    fn child<'b>(&self, column: &'b Column) -> Target<'b> {
        Target {
            column,
            path: format!("{}.{}", self.path, quote(&column.name)),
        }
    }

    /// The element of a list or the key of a map is 0, and the value of a map is 1.
    fn child_at(&self, index: usize) -> Self {
        self.child(&self.column.children[index])
    }

    fn cast(&self, value: &str) -> String {
        format!("CAST({value} AS {})", type_with_crs(self.column))
    }

    fn try_cast(&self, value: &str) -> String {
        format!("TRY_CAST({value} AS {})", self.column.sql_type())
    }

    /// The text as a scalar value, or NULL if it is none or the cast would change it.
    fn exactly(&self, text: &str) -> String {
        if matches!(self.column.ty, Type::Boolean | Type::Uuid | Type::Blob | Type::Json) {
            return self.try_cast(text);
        }
        let ty = literal(&self.column.ty.sql());
        format!(
            "CASE WHEN system.main.ducklake_text_fits({text}, {ty}) THEN {} END",
            self.try_cast(text)
        )
    }

    fn would_change(&self) -> String {
        literal(&format!(
            "which {} would round or cannot hold. Correct it, or widen the column",
            self.column.sql_type()
        ))
    }
}

/// A cast to a plain GEOMETRY would hide that a source has another coordinate system than the column.
fn type_with_crs(column: &Column) -> String {
    let children = column.children.iter();
    match (&column.crs, column.ty) {
        (Some(crs), _) => format!("GEOMETRY({})", literal(crs)),
        (None, Type::Struct) => {
            let fields: Vec<_> = children
                .map(|child| format!("{} {}", quote(&child.name), type_with_crs(child)))
                .collect();
            format!("STRUCT({})", fields.join(", "))
        }
        (None, Type::List) => children.map(|child| type_with_crs(child) + "[]").collect(),
        (None, Type::Map) => format!("MAP({})", children.map(type_with_crs).collect::<Vec<_>>().join(", ")),
        (None, ty) => ty.sql(),
    }
}

pub struct Converter<'a> {
    part: &'a Part,
    options: &'a ReadOptions,
    variable_count: Cell<usize>,
}

impl<'a> Converter<'a> {
    pub fn new(part: &'a Part, options: &'a ReadOptions) -> Self {
        Self {
            part,
            options,
            variable_count: Cell::new(0),
        }
    }

    /// NULL if the part lacks the column.
    pub fn column(&self, column: &Column) -> String {
        let fields: Vec<_> = self
            .part
            .named(&column.name)
            .map(|(field, sql)| (field, sql.clone()))
            .collect();
        self.member(
            &fields,
            &Target {
                column,
                path: quote(&column.name),
            },
        )
    }

    /// The value of the field that has the target's name. Each record of JSON may spell that name in its own way.
    fn member(&self, fields: &[(&Field, String)], target: &Target<'_>) -> String {
        let is_named = |(field, _): &&(&Field, String)| field.name.eq_ignore_ascii_case(&target.column.name);
        let namesakes: Vec<_> = fields.iter().filter(is_named).collect();
        let values: Vec<_> = namesakes
            .iter()
            .map(|(field, sql)| target.cast(&self.value(field, sql, target)))
            .collect();
        match &values[..] {
            [] => target.cast("NULL"),
            [only] => only.clone(),
            _ => {
                let given: Vec<_> = namesakes
                    .iter()
                    .map(|(_, sql)| format!("CAST({sql} AS VARCHAR)"))
                    .collect();
                let given = format!("[{}]", given.join(", "));
                let refusal = self.refusal(target, &given, "'under names that differ only in case. Rename one'");
                format!(
                    "CASE WHEN list_count({given}) > 1 THEN {refusal} ELSE coalesce({}) END",
                    values.join(", ")
                )
            }
        }
    }

    fn value(&self, field: &Field, sql: &str, target: &Target<'_>) -> String {
        match field.content {
            Content::Null => "NULL".to_owned(),
            Content::Typed(ty) => self.typed(field, ty, sql, target),
            Content::Text(_, notation) => self.text(sql, notation, target),
            Content::Json(_, notation) => self.json(field, sql, notation, target),
        }
    }

    /// A struct with all of the target's fields.
    fn packed(&self, target: &Target<'_>, value_of: impl Fn(&Target<'_>) -> String) -> String {
        let field = |column: &Column| format!("{} := {}", quote(&column.name), value_of(&target.child(column)));
        format!(
            "struct_pack({})",
            target.column.children.iter().map(field).collect::<Vec<_>>().join(", ")
        )
    }

    /// `reason` is SQL for the end of the sentence.
    fn refusal(&self, target: &Target<'_>, value: &str, reason: &str) -> String {
        let column = literal(&format!("\": column {} holds '", target.path));
        let file = self.part.label();
        format!(
            "system.main.error(concat('Cannot append \"', {file}, {column}, left(CAST({value} AS VARCHAR), 200), \
             ''', ', {reason}))"
        )
    }

    /// A list of what `body` makes of each element.
    fn each(&self, list: &str, body: impl FnOnce(&str) -> String) -> String {
        let variable = format!(
            "_ducklake_v{}",
            self.variable_count.replace(self.variable_count.get() + 1)
        );
        format!("list_transform({list}, lambda {variable}: {})", body(&variable))
    }

    /// Computes a value once, for a `body` that uses it several times.
    fn bind(&self, value: &str, body: impl FnOnce(&str) -> String) -> String {
        format!("{}[1]", self.each(&format!("[{value}]"), body))
    }
}
