//! Turns a predicate into proofs: SQL that is true for a row of file statistics only if its file can be skipped.

use std::collections::BTreeMap;

use crate::catalog::condition::Condition;
use crate::engine::Dialect;
use crate::prune::{Comparison, Constant, Predicate};
use crate::spec::key::{self, Key, Side};
use crate::spec::{Column, ColumnId, Transform, Type};

/// Longer lists are left to the exact test in memory.
const MOST_TESTS: usize = 32;
/// A double tells apart all integers up to this one.
const EXACT_AS_DOUBLE: u64 = 1 << 52;

/// A proof for each column that has one. Their parameters are bound in `condition`.
pub(super) fn by_column(
    dialect: Dialect,
    predicate: &Predicate,
    condition: &mut Condition,
) -> BTreeMap<ColumnId, String> {
    let mut proofs = BTreeMap::new();
    for conjunct in predicate.conjuncts().into_iter().take(MOST_TESTS) {
        let [column] = conjunct.columns()[..] else {
            continue;
        };
        // Parameters are kept only if their test is.
        let mut attempt = condition.clone();
        let Some(proof) = proof_of_absence(dialect, conjunct, &mut attempt) else {
            continue;
        };
        *condition = attempt;
        proofs
            .entry(column.id)
            .and_modify(|known| *known = format!("{known} OR {proof}"))
            .or_insert(proof);
    }
    proofs
}

/// True only if no row of the file satisfies the predicate.
fn proof_of_absence(dialect: Dialect, predicate: &Predicate, condition: &mut Condition) -> Option<String> {
    match predicate {
        Predicate::And(parts) => joined_proofs(dialect, parts, " OR ", condition),
        Predicate::Or(parts) => joined_proofs(dialect, parts, " AND ", condition),
        Predicate::Compare(term, comparison, constant) if term.transform == Transform::Identity => {
            let mut beyond = |side| bound_test(dialect, &term.column, side, constant, condition);
            match comparison {
                Comparison::Equal => Some(format!("({} OR {})", beyond(Side::Min)?, beyond(Side::Max)?)),
                Comparison::Less | Comparison::LessOrEqual => beyond(Side::Min),
                Comparison::Greater | Comparison::GreaterOrEqual => beyond(Side::Max),
                Comparison::NotEqual => None,
            }
        }
        _ => None,
    }
}

fn joined_proofs(dialect: Dialect, parts: &[Predicate], operator: &str, condition: &mut Condition) -> Option<String> {
    if parts.is_empty() || parts.len() > MOST_TESTS {
        return None;
    }
    let mut proofs = Vec::new();
    for part in parts {
        proofs.push(proof_of_absence(dialect, part, condition)?);
    }
    Some(format!("({})", proofs.join(operator)))
}

/// True only if the least value is above the constant, or the greatest below it. It holds only for bounds whose
/// spelling leaves no doubt, and leaves all others to [`key::parse_bound`].
fn bound_test(
    dialect: Dialect,
    column: &Column,
    side: Side,
    constant: &Constant,
    condition: &mut Condition,
) -> Option<String> {
    let has_always_been = |test: fn(Type) -> bool| test(column.ty) && column.former_types.iter().copied().all(test);
    let is_plain_text = constant.text.is_ascii() && !constant.text.contains('\0');
    if has_always_been(|ty| ty == Type::Varchar) && is_plain_text {
        return Some(text_test(dialect, side, &condition.bind(&constant.text)));
    }
    let Key::Int(number) = constant.key else {
        return None;
    };
    if has_always_been(Type::fits_bigint) {
        let number = i64::try_from(number).ok()?;
        if dialect == Dialect::Sqlite && number.unsigned_abs() < EXACT_AS_DOUBLE {
            return Some(sqlite_integer_test(side, &condition.bind(number)));
        }
        return Some(integer_test(dialect, side, &condition.bind(number)));
    }
    if has_always_been(|ty| ty == Type::Date || ty.is_timestamp()) {
        let limit = key::time_limit(column.ty, side, number)?;
        return Some(time_test(dialect, side, &condition.bind(limit)));
    }
    None
}

/// The column of a bound, and the operator by which it lies beyond a constant.
fn bound_and_operator(side: Side) -> (&'static str, &'static str) {
    match side {
        Side::Min => ("min_value", ">"),
        Side::Max => ("max_value", "<"),
    }
}

fn by_bytes(dialect: Dialect) -> &'static str {
    match dialect {
        Dialect::Postgres => " COLLATE \"C\"",
        Dialect::Sqlite | Dialect::DuckDb => "",
    }
}

fn text_test(dialect: Dialect, side: Side, text: &str) -> String {
    let (bound, beyond) = bound_and_operator(side);
    format!("{bound}{} {beyond} {text}", by_bytes(dialect))
}

fn integer_test(dialect: Dialect, side: Side, number: &str) -> String {
    let (bound, beyond) = bound_and_operator(side);
    let cast = match dialect {
        Dialect::Sqlite => "CAST",
        Dialect::DuckDb => "TRY_CAST",
        Dialect::Postgres => return postgres_integer_test(side, number),
    };
    let value = format!("{cast}({bound} AS BIGINT)");
    format!("({value} {beyond} {number} AND CAST({value} AS TEXT) = {bound})")
}

/// Beside a cast, SQLite takes text for a number if all of it is one, and else sorts it above all numbers. That spares
/// turning the number into text again. A bound with a fraction passes through a double.
fn sqlite_integer_test(side: Side, number: &str) -> String {
    let (bound, _) = bound_and_operator(side);
    match side {
        Side::Min => format!(
            "{bound} BETWEEN CAST({number} + 1 AS BIGINT) AND CAST({} AS BIGINT)",
            i64::MAX
        ),
        Side::Max => format!("{bound} <= CAST({number} - 1 AS BIGINT)"),
    }
}

/// PostgreSQL's cast fails on text that is no integer, and guarding it triples the time of the pass. So a positive
/// bound, the usual kind, is compared as text: by its length, and then by its digits.
fn postgres_integer_test(side: Side, number: &str) -> String {
    let (bound, beyond) = bound_and_operator(side);
    let text = format!("{bound}{}", by_bytes(Dialect::Postgres));
    let number = format!("CAST({number} AS bigint)");
    // To a positive bound, zero and all numbers below it are alike.
    let digits = format!("CAST(greatest({number}, 0) AS text)");
    // Trimming bytes takes a third of the time of trimming characters.
    let has_only_digits = format!("btrim(textsend({bound}), '0123456789') = ''");
    let is_integer = format!(
        "{bound} NOT IN ('', '-') AND ltrim({bound}, '-0123456789') = '' AND strpos(substr({bound}, 2), '-') = 0"
    );
    // Only CASE keeps a guard ahead of its cast.
    format!(
        "CASE WHEN {text} >= '1'
              THEN (octet_length({bound}), {text}) {beyond} (octet_length({digits}), {digits}) AND {has_only_digits}
              WHEN {is_integer} THEN CAST({bound} AS numeric) {beyond} {number} END"
    )
}

/// `limit` is as [`key::time_limit`] gives it.
fn time_test(dialect: Dialect, side: Side, limit: &str) -> String {
    let (bound, _) = bound_and_operator(side);
    let beyond = match side {
        Side::Min => ">=",
        Side::Max => "<",
    };
    // Times in UTC with years of four digits sort as text.
    let is_in_utc = format!("ltrim(substr({bound}, 20), '.0123456789') IN ('', '+00', '+00:00')");
    let sorts = format!("{bound} LIKE '____-__-__' OR ({bound} LIKE '____-__-__ __:__:__%' AND {is_in_utc})");
    format!("({bound}{} {beyond} {limit} AND ({sorts}))", by_bytes(dialect))
}
