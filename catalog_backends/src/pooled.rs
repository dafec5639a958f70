//! The [`Database`] that SQLite and PostgreSQL share: sessions over a pool.

use std::sync::Arc;
use std::time::Duration;

use lake::engine::{Database, Dialect, Interrupt, RowSink, Session, Step};
use lake::{Result, bail};

use crate::gate::Pass;
use crate::pool::{Pool, READER_WAIT};
use crate::process_bound::ProcessBound;
use crate::steps::{needs_write_access, takes_write_lock};
use crate::wait::Wait;

/// What differs between the databases whose connections are pooled.
pub trait Driver: Send + Sync + 'static {
    type Connection: Connection;

    const DIALECT: Dialect;
    /// How many of this process's writers may hold the write lock or wait for it in the database.
    const WRITERS: usize;

    /// The limit on a wait for the write lock.
    fn lock_wait(&self) -> Duration;

    /// A further connection, outside any transaction.
    fn connect(&self, interrupt: Interrupt<'_>) -> Result<Self::Connection>;

    /// Runs a batch as [`Session::run`] promises. It may replace a connection that is outside a transaction.
    fn run(
        &self,
        connection: &mut Self::Connection,
        steps: &[Step],
        rows: RowSink<'_>,
        interrupt: Interrupt<'_>,
    ) -> Result<()>;
}

pub trait Connection: Send {
    fn in_transaction(&self) -> bool;

    /// Rolls back an open transaction, and tells whether the connection can be used again.
    fn reset(&mut self) -> bool;
}

pub struct Pooled<D: Driver> {
    // First, so that the connections close before whatever the driver keeps open for them.
    pool: Pool<D::Connection>,
    driver: D,
    schema: String,
    prefix: String,
    read_only: bool,
}

impl<D: Driver> Pooled<D> {
    pub fn open(driver: D, first: D::Connection, schema: &str, prefix: String, read_only: bool) -> Arc<dyn Database> {
        let pool = Pool::new(first, D::WRITERS);
        ProcessBound::wrap(Self {
            pool,
            driver,
            schema: schema.to_owned(),
            prefix,
            read_only,
        })
    }
}

impl<D: Driver> Database for Pooled<D> {
    fn dialect(&self) -> Dialect {
        D::DIALECT
    }

    fn schema(&self) -> &str {
        &self.schema
    }

    fn prefix(&self) -> &str {
        &self.prefix
    }

    fn session<'a>(&'a self, interrupt: Interrupt<'a>) -> Result<Box<dyn Session + 'a>> {
        Ok(Box::new(PooledSession {
            database: self,
            interrupt,
            connection: None,
            reader: None,
            writer: None,
        }))
    }
}

/// Holds a connection only during a batch or a transaction.
struct PooledSession<'a, D: Driver> {
    database: &'a Pooled<D>,
    interrupt: Interrupt<'a>,
    connection: Option<D::Connection>,
    reader: Option<Pass<'a>>,
    writer: Option<Pass<'a>>,
}

impl<D: Driver> PooledSession<'_, D> {
    /// Refuses a write that is not allowed, and waits for a place among the readers or writers.
    fn admit(&mut self, steps: &[Step]) -> Result<()> {
        let Pooled {
            pool,
            driver,
            read_only,
            ..
        } = self.database;
        if *read_only && needs_write_access(steps) {
            bail!(
                Permission,
                "Cannot write to a catalog that is attached in read-only mode"
            );
        }
        if takes_write_lock(steps) && self.writer.is_none() {
            self.writer = Some(pool.admit_writer(&Wait::new(driver.lock_wait(), self.interrupt))?);
        } else if self.connection.is_none() {
            self.reader = pool.admit_reader(&Wait::new(READER_WAIT, self.interrupt))?;
        }
        Ok(())
    }

    fn release(&mut self) {
        if let Some(mut connection) = self.connection.take()
            && connection.reset()
        {
            self.database.pool.give_back(connection);
        }
        self.reader = None;
        self.writer = None;
    }
}

impl<D: Driver> Session for PooledSession<'_, D> {
    fn run(&mut self, steps: &[Step], rows: RowSink<'_>) -> Result<()> {
        let Pooled { pool, driver, .. } = self.database;
        self.admit(steps)?;
        let connection = match self.connection.take().or_else(|| pool.take()) {
            Some(connection) => connection,
            None => driver.connect(self.interrupt)?,
        };
        let connection = self.connection.insert(connection);
        driver.run(connection, steps, rows, self.interrupt)?;
        if !connection.in_transaction() {
            self.release();
        }
        Ok(())
    }
}

impl<D: Driver> Drop for PooledSession<'_, D> {
    fn drop(&mut self) {
        self.release();
    }
}
