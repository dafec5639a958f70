//! Carries out statements on a lake, with the calls that the DuckDB adapter makes for them.

use std::collections::BTreeMap;
use std::sync::Arc;

use lake::operations::maintenance::{self, Compaction, Cutoff, Expiry, Goal, RunMode};
use lake::operations::{self, history, import, verify};
use lake::prune::{Predicate, Term};
use lake::scan::{PartRead, Purpose, Scan, Virtual};
use lake::spec::{
    Column, ColumnId, DefaultValue, FIRST_LOCAL_ROW_ID, Moment, Origin, ROW_ID, Relation, SchemaName, Snapshot,
    SortKey, Table, Transform, Type, quote,
};
use lake::transaction::{Alteration, Context, Marks, NewTable, OnConflict, PartitionExpression, Transaction};
use lake::{Lake, Result};
use parking_lot::Mutex;

use crate::cell::{Cell, Row};
use crate::engine::{Conditions, MemoryEngine};
use crate::statement::{Alter, Command, Filter, NewColumn, Reply, Selected, Statement, Test};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// The transaction has one statement, which may commit by itself.
    Autocommit,
    Explicit,
}

/// One transaction, and the engine that runs it.
pub struct Connection {
    pub engine: MemoryEngine,
    pub mode: Mode,
    transaction: Transaction,
    /// The committed row id of each row that a query has returned, by the row's own first column.
    row_ids: Mutex<BTreeMap<i64, i64>>,
}

/// A row that a scan has returned.
struct Found {
    cells: Row,
    /// A row that is not committed may have none.
    row_id: Option<i64>,
    part: i64,
    position: i64,
}

fn index_of(table: &Table, name: &str) -> usize {
    let index = table.columns.iter().position(|column| column.name == name);
    index.unwrap_or_else(|| panic!("table {} lacks column {name}", table.name))
}

fn predicate(table: &Table, filter: &Filter) -> Predicate {
    let convert = |test: &Test| {
        let column = table.columns[index_of(table, test.column())].clone();
        match test {
            Test::IsNull(_) => Predicate::IsNull(column),
            Test::In(..) => Predicate::Unknown,
            Test::Compare(_, comparison, constant) => {
                let transform = Transform::Identity;
                Predicate::compare(Term { column, transform }, *comparison, &constant.text().unwrap())
            }
        }
    };
    Predicate::And(filter.iter().map(convert).collect())
}

fn column(new: &NewColumn) -> Column {
    Column {
        default: new.default.text().map_or(DefaultValue::None, DefaultValue::Literal),
        ..Column::new(ColumnId(0), new.name, new.ty)
    }
}

fn alteration(alter: &Alter) -> Alteration {
    let path = |name: &str| vec![name.to_owned()];
    let partition_key = |name: &str| PartitionExpression {
        function: String::new(),
        constants: Vec::new(),
        column: name.to_owned(),
    };
    let sort_key = |name: &str| SortKey {
        expression: quote(name),
        descending: false,
        nulls_first: true,
    };
    match alter {
        Alter::AddColumn(new) => Alteration::Add {
            parent: Vec::new(),
            column: column(new),
            if_absent: false,
        },
        Alter::DropColumn(name) => Alteration::Drop {
            path: path(name),
            if_present: false,
            cascade: false,
        },
        Alter::RenameColumn(old, new) => Alteration::RenameColumn {
            path: path(old),
            name: (*new).to_owned(),
        },
        Alter::WidenColumn(name) => Alteration::Retype {
            path: path(name),
            target: Column::new(ColumnId(0), *name, Type::Int64),
            using: None,
        },
        Alter::PartitionBy(name) => Alteration::PartitionBy(Vec::from_iter(name.map(partition_key))),
        Alter::SortBy(name) => Alteration::SortBy(Vec::from_iter(name.map(sort_key))),
    }
}

fn mark(marks: &Marks, rows: &[Found]) {
    let parts: Vec<_> = rows.iter().map(|row| row.part).collect();
    let positions: Vec<_> = rows.iter().map(|row| row.position).collect();
    let row_ids: Option<Vec<_>> = rows.iter().map(|row| row.row_id).collect();
    let fresh = marks.mark(
        &parts,
        &positions,
        &row_ids.unwrap_or_default(),
        &mut vec![0; rows.len()],
    );
    assert_eq!(fresh, rows.len(), "a scan has returned a position twice");
}

impl Connection {
    pub fn new(lake: Arc<Lake>, engine: MemoryEngine, mode: Mode) -> Self {
        Self {
            engine,
            mode,
            transaction: Transaction::new(lake),
            row_ids: Mutex::default(),
        }
    }

    pub fn context(&self) -> Context<'_> {
        self.transaction.with(&self.engine)
    }

    /// Fixes the transaction's snapshot, and returns its id.
    pub fn begin(&self) -> Result<i64> {
        Ok(self.context().start()?.id.0)
    }

    pub fn commit(&self) -> Result<()> {
        self.engine.begin_commit();
        operations::commit(self.context())?.into_result()?;
        Ok(())
    }

    pub fn rollback(&self) {
        self.context().rollback();
    }

    /// The row ids that queries have shown since the last call.
    pub fn take_row_ids(&self) -> BTreeMap<i64, i64> {
        std::mem::take(&mut self.row_ids.lock())
    }

    pub fn execute(&self, statement: &Statement) -> Result<Reply> {
        let context = self.context();
        if self.mode == Mode::Autocommit {
            context.note_single_statement();
        }
        match statement {
            Statement::On(table, command) => {
                let reply = self.execute_on(table, command)?;
                return context.check_statement().map(|()| reply);
            }
            Statement::ListTables { at } => {
                let relations = context.relations(None, self.resolve(*at)?)?;
                let mut names: Vec<_> = relations.iter().map(|relation| relation.name().to_owned()).collect();
                names.sort();
                return Ok(Reply::Tables(names));
            }
            Statement::Expire(versions) if self.mode == Mode::Explicit => {
                maintenance::expire_at_commit(context, &Expiry::Versions(versions.clone()))?;
            }
            Statement::Expire(versions) => {
                maintenance::expire(context, &Expiry::Versions(versions.clone()), RunMode::Apply)?;
            }
            Statement::Vacuum { retain_hours } => {
                maintenance::vacuum(context, Some(&format!("{retain_hours} hours")), RunMode::Apply)?;
            }
            Statement::Cleanup { older_than } => {
                maintenance::cleanup(context, Cutoff::OlderThan(*older_than), RunMode::Apply)?;
            }
            Statement::DeleteOrphans { older_than } => {
                maintenance::delete_orphans(context, Cutoff::OlderThan(*older_than), RunMode::Apply)?;
            }
            Statement::Checkpoint => maintenance::checkpoint(context)?,
            Statement::Verify => assert_eq!(
                verify::verify(context, verify::Depth::Shallow)?,
                [],
                "verify finds problems"
            ),
        }
        Ok(Reply::Done)
    }

    fn execute_on(&self, name: &str, command: &Command) -> Result<Reply> {
        let context = self.context();
        let table = || context.require_table(&SchemaName::main(), name, None);
        match command {
            Command::Select { filter, at } => return self.select(name, filter, *at),
            Command::Update { filter, column, value } => return self.update(&table()?, filter, column, value),
            Command::Delete(filter) => return self.delete(&table()?, filter),
            Command::Stage(rows) => return self.stage(&table()?, rows),
            Command::Insert(rows) => {
                let writer = context.writer(&table()?, Origin::Insert)?;
                self.engine.write_rows(&writer, rows.clone())?;
                context.append(&writer);
                context.note_insert(writer.table.id);
            }
            Command::AddStaged(files) => import::add_staged_files(context, &table()?, &files.tickets)?,
            Command::Create(columns) => self.create(name, columns)?,
            Command::Drop => context.drop_relation(&Relation::Table(table()?))?,
            Command::Rename(to) => context.rename(&Relation::Table(table()?), to)?,
            Command::Alter(alter) => context.alter(&table()?, vec![alteration(alter)])?,
            Command::Restore(at) => {
                let at = history::resolve(context, &Moment::Version(*at), false)?;
                history::restore(context, &SchemaName::main(), name, at)?;
            }
            Command::Flush => {
                for (_, table) in maintenance::maintained_tables(context, Some(&SchemaName::main()), Some(name))? {
                    context.flush(&table)?;
                }
            }
            Command::Merge => self.compact(name, Goal::Merge(maintenance::MergeFilter::default()))?,
            Command::Rewrite { threshold } => {
                let threshold = Some(*threshold);
                self.compact(name, Goal::Rewrite { threshold })?;
            }
            Command::Optimize => {
                maintenance::optimize(
                    context,
                    &SchemaName::main(),
                    name,
                    Vec::new(),
                    None,
                    self.mode == Mode::Autocommit,
                )?;
            }
        }
        Ok(Reply::Done)
    }

    fn resolve(&self, at: Option<i64>) -> Result<Option<Snapshot>> {
        let resolve = |id| history::resolve(self.context(), &Moment::Version(id), false);
        at.map(resolve).transpose()
    }

    fn scan(&self, table: &Arc<Table>, at: Option<Snapshot>, filter: &Filter, purpose: Purpose) -> Result<Scan> {
        let context = self.context();
        let scan = context.scan(table, at)?;
        let scan = scan.narrowed(context.reader(), predicate(table, filter), purpose)?;
        if let Some(mut search) = scan.as_search() {
            context.note_scan(table)?;
            let with_column = |test: &Test| (table.columns[index_of(table, test.column())].clone(), test.clone());
            search.conditions = Some(Arc::new(Conditions(filter.iter().map(with_column).collect())));
            context.note_search(search, purpose == Purpose::Delete)?;
        }
        Ok(scan)
    }

    /// The scan has left out whole parts at most, so the filter is applied to each row.
    fn read(&self, scan: &Scan, filter: &Filter) -> Result<Vec<Found>> {
        let table = &scan.table;
        let mut wanted = table.columns.clone();
        wanted.extend([ROW_ID, Virtual::POSITION].map(|id| Column::new(id, "", Type::Int64)));
        let mut found = Vec::new();
        for (index, part) in scan.parts(self.context().reader())? {
            let read = PartRead {
                table: table.clone(),
                part: part.clone(),
                selection: scan.select_lazily(&self.engine, part)?,
                index: *index,
            };
            for mut cells in self.engine.read_part(&read, &wanted)? {
                let position = cells.pop().unwrap().integer().unwrap();
                let row_id = cells.pop().unwrap().integer().filter(|id| *id < FIRST_LOCAL_ROW_ID);
                let passes = |test: &Test| test.passes(&cells[index_of(table, test.column())]);
                if filter.iter().all(passes) {
                    found.push(Found {
                        cells,
                        row_id,
                        part: part.key(),
                        position,
                    });
                }
            }
        }
        Ok(found)
    }

    fn select(&self, name: &str, filter: &Filter, at: Option<i64>) -> Result<Reply> {
        let context = self.context();
        let at = self.resolve(at)?;
        let table = context.require_table(&SchemaName::main(), name, at)?;
        let scan = self.scan(&table, at, filter, Purpose::Query)?;
        let located = scan.narrowed_by_keys(context.reader(), &self.engine)?;
        let found = self.read(located.as_ref().unwrap_or(&scan), filter)?;
        let is_joined = filter.iter().any(|test| matches!(test, Test::In(..)));
        if let Some(count) = scan.count(context.reader())?.filter(|_| !is_joined) {
            assert_eq!(count, found.len() as i64, "count(*) differs from the rows of a scan");
        }
        let mut rows = Vec::new();
        for Found { cells, row_id, .. } in found {
            if let Some(row_id) = row_id {
                self.row_ids.lock().insert(cells[0].integer().unwrap(), row_id);
            }
            rows.push(cells);
        }
        rows.sort();
        let columns = table.columns.iter().map(|column| (column.name.clone(), column.ty));
        Ok(Reply::Selected(Selected {
            columns: columns.collect(),
            rows,
        }))
    }

    fn delete(&self, table: &Arc<Table>, filter: &Filter) -> Result<Reply> {
        let context = self.context();
        let scan = self.scan(table, None, filter, Purpose::Delete)?;
        let (rest, covered, covered_rows) = scan.without_covered(context.reader(), &predicate(table, filter))?;
        let found = self.read(&rest, filter)?;
        let marks = Marks::new(covered);
        mark(&marks, &found);
        context.delete(table, &marks)?;
        Ok(Reply::ChangedRows(covered_rows as usize + found.len()))
    }

    /// A row that has no committed id yet is inserted anew.
    fn update(&self, table: &Arc<Table>, filter: &Filter, column: &str, value: &Cell) -> Result<Reply> {
        let context = self.context();
        let scan = self.scan(table, None, filter, Purpose::Delete)?;
        let inserter = context.writer(table, Origin::Insert)?;
        let updater = context.writer(table, Origin::Update)?;
        let found = self.read(&scan, filter)?;
        let marks = Marks::default();
        mark(&marks, &found);
        let mut inserted = Vec::new();
        let mut updated = Vec::new();
        for row in &found {
            let mut cells = row.cells.clone();
            cells[index_of(table, column)] = value.clone();
            if let Some(row_id) = row.row_id {
                cells.push(Cell::Int(row_id));
                updated.push(cells);
            } else {
                inserted.push(cells);
            }
        }
        self.engine.write_rows(&inserter, inserted)?;
        self.engine.write_rows(&updater, updated)?;
        context.delete(table, &marks)?;
        context.append(&updater);
        context.append(&inserter);
        Ok(Reply::ChangedRows(found.len()))
    }

    fn stage(&self, table: &Arc<Table>, rows: &[Row]) -> Result<Reply> {
        let context = self.context();
        let mut writer = context.writer(table, Origin::Insert)?;
        writer.inline_limit = 0;
        self.engine.write_rows(&writer, rows.to_vec())?;
        context.append(&writer);
        let staged = import::stage_files(context, table)?;
        // A rollback leaves staged files.
        for (path, _) in &staged {
            self.engine.hand_over(path);
        }
        Ok(Reply::Staged(staged.into_iter().map(|(_, ticket)| ticket).collect()))
    }

    fn create(&self, name: &str, columns: &[NewColumn]) -> Result<()> {
        let context = self.context();
        let table = NewTable {
            name: name.to_owned(),
            columns: columns.iter().map(column).collect(),
            ..NewTable::default()
        };
        context.create_table(
            context.require_schema(&SchemaName::main(), None)?.id,
            table,
            OnConflict::Replace,
        )?;
        Ok(())
    }

    fn compact(&self, name: &str, goal: Goal) -> Result<()> {
        let context = self.context();
        let tables = maintenance::maintained_tables(context, Some(&SchemaName::main()), Some(name))?;
        let compaction = Compaction {
            goal,
            partition_filter: None,
            max_input_files: None,
            max_groups: None,
            in_batches: self.mode == Mode::Autocommit,
        };
        maintenance::compact(context, &tables, &compaction)?;
        Ok(())
    }
}
