//! What a user can ask of a lake, as plain data that both the lake and the model carry out.

use std::collections::BTreeSet;

use lake::prune::Comparison;
use lake::spec::Type;

use crate::cell::{Cell, Row};

/// The first column of every table. It never changes, and no two rows that were inserted apart have the same value.
pub const ID: &str = "id";

#[derive(Clone, Debug, PartialEq)]
pub struct NewColumn {
    pub name: &'static str,
    pub ty: Type,
    pub default: Cell,
}

/// A condition on one column.
#[derive(Clone, Debug)]
pub enum Test {
    IsNull(&'static str),
    Compare(&'static str, Comparison, Cell),
    /// Stands for a join with these keys, none of which is NULL.
    In(&'static str, Vec<Cell>),
}

impl Test {
    pub fn column(&self) -> &'static str {
        match self {
            Self::IsNull(column) | Self::Compare(column, ..) | Self::In(column, _) => column,
        }
    }

    pub fn passes(&self, cell: &Cell) -> bool {
        match self {
            Self::IsNull(_) => *cell == Cell::Null,
            Self::In(_, keys) => keys.contains(cell),
            Self::Compare(..) if *cell == Cell::Null => false,
            Self::Compare(_, comparison, constant) => match comparison {
                Comparison::Equal => cell == constant,
                Comparison::NotEqual => cell != constant,
                Comparison::Less => cell < constant,
                Comparison::LessOrEqual => cell <= constant,
                Comparison::Greater => cell > constant,
                Comparison::GreaterOrEqual => cell >= constant,
            },
        }
    }
}

/// A row must pass every test.
pub type Filter = Vec<Test>;

#[derive(Clone, Debug)]
pub enum Alter {
    AddColumn(NewColumn),
    DropColumn(&'static str),
    RenameColumn(&'static str, &'static str),
    /// From 32 to 64 bits.
    WidenColumn(&'static str),
    PartitionBy(Option<&'static str>),
    SortBy(Option<&'static str>),
}

/// Files that one transaction has written for another to add.
#[derive(Clone)]
pub struct StagedFiles {
    pub tickets: Vec<String>,
    pub rows: Vec<Row>,
    /// Microseconds since 1970.
    pub written_at: i64,
}

impl std::fmt::Debug for StagedFiles {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.rows.fmt(f)
    }
}

/// A statement about one table.
#[derive(Clone, Debug)]
pub enum Command {
    Select {
        filter: Filter,
        at: Option<i64>,
    },
    Insert(Vec<Row>),
    Update {
        filter: Filter,
        column: &'static str,
        value: Cell,
    },
    Delete(Filter),
    /// It replaces a table of that name.
    Create(Vec<NewColumn>),
    Drop,
    Rename(&'static str),
    Alter(Alter),
    Restore(i64),
    Stage(Vec<Row>),
    AddStaged(StagedFiles),
    Flush,
    Merge,
    Rewrite {
        threshold: f64,
    },
    Optimize,
}

#[derive(Clone, Debug)]
pub enum Statement {
    On(&'static str, Command),
    ListTables { at: Option<i64> },
    Expire(BTreeSet<i64>),
    Vacuum { retain_hours: i64 },
    Cleanup { older_than: i64 },
    DeleteOrphans { older_than: i64 },
    Checkpoint,
    Verify,
}

impl Statement {
    /// The name under which it is counted.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::On(_, command) => match command {
                Command::Select { at: Some(_), .. } => "read: a past snapshot",
                Command::Select { filter, .. } if filter.is_empty() => "read: a whole table",
                Command::Select { .. } => "read: with a filter",
                Command::Insert(_) => "rows: insert",
                Command::Update { .. } => "rows: update",
                Command::Delete(_) => "rows: delete",
                Command::Restore(_) => "rows: restore",
                Command::Stage(_) => "rows: stage files",
                Command::AddStaged(_) => "rows: add staged files",
                Command::Create(_) => "table: create or replace",
                Command::Drop => "table: drop",
                Command::Rename(_) => "table: rename",
                Command::Alter(Alter::AddColumn(_)) => "table: add a column",
                Command::Alter(Alter::DropColumn(_)) => "table: drop a column",
                Command::Alter(Alter::RenameColumn(..)) => "table: rename a column",
                Command::Alter(Alter::WidenColumn(_)) => "table: widen a column",
                Command::Alter(Alter::PartitionBy(_)) => "table: partition",
                Command::Alter(Alter::SortBy(_)) => "table: sort",
                Command::Flush => "upkeep: flush",
                Command::Merge => "upkeep: merge",
                Command::Rewrite { .. } => "upkeep: rewrite",
                Command::Optimize => "upkeep: optimize",
            },
            Self::ListTables { .. } => "read: the list of tables",
            Self::Expire(_) => "upkeep: expire",
            Self::Vacuum { .. } => "upkeep: vacuum",
            Self::Cleanup { .. } => "upkeep: clean up",
            Self::DeleteOrphans { .. } => "upkeep: delete orphans",
            Self::Checkpoint => "upkeep: checkpoint",
            Self::Verify => "upkeep: verify",
        }
    }

    /// The past snapshot that it reads.
    pub fn past_snapshot(&self) -> Option<i64> {
        match self {
            Self::On(_, Command::Select { at, .. }) | Self::ListTables { at } => *at,
            Self::On(_, Command::Restore(at)) => Some(*at),
            _ => None,
        }
    }

    pub fn only_reads(&self) -> bool {
        matches!(
            self,
            Self::On(_, Command::Select { .. }) | Self::ListTables { .. } | Self::Verify
        )
    }
}

/// The result of a query.
#[derive(Debug, PartialEq)]
pub struct Selected {
    pub columns: Vec<(String, Type)>,
    /// In order of [`ID`].
    pub rows: Vec<Row>,
}

/// What a statement returns.
#[derive(Debug, PartialEq)]
pub enum Reply {
    Done,
    Selected(Selected),
    /// In order.
    Tables(Vec<String>),
    ChangedRows(usize),
    Staged(Vec<String>),
}
