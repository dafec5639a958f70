//! What a table's history says about how its rows are stored.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::atomic::AtomicBool;

use parking_lot::Mutex;

use super::promotion::can_promote;
use super::{Column, ColumnId, Lifetime, MAX_NESTING, ObjectId, PartitionKey, Partitioning, SnapshotId, Type};
use crate::{Result, bail};

/// A row of `ducklake_column`. Its column has no children.
#[derive(Clone, Debug)]
pub struct ColumnVersion {
    /// Each change to the column ends one version and begins the next.
    pub lifetime: Lifetime,
    /// `None` at the top level.
    pub parent: Option<ColumnId>,
    /// Siblings stand in this order. There may be gaps.
    pub order: i64,
    /// Without children and former types.
    pub column: Column,
}

/// A catalog table that holds inlined rows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InlinedTable {
    /// Not quoted, and without the catalog's schema.
    pub name: String,
    /// Its rows have the columns that the lake's table had in this version.
    pub schema_version: i64,
}

/// The history that is needed to read a table's older rows, and what readers have since learned of its stores.
///
/// The first three fields are fixed when the definition is loaded. The others can change without a new schema version,
/// so they are corrected in place for all who share the definition.
#[derive(Debug, Default)]
pub struct TableStorage {
    /// Those of all snapshots, also of dropped columns.
    pub column_versions: Vec<ColumnVersion>,
    /// The schema versions that changed this table, each with its first snapshot, in order.
    pub schema_versions: Vec<(i64, SnapshotId)>,
    /// Every partitioning that the table has had.
    pub partitionings: BTreeMap<ObjectId, (Lifetime, Vec<PartitionKey>)>,
    /// In order of version. A flush drops some without a new schema version, so a reader may have to correct the list.
    pub inlined_tables: Mutex<Vec<InlinedTable>>,
    /// For the inlined tables that were looked at, whether their columns have the types that we would give them.
    pub has_usual_types: Mutex<HashMap<String, bool>>,
    /// The table of inlined deletions appears without notice, so every read checks this too.
    pub has_inlined_deletes: AtomicBool,
    /// Only steers how the files are first read.
    pub has_many_files: AtomicBool,
    /// Spares an insert from creating the table's directory again.
    pub has_directory: AtomicBool,
}

/// How rows are stored is no part of a table's definition.
impl PartialEq for TableStorage {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl TableStorage {
    /// The table's columns at a snapshot, whether or not that has expired. Fails with `Damaged` unless the versions form a
    /// tree of at least one column.
    pub(crate) fn columns_at(&self, snapshot: SnapshotId) -> Result<Vec<Column>> {
        let columns = ColumnTree::at(&self.column_versions, snapshot).take_children(None, 0)?;
        if columns.is_empty() {
            bail!(Damaged, "it has no columns at snapshot {snapshot}");
        }
        Ok(columns)
    }

    /// What files written at the snapshot were partitioned by. If several are alive then, the one made last counts.
    pub(crate) fn partitioning_at(&self, snapshot: SnapshotId) -> Option<Partitioning> {
        let (id, (_, keys)) = self
            .partitionings
            .iter()
            .rfind(|(_, (lifetime, _))| lifetime.contains(snapshot))?;
        Some(Partitioning {
            id: *id,
            keys: keys.clone(),
        })
    }

    /// The newest inlined table, if it takes rows with these columns.
    pub(crate) fn open_inlined_table(&self, columns: &[Column]) -> Result<Option<InlinedTable>> {
        let Some(newest) = self.inlined_tables.lock().last().cloned() else {
            return Ok(None);
        };
        let since = self.snapshot_of(&newest);
        let changed = |version: &ColumnVersion| version.lifetime.begin > since || version.lifetime.end > Some(since);
        let fits = !self.column_versions.iter().any(changed) || super::same_row_type(&self.columns_at(since)?, columns);
        Ok((fits && !self.has_foreign_types(&newest)).then_some(newest))
    }

    /// Whether an inlined table is known to have other column types than we would give it, so that it takes no rows of
    /// ours.
    pub(crate) fn has_foreign_types(&self, inlined: &InlinedTable) -> bool {
        self.has_usual_types.lock().get(&inlined.name) == Some(&false)
    }

    /// The columns that the rows of an inlined table have. Fails as [`Self::columns_at`] does.
    pub(crate) fn columns_of(&self, inlined: &InlinedTable) -> Result<Vec<Column>> {
        self.columns_at(self.snapshot_of(inlined))
    }

    /// A snapshot at which the table had the columns of an inlined table. Its version may lack a row, if the official
    /// extension made it for an insert.
    pub(crate) fn snapshot_of(&self, inlined: &InlinedTable) -> SnapshotId {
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

    /// The table has the same definition at all snapshots with the same result here.
    pub(crate) fn version_at(&self, snapshot: SnapshotId) -> usize {
        self.schema_versions.partition_point(|(_, begin)| *begin <= snapshot)
    }
}

/// The column versions of one snapshot, while they are put together.
struct ColumnTree<'a> {
    by_parent: HashMap<Option<ColumnId>, Vec<&'a ColumnVersion>>,
    /// Every type that each column has had, in any snapshot.
    types: HashMap<ColumnId, Vec<Type>>,
}

impl<'a> ColumnTree<'a> {
    fn at(versions: &'a [ColumnVersion], snapshot: SnapshotId) -> Self {
        let mut tree = Self {
            by_parent: HashMap::new(),
            types: HashMap::new(),
        };
        for version in versions {
            let known = tree.types.entry(version.column.id).or_default();
            if !known.contains(&version.column.ty) {
                known.push(version.column.ty);
            }
            if version.lifetime.contains(snapshot) {
                tree.by_parent.entry(version.parent).or_default().push(version);
            }
        }
        tree
    }

    /// Each parent's children can be taken only once, so a cycle in the catalog ends.
    fn take_children(&mut self, parent: Option<ColumnId>, depth: usize) -> Result<Vec<Column>> {
        let mut versions = self.by_parent.remove(&parent).unwrap_or_default();
        if depth > MAX_NESTING && !versions.is_empty() {
            bail!(Damaged, "its types nest more than {MAX_NESTING} deep");
        }
        versions.sort_by_key(|version| version.order);
        let mut names = HashSet::new();
        let mut columns = Vec::with_capacity(versions.len());
        for version in versions {
            let mut column = version.column.clone();
            if !names.insert(column.name.to_ascii_lowercase()) {
                bail!(Damaged, "column \"{}\" has two rows in ducklake_column", column.name);
            }
            column.children = self.take_children(Some(column.id), depth + 1)?;
            check_child_count(&column)?;
            column.former_types = self.former_types(&column);
            // The official extension marks altered fields NOT NULL without cause.
            if parent.is_some() {
                column.nullable = true;
            }
            columns.push(column);
        }
        Ok(columns)
    }

    fn former_types(&self, column: &Column) -> Vec<Type> {
        let all = self.types.get(&column.id).into_iter().flatten();
        let others: Vec<Type> = all
            .copied()
            .filter(|ty| ![column.ty, Type::Null].contains(ty))
            .collect();
        // Types only widen, so their order follows from them, even among those of one snapshot.
        let mut oldest_first = others.clone();
        oldest_first.sort_by_key(|ty| others.iter().filter(|other| can_promote(**other, *ty)).count());
        oldest_first
    }
}

fn check_child_count(column: &Column) -> Result<()> {
    let count = column.children.len();
    if !column.ty.admits_children(count) {
        bail!(
            Damaged,
            "column \"{}\" of type {} has {count} children",
            column.name,
            column.ty
        );
    }
    Ok(())
}
