//! From a value that has a type.

use super::{Converter, Target};
use crate::operations::load::is_number;
use crate::operations::load::part::{Content, Field};
use crate::operations::load::text::Notation;
use crate::spec::promotion::{can_promote, is_lossless};
use crate::spec::{Column, Type, literal};

/// Which values of one type a column of another takes.
#[derive(Clone, Copy, PartialEq)]
pub enum Fit {
    Always,
    /// Those that stay the same.
    ByValue,
    /// The type is one that pandas or DuckDB gives to a column without values.
    OnlyNull,
    Never,
}

fn is_naive(ty: Type) -> bool {
    ty == Type::Date || (ty.is_timestamp() && !ty.is_instant())
}

/// Not for two nested types of one kind, whose children decide.
pub fn fit(given: Type, column: Type) -> Fit {
    let is_time = |ty| matches!(ty, Type::Time | Type::TimeNs);
    // A literal such as 0.1 is a DECIMAL, and people mean it for a float.
    let is_short_decimal = matches!(
        (given, column),
        (Type::Decimal { precision: ..=15, .. }, Type::Float64)
            | (Type::Decimal { precision: ..=6, .. }, Type::Float32)
    );
    if given == column
        || is_lossless(given, column)
        || is_short_decimal
        || (column == Type::Varchar && (given.is_integer() || matches!(given, Type::Json | Type::Uuid)))
        || (matches!(column, Type::Variant | Type::TimestampTz) && can_promote(given, column))
    {
        Fit::Always
    } else if given == Type::Varchar
        || (is_number(given) && is_number(column))
        || (is_naive(given) && (is_naive(column) || column.is_instant()))
        || (given.is_instant() && column.is_instant())
        || (column == Type::Null && !given.is_nested())
        || (is_time(given) && is_time(column))
    {
        Fit::ByValue
    } else if matches!(given, Type::Float64 | Type::Int32) {
        Fit::OnlyNull
    } else {
        Fit::Never
    }
}

/// Whether a cast is all that it takes.
fn is_alike(field: &Field, column: &Column) -> bool {
    let is_pair = |(field, column): (&Field, &Column)| field.name == column.name && is_alike(field, column);
    matches!(field.content, Content::Typed(ty) if fit(ty, column.ty) == Fit::Always)
        && field.children.len() == column.children.len()
        && field.children.iter().zip(&column.children).all(is_pair)
}

impl Converter<'_> {
    pub(super) fn typed(&self, field: &Field, ty: Type, value: &str, target: &Target<'_>) -> String {
        if is_alike(field, target.column) {
            return value.to_owned();
        }
        let converted = |list: &str, index: usize| {
            let target = target.child_at(index);
            self.each(list, |item| {
                target.cast(&self.value(&field.children[index], item, &target))
            })
        };
        let members = || {
            field
                .children
                .iter()
                .map(|child| (child, format!("struct_extract({value}, {})", literal(&child.name))))
        };
        let nested = match (ty, target.column.ty) {
            (Type::List, Type::List) => converted(value, 0),
            (Type::Map, Type::Map) => {
                format!(
                    "map({}, {})",
                    converted(&format!("map_keys({value})"), 0),
                    converted(&format!("map_values({value})"), 1)
                )
            }
            (Type::Struct, Type::Struct) => {
                let members: Vec<_> = members().collect();
                self.packed(target, |member| self.member(&members, member))
            }
            // DuckDB takes the dictionaries of a data frame for structs if they all have the same keys.
            (Type::Struct, Type::Map) => {
                let (key, item) = (target.child_at(0), target.child_at(1));
                let entry = |(child, sql): (&Field, String)| {
                    (
                        self.text(&literal(&child.name), Notation::default(), &key),
                        item.cast(&self.value(child, &sql, &item)),
                    )
                };
                let (keys, items): (Vec<_>, Vec<_>) = members().map(entry).unzip();
                format!("map([{}], [{}])", keys.join(", "), items.join(", "))
            }
            _ => return self.scalar(ty, value, target),
        };
        format!("CASE WHEN {value} IS NOT NULL THEN {nested} END")
    }

    fn scalar(&self, given: Type, value: &str, target: &Target<'_>) -> String {
        let own = target.column.ty;
        let text = format!("CAST({value} AS VARCHAR)");
        let or_refusal = |taken: String, reason: String| {
            format!(
                "coalesce({taken}, CASE WHEN {value} IS NOT NULL THEN {} END)",
                self.refusal(target, value, &reason)
            )
        };
        if fit(given, own) != Fit::ByValue {
            let reason = format!(
                "which is a {}, and no {}. Cast it in the source",
                given.sql(),
                target.column.sql_type()
            );
            return or_refusal(target.cast("NULL"), literal(&reason));
        }
        if given == Type::Varchar {
            let converted = self.text(
                &text,
                Notation {
                    is_assumed: true,
                    ..Notation::default()
                },
                target,
            );
            return format!(
                "CASE WHEN {text} = '' AND {} THEN {} ELSE {converted} END",
                own != Type::Blob,
                self.not_of_type(value, target)
            );
        }
        let comes_back = |via: Type| {
            let cast = format!("TRY_CAST({value} AS {})", via.sql());
            format!(
                "CASE WHEN TRY_CAST({cast} AS {}) = {value} THEN {} END",
                given.sql(),
                target.cast(&cast)
            )
        };
        let is_fraction = |ty: Type| ty.is_float() || matches!(ty, Type::Decimal { .. });
        let taken = match own {
            _ if given.is_integer() && !own.is_float() => target.try_cast(value),
            // The DOUBLE 19.99 is not quite that number, and its shortest text is.
            _ if is_fraction(given) && is_fraction(own) && given.is_float() | own.is_float() => {
                return self.text(&text, Notation::default(), target);
            }
            Type::TimestampTz if is_naive(given) => comes_back(Type::Timestamp),
            Type::TimestampTzNs if is_naive(given) => comes_back(Type::TimestampNs),
            Type::Time | Type::TimeNs => target.exactly(&text),
            _ => comes_back(own),
        };
        or_refusal(taken, target.would_change())
    }
}
