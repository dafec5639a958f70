//! From the text of a JSON value.

use super::{Converter, Target};
use crate::operations::load::json::{members, unmarked, unquoted};
use crate::operations::load::part::Field;
use crate::operations::load::text::Notation;
use crate::spec::{Type, literal};

impl Converter<'_> {
    pub(super) fn json(&self, field: &Field, json: &str, notation: Notation, target: &Target<'_>) -> String {
        let value = match target.column.ty {
            Type::Json | Type::Variant => target.cast(&format!("CAST({} AS JSON)", unmarked(json))),
            Type::Struct | Type::List | Type::Map => self.nested_json(field, json, notation, target),
            Type::Varchar | Type::Blob => self.text(&unquoted(json), notation, target),
            _ => self.bind(&unquoted(json), |text| {
                format!(
                    "CASE WHEN {text} = '' THEN {} ELSE {} END",
                    self.not_of_type(text, target),
                    self.text(text, notation, target)
                )
            }),
        };
        let has_value = match self.options.null_texts() {
            Some(nulls) => format!("{json} <> 'null' AND NOT list_contains({nulls}, {})", unquoted(json)),
            None => format!("{json} <> 'null'"),
        };
        format!("CASE WHEN {has_value} THEN {value} END")
    }

    fn nested_json(&self, field: &Field, json: &str, notation: Notation, target: &Target<'_>) -> String {
        // The survey has no child for what is always empty.
        let contents = |path: &str, target: &Target<'_>| {
            self.each(&format!("CAST(json_extract({json}, '{path}') AS VARCHAR[])"), |item| {
                target.cast(
                    &field
                        .children
                        .first()
                        .map_or("NULL".to_owned(), |child| self.value(child, item, target)),
                )
            })
        };
        let (opening, value) = match target.column.ty {
            Type::List => ('[', contents("$[*]", &target.child_at(0))),
            Type::Map => {
                let keys = self.each(&format!("json_keys({json})"), |key| {
                    self.text(key, notation, &target.child_at(0))
                });
                ('{', format!("map({keys}, {})", contents("$.*", &target.child_at(1))))
            }
            _ => (
                '{',
                self.bind(&members(json, &field.children), |values| {
                    let fields: Vec<_> = (1..)
                        .zip(&field.children)
                        .map(|(place, child)| (child, format!("{values}[{place}]")))
                        .collect();
                    self.packed(target, |member| self.member(&fields, member))
                }),
            ),
        };
        let kind = if opening == '[' { "an array" } else { "an object" };
        let reason = literal(&format!(
            "which is not {kind}, as {} needs. Correct it",
            target.column.sql_type()
        ));
        format!(
            "CASE WHEN starts_with({json}, '{opening}') THEN {value} ELSE {} END",
            self.refusal(target, &unmarked(json), &reason)
        )
    }
}
