//! A catalog in a DuckDB database, which the host has attached and lends connections to.

use std::collections::HashMap;
use std::fs::File;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, Weak};
use std::time::Duration;

use lake::Result;
use lake::engine::{Database, Dialect, Interrupt, RowSink, Session, Step};
use lake::spec::{Value, quote};
use parking_lot::Mutex;

use crate::gate::{Gate, Pass};
use crate::process_bound::ProcessBound;
use crate::wait::Wait;

const LOCK_LIMIT: Duration = Duration::from_secs(600);

/// An attached DuckDB database.
pub trait Engine: Send + Sync {
    /// Equal for all lakes that share the database.
    fn identity(&self) -> usize;

    fn name(&self) -> String;

    /// Changes whenever a transaction on the database commits, even one that wrote nothing.
    fn last_commit(&self) -> u64;

    /// A new connection with a transaction open, which is rolled back unless it is committed.
    fn begin(&self) -> Result<Box<dyn EngineTransaction>>;
}

pub trait EngineTransaction {
    fn query(
        &mut self,
        sql: &str,
        parameters: &[Value],
        rows: &mut dyn FnMut(&mut [Value]) -> Result<()>,
    ) -> Result<()>;

    fn append(&mut self, schema: &str, table: &str, rows: &[Vec<Value>]) -> Result<()>;

    /// At least as many as the transaction sees, or `None` if there is no such table. It runs no statement.
    fn stored_rows(&mut self, schema: &str, table: &str) -> Result<Option<u64>>;

    fn commit(&mut self) -> Result<()>;
}

struct DuckDb {
    engine: Box<dyn Engine>,
    schema: String,
    prefix: String,
    /// Only one process can have the database open, so a lock in memory is enough.
    writers: Arc<Gate>,
    commits: Mutex<Commits>,
    /// Where the write-ahead log of a local file lies.
    log: Option<PathBuf>,
    /// Whether a commit of ours has synced the directory.
    is_anchored: AtomicBool,
}

/// Counts the changes of the engine's `last_commit`, whose steps are uneven.
#[derive(Default)]
struct Commits {
    seen: u64,
    count: u64,
}

pub fn open(engine: Box<dyn Engine>, schema: Option<&str>, file: Option<&str>) -> Arc<dyn Database> {
    static LOCKS: LazyLock<Mutex<HashMap<usize, Weak<Gate>>>> = LazyLock::new(Mutex::default);
    let mut locks = LOCKS.lock();
    locks.retain(|_, gate| gate.strong_count() > 0);
    let writers = locks
        .get(&engine.identity())
        .and_then(Weak::upgrade)
        .unwrap_or_else(|| Arc::new(Gate::new(1)));
    locks.insert(engine.identity(), Arc::downgrade(&writers));
    let schema = schema.unwrap_or("main").to_owned();
    let prefix = format!("{}.{}.", quote(&engine.name()), quote(&schema));
    let log = file.map(|file| format!("{file}.wal").into());
    ProcessBound::wrap(DuckDb {
        engine,
        schema,
        prefix,
        writers,
        commits: Mutex::default(),
        log,
        is_anchored: false.into(),
    })
}

impl Database for DuckDb {
    fn dialect(&self) -> Dialect {
        Dialect::DuckDb
    }

    fn schema(&self) -> &str {
        &self.schema
    }

    fn prefix(&self) -> &str {
        &self.prefix
    }

    fn commit_counter(&self) -> Option<u64> {
        let mut commits = self.commits.lock();
        let last = self.engine.last_commit();
        commits.count += u64::from(std::mem::replace(&mut commits.seen, last) != last);
        Some(commits.count)
    }

    fn session<'a>(&'a self, interrupt: Interrupt<'a>) -> Result<Box<dyn Session + 'a>> {
        Ok(Box::new(DuckDbSession {
            database: self,
            interrupt,
            open: None,
            lock: None,
        }))
    }
}

struct DuckDbSession<'a> {
    database: &'a DuckDb,
    interrupt: Interrupt<'a>,
    /// Declared before the lock, so that it is rolled back first.
    open: Option<Box<dyn EngineTransaction>>,
    lock: Option<Pass<'a>>,
}

impl DuckDbSession<'_> {
    /// Reads are rolled back, not committed, which leaves the commit counter alone.
    fn within<T>(&mut self, work: impl FnOnce(&mut dyn EngineTransaction) -> Result<T>) -> Result<T> {
        match &mut self.open {
            Some(open) => work(&mut **open),
            None => work(&mut *self.database.engine.begin()?),
        }
    }

    fn commit(&mut self) -> Result<()> {
        let (lock, open) = (self.lock.take(), self.open.take());
        if let Some(mut open) = open.filter(|_| lock.is_some()) {
            // DuckDB creates its log anew after each checkpoint, and never syncs the name.
            let log = self.database.log.as_ref();
            let new_log = log.filter(|log| !(self.database.is_anchored.swap(true, Relaxed) && log.exists()));
            open.commit()?;
            if let Some(directory) = new_log.and_then(|log| log.parent()) {
                // The commit is visible by now, so a failure can only make the next one try again.
                let outcome = File::open(directory).and_then(|directory| directory.sync_all());
                self.database.is_anchored.store(outcome.is_ok(), Relaxed);
            }
            // Counted while the lock is held, so that the next writer's commit cannot pass for part of this one.
            self.database.commit_counter();
        }
        Ok(())
    }
}

impl Session for DuckDbSession<'_> {
    fn run(&mut self, steps: &[Step], rows: RowSink<'_>) -> Result<()> {
        let database = self.database;
        let mut steps = steps.iter().enumerate();
        while let Some((index, step)) = steps.next() {
            match step {
                Step::UnlessEmpty(table) => {
                    if self.within(|open| open.stored_rows(&database.schema, table))? == Some(0) {
                        steps.next();
                    }
                }
                Step::BeginRead => self.open = Some(database.engine.begin()?),
                Step::BeginWrite => {
                    self.lock = Some(
                        database
                            .writers
                            .enter(&Wait::new(LOCK_LIMIT, self.interrupt), "the catalog's write lock")?,
                    );
                    self.open = Some(database.engine.begin()?);
                }
                Step::Query(sql, parameters) | Step::Write(sql, parameters) => {
                    self.within(|open| open.query(sql, parameters, &mut |row| rows(index, row)))?
                }
                Step::Insert { table, rows } => self.within(|open| open.append(&database.schema, table, rows))?,
                Step::Commit => self.commit()?,
            }
        }
        Ok(())
    }

    fn has_table(&mut self, table: &str) -> Option<Result<bool>> {
        let schema = &self.database.schema;
        Some(self.within(|open| Ok(open.stored_rows(schema, table)?.is_some())))
    }
}
