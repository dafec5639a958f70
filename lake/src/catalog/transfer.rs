//! Moves whole catalog tables from one database into another, which may be of another kind.

use std::mem;

use super::home::{self, HomeRow};
use super::rows::{CatalogRow, CatalogTable, ColumnKind, InlinedDataTableRow, MetadataRow, Time};
use super::{Batch, Connection, Row, bootstrap, indexes, inlined, window};
use crate::engine::{Database, Dialect, Interrupt};
use crate::spec::{Column, ObjectId, Value};
use crate::{Result, bail};

const ROWS_PER_BATCH: i64 = 10_000;

/// An inlined row begins with its id and its two snapshots. An inlined deletion is three numbers too.
const LEADING_NUMBERS: usize = 3;

/// How much a copy of a catalog holds.
#[derive(Clone, Copy, Debug, Default)]
pub struct Copied {
    /// Its catalog tables, with those of inlined rows and deletions.
    pub tables: i64,
    /// Their rows together.
    pub rows: i64,
}

/// A copy under way, from one transaction into another. Dropping it leaves the target as it was.
pub struct Transfer<'a> {
    /// It sees one state of its catalog.
    pub source: Connection<'a>,
    target: Connection<'a>,
    interrupt: Interrupt<'a>,
    copied: Copied,
}

impl<'a> Transfer<'a> {
    /// Takes the target's write lock, and creates its schema. It fails with `Catalog` if the target has any table.
    pub fn begin(mut source: Connection<'a>, target: &'a dyn Database, interrupt: Interrupt<'a>) -> Result<Self> {
        let mut target = Connection::open(target, interrupt)?;
        target.version = source.version;
        // Asked before the lock too, since taking that changes a SQLite file's journal mode.
        require_empty(&mut target)?;
        target.lock()?;
        require_empty(&mut target)?;
        source.begin_read()?;
        let mut batch = Batch::default();
        bootstrap::create_schema(&mut target, &mut batch)?;
        target.run(batch)?;
        Ok(Self {
            source,
            target,
            interrupt,
            copied: Copied::default(),
        })
    }

    /// Which database the copy is in.
    pub fn target_dialect(&self) -> Dialect {
        self.target.dialect()
    }

    /// Copies one of the format's tables or ours, but not the rows that register the `omitted` inlined tables.
    pub fn catalog_table(&mut self, table: CatalogTable, omitted: &[String]) -> Result<()> {
        let version = self.target.version;
        let mut batch = Batch::default();
        batch.execute(table.create_sql(self.target.database, version), Vec::new());
        self.target.run(batch)?;
        let is_register = table.name == InlinedDataTableRow::TABLE.name;
        self.stream(table.name, |row| {
            let mut cells = Vec::new();
            for column in table.columns(version) {
                let cell = convert(column.kind, row)?;
                if is_register
                    && column.name == "table_name"
                    && matches!(&cell, Value::Text(name) if omitted.contains(name))
                {
                    return Ok(None);
                }
                cells.push(cell);
            }
            Ok(Some(cells))
        })
    }

    /// Creates those of our tables that a new catalog would have, and the copy lacks.
    pub fn complete_own_tables(&mut self) -> Result<()> {
        let mut batch = Batch::default();
        for table in bootstrap::own_tables(self.target.dialect()) {
            if !self.target.has(*table)? {
                batch.execute(table.create_sql(self.target.database, self.target.version), Vec::new());
            }
        }
        self.target.run(batch)
    }

    /// Whether the source has any row in an inlined table.
    pub fn has_inlined_rows(&mut self, name: &str) -> Result<bool> {
        let sql = format!("SELECT 1 FROM {} LIMIT 1", self.source.table(name));
        self.source.finds_row(sql, Vec::new())
    }

    /// Copies an inlined table. `translate` gets each cell as the source returns it, and gives it as the target takes it.
    pub fn inlined_rows(
        &mut self,
        name: &str,
        columns: &[Column],
        translate: impl Fn(&Column, Value) -> Result<Value>,
    ) -> Result<()> {
        let mut batch = Batch::default();
        inlined::create_data_table(&self.target, &mut batch, name, columns);
        self.target.run(batch)?;
        self.stream(name, |row| {
            let mut cells = leading_numbers(row)?;
            for (column, cell) in columns.iter().zip(row.rest()) {
                cells.push(translate(column, cell)?);
            }
            Ok(Some(cells))
        })
    }

    /// Copies a table's inlined deletions, if it has a catalog table for them.
    pub fn inlined_deletes(&mut self, table: ObjectId) -> Result<()> {
        let name = inlined::delete_table_name(table);
        if !self.source.has_table(&name)? {
            return Ok(());
        }
        let mut batch = Batch::default();
        inlined::create_delete_table(&self.target, &mut batch, table);
        self.target.run(batch)?;
        self.stream(&name, |row| leading_numbers(row).map(Some))
    }

    /// Gives the copy its home and its indexes, and commits it.
    pub fn commit(mut self, home: &HomeRow) -> Result<Copied> {
        let mut batch = Batch::default();
        home::store(&mut self.target, &mut batch, home)?;
        indexes::create(&self.target, &mut batch);
        self.target.commit(batch)?;
        Ok(self.copied)
    }

    /// Streams a table's rows into its namesake, except those for which `convert` gives none.
    fn stream(
        &mut self,
        table: &str,
        mut convert: impl FnMut(&mut Row<'_>) -> Result<Option<Vec<Value>>>,
    ) -> Result<()> {
        let Self {
            source,
            target,
            interrupt,
            copied,
        } = self;
        let mut pending = Batch::default();
        let mut reading = Batch::default();
        reading.query(format!("SELECT * FROM {}", source.table(table)), Vec::new(), |row| {
            let Some(cells) = convert(row)? else {
                return Ok(());
            };
            pending.insert_cells(table, vec![cells]);
            copied.rows += 1;
            if copied.rows % ROWS_PER_BATCH != 0 {
                return Ok(());
            }
            if interrupt() {
                bail!(Interrupted, "Interrupted");
            }
            target.run(mem::take(&mut pending))
        });
        let outcome = source.run(reading).and_then(|()| target.run(pending));
        copied.tables += 1;
        outcome.map_err(|error| error.context(format!("Cannot copy {table}")))
    }
}

fn require_empty(target: &mut Connection<'_>) -> Result<()> {
    // DuckDB lists no tables of a catalog that a lake has attached.
    let is_lake = bootstrap::has_lake(target)?;
    let listed = window::tables(target, None)?;
    let table = match listed.first() {
        _ if is_lake => MetadataRow::TABLE.name,
        Some(table) => table.name(),
        None => return Ok(()),
    };
    bail!(
        Catalog,
        "The target is not empty: it has the table {table}. Name a new file, database or metadata_schema"
    )
}

/// The next cell, in a form that every database takes. Any may be NULL, so that a copy keeps even a damaged row.
fn convert(kind: ColumnKind, row: &mut Row<'_>) -> Result<Value> {
    Ok(match kind {
        ColumnKind::Int => row.get::<Option<i64>>()?.into(),
        ColumnKind::Bool => row.get::<Option<bool>>()?.into(),
        ColumnKind::Text | ColumnKind::Uuid => row.get::<Option<String>>()?.into(),
        ColumnKind::Time => row.get::<Option<Time>>()?.into(),
    })
}

fn leading_numbers(row: &mut Row<'_>) -> Result<Vec<Value>> {
    (0..LEADING_NUMBERS).map(|_| convert(ColumnKind::Int, row)).collect()
}
