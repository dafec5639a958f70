//! What other commits have done since a transaction's start, as plain data.
//!
//! The log comes with the write lock. Everything else is fetched only when a requirement cannot be judged without it:
//! an accessor that lacks a fact returns the [`Question`] that gets it.

mod gather;
mod log;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

pub(super) use gather::{ask_catalog, ask_storage};
pub(super) use log::{LOG_INCOMPLETE, Logged, RivalLog};

use crate::catalog::namespace::Namespace;
use crate::catalog::records::{Batches, Tag};
use crate::spec::{ObjectId, Relation, Snapshot, SnapshotId, Table};

/// The commits in `(start, head]`.
#[derive(Debug)]
pub(super) struct Rivals<'a> {
    pub start: Snapshot,
    pub head: Snapshot,
    pub log: RivalLog,
    pub catalog: CatalogFacts,
    pub storage: &'a StorageFacts,
}

impl Rivals<'_> {
    /// Whether any schema, macro, table or view may differ from the start.
    pub fn may_have_changed_definitions(&self) -> bool {
        self.head.schema_version != self.start.schema_version
    }
}

/// A fact that is missing.
#[derive(Debug)]
pub(super) enum Question {
    /// To be asked under the write lock.
    Catalog(CatalogQuestion),
    /// To be asked without it.
    Storage(StorageQuestion),
}

/// Each is named after the field of [`CatalogFacts`] that takes its answer.
#[derive(Debug)]
pub(super) enum CatalogQuestion {
    Namespace,
    Relation(ObjectId),
    HolderOfName(ObjectId, String),
    RelationCounts,
    Restored(String),
    LastInlinedInserts(ObjectId),
    AddedPaths(Arc<Table>),
    CanonicalPaths(BTreeSet<String>),
    Tags,
    Survives(SnapshotId),
    Batches,
}

/// Each is named after the field of [`StorageFacts`] that takes its answer.
#[derive(Debug)]
pub(super) enum StorageQuestion {
    Presence(ObjectId, Vec<String>),
}

/// What has been read of the catalog at the head. It holds only while the write lock is held.
#[derive(Debug, Default)]
pub(super) struct CatalogFacts {
    pub namespace: Option<Namespace>,
    /// `None` for one that is dropped.
    pub relations: BTreeMap<ObjectId, Option<Relation>>,
    /// The table or view that has a name in a schema.
    pub holders_of_names: BTreeMap<(ObjectId, String), Option<ObjectId>>,
    /// How many tables and views each schema has.
    pub relation_counts: Option<BTreeMap<ObjectId, usize>>,
    /// Whether a rival has created a table with a UUID.
    pub restored: BTreeMap<String, bool>,
    /// For each of a table's inlined tables, the snapshot of its newest row.
    pub last_inlined_inserts: BTreeMap<ObjectId, BTreeMap<String, Option<SnapshotId>>>,
    /// For each table, the full paths of the files that rivals may have added to it.
    pub added_paths: BTreeMap<ObjectId, Vec<String>>,
    /// Local paths with their links resolved, which opens no file. Each rival can bring new ones, so a commit that let
    /// go of the lock for them would starve.
    pub canonical_paths: BTreeMap<String, String>,
    pub tags: Option<BTreeMap<String, Tag>>,
    pub survives: BTreeMap<SnapshotId, bool>,
    pub batches: Option<Batches>,
}

/// What has been learnt from files. It is kept from one attempt to the next.
#[derive(Debug, Default)]
pub(super) struct StorageFacts {
    /// For each table, of the existing files that the transaction adds to it.
    pub presence: BTreeMap<ObjectId, Presence>,
}

/// Whether some files were all there.
#[derive(Debug)]
pub(super) struct Presence {
    /// The head that was read before the files were looked for.
    pub as_of: SnapshotId,
    pub first_missing: Option<String>,
}

fn known<T>(fact: Option<T>, question: impl FnOnce() -> CatalogQuestion) -> Result<T, Question> {
    fact.ok_or_else(|| Question::Catalog(question()))
}

impl CatalogFacts {
    pub fn namespace(&self) -> Result<&Namespace, Question> {
        known(self.namespace.as_ref(), || CatalogQuestion::Namespace)
    }

    pub fn relation(&self, id: ObjectId) -> Result<Option<&Relation>, Question> {
        let fact = self.relations.get(&id).map(Option::as_ref);
        known(fact, || CatalogQuestion::Relation(id))
    }

    pub fn holder_of_name(&self, schema: ObjectId, name: &str) -> Result<Option<ObjectId>, Question> {
        let fact = self.holders_of_names.get(&(schema, name.to_owned())).copied();
        known(fact, || CatalogQuestion::HolderOfName(schema, name.to_owned()))
    }

    pub fn relation_count(&self, schema: ObjectId) -> Result<usize, Question> {
        let counts = known(self.relation_counts.as_ref(), || CatalogQuestion::RelationCounts)?;
        Ok(counts.get(&schema).copied().unwrap_or(0))
    }

    pub fn is_restored(&self, uuid: &str) -> Result<bool, Question> {
        let fact = self.restored.get(uuid).copied();
        known(fact, || CatalogQuestion::Restored(uuid.to_owned()))
    }

    pub fn last_inlined_inserts(&self, table: ObjectId) -> Result<&BTreeMap<String, Option<SnapshotId>>, Question> {
        let fact = self.last_inlined_inserts.get(&table);
        known(fact, || CatalogQuestion::LastInlinedInserts(table))
    }

    pub fn added_paths(&self, table: &Arc<Table>) -> Result<&Vec<String>, Question> {
        let fact = self.added_paths.get(&table.id);
        known(fact, || CatalogQuestion::AddedPaths(table.clone()))
    }

    pub fn tags(&self) -> Result<&BTreeMap<String, Tag>, Question> {
        known(self.tags.as_ref(), || CatalogQuestion::Tags)
    }

    pub fn survives(&self, snapshot: SnapshotId) -> Result<bool, Question> {
        let fact = self.survives.get(&snapshot).copied();
        known(fact, || CatalogQuestion::Survives(snapshot))
    }

    pub fn batches(&self) -> Result<&Batches, Question> {
        known(self.batches.as_ref(), || CatalogQuestion::Batches)
    }
}
