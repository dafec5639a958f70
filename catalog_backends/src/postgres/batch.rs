//! Writes a batch of steps as one pipeline. It has a single Sync, so the server skips all that follows an error.

use bytes::BytesMut;
use lake::Result;
use lake::database::{Step, Value, quote};
use postgres::types::{Oid, Type};
use postgres_protocol::message::frontend;
use ring::digest::{SHA256, digest};

use super::encode::{INFERRED, bind, parameter_type, record_array};
use super::errors::unencodable;
use super::statements::{Statements, name};
use crate::steps::starts_with_keyword;

/// The timeout frees the lock of a client that has died or hangs.
const TAKE_WRITE_LOCK: &str =
    "SELECT set_config('idle_in_transaction_session_timeout', '5min', true), pg_advisory_xact_lock($1)";
const BYTES_PER_INSERT: usize = 256 * 1024;

/// Where a lake's tables and its write lock are.
pub struct Lake {
    prefix: String,
    lock_key: i64,
}

impl Lake {
    pub fn new(schema: &str, prefix: &str) -> Self {
        // Every version of the extension must derive the same key.
        let hash = digest(&SHA256, format!("ducklake:{schema}").as_bytes());
        let lock_key = hash.as_ref().first_chunk().copied().map_or(0, i64::from_be_bytes);
        Self { prefix: prefix.to_owned(), lock_key }
    }
}

/// One statement of the pipeline.
pub struct Execution {
    pub step: usize,
    /// Whether it was prepared in an earlier batch, and so may be out of date.
    pub was_cached: bool,
}

pub struct Pipeline<'a> {
    output: &'a mut BytesMut,
    statements: &'a mut Statements,
    last_cached: u64,
    step: usize,
    executions: Vec<Execution>,
}

impl<'a> Pipeline<'a> {
    pub fn new(output: &'a mut BytesMut, statements: &'a mut Statements) -> Self {
        Self { last_cached: statements.issued(), output, statements, step: 0, executions: Vec::new() }
    }

    pub fn write(mut self, lake: &Lake, steps: &[Step], mut in_transaction: bool) -> Result<Vec<Execution>> {
        for number in self.statements.take_abandoned() {
            frontend::close(b'S', &name(number), self.output).map_err(unencodable)?;
        }
        let mut has_loose_statements = false;
        for (index, step) in steps.iter().enumerate() {
            self.step = index;
            let begins = matches!(step, Step::BeginRead | Step::BeginWrite);
            if begins && has_loose_statements {
                // Until the Sync they share an implicit transaction, which would become the new one.
                self.execute("BEGIN", &[], false)?;
                self.execute("COMMIT", &[], false)?;
            }
            self.write_step(lake, step)?;
            in_transaction = begins || (in_transaction && !matches!(step, Step::Commit));
            has_loose_statements = !in_transaction && !matches!(step, Step::Commit);
        }
        frontend::sync(self.output);
        Ok(self.executions)
    }

    fn write_step(&mut self, lake: &Lake, step: &Step) -> Result<()> {
        match step {
            Step::BeginRead => self.execute("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY", &[], false),
            Step::BeginWrite => {
                self.execute("BEGIN ISOLATION LEVEL READ COMMITTED", &[], false)?;
                self.execute(TAKE_WRITE_LOCK, &[Value::Int(lake.lock_key)], false)
            }
            Step::Commit => self.execute("COMMIT", &[], false),
            Step::UnlessEmpty(_) => Ok(()),
            Step::Sql(sql, parameters) => {
                if starts_with_keyword(sql, &["drop", "alter"]) {
                    self.statements.forget_all();
                }
                self.execute(sql, parameters, true)
            }
            Step::Insert { table, rows } => {
                // One statement serves any number of rows. The cast from text looks up the table's columns afresh,
                // whereas parameters would keep the types of a table that has been replaced.
                let table = format!("{}{}", lake.prefix, quote(table));
                let sql = format!("INSERT INTO {table} SELECT * FROM unnest($1::text::{table}[])");
                let mut rows = rows.iter();
                while rows.len() > 0 {
                    self.execute(&sql, &[Value::Text(record_array(&mut rows, BYTES_PER_INSERT)?)], false)?;
                }
                Ok(())
            }
        }
    }

    fn execute(&mut self, sql: &str, parameters: &[Value], returns_rows: bool) -> Result<()> {
        let key = (sql.to_owned(), parameters.iter().map(parameter_type).collect());
        // Definitions run once, and would only push other statements out of the cache.
        let cached = (!is_definition(sql)).then(|| self.statements.find_or_add(&key));
        let statement = cached.map(|(number, _)| name(number)).unwrap_or_default();
        if cached.is_none_or(|(_, is_new)| is_new) {
            frontend::parse(&statement, sql, declared_types(sql, key.1), self.output).map_err(unencodable)?;
        }
        bind(&statement, parameters, self.output)?;
        if returns_rows {
            frontend::describe(b'P', "", self.output).map_err(unencodable)?;
        }
        frontend::execute("", 0, self.output).map_err(unencodable)?;
        let was_cached = cached.is_some_and(|(number, _)| number <= self.last_cached);
        self.executions.push(Execution { step: self.step, was_cached });
        Ok(())
    }
}

pub fn is_definition(sql: &str) -> bool {
    starts_with_keyword(sql, &["create", "drop", "alter"])
}

/// The server can infer no type for a parameter that the statement does not use.
fn declared_types(sql: &str, mut types: Vec<Oid>) -> Vec<Oid> {
    let mut is_used = vec![false; types.len()];
    for rest in sql.split('$').skip(1) {
        let number = rest.split(|next: char| !next.is_ascii_digit()).next().and_then(|digits| digits.parse().ok());
        if let Some(flag) = number.and_then(|number: usize| is_used.get_mut(number.checked_sub(1)?)) {
            *flag = true;
        }
    }
    for (declared, _) in types.iter_mut().zip(is_used).filter(|(declared, is_used)| **declared == INFERRED && !is_used)
    {
        *declared = Type::TEXT.oid();
    }
    types
}
