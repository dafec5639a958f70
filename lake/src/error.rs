//! The one error type of the lake, its catalog drivers and its engine.

use std::fmt;
use std::sync::Arc;

/// What every function of the lake that can fail returns.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, in the detail that a caller acts on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// An argument, option or file that cannot be used.
    InvalidInput,
    /// A statement that names things which do not fit together.
    Binder,
    /// An object that is missing, or that exists already.
    Catalog,
    /// A row that breaks a constraint of its table.
    Constraint,
    /// A row's value does not fit the type that its column is to get.
    Conversion,
    /// An object cannot go, because others need it.
    Dependency,
    /// A sequence has no value to give.
    Sequence,
    /// Another transaction changed what this one depends on. Running it again may succeed.
    Conflict,
    /// A valid request that this extension or the format cannot serve.
    NotSupported,
    /// A write to a read-only lake, or a refusal by the catalog database, the file system or the engine's settings.
    Permission,
    /// Storage or the catalog database failed, in a way that no other kind names.
    Io,
    /// A catalog row or file that breaks the format.
    Damaged,
    /// The user cancelled the statement.
    Interrupted,
    /// A fault of this extension.
    Internal,
    /// The catalog database refused a write because of another writer: a duplicate key, a serialization failure or
    /// a deadlock. Nothing was committed.
    Contended,
    /// A statement named a table that the catalog database does not have.
    MissingTable,
    /// The connection to the catalog database broke. If a commit was under way, its outcome is unknown.
    Disconnected,
    /// A commit was written and could not be synced. It does not show now, but recovery after a crash may find it.
    Unsynced,
}

/// A failure. Callers act on its kind, and users read its message.
///
/// The message is complete, so it repeats what matters of the cause that [`std::error::Error::source`] returns. Only the
/// kind and the message are formatted, even by `Debug`, because nobody has checked a cause's own text for secrets.
#[derive(Clone)]
pub struct Error {
    /// All that code may branch on.
    pub kind: ErrorKind,
    /// For the user. It holds no password or key.
    pub message: String,
    cause: Option<Arc<dyn std::error::Error + Send + Sync>>,
}

impl Error {
    /// An error without a cause.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
            cause: None,
        }
    }

    /// Keeps the failure that led to this one, in the place of any earlier cause. The message stays as it is.
    #[must_use]
    pub fn caused_by(self, cause: impl std::error::Error + Send + Sync + 'static) -> Self {
        Self {
            cause: Some(Arc::new(cause)),
            ..self
        }
    }

    /// Says what was being done, in front of the message. The kind and the cause stay.
    #[must_use]
    pub fn context(self, action: impl fmt::Display) -> Self {
        Self {
            message: format!("{action}: {}", self.message),
            ..self
        }
    }

    /// The same failure, with one more sentence.
    #[must_use]
    pub fn with_remark(self, remark: impl fmt::Display) -> Self {
        Self {
            message: format!("{}. {remark}", self.message),
            ..self
        }
    }

    /// The same failure, where it means something else to the caller. The message and the cause stay.
    #[must_use]
    pub fn with_kind(self, kind: ErrorKind) -> Self {
        Self { kind, ..self }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Error")
            .field("kind", &self.kind)
            .field("message", &self.message)
            .finish_non_exhaustive()
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(self.cause.as_deref()?)
    }
}

/// Builds an [`Error`] from a kind and a format string.
#[macro_export]
macro_rules! error {
    ($kind:ident, $($message:tt)+) => { $crate::Error::new($crate::ErrorKind::$kind, format!($($message)+)) };
}

/// Returns an [`Error`] built from a kind and a format string.
#[macro_export]
macro_rules! bail {
    ($($arguments:tt)+) => { return Err($crate::error!($($arguments)+)) };
}

/// The error of a transaction that a rival has got ahead of.
pub(crate) fn conflict(mine: impl fmt::Display, theirs: &str) -> Error {
    error!(
        Conflict,
        "Transaction conflict - attempting to {mine} - but another transaction has {theirs}. Run the transaction again"
    )
}

#[cfg(test)]
mod tests {
    use std::error::Error as _;
    use std::io;

    use super::*;

    fn failed_login() -> Error {
        error!(Io, "Cannot log in").caused_by(io::Error::new(io::ErrorKind::TimedOut, "password=hunter2"))
    }

    #[test]
    fn the_cause_survives_context_a_new_kind_and_a_clone() {
        let error = failed_login().context("ATTACH").with_kind(ErrorKind::Disconnected);
        let copy = error.clone();
        assert_eq!(copy.kind, ErrorKind::Disconnected);
        assert_eq!(copy.to_string(), "ATTACH: Cannot log in");
        let cause = copy.source().unwrap().downcast_ref::<io::Error>().unwrap();
        assert_eq!(cause.kind(), io::ErrorKind::TimedOut);
    }

    #[test]
    fn formatting_never_shows_the_cause() {
        let error = failed_login();
        assert!(!format!("{error} {error:#} {error:?} {error:#?}").contains("hunter2"));
    }
}
