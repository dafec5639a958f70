//! Runs one statement: binds values, streams rows and waits out other connections' locks.

use std::thread::sleep;
use std::time::Duration;

use lake::spec::{Value, quote};
use lake::{Result, bail};
use rusqlite::types::ValueRef;
use rusqlite::{CachedStatement, Connection, Statement};

use super::errors::{convert, is_busy};
use crate::wait::{POLL_INTERVAL, Wait, interrupted};

const SHORTEST_PAUSE: Duration = Duration::from_micros(50);
const ROWS_PER_POLL: usize = 1024;

pub type Sink<'a> = &'a mut dyn FnMut(&mut [Value]) -> Result<()>;

/// Repeats `attempt` while the database is locked. SQLite's own handler sleeps too long and ignores interrupts.
pub fn while_busy<T>(wait: &Wait<'_>, mut attempt: impl FnMut() -> rusqlite::Result<T>) -> Result<T> {
    loop {
        match attempt() {
            Err(error) if is_busy(&error) => pause(wait)?,
            outcome => return outcome.map_err(convert),
        }
    }
}

pub fn pause(wait: &Wait<'_>) -> Result<()> {
    wait.check("another connection to unlock the SQLite catalog")?;
    sleep((wait.elapsed() / 16).clamp(SHORTEST_PAUSE, POLL_INTERVAL));
    Ok(())
}

pub fn prepare<'c>(connection: &'c Connection, sql: &str, wait: &Wait<'_>) -> Result<CachedStatement<'c>> {
    while_busy(wait, || {
        connection.prepare_cached(sql).or_else(|_| {
            // SQLite compiles against the tables that it last saw, and only running a statement updates those.
            connection.prepare_cached("SELECT 1 FROM sqlite_schema")?.exists([])?;
            connection.prepare_cached(sql)
        })
    })
}

/// Runs a statement that has neither parameters nor rows.
pub fn command(connection: &Connection, sql: &str) -> rusqlite::Result<()> {
    connection.prepare_cached(sql)?.raw_execute().map(drop)
}

/// Starts again while the database is locked, unless a row has reached the sink.
pub fn query(statement: &mut Statement<'_>, parameters: &[Value], sink: Sink<'_>, wait: &Wait<'_>) -> Result<()> {
    bind_by_number(statement, parameters)?;
    let mut cells = Vec::new();
    loop {
        let mut rows = statement.raw_query();
        loop {
            let row = match rows.next() {
                Ok(Some(row)) => row,
                Ok(None) => return Ok(()),
                Err(error) if is_busy(&error) && cells.is_empty() => break,
                Err(error) => return Err(convert(error)),
            };
            // Counted after the first step, which prepares the statement again if its tables have changed.
            cells.resize(row.as_ref().column_count(), Value::Null);
            for (column, cell) in cells.iter_mut().enumerate() {
                *cell = to_value(row.get_ref(column).map_err(convert)?);
            }
            sink(&mut cells)?;
        }
        pause(wait)?;
    }
}

/// Needs the write lock.
pub fn insert(connection: &Connection, table: &str, rows: &[Vec<Value>], wait: &Wait<'_>) -> Result<()> {
    let Some(width) = rows.first().map(Vec::len) else {
        return Ok(());
    };
    let sql = format!("INSERT INTO {} VALUES ({})", quote(table), vec!["?"; width].join(","));
    let mut statement = prepare(connection, &sql, wait)?;
    for (count, row) in (1..).zip(rows) {
        if row.len() != width {
            bail!(Internal, "The rows for the table {table} differ in length");
        }
        if count % ROWS_PER_POLL == 0 && wait.interrupt()() {
            return Err(interrupted());
        }
        for (position, value) in (1..).zip(row) {
            bind(&mut statement, position, value)?;
        }
        statement.raw_execute().map_err(convert)?;
    }
    Ok(())
}

/// To SQLite `$2` is a name, numbered by where it first appears.
fn bind_by_number(statement: &mut Statement<'_>, parameters: &[Value]) -> Result<()> {
    for position in 1..=statement.parameter_count() {
        let name = statement.parameter_name(position).unwrap_or("?");
        let number = name.strip_prefix('$').and_then(|digits| digits.parse::<usize>().ok());
        let Some(value) = number.and_then(|number| parameters.get(number.checked_sub(1)?)) else {
            bail!(Internal, "No value for the parameter {name}");
        };
        bind(statement, position, value)?;
    }
    Ok(())
}

fn bind(statement: &mut Statement<'_>, position: usize, value: &Value) -> Result<()> {
    let value = match value {
        Value::Null => ValueRef::Null,
        Value::Bool(flag) => ValueRef::Integer(i64::from(*flag)),
        Value::Int(number) => ValueRef::Integer(*number),
        Value::Text(text) => ValueRef::Text(text.as_bytes()),
        Value::Bytes(bytes) => ValueRef::Blob(bytes),
        Value::Native(_) => bail!(Internal, "A SQLite catalog cannot store a native DuckDB value"),
    };
    statement.raw_bind_parameter(position, value).map_err(convert)
}

fn to_value(cell: ValueRef<'_>) -> Value {
    match cell {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(number) => Value::Int(number),
        // `Debug` gives the shortest digits that read back the same, with an exponent where that is shorter.
        ValueRef::Real(number) => Value::Text(format!("{number:?}")),
        ValueRef::Text(bytes) => {
            String::from_utf8(bytes.to_vec()).map_or_else(|invalid| Value::Bytes(invalid.into_bytes()), Value::Text)
        }
        ValueRef::Blob(bytes) => Value::Bytes(bytes.to_vec()),
    }
}
