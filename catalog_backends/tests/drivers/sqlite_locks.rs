//! The SQLite driver beside other processes, and beside another copy of SQLite in its own.

use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::process::Command;

use lake::engine::Step;
use lake::{ErrorKind, values};

use crate::support::*;

/// The bytes that SQLite locks to read and, exclusively, to delete the WAL.
const SHARED_BYTES: (i64, i64) = (0x4000_0002, 510);

fn python(path: &Path, script: &str) -> String {
    let script = format!("import fcntl, sqlite3, sys\npath = sys.argv[1]\n{script}");
    let output = Command::new("python3")
        .args(["-c", &script])
        .arg(path)
        .output()
        .unwrap();
    String::from_utf8([output.stdout, output.stderr].concat())
        .unwrap()
        .trim()
        .to_owned()
}

fn try_lock(file: &File, command: i32, kind: impl Into<i32>, (l_start, l_len): (i64, i64)) -> bool {
    let lock = libc::flock {
        l_type: kind.into() as i16,
        l_whence: 0,
        l_start,
        l_len,
        l_pid: 0,
    };
    // SAFETY: the descriptor is open, and the command takes a `flock`.
    unsafe { libc::fcntl(file.as_raw_fd(), command, &raw const lock) == 0 }
}

#[cfg(target_os = "linux")]
fn path_behind(descriptor: fs::DirEntry) -> Option<PathBuf> {
    fs::read_link(descriptor.path()).ok()
}

#[cfg(target_os = "macos")]
fn path_behind(descriptor: fs::DirEntry) -> Option<PathBuf> {
    let fd = descriptor.file_name().to_str()?.parse().ok()?;
    let mut path = [0u8; libc::PATH_MAX as usize];
    // SAFETY: the command writes at most `PATH_MAX` bytes, and none if the descriptor has been closed.
    unsafe { libc::fcntl(fd, libc::F_GETPATH, path.as_mut_ptr()) };
    Some(std::ffi::CStr::from_bytes_until_nul(&path).ok()?.to_str().ok()?.into())
}

fn descriptors_of(path: &Path) -> usize {
    let folder = path.parent().unwrap().canonicalize().unwrap();
    let paths = fs::read_dir("/dev/fd").unwrap().flatten().filter_map(path_behind);
    paths.filter(|path| path.starts_with(&folder)).count()
}

#[test]
fn another_copy_neither_ignores_nor_drops_our_locks() {
    let scratch = Scratch::sqlite();
    let (path, database) = (scratch.path(), scratch.open());
    let count = "c = sqlite3.connect(path); print(c.execute('SELECT count(*) FROM t').fetchone()[0]); c.close()";
    for key in 1..=3 {
        write(&database, &[insert("t", vec![values![key, "v"]])]).unwrap();
        // This is what a copy does on closing: it tries for the exclusive lock, and closes both files.
        for suffix in ["", "-shm"] {
            let file = File::options()
                .write(true)
                .open(format!("{}{suffix}", path.display()))
                .unwrap();
            assert!(!try_lock(&file, libc::F_SETLK, libc::F_WRLCK, (0, 0)));
        }
        assert_eq!(python(&path, count), key.to_string());
        assert!(Path::new(&format!("{}-wal", path.display())).exists());
    }
    drop(database);
    assert_eq!(descriptors_of(&path), 0);
}

#[test]
fn closing_leaves_another_copy_its_locks() {
    let scratch = Scratch::sqlite();
    let path = scratch.path();
    let other_copy = File::open(&path).unwrap();
    assert!(try_lock(&other_copy, libc::F_SETLK, libc::F_RDLCK, SHARED_BYTES));
    for _ in 0..20 {
        write(&scratch.open(), &[]).unwrap();
    }
    let exclude = "fcntl.lockf(open(path, 'r+'), fcntl.LOCK_EX | fcntl.LOCK_NB)";
    assert!(python(&path, exclude).contains("BlockingIOError"));
    assert!(descriptors_of(&path) <= 3);

    assert!(try_lock(&other_copy, libc::F_SETLK, libc::F_UNLCK, SHARED_BYTES));
    assert_eq!(python(&path, exclude), "");
    drop((other_copy, scratch.open()));
    assert_eq!(descriptors_of(&path), 0);
}

#[test]
fn our_write_lock_excludes_others_and_has_a_limit() {
    let scratch = Scratch::sqlite();
    let database = scratch.open();
    let mut holder = database.session(NEVER).unwrap();
    collect(&mut *holder, &[Step::BeginWrite]).unwrap();
    let begin = "sqlite3.connect(path, timeout=0).execute('BEGIN IMMEDIATE')";
    assert!(python(&scratch.path(), begin).contains("database is locked"));
    let error = write(&scratch.open_with(parameters(&[("busy_timeout", "30")])), &[]).unwrap_err();
    assert!(error.kind == ErrorKind::Io && error.message.contains("30ms"), "{error}");
}

#[test]
fn a_suspended_process_does_not_hold_up_the_queue() {
    let scratch = Scratch::sqlite();
    let (database, suspended) = (scratch.open(), File::open(scratch.path()).unwrap());
    assert!(try_lock(
        &suspended,
        libc::F_OFD_SETLK,
        libc::F_RDLCK,
        ((1 << 62) + 1, 1)
    ));
    for key in 0..3 {
        write(&database, &[insert("t", vec![values![key, "v"]])]).unwrap();
    }
    assert_eq!(number(&database, "SELECT count(*) FROM t"), 3);
}

#[test]
fn sixteen_processes_create_one_file_and_all_commit() {
    const CHILD_PATH: &str = "DUCKLAKE_TEST_WRITER_PATH";
    if let Some(path) = std::env::var_os(CHILD_PATH) {
        let database = open_sqlite(path.as_ref(), &parameters(&[])).unwrap();
        write(
            &database,
            &[statement("CREATE TABLE IF NOT EXISTS t (k BIGINT PRIMARY KEY)")],
        )
        .unwrap();
        for _ in 0..50 {
            let mut session = database.session(NEVER).unwrap();
            let count = collect(&mut *session, &[Step::BeginWrite, select("SELECT count(*) FROM t")]).unwrap();
            collect(&mut *session, &[insert("t", count), Step::Commit]).unwrap();
        }
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("shared.sqlite");
    let mut command = Command::new(std::env::current_exe().unwrap());
    command
        .arg("sixteen_processes")
        .env(CHILD_PATH, &path)
        .stdout(std::process::Stdio::piped());
    for child in [(); 16].map(|()| command.spawn().unwrap()) {
        let output = child.wait_with_output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
    }
    assert_eq!(
        number(&open_sqlite(&path, &read_only()).unwrap(), "SELECT max(k) FROM t"),
        799
    );
}
