//! Which of a table's files a merge may join, going by their columns.
//!
//! A merged file serves the old snapshots too, so it must keep every value of its sources. It begins with its oldest row
//! and has the columns of its newest, in which older rows hold the initial defaults of those that were added.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, HashMap};

use crate::Result;
use crate::spec::{Column, DataFile, SnapshotId, TableStorage, same_row_type};

/// Files of one family and one partition may be joined.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Family(usize);

impl Family {
    /// Of the files that begin in one version of the table.
    pub fn by_version(storage: &TableStorage, file: &DataFile) -> Self {
        Self(storage.version_at(file.lifetime.begin))
    }
}

/// The columns that a table had when some of its files were written.
pub(super) struct ColumnSets<'a> {
    storage: &'a TableStorage,
    /// The snapshots that changed a column, in order. A *stage* is a number of those.
    changes: Vec<SnapshotId>,
    by_stage: BTreeMap<usize, Vec<Column>>,
    /// For each stage, the first one from which on columns were only added.
    roots: HashMap<usize, usize>,
}

impl<'a> ColumnSets<'a> {
    pub fn of(storage: &'a TableStorage, files: &[&DataFile]) -> Result<Self> {
        let lifetimes = storage.column_versions.iter().map(|version| version.lifetime);
        let bounds = lifetimes.flat_map(|lifetime| [Some(lifetime.begin), lifetime.end]);
        let mut changes: Vec<_> = bounds.flatten().collect();
        changes.sort();
        changes.dedup();
        let mut sets = Self {
            storage,
            changes,
            by_stage: BTreeMap::new(),
            roots: HashMap::new(),
        };
        for file in files {
            sets.load(file.lifetime.begin)?;
            sets.load(file.newest_snapshot())?;
        }
        sets.find_roots();
        Ok(sets)
    }

    fn stage_at(&self, snapshot: SnapshotId) -> usize {
        self.changes.partition_point(|change| *change <= snapshot)
    }

    fn load(&mut self, snapshot: SnapshotId) -> Result<()> {
        if let Entry::Vacant(entry) = self.by_stage.entry(self.stage_at(snapshot)) {
            entry.insert(self.storage.columns_at(snapshot)?);
        }
        Ok(())
    }

    fn find_roots(&mut self) {
        let mut root = 0;
        let mut previous: Option<&[Column]> = None;
        for (stage, columns) in &self.by_stage {
            if !previous.is_some_and(|previous| only_adds(previous, columns)) {
                root = *stage;
            }
            self.roots.insert(*stage, root);
            previous = Some(columns);
        }
    }

    /// `None` if the columns changed in another way between the file's oldest and newest row, so that nothing tells which
    /// of them it has. The file must be one of those that the sets were made of.
    pub fn family(&self, file: &DataFile) -> Option<Family> {
        let oldest = self.stage_at(file.lifetime.begin);
        let newest = self.stage_at(file.newest_snapshot());
        if oldest != newest && !only_adds(self.by_stage.get(&oldest)?, self.by_stage.get(&newest)?) {
            return None;
        }
        Some(Family(*self.roots.get(&newest)?))
    }
}

/// Whether `newer` has each of the `older` columns, with the same name, type and fields.
fn only_adds(older: &[Column], newer: &[Column]) -> bool {
    let by_id: HashMap<_, _> = newer.iter().map(|column| (column.id, column)).collect();
    older.iter().all(|old| {
        let is_same = |new: &&Column| same_row_type(std::slice::from_ref(old), std::slice::from_ref(new));
        by_id.get(&old.id).is_some_and(is_same)
    })
}
