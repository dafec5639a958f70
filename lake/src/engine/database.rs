//! The interface to the database that holds a lake's catalog.

use crate::Result;
use crate::spec::Value;

/// Which database holds the catalog, and so which SQL it takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// A SQLite file.
    Sqlite,
    /// A schema on a PostgreSQL server.
    Postgres,
    /// A schema of a database that the engine has attached.
    DuckDb,
}

impl Dialect {
    /// The name as `META_TYPE` takes it.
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
    /// A statement that changes no row and no table, with parameters `$1`, `$2`, …, which may repeat and come in any order.
    ///
    /// Drivers take this on trust: they allow it on a read-only catalog, and may run it again after a lost connection.
    /// Any lock or setting that it takes must end with its transaction.
    Query(String, Vec<Value>),
    /// A statement that may change rows or tables, with parameters as in a query. Outside a transaction it commits
    /// by itself, perhaps without the write lock. It is never run again once it may have committed.
    Write(String, Vec<Value>),
    /// A hint that the next step does nothing if this table is empty. A database that can tell for free skips it.
    UnlessEmpty(String),
    /// Appends whole rows, by position, to a table of the catalog's schema. The name is not quoted.
    Insert {
        /// The table's name.
        table: String,
        /// Each has a value for every column.
        rows: Vec<Vec<Value>>,
    },
    /// Ends the transaction. Once it has succeeded, the writes survive a power cut.
    Commit,
}

impl Step {
    /// Whether the step may change rows or tables. Beginning or ending a transaction does not.
    pub fn is_write(&self) -> bool {
        matches!(self, Self::Write(..) | Self::Insert { .. })
    }
}

/// Receives each result row with the index of its step. It may take the values.
pub type RowSink<'a> = &'a mut dyn FnMut(usize, &mut [Value]) -> Result<()>;

/// Tells whether the user has cancelled the statement. Every wait polls it.
pub type Interrupt<'a> = &'a (dyn Fn() -> bool + Sync);

/// An open catalog database, which any number of threads may use at once.
pub trait Database: Send + Sync {
    /// It never changes.
    fn dialect(&self) -> Dialect;

    /// The name of the schema that holds the catalog's tables.
    fn schema(&self) -> &str;

    /// What goes in front of a table's name in SQL: quoted and ending in a dot, or empty.
    fn prefix(&self) -> &str;

    /// A number that changes with every commit, if the database can tell it without a statement.
    fn commit_counter(&self) -> Option<u64> {
        None
    }

    /// Borrows a connection, which is outside any transaction. Its waits end with `Interrupted` once `interrupt` says so.
    fn session<'a>(&'a self, interrupt: Interrupt<'a>) -> Result<Box<dyn Session + 'a>>;
}

/// A borrowed connection. Dropping it rolls back an open transaction.
pub trait Session {
    /// Runs the steps in order, and stops at the first that fails. After a failure the session must be dropped.
    ///
    /// A race with another writer fails as `Contended`, and a table that is not there as `MissingTable`. After
    /// `Disconnected` or `Unsynced`, a commit in the batch may have taken place. An error of `rows` fails the batch.
    ///
    /// Each transaction in the batch takes one round trip, or two if it both begins and writes there.
    fn run(&mut self, steps: &[Step], rows: RowSink<'_>) -> Result<()>;

    /// Whether the catalog's schema has the table, for a database where asking in SQL is slow.
    fn has_table(&mut self, _table: &str) -> Option<Result<bool>> {
        None
    }
}
