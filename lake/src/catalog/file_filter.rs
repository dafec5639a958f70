//! The part of a predicate that the catalog can test, so that a first query reads only the files that matter.

use std::collections::{BTreeMap, BTreeSet};

use super::files::Condition;
use super::{Batch, Connection, id_list};
use crate::engine::{Dialect, Step};
use crate::prune::{Comparison, Constant, Predicate};
use crate::spec::key::{self, Key, Side};
use crate::spec::{Column, ColumnId, ObjectId, Transform, Type};
use crate::{Result, values};

/// Longer lists are left to the exact test in memory.
const MOST_TESTS: usize = 32;

/// With more files than this left, the catalog picks them itself instead of being given their ids.
const MOST_CANDIDATES: usize = 4096;

/// For each column, SQL that is true for a row of its statistics only if the row's file can be skipped.
fn proofs(dialect: Dialect, predicate: &Predicate, condition: &mut Condition) -> BTreeMap<ColumnId, String> {
    let mut by_column = BTreeMap::new();
    for conjunct in predicate.conjuncts().into_iter().take(MOST_TESTS) {
        let [column] = conjunct.columns()[..] else { continue };
        // Parameters are kept only if their test is.
        let mut attempt = condition.clone();
        let Some(proof) = proof_of_absence(dialect, conjunct, &mut attempt) else {
            continue;
        };
        *condition = attempt;
        by_column
            .entry(column.id)
            .and_modify(|known| *known = format!("{known} OR {proof}"))
            .or_insert(proof);
    }
    by_column
}

/// Narrows a condition on `ducklake_data_file f`, or returns `None` if the catalog can rule out no file.
///
/// It may leave a read transaction open, in which the files must be read.
pub fn narrow(
    connection: &mut Connection<'_>,
    table: ObjectId,
    files: &Condition,
    predicate: &Predicate,
) -> Result<Option<Condition>> {
    let (dialect, p, mut narrowed) = (connection.dialect(), connection.prefix(), files.clone());
    let proofs = proofs(dialect, predicate, &mut narrowed);
    if proofs.is_empty() {
        return Ok(None);
    }
    if let Some(ids) = candidates(connection, table, predicate)? {
        // The unary plus keeps the database on the primary key.
        let sql = format!("data_file_id IN ({}) AND +{}", id_list(ids), files.sql);
        return Ok(Some(Condition { sql, ..files.clone() }));
    }
    for (column, proof) in proofs {
        let proven = format!(
            "FROM {p}ducklake_file_column_stats s WHERE s.column_id = {column} AND s.table_id = $1 AND ({proof})"
        );
        narrowed.sql += &match dialect {
            // SQLite would run a correlated query once per file, and a lake that we have not written to has no index.
            Dialect::Sqlite => format!(" AND data_file_id NOT IN (SELECT data_file_id {proven})"),
            _ => format!(" AND NOT EXISTS (SELECT 1 {proven} AND s.data_file_id = f.data_file_id)"),
        };
    }
    Ok(Some(narrowed))
}

/// The files that statistics do not rule out, from one pass over those and with no join. A file without statistics would
/// be missed, so a column counts only if the number and the sum of its files' ids are those of all of the table's files.
fn candidates(connection: &mut Connection<'_>, table: ObjectId, predicate: &Predicate) -> Result<Option<Vec<i64>>> {
    let (p, mut condition) = (connection.prefix(), Condition::on(table));
    let proofs = proofs(connection.dialect(), predicate, &mut condition);
    let checksum = |filter: &str| format!("count(*) {filter} || ' ' || sum(data_file_id) {filter}");
    let summarize = |(column, proof): (&ColumnId, &String)| {
        let (own, filter) = match proofs.len() {
            1 => (String::new(), String::new()),
            _ => (
                format!("column_id = {column} AND"),
                format!("FILTER (WHERE column_id = {column})"),
            ),
        };
        format!(
            "{}, string_agg(CAST(data_file_id AS text), ',') FILTER (WHERE {own} ({proof}) IS NOT TRUE)",
            checksum(&filter)
        )
    };
    let (mut all, mut columns) = (
        Vec::<Option<String>>::new(),
        Vec::<(Option<String>, Option<String>)>::new(),
    );
    let mut batch = Batch::default();
    batch.step(Step::BeginRead);
    let sql = format!("SELECT {} FROM {p}ducklake_data_file WHERE table_id = $1", checksum(""));
    batch.collect(sql, values![table], &mut all, |row| row.get());
    let sql = format!(
        "SELECT {} FROM {p}ducklake_file_column_stats WHERE column_id IN ({}) AND table_id = $1",
        proofs.iter().map(summarize).collect::<Vec<_>>().join(", "),
        id_list(proofs.keys())
    );
    batch.query(sql, condition.parameters, |row| {
        columns = proofs
            .keys()
            .map(|_| Ok((row.get()?, row.get()?)))
            .collect::<Result<_>>()?;
        Ok(())
    });
    connection.run(batch)?;
    let parse = |ids: Option<String>| {
        ids.iter()
            .flat_map(|ids| ids.split(','))
            .filter_map(|id| id.parse().ok())
            .collect::<BTreeSet<i64>>()
    };
    let complete = columns
        .into_iter()
        .filter(|(checksum, _)| all.first() == Some(checksum))
        .map(|(_, ids)| parse(ids));
    Ok(complete
        .reduce(|left, right| &left & &right)
        .filter(|ids| ids.len() <= MOST_CANDIDATES)
        .map(Vec::from_iter))
}

/// SQL that is true for a row of statistics only if no row of its file satisfies the predicate.
fn proof_of_absence(dialect: Dialect, predicate: &Predicate, condition: &mut Condition) -> Option<String> {
    match predicate {
        Predicate::And(parts) | Predicate::Or(parts) if (1..=MOST_TESTS).contains(&parts.len()) => {
            let proofs = parts
                .iter()
                .map(|part| proof_of_absence(dialect, part, condition))
                .collect::<Option<Vec<_>>>()?;
            Some(format!(
                "({})",
                proofs.join(if matches!(predicate, Predicate::And(_)) {
                    " OR "
                } else {
                    " AND "
                })
            ))
        }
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

/// SQL that is true only if [`key::parse_bound`] would put the least value above the constant, or the greatest below it.
/// So it holds only for bounds in the plainest spellings, and leaves all others to the test in memory.
fn bound_test(
    dialect: Dialect,
    column: &Column,
    side: Side,
    constant: &Constant,
    condition: &mut Condition,
) -> Option<String> {
    let (bound, beyond) = match side {
        Side::Min => ("min_value", ">"),
        Side::Max => ("max_value", "<"),
    };
    let all_types = |test: fn(Type) -> bool| test(column.ty) && column.former_types.iter().copied().all(test);
    let by_bytes = if dialect == Dialect::Postgres {
        " COLLATE \"C\""
    } else {
        ""
    };
    if all_types(|ty| ty == Type::Varchar) && constant.text.is_ascii() && !constant.text.contains('\0') {
        return Some(format!("{bound}{by_bytes} {beyond} {}", condition.bind(&constant.text)));
    }
    let Key::Int(number) = constant.key else { return None };
    if all_types(|ty| ty.fits_bigint()) {
        let number = condition.bind(i64::try_from(number).ok()?);
        return Some(match dialect {
            // Its cast fails on other text, and only CASE keeps the order of two tests.
            Dialect::Postgres => format!(
                "CASE WHEN {bound} NOT IN ('', '-') AND ltrim({bound}, '-0123456789') = '' AND strpos(substr({bound}, 2), '-') = 0
                 THEN CAST({bound} AS numeric) {beyond} CAST({number} AS bigint) END"
            ),
            Dialect::Sqlite | Dialect::DuckDb => {
                let cast = if dialect == Dialect::DuckDb { "TRY_CAST" } else { "CAST" };
                let value = format!("{cast}({bound} AS BIGINT)");
                format!("({value} {beyond} {number} AND CAST({value} AS TEXT) = {bound})")
            }
        });
    }
    if !all_types(|ty| ty == Type::Date || ty.is_timestamp()) {
        return None;
    }
    let limit = condition.bind(key::time_limit(column.ty, side, number)?);
    let beyond = if side == Side::Min { ">=" } else { "<" };
    // Times in UTC with years of four digits sort as text.
    let is_in_utc = format!("ltrim(substr({bound}, 20), '.0123456789') IN ('', '+00', '+00:00')");
    let sorts = format!("{bound} LIKE '____-__-__' OR ({bound} LIKE '____-__-__ __:__:__%' AND {is_in_utc})");
    Some(format!("({bound}{by_bytes} {beyond} {limit} AND ({sorts}))"))
}
