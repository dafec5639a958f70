//! A real SQLite catalog, behind a wrapper that lets rivals in between two of its batches and can break a commit.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use lake::engine::{Database, Dialect, Interrupt, RowSink, Session, Step};
use lake::spec::Value;
use lake::{Result, bail};
use parking_lot::Mutex;
use tempfile::TempDir;

use crate::engine::Machine;

/// A moment at which no catalog transaction is open, so that a rival can do anything.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pause {
    BeforeRead,
    BeforeLock,
}

/// What can go wrong as a commit is sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mishap {
    /// The catalog refuses it, as after a race with a writer that takes no lock.
    Contention,
    LostRequest,
    LostReply,
}

type OnPause = Box<dyn FnMut(Pause)>;

thread_local! {
    static ON_PAUSE: RefCell<Option<OnPause>> = const { RefCell::new(None) };
}

/// Calls `on_pause` at each pause of `work` on this thread. What `on_pause` itself does has no pauses.
pub fn with_pauses<T>(on_pause: impl FnMut(Pause) + 'static, work: impl FnOnce() -> T) -> T {
    struct Disarm;
    impl Drop for Disarm {
        fn drop(&mut self) {
            ON_PAUSE.set(None);
        }
    }
    ON_PAUSE.set(Some(Box::new(on_pause)));
    let _disarm = Disarm;
    work()
}

fn pause(pause: Pause) {
    if let Some(mut on_pause) = ON_PAUSE.take() {
        on_pause(pause);
        ON_PAUSE.set(Some(on_pause));
    }
}

/// All attachments share one pool of connections, which spares preparing each statement for each of them.
pub struct Catalog {
    sqlite: Arc<dyn Database>,
    machine: Arc<Machine>,
    /// A DuckDB catalog can count its commits, and the other two cannot.
    has_commit_counter: bool,
    commits: AtomicU64,
    open_transactions: AtomicUsize,
    /// Strikes the next commit of a write transaction.
    pub mishap: Mutex<Option<Mishap>>,
    _directory: TempDir,
}

impl Catalog {
    /// An empty database, in memory if the system offers a folder there.
    pub fn new(machine: Arc<Machine>, has_commit_counter: bool) -> Self {
        let directory = tempfile::tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir());
        let directory = directory.unwrap();
        let path = directory.path().join("catalog.sqlite");
        let options = catalog_backends::Options {
            create: true,
            ..Default::default()
        };
        let catalog = Self {
            sqlite: catalog_backends::sqlite::open(path.to_str().unwrap(), &options).unwrap(),
            machine,
            has_commit_counter,
            commits: 0.into(),
            open_transactions: 0.into(),
            mishap: Mutex::default(),
            _directory: directory,
        };
        catalog.run_directly(&[Step::BeginWrite, Step::Commit]);
        catalog.run_directly(&[Step::Write("PRAGMA synchronous = OFF".to_owned(), Vec::new())]);
        catalog
    }

    /// How many write transactions have committed.
    pub fn commits(&self) -> u64 {
        self.commits.load(Relaxed)
    }

    /// Reads the catalog without the lake's help.
    pub fn query(&self, sql: &str) -> Vec<Vec<Value>> {
        self.run_directly(&[Step::Query(sql.to_owned(), Vec::new())])
    }

    fn run_directly(&self, steps: &[Step]) -> Vec<Vec<Value>> {
        let mut rows = Vec::new();
        let mut session = self.sqlite.session(&|| false).unwrap();
        let mut keep = |_, row: &mut [Value]| {
            rows.push(row.to_vec());
            Ok(())
        };
        session.run(steps, &mut keep).unwrap();
        rows
    }
}

impl Database for Catalog {
    fn dialect(&self) -> Dialect {
        self.sqlite.dialect()
    }

    fn schema(&self) -> &str {
        self.sqlite.schema()
    }

    fn prefix(&self) -> &str {
        self.sqlite.prefix()
    }

    fn commit_counter(&self) -> Option<u64> {
        self.has_commit_counter.then(|| self.commits())
    }

    fn session<'a>(&'a self, interrupt: Interrupt<'a>) -> Result<Box<dyn Session + 'a>> {
        Ok(Box::new(WatchedSession {
            catalog: self,
            sqlite: self.sqlite.session(interrupt)?,
            state: State::Idle,
        }))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Idle,
    Reading,
    Writing,
}

struct WatchedSession<'a> {
    catalog: &'a Catalog,
    sqlite: Box<dyn Session + 'a>,
    state: State,
}

impl WatchedSession<'_> {
    fn begin(&mut self, state: State) {
        self.state = state;
        self.catalog.open_transactions.fetch_add(1, Relaxed);
        if state == State::Writing {
            self.catalog.machine.is_catalog_locked.store(true, Relaxed);
            self.catalog.machine.locks_taken.fetch_add(1, Relaxed);
        }
    }

    fn end(&mut self) {
        if self.state != State::Idle {
            self.catalog.open_transactions.fetch_sub(1, Relaxed);
        }
        if self.state == State::Writing {
            self.catalog.machine.is_catalog_locked.store(false, Relaxed);
        }
        self.state = State::Idle;
    }

    fn commit_writes(&mut self) -> Result<()> {
        let mishap = self.catalog.mishap.lock().take();
        match mishap {
            Some(Mishap::Contention) => bail!(Contended, "Another writer was first"),
            Some(Mishap::LostRequest) => bail!(Disconnected, "The commit was lost on its way"),
            Some(Mishap::LostReply) | None => {}
        }
        self.sqlite.run(&[Step::Commit], &mut |_, _| Ok(()))?;
        self.catalog.commits.fetch_add(1, Relaxed);
        self.end();
        if mishap.is_some() {
            bail!(Disconnected, "The reply to the commit was lost");
        }
        Ok(())
    }

    fn run_step(&mut self, step: &Step, rows: RowSink<'_>) -> Result<()> {
        if self.catalog.open_transactions.load(Relaxed) == 0 {
            pause(match step {
                Step::BeginWrite => Pause::BeforeLock,
                _ => Pause::BeforeRead,
            });
        }
        if matches!(step, Step::Commit) && self.state == State::Writing {
            return self.commit_writes();
        }
        self.sqlite.run(std::slice::from_ref(step), rows)?;
        match step {
            Step::BeginRead => self.begin(State::Reading),
            Step::BeginWrite => self.begin(State::Writing),
            Step::Commit => self.end(),
            _ if step.is_write() && self.state == State::Idle => {
                self.catalog.commits.fetch_add(1, Relaxed);
            }
            _ => {}
        }
        Ok(())
    }
}

impl Session for WatchedSession<'_> {
    fn run(&mut self, steps: &[Step], rows: RowSink<'_>) -> Result<()> {
        for (index, step) in steps.iter().enumerate() {
            self.run_step(step, &mut |_, row| rows(index, row))?;
        }
        Ok(())
    }
}

impl Drop for WatchedSession<'_> {
    fn drop(&mut self) {
        self.end();
    }
}
