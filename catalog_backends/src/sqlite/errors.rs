//! SQLite's errors as the lake's.

use std::io;
use std::path::Path;

use lake::{Error, ErrorKind};
use rusqlite::ffi;

pub fn is_busy(error: &rusqlite::Error) -> bool {
    // SQLITE_PROTOCOL is a lost race for a WAL lock.
    matches!(code(error) & 0xff, ffi::SQLITE_BUSY | ffi::SQLITE_PROTOCOL)
}

pub fn convert(error: rusqlite::Error) -> Error {
    let code = code(&error);
    let message = match error {
        rusqlite::Error::SqlInputError { msg, .. } => msg,
        other => other.to_string(),
    };
    let kind = match (code & 0xff, code) {
        (_, ffi::SQLITE_CONSTRAINT_PRIMARYKEY | ffi::SQLITE_CONSTRAINT_UNIQUE | ffi::SQLITE_CONSTRAINT_ROWID) => {
            ErrorKind::Contended
        }
        (ffi::SQLITE_READONLY | ffi::SQLITE_PERM | ffi::SQLITE_AUTH, _) => ErrorKind::Permission,
        (_, ffi::SQLITE_IOERR_FSYNC | ffi::SQLITE_IOERR_DIR_FSYNC) => ErrorKind::Unsynced,
        (ffi::SQLITE_INTERRUPT, _) => ErrorKind::Interrupted,
        // These two have no code of their own.
        (ffi::SQLITE_ERROR, _) if message.starts_with("no such table") => ErrorKind::MissingTable,
        (ffi::SQLITE_ERROR, _) if message.ends_with("already exists") => ErrorKind::Contended,
        _ => ErrorKind::Io,
    };
    Error::new(kind, format!("SQLite catalog: {message}"))
}

pub fn cannot_open(path: &Path, cause: io::Error) -> Error {
    let kind = if cause.kind() == io::ErrorKind::PermissionDenied {
        ErrorKind::Permission
    } else {
        ErrorKind::Io
    };
    Error::new(
        kind,
        format!("Cannot open the SQLite catalog \"{}\": {cause}", path.display()),
    )
}

fn code(error: &rusqlite::Error) -> i32 {
    match error {
        rusqlite::Error::SqliteFailure(error, _) | rusqlite::Error::SqlInputError { error, .. } => {
            error.extended_code.into()
        }
        _ => ffi::SQLITE_MISUSE,
    }
}
