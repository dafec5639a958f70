//! Statements that travel to the catalog together, and their typed results.

use std::collections::HashMap;
use std::fmt::Display;
use std::sync::Arc;

use super::rows::{CatalogRow, Time};
use crate::engine::{Database, Dialect, Interrupt, Session, Step};
use crate::spec::{ColumnId, FileId, FormatVersion, Lifetime, ObjectId, SnapshotId, StoredPath, Value, paths, quote};
use crate::{Result, bail, error, values};

type Handler<'a> = Box<dyn FnMut(&mut Row<'_>) -> Result<()> + 'a>;

/// Statements for one round trip.
#[derive(Default)]
pub struct Batch<'a> {
    steps: Vec<Step>,
    handlers: Vec<Option<Handler<'a>>>,
    /// The step that inserts into each table.
    inserts: HashMap<String, usize>,
}

impl<'a> Batch<'a> {
    pub fn step(&mut self, step: Step) {
        self.steps.push(step);
        self.handlers.push(None);
    }

    /// For the next statement, which must neither return nor change a row if the table has none.
    pub fn unless_empty(&mut self, table: &str) -> &mut Self {
        self.step(Step::UnlessEmpty(table.to_owned()));
        self
    }

    pub fn execute(&mut self, sql: String, parameters: Vec<Value>) {
        self.step(Step::Write(sql, parameters));
    }

    /// Appends a row by position. Rows for one table travel together, at the place of the first.
    pub fn insert(&mut self, table: &str, row: Vec<Value>) {
        self.insert_cells(table, vec![row]);
    }

    /// Appends rows by position. Rows for one table travel together, at the place of the first.
    pub(super) fn insert_cells(&mut self, table: &str, mut new_rows: Vec<Vec<Value>>) {
        if new_rows.is_empty() {
            return;
        }
        if let Some(Step::Insert { rows, .. }) = self.inserts.get(table).map(|index| &mut self.steps[*index]) {
            return rows.append(&mut new_rows);
        }
        self.inserts.insert(table.to_owned(), self.steps.len());
        self.step(Step::Insert {
            table: table.to_owned(),
            rows: new_rows,
        });
    }

    /// Appends a row to its table, with the columns that the lake's version has.
    pub fn insert_row<R: CatalogRow>(&mut self, connection: &Connection<'_>, row: R) {
        self.insert(R::TABLE.name, row.into_cells(connection.version));
    }

    /// Appends rows to their table, with the columns that the lake's version has. No rows take no statement.
    pub fn insert_rows<R: CatalogRow>(&mut self, connection: &Connection<'_>, rows: Vec<R>) {
        let cells = rows.into_iter().map(|row| row.into_cells(connection.version));
        self.insert_cells(R::TABLE.name, cells.collect());
    }

    /// Asks for whole rows of a table. `clauses` is what follows the table's name, such as `WHERE table_id = $1`.
    pub fn select<R: CatalogRow + 'a>(
        &mut self,
        connection: &Connection<'_>,
        clauses: &str,
        parameters: Vec<Value>,
        into: &'a mut Vec<R>,
    ) {
        self.collect(connection.select_sql::<R>(clauses), parameters, into, |row| row.read());
    }

    pub fn query(&mut self, sql: String, parameters: Vec<Value>, each: impl FnMut(&mut Row<'_>) -> Result<()> + 'a) {
        self.steps.push(Step::Query(sql, parameters));
        self.handlers.push(Some(Box::new(each)));
    }

    pub fn collect<T: 'a>(
        &mut self,
        sql: String,
        parameters: Vec<Value>,
        into: &'a mut Vec<T>,
        mut read: impl FnMut(&mut Row<'_>) -> Result<T> + 'a,
    ) {
        self.query(sql, parameters, move |row| read(row).map(|item| into.push(item)));
    }

    pub fn append(&mut self, mut other: Self) {
        self.steps.append(&mut other.steps);
        self.handlers.append(&mut other.handlers);
    }
}

/// A connection to the catalog. Dropping it rolls back what is not committed.
pub struct Connection<'a> {
    pub database: &'a dyn Database,
    session: Box<dyn Session + 'a>,
    in_transaction: bool,
    /// Decides which columns the catalog's tables have. It is the newest unless the connection is an attached lake's.
    pub(crate) version: FormatVersion,
    /// For the paths that it reads: see [`StoredPath::base`].
    pub(crate) base: Option<&'a Arc<String>>,
}

impl<'a> Connection<'a> {
    pub fn open(database: &'a dyn Database, interrupt: Interrupt<'a>) -> Result<Self> {
        Ok(Self {
            database,
            session: database.session(interrupt)?,
            in_transaction: false,
            version: FormatVersion::NEWEST,
            base: None,
        })
    }

    pub fn dialect(&self) -> Dialect {
        self.database.dialect()
    }

    /// Whether a round trip costs more than a statement does.
    pub fn is_remote(&self) -> bool {
        self.dialect() == Dialect::Postgres
    }

    pub fn prefix(&self) -> &'a str {
        self.database.prefix()
    }

    /// A table's name for SQL, where it is not a constant.
    pub fn table(&self, name: &str) -> String {
        format!("{}{}", self.prefix(), quote(name))
    }

    /// Runs the statements as they are.
    pub fn run(&mut self, batch: Batch<'_>) -> Result<()> {
        let Batch {
            steps, mut handlers, ..
        } = batch;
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
        if self.in_transaction || batch.steps.len() < 2 {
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

    pub fn rows<T>(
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

    /// A query for whole rows of a table, which [`Row::read`] takes. `clauses` is what follows the table's name.
    pub fn select_sql<R: CatalogRow>(&self, clauses: &str) -> String {
        let columns = R::TABLE.select_list(self.version);
        format!("SELECT {columns} FROM {}{} {clauses}", self.prefix(), R::TABLE.name)
    }

    /// Reads whole rows of a table. `clauses` is what follows the table's name, such as `WHERE table_id = $1`.
    pub fn select<R: CatalogRow>(&mut self, clauses: &str, parameters: Vec<Value>) -> Result<Vec<R>> {
        self.rows(self.select_sql::<R>(clauses), parameters, |row| row.read())
    }

    /// A query that returns a row if the table exists.
    pub fn exists_query(&self, table: &str) -> (String, Vec<Value>) {
        match self.dialect() {
            Dialect::Sqlite => ("SELECT 1 FROM pragma_table_info($1) LIMIT 1".to_owned(), values![table]),
            // `to_regclass` would answer from a cache that a wait for the write lock does not refresh.
            _ => (
                "SELECT 1 FROM pg_catalog.pg_class t JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace
                 WHERE relname = CAST($1 AS name) AND nspname = CAST($2 AS name)"
                    .to_owned(),
                values![table, self.database.schema()],
            ),
        }
    }

    pub fn has_table(&mut self, table: &str) -> Result<bool> {
        if let Some(known) = self.session.has_table(table) {
            return known;
        }
        let (sql, parameters) = self.exists_query(table);
        Ok(!self.rows(sql, parameters, |_| Ok(()))?.is_empty())
    }
}

/// Ids for an `IN (…)`, which matches nothing if there are none.
pub fn id_list<T: Display>(ids: impl IntoIterator<Item = T>) -> String {
    let ids: Vec<String> = ids.into_iter().map(|id| id.to_string()).collect();
    if ids.is_empty() {
        "NULL".to_owned()
    } else {
        ids.join(",")
    }
}

/// A test that a column has one of the ids. They mostly come in ranges, which cost less to plan and to test.
pub fn among(column: &str, ids: impl IntoIterator<Item = i64>) -> String {
    const MOST_RANGES: usize = 8;
    let mut ids = Vec::from_iter(ids);
    ids.sort_unstable();
    let ranges: Vec<_> = ids.chunk_by(|left, right| right.abs_diff(*left) <= 1).collect();
    if ids.len() <= MOST_RANGES || ranges.len() > MOST_RANGES {
        return format!("{column} IN ({})", id_list(ids));
    }
    let between = |range: &&[i64]| format!("{column} BETWEEN {} AND {}", range[0], range[range.len() - 1]);
    format!("({})", ranges.iter().map(between).collect::<Vec<_>>().join(" OR "))
}

/// A result row, read from left to right.
pub struct Row<'a> {
    cells: std::slice::IterMut<'a, Value>,
    base: Option<&'a Arc<String>>,
    version: FormatVersion,
}

impl<'a> Row<'a> {
    pub(super) fn new(cells: &'a mut [Value], base: Option<&'a Arc<String>>, version: FormatVersion) -> Self {
        Self {
            cells: cells.iter_mut(),
            base,
            version,
        }
    }

    /// Reads all columns of a catalog table, as its [select list](super::rows::CatalogTable::select_list) has them.
    pub fn read<R: CatalogRow>(&mut self) -> Result<R> {
        R::read(self, self.version)
    }

    pub fn get<T: FromValue>(&mut self) -> Result<T> {
        T::from_value(self.cells.next().map(std::mem::take).unwrap_or_default())
    }

    pub fn rest(&mut self) -> impl Iterator<Item = Value> {
        self.cells.by_ref().map(std::mem::take)
    }

    pub fn lifetime(&mut self) -> Result<Lifetime> {
        Ok(Lifetime {
            begin: self.get()?,
            end: self.get()?,
        })
    }

    /// Reads `path, path_is_relative`. No path means the parent's.
    pub fn path(&mut self) -> Result<StoredPath> {
        let (text, is_relative): (Option<String>, Option<bool>) = (self.get()?, self.get()?);
        Ok(match text {
            Some(text) if is_relative == Some(false) => {
                let base = self.base.filter(|_| paths::is_relative(&text)).cloned();
                StoredPath {
                    text: text.into(),
                    is_relative: false,
                    base,
                }
            }
            Some(text) => StoredPath::relative(text),
            None => StoredPath::relative(""),
        })
    }

    /// Reads a time, in microseconds since 1970.
    pub fn time(&mut self) -> Result<i64> {
        Ok(self.get::<Time>()?.0)
    }
}

pub trait FromValue: Sized {
    fn from_value(value: Value) -> Result<Self>;
}

impl FromValue for i64 {
    fn from_value(value: Value) -> Result<Self> {
        match value {
            Value::Int(number) => Ok(number),
            Value::Bool(flag) => Ok(flag.into()),
            Value::Text(text) => text
                .parse()
                .map_err(|_| error!(Damaged, "The catalog holds '{text}' in place of a number")),
            _ => bail!(Damaged, "The catalog lacks a number that the format requires"),
        }
    }
}

impl FromValue for bool {
    fn from_value(value: Value) -> Result<Self> {
        match value {
            Value::Text(text) if matches!(text.as_str(), "true" | "false") => Ok(text == "true"),
            other => i64::from_value(other).map(|number| number != 0),
        }
    }
}

impl FromValue for String {
    fn from_value(value: Value) -> Result<Self> {
        match value {
            Value::Text(text) => Ok(text),
            Value::Int(number) => Ok(number.to_string()),
            Value::Bool(flag) => Ok(flag.to_string()),
            Value::Bytes(bytes) => {
                Self::from_utf8(bytes).map_err(|_| error!(Damaged, "The catalog holds text that is not UTF-8"))
            }
            _ => bail!(Damaged, "The catalog lacks a text that the format requires"),
        }
    }
}

impl FromValue for Value {
    fn from_value(value: Value) -> Result<Self> {
        Ok(value)
    }
}

impl<T: FromValue> FromValue for Option<T> {
    fn from_value(value: Value) -> Result<Self> {
        if matches!(value, Value::Null) {
            Ok(None)
        } else {
            T::from_value(value).map(Some)
        }
    }
}

macro_rules! id_from_value {
    ($($id:ty),*) => {$(
        impl FromValue for $id {
            fn from_value(value: Value) -> Result<Self> {
                i64::from_value(value).map(Self)
            }
        }
    )*};
}

id_from_value!(SnapshotId, ObjectId, FileId, ColumnId);
