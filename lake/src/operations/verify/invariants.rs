//! Reports the catalog's rows that contradict each other, and its tables that are missing.

use super::findings::{Fault, Findings, Problem, REPAIR_CATALOG};
use crate::catalog::invariants::{self, Breach};
use crate::catalog::rows::format_tables;
use crate::state::Access;
use crate::{ErrorKind, Result};

const RAISE_COUNTER: &str = "Raise the counter in the catalog before the next commit";
const REMOVE_ROW: &str = "Delete the row from the catalog, or restore what it belongs to from a backup";
const RENAME_ONE: &str = "Correct one's name in the catalog";
const APPLY_DELETES: &str = "Rewrite the table's files with optimize, which applies their deletions";

pub(super) fn check(access: Access<'_>, findings: &mut Findings) -> Result<()> {
    for table in format_tables(access.lake.version) {
        if !access.connect()?.has(table)? {
            let object = format!("catalog table {}", table.name);
            findings.report(&object, "it does not exist", "Restore the catalog from a backup");
        }
    }
    for invariant in invariants::all(&*access.lake.database, access.lake.version) {
        // Each has a connection of its own, since a failure spoils one.
        match invariant.breaches(&mut access.connect()?) {
            Ok(breaches) => findings.of_catalog.extend(breaches.into_iter().map(describe)),
            Err(error) if error.kind == ErrorKind::MissingTable => {}
            Err(error) => return Err(error),
        }
    }
    let unreadable = invariants::unreadable_snapshots(&mut access.connect()?);
    let unreadable = findings.unless_damaged("the snapshots", unreadable)?;
    for snapshot in unreadable.unwrap_or_default() {
        let object = format!("snapshot {}", snapshot.id);
        findings.report(&object, &snapshot.error.message, REPAIR_CATALOG);
    }
    Ok(())
}

fn describe(breach: Breach) -> Problem {
    let data_file = |path: &str, table: &str| format!("data file {path} of table {table}");
    match breach {
        Breach::ImpossibleLifetime {
            catalog_table,
            id_column,
            id,
            begin,
            end,
        } => {
            let problem = format!("it lasts from snapshot {begin} to {end}, which cannot be");
            Fault::new(problem, REPAIR_CATALOG).of(format!("row of ducklake_{catalog_table} with {id_column} {id}"))
        }
        Breach::IdTaken {
            counter,
            id_column,
            snapshot,
            next_id,
            highest_id,
        } => {
            let problem = format!("its {counter} is {next_id}, and {id_column} {highest_id} is taken");
            Fault::new(problem, RAISE_COUNTER).of(format!("snapshot {snapshot}"))
        }
        Breach::MissingOwner {
            catalog_table,
            owner,
            owner_id,
        } => {
            let problem = format!("ducklake_{owner} has no row that it belongs to");
            Fault::new(problem, REMOVE_ROW).of(format!("row of ducklake_{catalog_table} with {owner}_id {owner_id}"))
        }
        Breach::SnapshotWithoutLog { snapshot } => {
            let problem = "it has no row in ducklake_snapshot_changes";
            Fault::new(problem, REPAIR_CATALOG).of(format!("snapshot {snapshot}"))
        }
        Breach::CounterFell { snapshot } => {
            let problem = "its schema_version or one of its counters is missing, or below that of the snapshot before";
            Fault::new(problem, RAISE_COUNTER).of(format!("snapshot {snapshot}"))
        }
        Breach::SeveralCurrentRows { table, count } => {
            let problem = format!("it has {count} current rows in ducklake_table");
            Fault::new(problem, REPAIR_CATALOG).of(format!("table {table}"))
        }
        Breach::SharedName { name, count } => {
            let problem = format!("{count} of them in one schema have this name");
            Fault::new(problem, RENAME_ONE).of(format!("table or view {name}"))
        }
        Breach::ViewWithoutSchema { view } => Fault::new("its schema is gone", REMOVE_ROW).of(format!("view {view}")),
        Breach::SchemaWithoutParent { schema } => {
            let problem = "a schema above it is gone, or lies inside itself";
            Fault::new(problem, REPAIR_CATALOG).of(format!("schema {schema}"))
        }
        Breach::SharedSchemaName { name, count } => {
            let problem = format!("{count} of them in one place have this name");
            Fault::new(problem, REPAIR_CATALOG).of(format!("schema {name}"))
        }
        Breach::WrongNumberOfTotals { table, count } => {
            let problem = format!("it has rows, and {count} rows in ducklake_table_stats");
            Fault::new(problem, REPAIR_CATALOG).of(format!("table {table}"))
        }
        Breach::RowIdTaken {
            table,
            next_row_id,
            taken_below,
        } => {
            let problem = format!("its next_row_id is {next_row_id}, and the ids below {taken_below} are taken");
            Fault::new(problem, RAISE_COUNTER).of(format!("table {table}"))
        }
        Breach::SharedRowIds {
            path,
            table,
            row_id_start,
        } => {
            let problem = format!("its row ids from {row_id_start} on are also those of another file");
            Fault::new(problem, REPAIR_CATALOG).of(data_file(&path, &table))
        }
        Breach::NegativeRecordCount {
            path,
            table,
            record_count,
        } => {
            let problem = format!("its record_count is {record_count}");
            Fault::new(problem, REPAIR_CATALOG).of(data_file(&path, &table))
        }
        Breach::SeveralDeleteFiles { path, table, count } => {
            let problem = format!("it has {count} current delete files");
            Fault::new(problem, APPLY_DELETES).of(data_file(&path, &table))
        }
        Breach::DeleteFileMisfit {
            path,
            delete_count,
            table_id,
            record_count,
            data_file_table_id,
        } => {
            let problem = format!(
                "it deletes {delete_count} rows of table {table_id}, and its data file has {record_count} rows of \
                 table {data_file_table_id}"
            );
            Fault::new(problem, REPAIR_CATALOG).of(format!("delete file {path}"))
        }
        Breach::WrongNumberOfPartitionValues {
            path,
            table,
            values,
            keys,
        } => {
            let problem = format!("it has {values} partition values, and its partitioning has {keys} keys");
            Fault::new(problem, REPAIR_CATALOG).of(data_file(&path, &table))
        }
    }
}
