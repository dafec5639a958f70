//! PostgreSQL's errors as the lake's.
//!
//! Neither their messages nor their causes have the server's detail field, which quotes rows and so may hold a key.

use std::error::Error as _;
use std::{fmt, io};

use lake::{Error, ErrorKind, error};
use tokio_postgres::error::{DbError, Severity, SqlState};

/// An error that the server sent, as the [`source`](std::error::Error::source) of the lake's.
///
/// It leaves out the server's detail and context, which quote the values of rows.
#[derive(Debug)]
pub struct ServerError {
    /// The five characters of the SQLSTATE, such as `23505`.
    pub code: String,
    /// The primary message, in the server's language.
    pub message: String,
}

impl fmt::Display for ServerError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} (SQLSTATE {})", self.message, self.code)
    }
}

impl std::error::Error for ServerError {}

/// An error of this kind, with the failure's text and with the failure as its cause.
pub fn convert(kind: ErrorKind, cause: tokio_postgres::Error) -> Error {
    if let Some(refusal) = cause.as_db_error() {
        return Error::new(kind, refusal.message()).caused_by(ServerError {
            code: refusal.code().code().to_owned(),
            message: refusal.message().to_owned(),
        });
    }
    // The crate's own text names only the kind of failure, and leaves the rest to its source.
    let message = match cause.source() {
        Some(source) => format!("{cause}: {source}"),
        None => cause.to_string(),
    };
    Error::new(kind, message).caused_by(cause)
}

pub fn during_statement(cause: tokio_postgres::Error) -> Error {
    let Some(refusal) = cause.as_db_error().filter(|refusal| !ends_session(refusal)) else {
        return lost_by(cause);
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
    convert(kind, cause).context("PostgreSQL catalog")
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
pub fn during_login(cause: tokio_postgres::Error) -> Error {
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
    convert(kind, cause)
}

/// Whether the server asked for a password, and the login had none.
///
/// This is the one place that reads the words of `tokio-postgres`. It keeps its kinds of error private, and gives this
/// one a bare string as its source (`connect_raw.rs`). The tests of logins hold the words.
pub fn lacks_password(cause: &tokio_postgres::Error) -> bool {
    cause
        .source()
        .is_some_and(|source| source.to_string() == "password missing")
}

const LOST: &str = "Lost the connection to the PostgreSQL catalog";

/// We have given the connection up for this reason.
pub fn lost(reason: impl fmt::Display) -> Error {
    error!(Disconnected, "{LOST}: {reason}")
}

/// This failure has ended the connection.
pub fn lost_by(cause: tokio_postgres::Error) -> Error {
    convert(ErrorKind::Disconnected, cause).context(LOST)
}

pub fn broken(cause: io::Error) -> Error {
    error!(Disconnected, "{cause}").caused_by(cause)
}
