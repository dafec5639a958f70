//! Two tables with keys, and what a commit to them must, may and must not do.

use std::collections::{BTreeMap, BTreeSet};

use crate::cell::{Cell, Row};

/// Has a primary key, and a unique code that is an ENUM.
pub const PARENT: &str = "parent";
/// Has a primary key, and a column that refers to that of [`PARENT`].
pub const CHILD: &str = "child";

/// A row of either table. Both have two columns.
#[derive(Clone, Debug, PartialEq)]
pub struct Version {
    pub table: &'static str,
    pub row: Row,
}

/// A table, the index of a column, and a value.
pub type Key = (&'static str, usize, Cell);

impl Version {
    fn unique_keys(&self) -> impl Iterator<Item = Key> {
        let count = if self.table == PARENT { 2 } else { 1 };
        let keys = (0..count).map(|index| (self.table, index, self.row[index].clone()));
        keys.filter(|(_, _, value)| *value != Cell::Null)
    }

    fn reference(&self) -> Option<Key> {
        (self.table == CHILD && self.row[1] != Cell::Null).then(|| (PARENT, 0, self.row[1].clone()))
    }
}

/// Each version of a row has a number of its own.
#[derive(Clone, Debug, Default)]
pub struct Rows(pub BTreeMap<u64, Version>);

impl Rows {
    fn unique_keys(&self) -> BTreeSet<Key> {
        self.0.values().flat_map(Version::unique_keys).collect()
    }

    fn references(&self) -> BTreeSet<Key> {
        self.0.values().filter_map(Version::reference).collect()
    }

    pub fn keep_constraints(&self) -> bool {
        let keys = self.unique_keys();
        keys.len() == self.0.values().flat_map(Version::unique_keys).count() && self.references().is_subset(&keys)
    }

    /// In order.
    pub fn of(&self, table: &str) -> Vec<Row> {
        let versions = self.0.values().filter(|version| version.table == table);
        let mut rows: Vec<_> = versions.map(|version| version.row.clone()).collect();
        rows.sort();
        rows
    }

    fn without(&self, other: &Self) -> Self {
        let mut rest = self.clone();
        rest.0.retain(|number, _| !other.0.contains_key(number));
        rest
    }
}

/// What one transaction does to the rows.
#[derive(Debug)]
pub struct Change {
    added: Rows,
    removed: Rows,
    /// The primary keys that its statements have looked for.
    looks: BTreeSet<Key>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Verdict {
    Commits,
    /// The result would be right, but a rival has met one of its keys meanwhile.
    MayFail,
    Fails,
}

impl Change {
    pub fn between(before: &Rows, after: &Rows, looks: BTreeSet<Key>) -> Self {
        Self {
            added: after.without(before),
            removed: before.without(after),
            looks,
        }
    }

    pub fn applied_to(&self, rows: &Rows) -> Rows {
        let mut result = rows.without(&self.removed);
        result.0.extend(self.added.0.clone());
        result
    }

    fn lost_keys(&self) -> BTreeSet<Key> {
        &self.removed.unique_keys() - &self.added.unique_keys()
    }

    fn meets(&self, rival: &Self) -> bool {
        !rival
            .added
            .unique_keys()
            .is_disjoint(&(&self.added.unique_keys() | &self.looks))
            || !rival.lost_keys().is_disjoint(&self.added.references())
            || !rival.added.references().is_disjoint(&self.lost_keys())
    }

    /// `rivals` have made `present` of the rows that it began with.
    pub fn verdict(&self, present: &Rows, rivals: &[Self]) -> Verdict {
        if !self.removed.without(present).0.is_empty() || !self.applied_to(present).keep_constraints() {
            Verdict::Fails
        } else if rivals.iter().any(|rival| self.meets(rival)) {
            Verdict::MayFail
        } else {
            Verdict::Commits
        }
    }
}
