//! PostgreSQL's types and session settings.

use std::thread;
use std::time::Duration;

use catalog_backends::{Options, postgres};
use lake::engine::Step;
use lake::spec::Value;
use lake::{ErrorKind, values};

use crate::support::*;

const ODD_SETTINGS: &str = "options='-c DateStyle=German -c IntervalStyle=sql_standard -c TimeZone=Asia/Tokyo \
    -c extra_float_digits=-5 -c bytea_output=escape -c synchronous_commit=off'";

/// A column type, a value as DuckDB writes it, and the text that comes back, which DuckDB reads as the same value.
const FORMS: [(&str, &str, &str); 27] = [
    (
        "uuid",
        "0198c0de-0000-7000-8000-00000000abcd",
        "0198c0de-0000-7000-8000-00000000abcd",
    ),
    (
        "timestamptz",
        "2026-01-05 11:41:31.193152+01",
        "2026-01-05 10:41:31.193152+00",
    ),
    (
        "timestamptz",
        "0044-03-15 (BC) 10:00:00+00",
        "0044-03-15 (BC) 10:00:00+00",
    ),
    (
        "numeric(38,3)",
        "-12345678901234567890123456789012345.5",
        "-12345678901234567890123456789012345.500",
    ),
    ("timestamptz", "-infinity", "-infinity"),
    ("timestamp", "1999-12-31 23:59:59.5", "1999-12-31 23:59:59.5"),
    ("date", "1969-12-31", "1969-12-31"),
    ("date", "infinity", "infinity"),
    ("numeric(9,9)", "0.00000001", "0.000000010"),
    ("numeric(5,2)", "0", "0.00"),
    ("numeric", "100000000", "100000000"),
    ("numeric", "-10001.0001", "-10001.0001"),
    ("timetz", "00:00:00-08", "00:00:00-08"),
    ("timetz", "10:00:10+00:00:10", "10:00:10+00:00:10"),
    ("timetz", "10:00:00+00", "10:00:00+00"),
    ("jsonb", "[1]", "[1]"),
    ("real", "3.4028235e+38", "3.4028235e+38"),
    ("real", "NaN", "nan"),
    ("double precision", "0.30000000000000004", "0.30000000000000004"),
    ("double precision", "-Infinity", "-inf"),
    ("time", "24:00:00", "24:00:00"),
    ("timetz", "10:00:00.5+05:30:15", "10:00:00.5+05:30:15"),
    (
        "interval",
        "-1 year -2 months +3 days -00:00:01.5",
        "-1 years -2 months 3 days -00:00:01.5",
    ),
    ("interval", "-3 days +04:05:06", "-3 days 04:05:06"),
    (
        "interval",
        "1 day -2000000000:01:02.5",
        "1 days -7200000000062500000 microseconds",
    ),
    ("interval", "00:00:00", "00:00:00"),
    ("varchar", "+1 BC", "+1 BC"),
];

#[test]
fn text_takes_the_type_of_its_column_whatever_the_settings() {
    let scratch = Scratch::postgres();
    let database = scratch.connect(ODD_SETTINGS, Options::default());
    let table = format!("{}typed", database.prefix());
    for (column_type, written, returned) in FORMS {
        let steps = [
            Step::BeginWrite,
            statement(&format!("CREATE TABLE {table} (c {column_type})")),
            insert("typed", vec![values![written]]),
            Step::Write(format!("INSERT INTO {table} VALUES ($1)"), values![written]),
            Step::Query(format!("SELECT c FROM {table} WHERE c = $1"), values![written]),
        ];
        // The third round runs prepared statements.
        let database = &scratch.connect(ODD_SETTINGS, Options::default());
        for _ in 0..3 {
            assert_eq!(
                run(database, &steps).unwrap(),
                [values![returned], values![returned]],
                "{column_type}"
            );
        }
    }
    let others = select("SELECT 'a'::bytea, current_setting('synchronous_commit')");
    assert_eq!(
        write(&database, &[others]).unwrap(),
        [values![Value::Bytes(b"a".into()), "on"]]
    );
}

#[test]
fn a_statement_timeout_spares_only_the_wait_for_the_lock() {
    let scratch = Scratch::postgres();
    let holding = scratch.open();
    let impatient = scratch.connect(
        "options='-c statement_timeout=500' application_name=impatient",
        Options::default(),
    );
    let mut holder = holding.session(NEVER).unwrap();
    collect(&mut *holder, &[Step::BeginWrite]).unwrap();
    thread::scope(|scope| {
        let waiter = scope.spawn(|| write(&impatient, &[select("SHOW statement_timeout")]));
        let is_overdue = "SELECT count(*) FROM pg_stat_activity
            WHERE application_name = 'impatient' AND wait_event = 'advisory' AND query_start < now() - interval '0.7 s'";
        while !waiter.is_finished() && number(&holding, is_overdue) == 0 {
            thread::sleep(Duration::from_millis(20));
        }
        drop(holder);
        assert_eq!(waiter.join().unwrap().unwrap(), [values!["500ms"]]);
    });
}

#[test]
fn integers_fit_columns_of_any_width() {
    let steps = [
        statement("CREATE TABLE n (a smallint, b integer, c numeric)"),
        insert("n", vec![values![1, 2, 3]]),
        Step::Write("INSERT INTO n VALUES ($1, $2, $3)".into(), values![1, 2, 3]),
        Step::Query(
            "SELECT DISTINCT * FROM n WHERE a < $1 LIMIT $2".into(),
            values![i64::MAX, 5],
        ),
    ];
    assert_eq!(
        write(&Scratch::postgres().open(), &steps).unwrap(),
        [values![1, 2, "3"]]
    );
}

#[test]
fn an_insert_follows_a_change_of_column_types() {
    let scratch = Scratch::postgres();
    let (database, other) = (scratch.open(), scratch.open());
    for (column_type, returned) in [("real", "0.12345679"), ("double precision", "0.123456789")] {
        write(
            &other,
            &[
                statement("DROP TABLE t"),
                statement(&format!("CREATE TABLE t (c {column_type})")),
            ],
        )
        .unwrap();
        for _ in 0..3 {
            write(&database, &[insert("t", vec![values!["0.123456789"]])]).unwrap();
        }
        assert_eq!(
            run(&other, &[select("SELECT DISTINCT c FROM t")]).unwrap(),
            [values![returned]]
        );
    }
}

#[test]
fn the_schema_defaults_to_public_and_need_not_exist() {
    let server = format!("host={} port={}", variable("PGHOST"), variable("PGPORT"));
    assert_eq!(open_postgres(&server).unwrap().prefix(), "\"public\".");
    let database = postgres::open(&server, &parameters(&[("schema", "absent")]), NEVER).unwrap();
    assert_eq!(
        kind(write(&database, &[insert("t", vec![values![1]])])),
        Some(ErrorKind::MissingTable)
    );
    let error = postgres::open(&server, &parameters(&[("journal_mode", "wal")]), NEVER)
        .err()
        .unwrap();
    assert!(error.message.contains("journal_mode"));
}

#[test]
fn lakes_in_different_schemas_have_different_locks() {
    let (first, second) = (Scratch::postgres().open(), Scratch::postgres().open());
    let mut holder = first.session(NEVER).unwrap();
    let timeout = collect(
        &mut *holder,
        &[Step::BeginWrite, select("SHOW idle_in_transaction_session_timeout")],
    )
    .unwrap();
    assert_eq!(timeout, [values!["5min"]]);
    write(&second, &[]).unwrap();
}
