//! From text.

use super::{Converter, Target, python};
use crate::operations::load::text::{MARK, Notation};
use crate::spec::{Column, Type, literal};

/// What may stand around a value, or in the place of one.
const SPACES: &str = "' \t\r\n\u{a0}'";

impl Converter<'_> {
    /// Spaces around a value count only in a column of text.
    pub(super) fn text(&self, text: &str, notation: Notation, target: &Target<'_>) -> String {
        let ty = target.column.ty;
        if matches!(ty, Type::Varchar | Type::Variant) {
            return text.to_owned();
        }
        let is_number = crate::operations::load::is_number(ty);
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
                Type::Geometry => format!(
                    "coalesce(TRY({}), {})",
                    target.cast(text),
                    self.not_of_type(text, target)
                ),
                _ => format!("coalesce({}, {})", target.exactly(text), self.not_of_type(text, target)),
            };
            format!("CASE WHEN {text} <> '' THEN {} END", target.cast(&value))
        });
        format!("coalesce({usual}, CASE WHEN {text} IS NOT NULL THEN {unusual} END)")
    }

    pub(super) fn not_of_type(&self, text: &str, target: &Target<'_>) -> String {
        let reason = format!(
            "which is no {}. Correct it, or pass nullstr if it means NULL",
            target.column.sql_type()
        );
        self.refusal(target, text, &literal(&reason))
    }

    /// Cuts a value, as DuckDB or JSON writes it, into texts, so that each of those is checked in its turn.
    fn nested_text(&self, text: &str, notation: Notation, target: &Target<'_>) -> String {
        let pieces = with_text_leaves(target.column).sql_type();
        let as_json = format!("TRY(CAST(CAST(system.main.ducklake_text_fractions({text}) AS JSON) AS {pieces}))");
        // DuckDB's cast takes JSON too, but not its escapes, and not an object for a map.
        let cut = format!(
            "CASE WHEN contains({text}, '\\') AND json_valid({text}) THEN {as_json} \
             ELSE coalesce(TRY(CAST({text} AS {pieces})), {as_json}) END"
        );
        let misread = self.refusal(target, text, &literal(python::REASON));
        let cut = format!(
            "CASE WHEN {} THEN {misread} ELSE {cut} END",
            python::would_be_misread(text)
        );
        // The commas of a nested value part its elements.
        let notation = Notation {
            date_order: notation.date_order,
            ..Notation::default()
        };
        self.bind(&cut, |pieces| {
            let refusal = self.not_of_type(text, target);
            format!(
                "CASE WHEN {pieces} IS NULL THEN {refusal} ELSE {} END",
                self.pieces(pieces, notation, target)
            )
        })
    }

    /// `value` has the target's shape, with text in the place of each scalar.
    fn pieces(&self, value: &str, notation: Notation, target: &Target<'_>) -> String {
        let each = |list: &str, index| self.each(list, |piece| self.pieces(piece, notation, &target.child_at(index)));
        let nested = match target.column.ty {
            Type::List => each(value, 0),
            Type::Map => {
                format!(
                    "map({}, {})",
                    each(&format!("map_keys({value})"), 0),
                    each(&format!("map_values({value})"), 1)
                )
            }
            Type::Struct => self.packed(target, |field| {
                self.pieces(
                    &format!("struct_extract({value}, {})", literal(&field.column.name)),
                    notation,
                    field,
                )
            }),
            _ => return self.text(&format!("replace({value}, '{MARK}', '')"), notation, target),
        };
        format!("CASE WHEN {value} IS NOT NULL THEN {nested} END")
    }
}

fn with_text_leaves(column: &Column) -> Column {
    let ty = if column.ty.is_nested() {
        column.ty
    } else {
        Type::Varchar
    };
    Column {
        children: column.children.iter().map(with_text_leaves).collect(),
        ..Column::new(column.id, &column.name, ty)
    }
}
