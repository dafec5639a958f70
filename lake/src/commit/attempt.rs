//! One try at a commit: gathers what its plan depends on, and turns the plan into statements.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::Ordering::Relaxed;

use super::plan::{self, Facts};
use super::rivals::RivalLog;
use crate::Result;
use crate::catalog::stats::TableStats;
use crate::catalog::{Batch, Connection, inlined};
use crate::prune::InlinedRun;
use crate::spec::changes::Change;
use crate::spec::{
    ColumnId, DataFile, InlinedTable, ObjectId, Relation, SchemaName, Snapshot, SnapshotId, skipped_stats,
};
use crate::transaction::{Changes, Context, TableChanges};

/// A snapshot that is ready to be sent. Nothing of it carries over to another attempt.
pub struct Attempt {
    /// The newest snapshot before this one.
    pub head: Snapshot,
    pub snapshot: Snapshot,
    pub log: Vec<Change>,
    /// Every write of the commit, with its options, tags and claims.
    pub batch: Batch<'static>,
    /// As the commit leaves them, for the tables whose rows it changes, by their real ids.
    pub stats: BTreeMap<ObjectId, TableStats>,
    /// It also removes statistics of tables that need not be in `stats`.
    pub forgot_stats: bool,
}

impl Attempt {
    /// Prepares the snapshot after `head`, and writes nothing yet.
    ///
    /// The caller holds the write lock, and has checked the changes against the rivals'. `stats` are those at `head`,
    /// for each of [`plan::tables_with_new_stats`]. `may_create_tables` is as the check took it.
    pub fn lay_out(
        context: Context<'_>,
        connection: &mut Connection<'_>,
        changes: &Changes,
        head: Snapshot,
        rivals: &RivalLog,
        stats: impl IntoIterator<Item = (ObjectId, TableStats)>,
        may_create_tables: bool,
    ) -> Result<Self> {
        let start = context.start()?.id;
        let facts = Facts {
            head,
            start,
            now: context.engine.now(),
            dialect: connection.dialect(),
            version: connection.version,
            data_path: &context.lake().data_path,
            may_create_tables,
            stats: stats.into_iter().collect(),
            schema_names: schema_names(context, changes)?,
            inlining: inlining_tables(context, changes)?,
            open_inlined_tables: open_inlined_tables(connection, changes)?,
            with_inlined_deletes: tables_with_inlined_deletes(changes),
            emptied: emptied_tables(context, connection, changes, rivals, start)?,
            unbounded: unbounded_leaves(context, changes)?,
        };
        let plan = plan::plan(changes, facts)?;
        let snapshot = plan.writes.snapshot;
        let log = plan.writes.log.clone();
        let mut batch = Batch::default();
        plan.writes.queue(connection, &mut batch);
        plan.records.queue(connection, &mut batch)?;
        Ok(Self {
            head,
            snapshot,
            log,
            batch,
            stats: plan.stats,
            forgot_stats: plan.forgot_stats,
        })
    }
}

fn schema_names(context: Context<'_>, changes: &Changes) -> Result<BTreeMap<ObjectId, SchemaName>> {
    let mut wanted: BTreeSet<ObjectId> = changes.macros.current().map(|created| created.schema).collect();
    for edit in changes.relations.0.values() {
        let old_name = edit.before.as_ref().map(Relation::name);
        if let Some(relation) = &edit.after
            && old_name != Some(relation.name())
        {
            wanted.insert(relation.schema());
        }
    }
    let mut names = BTreeMap::new();
    for id in wanted {
        let schema = match changes.schemas.0.get(&id).and_then(|edit| edit.after.clone()) {
            Some(created) => created,
            None => context.schema_by_id(id, None)?,
        };
        names.insert(id, schema.name.clone());
    }
    Ok(names)
}

/// A new table gets its inlined table at once, since a first insert that made it would have every reader load the
/// definitions again. Among many new tables, that is cheaper than creating one for each.
fn inlining_tables(context: Context<'_>, changes: &Changes) -> Result<BTreeSet<ObjectId>> {
    const MOST_PREPARED: usize = 50;
    let tables = changes.relations.current().filter_map(Relation::table);
    let (new, altered): (Vec<_>, Vec<_>) = tables.partition(|table| table.id.is_local());
    let prepared = if new.len() <= MOST_PREPARED { &new[..] } else { &[] };
    let mut inlining = BTreeSet::new();
    for table in altered.iter().chain(prepared) {
        let has_inlined_table = !table.storage.inlined_tables.lock().is_empty();
        if has_inlined_table || context.inlining_limit(table)? > 0 {
            inlining.insert(table.id);
        }
    }
    Ok(inlining)
}

fn open_inlined_tables(connection: &mut Connection<'_>, changes: &Changes) -> Result<BTreeMap<ObjectId, InlinedTable>> {
    let with_rows = changes.tables.values().filter(|local| !local.inlined.is_empty());
    // Their types are known by now, so that this sends nothing, unless a rival has changed a table.
    let mut batch = Batch::default();
    for local in with_rows.clone() {
        inlined::query_types(connection, &mut batch, &local.table);
    }
    connection.run(batch)?;
    let mut open = BTreeMap::new();
    for local in with_rows {
        let table = &local.table;
        if let Some(inlined) = table.storage.open_inlined_table(&table.columns)? {
            open.insert(table.id, inlined);
        }
    }
    Ok(open)
}

fn tables_with_inlined_deletes(changes: &Changes) -> BTreeSet<ObjectId> {
    let tables = changes.tables.values().map(|local| &local.table);
    let known = tables.filter(|table| table.storage.has_inlined_deletes.load(Relaxed));
    known.map(|table| table.id).collect()
}

fn unbounded_leaves(context: Context<'_>, changes: &Changes) -> Result<BTreeMap<ObjectId, BTreeSet<ColumnId>>> {
    let options = context.options()?;
    let leaves_of = |local: &TableChanges| (local.table.id, skipped_stats::unbounded_leaves(&options, &local.table));
    Ok(changes.tables.values().map(|local| leaves_of(local)).collect())
}

/// The transaction's view tells only for a table that no rival has changed.
fn emptied_tables(
    context: Context<'_>,
    connection: &mut Connection<'_>,
    changes: &Changes,
    rivals: &RivalLog,
    start: SnapshotId,
) -> Result<BTreeMap<ObjectId, i64>> {
    let mut emptied = BTreeMap::new();
    for local in changes.tables.values() {
        if plan::drops_files(local)
            && rivals.leaves_alone(local.table.id)
            && let Some(view) = context.reader().view_of(&local.table)?
            && !view.files().any(|file| keeps_file(local, file, start))
            && !view.inlined.iter().any(|run| keeps_rows(local, run, start))
        {
            let table = local.table.id;
            emptied.insert(table, inlined::count_stored_rows(connection, table)?);
        }
    }
    Ok(emptied)
}

fn keeps_file(local: &TableChanges, file: &DataFile, start: SnapshotId) -> bool {
    let deletion = local.deletions.get(&file.id.0);
    file.lifetime.contains(start) && !deletion.is_some_and(|deletion| deletion.is_whole)
}

fn keeps_rows(local: &TableChanges, run: &InlinedRun, start: SnapshotId) -> bool {
    let live = run.history().filter(|(_, deleted)| deleted.is_none_or(|at| at > start));
    let deletion = local.deletions.get(&run.rows.key);
    live.count() > deletion.map_or(0, |deletion| deletion.positions.len() as usize)
}
