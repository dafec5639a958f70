//! What `lake::engine` promises, checked on both databases.

use std::error::Error as _;
use std::sync::{Arc, Barrier};
use std::thread;

use catalog_backends::postgres::ServerError;
use lake::engine::{Dialect, Step};
use lake::spec::Value;
use lake::{ErrorKind, error, values};

use crate::support::*;

macro_rules! on_both {
    ($($name:ident,)*) => {$(
        mod $name {
            #[test]
            fn sqlite() {
                super::$name(&super::Scratch::sqlite());
            }

            #[test]
            fn postgres() {
                super::$name(&super::Scratch::postgres());
            }
        }
    )*};
}

on_both! {
    parameters_bind_by_number,
    values_come_back_unchanged,
    a_test_for_ids_selects_exactly_those,
    rows_carry_the_index_of_their_step,
    large_batches_go_both_ways_at_once,
    a_failed_step_stops_the_batch,
    a_statement_that_cannot_be_sent_stops_the_batch,
    dropping_a_session_rolls_back,
    errors_have_kinds,
    errors_keep_their_cause_without_the_values_of_rows,
    the_error_of_a_sink_is_returned,
    read_only_refuses_writes,
    the_step_and_not_its_text_says_whether_it_writes,
    a_reader_sees_one_state_and_does_not_wait,
    writers_take_turns_while_holding_a_second_session,
    a_wait_for_the_lock_can_be_interrupted,
    an_endless_statement_can_be_interrupted,
    statements_survive_a_table_being_replaced,
    a_batch_may_have_more_statements_than_the_cache,
}

fn row(key: i64) -> Step {
    insert("t", vec![values![key, "v"]])
}

fn parameters_bind_by_number(scratch: &Scratch) {
    let query = Step::Query("SELECT $3, $1, $3 + 1".into(), values!["a", "unused", 5]);
    assert_eq!(run(&scratch.open(), &[query]).unwrap(), [values![5, "a", 6]]);
}

fn values_come_back_unchanged(scratch: &Scratch) {
    let database = scratch.open();
    let is_sqlite = database.dialect() == Dialect::Sqlite;
    let texts = ["", " ", "NULL", r#"a"b\c'd,(e){f}\"#, "\n\té😀", r"\x00"];
    let mut rows: Rows = texts
        .iter()
        .map(|text| values![i64::MIN, *text, Value::Bytes(text.as_bytes().into()), true])
        .collect();
    rows.push(values![i64::MAX, "x", Value::Bytes((0..=255).collect()), false]);
    rows.push(vec![Value::Null; 4]);
    let bound = rows
        .iter()
        .map(|row| Step::Write(r#"INSERT INTO "a ""b" VALUES ($1, $2, $3, $4)"#.into(), row.clone()));
    let mut steps = vec![
        statement(r#"CREATE TABLE "a ""b" (i BIGINT, s VARCHAR, b BYTEA, f BOOLEAN)"#),
        insert("a \"b", rows.clone()),
    ];
    steps.extend(bound);
    write(&database, &steps).unwrap();
    for cell in rows.iter_mut().flatten() {
        if let (Value::Bool(flag), true) = (&cell, is_sqlite) {
            *cell = Value::Int(i64::from(*flag));
        }
    }
    let query = select(&format!(r#"SELECT * FROM {}"a ""b""#, database.prefix()));
    assert_eq!(run(&database, &[query]).unwrap(), [rows.clone(), rows].concat());
}

fn rows_carry_the_index_of_their_step(scratch: &Scratch) {
    let mut seen = Vec::new();
    let steps = [
        select("SELECT 1"),
        Step::BeginWrite,
        row(7),
        insert("t", Vec::new()),
        select("SELECT k FROM t"),
        Step::Commit,
    ];
    let mut sink = |step, row: &mut [Value]| {
        seen.push((step, row.to_vec()));
        Ok(())
    };
    scratch.open().session(NEVER).unwrap().run(&steps, &mut sink).unwrap();
    assert_eq!(seen, [(0, values![1]), (4, values![7])]);
}

fn large_batches_go_both_ways_at_once(scratch: &Scratch) {
    let database = scratch.open();
    let rows = |start| {
        (start..start + 100_000)
            .map(|key| values![key, "x".repeat(100)])
            .collect()
    };
    let steps = [
        insert("t", rows(0)),
        select("SELECT * FROM t"),
        insert("t", rows(100_000)),
    ];
    assert_eq!(write(&database, &steps).unwrap().len(), 100_000);
    assert_eq!(number(&database, "SELECT count(*) FROM t"), 200_000);
}

fn a_failed_step_stops_the_batch(scratch: &Scratch) {
    let database = scratch.open();
    let steps = [
        Step::BeginWrite,
        row(1),
        row(1),
        Step::Commit,
        row(2),
        select("SELECT count(*) FROM t"),
    ];
    assert_eq!(kind(run(&database, &steps)), Some(ErrorKind::Contended));
    assert_eq!(number(&database, "SELECT count(*) FROM t"), 0);
}

fn a_statement_that_cannot_be_sent_stops_the_batch(scratch: &Scratch) {
    let database = scratch.open();
    let native = Step::Query("SELECT $1".into(), vec![Value::Native(Arc::new(()))]);
    assert!(write(&database, &[row(1), native, row(2)]).is_err());
    assert_eq!(number(&database, "SELECT count(*) FROM t"), 0);
}

fn dropping_a_session_rolls_back(scratch: &Scratch) {
    let database = scratch.open();
    run(&database, &[row(1), Step::BeginWrite, row(2)]).unwrap();
    write(&scratch.open(), &[row(3)]).unwrap();
    assert_eq!(
        run(&database, &[select("SELECT k FROM t ORDER BY k")]).unwrap(),
        [values![1], values![3]]
    );
}

fn errors_have_kinds(scratch: &Scratch) {
    let database = scratch.open();
    assert_eq!(
        kind(run(&database, &[select("SELECT * FROM absent")])),
        Some(ErrorKind::MissingTable)
    );
    assert_eq!(
        kind(write(&database, &[insert("absent", vec![values![1]])])),
        Some(ErrorKind::MissingTable)
    );
    assert_eq!(
        kind(write(&database, &[statement("CREATE TABLE t (k BIGINT)")])),
        Some(ErrorKind::Contended)
    );
    assert_eq!(
        kind(run(&database, &[select("SELECT \"absent\" FROM t")])),
        Some(ErrorKind::Io)
    );
    assert_eq!(
        kind(run(&database, &[Step::BeginRead, row(1)])),
        Some(ErrorKind::Permission)
    );
    assert_eq!(
        kind(write(&database, &[insert("t", vec![values![1]])])),
        Some(ErrorKind::Io)
    );
}

fn errors_keep_their_cause_without_the_values_of_rows(scratch: &Scratch) {
    let database = scratch.open();
    let error = write(&database, &[row(987_654), row(987_654)]).unwrap_err();
    let cause = error.source().unwrap();
    if database.dialect() == Dialect::Sqlite {
        let code = cause.downcast_ref::<rusqlite::Error>().unwrap().sqlite_error_code();
        assert_eq!(code, Some(rusqlite::ErrorCode::ConstraintViolation));
    } else {
        assert_eq!(cause.downcast_ref::<ServerError>().unwrap().code, "23505");
    }
    assert!(!all_text(&error).contains("987654"));
}

fn the_error_of_a_sink_is_returned(scratch: &Scratch) {
    let database = scratch.open();
    let steps = [Step::BeginRead, select("SELECT 1 UNION SELECT 2"), Step::Commit];
    let outcome = database
        .session(NEVER)
        .unwrap()
        .run(&steps, &mut |_, _| Err(error!(Damaged, "bad row")));
    assert_eq!(kind(outcome), Some(ErrorKind::Damaged));
    assert_eq!(number(&database, "SELECT 3"), 3);
}

fn read_only_refuses_writes(scratch: &Scratch) {
    let database = scratch.open_with(read_only());
    for step in [Step::BeginWrite, row(1), statement("CREATE INDEX i ON t (v)")] {
        assert_eq!(kind(run(&database, &[step])), Some(ErrorKind::Permission));
    }
    assert_eq!(number(&database, "SELECT count(*) FROM t"), 0);
}

fn the_step_and_not_its_text_says_whether_it_writes(scratch: &Scratch) {
    let database = scratch.open_with(read_only());
    let text = "WITH words AS (SELECT 'delete' AS word) SELECT word FROM words";
    assert_eq!(run(&database, &[select(text)]).unwrap(), [values!["delete"]]);
    assert_eq!(
        kind(run(&database, &[statement("SELECT 1")])),
        Some(ErrorKind::Permission)
    );
}

fn a_reader_sees_one_state_and_does_not_wait(scratch: &Scratch) {
    let database = scratch.open();
    let count = select("SELECT count(*) FROM t");
    let (mut writer, mut reader) = (database.session(NEVER).unwrap(), database.session(NEVER).unwrap());
    collect(&mut *writer, &[Step::BeginWrite, row(1)]).unwrap();
    assert_eq!(
        collect(&mut *reader, &[Step::BeginRead, count.clone()]).unwrap(),
        [values![0]]
    );
    collect(&mut *writer, &[Step::Commit]).unwrap();
    assert_eq!(
        collect(&mut *reader, &[count.clone(), Step::Commit, count]).unwrap(),
        [values![0], values![1]]
    );
}

fn writers_take_turns_while_holding_a_second_session(scratch: &Scratch) {
    let databases = [scratch.open(), scratch.open()];
    let start = Barrier::new(24);
    thread::scope(|scope| {
        for database in databases.iter().cycle().take(24) {
            scope.spawn(|| {
                start.wait();
                for _ in 0..10 {
                    let (mut outer, mut writer) = (database.session(NEVER).unwrap(), database.session(NEVER).unwrap());
                    collect(&mut *outer, &[Step::BeginRead, select("SELECT 1")]).unwrap();
                    number(database, "SELECT 1");
                    let count =
                        collect(&mut *writer, &[Step::BeginWrite, select("SELECT count(*), 'v' FROM t")]).unwrap();
                    collect(&mut *writer, &[insert("t", count), Step::Commit]).unwrap();
                }
            });
        }
    });
    assert_eq!(number(&databases[0], "SELECT max(k) FROM t"), 239);
}

fn a_wait_for_the_lock_can_be_interrupted(scratch: &Scratch) {
    let (holding, other) = (scratch.open(), scratch.open());
    let mut holder = holding.session(NEVER).unwrap();
    collect(&mut *holder, &[Step::BeginWrite]).unwrap();
    for database in [&holding, &other] {
        let interrupt = after_polls();
        let outcome = collect(
            &mut *database.session(&interrupt).unwrap(),
            &[Step::BeginWrite, row(1), Step::Commit],
        );
        assert_eq!(kind(outcome), Some(ErrorKind::Interrupted));
    }
    drop(holder);
    write(&other, &[row(1)]).unwrap();
}

fn an_endless_statement_can_be_interrupted(scratch: &Scratch) {
    let (database, interrupt) = (scratch.open(), after_polls());
    let endless = select("WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n FROM r) SELECT count(*) FROM r");
    assert_eq!(
        kind(collect(&mut *database.session(&interrupt).unwrap(), &[endless])),
        Some(ErrorKind::Interrupted)
    );
    assert_eq!(number(&database, "SELECT 1"), 1);
}

fn statements_survive_a_table_being_replaced(scratch: &Scratch) {
    let (database, other) = (scratch.open(), scratch.open());
    let all = [select("SELECT * FROM t")];
    write(&database, &[row(1), all[0].clone(), all[0].clone()]).unwrap();
    write(
        &other,
        &[
            statement("DROP TABLE t"),
            statement("CREATE TABLE t (k VARCHAR, v BIGINT, w BIGINT)"),
        ],
    )
    .unwrap();
    write(&database, &[insert("t", vec![values!["a", 2, 3]])]).unwrap();
    assert_eq!(run(&database, &all).unwrap(), [values!["a", 2, 3]]);

    let read = select("SELECT * FROM u");
    run(
        &database,
        &[Step::BeginWrite, statement("CREATE TABLE u (k BIGINT)"), read.clone()],
    )
    .unwrap();
    write(
        &other,
        &[statement("CREATE TABLE u (k VARCHAR)"), insert("u", vec![values!["b"]])],
    )
    .unwrap();
    let rows = run(&database, &[Step::BeginRead, select("SELECT 1"), read, Step::Commit]).unwrap();
    assert_eq!(rows, [values![1], values!["b"]]);
}

fn a_batch_may_have_more_statements_than_the_cache(scratch: &Scratch) {
    let database = scratch.open();
    let steps: Vec<_> = (0..1200)
        .map(|count| select(&format!("SELECT {}", count % 600)))
        .collect();
    let expected: Rows = (0..1200).map(|count| values![count % 600]).collect();
    assert_eq!(run(&database, &steps).unwrap(), expected);
    assert_eq!(run(&database, &steps).unwrap(), expected);
    if database.dialect() == Dialect::Postgres {
        let twice: Vec<_> = steps.iter().flat_map(|step| [step.clone(), step.clone()]).collect();
        run(&database, &twice).unwrap();
        assert!((1..300).contains(&number(&database, "SELECT count(*) FROM pg_prepared_statements")));
    }
}

fn a_test_for_ids_selects_exactly_those(scratch: &Scratch) {
    let database = scratch.open();
    let all = "WITH RECURSIVE n(id) AS (SELECT 0 UNION ALL SELECT id + 1 FROM n WHERE id < 99) SELECT id FROM n";
    // From one long range to many short ones, and from all ids to none.
    for (period, width) in [(100, 100), (100, 3), (40, 39), (13, 12), (11, 10), (2, 1), (1, 0)] {
        let ids = || (0..100_i64).filter(|id| id % period < width);
        let test = lake::among("id", ids().rev().chain(ids().take(1)));
        let expected: Rows = ids().map(|id| values![id]).collect();
        assert_eq!(
            run(&database, &[select(&format!("{all} WHERE {test} ORDER BY id"))]).unwrap(),
            expected,
            "{test}"
        );
    }
}
