//! The part of a predicate that the catalog can test, so that a first query reads only the files that matter.

use super::Connection;
use super::files::Condition;
use crate::database::Dialect;
use crate::format::key::Key;
use crate::model::{Column, Transform, Type};
use crate::scan::{Comparison, Constant, Predicate};

/// Longer lists are left to the exact test in memory.
const MOST_TESTS: usize = 32;

/// Narrows a condition on `ducklake_data_file f`, or returns `None` if the catalog can rule out no file.
pub fn narrow(connection: &Connection<'_>, files: &Condition, predicate: &Predicate) -> Option<Condition> {
    let mut narrowed = files.clone();
    let mut by_column: Vec<(&Column, Vec<String>)> = Vec::new();
    for conjunct in predicate.conjuncts().into_iter().take(MOST_TESTS) {
        let [column] = conjunct.columns()[..] else { continue };
        // Parameters are kept only if their test is.
        let mut attempt = narrowed.clone();
        let Some(proof) = proof_of_absence(connection.dialect(), conjunct, &mut attempt) else { continue };
        narrowed = attempt;
        match by_column.iter_mut().find(|(other, _)| other.id == column.id) {
            Some((_, proofs)) => proofs.push(proof),
            None => by_column.push((column, vec![proof])),
        }
    }
    let p = connection.prefix();
    for (column, proofs) in &by_column {
        let proven = format!(
            "FROM {p}ducklake_file_column_stats s WHERE s.column_id = {} AND s.table_id = $1 AND ({})",
            column.id,
            proofs.join(" OR ")
        );
        let extreme = |which| format!("(SELECT {which}(data_file_id) FROM {p}ducklake_data_file WHERE table_id = $1)");
        narrowed.sql += &match connection.dialect() {
            // SQLite would run a correlated query once per file, and a lake that we have not written to has no index.
            Dialect::Sqlite => format!(
                " AND data_file_id NOT IN (SELECT data_file_id {proven} AND data_file_id BETWEEN {} AND {})",
                extreme("min"),
                extreme("max")
            ),
            _ => format!(" AND NOT EXISTS (SELECT 1 {proven} AND s.data_file_id = f.data_file_id)"),
        };
    }
    (!by_column.is_empty()).then_some(narrowed)
}

/// SQL that is true for a row of statistics only if no row of its file satisfies the predicate.
fn proof_of_absence(dialect: Dialect, predicate: &Predicate, condition: &mut Condition) -> Option<String> {
    match predicate {
        Predicate::And(parts) | Predicate::Or(parts) if (1..=MOST_TESTS).contains(&parts.len()) => {
            let proofs =
                parts.iter().map(|part| proof_of_absence(dialect, part, condition)).collect::<Option<Vec<_>>>()?;
            Some(format!("({})", proofs.join(if matches!(predicate, Predicate::And(_)) { " OR " } else { " AND " })))
        }
        Predicate::Compare(term, comparison, constant) if term.transform == Transform::Identity => {
            let mut beyond = |bound, operator| bound_test(dialect, &term.column, bound, operator, constant, condition);
            match comparison {
                Comparison::Equal => Some(format!("({} OR {})", beyond("min_value", ">")?, beyond("max_value", "<")?)),
                Comparison::Less | Comparison::LessOrEqual => beyond("min_value", ">"),
                Comparison::Greater | Comparison::GreaterOrEqual => beyond("max_value", "<"),
                Comparison::NotEqual => None,
            }
        }
        _ => None,
    }
}

fn bound_test(
    dialect: Dialect,
    column: &Column,
    bound: &str,
    operator: &str,
    constant: &Constant,
    condition: &mut Condition,
) -> Option<String> {
    let all_types = |test: fn(Type) -> bool| test(column.ty) && column.former_types.iter().copied().all(test);
    let by_bytes = if dialect == Dialect::Postgres { " COLLATE \"C\"" } else { "" };
    if all_types(|ty| ty.integer().is_some_and(|(signed, bits)| bits < 64 || (signed && bits == 64))) {
        let Key::Int(number) = constant.key else { return None };
        let cast = if dialect == Dialect::DuckDb { "TRY_CAST" } else { "CAST" };
        return Some(format!("{cast}({bound} AS BIGINT) {operator} {}", condition.bind(i64::try_from(number).ok()?)));
    }
    if all_types(|ty| ty == Type::Varchar) && constant.text.is_ascii() && !constant.text.contains('\0') {
        return Some(format!("{bound}{by_bytes} {operator} {}", condition.bind(&constant.text)));
    }
    // Dates of four-digit years sort as text. The time of day is left to the exact test.
    let date = constant.text.get(..10).filter(|date| date.as_bytes()[4] == b'-' && !constant.text.contains("BC"));
    let date = date.filter(|_| all_types(|ty| ty == Type::Date || ty.is_timestamp()))?;
    let ordinary = format!("{bound} LIKE '____-__-__%' AND {bound} NOT LIKE '%BC%'");
    Some(format!("({ordinary} AND substr({bound}, 1, 10){by_bytes} {operator} {})", condition.bind(date)))
}
