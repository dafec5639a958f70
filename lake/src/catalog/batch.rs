//! Statements that travel to the catalog together.

use std::collections::HashMap;

use super::rows::CatalogRow;
use super::{Connection, Row};
use crate::Result;
use crate::engine::Step;
use crate::spec::Value;

pub(super) type Handler<'a> = Box<dyn FnMut(&mut Row<'_>) -> Result<()> + 'a>;

/// Statements for one round trip, each query with the handler of its rows. A [`Connection`] runs them in order.
///
/// Parameters are `$1`, `$2`, and so on. An error of a handler fails the batch.
#[derive(Default)]
pub struct Batch<'a> {
    steps: Vec<Step>,
    handlers: Vec<Option<Handler<'a>>>,
    /// The step that inserts into each table.
    inserts: HashMap<String, usize>,
}

impl<'a> Batch<'a> {
    /// Takes the write lock, so that the statements which follow share its round trip. They see all earlier commits.
    pub fn lock(&mut self) {
        self.step(Step::BeginWrite);
    }

    /// Adds a step whose rows, if it has any, are ignored.
    pub(super) fn step(&mut self, step: Step) {
        self.steps.push(step);
        self.handlers.push(None);
    }

    /// For the next statement, which must neither return nor change a row if the table has none.
    pub(super) fn unless_empty(&mut self, table: &str) -> &mut Self {
        self.step(Step::UnlessEmpty(table.to_owned()));
        self
    }

    /// Adds a statement that writes.
    pub(super) fn execute(&mut self, sql: String, parameters: Vec<Value>) {
        self.step(Step::Write(sql, parameters));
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
    pub(super) fn insert_row<R: CatalogRow>(&mut self, connection: &Connection<'_>, row: R) {
        self.insert_cells(R::TABLE.name, vec![row.into_cells(connection.version)]);
    }

    /// Appends rows to their table, with the columns that the lake's version has. No rows take no statement.
    pub(super) fn insert_rows<R: CatalogRow>(&mut self, connection: &Connection<'_>, rows: Vec<R>) {
        let cells = rows.into_iter().map(|row| row.into_cells(connection.version));
        self.insert_cells(R::TABLE.name, cells.collect());
    }

    /// Asks for whole rows of a table. `clauses` is what follows the table's name, such as `WHERE table_id = $1`.
    pub(super) fn select<R: CatalogRow + 'a>(
        &mut self,
        connection: &Connection<'_>,
        clauses: &str,
        parameters: Vec<Value>,
        into: &'a mut Vec<R>,
    ) {
        self.collect(connection.select_sql::<R>(clauses), parameters, into, |row| row.read());
    }

    /// Adds a statement that writes nothing, and calls `each` for every row of its result.
    pub(super) fn query(
        &mut self,
        sql: String,
        parameters: Vec<Value>,
        each: impl FnMut(&mut Row<'_>) -> Result<()> + 'a,
    ) {
        self.steps.push(Step::Query(sql, parameters));
        self.handlers.push(Some(Box::new(each)));
    }

    /// Adds a query, and appends to `into` what `read` makes of each row.
    pub(super) fn collect<T: 'a>(
        &mut self,
        sql: String,
        parameters: Vec<Value>,
        into: &'a mut Vec<T>,
        mut read: impl FnMut(&mut Row<'_>) -> Result<T> + 'a,
    ) {
        self.query(sql, parameters, move |row| read(row).map(|item| into.push(item)));
    }

    /// Adds the statements of another batch. Its inserts stay apart from this one's.
    pub(super) fn append(&mut self, mut other: Self) {
        self.steps.append(&mut other.steps);
        self.handlers.append(&mut other.handlers);
    }

    pub(super) fn steps(&self) -> &[Step] {
        &self.steps
    }

    /// The steps, and for each the handler of its rows.
    pub(super) fn into_parts(self) -> (Vec<Step>, Vec<Option<Handler<'a>>>) {
        (self.steps, self.handlers)
    }
}
