//! Pairs the fields of a source with a table's columns by name, and finds what the table must become to take them.

use std::collections::HashMap;

use super::convert::{Fit, fit};
use super::json::MOST_FIELDS;
use super::part::{Content, Field};
use super::text::{Forms, Guess};
use crate::spec::promotion::{digits, is_lossless};
use crate::spec::{Column, ColumnId, Type, quote};

#[derive(Clone, Copy, PartialEq)]
pub enum Widen {
    Nothing,
    /// All but an exact number for a float and a DATE for a timestamp, which stand in for them in a data frame.
    ExceptForStandIns,
    Everything,
}

pub struct Merged {
    /// New ones have no ids yet.
    pub columns: Vec<Column>,
    /// The columns and fields that the table lacks.
    pub missing: Vec<String>,
    /// Those whose values it cannot take, each with the way out.
    pub mismatched: Vec<String>,
    widen: Widen,
}

/// `fields` are those of all parts of the source, so several may have one name.
pub fn merge(own: &[Column], fields: &[&Field], widen: Widen) -> Merged {
    let mut merged = Merged {
        columns: Vec::new(),
        missing: Vec::new(),
        mismatched: Vec::new(),
        widen,
    };
    let mut columns = own.to_vec();
    merged.members(&mut columns, fields, "");
    Merged { columns, ..merged }
}

/// In the order in which the names first appear.
fn by_name<'a>(fields: &[&'a Field]) -> Vec<Vec<&'a Field>> {
    let mut groups: Vec<Vec<&Field>> = Vec::new();
    let mut places = HashMap::new();
    for field in fields {
        let place = *places.entry(field.name.to_ascii_lowercase()).or_insert(groups.len());
        if place == groups.len() {
            groups.push(Vec::new());
        }
        groups[place].push(field);
    }
    groups
}

fn children<'a>(fields: &[&'a Field]) -> Vec<&'a Field> {
    fields.iter().flat_map(|field| &field.children).collect()
}

impl Merged {
    fn members(&mut self, own: &mut Vec<Column>, fields: &[&Field], parent: &str) {
        for namesakes in by_name(fields) {
            let name = &namesakes[0].name;
            let path = format!("{parent}{}", quote(name));
            if let Some(column) = own.iter_mut().find(|column| column.name.eq_ignore_ascii_case(name)) {
                self.column(column, &namesakes, &path);
            } else if name.is_empty() {
                self.mismatched.push(format!(
                    "{path} is empty, and so no name for a column: rename it in the source"
                ));
            } else if let Some(column) = new_column(&namesakes) {
                self.missing
                    .push(format!("{path} ({}) is not in the table", column.sql_type()));
                own.push(column);
            } else {
                self.missing.push(format!("{path} is not in the table"));
            }
        }
    }

    fn column(&mut self, column: &mut Column, fields: &[&Field], path: &str) {
        let mut nested = Vec::new();
        for field in fields {
            match field.content {
                Content::Typed(Type::Struct) if column.ty == Type::Map => {}
                Content::Typed(ty) if !(ty.is_nested() && ty == column.ty) => self.scalar(column, field, ty, path),
                _ => nested.push(*field),
            }
        }
        if column.ty.is_nested() {
            self.members(&mut column.children, &children(&nested), &format!("{path}."));
        }
    }

    fn scalar(&mut self, column: &mut Column, field: &Field, ty: Type, path: &str) {
        match fit(ty, column.ty) {
            Fit::Always | Fit::OnlyNull => {}
            Fit::ByValue => column.ty = self.wider(column.ty, ty).unwrap_or(column.ty),
            Fit::Never => {
                let given = new_column(&[field]).map_or_else(|| ty.sql(), |given| given.sql_type());
                let difference = format!(
                    "{path} is {} in the table and {given} in the source: no type holds both without loss, so cast it \
                     in the source",
                    column.sql_type()
                );
                if !self.mismatched.contains(&difference) {
                    self.mismatched.push(difference);
                }
            }
        }
    }

    fn wider(&self, own: Type, given: Type) -> Option<Type> {
        let stands_in =
            own == Type::Null || (given.is_float() && !own.is_float()) || (given.is_timestamp() && own == Type::Date);
        let is_allowed = self.widen == Widen::Everything || (self.widen == Widen::ExceptForStandIns && !stands_in);
        let is_count_for_float = given.is_integer() && own.is_float();
        common_type(own, given).filter(|_| is_allowed && !is_count_for_float)
    }
}

/// The narrowest type that holds all values of both. It is never of 128 bits, which the official extension rounds when
/// it rewrites a file.
fn common_type(own: Type, given: Type) -> Option<Type> {
    let (own_whole, own_scale) = digits(own).unwrap_or((u8::MAX, 0));
    let (given_whole, given_scale) = digits(given).unwrap_or((u8::MAX, 0));
    let scale = own_scale.max(given_scale);
    let precision = own_whole.max(given_whole).saturating_add(scale);
    let decimal = (precision <= 38).then_some(Type::Decimal { precision, scale });
    let is_huge = given.integer().is_some_and(|integer| integer.bits == 128);
    let candidates = (!is_huge)
        .then_some(given)
        .into_iter()
        .chain([Type::Int16, Type::Int32, Type::Int64]);
    candidates
        .chain(decimal)
        .chain([Type::Float64])
        .find(|ty| is_lossless(own, *ty) && (given == *ty || is_lossless(given, *ty)))
}

/// `None` if the fields hold only NULL, `{}` and `[]`. Any type chosen for those could be wrong for a later value.
fn new_column(namesakes: &[&Field]) -> Option<Column> {
    let column = |ty, children| Column {
        children,
        ..Column::new(ColumnId(0), &namesakes[0].name, ty)
    };
    let has_values = |field: &&Field| match field.content {
        Content::Null => false,
        Content::Typed(_) => true,
        Content::Text(forms, _) | Content::Json(forms, _) => forms.without(Forms::NULL) != Forms::NONE,
    };
    let fields: Vec<_> = namesakes.iter().copied().filter(has_values).collect();
    let first_type = fields.first()?.known_type();
    let members = by_name(&children(&fields));
    let is_dictionary = members.len() > MOST_FIELDS && matches!(fields[0].content, Content::Json(..));
    if let Some(ty) = first_type.filter(|ty| ty.is_nested())
        && fields.iter().all(|field| field.known_type() == first_type)
        && !is_dictionary
    {
        let children: Vec<_> = members.iter().filter_map(|namesakes| new_column(namesakes)).collect();
        let needed = if ty == Type::Map { 2 } else { 1 };
        let has_empty_key = children.iter().any(|child| child.name.is_empty());
        return match has_empty_key && matches!(fields[0].content, Content::Json(..)) {
            true => Some(column(Type::Json, Vec::new())),
            false => (children.len() >= needed).then(|| column(ty, children)),
        };
    }
    let mut stated = Vec::new();
    let mut guess = Guess::default();
    for field in fields {
        match field.content {
            Content::Typed(ty) if ty.is_nested() => return new_column(&[field]),
            Content::Typed(ty) => stated.push(ty),
            Content::Text(forms, notation) | Content::Json(forms, notation) => {
                guess = guess.and(notation.interpret(forms))
            }
            Content::Null => {}
        }
    }
    // Where no type holds those of all files, the first stays, and the values of the others decide.
    let ty = stated
        .into_iter()
        .chain(guess.scalar_type())
        .reduce(|own, given| match fit(given, own) {
            Fit::Always => own,
            _ if given == Type::Varchar || (given.is_float() && own.is_integer()) => given,
            _ => common_type(own, given).unwrap_or(own),
        })?;
    let crs = namesakes.iter().find_map(|field| field.crs.clone());
    Some(Column {
        crs,
        ..column(ty, Vec::new())
    })
}
