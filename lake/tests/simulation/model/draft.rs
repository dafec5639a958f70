//! An open transaction: its snapshot, with its own changes.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::footprint::{Definitions, Footprint};
use super::history::History;
use super::tables::{Key, Keys, Table, Tables};
use crate::cell::Row;
use crate::connection::Mode;
use crate::statement::{Command, Filter, Reply, Statement};

/// What a statement has looked for.
pub(super) struct Search {
    pub key: Key,
    /// For its columns.
    pub table: Rc<Table>,
    pub filter: Filter,
    /// It was for rows to change, and the transaction has inserted into the table since.
    pub precedes_insert: bool,
    finds_targets: bool,
}

pub struct Draft {
    pub start: i64,
    /// What the transaction sees.
    pub tables: Tables,
    pub footprint: Footprint,
    pub(super) is_serializable: bool,
    pub(super) is_single_statement: bool,
    /// How many snapshots had expired when it began.
    pub(super) expired_before: usize,
    /// The tables whose present rows a statement has read.
    pub(super) read: BTreeSet<Key>,
    pub(super) searches: Vec<Search>,
    pub(super) restored: BTreeSet<Key>,
    /// The snapshots that must be gone once it has committed.
    pub expired: BTreeSet<i64>,
}

impl Draft {
    pub fn new(history: &History, start: i64, mode: Mode, is_serializable: bool) -> Self {
        Self {
            start,
            tables: history.tables_at(start).clone(),
            footprint: Footprint::default(),
            is_serializable,
            is_single_statement: mode == Mode::Autocommit,
            expired_before: history.expired_count(),
            read: BTreeSet::new(),
            searches: Vec::new(),
            restored: BTreeSet::new(),
            expired: BTreeSet::new(),
        }
    }

    /// Call before a statement runs, since it may already fail for what it touches.
    pub fn note_intent(&mut self, statement: &Statement, history: &History) {
        let footprint = &mut self.footprint;
        let Statement::On(name, command) = statement else {
            footprint.moves_rows |= matches!(statement, Statement::Checkpoint);
            return;
        };
        match command {
            Command::Select { at: Some(_), .. } | Command::Stage(_) => return,
            Command::Select { .. } => {}
            Command::Insert(_) | Command::Update { .. } | Command::Delete(_) => footprint.changes_rows = true,
            Command::AddStaged(_) => {
                footprint.changes_rows = true;
                footprint.adds_files = true;
            }
            Command::Flush | Command::Merge => footprint.moves_rows = true,
            Command::Rewrite { .. } | Command::Optimize => {
                footprint.moves_rows = true;
                footprint.rewrites = true;
            }
            Command::Rename(_) => footprint.define(Definitions::Added),
            Command::Alter(alter) => footprint.define(Definitions::of(alter)),
            Command::Create(_) | Command::Drop | Command::Restore(_) => footprint.define(Definitions::Replaced),
        }
        footprint.add(name, &self.tables);
        match command {
            Command::Rename(to) => footprint.add(to, &self.tables),
            Command::Restore(at) => footprint.add(name, history.tables_at(*at)),
            _ => {}
        }
    }

    /// Carries out a statement, and returns what the lake must reply.
    pub fn apply(&mut self, statement: &Statement, history: &History, keys: &mut Keys) -> Reply {
        match statement {
            Statement::On(name, command) => self.apply_to(name, command, history, keys),
            Statement::ListTables { at: Some(at) } => Reply::Tables(history.tables_at(*at).names()),
            Statement::ListTables { at: None } => Reply::Tables(self.tables.names()),
            Statement::Expire(versions) => {
                self.expired.extend(versions);
                Reply::Done
            }
            _ => Reply::Done,
        }
    }

    fn apply_to(&mut self, name: &'static str, command: &Command, history: &History, keys: &mut Keys) -> Reply {
        match command {
            Command::Select { filter, at: Some(at) } => {
                return Reply::Selected(history.tables_at(*at).named(name).unwrap().select(filter));
            }
            Command::Select { filter, at: None } => {
                self.note_search(name, filter, false);
                return Reply::Selected(self.tables.named(name).unwrap().select(filter));
            }
            Command::Update { filter, column, value } => {
                self.note_search(name, filter, true);
                return Reply::ChangedRows(self.tables.edit(name).update(filter, column, value));
            }
            Command::Delete(filter) => {
                self.note_search(name, filter, true);
                return Reply::ChangedRows(self.tables.edit(name).delete(filter));
            }
            Command::Insert(rows) => self.insert(name, rows),
            Command::AddStaged(files) => {
                let id = files.rows[0][0].integer().unwrap();
                assert!(!history.has_had_row(id, self.start), "staged files are added again");
                self.insert(name, &files.rows);
            }
            Command::Create(columns) => {
                self.tables.remove(name);
                let table = Table::new(name, columns, keys);
                self.tables.0.insert(keys.fresh(), Rc::new(table));
            }
            Command::Drop => self.tables.remove(name),
            Command::Rename(to) => self.tables.edit(name).name = to,
            Command::Alter(alter) => self.tables.edit(name).alter(alter, keys),
            Command::Restore(at) => self.restore(name, history.tables_at(*at), keys),
            Command::Stage(_) | Command::Flush | Command::Merge | Command::Rewrite { .. } | Command::Optimize => {}
        }
        Reply::Done
    }

    fn note_search(&mut self, name: &str, filter: &Filter, finds_targets: bool) {
        let key = self.tables.key_of(name).unwrap();
        self.read.insert(key);
        self.searches.push(Search {
            key,
            table: self.tables.0[&key].clone(),
            filter: filter.clone(),
            precedes_insert: false,
            finds_targets,
        });
    }

    fn insert(&mut self, name: &str, rows: &[Row]) {
        let key = self.tables.key_of(name).unwrap();
        for search in self.searches.iter_mut().filter(|search| search.key == key) {
            search.precedes_insert = search.finds_targets;
        }
        self.tables.edit(name).insert(rows);
    }

    fn restore(&mut self, name: &'static str, then: &Tables, keys: &mut Keys) {
        let source = self.tables.source_of_restore(name, then).unwrap();
        let present = self.tables.key_of(name);
        let mut table = Table {
            name,
            ..Table::clone(&then.0[&source])
        };
        self.tables.remove(name);
        if present == Some(source) {
            self.restored.insert(source);
            self.tables.0.insert(source, Rc::new(table));
            return;
        }
        self.read.extend(present);
        if self.tables.key_of_lineage(table.lineage).is_some() {
            table.lineage = keys.fresh();
        }
        self.tables.0.insert(keys.fresh(), Rc::new(table));
    }
}
