//! Errors cross the bridge as the JSON that DuckDB's own exceptions carry, so that each side sees the right class.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};

use lake::{Error, ErrorKind, error};

/// DuckDB's name for each kind. It would close the database after its own "INTERNAL", so ours is plain "Invalid".
const CLASSES: [(ErrorKind, &str); 14] = [
    (ErrorKind::InvalidInput, "Invalid Input"),
    (ErrorKind::InvalidInput, "Conversion"),
    (ErrorKind::Conversion, "Conversion"),
    (ErrorKind::Dependency, "Dependency"),
    (ErrorKind::Sequence, "Sequence"),
    (ErrorKind::Binder, "Binder"),
    (ErrorKind::Binder, "Parser"),
    (ErrorKind::Catalog, "Catalog"),
    (ErrorKind::Constraint, "Constraint"),
    (ErrorKind::Conflict, "TransactionContext"),
    (ErrorKind::NotSupported, "Not implemented"),
    (ErrorKind::Permission, "Permission"),
    (ErrorKind::Interrupted, "INTERRUPT"),
    (ErrorKind::Internal, "Invalid"),
];

/// An error on its way to C++, where its text becomes that of an exception.
pub struct Raised(Error);

pub type Outcome<T> = Result<T, Raised>;

impl fmt::Display for Raised {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = if self.0.kind == ErrorKind::Damaged {
            ErrorKind::InvalidInput
        } else {
            self.0.kind
        };
        let class = CLASSES
            .iter()
            .find(|(known, _)| *known == kind)
            .map_or("IO", |(_, class)| class);
        serde_json::json!({"exception_type": class, "exception_message": self.0.message.replace('\0', "\\0")}).fmt(f)
    }
}

/// Wraps the body of every function that C++ calls, since a panic must not unwind into it.
pub fn guard<T>(work: impl FnOnce() -> lake::Result<T>) -> Outcome<T> {
    let result = catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let text = panic
            .downcast_ref::<String>()
            .map(String::as_str)
            .or(panic.downcast_ref::<&str>().copied());
        Err(error!(
            Internal,
            "A fault in the ducklake extension, which should be reported: {}",
            text.unwrap_or("panic")
        ))
    });
    result.map_err(Raised)
}

/// One of DuckDB's exceptions.
pub struct EngineError {
    pub error: Error,
    /// That of the system call that has failed, if DuckDB tells it.
    pub errno: Option<i32>,
}

impl EngineError {
    fn parse(what: &str) -> Self {
        let fields: serde_json::Value = serde_json::from_str(what).unwrap_or_default();
        let known = CLASSES.iter().find(|(_, class)| fields["exception_type"] == *class);
        let kind = known.map_or(ErrorKind::Io, |(kind, _)| *kind);
        Self {
            error: Error::new(kind, fields["exception_message"].as_str().unwrap_or(what)),
            errno: fields["errno"].as_str().and_then(|number| number.parse().ok()),
        }
    }
}

impl From<cxx::Exception> for EngineError {
    fn from(exception: cxx::Exception) -> Self {
        Self::parse(exception.what())
    }
}

/// Wraps every call of C++ that can fail.
pub fn from_engine<T>(result: Result<T, cxx::Exception>) -> lake::Result<T> {
    result.map_err(|exception| parse_error(exception.what()))
}

/// Takes the `what()` of a C++ exception. One that is not DuckDB's, or of a class that we lack, is of kind `Io`.
pub fn parse_error(what: &str) -> Error {
    EngineError::parse(what).error
}

/// Wraps a copy of rows that computes new values, whose failed casts the user is to see as such.
pub fn from_rewrite(result: Result<(), cxx::Exception>) -> lake::Result<()> {
    result.map_err(|exception| {
        let fields: serde_json::Value = serde_json::from_str(exception.what()).unwrap_or_default();
        let mut error = parse_error(exception.what());
        if fields["exception_type"] == "Conversion" || fields["exception_type"] == "Out of Range" {
            error.kind = ErrorKind::Conversion;
        }
        error
    })
}
