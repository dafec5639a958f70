//! The interface to the database that holds a lake's catalog.

use std::any::Any;
use std::sync::Arc;

use crate::{Result, bail};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Sqlite,
    Postgres,
    DuckDb,
}

impl Dialect {
    pub fn name(self) -> &'static str {
        match self {
            Self::Sqlite => "sqlite",
            Self::Postgres => "postgres",
            Self::DuckDb => "duckdb",
        }
    }
}

/// An object that only the query engine can look into.
pub type Opaque = Arc<dyn Any + Send + Sync>;

/// A parameter, or a cell of a result.
#[derive(Clone, Debug, Default)]
pub enum Value {
    #[default]
    Null,
    /// SQLite stores it as 0 or 1, and returns that as an `Int`.
    Bool(bool),
    Int(i64),
    /// As a parameter, it takes the type of the column or expression that it meets. In a result, it stands for every
    /// scalar without a variant of its own, written so that DuckDB's cast from VARCHAR restores it exactly. Times
    /// with a zone are in UTC: `2026-01-05 10:41:31.193152+00`.
    Text(String),
    Bytes(Vec<u8>),
    /// A nested or VARIANT value in a DuckDB catalog.
    Native(Opaque),
}

/// One step of a batch.
#[derive(Clone, Debug)]
pub enum Step {
    /// Opens a transaction whose reads all see one committed state. It never waits for a writer.
    BeginRead,
    /// Opens a transaction once this lake's write lock is free. Its reads see everything committed before.
    BeginWrite,
    /// A statement with parameters `$1`, `$2`, …, which may repeat and come in any order. Only a query may stand outside a
    /// write transaction.
    Sql(String, Vec<Value>),
    /// A hint that the next step does nothing if this table is empty. A database that can tell for free skips it.
    UnlessEmpty(String),
    /// Appends whole rows, by position, to a table of the catalog's schema. The name is not quoted.
    Insert { table: String, rows: Vec<Vec<Value>> },
    /// Ends the transaction. Once it has succeeded, the writes survive a power cut.
    Commit,
}

/// Receives each result row with the index of its step. It may take the values.
pub type RowSink<'a> = &'a mut dyn FnMut(usize, &mut [Value]) -> Result<()>;

/// Tells whether the user has cancelled the statement. Every wait polls it.
pub type Interrupt<'a> = &'a (dyn Fn() -> bool + Sync);

pub trait Database: Send + Sync {
    fn dialect(&self) -> Dialect;

    /// The name of the schema that holds the catalog's tables.
    fn schema(&self) -> &str;

    /// What goes in front of a table's name in SQL: quoted and ending in a dot, or empty.
    fn prefix(&self) -> &str;

    /// A number that changes with every commit, if the database can tell it without a statement.
    fn commit_counter(&self) -> Option<u64> {
        None
    }

    /// Borrows a connection, which is outside any transaction.
    fn session<'a>(&'a self, interrupt: Interrupt<'a>) -> Result<Box<dyn Session + 'a>>;
}

/// A borrowed connection. Dropping it rolls back an open transaction.
pub trait Session {
    /// Runs the steps in order, and stops at the first that fails. After a failure the session must be dropped.
    ///
    /// Each transaction in the batch takes one round trip, or two if it both begins and writes there.
    fn run(&mut self, steps: &[Step], rows: RowSink<'_>) -> Result<()>;

    /// Whether the catalog's schema has the table, for a database where asking in SQL is slow.
    fn has_table(&mut self, _table: &str) -> Option<Result<bool>> {
        None
    }
}

/// The process that opened a database or wrote a file. A forked child inherits the objects, but must leave alone what
/// they stand for.
#[derive(Clone, Copy, Debug)]
pub struct Process(u32);

impl Process {
    pub fn current() -> Self {
        Self(std::process::id())
    }

    pub fn is_current(self) -> bool {
        self.0 == std::process::id()
    }

    pub fn require_current(self) -> Result<()> {
        if !self.is_current() {
            bail!(
                InvalidInput,
                "The lake was attached by process {}, of which this one is a fork. Open a new connection here, and attach the lake in it",
                self.0
            );
        }
        Ok(())
    }
}

/// Quotes an identifier for any of the three dialects.
pub fn quote(identifier: &str) -> String {
    format!("\"{}\"", identifier.replace('"', "\"\""))
}

/// Quotes a string for DuckDB, where a statement is handed to it as text and cannot have parameters.
pub fn literal(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

impl From<bool> for Value {
    fn from(value: bool) -> Self {
        Self::Bool(value)
    }
}

impl From<i64> for Value {
    fn from(value: i64) -> Self {
        Self::Int(value)
    }
}

impl From<String> for Value {
    fn from(value: String) -> Self {
        Self::Text(value)
    }
}

impl From<&String> for Value {
    fn from(value: &String) -> Self {
        Self::Text(value.clone())
    }
}

impl From<&str> for Value {
    fn from(value: &str) -> Self {
        Self::Text(value.to_owned())
    }
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

/// Native values are equal only to themselves.
impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Null, Self::Null) => true,
            (Self::Bool(left), Self::Bool(right)) => left == right,
            (Self::Int(left), Self::Int(right)) => left == right,
            (Self::Text(left), Self::Text(right)) => left == right,
            (Self::Bytes(left), Self::Bytes(right)) => left == right,
            (Self::Native(left), Self::Native(right)) => Arc::ptr_eq(left, right),
            _ => false,
        }
    }
}

/// Builds a row or a list of parameters from values of mixed types.
#[macro_export]
macro_rules! values {
    ($($value:expr),* $(,)?) => { vec![$($crate::database::Value::from($value)),*] };
}
