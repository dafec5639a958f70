//! The tables of one snapshot.

use std::collections::BTreeMap;
use std::rc::Rc;

use lake::spec::Type;

use crate::cell::{Cell, Row};
use crate::statement::{Alter, Filter, NewColumn, Selected};

/// Tells a table or column from all others, whatever it is called.
pub type Key = u64;

#[derive(Default)]
pub struct Keys(Key);

impl Keys {
    pub fn fresh(&mut self) -> Key {
        self.0 += 1;
        self.0
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Column {
    pub key: Key,
    pub name: &'static str,
    pub ty: Type,
    /// Its value in the rows that are older than it.
    default: Cell,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Definition {
    pub columns: Vec<Column>,
    pub partitioned_by: Option<Key>,
    pub sorted_by: Option<Key>,
}

/// A row's values by column, so that it stays the same while columns come and go.
pub type Record = BTreeMap<Key, Cell>;

#[derive(Clone, Debug, PartialEq)]
pub struct Table {
    pub name: &'static str,
    /// A table that is dropped and restored has a new key, and the same lineage.
    pub lineage: Key,
    pub definition: Definition,
    /// By the value of the first column.
    pub rows: BTreeMap<i64, Rc<Record>>,
}

impl Table {
    pub fn new(name: &'static str, columns: &[NewColumn], keys: &mut Keys) -> Self {
        let mut table = Self {
            name,
            lineage: keys.fresh(),
            definition: Definition::default(),
            rows: BTreeMap::new(),
        };
        for column in columns {
            table.alter(&Alter::AddColumn(column.clone()), keys);
        }
        table
    }

    pub fn columns(&self) -> &[Column] {
        &self.definition.columns
    }

    fn index_of(&self, name: &str) -> usize {
        self.columns().iter().position(|column| column.name == name).unwrap()
    }

    fn key_of(&self, name: &str) -> Key {
        self.columns()[self.index_of(name)].key
    }

    fn cells_of(&self, record: &Record) -> Row {
        let cell = |column: &Column| record.get(&column.key).unwrap_or(&column.default).clone();
        self.columns().iter().map(cell).collect()
    }

    /// Whether a row, which may be another snapshot's, passes a filter on these columns.
    pub fn finds(&self, filter: &Filter, record: &Record) -> bool {
        let row = self.cells_of(record);
        filter
            .iter()
            .all(|test| test.passes(&row[self.index_of(test.column())]))
    }

    pub fn select(&self, filter: &Filter) -> Selected {
        let mut rows = Vec::new();
        for record in self.rows.values().filter(|record| self.finds(filter, record)) {
            rows.push(self.cells_of(record));
        }
        let columns = self.columns().iter().map(|column| (column.name.to_owned(), column.ty));
        Selected {
            columns: columns.collect(),
            rows,
        }
    }

    fn matching_ids(&self, filter: &Filter) -> Vec<i64> {
        let rows = self.select(filter).rows;
        rows.iter().map(|row| row[0].integer().unwrap()).collect()
    }

    pub fn insert(&mut self, rows: &[Row]) {
        for row in rows {
            assert_eq!(row.len(), self.columns().len(), "{row:?} is taken for other columns");
            let record = self.columns().iter().map(|column| column.key).zip(row.clone());
            let record = Rc::new(record.collect());
            let old = self.rows.insert(row[0].integer().unwrap(), record);
            assert!(old.is_none(), "{row:?} is added twice");
        }
    }

    /// Returns the number of rows.
    pub fn update(&mut self, filter: &Filter, column: &str, value: &Cell) -> usize {
        let key = self.key_of(column);
        let ids = self.matching_ids(filter);
        for id in &ids {
            let mut record = Record::clone(&self.rows[id]);
            record.insert(key, value.clone());
            self.rows.insert(*id, Rc::new(record));
        }
        ids.len()
    }

    /// Returns the number of rows.
    pub fn delete(&mut self, filter: &Filter) -> usize {
        let ids = self.matching_ids(filter);
        for id in &ids {
            self.rows.remove(id);
        }
        ids.len()
    }

    pub fn alter(&mut self, alter: &Alter, keys: &mut Keys) {
        match alter {
            Alter::AddColumn(new) => self.definition.columns.push(Column {
                key: keys.fresh(),
                name: new.name,
                ty: new.ty,
                default: new.default.clone(),
            }),
            Alter::DropColumn(name) => self.definition.columns.retain(|column| column.name != *name),
            Alter::RenameColumn(old, new) => {
                let index = self.index_of(old);
                self.definition.columns[index].name = new;
            }
            Alter::WidenColumn(name) => {
                let index = self.index_of(name);
                self.definition.columns[index].ty = Type::Int64;
            }
            Alter::PartitionBy(name) => self.definition.partitioned_by = name.map(|name| self.key_of(name)),
            Alter::SortBy(name) => self.definition.sorted_by = name.map(|name| self.key_of(name)),
        }
    }

    /// The ids of its rows that `other` lacks or has in another version, even one with the same values.
    pub fn rows_unlike(&self, other: &Self) -> Vec<i64> {
        let differs =
            |(id, record): &(&i64, &Rc<Record>)| !other.rows.get(id).is_some_and(|other| Rc::ptr_eq(other, record));
        self.rows.iter().filter(differs).map(|(id, _)| *id).collect()
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tables(pub BTreeMap<Key, Rc<Table>>);

impl Tables {
    pub fn all(&self) -> impl Iterator<Item = &Table> {
        self.0.values().map(|table| &**table)
    }

    pub fn key_of(&self, name: &str) -> Option<Key> {
        let found = self.0.iter().find(|(_, table)| table.name == name);
        found.map(|(key, _)| *key)
    }

    pub fn key_of_lineage(&self, lineage: Key) -> Option<Key> {
        let found = self.0.iter().find(|(_, table)| table.lineage == lineage);
        found.map(|(key, _)| *key)
    }

    pub fn named(&self, name: &str) -> Option<&Table> {
        self.all().find(|table| table.name == name)
    }

    pub fn edit(&mut self, name: &str) -> &mut Table {
        let key = self.key_of(name).unwrap();
        Rc::make_mut(self.0.get_mut(&key).unwrap())
    }

    pub fn remove(&mut self, name: &str) {
        self.0.retain(|_, table| table.name != name);
    }

    /// In order.
    pub fn names(&self) -> Vec<String> {
        let mut names: Vec<_> = self.all().map(|table| table.name.to_owned()).collect();
        names.sort();
        names
    }

    /// The key in `then` of the table that a restore of this name means, unless the lake would refuse or look further.
    pub fn source_of_restore(&self, name: &str, then: &Self) -> Option<Key> {
        match self.named(name) {
            Some(present) => then.key_of_lineage(present.lineage).or(then.key_of(name)),
            None => {
                let key = then.key_of(name)?;
                let is_renamed = self.key_of_lineage(then.0[&key].lineage).is_some();
                (!is_renamed).then_some(key)
            }
        }
    }
}
