//! Runs batches on the catalog, and keeps track of their transaction.

use std::sync::Arc;

use super::rows::{CatalogRow, CatalogTable};
use super::{Batch, Row};
use crate::engine::{Database, Dialect, Interrupt, Session, Step};
use crate::spec::{FormatVersion, Value, quote};
use crate::{Result, values};

/// A connection to the catalog. Dropping it rolls back what is not committed, and after any error it must be dropped.
///
/// Only this module can give it SQL. Others choose the functions that fill a batch, and the transaction that runs it.
pub struct Connection<'a> {
    pub database: &'a dyn Database,
    session: Box<dyn Session + 'a>,
    in_transaction: bool,
    /// Decides which columns the catalog's tables have. It is the default unless the connection is an attached lake's.
    pub(crate) version: FormatVersion,
    /// For the paths that it reads: see [`StoredPath::base`](crate::spec::StoredPath::base).
    pub(crate) base: Option<&'a Arc<String>>,
}

impl<'a> Connection<'a> {
    /// Borrows a session, whose waits end with `Interrupted` once `interrupt` says so.
    pub fn open(database: &'a dyn Database, interrupt: Interrupt<'a>) -> Result<Self> {
        Ok(Self {
            database,
            session: database.session(interrupt)?,
            in_transaction: false,
            version: FormatVersion::DEFAULT,
            base: None,
        })
    }

    /// Which SQL the catalog takes.
    pub fn dialect(&self) -> Dialect {
        self.database.dialect()
    }

    /// Whether a round trip costs more than a statement does.
    pub fn is_remote(&self) -> bool {
        self.dialect() == Dialect::Postgres
    }

    /// What goes in front of a table's name in SQL.
    pub(super) fn prefix(&self) -> &'a str {
        self.database.prefix()
    }

    /// A table's name for SQL, where it is not a constant.
    pub(super) fn table(&self, name: &str) -> String {
        format!("{}{}", self.prefix(), quote(name))
    }

    /// Runs the statements in the open transaction, or each by itself if there is none. An empty batch costs nothing.
    pub fn run(&mut self, batch: Batch<'_>) -> Result<()> {
        let (steps, mut handlers) = batch.into_parts();
        if steps.is_empty() {
            return Ok(());
        }
        for step in &steps {
            match step {
                Step::BeginRead | Step::BeginWrite => self.in_transaction = true,
                Step::Commit => self.in_transaction = false,
                _ => {}
            }
        }
        let base = self.base;
        let version = self.version;
        let mut sink = |index: usize, values: &mut [Value]| match handlers.get_mut(index) {
            Some(Some(handler)) => handler(&mut Row::new(values, base, version)),
            _ => Ok(()),
        };
        self.session.run(&steps, &mut sink)
    }

    /// Runs queries so that all see one state of the catalog.
    pub fn read(&mut self, batch: Batch<'_>) -> Result<()> {
        if self.in_transaction || batch.steps().len() < 2 {
            return self.run(batch);
        }
        self.enclose(Step::BeginRead, batch)
    }

    /// Runs statements as one transaction, under the write lock.
    pub fn write(&mut self, batch: Batch<'_>) -> Result<()> {
        self.enclose(Step::BeginWrite, batch)
    }

    /// Makes all further queries see one state of the catalog.
    pub fn begin_read(&mut self) -> Result<()> {
        self.begin(Step::BeginRead)
    }

    /// Takes the write lock, until [`Self::commit`].
    pub fn lock(&mut self) -> Result<()> {
        self.begin(Step::BeginWrite)
    }

    fn begin(&mut self, step: Step) -> Result<()> {
        let mut batch = Batch::default();
        batch.step(step);
        self.run(batch)
    }

    /// Runs the last statements of the open transaction, and commits it.
    pub fn commit(&mut self, mut batch: Batch<'_>) -> Result<()> {
        batch.step(Step::Commit);
        self.run(batch)
    }

    fn enclose(&mut self, begin: Step, batch: Batch<'_>) -> Result<()> {
        let mut whole = Batch::default();
        whole.step(begin);
        whole.append(batch);
        self.commit(whole)
    }

    /// Runs one query, and returns what `read` makes of each row.
    pub(super) fn rows<T>(
        &mut self,
        sql: String,
        parameters: Vec<Value>,
        read: impl FnMut(&mut Row<'_>) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut rows = Vec::new();
        let mut batch = Batch::default();
        batch.collect(sql, parameters, &mut rows, read);
        self.run(batch)?;
        Ok(rows)
    }

    /// Whether a query returns any row.
    pub(super) fn finds_row(&mut self, sql: String, parameters: Vec<Value>) -> Result<bool> {
        Ok(!self.rows(sql, parameters, |_| Ok(()))?.is_empty())
    }

    /// A query for whole rows of a table, which [`Row::read`] takes. `clauses` is what follows the table's name.
    pub(super) fn select_sql<R: CatalogRow>(&self, clauses: &str) -> String {
        let columns = R::TABLE.select_list(self.version);
        format!("SELECT {columns} FROM {}{} {clauses}", self.prefix(), R::TABLE.name)
    }

    /// Reads whole rows of a table. `clauses` is what follows the table's name, such as `WHERE table_id = $1`.
    pub(super) fn select<R: CatalogRow>(&mut self, clauses: &str, parameters: Vec<Value>) -> Result<Vec<R>> {
        self.rows(self.select_sql::<R>(clauses), parameters, |row| row.read())
    }

    /// A query that returns a row if the table exists.
    pub(super) fn exists_query(&self, table: &str) -> (String, Vec<Value>) {
        match self.dialect() {
            Dialect::Sqlite => ("SELECT 1 FROM pragma_table_info($1) LIMIT 1".to_owned(), values![table]),
            // `to_regclass` would answer from a cache that a wait for the write lock does not refresh.
            Dialect::Postgres | Dialect::DuckDb => (
                "SELECT 1 FROM pg_catalog.pg_class t JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace
                 WHERE relname = CAST($1 AS name) AND nspname = CAST($2 AS name)"
                    .to_owned(),
                values![table, self.database.schema()],
            ),
        }
    }

    /// Whether the catalog has one of the format's tables or ours.
    pub fn has(&mut self, table: CatalogTable) -> Result<bool> {
        self.has_table(table.name)
    }

    /// Whether the catalog's schema has the table. Under the write lock the answer includes all earlier commits.
    pub(super) fn has_table(&mut self, table: &str) -> Result<bool> {
        if let Some(known) = self.session.has_table(table) {
            return known;
        }
        let (sql, parameters) = self.exists_query(table);
        self.finds_row(sql, parameters)
    }
}
