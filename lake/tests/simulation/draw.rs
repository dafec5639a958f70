//! Draws statements that are valid for what a transaction sees.

use std::collections::BTreeSet;

use lake::prune::Comparison;
use lake::spec::Type;

use crate::cell::{Cell, Row};
use crate::connection::Mode;
use crate::dice::Dice;
use crate::engine::{DAY, SECOND};
use crate::model::{Draft, History, Table};
use crate::statement::{Alter, Command, Filter, ID, NewColumn, StagedFiles, Statement, Test};

/// Few names, so that they are fought over and used again.
pub const TABLE_NAMES: [&str; 3] = ["t", "u", "v"];
const COLUMN_NAMES: [&str; 4] = ["a", "b", "c", "d"];
/// What a checkpoint spares.
pub const DEFAULT_GRACE: i64 = 2 * DAY;

/// `None` if a statement of this kind makes no sense now.
type Drawer = fn(&mut Draw<'_>) -> Option<Statement>;

const DRAWERS: [(usize, Drawer); 22] = [
    (16, |draw| draw.insert()),
    (7, |draw| draw.update()),
    (12, |draw| draw.delete()),
    (8, |draw| draw.select(None)),
    (6, |draw| draw.time_travel()),
    (1, |draw| draw.list_tables()),
    (2, |draw| draw.create()),
    (1, |draw| draw.on_any_table(Command::Drop)),
    (2, |draw| draw.rename()),
    (6, |draw| draw.alter()),
    (4, |draw| draw.restore()),
    (3, |draw| draw.stage()),
    (5, |draw| draw.add_staged()),
    (5, |draw| draw.on_any_table(Command::Flush)),
    (5, |draw| draw.on_any_table(Command::Merge)),
    (4, |draw| draw.rewrite()),
    (2, |draw| draw.on_any_table(Command::Optimize)),
    (3, |draw| draw.expire()),
    (1, |draw| draw.vacuum()),
    (2, |draw| draw.cleanup()),
    (1, |draw| draw.delete_orphans()),
    (1, |draw| draw.checkpoint()),
];

/// For the seeds in which transactions meet over rows alone, so that few of their conflicts have another excuse.
const ROW_DRAWERS: [(usize, Drawer); 10] = [
    (10, |draw| draw.insert()),
    (10, |draw| draw.update()),
    (8, |draw| draw.delete()),
    (4, |draw| draw.select(None)),
    (2, |draw| draw.time_travel()),
    (3, |draw| draw.on_any_table(Command::Flush)),
    (3, |draw| draw.on_any_table(Command::Merge)),
    (3, |draw| draw.rewrite()),
    (2, |draw| draw.on_any_table(Command::Optimize)),
    (1, |draw| draw.cleanup()),
];

/// How likely each kind of statement is. Each seed has its own, so that rare kinds meet one another in some.
pub struct Mix(Vec<(usize, Drawer)>);

impl Mix {
    pub fn new(dice: &mut Dice) -> Self {
        let mut weights = if dice.one_in(3) {
            ROW_DRAWERS.to_vec()
        } else {
            DRAWERS.to_vec()
        };
        for (weight, _) in &mut weights[1..] {
            *weight *= dice.choose(&[0, 1, 1, 3]);
        }
        Self(weights)
    }
}

/// How far maintenance may go. Only a cutoff protects the files of other transactions.
pub struct Horizon {
    pub now: i64,
    /// When the oldest open transaction began.
    pub oldest_reader: i64,
    /// When the oldest file was written that someone may yet commit, and that this attachment does not know of.
    pub oldest_foreign_file: i64,
}

pub struct Draw<'a> {
    pub dice: &'a mut Dice,
    pub history: &'a History,
    pub draft: &'a Draft,
    pub mode: Mode,
    pub horizon: Horizon,
    pub staged: &'a mut Vec<(&'static str, StagedFiles)>,
    /// The last value of [`ID`] that was given out.
    pub last_id: &'a mut i64,
}

impl<'a> Draw<'a> {
    pub fn statement(&mut self, mix: &Mix) -> Statement {
        if self.draft.tables.0.is_empty() && self.dice.one_in(2) {
            return self.create().unwrap();
        }
        for _ in 0..10 {
            if let Some(statement) = self.dice.weighted(&mix.0)(self) {
                return statement;
            }
        }
        self.create().unwrap()
    }

    /// Mostly the first, so that transactions meet.
    fn table(&mut self) -> Option<&'a Table> {
        let mut tables = self.draft.tables.all();
        if self.dice.one_in(2) {
            return tables.next();
        }
        self.dice.pick(tables)
    }

    fn on_any_table(&mut self, command: Command) -> Option<Statement> {
        Some(Statement::On(self.table()?.name, command))
    }

    fn value(&mut self, ty: Type) -> Cell {
        match ty {
            Type::Varchar => Cell::Text(self.dice.choose(&["", "10", "9", "x", "y/z"]).to_owned()),
            Type::Int32 => Cell::Int(self.dice.choose(&[-1, 0, 9, 10])),
            _ => Cell::Int(self.dice.choose(&[-1, 0, 9, 10, 1 << 40])),
        }
    }

    fn value_or_null(&mut self, ty: Type) -> Cell {
        if self.dice.one_in(6) {
            Cell::Null
        } else {
            self.value(ty)
        }
    }

    pub fn rows(&mut self, table: &Table, count: usize) -> Vec<Row> {
        let mut rows = Vec::new();
        for _ in 0..count {
            *self.last_id += 1;
            let mut row = vec![Cell::Int(*self.last_id)];
            for column in &table.columns()[1..] {
                row.push(self.value_or_null(column.ty));
            }
            rows.push(row);
        }
        rows
    }

    fn some_rows(&mut self, table: &Table) -> Vec<Row> {
        let count = self.dice.choose(&[1, 2, 3, 4, 6, 9]);
        self.rows(table, count)
    }

    fn range_of_ids(&mut self, table: &Table) -> Filter {
        let first = self.dice.pick(table.rows.keys().copied()).unwrap_or(0);
        match self.dice.choose(&[1, 1, 2, 3, 5]) {
            1 => vec![Test::Compare(ID, Comparison::Equal, Cell::Int(first))],
            length => vec![
                Test::Compare(ID, Comparison::GreaterOrEqual, Cell::Int(first)),
                Test::Compare(ID, Comparison::Less, Cell::Int(first + length)),
            ],
        }
    }

    fn test(&mut self, table: &Table) -> Test {
        let column = self.dice.pick(&table.columns()[1..]).unwrap();
        if self.dice.one_in(6) {
            return Test::IsNull(column.name);
        }
        if self.dice.one_in(4) {
            return Test::In(column.name, vec![self.value(column.ty), self.value(column.ty)]);
        }
        let comparison = self.dice.weighted(&[
            (5, Comparison::Equal),
            (1, Comparison::NotEqual),
            (1, Comparison::Less),
            (1, Comparison::LessOrEqual),
            (1, Comparison::Greater),
            (1, Comparison::GreaterOrEqual),
        ]);
        Test::Compare(column.name, comparison, self.value(column.ty))
    }

    fn filter_to_change(&mut self, table: &Table) -> Filter {
        match self.dice.below(20) {
            0 => Vec::new(),
            1..6 => vec![self.test(table)],
            _ => self.range_of_ids(table),
        }
    }

    pub fn filter_to_read(&mut self, table: &Table) -> Filter {
        match self.dice.below(5) {
            0 | 1 => Vec::new(),
            2 | 3 => vec![self.test(table)],
            _ => self.range_of_ids(table),
        }
    }

    fn insert(&mut self) -> Option<Statement> {
        let table = self.table()?;
        Some(Statement::On(table.name, Command::Insert(self.some_rows(table))))
    }

    fn update(&mut self) -> Option<Statement> {
        let table = self.table()?;
        let column = self.dice.pick(&table.columns()[1..])?;
        let update = Command::Update {
            filter: self.filter_to_change(table),
            column: column.name,
            value: self.value_or_null(column.ty),
        };
        Some(Statement::On(table.name, update))
    }

    fn delete(&mut self) -> Option<Statement> {
        let table = self.table()?;
        Some(Statement::On(table.name, Command::Delete(self.filter_to_change(table))))
    }

    fn select(&mut self, at: Option<i64>) -> Option<Statement> {
        let table = match at {
            Some(at) => self.dice.pick(self.history.tables_at(at).all())?,
            None => self.table()?,
        };
        let filter = self.filter_to_read(table);
        Some(Statement::On(table.name, Command::Select { filter, at }))
    }

    fn time_travel(&mut self) -> Option<Statement> {
        let at = self.dice.pick(self.history.surviving());
        self.select(at)
    }

    fn list_tables(&mut self) -> Option<Statement> {
        let at = self.dice.pick(self.history.surviving());
        let at = at.filter(|_| self.dice.one_in(2));
        Some(Statement::ListTables { at })
    }

    fn new_column(&mut self, name: &'static str) -> NewColumn {
        let ty = self
            .dice
            .choose(&[Type::Int32, Type::Int32, Type::Int64, Type::Varchar]);
        let default = if self.dice.one_in(2) {
            self.value(ty)
        } else {
            Cell::Null
        };
        NewColumn { name, ty, default }
    }

    pub fn new_columns(&mut self) -> Vec<NewColumn> {
        let id = NewColumn {
            name: ID,
            ty: Type::Int64,
            default: Cell::Null,
        };
        vec![id, self.new_column(COLUMN_NAMES[0]), self.new_column(COLUMN_NAMES[1])]
    }

    fn create(&mut self) -> Option<Statement> {
        let name = self.dice.choose(&TABLE_NAMES);
        Some(Statement::On(name, Command::Create(self.new_columns())))
    }

    fn rename(&mut self) -> Option<Statement> {
        let is_free = |name: &&str| self.draft.tables.named(name).is_none();
        let to = self.dice.pick(TABLE_NAMES.into_iter().filter(is_free))?;
        self.on_any_table(Command::Rename(to))
    }

    fn alter(&mut self) -> Option<Statement> {
        let table = self.table()?;
        let column = self.dice.pick(&table.columns()[1..])?;
        let is_free = |name: &&str| table.columns().iter().all(|column| column.name != *name);
        let free_name = self.dice.pick(COLUMN_NAMES.into_iter().filter(is_free));
        let key = Some(column.name).filter(|_| !self.dice.one_in(4));
        let is_in_use = [table.definition.partitioned_by, table.definition.sorted_by].contains(&Some(column.key));
        let alter = match self.dice.below(10) {
            0 | 1 => Alter::AddColumn(self.new_column(free_name?)),
            2 | 3 if !is_in_use && table.columns().len() > 2 => Alter::DropColumn(column.name),
            4 => Alter::RenameColumn(column.name, free_name?),
            5 | 6 if column.ty == Type::Int32 => Alter::WidenColumn(column.name),
            7 | 8 => Alter::PartitionBy(key),
            9 => Alter::SortBy(key),
            _ => return None,
        };
        Some(Statement::On(table.name, Command::Alter(alter)))
    }

    fn restore(&mut self) -> Option<Statement> {
        let mut snapshots = self.history.surviving();
        snapshots.retain(|id| *id <= self.draft.start);
        let at = self.dice.pick(snapshots)?;
        let name = self.dice.choose(&TABLE_NAMES);
        self.draft.tables.source_of_restore(name, self.history.tables_at(at))?;
        Some(Statement::On(name, Command::Restore(at)))
    }

    fn stage(&mut self) -> Option<Statement> {
        if self.mode == Mode::Explicit {
            return None;
        }
        let table = self.table()?;
        Some(Statement::On(table.name, Command::Stage(self.some_rows(table))))
    }

    /// Some files stay on offer, so that two transactions try to add them.
    fn add_staged(&mut self) -> Option<Statement> {
        let index = self.dice.pick(0..self.staged.len())?;
        let (name, files) = if self.dice.one_in(2) {
            self.staged.remove(index)
        } else {
            self.staged[index].clone()
        };
        self.draft.tables.named(name)?;
        Some(Statement::On(name, Command::AddStaged(files)))
    }

    fn rewrite(&mut self) -> Option<Statement> {
        let threshold = self.dice.choose(&[0.0, 0.4]);
        self.on_any_table(Command::Rewrite { threshold })
    }

    fn expire(&mut self) -> Option<Statement> {
        let mut candidates = self.history.surviving();
        candidates.pop();
        let last = self.dice.pick(0..candidates.len())?;
        let first = match self.dice.below(3) {
            0 => 0,
            1 => last,
            _ => self.dice.below(last + 1),
        };
        Some(Statement::Expire(BTreeSet::from_iter(candidates.drain(first..=last))))
    }

    fn vacuum(&mut self) -> Option<Statement> {
        let retain_hours = self.dice.choose(&[0, 1, 12, 48]);
        (self.mode == Mode::Autocommit).then_some(Statement::Vacuum { retain_hours })
    }

    /// Now and then it takes files from under a reader, which may then fail but must not return wrong rows.
    fn cleanup(&mut self) -> Option<Statement> {
        let older_than = if self.dice.one_in(4) {
            self.horizon.now
        } else {
            self.horizon.oldest_reader
        };
        Some(Statement::Cleanup { older_than })
    }

    fn delete_orphans(&mut self) -> Option<Statement> {
        let older_than = self.horizon.oldest_foreign_file;
        Some(Statement::DeleteOrphans { older_than })
    }

    fn checkpoint(&mut self) -> Option<Statement> {
        let is_safe = self.horizon.now + SECOND - DEFAULT_GRACE < self.horizon.oldest_foreign_file;
        is_safe.then_some(Statement::Checkpoint)
    }
}
