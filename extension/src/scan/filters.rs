//! DuckDB's filters as the lake's predicates.

use lake::prune::{Comparison, Predicate, Term};
use lake::spec::{Column, Transform};

use crate::bridge::ffi::{Filter, FilterKind};

pub fn predicate(columns: &[Column], filter: &Filter) -> Predicate {
    let children = || filter.children.iter().map(|child| predicate(columns, child)).collect();

    let leaf = || {
        let (first, rest) = filter.path.split_first()?;
        rest.iter()
            .try_fold(columns.get(*first)?, |column, index| column.children.get(*index))
            .filter(|column| !column.ty.is_nested())
            .cloned()
    };
    let comparison = match filter.kind {
        FilterKind::And => return Predicate::And(children()),
        FilterKind::Or => return Predicate::Or(children()),
        FilterKind::IsNull if filter.function.is_empty() => return leaf().map(Predicate::IsNull).unwrap_or_default(),
        FilterKind::IsNotNull if filter.function.is_empty() => {
            return leaf().map(Predicate::IsNotNull).unwrap_or_default();
        }
        FilterKind::Equal => Comparison::Equal,
        FilterKind::NotEqual => Comparison::NotEqual,
        FilterKind::Less => Comparison::Less,
        FilterKind::LessOrEqual => Comparison::LessOrEqual,
        FilterKind::Greater => Comparison::Greater,
        FilterKind::GreaterOrEqual => Comparison::GreaterOrEqual,
        _ => return Predicate::Unknown,
    };
    let transform = if filter.function.is_empty() {
        Some(Transform::Identity)
    } else {
        Transform::parse(&filter.function)
    };
    leaf()
        .zip(transform)
        .map(|(column, transform)| Predicate::compare(Term { column, transform }, comparison, &filter.constant))
        .unwrap_or_default()
}
