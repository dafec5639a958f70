//! PostgreSQL's errors as the lake's.

use std::io;

use lake::{Error, ErrorKind, error};
use postgres::error::SqlState;
use postgres::fallible_iterator::FallibleIterator;
use postgres_protocol::message::backend::ErrorResponseBody;

pub struct ServerError {
    pub state: SqlState,
    pub is_fatal: bool,
    pub message: String,
}

impl ServerError {
    /// Leaves out the detail field, which quotes rows and so may hold an encryption key.
    pub fn read(body: &ErrorResponseBody) -> Self {
        let mut error = Self { state: SqlState::INTERNAL_ERROR, is_fatal: false, message: String::new() };
        let mut fields = body.fields();
        while let Ok(Some(field)) = fields.next() {
            let value = String::from_utf8_lossy(field.value_bytes());
            match field.type_() {
                b'C' => error.state = SqlState::from_code(&value),
                b'V' => error.is_fatal = value != "ERROR",
                b'M' => error.message = value.into_owned(),
                _ => {}
            }
        }
        error
    }

    /// Whether a statement prepared for tables that have since been replaced can fail in this way.
    pub fn may_be_stale_plan(&self) -> bool {
        [
            SqlState::FEATURE_NOT_SUPPORTED,
            SqlState::DATATYPE_MISMATCH,
            SqlState::UNDEFINED_FUNCTION,
            SqlState::INVALID_TEXT_REPRESENTATION,
            SqlState::INVALID_DATETIME_FORMAT,
            SqlState::INVALID_SQL_STATEMENT_NAME,
        ]
        .contains(&self.state)
    }

    pub fn during_statement(self) -> Error {
        let kind = match self.state {
            _ if self.is_fatal => ErrorKind::Disconnected,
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
        Error::new(kind, self.message)
    }

    /// `Disconnected` marks what may pass: a server that is starting, stopping or full.
    pub fn during_login(self) -> Error {
        let kind = match self.state.code().get(..2) {
            Some("28") => ErrorKind::Permission,
            Some("53" | "57") => ErrorKind::Disconnected,
            _ if self.state == SqlState::INSUFFICIENT_PRIVILEGE => ErrorKind::Permission,
            _ => ErrorKind::Io,
        };
        Error::new(kind, self.message)
    }
}

pub fn broken(cause: io::Error) -> Error {
    error!(Disconnected, "{cause}")
}

pub fn unencodable(cause: io::Error) -> Error {
    error!(InvalidInput, "cannot send this to PostgreSQL: {cause}")
}

pub fn unexpected_message() -> Error {
    error!(Io, "the server sent an unexpected message")
}
