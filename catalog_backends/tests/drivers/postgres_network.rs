//! Round trips, broken connections and restarts.

use std::net::TcpListener;
use std::thread;

use catalog_backends::{Options, postgres};
use lake::engine::Step;
use lake::{ErrorKind, values};

use crate::proxy::Proxy;
use crate::server::Server;
use crate::support::*;

const COUNT: &str = "SELECT count(*) FROM t";

#[test]
fn a_batch_is_one_round_trip_from_its_first_use() {
    let proxy = Proxy::start();
    let database = Scratch::postgres().connect(&proxy.keywords(), Options::default());
    proxy.take_round_trips();
    for key in 0..3 {
        let update = Step::Write("UPDATE t SET v = $1 WHERE k = $2".into(), values!["w", key]);
        let mut session = database.session(NEVER).unwrap();
        for batch in [
            vec![select(COUNT), select(COUNT)],
            vec![Step::BeginWrite, select(COUNT)],
            vec![
                insert("t", vec![values![key, "v"]]),
                update,
                select(COUNT),
                Step::Commit,
            ],
        ] {
            collect(&mut *session, &batch).unwrap();
            assert_eq!(proxy.take_round_trips(), 1);
        }
    }
}

#[test]
fn only_harmless_batches_are_repeated_after_a_lost_reply() {
    let proxy = Proxy::start();
    let database = Scratch::postgres().connect(&proxy.keywords(), Options::default());
    let mut session = database.session(NEVER).unwrap();
    collect(&mut *session, &[Step::BeginWrite]).unwrap();
    proxy.lose_next_reply();
    let outcome = collect(&mut *session, &[insert("t", vec![values![1, "v"]]), Step::Commit]);
    assert_eq!(kind(outcome), Some(ErrorKind::Disconnected));
    drop(session);
    assert_eq!(write(&database, &[select(COUNT)]).unwrap(), [values![1]]);

    proxy.lose_next_reply();
    let mut session = database.session(NEVER).unwrap();
    assert_eq!(
        collect(&mut *session, &[Step::BeginWrite, select(COUNT)]).unwrap(),
        [values![1]]
    );
    proxy.lose_next_reply();
    assert_eq!(
        kind(collect(&mut *session, &[select(COUNT)])),
        Some(ErrorKind::Disconnected)
    );
}

#[test]
fn no_write_is_sent_before_its_transaction_has_begun() {
    let proxy = Proxy::start();
    let database = Scratch::postgres().connect(&proxy.keywords(), Options::default());
    proxy.lose_next_reply();
    assert_eq!(
        kind(write(&database, &[insert("t", vec![values![1, "v"]])])),
        Some(ErrorKind::Disconnected)
    );
    assert_eq!(write(&database, &[select(COUNT)]).unwrap(), [values![0]]);
}

#[test]
fn a_restart_is_ridden_out() {
    let server = Server::new();
    server.start("");
    let database = open_postgres(&server.keywords("")).unwrap();
    write(&database, &[statement("CREATE TABLE t (k BIGINT)")]).unwrap();
    assert!(server.stop());
    let interrupt = after_polls();
    assert_eq!(
        kind(collect(&mut *database.session(&interrupt).unwrap(), &[select(COUNT)])),
        Some(ErrorKind::Interrupted)
    );
    thread::scope(|scope| {
        scope.spawn(|| server.start(""));
        write(&database, &[insert("t", vec![values![1]])]).unwrap();
    });
    assert!(server.stop());
    server.start("");
    assert_eq!(
        write(&database, &[insert("t", vec![values![2]]), select(COUNT)]).unwrap(),
        [values![2]]
    );
}

#[test]
fn connections_are_bounded_and_released() {
    let scratch = Scratch::postgres();
    let name = format!("bounded{}", std::process::id());
    let (database, observer) = (
        scratch.connect(&format!("application_name={name}"), read_only()),
        scratch.open(),
    );
    let open = || {
        number(
            &observer,
            &format!("SELECT count(*) FROM pg_stat_activity WHERE application_name = '{name}'"),
        )
    };
    thread::scope(|scope| {
        for _ in 0..40 {
            scope.spawn(|| run(&database, &[select("SELECT pg_sleep(0.05)")]).unwrap());
        }
    });
    assert!((1..=8).contains(&open()));
    drop(database);
    assert!((0..100_000).any(|_| open() == 0));
}

#[test]
fn a_silent_host_is_named_or_passed_over() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = silent.local_addr().unwrap().port();
    let alone = format!("host=127.0.0.1 port={port} password=hunter2 connect_timeout=1");
    let error = open_postgres(&alone).err().unwrap();
    assert_eq!(error.kind, ErrorKind::Io);
    assert!(
        error
            .message
            .contains(&format!("\"127.0.0.1\", port {port}: Timed out")),
        "{error}"
    );
    assert_eq!(
        kind(postgres::open(&alone, &Options::default(), &after_polls())),
        Some(ErrorKind::Interrupted)
    );

    let both = format!(
        "host=127.0.0.1,{} port={port},{} connect_timeout=3",
        variable("PGHOST"),
        variable("PGPORT")
    );
    assert_eq!(
        number(
            &open_postgres(&format!("{both} target_session_attrs=read-write")).unwrap(),
            "SELECT 1"
        ),
        1
    );
}

#[test]
fn a_missing_server_or_database_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let error = open_postgres(&format!("host={}", folder.path().display()))
        .err()
        .unwrap();
    assert!(
        error.kind == ErrorKind::Io && error.message.contains(".s.PGSQL."),
        "{error}"
    );
    let server = format!("host={} port={}", variable("PGHOST"), variable("PGPORT"));
    for (keywords, reason) in [
        ("dbname=absent", "\"absent\" does not exist"),
        ("target_session_attrs=standby", "not a standby"),
        ("target_session_attrs=read-only", "not read-only"),
        (
            "target_session_attrs=read-write options='-c default_transaction_read_only=on'",
            "is read-only",
        ),
        ("sslmode=require", "does not support TLS"),
    ] {
        let error = open_postgres(&format!("{server} {keywords}")).err().unwrap();
        assert!(error.message.contains(reason), "{error}");
    }
}
