//! Turns a batch of steps into pipelines of requests.
//!
//! Behind a pooler, only a transaction has a session to itself. So there every statement runs in one, and nothing is
//! sent beyond its end.

use std::borrow::Cow;

use lake::Result;
use lake::engine::Step;
use lake::spec::{Value, quote};

use super::encode::record_array;
use super::transactions::{BeginCommands, LakeSchema, SessionLifetime, TAKE_WRITE_LOCK};
use crate::steps::Start;

const BYTES_PER_INSERT: usize = 256 * 1024;

pub enum Request<'a> {
    Begin(&'a str),
    /// Its rows go to `step`, if it has one.
    Statement {
        step: Option<usize>,
        sql: Cow<'a, str>,
        parameters: Cow<'a, [Value]>,
    },
    Commit,
}

impl Request<'_> {
    /// The index of the step that gets its rows.
    pub fn step(&self) -> Option<usize> {
        match self {
            Self::Statement { step, .. } => *step,
            Self::Begin(_) | Self::Commit => None,
        }
    }
}

/// What is sent in one round trip. The server goes on after an error, but within a transaction it then runs nothing.
pub type Pipeline<'a> = Vec<Request<'a>>;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Transaction {
    None,
    /// It encloses statements that the batch has outside any transaction.
    Implicit,
    /// Such queries, each in the transaction that the server gives it.
    Automatic,
    Explicit,
}

struct Builder<'a> {
    lake: &'a LakeSchema,
    begin_commands: &'a BeginCommands,
    transaction: Transaction,
    finished: Vec<Pipeline<'a>>,
    current: Pipeline<'a>,
}

pub fn to_pipelines<'a>(
    lake: &'a LakeSchema,
    lifetime: SessionLifetime,
    steps: &'a [Step],
    start: Start,
) -> Result<Vec<Pipeline<'a>>> {
    let transaction = match start {
        Start::InTransaction => Transaction::Explicit,
        Start::OutsideTransaction => Transaction::None,
    };
    let begin_commands = lake.begin_commands(lifetime);
    let mut builder = Builder {
        lake,
        begin_commands,
        transaction,
        finished: Vec::new(),
        current: Vec::new(),
    };
    for (index, step) in steps.iter().enumerate() {
        match step {
            Step::BeginRead => builder.begin(&begin_commands.read),
            Step::BeginWrite => {
                builder.begin(&begin_commands.write);
                builder.push(None, TAKE_WRITE_LOCK, &lake.lock_key[..]);
            }
            Step::Commit => builder.commit(),
            Step::UnlessEmpty(_) => {}
            Step::Query(sql, parameters) | Step::Write(sql, parameters) => {
                builder.enter_transaction(step, &steps[index..]);
                builder.push(Some(index), sql, parameters);
            }
            Step::Insert { table, rows } => {
                builder.enter_transaction(step, &steps[index..]);
                builder.insert(table, rows)?;
            }
        }
    }
    builder.commit_implicit();
    builder.await_replies();
    Ok(builder.finished)
}

impl<'a> Builder<'a> {
    fn begin(&mut self, sql: &'a str) {
        self.commit_implicit();
        self.current.push(Request::Begin(sql));
        self.transaction = Transaction::Explicit;
    }

    fn commit(&mut self) {
        if matches!(self.transaction, Transaction::Implicit | Transaction::Explicit) {
            self.current.push(Request::Commit);
        }
        self.transaction = Transaction::None;
        self.await_replies();
    }

    fn commit_implicit(&mut self) {
        if self.transaction != Transaction::Explicit {
            self.commit();
        }
    }

    fn await_replies(&mut self) {
        if !self.current.is_empty() {
            self.finished.push(std::mem::take(&mut self.current));
        }
    }

    /// Sees to it that a statement runs in a transaction. `rest` begins with it.
    fn enter_transaction(&mut self, statement: &Step, rest: &[Step]) {
        if self.transaction == Transaction::None {
            let mut enclosed = rest
                .iter()
                .take_while(|step| !matches!(step, Step::BeginRead | Step::BeginWrite));
            let commands = self.begin_commands;
            let begin = if enclosed.any(Step::is_write) {
                Some(&commands.lone_writes)
            } else {
                commands.lone_queries.as_ref()
            };
            if let Some(sql) = begin {
                self.current.push(Request::Begin(sql));
                self.transaction = Transaction::Implicit;
            } else {
                self.transaction = Transaction::Automatic;
            }
        }
        // After a BEGIN that was cancelled or timed out, each write would commit by itself.
        if matches!(self.current.first(), Some(Request::Begin(_))) && statement.is_write() {
            self.await_replies();
        }
    }

    fn push(&mut self, step: Option<usize>, sql: impl Into<Cow<'a, str>>, parameters: impl Into<Cow<'a, [Value]>>) {
        self.current.push(Request::Statement {
            step,
            sql: sql.into(),
            parameters: parameters.into(),
        });
    }

    /// One statement serves any number of rows. The cast from text looks up the table's columns afresh, whereas
    /// parameters would keep the types of a table that has been replaced.
    fn insert(&mut self, table: &str, rows: &[Vec<Value>]) -> Result<()> {
        let table = format!("{}{}", self.lake.prefix, quote(table));
        let sql = format!("INSERT INTO {table} SELECT * FROM unnest($1::text::{table}[])");
        let mut rows = rows.iter();
        while rows.len() > 0 {
            self.push(
                None,
                sql.clone(),
                vec![Value::Text(record_array(&mut rows, BYTES_PER_INSERT)?)],
            );
        }
        Ok(())
    }
}
