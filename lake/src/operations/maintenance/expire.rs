//! Removes snapshots, and the catalog rows that only they needed.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::inventory::{Locations, Scheduled};
use super::retention::cutoff_by_option;
use crate::catalog::rows::{CatalogRow, OperationRow};
use crate::catalog::snapshots::{self, SnapshotInfo};
use crate::catalog::{Batch, Connection, among, id_list, inlined, records, spent_tables};
use crate::spec::text::time;
use crate::spec::*;
use crate::state::home::may_schedule;
use crate::transaction::Context;
use crate::{Result, values};

#[derive(Clone, Debug)]
pub enum Expiry {
    Versions(BTreeSet<i64>),
    /// Those that were committed before a time, in microseconds since 1970.
    OlderThan(i64),
    /// Those that were no longer the newest at a time, so that every moment since can still be read.
    ReplacedBefore(i64),
    /// By the option `expire_older_than`, if it is set.
    ByOption,
}

/// The catalog tables whose rows go with their table.
const OF_TABLE: [&str; 13] = [
    "table",
    "column",
    "column_tag",
    "table_stats",
    "table_column_stats",
    "partition_info",
    "partition_column",
    "sort_info",
    "sort_expression",
    "inlined_data_tables",
    "schema_versions",
    "column_mapping",
    "file_variant_stats",
];

/// Statements stay of a size that every database parses quickly.
const IDS_PER_STATEMENT: usize = 5000;

/// PostgreSQL holds a lock on each table that a transaction has touched, and has room for only a few thousand.
const TABLES_PER_TRANSACTION: usize = 500;

impl Expiry {
    /// `successor` is the next snapshot that survives. If others lay between, that only makes `snapshot` seem younger.
    fn takes(&self, snapshot: &Snapshot, successor: &Snapshot) -> bool {
        match self {
            Self::Versions(versions) => versions.contains(&snapshot.id.0),
            Self::OlderThan(cutoff) => snapshot.time < *cutoff,
            Self::ReplacedBefore(cutoff) => snapshot.time.max(successor.time) <= *cutoff,
            Self::ByOption => false,
        }
    }
}

/// The snapshots that stay, in order.
struct Survivors(Vec<SnapshotId>);

impl Survivors {
    fn need(&self, lifetime: Lifetime) -> bool {
        self.0
            .get(self.0.partition_point(|id| *id < lifetime.begin))
            .is_some_and(|id| lifetime.contains(*id))
            || lifetime.end.is_none()
    }
}

struct Sweep<'a, 'c> {
    connection: &'a mut Connection<'c>,
    survivors: Survivors,
    batch: Batch<'static>,
    scheduled: Vec<Scheduled>,
    /// The data files that go from tables that stay.
    removed_files: BTreeMap<ObjectId, Vec<i64>>,
}

#[derive(Default)]
pub struct Expired {
    pub snapshots: Vec<SnapshotInfo>,
    /// The files that only they needed.
    pub(super) files: Vec<Scheduled>,
}

/// Returns the snapshots that go. The newest always stays, and so do those with a tag.
pub fn expire_at_commit(context: Context<'_>, expiry: &Expiry) -> Result<Vec<SnapshotInfo>> {
    context.require_writable()?;
    let mut expired = expire(context, expiry, true)?.snapshots;
    expired.retain(|info| context.schedule_expiry(info.snapshot.id));
    Ok(expired)
}

/// Like [`Self::expire_at_commit`], but at once.
pub fn expire(context: Context<'_>, expiry: &Expiry, dry_run: bool) -> Result<Expired> {
    if let Expiry::ByOption = expiry {
        let cutoff = cutoff_by_option(context, "expire_older_than")?;
        return cutoff.map_or(Ok(Expired::default()), |cutoff| {
            expire(context, &Expiry::ReplacedBefore(cutoff), dry_run)
        });
    }
    let mut connection = context.access().connect()?;
    if dry_run {
        connection.begin_read()?;
    } else {
        context.require_writable()?;
        connection.lock_lake()?;
    }
    let tagged: BTreeSet<_> = context
        .with_own_tags(records::tags(&mut connection)?)
        .values()
        .map(|tag| tag.snapshot)
        .collect();
    let all = snapshots::all(&mut connection)?;
    let due = all
        .windows(2)
        .filter(|pair| expiry.takes(&pair[0].snapshot, &pair[1].snapshot));
    let due: BTreeSet<_> = due
        .map(|pair| pair[0].snapshot.id)
        .filter(|id| !tagged.contains(id))
        .collect();
    let (expired, kept): (Vec<_>, Vec<_>) = all.into_iter().partition(|info| due.contains(&info.snapshot.id));
    if expired.is_empty() {
        return Ok(Expired::default());
    }
    let survivors = Survivors(kept.iter().map(|info| info.snapshot.id).collect());
    let mut sweep = Sweep {
        connection: &mut connection,
        survivors,
        batch: Batch::default(),
        scheduled: Vec::new(),
        removed_files: BTreeMap::new(),
    };
    sweep.remove_snapshots(&expired)?;
    sweep.remove_dead_rows(&context.lake().data_path, context.engine.now())?;
    let Sweep {
        mut batch,
        scheduled,
        removed_files,
        ..
    } = sweep;
    if !dry_run {
        let removed_files = Vec::from_iter(removed_files);
        let mut groups = removed_files.chunks(TABLES_PER_TRANSACTION);
        remove_inlined_deletes(&mut connection, &mut batch, groups.next().unwrap_or_default())?;
        connection.commit(batch)?;
        for group in groups {
            let mut batch = Batch::default();
            connection.lock_lake()?;
            remove_inlined_deletes(&mut connection, &mut batch, group)?;
            connection.commit(batch)?;
        }
        // The expiry stands, and the next one tries again.
        spent_tables::drop_unused(&mut connection).ok();
    }
    Ok(Expired {
        snapshots: expired,
        files: scheduled,
    })
}

fn remove_inlined_deletes(
    connection: &mut Connection<'_>,
    batch: &mut Batch<'_>,
    removed_files: &[(ObjectId, Vec<i64>)],
) -> Result<()> {
    for (table, files) in removed_files {
        let name = inlined::delete_table_name(*table);
        if connection.has_table(&name)? {
            for ids in files.chunks(IDS_PER_STATEMENT).map(id_list) {
                batch.execute(
                    format!("DELETE FROM {} WHERE file_id IN ({ids})", connection.table(&name)),
                    Vec::new(),
                );
            }
        }
    }
    Ok(())
}

impl Sweep<'_, '_> {
    fn remove(&mut self, table: &str, condition: &str) {
        self.batch.execute(
            format!(
                "DELETE FROM {}ducklake_{table} WHERE {condition}",
                self.connection.prefix()
            ),
            Vec::new(),
        );
    }

    fn remove_ids(&mut self, tables: &[&str], column: &str, ids: &[i64]) {
        for ids in ids.chunks(IDS_PER_STATEMENT) {
            let condition = among(column, ids.iter().copied());
            tables.iter().for_each(|table| self.remove(table, &condition));
        }
    }

    fn remove_snapshots(&mut self, expired: &[SnapshotInfo]) -> Result<()> {
        let ids: Vec<_> = expired.iter().map(|info| info.snapshot.id.0).collect();
        self.remove_ids(&["snapshot", "snapshot_changes"], "snapshot_id", &ids);
        if self.connection.has_table(OperationRow::TABLE.name)? {
            let sql = format!(
                "DELETE FROM {} WHERE snapshot_id < $1",
                self.connection.table(OperationRow::TABLE.name)
            );
            self.batch.execute(sql, values![self.survivors.0.first().copied()]);
        }
        Ok(())
    }

    /// The objects of a catalog table that have no row left which a snapshot needs.
    fn dead_objects(&mut self, table: &str) -> Result<Vec<i64>> {
        let sql = format!(
            "SELECT {table}_id, begin_snapshot, end_snapshot FROM {}ducklake_{table}",
            self.connection.prefix()
        );
        let mut needed: HashMap<i64, bool> = HashMap::new();
        for (id, lifetime) in self
            .connection
            .rows(sql, Vec::new(), |row| Ok((row.get()?, row.lifetime()?)))?
        {
            *needed.entry(id).or_default() |= self.survivors.need(lifetime);
        }
        Ok(needed
            .into_iter()
            .filter(|(_, needed)| !needed)
            .map(|(id, _)| id)
            .collect::<BTreeSet<_>>()
            .into_iter()
            .collect())
    }

    fn remove_dead_rows(&mut self, data_path: &str, since: i64) -> Result<()> {
        let p = self.connection.prefix();
        let tables = self.dead_objects("table")?;
        self.remove_dead_files(data_path, since, &tables)?;
        for ids in tables.chunks(IDS_PER_STATEMENT).map(id_list) {
            let sql = format!("SELECT table_name FROM {p}ducklake_inlined_data_tables WHERE table_id IN ({ids})");
            for name in self.connection.rows(sql, Vec::new(), |row| row.get::<String>())? {
                spent_tables::retire(self.connection, &mut self.batch, &name);
            }
            self.remove(
                "name_mapping",
                &format!("mapping_id IN (SELECT mapping_id FROM {p}ducklake_column_mapping WHERE table_id IN ({ids}))"),
            );
            self.remove("metadata", &format!("scope = 'table' AND scope_id IN ({ids})"));
        }
        for table in &tables {
            spent_tables::retire(
                self.connection,
                &mut self.batch,
                &inlined::delete_table_name(ObjectId(*table)),
            );
        }
        self.remove_ids(&OF_TABLE, "table_id", &tables);
        records::forget_added_files(self.connection, &mut self.batch, "table_id", tables)?;
        let macros = self.dead_objects("macro")?;
        self.remove_ids(&["macro", "macro_impl", "macro_parameters"], "macro_id", &macros);
        for ids in self.dead_objects("schema")?.chunks(IDS_PER_STATEMENT).map(id_list) {
            self.remove("metadata", &format!("scope = 'schema' AND scope_id IN ({ids})"));
        }
        // Old columns and partitionings stay with their table, because they describe files and inlined rows.
        for table in ["schema", "table", "view", "tag", "column_tag"] {
            let needed = format!(
                "SELECT 1 FROM {p}ducklake_snapshot WHERE snapshot_id >= begin_snapshot AND snapshot_id < end_snapshot"
            );
            self.remove(table, &format!("end_snapshot IS NOT NULL AND NOT EXISTS ({needed})"));
        }
        Ok(())
    }

    fn remove_dead_files(&mut self, data_path: &str, since: i64, dead_tables: &[i64]) -> Result<()> {
        let p = self.connection.prefix();
        let locations = Locations::load(self.connection, data_path)?;
        let now = time::to_text(since);
        // The files of a dropped table are ended with it, but one that was written beside the drop may not be.
        let candidates = format!("end_snapshot IS NOT NULL OR table_id IN ({})", id_list(dead_tables));
        let mut dead_data_files: BTreeSet<i64> = BTreeSet::new();
        for (kind, mapping, owner) in [
            ("data", "mapping_id", String::new()),
            (
                "delete",
                "NULL",
                format!(
                    "OR data_file_id IN (SELECT data_file_id FROM {p}ducklake_data_file WHERE end_snapshot IS NOT NULL)"
                ),
            ),
        ] {
            let sql = format!(
                "SELECT {kind}_file_id, data_file_id, table_id, begin_snapshot, end_snapshot, path, path_is_relative,
                        {mapping} IS NOT NULL FROM {p}ducklake_{kind}_file WHERE {candidates} {owner}"
            );
            let files = self.connection.rows(sql, Vec::new(), |row| {
                Ok((
                    row.get::<i64>()?,
                    row.get::<i64>()?,
                    row.get::<ObjectId>()?,
                    row.lifetime()?,
                    row.path()?,
                    row.get()?,
                ))
            })?;
            let mut dead = BTreeSet::new();
            for (id, data_file, table, lifetime, path, was_added) in files {
                // Only its predecessor tells which positions a cumulative delete file added.
                let is_baseline = kind == "delete"
                    && lifetime
                        .end
                        .is_some_and(|end| self.survivors.0.binary_search(&end).is_ok());
                let has_lost_table = dead_tables.binary_search(&table.0).is_ok();
                let is_needed = self.survivors.need(lifetime) || is_baseline;
                if is_needed && !dead_data_files.contains(&data_file) && !has_lost_table {
                    continue;
                }
                dead.insert(id);
                if kind == "data" && !has_lost_table {
                    self.removed_files.entry(table).or_default().push(id);
                }
                let full_path = locations.resolve(table, &path);
                if may_schedule(data_path, &full_path, was_added) {
                    let path = StoredPath::under(data_path, &full_path);
                    self.scheduled.push(Scheduled {
                        id: FileId(id),
                        path: full_path,
                        since,
                    });
                    self.batch.insert(
                        "ducklake_files_scheduled_for_deletion",
                        values![id, &*path.text, path.is_relative, &now],
                    );
                }
            }
            let ids = Vec::from_iter(dead.iter().copied());
            if kind == "data" {
                self.remove_ids(
                    &[
                        "data_file",
                        "file_column_stats",
                        "file_variant_stats",
                        "file_partition_value",
                    ],
                    "data_file_id",
                    &ids,
                );
                dead_data_files = dead;
            } else {
                self.remove_ids(&["delete_file"], "delete_file_id", &ids);
            }
        }
        Ok(())
    }
}
