//! What DuckDB's filters prove, as the lake's predicates. Whatever is not understood is `Unknown`.

use lake::engine::Evaluator;
use lake::prune::{Comparison, Predicate, Term, TimeCast};
use lake::spec::{Column, ColumnId, Transform, Type};

use crate::bridge::ffi::{Engine, Filter, FilterKind};
use crate::values::lake_type;

/// Holds for all rows for which the filter is true, and for no others unless a part of it is `Unknown`.
pub fn predicate(engine: &Engine, columns: &[Column], filter: &Filter) -> Predicate {
    understood(engine, columns, filter).unwrap_or(Predicate::Unknown)
}

fn understood(engine: &Engine, columns: &[Column], filter: &Filter) -> Option<Predicate> {
    let each = |operands: &[Filter]| {
        operands
            .iter()
            .map(|operand| predicate(engine, columns, operand))
            .collect()
    };
    match (filter.kind, &filter.operands[..]) {
        (FilterKind::And, operands) => Some(Predicate::And(each(operands))),
        (FilterKind::Or, operands) => Some(Predicate::any_of(each(operands))),
        (FilterKind::In, [tested, candidates @ ..]) => {
            let equals = |candidate| compare(engine, columns, tested, Comparison::Equal, candidate).unwrap_or_default();
            Some(Predicate::any_of(candidates.iter().map(equals).collect()))
        }
        (FilterKind::IsNull, [operand]) => Some(Predicate::IsNull(leaf(columns, operand)?)),
        (FilterKind::IsNotNull, [operand]) => Some(Predicate::IsNotNull(leaf(columns, operand)?)),
        (FilterKind::Not, [operand]) => flag_is(columns, operand, "false"),
        (FilterKind::Column | FilterKind::Field, _) => flag_is(columns, filter, "true"),
        (kind, [left, right]) => compare(engine, columns, left, comparison(kind)?, right),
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
fn compare(
    engine: &Engine,
    columns: &[Column],
    left: &Filter,
    comparison: Comparison,
    right: &Filter,
) -> Option<Predicate> {
    if !right.has_type_of_first {
        return None;
    }
    let (tested, comparison, text) = match constant(left) {
        Some(text) => (right, mirrored(comparison), text),
        None => (left, comparison, constant(right)?),
    };
    let (FilterKind::Cast, [operand]) = (tested.kind, &tested.operands[..]) else {
        return Some(Predicate::compare(term(columns, tested)?, comparison, text));
    };
    let instant = Column::new(ColumnId(0), "", Type::TimestampTz);
    let cast = TimeCast {
        column: &leaf(columns, operand)?,
        target: lake_type(tested.text.get()?).ok()?,
        to_instant: &|text| engine.cast(text, &instant).ok(),
    };
    cast.compare(comparison, text)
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
