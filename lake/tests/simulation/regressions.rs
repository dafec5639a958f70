//! Faults that the simulation has found. They are spelt out, since a seed takes other steps once the code changes.

use std::sync::Arc;

use lake::prune::Comparison;
use lake::spec::{FormatVersion, Type};
use lake::{ErrorKind, Result};

use crate::attachment::{Attachment, Settings};
use crate::catalog::Catalog;
use crate::cell::{Cell, Row};
use crate::connection::Mode;
use crate::engine::Machine;
use crate::statement::{Command, ID, NewColumn, Reply, StagedFiles, Statement, Test};

const TABLE: &str = "t";

/// A lake whose snapshot 1 has created [`TABLE`], with one column.
fn new_lake(inlining_limit: u64) -> Attachment {
    let machine = Arc::new(Machine::new(0));
    let catalog = Arc::new(Catalog::new(machine.clone(), false));
    let settings = Settings {
        inlining_limit,
        deletion_vectors: false,
        cache_size: "1GB",
        file_size: "1GB",
        encrypts: false,
    };
    let lake = Attachment::new(&catalog, &machine, FormatVersion::V1_0, settings);
    let id = NewColumn {
        name: ID,
        ty: Type::Int64,
        default: Cell::Null,
    };
    autocommit(&lake, Command::Create(vec![id])).unwrap();
    lake
}

fn autocommit(lake: &Attachment, command: Command) -> Result<Reply> {
    let connection = lake.connect(Mode::Autocommit, false);
    let reply = connection.execute(&Statement::On(TABLE, command))?;
    connection.commit()?;
    Ok(reply)
}

fn rows(ids: &[i64]) -> Vec<Row> {
    ids.iter().map(|id| vec![Cell::Int(*id)]).collect()
}

#[test]
fn a_table_that_was_dropped_and_restored_refuses_the_staged_files_that_it_has() {
    let lake = new_lake(0);
    let Reply::Staged(tickets) = autocommit(&lake, Command::Stage(rows(&[1, 2]))).unwrap() else {
        panic!("staging returns tickets");
    };
    let add = Command::AddStaged(StagedFiles {
        tickets,
        rows: rows(&[1, 2]),
        written_at: 0,
    });
    autocommit(&lake, add.clone()).unwrap();
    autocommit(&lake, Command::Drop).unwrap();
    autocommit(&lake, Command::Restore(2)).unwrap();

    let error = autocommit(&lake, add).unwrap_err();
    assert_eq!(error.kind, ErrorKind::InvalidInput);
    assert!(error.message.contains("is in the lake already"), "{error}");
}

#[test]
fn a_flush_adds_no_delete_file_to_a_data_file_that_has_expired_meanwhile() {
    let lake = new_lake(2);
    let first_row = vec![Test::Compare(ID, Comparison::Equal, Cell::Int(1))];
    autocommit(&lake, Command::Insert(rows(&[1, 2, 3, 4]))).unwrap();
    autocommit(&lake, Command::Delete(first_row)).unwrap();
    autocommit(&lake, Command::Rewrite { threshold: 0.0 }).unwrap();

    let flusher = lake.connect(Mode::Explicit, false);
    flusher.execute(&Statement::On(TABLE, Command::Flush)).unwrap();
    let rival = lake.connect(Mode::Autocommit, false);
    rival.execute(&Statement::Expire([2, 3].into())).unwrap();

    flusher.commit().unwrap();
    lake.connect(Mode::Autocommit, false)
        .execute(&Statement::Verify)
        .unwrap();
}

#[test]
fn a_staged_file_is_added_once_even_if_its_transaction_updates_all_of_its_rows() {
    let lake = new_lake(0);
    let Reply::Staged(tickets) = autocommit(&lake, Command::Stage(rows(&[1]))).unwrap() else {
        panic!("staging returns tickets");
    };
    let add = Command::AddStaged(StagedFiles {
        tickets,
        rows: rows(&[1]),
        written_at: 0,
    });
    let update = Command::Update {
        filter: Vec::new(),
        column: ID,
        value: Cell::Int(1),
    };
    let loader = lake.connect(Mode::Explicit, false);
    for command in [add.clone(), update] {
        loader.execute(&Statement::On(TABLE, command)).unwrap();
    }
    loader.commit().unwrap();

    let error = autocommit(&lake, add).unwrap_err();
    assert!(error.message.contains("is in the lake already"), "{error}");
}

#[test]
fn a_statement_that_flushes_reads_each_row_once_after_a_rivals_flush() {
    let lake = new_lake(10);
    autocommit(&lake, Command::Insert(rows(&[1, 2]))).unwrap();
    let flusher = lake.connect(Mode::Autocommit, false);
    flusher.execute(&Statement::On(TABLE, Command::Flush)).unwrap();
    autocommit(&lake, Command::Flush).unwrap();

    let select = Command::Select {
        filter: Vec::new(),
        at: None,
    };
    let Reply::Selected(selected) = flusher.execute(&Statement::On(TABLE, select)).unwrap() else {
        panic!("a query returns rows");
    };
    assert_eq!(selected.rows.len(), 2);
}
