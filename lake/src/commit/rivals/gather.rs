//! Fetches the facts that requirements ask for. It judges nothing.

use std::collections::BTreeMap;

use super::{CatalogQuestion, Presence, Rivals, StorageFacts, StorageQuestion};
use crate::Result;
use crate::catalog::relations::{self, Wanted};
use crate::catalog::{Connection, inlined, namespace, records, since, snapshots};
use crate::engine::{Engine, parallel};
use crate::spec::{Relation, Snapshot, SnapshotId, Table};
use crate::transaction::Context;

/// Adds the answer to `rivals`. The caller holds the write lock, under which it has read their head.
pub(in crate::commit) fn ask_catalog(
    context: Context<'_>,
    connection: &mut Connection<'_>,
    rivals: &mut Rivals<'_>,
    question: CatalogQuestion,
) -> Result<()> {
    let start = rivals.start;
    let head = rivals.head;
    let facts = &mut rivals.catalog;
    match question {
        CatalogQuestion::Namespace => {
            facts.namespace = Some(namespace::load(connection, &head, context.lake().home.data_path())?);
        }
        CatalogQuestion::Relation(id) => {
            let relation = find_relation(context, connection, rivals, Wanted::Id(id))?;
            rivals.catalog.relations.insert(id, relation);
        }
        CatalogQuestion::HolderOfName(schema, name) => {
            let holder = find_relation(context, connection, rivals, Wanted::Named(schema, &name))?;
            let id = holder.as_ref().map(Relation::id);
            rivals.catalog.holders_of_names.insert((schema, name), id);
        }
        CatalogQuestion::RelationCounts => {
            let mut counts = BTreeMap::new();
            for (schema, _) in relations::names(connection, head.id)? {
                *counts.entry(schema).or_default() += 1;
            }
            facts.relation_counts = Some(counts);
        }
        CatalogQuestion::Restored(uuid) => {
            let is_restored = since::has_table_with_uuid(connection, &start, &uuid)?;
            facts.restored.insert(uuid, is_restored);
        }
        CatalogQuestion::LastInlinedInserts(table) => {
            let mut inserts = BTreeMap::new();
            for name in inlined::registered(connection, table)? {
                let last = since::last_inlined_insert(connection, &name)?;
                inserts.insert(name, last);
            }
            facts.last_inlined_inserts.insert(table, inserts);
        }
        CatalogQuestion::AddedPaths(table) => {
            let paths = read_added_paths(context, connection, &start, &table)?;
            facts.added_paths.insert(table.id, paths);
        }
        CatalogQuestion::CanonicalPaths(paths) => {
            for path in paths {
                let canonical = context.engine.canonical_path(&path)?;
                facts.canonical_paths.insert(path, canonical);
            }
        }
        CatalogQuestion::Tags => facts.tags = Some(records::tags(connection)?),
        CatalogQuestion::Survives(id) => {
            let survives = snapshots::by_id(connection, id)?.is_some();
            facts.survives.insert(id, survives);
        }
        CatalogQuestion::Batches => facts.batches = Some(records::batches(connection)?),
    }
    Ok(())
}

fn find_relation(
    context: Context<'_>,
    connection: &mut Connection<'_>,
    rivals: &mut Rivals<'_>,
    wanted: Wanted<'_>,
) -> Result<Option<Relation>> {
    let namespace = match &mut rivals.catalog.namespace {
        Some(namespace) => namespace,
        unread => unread.insert(namespace::load(
            connection,
            &rivals.head,
            context.lake().home.data_path(),
        )?),
    };
    Ok(relations::load(connection, &rivals.head, namespace, wanted)?.pop())
}

/// A merge moves the row of a file to the list of those to delete, which does not tell their tables.
fn read_added_paths(
    context: Context<'_>,
    connection: &mut Connection<'_>,
    start: &Snapshot,
    table: &Table,
) -> Result<Vec<String>> {
    let mut paths = Vec::new();
    for path in since::paths_of_new_files(connection, start, table.id)? {
        paths.push(path.resolve(&table.directory));
    }
    for path in since::paths_of_new_scheduled_files(connection, start)? {
        paths.push(path.resolve(&context.lake().data_path));
    }
    Ok(paths)
}

/// Adds the answer to `facts`. The caller does not hold the write lock, and `head` is the last that it saw under it.
pub(in crate::commit) fn ask_storage(
    engine: &dyn Engine,
    facts: &mut StorageFacts,
    head: SnapshotId,
    question: StorageQuestion,
) -> Result<()> {
    match question {
        StorageQuestion::Presence(table, paths) => {
            let sizes = parallel::map(&paths, |path| engine.file_size(path))?;
            let presence = Presence {
                as_of: head,
                first_missing: sizes.iter().position(Option::is_none).map(|index| paths[index].clone()),
            };
            facts.presence.insert(table, presence);
        }
    }
    Ok(())
}
