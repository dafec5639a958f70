//! Puts tables and views together from their rows.

use std::sync::Arc;

use parking_lot::Mutex;

use super::details::{ByOwner, ColumnComment, Damage, Details, StorageRows, StoredPartitionKey, Tag};
use super::{FEW_FILES, Heads, Identity, TableHead};
use crate::catalog::declarations;
use crate::catalog::namespace::Namespace;
use crate::spec::{
    ColumnId, DamagedTable, ObjectId, PartitionKey, Relation, Snapshot, SortKey, Table, TableStorage, Tags, Transform,
};
use crate::{Result, error};

/// How the rows of some tables are stored.
pub struct Storages {
    rows: StorageRows,
    damage: Damage,
    /// Inlined tables of later schema versions are left out.
    last_version: i64,
}

impl Storages {
    pub(super) fn new(rows: StorageRows, damage: Damage, last_version: i64) -> Self {
        Self {
            rows,
            damage,
            last_version,
        }
    }

    /// A table's storage, without its partitionings. Each can be taken once. It fails with `Damaged` if any row that
    /// describes the table could not be read.
    pub fn take(&mut self, table: ObjectId) -> Result<TableStorage> {
        if let Some(error) = self.damage.take(table) {
            return Err(error);
        }
        let mut column_versions = self.rows.columns.take(table);
        column_versions.sort_by_key(|version| version.lifetime.begin);
        let mut schema_versions = self.rows.schema_versions.take(table);
        schema_versions.sort_unstable();
        let mut inlined_tables = self.rows.inlined_tables.take(table);
        inlined_tables.retain(|inlined| inlined.schema_version <= self.last_version);
        inlined_tables.sort_by_key(|inlined| inlined.schema_version);
        Ok(TableStorage {
            column_versions,
            schema_versions,
            inlined_tables: Mutex::new(inlined_tables),
            ..TableStorage::default()
        })
    }
}

struct Assembler<'a> {
    snapshot: &'a Snapshot,
    namespace: &'a Namespace,
    storages: Storages,
    tags: ByOwner<Tag>,
    comments: ByOwner<ColumnComment>,
    partition_keys: ByOwner<StoredPartitionKey>,
    sort_keys: ByOwner<SortKey>,
    may_have_many_files: bool,
}

/// The tables, and then the views.
pub(super) fn relations(heads: Heads, details: Details, snapshot: &Snapshot, namespace: &Namespace) -> Vec<Relation> {
    let mut assembler = Assembler {
        snapshot,
        namespace,
        storages: Storages::new(details.storage, details.damage, snapshot.schema_version),
        tags: details.tags,
        comments: details.comments,
        partition_keys: details.partition_keys,
        sort_keys: details.sort_keys,
        may_have_many_files: details.file_count.is_none_or(|count| count >= FEW_FILES as i64),
    };
    let mut relations = Vec::with_capacity(heads.tables.len() + heads.views.len());
    for head in heads.tables {
        relations.push(match assembler.table(&head) {
            Ok(table) => Relation::Table(Arc::new(table)),
            Err(error) => Relation::Damaged(Arc::new(DamagedTable {
                id: head.identity.id,
                schema: head.identity.schema,
                name: head.identity.name,
                problem: error.message,
            })),
        });
    }
    let mut view_comments = details.view_comments;
    for mut view in heads.views {
        view.tags = assembler.tags(view.id);
        let comments = view_comments.take(view.id).into_iter();
        view.column_comments = comments
            .filter_map(|comment| Some((comment.column, comment.text?)))
            .collect();
        relations.push(Relation::View(Arc::new(view)));
    }
    relations
}

impl Assembler<'_> {
    fn tags(&mut self, owner: ObjectId) -> Tags {
        let tags = self.tags.take(owner).into_iter();
        tags.filter_map(|tag| Some((tag.key, tag.value?))).collect()
    }

    fn table(&mut self, head: &TableHead) -> Result<Table> {
        let Identity { id, uuid, schema, name } = &head.identity;
        let mut tags = self.tags(*id);
        let Some(schema) = self.namespace.schemas.get(schema) else {
            return Err(error!(Damaged, "its schema is gone"));
        };
        let mut storage = self.storages.take(*id)?;
        storage.has_many_files = self.may_have_many_files.into();
        let mut constraints = declarations::apply(&mut tags, &mut storage.column_versions)?;

        let mut columns = storage.columns_at(self.snapshot.id)?;
        declarations::forget_dangling(&mut columns, &mut constraints);
        for comment in self.comments.take(*id) {
            if let Some(column) = columns.iter_mut().find(|column| column.id == comment.column) {
                column.comment = comment.text;
            }
        }
        for key in self.partition_keys.take(*id) {
            add_partition_key(&mut storage, &key)?;
        }
        let column_ids = storage.column_versions.iter().map(|version| version.column.id.0);
        let highest_column_id = column_ids.max().unwrap_or(0);
        let path = head.path.clone()?;
        Ok(Table {
            id: *id,
            uuid: uuid.clone(),
            schema: schema.id,
            name: name.clone(),
            directory: path.resolve(&schema.directory),
            directory_as_typed: path.with_folders(&schema.directory_as_typed),
            path,
            columns,
            next_column_id: ColumnId(highest_column_id.saturating_add(1)),
            partitioning: storage.partitioning_at(self.snapshot.id),
            sort_keys: self.sort_keys.take(*id),
            constraints,
            tags,
            storage: Arc::new(storage),
        })
    }
}

fn add_partition_key(storage: &mut TableStorage, key: &StoredPartitionKey) -> Result<()> {
    let name = &key.transform;
    let transform =
        Transform::parse(name).ok_or_else(|| error!(Damaged, "it is partitioned by the unknown transform '{name}'"))?;
    let partitioning = storage.partitionings.entry(key.partitioning);
    let (_, keys) = partitioning.or_insert((key.lifetime, Vec::new()));
    keys.push(PartitionKey {
        column: key.column,
        transform,
    });
    Ok(())
}
