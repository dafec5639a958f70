//! Reads files, and compares them with what queries take from the catalog on trust.

use std::collections::HashSet;
use std::sync::Arc;

use super::findings::{Fault, FileProblem, Findings, REPAIR_CATALOG, describe_file};
use super::row_tests::{Field, RowTest, leaf_fields, partition_tests};
use crate::Result;
use crate::catalog::Batch;
use crate::catalog::condition::Condition;
use crate::catalog::file_stats::{self, Columns};
use crate::catalog::locations::FileKind;
use crate::engine::parallel;
use crate::scan::{Keep, Part, PartRead, Projection, RowReader, Selection, read_delete_files};
use crate::spec::{DataFile, DeleteFile, Deletes, Table, Value};
use crate::state::{Access, Segment, TableData};
use crate::transaction::Context;

/// Reads the table's data files and delete files, except those that are known to have a problem.
pub(super) fn check(
    context: Context<'_>,
    table: &Arc<Table>,
    data: &TableData,
    object: &str,
    findings: &mut Findings,
) -> Result<()> {
    if let Err(cause) = context.require_engine_types(table, &table.columns) {
        context
            .engine
            .warn(&format!("verify does not read a table's files: {cause}"));
        return Ok(());
    }
    let leaves = leaf_fields(table);
    let checker = Checker {
        engine: context.engine,
        table,
        object,
        skipped: findings.of_files.iter().map(|found| found.path.as_str()).collect(),
    };
    let mut problems = Vec::new();
    for segment in &data.segments {
        let tests = tests_by_slot(context.access(), table, &leaves, segment)?;
        let slots: Vec<usize> = (0..segment.files.len()).collect();
        let of_each = parallel::map(&slots, |slot| checker.check_slot(segment, *slot, &tests[*slot]))?;
        problems.extend(of_each.into_iter().flatten());
    }
    findings.of_files.extend(problems);
    Ok(())
}

fn tests_by_slot(
    access: Access<'_>,
    table: &Table,
    leaves: &[Field<'_>],
    segment: &Segment,
) -> Result<Vec<Vec<RowTest>>> {
    let mut tests = Vec::new();
    for file in &segment.files {
        tests.push(match &file.partition {
            Some(partition) => partition_tests(table, partition),
            None => Vec::new(),
        });
    }
    let files = Condition::of_files(table.id, segment.files.iter().map(|file| file.id));
    let columns: Vec<_> = leaves.iter().map(|leaf| leaf.column.id).collect();
    let mut connection = access.connect()?;
    let mut batch = Batch::default();
    file_stats::query(&connection, &mut batch, &files, Columns::Only(&columns), |row| {
        let slot = segment.files.binary_search_by_key(&row.file, |file| file.id);
        let leaf = leaves.iter().find(|leaf| leaf.column.id == row.column);
        if let (Ok(slot), Some(leaf)) = (slot, leaf) {
            tests[slot].extend(leaf.statistics_tests(&segment.files[slot], &row.stats));
        }
    });
    connection.run(batch)?;
    Ok(tests)
}

struct Checker<'a> {
    engine: &'a dyn RowReader,
    table: &'a Arc<Table>,
    /// What the table is to the user.
    object: &'a str,
    /// The paths that are not read.
    skipped: HashSet<&'a str>,
}

impl Checker<'_> {
    /// Checks one data file, and its delete files.
    fn check_slot(&self, segment: &Arc<Segment>, slot: usize, tests: &[RowTest]) -> Result<Vec<FileProblem>> {
        let file = &segment.files[slot];
        let mut problems = Vec::new();
        let mut report = |kind, path: &str, fault: Fault| {
            problems.push(FileProblem {
                path: path.to_owned(),
                problem: fault.of(describe_file(kind, path, self.object)),
            });
        };
        let path = file.stored.path.resolve(&self.table.directory);
        if !self.skipped.contains(path.as_str()) {
            for fault in self.check_data_file(Part::Stored(segment.clone(), slot), file, tests)? {
                report(FileKind::Data, &path, fault);
            }
        }
        for delete_file in file.delete_files() {
            let path = delete_file.stored.path.resolve(&self.table.directory);
            if !self.skipped.contains(path.as_str())
                && let Some(fault) = self.check_delete_file(file, delete_file)?
            {
                report(FileKind::Delete, &path, fault);
            }
        }
        Ok(problems)
    }

    fn check_data_file(&self, part: Part, file: &DataFile, tests: &[RowTest]) -> Result<Vec<Fault>> {
        let mut expressions: Vec<_> = tests.iter().map(|test| test.sql.clone()).collect();
        // Rows are counted even if there is no test.
        expressions.push("false".to_owned());
        let projection = Projection {
            columns: &self.table.columns,
            expressions: &expressions,
            share: 1.0,
        };
        let read = PartRead {
            table: self.table.clone(),
            part,
            selection: Selection::new(Keep::All, Deletes::default(), file.lifetime),
            index: 0,
        };
        let mut rows = 0;
        let mut passed = vec![0; tests.len()];
        let outcome = self.engine.read_rows(read, &projection, &mut |results| {
            rows += 1;
            for (count, result) in passed.iter_mut().zip(results) {
                *count += i64::from(matches!(result, Value::Bool(true)));
            }
            Ok(())
        });
        if let Err(error) = outcome {
            return Ok(vec![Fault::unreadable(error)?]);
        }
        let mut faults = Vec::new();
        for (test, passed) in tests.iter().zip(passed) {
            if !test.expected.is_met_by(passed) {
                faults.push(test.fault.clone());
            }
        }
        if rows != file.record_count {
            let problem = format!("it has {rows} rows, and its record_count is {}", file.record_count);
            faults.push(Fault::new(problem, REPAIR_CATALOG));
        }
        Ok(faults)
    }

    fn check_delete_file(&self, data_file: &DataFile, file: &DeleteFile) -> Result<Option<Fault>> {
        let deleted = match read_delete_files(self.engine, self.table, data_file.record_count, [file]) {
            Ok(deletes) => deletes.len(),
            Err(error) => return Fault::unreadable(error).map(Some),
        };
        if deleted == file.count {
            return Ok(None);
        }
        let problem = format!("it deletes {deleted} rows, and its delete_count is {}", file.count);
        Ok(Some(Fault::new(problem, REPAIR_CATALOG)))
    }
}
