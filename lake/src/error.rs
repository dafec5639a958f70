use std::fmt;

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
    Constraint,
    /// Another transaction changed what this one depends on. Running it again may succeed.
    Conflict,
    NotSupported,
    Permission,
    Io,
    /// A catalog row or file that breaks the format.
    Damaged,
    Interrupted,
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

#[derive(Clone, Debug)]
pub struct Error {
    pub kind: ErrorKind,
    pub message: String,
}

impl Error {
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
        }
    }

    /// Says what was being done, in front of the cause.
    pub fn context(self, action: impl fmt::Display) -> Self {
        Self::new(self.kind, format!("{action}: {}", self.message))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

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
