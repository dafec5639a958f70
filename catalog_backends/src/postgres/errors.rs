//! PostgreSQL's errors as the lake's. They leave out the detail field, which quotes rows and so may hold a key.

use std::error::Error as _;
use std::io;

use lake::{Error, ErrorKind, error};
use tokio_postgres::error::{DbError, Severity, SqlState};

pub fn during_statement(cause: &tokio_postgres::Error) -> Error {
    let Some(refusal) = cause.as_db_error().filter(|refusal| !ends_session(refusal)) else {
        return lost(describe(cause));
    };
    let kind = match *refusal.code() {
        SqlState::UNIQUE_VIOLATION
        | SqlState::T_R_SERIALIZATION_FAILURE
        | SqlState::T_R_DEADLOCK_DETECTED
        | SqlState::DUPLICATE_TABLE
        | SqlState::DUPLICATE_SCHEMA
        | SqlState::DUPLICATE_OBJECT => ErrorKind::Contended,
        SqlState::UNDEFINED_TABLE | SqlState::INVALID_SCHEMA_NAME => ErrorKind::MissingTable,
        SqlState::INSUFFICIENT_PRIVILEGE | SqlState::READ_ONLY_SQL_TRANSACTION => ErrorKind::Permission,
        _ => ErrorKind::Io,
    };
    Error::new(kind, refusal.message()).context("PostgreSQL catalog")
}

/// Whether a statement that was prepared for tables that have since been replaced can fail in this way.
pub fn may_be_stale_plan(cause: &tokio_postgres::Error) -> bool {
    let states = [
        SqlState::FEATURE_NOT_SUPPORTED,
        SqlState::DATATYPE_MISMATCH,
        SqlState::UNDEFINED_FUNCTION,
        SqlState::INVALID_TEXT_REPRESENTATION,
        SqlState::INVALID_DATETIME_FORMAT,
    ];
    cause.code().is_some_and(|state| states.contains(state))
}

/// A pooler gives no severity that can be parsed, and reports everything as a fault of the connection, class 08.
fn ends_session(refusal: &DbError) -> bool {
    matches!(refusal.parsed_severity(), Some(Severity::Fatal | Severity::Panic))
        || refusal.code().code().starts_with("08")
}

/// `Disconnected` marks what may pass: a server or pooler that is starting, stopping or full.
pub fn during_login(cause: &tokio_postgres::Error) -> Error {
    let on_socket = cause.source().and_then(|source| source.downcast_ref::<io::Error>());
    let kind = match cause.code() {
        Some(&SqlState::INSUFFICIENT_PRIVILEGE) => ErrorKind::Permission,
        Some(state) => match state.code().get(..2) {
            Some("28") => ErrorKind::Permission,
            Some("08" | "53" | "57") => ErrorKind::Disconnected,
            _ => ErrorKind::Io,
        },
        None if cause.is_closed() => ErrorKind::Disconnected,
        None => match on_socket.map(io::Error::kind) {
            None | Some(io::ErrorKind::InvalidData | io::ErrorKind::InvalidInput) => ErrorKind::Io,
            Some(_) => ErrorKind::Disconnected,
        },
    };
    Error::new(kind, describe(cause))
}

/// The crate's own text names only the kind of failure, and leaves the cause to its source.
pub fn describe(cause: &tokio_postgres::Error) -> String {
    match (cause.as_db_error(), cause.source()) {
        (Some(refusal), _) => refusal.message().to_owned(),
        (None, Some(source)) => format!("{cause}: {source}"),
        (None, None) => cause.to_string(),
    }
}

pub fn lost(cause: impl std::fmt::Display) -> Error {
    error!(Disconnected, "Lost the connection to the PostgreSQL catalog: {cause}")
}

pub fn broken(cause: io::Error) -> Error {
    error!(Disconnected, "{cause}")
}
