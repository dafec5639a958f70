//! Schemas, tables, views and macros by schema version. Each table is read when it is first named.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use parking_lot::Mutex;

use super::Access;
use crate::Result;
use crate::catalog::namespace::{self, Namespace};
use crate::catalog::relations::{self, Wanted};
use crate::spec::{ObjectId, Relation, Snapshot};

const VERSIONS_KEPT: usize = 4;
/// Bounds the names that were looked up in vain, such as those of files which are queried directly.
const NAMES_KEPT: usize = 100_000;
/// Keeps a commit's cost apart from the number of tables.
const MOST_CARRIED_OVER: usize = 512;

/// The definitions of one schema version.
pub struct Definitions {
    version: i64,
    pub namespace: Namespace,
    relations: Mutex<Relations>,
    /// The scans of one listing ask for all of them at once.
    loading_all: Mutex<()>,
}

#[derive(Default)]
struct Relations {
    by_name: HashMap<(ObjectId, String), Option<Relation>>,
    all: Option<Arc<Vec<Relation>>>,
    names: Option<Arc<Vec<(ObjectId, String)>>>,
}

#[derive(Default)]
pub struct DefinitionCache(Mutex<VecDeque<Arc<Definitions>>>);

impl DefinitionCache {
    pub fn get(&self, access: Access<'_>, snapshot: &Snapshot) -> Result<Arc<Definitions>> {
        if let Some(found) = self.touch(snapshot.schema_version, None) {
            return Ok(found);
        }
        let namespace = namespace::load(&mut access.connect()?, snapshot, &access.lake.data_path)?;
        let loaded = Definitions::new(snapshot.schema_version, namespace, Relations::default());
        Ok(self
            .touch(snapshot.schema_version, Some(loaded.clone()))
            .unwrap_or(loaded))
    }

    /// Starts a version that our own commit made with what that commit left alone. The log of another writer's commit
    /// would not do, since it does not say which table was renamed.
    pub fn carry_over(&self, from: i64, to: i64, is_changed: impl Fn(ObjectId) -> bool) {
        let Some(old) = self.touch(from, None) else { return };
        let stands = |relation: &Relation| !matches!(relation, Relation::Damaged(_)) && !is_changed(relation.id());
        let by_name = (old.relations.lock().by_name.iter().take(MOST_CARRIED_OVER))
            .filter(|(_, relation)| relation.as_ref().is_some_and(stands))
            .map(|(name, relation)| (name.clone(), relation.clone()))
            .collect();
        self.touch(
            to,
            Some(Definitions::new(
                to,
                old.namespace.clone(),
                Relations {
                    by_name,
                    ..Relations::default()
                },
            )),
        );
    }

    /// Makes a version the last one used. Of two threads that have loaded it, the first is kept.
    fn touch(&self, version: i64, loaded: Option<Arc<Definitions>>) -> Option<Arc<Definitions>> {
        let mut versions = self.0.lock();
        let position = versions.iter().position(|known| known.version == version);
        let found = position.and_then(|position| versions.remove(position)).or(loaded)?;
        versions.push_front(found.clone());
        versions.truncate(VERSIONS_KEPT);
        Some(found)
    }
}

impl Definitions {
    fn new(version: i64, namespace: Namespace, relations: Relations) -> Arc<Self> {
        Arc::new(Self {
            version,
            namespace,
            relations: Mutex::new(relations),
            loading_all: Mutex::default(),
        })
    }
    pub fn relation(
        &self,
        access: Access<'_>,
        snapshot: &Snapshot,
        schema: ObjectId,
        name: &str,
    ) -> Result<Option<Relation>> {
        let key = (schema, name.to_ascii_lowercase());
        {
            let relations = self.relations.lock();
            if relations.all.is_some() || relations.by_name.contains_key(&key) {
                return Ok(relations.by_name.get(&key).cloned().flatten());
            }
        }
        let found = relations::load(
            &mut access.connect()?,
            snapshot,
            &self.namespace,
            Wanted::Named(schema, name),
        )?
        .pop();
        let mut relations = self.relations.lock();
        if found.is_some() || relations.by_name.len() < NAMES_KEPT {
            return Ok(relations.by_name.entry(key).or_insert(found).clone());
        }
        Ok(found)
    }

    /// In order of schema and name.
    pub fn all(&self, access: Access<'_>, snapshot: &Snapshot) -> Result<Arc<Vec<Relation>>> {
        let _loading = self.loading_all.lock();
        if let Some(all) = &self.relations.lock().all {
            return Ok(all.clone());
        }
        let mut all = relations::load(&mut access.connect()?, snapshot, &self.namespace, Wanted::All)?;
        all.sort_by_cached_key(|relation| (relation.schema(), relation.name().to_ascii_lowercase()));
        let mut relations = self.relations.lock();
        for relation in &mut all {
            let known = relations
                .by_name
                .entry((relation.schema(), relation.name().to_ascii_lowercase()))
                .or_default();
            *relation = known.get_or_insert_with(|| relation.clone()).clone();
        }
        Ok(relations.all.insert(Arc::new(all)).clone())
    }

    /// The schema and name of every table and view, which costs far less than their definitions.
    pub fn names(&self, access: Access<'_>, snapshot: &Snapshot) -> Result<Arc<Vec<(ObjectId, String)>>> {
        if let Some(names) = &self.relations.lock().names {
            return Ok(names.clone());
        }
        let names = Arc::new(relations::names(&mut access.connect()?, snapshot.id)?);
        Ok(self.relations.lock().names.insert(names).clone())
    }
}
