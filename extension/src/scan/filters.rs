//! What DuckDB's filters prove, as the lake's predicates. Whatever is not understood is `Unknown`.

use lake::prune::{Comparison, Predicate, Term};
use lake::spec::{Column, Transform, Type};

use crate::bridge::ffi::{Filter, FilterKind};

/// Holds for exactly the rows for which the filter is true.
pub fn predicate(columns: &[Column], filter: &Filter) -> Predicate {
    understood(columns, filter).unwrap_or(Predicate::Unknown)
}

fn understood(columns: &[Column], filter: &Filter) -> Option<Predicate> {
    let each = |operands: &[Filter]| operands.iter().map(|operand| predicate(columns, operand)).collect();
    match (filter.kind, &filter.operands[..]) {
        (FilterKind::And, operands) => Some(Predicate::And(each(operands))),
        (FilterKind::Or, operands) => Some(Predicate::Or(each(operands))),
        (FilterKind::In, [tested, candidates @ ..]) => {
            let equals =
                |candidate| compare(columns, tested, Comparison::Equal, candidate).unwrap_or(Predicate::Unknown);
            Some(Predicate::Or(candidates.iter().map(equals).collect()))
        }
        (FilterKind::IsNull, [operand]) => Some(Predicate::IsNull(leaf(columns, operand)?)),
        (FilterKind::IsNotNull, [operand]) => Some(Predicate::IsNotNull(leaf(columns, operand)?)),
        (FilterKind::Not, [operand]) => flag_is(columns, operand, "false"),
        (FilterKind::Column | FilterKind::Field, _) => flag_is(columns, filter, "true"),
        (kind, [left, right]) => compare(columns, left, comparison(kind)?, right),
        _ => None,
    }
}

fn comparison(kind: FilterKind) -> Option<Comparison> {
    Some(match kind {
        // They differ only for a NULL constant, which is never understood.
        FilterKind::Equal | FilterKind::NotDistinct => Comparison::Equal,
        FilterKind::NotEqual => Comparison::NotEqual,
        FilterKind::Less => Comparison::Less,
        FilterKind::LessOrEqual => Comparison::LessOrEqual,
        FilterKind::Greater => Comparison::Greater,
        FilterKind::GreaterOrEqual => Comparison::GreaterOrEqual,
        _ => return None,
    })
}

/// The comparison that means the same with its sides exchanged.
fn mirrored(comparison: Comparison) -> Comparison {
    match comparison {
        Comparison::Less => Comparison::Greater,
        Comparison::LessOrEqual => Comparison::GreaterOrEqual,
        Comparison::Greater => Comparison::Less,
        Comparison::GreaterOrEqual => Comparison::LessOrEqual,
        Comparison::Equal | Comparison::NotEqual => comparison,
    }
}

/// `left` is the first operand of its operator.
fn compare(columns: &[Column], left: &Filter, comparison: Comparison, right: &Filter) -> Option<Predicate> {
    if !right.has_type_of_first {
        return None;
    }
    match constant(left) {
        Some(text) => Some(Predicate::compare(term(columns, right)?, mirrored(comparison), text)),
        None => Some(Predicate::compare(term(columns, left)?, comparison, constant(right)?)),
    }
}

fn flag_is(columns: &[Column], flag: &Filter, value: &str) -> Option<Predicate> {
    let term = term(columns, flag)?;
    if term.column.ty != Type::Boolean {
        return None;
    }
    Some(Predicate::compare(term, Comparison::Equal, value))
}

/// The text form of a constant other than NULL.
fn constant(filter: &Filter) -> Option<&str> {
    match filter.kind {
        FilterKind::Constant => filter.text.get(),
        _ => None,
    }
}

/// A leaf, or a calendar field of one. A function with the name of another transform would be the user's own.
fn term(columns: &[Column], filter: &Filter) -> Option<Term> {
    let (transform, operand) = match (filter.kind, &filter.operands[..]) {
        (FilterKind::Function, [operand]) => {
            let named = Transform::parse(filter.text.get()?);
            (named.filter(|named| named.calendar_field().is_some())?, operand)
        }
        _ => (Transform::Identity, filter),
    };
    Some(Term {
        column: leaf(columns, operand)?,
        transform,
    })
}

fn leaf(columns: &[Column], filter: &Filter) -> Option<Column> {
    column(columns, filter).filter(|column| !column.ty.is_nested()).cloned()
}

fn column<'a>(columns: &'a [Column], filter: &Filter) -> Option<&'a Column> {
    match (filter.kind, &filter.operands[..]) {
        (FilterKind::Column, _) => columns.get(filter.index),
        (FilterKind::Field, [parent]) => column(columns, parent)?.children.get(filter.index),
        _ => None,
    }
}
