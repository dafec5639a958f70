//! Lays out a batch of steps as pipelines of requests.
//!
//! Behind a pooler, only a transaction has a session to itself. So there every statement runs in one, and nothing is
//! sent beyond its end.

use std::borrow::Cow;

use lake::Result;
use lake::engine::Step;
use lake::spec::{Value, quote};

use super::encode::record_array;
use super::transactions::{Beginnings, Lake, TAKE_WRITE_LOCK, Tenure};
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

struct Layout<'a> {
    lake: &'a Lake,
    beginnings: &'a Beginnings,
    transaction: Transaction,
    finished: Vec<Pipeline<'a>>,
    current: Pipeline<'a>,
}

pub fn lay_out<'a>(lake: &'a Lake, tenure: Tenure, steps: &'a [Step], start: Start) -> Result<Vec<Pipeline<'a>>> {
    let transaction = match start {
        Start::InTransaction => Transaction::Explicit,
        Start::OutsideTransaction => Transaction::None,
    };
    let beginnings = lake.beginnings(tenure);
    let mut layout = Layout {
        lake,
        beginnings,
        transaction,
        finished: Vec::new(),
        current: Vec::new(),
    };
    for (index, step) in steps.iter().enumerate() {
        match step {
            Step::BeginRead => layout.begin(&beginnings.read),
            Step::BeginWrite => {
                layout.begin(&beginnings.write);
                layout.push(None, TAKE_WRITE_LOCK, &lake.lock_key[..]);
            }
            Step::Commit => layout.commit(),
            Step::UnlessEmpty(_) => {}
            Step::Query(sql, parameters) | Step::Write(sql, parameters) => {
                layout.make_way(step, &steps[index..]);
                layout.push(Some(index), sql, parameters);
            }
            Step::Insert { table, rows } => {
                layout.make_way(step, &steps[index..]);
                layout.insert(table, rows)?;
            }
        }
    }
    layout.commit_implicit();
    layout.await_replies();
    Ok(layout.finished)
}

impl<'a> Layout<'a> {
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
    fn make_way(&mut self, statement: &Step, rest: &[Step]) {
        if self.transaction == Transaction::None {
            let mut enclosed = rest
                .iter()
                .take_while(|step| !matches!(step, Step::BeginRead | Step::BeginWrite));
            let Beginnings {
                queries, statements, ..
            } = self.beginnings;
            let begin = if enclosed.any(Step::is_write) {
                Some(statements)
            } else {
                queries.as_ref()
            };
            self.current.extend(begin.map(|sql| Request::Begin(sql)));
            self.transaction = if begin.is_some() {
                Transaction::Implicit
            } else {
                Transaction::Automatic
            };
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
