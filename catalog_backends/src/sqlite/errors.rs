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
    let message = match &error {
        // Its own text would add the whole statement.
        rusqlite::Error::SqlInputError { msg, .. } => msg.clone(),
        other => other.to_string(),
    };
    let kind = match (code & 0xff, code) {
        (_, ffi::SQLITE_CONSTRAINT_PRIMARYKEY | ffi::SQLITE_CONSTRAINT_UNIQUE | ffi::SQLITE_CONSTRAINT_ROWID) => {
            ErrorKind::Contended
        }
        (ffi::SQLITE_READONLY | ffi::SQLITE_PERM | ffi::SQLITE_AUTH, _) => ErrorKind::Permission,
        (_, ffi::SQLITE_IOERR_FSYNC | ffi::SQLITE_IOERR_DIR_FSYNC) => ErrorKind::Unsynced,
        (ffi::SQLITE_INTERRUPT, _) => ErrorKind::Interrupted,
        (ffi::SQLITE_ERROR, _) => kind_of_generic_error(&message),
        _ => ErrorKind::Io,
    };
    Error::new(kind, format!("SQLite catalog: {message}")).caused_by(error)
}

/// The one place that reads SQLite's words. Its compiler reports every fault as a plain `SQLITE_ERROR`, with no extended
/// code (`sqlite3ErrorMsg`). The words are those of the bundled version, and the drivers' tests hold them.
fn kind_of_generic_error(message: &str) -> ErrorKind {
    if message.starts_with("no such table") {
        ErrorKind::MissingTable
    } else if message.ends_with("already exists") {
        ErrorKind::Contended
    } else {
        ErrorKind::Io
    }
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
    .caused_by(cause)
}

fn code(error: &rusqlite::Error) -> i32 {
    match error {
        rusqlite::Error::SqliteFailure(error, _) | rusqlite::Error::SqlInputError { error, .. } => {
            error.extended_code.into()
        }
        _ => ffi::SQLITE_MISUSE,
    }
}
