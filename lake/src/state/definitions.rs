//! Schemas, tables, views and macros by schema version. Each table is read when it is first named.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use parking_lot::Mutex;

use super::Access;
use crate::Result;
use crate::catalog::namespace::{self, Namespace};
use crate::catalog::relations::{self, Wanted};
use crate::spec::{ObjectId, Relation, Snapshot};

const VERSIONS_KEPT: usize = 4;

/// After this many names were looked up in vain, as those of new tables are, one list of all names answers the rest.
const MISSES_BEFORE_LISTING: usize = 16;

/// The schema versions that were last used.
#[derive(Default)]
pub struct DefinitionCache(Mutex<VecDeque<Arc<Definitions>>>);

impl DefinitionCache {
    /// The definitions of a snapshot's schema version. It fails with `Conflict` if they are not cached, and the catalog
    /// has them no longer.
    pub fn get(&self, access: Access<'_>, snapshot: &Snapshot) -> Result<Arc<Definitions>> {
        if let Some(found) = self.find(snapshot.schema_version) {
            return Ok(found);
        }
        let namespace = namespace::load(&mut access.connect()?, snapshot, access.lake.home.data_path())?;
        let loaded = Definitions::new(snapshot.schema_version, namespace, Relations::default());
        Ok(self.insert(loaded))
    }

    /// Starts a version that our own commit made with what that commit left alone. The log of another writer's commit
    /// would not do, since it does not say which table was renamed.
    ///
    /// The commit must have changed no schema or macro. This only saves reads: nothing relies on its being called.
    pub fn carry_over(&self, from: i64, to: i64, is_changed: impl Fn(ObjectId) -> bool) {
        /// Keeps a commit's cost apart from the number of tables.
        const MOST_CARRIED_OVER: usize = 512;
        let Some(old) = self.find(from) else {
            return;
        };
        let mut carried = Relations::default();
        for (name, relation) in old.relations.lock().by_name.iter().take(MOST_CARRIED_OVER) {
            if let Some(relation @ (Relation::Table(_) | Relation::View(_))) = relation
                && !is_changed(relation.id())
            {
                carried.by_name.insert(name.clone(), Some(relation.clone()));
            }
        }
        self.insert(Definitions::new(to, old.namespace.clone(), carried));
    }

    /// It becomes the last one used.
    fn find(&self, version: i64) -> Option<Arc<Definitions>> {
        let mut versions = self.0.lock();
        let found = take_version(&mut versions, version)?;
        versions.push_front(found.clone());
        Some(found)
    }

    /// Returns those that are kept, which are the earlier if two threads have loaded one version.
    fn insert(&self, loaded: Definitions) -> Arc<Definitions> {
        let mut versions = self.0.lock();
        let kept = take_version(&mut versions, loaded.version).unwrap_or_else(|| Arc::new(loaded));
        versions.push_front(kept.clone());
        versions.truncate(VERSIONS_KEPT);
        kept
    }
}

fn take_version(versions: &mut VecDeque<Arc<Definitions>>, version: i64) -> Option<Arc<Definitions>> {
    let position = versions.iter().position(|known| known.version == version)?;
    versions.remove(position)
}

/// The definitions of one schema version.
///
/// Its methods take any snapshot of that version, and fail with `Conflict` if they have to read and the catalog has the
/// version no longer. Each table or view is one object, however it was found.
pub struct Definitions {
    version: i64,
    pub namespace: Namespace,
    relations: Mutex<Relations>,
    /// The scans of one listing ask for all of them at once.
    loading_all: Mutex<()>,
}

/// A schema, and a name in lower case.
type NameKey = (ObjectId, String);

fn name_key(schema: ObjectId, name: &str) -> NameKey {
    (schema, name.to_ascii_lowercase())
}

/// What has been read of the tables and views.
#[derive(Default)]
struct Relations {
    /// `None` for a name that nothing has.
    by_name: BTreeMap<NameKey, Option<Relation>>,
    /// Once this is known, `by_name` has them all too.
    all: Option<Arc<Vec<Relation>>>,
    /// In the order of their keys.
    names: Option<Arc<Vec<(ObjectId, String)>>>,
    misses: usize,
}

impl Definitions {
    fn new(version: i64, namespace: Namespace, relations: Relations) -> Self {
        Self {
            version,
            namespace,
            relations: Mutex::new(relations),
            loading_all: Mutex::default(),
        }
    }

    /// The table or view that has a name, in any case.
    pub fn relation(
        &self,
        access: Access<'_>,
        snapshot: &Snapshot,
        schema: ObjectId,
        name: &str,
    ) -> Result<Option<Relation>> {
        let key = name_key(schema, name);
        let misses = {
            let known = self.relations.lock();
            if let Some(answer) = known.by_name.get(&key) {
                return Ok(answer.clone());
            }
            if known.all.is_some() {
                return Ok(None);
            }
            known.misses
        };
        if misses >= MISSES_BEFORE_LISTING {
            let names = self.names(access, snapshot)?;
            if names
                .binary_search_by_key(&key, |(schema, name)| name_key(*schema, name))
                .is_err()
            {
                return Ok(None);
            }
        }
        let wanted = Wanted::Named(schema, name);
        let found = relations::load(&mut access.connect()?, snapshot, &self.namespace, wanted)?.pop();
        let mut known = self.relations.lock();
        known.misses += usize::from(found.is_none());
        Ok(known.by_name.entry(key).or_insert(found).clone())
    }

    /// Every table and view, in order of schema and name.
    pub fn all(&self, access: Access<'_>, snapshot: &Snapshot) -> Result<Arc<Vec<Relation>>> {
        let _loading = self.loading_all.lock();
        if let Some(all) = &self.relations.lock().all {
            return Ok(all.clone());
        }
        let mut all = relations::load(&mut access.connect()?, snapshot, &self.namespace, Wanted::All)?;
        all.sort_by_cached_key(|relation| name_key(relation.schema(), relation.name()));
        let mut known = self.relations.lock();
        for relation in &mut all {
            let key = name_key(relation.schema(), relation.name());
            match known.by_name.entry(key).or_default() {
                Some(earlier) => *relation = earlier.clone(),
                unknown => *unknown = Some(relation.clone()),
            }
        }
        let all = Arc::new(all);
        known.all = Some(all.clone());
        Ok(all)
    }

    /// The schema and name of every table and view, which costs far less than their definitions.
    pub fn names(&self, access: Access<'_>, snapshot: &Snapshot) -> Result<Arc<Vec<(ObjectId, String)>>> {
        if let Some(names) = &self.relations.lock().names {
            return Ok(names.clone());
        }
        let mut names = relations::names(&mut access.connect()?, snapshot.id)?;
        names.sort_by_cached_key(|(schema, name)| name_key(*schema, name));
        let names = Arc::new(names);
        self.relations.lock().names = Some(names.clone());
        Ok(names)
    }
}
