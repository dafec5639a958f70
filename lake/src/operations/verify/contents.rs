//! Reads rows, and compares them with what queries take from the catalog on trust.

use std::sync::Arc;

use super::files::{RESTORE_FILE, describe};
use super::{Problem, REPAIR_CATALOG};
use crate::catalog::files::Condition;
use crate::catalog::stats::query_file_stats;
use crate::catalog::{Batch, id_list};
use crate::engine::parallel;
use crate::prune::Range;
use crate::scan::RowReader;
use crate::scan::{Keep, Part, PartRead, Projection, Selection, has_tight_bounds, read_delete_files};
use crate::spec::key::{self, Key};
use crate::spec::*;
use crate::state::TableData;
use crate::transaction::Context;
use crate::{Error, ErrorKind, Result};

const FORGET_STATS: &str = "Delete the row from ducklake_file_column_stats, or rewrite the file with optimize";

/// A test of each row, and what is wrong if the number that pass is not the expected one.
struct Test {
    sql: String,
    expected: Expected,
    problem: String,
    remedy: &'static str,
}

enum Expected {
    Exactly(i64),
    AtLeastOne,
}

/// A column or field that holds values, and how to reach it.
struct Leaf<'a> {
    column: &'a Column,
    name: String,
    value: String,
    /// What goes around a test of `value` to apply it to each element of the lists on the way.
    within: (String, String),
}

fn find_leaves<'a>(leaf: Leaf<'a>, found: &mut Vec<Leaf<'a>>) {
    for (index, child) in leaf.column.children.iter().enumerate() {
        let (mut value, mut within) = (leaf.value.clone(), leaf.within.clone());
        if leaf.column.ty == Type::Struct {
            value = format!("system.main.struct_extract({value}, {})", literal(&child.name));
        } else {
            let list = if leaf.column.ty == Type::List {
                value
            } else {
                format!("system.main.map_{}({value})", ["keys", "values"][index])
            };
            value = format!("_ducklake_element_{}", child.id);
            within = (
                format!(
                    "{}system.main.list_contains(system.main.list_transform({list}, lambda {value}: ",
                    within.0
                ),
                format!("), true){}", within.1),
            );
        }
        find_leaves(
            Leaf {
                column: child,
                name: format!("{}.{}", leaf.name, child.name),
                value,
                within,
            },
            found,
        );
    }
    found.extend(leaf.column.children.is_empty().then_some(leaf));
}

fn constant(ty: Type, key: Option<&Key>) -> Option<(String, String)> {
    let text = key::to_text(ty, key?).filter(|text| key::has_bounds(ty) && !text.contains('\0'))?;
    let ty = if ty.is_text() { Type::Varchar } else { ty };
    Some((format!("CAST({} AS {})", literal(&text), ty.sql()), text))
}

fn statistics_tests(leaf: &Leaf<'_>, file: &DataFile, stats: &ColumnStats, tests: &mut Vec<Test>) {
    let Leaf {
        column,
        name,
        value,
        within: (before, after),
    } = leaf;
    let mut add = |test: String, expected, problem: String| {
        tests.push(Test {
            sql: format!("{before}{test}{after}"),
            expected,
            problem: format!("the statistics of column {name} {problem}"),
            remedy: FORGET_STATS,
        });
    };
    let range = Range::of_file(column, file, stats);
    let is_ordinary = if column.ty.is_float() {
        format!("NOT system.main.isnan({value})")
    } else {
        "true".to_owned()
    };
    for (key, beyond, what) in [(&range.min, "<", "least"), (&range.max, ">", "greatest")] {
        let Some((bound, text)) = constant(column.ty, key.as_ref()) else {
            continue;
        };
        add(
            format!("{value} {beyond} {bound} AND {is_ordinary}"),
            Expected::Exactly(0),
            format!("give {text} as its {what} value, and the file has values beyond that"),
        );
        if range.contents.exact && has_tight_bounds(file) && !range.contents.nan && before.is_empty() {
            add(
                format!("{value} {beyond}= {bound}"),
                Expected::AtLeastOne,
                format!("give {text} as its {what} value, which the file does not reach"),
            );
        }
    }
    if column.ty.is_float() && range.contents.ordinary && !range.contents.nan {
        add(
            format!("NOT ({is_ordinary})"),
            Expected::Exactly(0),
            "say that it has no NaN, and the file has".to_owned(),
        );
    }
    let is_counted = column.ty != Type::Variant && (stats.value_count, stats.null_count) != (Some(0), Some(0));
    if let Some(nulls) = stats.null_count.filter(|_| is_counted && before.is_empty()) {
        add(
            format!("{value} IS NULL"),
            Expected::Exactly(nulls),
            format!("count {nulls} NULLs, and the file has another number"),
        );
    }
    if !range.contents.ordinary && before.is_empty() {
        add(
            format!("{value} IS NOT NULL"),
            Expected::Exactly(0),
            "count no values, and the file has some".to_owned(),
        );
    }
}

/// Covers the keys that mean the same to every writer.
fn partition_tests(table: &Table, partition: &Partition, tests: &mut Vec<Test>) {
    for (key, value) in table
        .partition_keys(partition.partitioning)
        .unwrap_or_default()
        .iter()
        .zip(&partition.values)
    {
        let column = table
            .columns
            .iter()
            .find(|column| column.id == key.column && column.former_types.is_empty());
        let Some(column) = column
            .filter(|column| key::has_bounds(column.ty) && column.ty != Type::TimestampTz && !column.ty.is_float())
        else {
            continue;
        };
        let Some(text) = value.as_ref().filter(|text| !text.contains('\0')) else {
            continue;
        };
        let ty = if key.transform == Transform::Identity {
            column.ty
        } else {
            Type::Int64
        };
        tests.push(Test {
            sql: format!(
                "({}) IS DISTINCT FROM TRY_CAST({} AS {})",
                key.transform.sql(&column.name),
                literal(text),
                ty.sql()
            ),
            expected: Expected::Exactly(0),
            problem: format!(
                "its partition value for {}({}) is {text}, and it has rows of another partition",
                key.transform, column.name
            ),
            remedy: "Correct the row in ducklake_file_partition_value",
        });
    }
}

/// Turns an error about the file into a problem.
fn unreadable(error: Error) -> Result<Vec<(String, &'static str)>> {
    match error.kind {
        ErrorKind::Interrupted | ErrorKind::Permission => Err(error),
        _ => Ok(vec![(format!("it cannot be read: {error}"), RESTORE_FILE)]),
    }
}

fn check_data_file(
    engine: &dyn RowReader,
    table: &Arc<Table>,
    part: &Part,
    file: &DataFile,
    tests: &[Test],
) -> Result<Vec<(String, &'static str)>> {
    let expressions: Vec<_> = tests
        .iter()
        .map(|test| test.sql.clone())
        .chain(["false".to_owned()])
        .collect();
    let (mut rows, mut passed) = (0, vec![0; tests.len()]);
    let read = PartRead {
        table: table.clone(),
        part: part.clone(),
        selection: Selection::new(Keep::All, Deletes::default(), file.lifetime),
        index: 0,
    };
    let outcome = engine.read_rows(
        read,
        &Projection {
            columns: &table.columns,
            expressions: &expressions,
            share: 1.0,
        },
        &mut |row| {
            rows += 1;
            passed
                .iter_mut()
                .zip(row)
                .for_each(|(count, cell)| *count += i64::from(matches!(cell, Value::Bool(true))));
            Ok(())
        },
    );
    if let Err(error) = outcome {
        return unreadable(error);
    }
    let fails = |(test, count): &(&Test, i64)| match test.expected {
        Expected::Exactly(expected) => *count != expected,
        Expected::AtLeastOne => *count == 0,
    };
    let mut problems: Vec<_> = tests
        .iter()
        .zip(passed)
        .filter(fails)
        .map(|(test, _)| (test.problem.clone(), test.remedy))
        .collect();
    if rows != file.record_count {
        problems.push((
            format!("it has {rows} rows, and its record_count is {}", file.record_count),
            REPAIR_CATALOG,
        ));
    }
    Ok(problems)
}

fn check_delete_file(
    engine: &dyn RowReader,
    table: &Table,
    data_file: &DataFile,
    file: &DeleteFile,
) -> Result<Vec<(String, &'static str)>> {
    match read_delete_files(engine, table, data_file.record_count, [file]) {
        Ok(deletes) if deletes.len() == file.count => Ok(Vec::new()),
        Ok(deletes) => Ok(vec![(
            format!(
                "it deletes {} rows, and its delete_count is {}",
                deletes.len(),
                file.count
            ),
            REPAIR_CATALOG,
        )]),
        Err(error) => unreadable(error),
    }
}

/// Returns each problem with its file's path, and passes over the files that are `known` to have one.
pub fn check_files(
    context: Context<'_>,
    table: &Arc<Table>,
    data: &TableData,
    object: &str,
    known: &[(String, Problem)],
) -> Result<Vec<(String, Problem)>> {
    let mut leaves = Vec::new();
    for column in &table.columns {
        find_leaves(
            Leaf {
                column,
                name: column.name.clone(),
                value: quote(&column.name),
                within: Default::default(),
            },
            &mut leaves,
        );
    }
    let known: std::collections::HashSet<_> = known.iter().map(|(path, _)| path).collect();
    let mut found = Vec::new();
    for segment in &data.segments {
        let mut tests: Vec<Vec<Test>> = segment.files.iter().map(|_| Vec::new()).collect();
        let ids = Condition::on(table.id).and(|_| {
            format!(
                "data_file_id IN ({})",
                id_list(segment.files.iter().map(|file| file.id))
            )
        });
        let columns: Vec<_> = leaves.iter().map(|leaf| leaf.column.id).collect();
        let (mut connection, mut batch) = (context.access().connect()?, Batch::default());
        query_file_stats(&connection, &mut batch, &ids, Some(&columns), |file, column, stats| {
            let slot = segment.files.binary_search_by_key(&file, |file| file.id).ok();
            if let Some((slot, leaf)) = slot.zip(leaves.iter().find(|leaf| leaf.column.id == column)) {
                statistics_tests(leaf, &segment.files[slot], &stats, &mut tests[slot]);
            }
        });
        connection.run(batch)?;
        for (file, tests) in segment.files.iter().zip(&mut tests) {
            file.partition
                .iter()
                .for_each(|partition| partition_tests(table, partition, tests));
        }
        let of_each = parallel::map(&Vec::from_iter(segment.files.iter().enumerate()), |(slot, file)| {
            let mut found = Vec::new();
            let mut check = |kind, stored: &StoredFile, check: &dyn Fn() -> Result<Vec<(String, &'static str)>>| {
                let path = stored.path.resolve(&table.directory);
                for (problem, remedy) in if known.contains(&path) { Vec::new() } else { check()? } {
                    found.push((
                        path.clone(),
                        Problem {
                            object: describe(kind, &path, object),
                            problem,
                            remedy,
                        },
                    ));
                }
                Ok::<_, Error>(())
            };
            check("data", &file.stored, &|| {
                check_data_file(
                    context.engine,
                    table,
                    &Part::Stored(segment.clone(), *slot),
                    file,
                    &tests[*slot],
                )
            })?;
            for deletes in file.delete_files() {
                check("delete", &deletes.stored, &|| {
                    check_delete_file(context.engine, table, file, deletes)
                })?;
            }
            Ok(found)
        })?;
        found.extend(of_each.into_iter().flatten());
    }
    Ok(found)
}

/// What is kept in the catalog itself.
pub fn check_inlined(
    engine: &dyn RowReader,
    table: &Arc<Table>,
    data: &TableData,
    object: &str,
    problems: &mut Vec<Problem>,
) -> Result<()> {
    let mut report = |problem: String| {
        problems.push(Problem {
            object: object.to_owned(),
            problem,
            remedy: REPAIR_CATALOG,
        })
    };
    for file in data.files() {
        for (position, _) in file
            .inlined_deletes()
            .iter()
            .filter(|(position, _)| !(0..file.record_count).contains(position))
        {
            report(format!(
                "an inlined deletion names position {position} of {}, which has {} rows",
                file.stored.path.text, file.record_count
            ));
        }
    }
    let mut seen = std::collections::HashSet::new();
    for run in &data.inlined {
        let selection = Selection::new(Keep::All, Deletes::default(), Lifetime::default());
        let read = PartRead {
            table: table.clone(),
            part: Part::Inlined(run.clone()),
            selection,
            index: 0,
        };
        if let Err(error) = read.numbers(engine, &[ROW_ID], &mut |_| Ok(())) {
            unreadable(error)?.into_iter().for_each(|(problem, _)| report(problem));
        }
        let live = run
            .history()
            .filter(|(_, deleted)| deleted.is_none())
            .map(|(index, _)| run.rows.row_ids[index]);
        live.filter(|id| !seen.insert(*id))
            .for_each(|id| report(format!("row id {id} has two current rows in {}", run.rows.table_name)));
    }
    Ok(())
}
