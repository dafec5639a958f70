//! An open transaction: its snapshot, with its own changes.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::history::{Footprint, History};
use super::tables::{Key, Keys, Table, Tables};
use crate::statement::{Command, Reply, Statement};

pub struct Draft {
    pub start: i64,
    /// What the transaction sees.
    pub tables: Tables,
    pub footprint: Footprint,
    pub(super) is_serializable: bool,
    /// How many snapshots had expired when it began.
    pub(super) expired_before: usize,
    /// The tables whose present rows a statement has read.
    pub(super) read: BTreeSet<Key>,
    /// Those in which an UPDATE or DELETE has looked for rows.
    pub(super) searched: BTreeSet<Key>,
    pub(super) restored: BTreeSet<Key>,
    /// The snapshots that must be gone once it has committed.
    pub expired: BTreeSet<i64>,
}

impl Draft {
    pub fn new(history: &History, start: i64, is_serializable: bool) -> Self {
        Self {
            start,
            tables: history.tables_at(start).clone(),
            footprint: Footprint::default(),
            is_serializable,
            expired_before: history.expired_count(),
            read: BTreeSet::new(),
            searched: BTreeSet::new(),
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
            Command::Select { .. } => footprint.excludes_others |= self.is_serializable,
            Command::Insert(_) => {}
            Command::Flush | Command::Merge | Command::Rewrite { .. } | Command::Optimize => {
                footprint.moves_rows = true
            }
            _ => footprint.excludes_others = true,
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
        let key = self.tables.key_of(name);
        match command {
            Command::Select { filter, at: Some(at) } => {
                return Reply::Selected(history.tables_at(*at).named(name).unwrap().select(filter));
            }
            Command::Select { filter, at: None } => {
                self.read.extend(key);
                return Reply::Selected(self.tables.named(name).unwrap().select(filter));
            }
            Command::Update { filter, column, value } => {
                self.read.extend(key);
                self.searched.extend(key);
                return Reply::ChangedRows(self.tables.edit(name).update(filter, column, value));
            }
            Command::Delete(filter) => {
                self.read.extend(key);
                self.searched.extend(key);
                return Reply::ChangedRows(self.tables.edit(name).delete(filter));
            }
            Command::Insert(rows) => self.tables.edit(name).insert(rows),
            Command::AddStaged(files) => {
                let id = files.rows[0][0].integer().unwrap();
                assert!(!history.has_had_row(id, self.start), "staged files are added again");
                self.tables.edit(name).insert(&files.rows);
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
