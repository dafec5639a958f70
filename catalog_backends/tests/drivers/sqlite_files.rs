//! What the SQLite driver does, and does not do, to the files.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::thread;

use catalog_backends::Options;
use lake::engine::Step;
use lake::spec::Value;
use lake::{ErrorKind, values};

use crate::support::*;

const COUNT: &str = "SELECT count(*) FROM t";

fn contents(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.map(|path| (path.clone(), fs::read(path).unwrap())).collect()
}

fn journal_mode(scratch: &Scratch) -> Value {
    run(&scratch.open(), &[select("PRAGMA journal_mode")])
        .unwrap()
        .remove(0)
        .remove(0)
}

/// Runs the action where the folder cannot be written, on Linux even by root.
fn without_write_access(folder: &Path, action: impl FnOnce() + Send) {
    let set = |path: &Path, mode| fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
    contents(folder).keys().for_each(|path| set(path, 0o444));
    set(folder, 0o555);
    thread::scope(|scope| {
        scope.spawn(|| {
            // SAFETY: it takes no pointer, and affects only this thread.
            #[cfg(target_os = "linux")]
            unsafe {
                libc::setfsuid(65534)
            };
            assert!(fs::write(folder.join("probe"), "").is_err());
            action();
        });
    });
    set(folder, 0o755);
}

#[test]
fn the_file_appears_with_the_first_write() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("new.sqlite");
    assert_eq!(kind(open_sqlite(&path, &Options::default())), Some(ErrorKind::Io));
    assert_eq!(
        kind(open_sqlite(&path.join("deeper"), &parameters(&[]))),
        Some(ErrorKind::Io)
    );
    let [first, second] = [(); 2].map(|()| open_sqlite(&path, &parameters(&[])).unwrap());
    assert_eq!(
        kind(run(&second, &[Step::BeginRead, select(COUNT)])),
        Some(ErrorKind::MissingTable)
    );
    assert!(contents(folder.path()).is_empty());

    write(&first, &[statement("CREATE TABLE t (k)")]).unwrap();
    assert_eq!(number(&second, COUNT), 0);
    drop((first, second));
    assert_eq!(contents(folder.path()).into_keys().collect::<Vec<_>>(), [path]);
}

#[test]
fn another_kind_of_file_is_refused_untouched() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("notes.txt");
    for text in ["x".to_owned(), "words ".repeat(1000)] {
        fs::write(&path, &text).unwrap();
        let message = open_sqlite(&path, &parameters(&[])).err().unwrap().message;
        assert!(
            message.contains("notes.txt") && message.contains("not a SQLite database"),
            "{message}"
        );
        assert_eq!(contents(folder.path()), [(path.clone(), text.into_bytes())].into());
    }
}

#[test]
fn bad_options_are_named() {
    let scratch = Scratch::sqlite();
    let schema = Options {
        schema: Some("other".into()),
        ..Options::default()
    };
    for (options, name) in [
        (schema, "other"),
        (parameters(&[("colour", "red")]), "colour"),
        (parameters(&[("journal_mode", "off")]), "journal_mode"),
        (parameters(&[("busy_timeout", "-1")]), "busy_timeout"),
    ] {
        assert!(
            open_sqlite(&scratch.path(), &options)
                .err()
                .unwrap()
                .message
                .contains(name)
        );
    }
}

#[test]
fn the_first_write_switches_to_wal() {
    let scratch = Scratch::sqlite();
    write(&scratch.open_with(parameters(&[("journal_mode", "DELETE")])), &[]).unwrap();
    let database = scratch.open();
    let mut reader = database.session(NEVER).unwrap();
    collect(&mut *reader, &[Step::BeginRead, select(COUNT)]).unwrap();
    run(&database, &[Step::BeginWrite]).unwrap();
    assert_eq!(journal_mode(&scratch), "delete".into());
    drop(reader);
    write(&database, &[]).unwrap();
    assert_eq!(journal_mode(&scratch), "wal".into());
    assert!(number(&database, "PRAGMA synchronous") >= 2);
}

#[test]
fn odd_text_and_reals_are_kept() {
    let query = Step::Query(
        "SELECT $1, CAST(x'ff' AS TEXT), 0.1 + 0.2, 1e300, 2.0, -9e999".into(),
        values!["a\0b"],
    );
    let expected = values![
        "a\0b",
        Value::Bytes(vec![255]),
        "0.30000000000000004",
        "1e300",
        "2.0",
        "-inf"
    ];
    assert_eq!(run(&Scratch::sqlite().open(), &[query]).unwrap(), [expected]);
}

#[test]
fn read_only_changes_no_file() {
    let scratch = Scratch::sqlite();
    let folder = scratch.path().parent().unwrap().to_owned();
    let before = contents(&folder);
    let database = scratch.open_with(read_only());
    assert_eq!(number(&database, COUNT), 0);
    assert_eq!(contents(&folder), before);
    drop(database);
    without_write_access(&folder, || {
        assert_eq!(number(&scratch.open_with(read_only()), COUNT), 0)
    });
    assert_eq!(contents(&folder), before);
}

#[test]
fn read_only_reads_the_wal_of_a_copy() {
    let scratch = Scratch::sqlite();
    let database = scratch.open();
    write(&database, &[insert("t", vec![values![1, "v"]])]).unwrap();
    for suffixes in [&["", "-wal"][..], &["", "-wal", "-shm"]] {
        let copy = tempfile::tempdir().unwrap();
        for suffix in suffixes {
            fs::copy(
                format!("{}{suffix}", scratch.path().display()),
                copy.path().join(format!("c{suffix}")),
            )
            .unwrap();
        }
        let before = contents(copy.path());
        let read = || {
            assert_eq!(
                number(&open_sqlite(&copy.path().join("c"), &read_only()).unwrap(), COUNT),
                1
            )
        };
        without_write_access(copy.path(), read);
        assert_eq!(contents(copy.path()), before);
    }
}

#[test]
fn read_only_sees_writers_that_come_later() {
    for first_mode in ["wal", "delete"] {
        let scratch = Scratch::sqlite();
        write(&scratch.open_with(parameters(&[("journal_mode", first_mode)])), &[]).unwrap();
        let reader = scratch.open_with(read_only());
        for key in 0..3 {
            assert_eq!(number(&reader, COUNT), key);
            write(&scratch.open(), &[insert("t", vec![values![key, "v"]])]).unwrap();
        }
    }
}

#[test]
fn read_only_notices_a_checkpoint_under_its_transaction() {
    let scratch = Scratch::sqlite();
    fs::File::open(scratch.path())
        .unwrap()
        .set_modified(std::time::UNIX_EPOCH)
        .unwrap();
    let (reader, writer) = (scratch.open_with(read_only()), scratch.open());
    let mut session = reader.session(NEVER).unwrap();
    collect(&mut *session, &[Step::BeginRead, select(COUNT)]).unwrap();
    write(&writer, &[insert("t", vec![values![1, "v"]])]).unwrap();
    assert_eq!(collect(&mut *session, &[select(COUNT)]).unwrap(), [values![0]]);
    run(&writer, &[select("PRAGMA wal_checkpoint")]).unwrap();
    assert_eq!(
        kind(collect(&mut *session, &[select(COUNT)])),
        Some(ErrorKind::Contended)
    );
}
