//! Decides which catalog rows the snapshots that stay can do without.

use std::collections::BTreeMap;
use std::mem;

use crate::Result;
use crate::catalog::expiry::{self, EndedFile, ObjectKind};
use crate::catalog::locations::Locations;
use crate::catalog::schedule::{self, Scheduled};
use crate::catalog::{Batch, Connection, spent_tables};
use crate::spec::{FileId, Lifetime, ObjectId, SnapshotId};
use crate::state::home::may_schedule;

/// PostgreSQL holds a lock on each table that a transaction has touched, and has room for only a few thousand.
const TABLES_PER_TRANSACTION: usize = 500;

/// The snapshots that stay, in order.
struct Survivors(Vec<SnapshotId>);

impl Survivors {
    /// Whether one of them shows a row.
    fn need(&self, lifetime: Lifetime) -> bool {
        let first_since = self.0.get(self.0.partition_point(|id| *id < lifetime.begin));
        lifetime.end.is_none() || first_since.is_some_and(|id| lifetime.contains(*id))
    }

    /// Whether one of them has replaced a delete file. Only its predecessor tells which positions a cumulative delete
    /// file added.
    fn need_as_baseline(&self, lifetime: Lifetime) -> bool {
        lifetime.end.is_some_and(|end| self.0.binary_search(&end).is_ok())
    }
}

/// The removals of one expiry.
pub(super) struct Sweep<'a> {
    connection: Connection<'a>,
    survivors: Survivors,
    data_path: &'a str,
    now: i64,
    batch: Batch<'static>,
    /// The files that are to be deleted.
    pub scheduled: Vec<Scheduled>,
    /// The data files that go from tables that stay.
    removed_files: BTreeMap<ObjectId, Vec<FileId>>,
}

impl<'a> Sweep<'a> {
    /// The connection is in the transaction in which the `survivors` were read. They are in order.
    pub fn new(connection: Connection<'a>, survivors: Vec<SnapshotId>, data_path: &'a str, now: i64) -> Self {
        Self {
            connection,
            survivors: Survivors(survivors),
            data_path,
            now,
            batch: Batch::default(),
            scheduled: Vec::new(),
            removed_files: BTreeMap::new(),
        }
    }

    /// Finds what goes with the expired snapshots. It only reads.
    pub fn plan(&mut self, expired: &[SnapshotId]) -> Result<()> {
        let oldest_survivor = self.survivors.0.first().copied();
        expiry::remove_snapshots(&mut self.connection, &mut self.batch, expired, oldest_survivor)?;
        let tables = self.dead_objects(ObjectKind::Table)?;
        let locations = Locations::load(&mut self.connection, self.data_path)?;
        let data_files = self.plan_data_files(&locations, &tables)?;
        self.plan_delete_files(&locations, &tables, &data_files)?;
        expiry::remove_tables(&mut self.connection, &mut self.batch, &tables)?;
        let macros = self.dead_objects(ObjectKind::Macro)?;
        expiry::remove_macros(&self.connection, &mut self.batch, &macros);
        let schemas = self.dead_objects(ObjectKind::Schema)?;
        expiry::remove_schema_options(&self.connection, &mut self.batch, &schemas);
        expiry::remove_invisible_definitions(&self.connection, &mut self.batch);
        Ok(())
    }

    /// The objects that have no row left which a snapshot needs, in order.
    fn dead_objects(&mut self, kind: ObjectKind) -> Result<Vec<ObjectId>> {
        let mut is_needed = BTreeMap::<ObjectId, bool>::new();
        for version in expiry::object_versions(&mut self.connection, kind)? {
            *is_needed.entry(version.id).or_default() |= self.survivors.need(version.lifetime);
        }
        is_needed.retain(|_, is_needed| !*is_needed);
        Ok(is_needed.into_keys().collect())
    }

    /// Returns those that go, in order.
    fn plan_data_files(&mut self, locations: &Locations, dead_tables: &[ObjectId]) -> Result<Vec<FileId>> {
        let mut dead = Vec::new();
        for file in expiry::ended_data_files(&mut self.connection, dead_tables)? {
            let has_table = dead_tables.binary_search(&file.table).is_err();
            if has_table && self.survivors.need(file.lifetime) {
                continue;
            }
            if has_table {
                self.removed_files.entry(file.table).or_default().push(file.id);
            }
            self.schedule(locations, &file);
            dead.push(file.id);
        }
        dead.sort_unstable();
        expiry::remove_data_files(&self.connection, &mut self.batch, &dead);
        Ok(dead)
    }

    fn plan_delete_files(
        &mut self,
        locations: &Locations,
        dead_tables: &[ObjectId],
        dead_data_files: &[FileId],
    ) -> Result<()> {
        let mut dead = Vec::new();
        for file in expiry::ended_delete_files(&mut self.connection, dead_tables)? {
            let has_table = dead_tables.binary_search(&file.table).is_err();
            let has_data_file = dead_data_files.binary_search(&file.data_file).is_err();
            let is_needed = self.survivors.need(file.lifetime) || self.survivors.need_as_baseline(file.lifetime);
            if has_table && has_data_file && is_needed {
                continue;
            }
            self.schedule(locations, &file);
            dead.push(file.id);
        }
        dead.sort_unstable();
        expiry::remove_delete_files(&self.connection, &mut self.batch, &dead);
        Ok(())
    }

    fn schedule(&mut self, locations: &Locations, file: &EndedFile) {
        let path = locations.resolve(file.table, &file.path);
        if !may_schedule(self.data_path, &path, file.was_added) {
            return;
        }
        let scheduled = Scheduled {
            id: file.id,
            path,
            since: self.now,
        };
        schedule::add(&self.connection, &mut self.batch, self.data_path, &scheduled);
        self.scheduled.push(scheduled);
    }

    /// Commits the plan. The connection must hold the write lock.
    ///
    /// The inlined deletions of very many tables go in further transactions. If one of those fails, the expiry stands,
    /// and what is left refers to no file.
    pub fn commit(&mut self) -> Result<()> {
        let removed_files = Vec::from_iter(mem::take(&mut self.removed_files));
        let mut groups = removed_files.chunks(TABLES_PER_TRANSACTION);
        self.commit_with_inlined_deletes(groups.next().unwrap_or_default())?;
        for group in groups {
            self.connection.lock_lake()?;
            self.commit_with_inlined_deletes(group)?;
        }
        // The expiry stands, and the next one tries again.
        spent_tables::drop_unused(&mut self.connection).ok();
        Ok(())
    }

    fn commit_with_inlined_deletes(&mut self, removed_files: &[(ObjectId, Vec<FileId>)]) -> Result<()> {
        let mut batch = mem::take(&mut self.batch);
        for (table, files) in removed_files {
            expiry::remove_inlined_deletes(&mut self.connection, &mut batch, *table, files)?;
        }
        self.connection.commit(batch)
    }
}
