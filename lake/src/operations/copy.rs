//! Copies a catalog into an empty database of any kind, from one transaction into another.

use crate::catalog::rows::{CatalogRow, CatalogTable, ColumnKind, MetadataRow, OWN_TABLES, format_tables};
use crate::catalog::{Batch, Connection, Row, bootstrap, home, indexes, inlined, relations, window};
use crate::engine::{Database, Dialect, Engine};
use crate::spec::text::time;
use crate::spec::{Column, InlinedTable, ObjectId, Value};
use crate::state::home::home_for_copy;
use crate::transaction::Context;
use crate::{Result, bail, error};

const ROWS_PER_BATCH: usize = 10_000;
const REGISTER: &str = "ducklake_inlined_data_tables";

#[derive(Default)]
pub struct Copied {
    pub tables: i64,
    pub rows: i64,
}

struct Copy<'a> {
    engine: &'a dyn Engine,
    source: Connection<'a>,
    target: Connection<'a>,
    copied: Copied,
}

fn convert(kind: ColumnKind, row: &mut Row<'_>) -> Result<Value> {
    Ok(match kind {
        ColumnKind::Int => row.get::<Option<i64>>()?.into(),
        ColumnKind::Bool => row.get::<Option<bool>>()?.into(),
        ColumnKind::Text | ColumnKind::Uuid => row.get::<Option<String>>()?.into(),
        ColumnKind::Time => {
            let parse = |text: String| {
                time::parse(&text).ok_or_else(|| error!(Damaged, "The catalog holds '{text}' in place of a time"))
            };
            row.get::<Option<String>>()?
                .map(parse)
                .transpose()?
                .map(time::to_text)
                .into()
        }
    })
}

impl Copy<'_> {
    /// Streams a table's rows into its namesake, except those for which `convert` gives none.
    fn rows(&mut self, table: &str, mut convert: impl FnMut(&mut Row<'_>) -> Result<Option<Vec<Value>>>) -> Result<()> {
        let Self {
            engine,
            source,
            target,
            copied,
        } = self;
        let (mut pending, mut batch) = (Batch::default(), Batch::default());
        batch.query(format!("SELECT * FROM {}", source.table(table)), Vec::new(), |row| {
            if let Some(row) = convert(row)? {
                pending.insert(table, row);
                copied.rows += 1;
            }
            match copied.rows as usize % ROWS_PER_BATCH {
                0 if engine.interrupted() => bail!(Interrupted, "Interrupted"),
                0 => target.run(std::mem::take(&mut pending)),
                _ => Ok(()),
            }
        });
        let outcome = source.run(batch).and_then(|()| target.run(pending));
        copied.tables += 1;
        outcome.map_err(|error| error.context(format!("Cannot copy {table}")))
    }

    fn create(&mut self, define: impl FnOnce(&Connection<'_>, &mut Batch<'_>)) -> Result<()> {
        let mut batch = Batch::default();
        define(&self.target, &mut batch);
        self.target.run(batch)
    }

    /// Leaves out the registrations of the `omitted` inlined tables.
    fn fixed_table(&mut self, table: CatalogTable, omitted: &[String]) -> Result<()> {
        self.create(|target, batch| batch.execute(table.create_sql(target.database, target.version), Vec::new()))?;
        let version = self.target.version;
        self.rows(table.name, |row| {
            let row = table
                .columns(version)
                .map(|column| convert(column.kind, row))
                .collect::<Result<Vec<_>>>()?;
            Ok(Some(row).filter(|row| table.name != REGISTER || !omitted.iter().any(|name| row[1] == name.into())))
        })
    }

    /// Tells whether the target can have such a table. If not, it must be empty.
    fn inlined_rows(&mut self, owner: &str, name: &str, columns: &[Column]) -> Result<bool> {
        let (engine, dialect) = (self.engine, self.target.dialect());
        let refusal = || {
            error!(
                NotSupported,
                "Table \"{owner}\" has inlined rows that a {} catalog cannot hold. Call flush_inlined_data first, which moves them to files",
                dialect.name()
            )
        };
        if !inlined::can_inline(dialect, columns) {
            let sql = format!("SELECT 1 FROM {} LIMIT 1", self.source.table(name));
            return if self.source.rows(sql, Vec::new(), |_| Ok(()))?.is_empty() {
                Ok(false)
            } else {
                Err(refusal())
            };
        }
        self.create(|target, batch| inlined::create_data_table(target, batch, name, columns))?;
        let fits = inlined::any_row_fits(dialect, columns);
        let cell = |(column, cell): (&Column, Value)| {
            let cell = match inlined::decode(column, cell)? {
                Value::Native(native) if dialect != Dialect::DuckDb => {
                    engine.text_form(&native)?.ok_or_else(refusal)?.into()
                }
                Value::Int(number) if column.ty == crate::spec::Type::Boolean => Value::Bool(number != 0),
                Value::Int(number) => Value::Text(number.to_string()),
                other => other,
            };
            if fits && inlined::can_store(dialect, column, &cell) {
                Ok(inlined::encode(dialect, column, cell))
            } else {
                Err(refusal())
            }
        };
        self.rows(name, |row| {
            let history = [(); 3].map(|()| convert(ColumnKind::Int, row));
            history
                .into_iter()
                .chain(columns.iter().zip(row.rest()).map(cell))
                .collect::<Result<_>>()
                .map(Some)
        })?;
        Ok(true)
    }

    /// Returns the names of the inlined tables that are left out.
    fn per_table_stores(&mut self) -> Result<Vec<String>> {
        let p = self.source.prefix();
        let sql = format!("SELECT table_id, max(table_name) FROM {p}ducklake_table GROUP BY table_id");
        let owners = self.source.rows(sql, Vec::new(), |row| {
            Ok((row.get::<ObjectId>()?, row.get::<String>()?))
        })?;
        let (mut storages, mut omitted) = (relations::storages(&mut self.source)?, Vec::new());
        for (index, (id, owner)) in owners.iter().enumerate() {
            self.engine.report_progress(index as f64 / owners.len() as f64 / 2.0);
            let storage = storages(*id).map_err(|error| error.context(format!("Table \"{owner}\"")))?;
            let registered: Vec<InlinedTable> = storage.inlined_tables.lock().clone();
            for known in registered {
                if !self.inlined_rows(owner, &known.name, &storage.columns_of(&known)?)? {
                    omitted.push(known.name);
                }
            }
            let deletions = inlined::delete_table_name(*id);
            if self.source.has_table(&deletions)? {
                self.create(|target, batch| inlined::create_delete_table(target, batch, *id))?;
                self.rows(&deletions, |row| {
                    (0..3)
                        .map(|_| convert(ColumnKind::Int, row))
                        .collect::<Result<_>>()
                        .map(Some)
                })?;
            }
        }
        Ok(omitted)
    }
}

/// Copies what is committed now. On failure the target is as it was.
pub fn copy_catalog(context: Context<'_>, target: &dyn Database) -> Result<Copied> {
    let home_row = home_for_copy(context.reader())?;
    let mut target = Connection::open(target, context.engine.interrupt())?;
    target.version = context.lake().version;
    let mut copy = Copy {
        engine: context.engine,
        source: context.access().connect()?,
        target,
        copied: Copied::default(),
    };
    require_empty(&mut copy.target)?;
    copy.target.lock()?;
    require_empty(&mut copy.target)?;
    copy.source.begin_read()?;
    let mut batch = Batch::default();
    bootstrap::create_schema(&mut copy.target, &mut batch)?;
    copy.target.run(batch)?;
    let omitted = copy.per_table_stores()?;
    let required = format_tables(copy.source.version).count();
    for (index, table) in format_tables(copy.source.version).chain(OWN_TABLES).enumerate() {
        context
            .engine
            .report_progress(0.5 + index as f64 / (required + OWN_TABLES.len()) as f64 / 2.0);
        if index < required || copy.source.has_table(table.name)? {
            copy.fixed_table(table, &omitted)?;
        }
    }
    let mut batch = Batch::default();
    home::store(&mut copy.target, &mut batch, &home_row)?;
    indexes::create(&copy.target, &mut batch);
    copy.target.commit(batch)?;
    Ok(copy.copied)
}

/// Asked before the lock too, since taking that changes a SQLite file's journal mode.
fn require_empty(target: &mut Connection<'_>) -> Result<()> {
    // DuckDB lists no tables of a catalog that a lake has attached.
    let of_lake = target
        .has_table(MetadataRow::TABLE.name)?
        .then_some(MetadataRow::TABLE.name);
    match of_lake.or(window::tables(target, None)?.first().map(|table| table.name())) {
        Some(table) => bail!(
            Catalog,
            "The target is not empty: it has the table {table}. Name a new file, database or metadata_schema"
        ),
        None => Ok(()),
    }
}
