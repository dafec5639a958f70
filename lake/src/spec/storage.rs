//! What a table's history says about how its rows are stored.

use std::collections::HashMap;
use std::sync::atomic::AtomicBool;

use parking_lot::Mutex;

use super::promotion::can_promote;
use super::{Column, ColumnId, MAX_NESTING, ObjectId, PartitionKey, Partitioning, SnapshotId, Type};
use crate::{Result, bail};

/// The snapshots in which a catalog row is visible.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Lifetime {
    pub begin: SnapshotId,
    pub end: Option<SnapshotId>,
}

impl Lifetime {
    pub fn contains(self, snapshot: SnapshotId) -> bool {
        self.begin <= snapshot && self.end.is_none_or(|end| snapshot < end)
    }
}

/// A row of `ducklake_column`. Its column has no children.
#[derive(Clone, Debug)]
pub struct ColumnVersion {
    pub lifetime: Lifetime,
    pub parent: Option<ColumnId>,
    pub order: i64,
    pub column: Column,
}

/// A catalog table that holds inlined rows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InlinedTable {
    pub name: String,
    pub schema_version: i64,
}

#[derive(Debug, Default)]
pub struct TableStorage {
    pub column_versions: Vec<ColumnVersion>,
    /// The schema versions that changed this table, each with its first snapshot, in order.
    pub schema_versions: Vec<(i64, SnapshotId)>,
    /// Every partitioning that the table has had.
    pub partitionings: HashMap<ObjectId, (Lifetime, Vec<PartitionKey>)>,
    /// In order of version. A flush drops some without a new schema version, so a reader may have to correct the list.
    pub inlined_tables: Mutex<Vec<InlinedTable>>,
    /// For the inlined tables that were looked at, whether their columns have the types that we would give them.
    pub has_usual_types: Mutex<HashMap<String, bool>>,
    /// The table of inlined deletions appears without notice, so every read checks this too.
    pub has_inlined_deletes: AtomicBool,
    /// Only steers how the files are first read.
    pub has_many_files: AtomicBool,
    pub has_directory: AtomicBool,
}

/// How rows are stored is no part of a table's definition.
impl PartialEq for TableStorage {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl TableStorage {
    /// The table's columns at a snapshot, whether or not that has expired.
    pub fn columns_at(&self, snapshot: SnapshotId) -> Result<Vec<Column>> {
        let mut children: HashMap<Option<ColumnId>, Vec<&ColumnVersion>> = HashMap::new();
        let mut types: HashMap<ColumnId, Vec<Type>> = HashMap::new();
        for version in &self.column_versions {
            let known = types.entry(version.column.id).or_default();
            if !known.contains(&version.column.ty) {
                known.push(version.column.ty);
            }
            if version.lifetime.contains(snapshot) {
                children.entry(version.parent).or_default().push(version);
            }
        }
        let columns = assemble(&mut children, &types, None, 0)?;
        if columns.is_empty() {
            bail!(Damaged, "it has no columns at snapshot {snapshot}");
        }
        Ok(columns)
    }

    pub fn partitioning_at(&self, snapshot: SnapshotId) -> Option<Partitioning> {
        let current = self
            .partitionings
            .iter()
            .filter(|(_, (lifetime, _))| lifetime.contains(snapshot));
        current.max_by_key(|(id, _)| **id).map(|(id, (_, keys))| Partitioning {
            id: *id,
            keys: keys.clone(),
        })
    }

    /// The newest inlined table, if it takes rows with these columns.
    pub fn open_inlined_table(&self, columns: &[Column]) -> Result<Option<String>> {
        let Some(newest) = self.inlined_tables.lock().last().cloned() else {
            return Ok(None);
        };
        let since = self.snapshot_of(&newest);
        let changed = |version: &ColumnVersion| version.lifetime.begin > since || version.lifetime.end > Some(since);
        let fits = !self.column_versions.iter().any(changed) || super::same_row_type(&self.columns_at(since)?, columns);
        Ok((fits && !self.has_foreign_types(&newest)).then_some(newest.name))
    }

    pub fn has_foreign_types(&self, inlined: &InlinedTable) -> bool {
        self.has_usual_types.lock().get(&inlined.name) == Some(&false)
    }

    pub fn columns_of(&self, inlined: &InlinedTable) -> Result<Vec<Column>> {
        self.columns_at(self.snapshot_of(inlined))
    }

    /// A snapshot at which the table had the columns of an inlined table. Its version may lack a row, if the official
    /// extension made it for an insert.
    pub fn snapshot_of(&self, inlined: &InlinedTable) -> SnapshotId {
        let changed = self
            .schema_versions
            .iter()
            .rfind(|(version, _)| *version <= inlined.schema_version);
        let created = || self.column_versions.iter().map(|version| version.lifetime.begin).min();
        changed
            .map(|(_, snapshot)| *snapshot)
            .max(created())
            .unwrap_or_default()
    }

    /// Files that begin at snapshots with the same result here have the same columns.
    pub fn version_at(&self, snapshot: SnapshotId) -> usize {
        self.schema_versions.partition_point(|(_, begin)| *begin <= snapshot)
    }
}

fn assemble(
    children: &mut HashMap<Option<ColumnId>, Vec<&ColumnVersion>>,
    types: &HashMap<ColumnId, Vec<Type>>,
    parent: Option<ColumnId>,
    depth: usize,
) -> Result<Vec<Column>> {
    let mut versions = children.remove(&parent).unwrap_or_default();
    if depth > MAX_NESTING && !versions.is_empty() {
        bail!(Damaged, "its types nest more than {MAX_NESTING} deep");
    }
    versions.sort_by_key(|version| version.order);
    let mut names = std::collections::HashSet::new();
    let mut columns = Vec::with_capacity(versions.len());
    for version in versions {
        let mut column = version.column.clone();
        if !names.insert(column.name.to_ascii_lowercase()) {
            bail!(Damaged, "column \"{}\" has two rows in ducklake_column", column.name);
        }
        column.children = assemble(children, types, Some(column.id), depth + 1)?;
        let complete = match column.ty {
            Type::Struct => !column.children.is_empty(),
            Type::List => column.children.len() == 1,
            Type::Map => column.children.len() == 2,
            _ => column.children.is_empty(),
        };
        if !complete {
            bail!(
                Damaged,
                "column \"{}\" of type {} has {} children",
                column.name,
                column.ty,
                column.children.len()
            );
        }
        let all_types = types.get(&column.id).into_iter().flatten();
        column.former_types = all_types.copied().filter(|ty| *ty != column.ty).collect();
        // Types only widen, so their order follows from them, even among those of one snapshot.
        let former = column.former_types.clone();
        column
            .former_types
            .sort_by_key(|ty| former.iter().filter(|other| can_promote(**other, *ty)).count());
        // The official extension marks altered fields NOT NULL without cause.
        column.nullable |= parent.is_some();
        columns.push(column);
    }
    Ok(columns)
}
