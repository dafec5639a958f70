//! A catalog in a DuckDB database, which the extension has attached and lends connections to.

use std::collections::HashMap;
use std::fs::File;
use std::path::{Path, PathBuf};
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

    /// The name under which it is attached, not quoted.
    fn name(&self) -> String;

    /// Changes whenever a transaction on the database commits, even one that wrote nothing.
    fn last_commit(&self) -> u64;

    /// A new connection with a transaction open, which is rolled back unless it is committed.
    fn begin(&self) -> Result<Box<dyn EngineTransaction>>;
}

/// A transaction on the catalog's database, which is rolled back if it is dropped before [`Self::commit`].
///
/// A table that is not there fails as `MissingTable`, and a clash with another writer as `Contended`.
pub trait EngineTransaction {
    /// Runs a statement of any kind, and hands each row of its result to `rows`. An error of `rows` ends it.
    fn query(
        &mut self,
        sql: &str,
        parameters: &[Value],
        rows: &mut dyn FnMut(&mut [Value]) -> Result<()>,
    ) -> Result<()>;

    /// Adds whole rows to a table, by position. The names are not quoted.
    fn append(&mut self, schema: &str, table: &str, rows: &[Vec<Value>]) -> Result<()>;

    /// At least as many as the transaction sees, or `None` if there is no such table. It runs no statement.
    fn stored_rows(&mut self, schema: &str, table: &str) -> Result<Option<u64>>;

    /// Makes the writes visible and durable. Nothing more is asked of the transaction afterwards.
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
    has_synced_directory: AtomicBool,
}

/// Counts the changes of the engine's `last_commit`, whose steps are uneven.
#[derive(Default)]
struct Commits {
    seen: u64,
    count: u64,
}

/// A catalog in `schema`, or in `main`. It runs no statement, so it cannot fail.
///
/// `file` is the database's path if that is local, so that a commit can sync the directory of its log. Lakes with the
/// same [`Engine::identity`] share one write lock.
pub fn open(engine: Box<dyn Engine>, schema: Option<&str>, file: Option<&str>) -> Arc<dyn Database> {
    let writers = write_lock_of(engine.identity());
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
        has_synced_directory: false.into(),
    })
}

fn write_lock_of(identity: usize) -> Arc<Gate> {
    static LOCKS: LazyLock<Mutex<HashMap<usize, Weak<Gate>>>> = LazyLock::new(Mutex::default);
    let mut locks = LOCKS.lock();
    locks.retain(|_, lock| lock.strong_count() > 0);
    if let Some(lock) = locks.get(&identity).and_then(Weak::upgrade) {
        return lock;
    }
    let lock = Arc::new(Gate::new(1));
    locks.insert(identity, Arc::downgrade(&lock));
    lock
}

impl DuckDb {
    /// The directory that must be synced after the next commit, if that may create the log. DuckDB creates its log anew
    /// after each checkpoint, and never syncs the name.
    ///
    /// On macOS every commit needs it: DuckDB's `fsync` stops at the drive's cache, which `sync_all` flushes.
    fn directory_to_sync(&self) -> Option<&Path> {
        let log = self.log.as_ref()?;
        if self.has_synced_directory.swap(true, Relaxed) && log.exists() && !cfg!(target_os = "macos") {
            return None;
        }
        log.parent()
    }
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
        if commits.seen != last {
            commits.seen = last;
            commits.count += 1;
        }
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
    /// Uses the open transaction, or one of its own.
    ///
    /// Reads are rolled back, not committed, which leaves the commit counter alone.
    fn in_transaction<T>(&mut self, work: impl FnOnce(&mut dyn EngineTransaction) -> Result<T>) -> Result<T> {
        match &mut self.open {
            Some(open) => work(&mut **open),
            None => work(&mut *self.database.engine.begin()?),
        }
    }

    fn begin_write(&mut self) -> Result<()> {
        let wait = Wait::new(LOCK_LIMIT, self.interrupt);
        self.lock = Some(self.database.writers.enter(&wait, "the catalog's write lock")?);
        self.open = Some(self.database.engine.begin()?);
        Ok(())
    }

    fn commit(&mut self) -> Result<()> {
        let lock = self.lock.take();
        let Some(mut transaction) = self.open.take() else {
            return Ok(());
        };
        if lock.is_none() {
            return Ok(());
        }
        let directory = self.database.directory_to_sync();
        transaction.commit()?;
        if let Some(directory) = directory {
            // The commit is visible by now, so a failure can only make the next one try again.
            let outcome = File::open(directory).and_then(|directory| directory.sync_all());
            self.database.has_synced_directory.store(outcome.is_ok(), Relaxed);
        }
        // Counted while the lock is held, so that the next writer's commit cannot pass for part of this one.
        self.database.commit_counter();
        Ok(())
    }
}

impl Session for DuckDbSession<'_> {
    fn run(&mut self, steps: &[Step], rows: RowSink<'_>) -> Result<()> {
        let database = self.database;
        let mut steps = steps.iter().enumerate();
        while let Some((index, step)) = steps.next() {
            let is_lone_write = step.is_write() && self.open.is_none();
            if is_lone_write {
                self.begin_write()?;
            }
            match step {
                Step::UnlessEmpty(table) => {
                    if self.in_transaction(|open| open.stored_rows(&database.schema, table))? == Some(0) {
                        steps.next();
                    }
                }
                Step::BeginRead => self.open = Some(database.engine.begin()?),
                Step::BeginWrite => self.begin_write()?,
                Step::Query(sql, parameters) | Step::Write(sql, parameters) => {
                    self.in_transaction(|open| open.query(sql, parameters, &mut |row| rows(index, row)))?
                }
                Step::Insert { table, rows } => {
                    self.in_transaction(|open| open.append(&database.schema, table, rows))?
                }
                Step::Commit => self.commit()?,
            }
            if is_lone_write {
                self.commit()?;
            }
        }
        Ok(())
    }

    fn has_table(&mut self, table: &str) -> Option<Result<bool>> {
        let schema = &self.database.schema;
        Some(self.in_transaction(|open| Ok(open.stored_rows(schema, table)?.is_some())))
    }
}
