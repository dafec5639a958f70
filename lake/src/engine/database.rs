//! The interface to the database that holds a lake's catalog.

use crate::Result;
use crate::spec::Value;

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
