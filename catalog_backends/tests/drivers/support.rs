//! Scratch catalogs, and short ways to run statements on them.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use catalog_backends::{Options, postgres, sqlite};
use lake::engine::{Database, Interrupt, Session, Step};
use lake::spec::{Value, quote};
use lake::{ErrorKind, Result};
use tempfile::TempDir;

pub const NEVER: Interrupt<'static> = &|| false;

pub type Rows = Vec<Vec<Value>>;

pub fn variable(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("{name} is not set: run the tests with `make test`"))
}

pub fn select(text: &str) -> Step {
    Step::Query(text.to_owned(), Vec::new())
}

pub fn statement(text: &str) -> Step {
    Step::Write(text.to_owned(), Vec::new())
}

pub fn insert(table: &str, rows: Rows) -> Step {
    Step::Insert {
        table: table.to_owned(),
        rows,
    }
}

pub fn collect(session: &mut dyn Session, steps: &[Step]) -> Result<Rows> {
    let mut rows = Vec::new();
    session.run(steps, &mut |_, row| {
        rows.push(row.iter_mut().map(std::mem::take).collect());
        Ok(())
    })?;
    Ok(rows)
}

pub fn run(database: &Arc<dyn Database>, steps: &[Step]) -> Result<Rows> {
    collect(&mut *database.session(NEVER)?, steps)
}

pub fn write(database: &Arc<dyn Database>, steps: &[Step]) -> Result<Rows> {
    run(database, &[&[Step::BeginWrite], steps, &[Step::Commit]].concat())
}

pub fn number(database: &Arc<dyn Database>, query: &str) -> i64 {
    match run(database, &[select(query)]).unwrap()[0][0] {
        Value::Int(number) => number,
        ref other => panic!("{query} gave {other:?}"),
    }
}

pub fn kind<T>(outcome: Result<T>) -> Option<ErrorKind> {
    outcome.err().map(|error| error.kind)
}

/// All that formatting can show of an error and of its causes.
pub fn all_text(error: &dyn std::error::Error) -> String {
    let causes = error.source().map(all_text).unwrap_or_default();
    format!("{error} {error:?} {causes}")
}

/// An interrupt that fires once it has been polled a few times, and so only in a wait or a long statement.
pub fn after_polls() -> impl Fn() -> bool + Sync {
    let polls = AtomicUsize::new(0);
    move || polls.fetch_add(1, Ordering::Relaxed) > 10
}

pub fn open_sqlite(path: &Path, options: &Options) -> Result<Arc<dyn Database>> {
    sqlite::open(path.to_str().unwrap(), options)
}

pub fn open_postgres(connection: &str) -> Result<Arc<dyn Database>> {
    postgres::open(connection, &Options::default(), NEVER)
}

pub fn parameters(pairs: &[(&str, &str)]) -> Options {
    let parameters = pairs
        .iter()
        .map(|(name, value)| (name.to_string(), value.to_string()))
        .collect();
    Options {
        create: true,
        parameters,
        ..Options::default()
    }
}

pub fn read_only() -> Options {
    Options {
        read_only: true,
        ..Options::default()
    }
}

/// An empty catalog with the table `t (k BIGINT PRIMARY KEY, v VARCHAR)`, which can be opened many times.
pub enum Scratch {
    Sqlite(TempDir),
    Postgres { schema: String },
}

impl Scratch {
    pub fn sqlite() -> Self {
        let scratch = Self::Sqlite(tempfile::tempdir().unwrap());
        write(
            &scratch.open_with(parameters(&[])),
            &[statement("CREATE TABLE t (k BIGINT PRIMARY KEY, v VARCHAR)")],
        )
        .unwrap();
        scratch
    }

    pub fn postgres() -> Self {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let schema = format!(
            "Lake \"{}_{}",
            std::process::id(),
            COUNT.fetch_add(1, Ordering::Relaxed)
        );
        let create = statement(&format!("CREATE SCHEMA {}", quote(&schema)));
        let scratch = Self::Postgres { schema };
        write(
            &scratch.open(),
            &[create, statement("CREATE TABLE t (k BIGINT PRIMARY KEY, v VARCHAR)")],
        )
        .unwrap();
        scratch
    }

    pub fn path(&self) -> PathBuf {
        let Self::Sqlite(folder) = self else {
            panic!("only a SQLite catalog has a path")
        };
        folder.path().join("a lake?#%.sqlite")
    }

    pub fn open(&self) -> Arc<dyn Database> {
        self.open_with(Options::default())
    }

    pub fn open_with(&self, options: Options) -> Arc<dyn Database> {
        match self {
            Self::Sqlite(_) => open_sqlite(&self.path(), &options).unwrap(),
            Self::Postgres { .. } => self.connect("", options),
        }
    }

    /// `keywords` override the scratch server's. The search path lets tests leave out the prefix.
    pub fn connect(&self, keywords: &str, options: Options) -> Arc<dyn Database> {
        let Self::Postgres { schema } = self else {
            panic!("only a PostgreSQL catalog has keywords")
        };
        let search_path = format!("-c search_path={}", quote(schema).replace(' ', r"\ "));
        let server = ["PGHOST", "PGPORT", "PGUSER"].map(variable);
        let names = ["host", "port", "user", "options"].map(String::from);
        let defaults = names.into_iter().zip(server.into_iter().chain([search_path])).collect();
        postgres::open(
            keywords,
            &Options {
                schema: Some(schema.clone()),
                defaults,
                ..options
            },
            NEVER,
        )
        .unwrap()
    }
}
