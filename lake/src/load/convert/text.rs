//! From text.

use super::{Converter, Target};
use crate::database::{literal, quote};
use crate::load::text::Notation;
use crate::model::Type;

/// What may stand around a value, or in the place of one.
const SPACES: &str = "' \t\r\n\u{a0}'";

impl Converter<'_> {
    /// Spaces around a value count only in a column of text.
    pub(super) fn text(&self, text: &str, notation: Notation, target: &Target<'_>) -> String {
        let ty = target.column.ty;
        if matches!(ty, Type::Varchar | Type::Variant) {
            return text.to_owned();
        }
        let is_number = crate::load::is_number(ty);
        let is_moment = ty.is_timestamp() || ty == Type::Date;
        // Nearly all values take this way, which costs little more than the cast.
        let usual = match ty {
            _ if is_number => self.usual_number(text, notation, target),
            _ if is_moment => self.usual_moment(text, target),
            Type::Struct | Type::List | Type::Map | Type::Geometry => "NULL".to_owned(),
            _ => target.exactly(text),
        };
        // All the rest is within a lambda. The optimizer would compute for every row what occurs twice outside one.
        let unusual = self.bind(&format!("trim({text}, {SPACES})"), |text| {
            let value = match ty {
                _ if is_number => self.unusual_number(text, notation, target),
                _ if is_moment => self.unusual_moment(text, notation, target),
                Type::Struct | Type::List | Type::Map => self.nested_text(text, notation, target),
                Type::Time | Type::TimeNs | Type::TimeTz => self.unusual_time(text, target),
                Type::Geometry => format!("coalesce(TRY({}), {})", target.cast(text), self.not_of_type(text, target)),
                _ => format!("coalesce({}, {})", target.exactly(text), self.not_of_type(text, target)),
            };
            format!("CASE WHEN {text} <> '' THEN {} END", target.cast(&value))
        });
        format!("coalesce({usual}, CASE WHEN {text} IS NOT NULL THEN {unusual} END)")
    }

    pub(super) fn not_of_type(&self, text: &str, target: &Target<'_>) -> String {
        let reason = format!("which is no {}. Correct it, or pass nullstr if it means NULL", target.column.sql_type());
        self.refusal(target, text, &literal(&reason))
    }

    /// Splits one level into texts, as DuckDB or JSON writes it, so that each of those is checked in its turn.
    fn nested_text(&self, text: &str, notation: Notation, target: &Target<'_>) -> String {
        let column = target.column;
        let pieces = match column.ty {
            Type::List => "VARCHAR[]".to_owned(),
            Type::Map => "MAP(VARCHAR, VARCHAR)".to_owned(),
            _ => {
                let fields: Vec<_> = column.children.iter().map(|child| quote(&child.name) + " VARCHAR").collect();
                format!("STRUCT({})", fields.join(", "))
            }
        };
        // DuckDB's cast takes JSON too, but not its escapes, and not an object for a map.
        let is_json = match column.ty {
            Type::Map => format!("json_valid({text})"),
            _ => format!("contains({text}, '\\') AND json_valid({text})"),
        };
        let own_way = format!("TRY(CAST({text} AS {pieces}))");
        let is_whole = if column.ty == Type::Map { "true".to_owned() } else { format!("{own_way} IS NOT NULL") };
        let split = format!(
            "CASE WHEN {is_json} AND {is_whole} THEN TRY(CAST(CAST({text} AS JSON) AS {pieces})) ELSE {own_way} END"
        );
        // The commas of a nested value part its elements.
        let notation = Notation { date_order: notation.date_order, ..Notation::default() };
        self.bind(&split, |pieces| {
            let converted =
                |list: &str, index| self.each(list, |piece| self.text(piece, notation, &target.child_at(index)));
            let value = match column.ty {
                Type::List => converted(pieces, 0),
                Type::Map => format!(
                    "map({}, {})",
                    converted(&format!("map_keys({pieces})"), 0),
                    converted(&format!("map_values({pieces})"), 1)
                ),
                _ => self.packed(target, |field| {
                    self.text(&format!("struct_extract({pieces}, {})", literal(&field.column.name)), notation, field)
                }),
            };
            format!("CASE WHEN {pieces} IS NULL THEN {} ELSE {value} END", self.not_of_type(text, target))
        })
    }
}
