//! Deletes files: those that were scheduled for it, and those that the catalog has never heard of.

use std::collections::{HashMap, HashSet};

use crate::Result;
use crate::catalog::{Batch, Connection, id_list};
use crate::format::paths::file_name;
use crate::model::{FileId, ObjectId, StoredPath};
use crate::transaction::Context;

const DEFAULT_GRACE: &str = "2 days";
const FILES_PER_BATCH: usize = 1000;

#[derive(Clone, Copy, Debug)]
pub enum Cutoff {
    All,
    /// Microseconds since 1970.
    OlderThan(i64),
    /// By the option `delete_older_than`.
    ByOption,
}

/// The directory of every table that has a row, visible or not.
pub(crate) struct Locations {
    data_path: String,
    /// Each directory, with the table's last name.
    tables: HashMap<ObjectId, (String, String)>,
}

impl Locations {
    pub fn load(connection: &mut Connection<'_>, data_path: &str) -> Result<Self> {
        let p = connection.prefix();
        let sql = format!(
            "SELECT table_id, s.path, s.path_is_relative, t.path, t.path_is_relative, schema_name || '.' || table_name
             FROM {p}ducklake_table t LEFT JOIN {p}ducklake_schema s ON s.schema_id = t.schema_id ORDER BY t.begin_snapshot"
        );
        let tables = connection.rows(sql, Vec::new(), |row| {
            let (table, schema_directory) = (row.get()?, row.path()?.resolve(data_path));
            Ok((table, (row.path()?.resolve(&schema_directory), row.get().unwrap_or_default())))
        })?;
        Ok(Self { data_path: data_path.to_owned(), tables: tables.into_iter().collect() })
    }

    pub fn resolve(&self, table: ObjectId, path: &StoredPath) -> String {
        path.resolve(self.tables.get(&table).map_or(&self.data_path, |(directory, _)| directory))
    }

    pub fn name(&self, table: ObjectId) -> &str {
        self.tables.get(&table).map_or("?", |(_, name)| name)
    }
}

#[derive(Clone)]
pub struct Scheduled {
    pub id: FileId,
    pub path: String,
    pub since: i64,
}

/// Every file that an open transaction or one state of the catalog names.
pub(super) struct Inventory {
    registered: Vec<String>,
    scheduled: Vec<Scheduled>,
}

impl Inventory {
    /// Each file loses one of the rows that name it.
    pub fn assume_scheduled(&mut self, files: &[Scheduled]) {
        let mut rows: HashMap<&str, usize> = HashMap::new();
        files.iter().for_each(|file| *rows.entry(&file.path).or_default() += 1);
        self.registered
            .retain(|path| rows.get_mut(path.as_str()).filter(|left| **left > 0).map(|left| *left -= 1).is_none());
        self.scheduled.extend_from_slice(files);
    }
}

impl Context<'_> {
    fn cutoff_time(self, cutoff: Cutoff) -> Result<i64> {
        match cutoff {
            Cutoff::All => Ok(i64::MAX),
            Cutoff::OlderThan(time) => Ok(time),
            Cutoff::ByOption => self.host.time_before_now(
                self.options()?.global("delete_older_than").filter(|age| !age.is_empty()).unwrap_or(DEFAULT_GRACE),
            ),
        }
    }

    pub(super) fn inventory(self) -> Result<Inventory> {
        // Open transactions come first, so that a file which one commits meanwhile is among the rows.
        let (data_path, open) = (&self.lake().data_path, self.lake().pending_paths());
        let mut connection = self.access().connect()?;
        let p = connection.prefix();
        connection.begin_read()?;
        let locations = Locations::load(&mut connection, data_path)?;
        let files = |kind| format!("SELECT table_id, path, path_is_relative FROM {p}ducklake_{kind}_file");
        let registered =
            connection.rows(format!("{} UNION ALL {}", files("data"), files("delete")), Vec::new(), |row| {
                Ok(locations.resolve(row.get()?, &row.path()?))
            })?;
        let sql = format!(
            "SELECT data_file_id, path, path_is_relative, schedule_start FROM {p}ducklake_files_scheduled_for_deletion"
        );
        let scheduled = connection.rows(sql, Vec::new(), |row| {
            Ok(Scheduled { id: row.get()?, path: row.path()?.resolve(data_path), since: row.time()? })
        })?;
        Ok(Inventory { registered: [registered, open].concat(), scheduled })
    }

    /// Tells whether a candidate is one of the `named` files under any spelling of its path.
    fn matcher<'p>(
        self,
        named: impl Iterator<Item = &'p str>,
        candidates: impl Iterator<Item = &'p str>,
    ) -> Result<impl Fn(&str) -> Result<bool>> {
        let candidates: HashSet<_> = candidates.map(file_name).collect();
        // The lake's own names are unique, so only a namesake or a user's link can be the same file.
        let may_be_candidate =
            |path: &&str| candidates.contains(file_name(path)) || !file_name(path).starts_with("ducklake-");
        let canonical = named
            .filter(may_be_candidate)
            .map(|path| self.host.canonical_path(path))
            .collect::<Result<HashSet<_>>>()?;
        Ok(move |path: &str| Ok(!canonical.is_empty() && canonical.contains(&self.host.canonical_path(path)?)))
    }

    /// Returns the paths that go.
    pub fn cleanup(self, cutoff: Cutoff, dry_run: bool) -> Result<Vec<String>> {
        if !dry_run {
            self.require_writable()?;
        }
        let (cutoff, mut removed) = (self.cutoff_time(cutoff)?, Vec::new());
        self.remove_scheduled(self.inventory()?, &|file| file.since < cutoff, dry_run, &mut |paths| {
            removed.extend_from_slice(paths);
            Ok(())
        })?;
        Ok(removed)
    }

    /// Announces files before they go. One that another row still names only loses its place in the schedule.
    pub(super) fn remove_scheduled(
        self,
        Inventory { registered, scheduled }: Inventory,
        is_due: &dyn Fn(&Scheduled) -> bool,
        dry_run: bool,
        announce: &mut dyn FnMut(&[String]) -> Result<()>,
    ) -> Result<()> {
        let (due, waiting): (Vec<_>, Vec<_>) = scheduled.into_iter().partition(is_due);
        let named = registered
            .iter()
            .chain(waiting.iter().map(|file| &file.path))
            .chain(&self.lake().attached_with.catalog_file);
        let is_named = self.matcher(named.map(String::as_str), due.iter().map(|file| file.path.as_str()))?;
        let mut seen = HashSet::new();
        for (index, files) in due.chunks(FILES_PER_BATCH).enumerate() {
            self.access().check_interrupt()?;
            self.host.report_progress((index * FILES_PER_BATCH) as f64 / due.len() as f64);
            let mut removed = Vec::new();
            for file in files {
                if !is_named(&file.path)? && seen.insert(&file.path) {
                    removed.push(file.path.clone());
                }
            }
            announce(&removed)?;
            if !dry_run {
                self.host.remove_files(&removed)?;
                let mut connection = self.access().connect()?;
                let mut batch = Batch::default();
                let ids = id_list(files.iter().map(|file| file.id));
                batch.execute(
                    format!(
                        "DELETE FROM {}ducklake_files_scheduled_for_deletion WHERE data_file_id IN ({ids})",
                        connection.prefix()
                    ),
                    Vec::new(),
                );
                connection.write(batch)?;
            }
        }
        Ok(())
    }

    /// Returns the paths that go.
    pub fn delete_orphans(self, cutoff: Cutoff, dry_run: bool) -> Result<Vec<String>> {
        if !dry_run {
            self.require_writable()?;
        }
        let cutoff = self.cutoff_time(cutoff)?;
        // The listing comes first, so that a file which is committed meanwhile is in the inventory.
        let mut found = self.host.list_files(&self.lake().data_path)?;
        let is_lake_file = |path: &str| {
            path.ends_with(".parquet") || (path.ends_with("-delete.puffin") && file_name(path).starts_with("ducklake-"))
        };
        found.retain(|file| file.modified < cutoff && is_lake_file(&file.path));
        let Inventory { registered, scheduled } = self.inventory()?;
        let named = || {
            registered
                .iter()
                .chain(scheduled.iter().map(|file| &file.path))
                .chain(&self.lake().attached_with.catalog_file)
                .map(String::as_str)
        };
        let as_spelt: HashSet<&str> = named().collect();
        found.retain(|file| !as_spelt.contains(file.path.as_str()));
        let is_named = self.matcher(named(), found.iter().map(|file| file.path.as_str()))?;
        let mut orphans = Vec::new();
        for file in &found {
            if !is_named(&file.path)? {
                orphans.push(file.path.clone());
            }
        }
        orphans.sort();
        for (index, paths) in orphans.chunks(FILES_PER_BATCH).enumerate().filter(|_| !dry_run) {
            self.access().check_interrupt()?;
            self.host.report_progress((index * FILES_PER_BATCH) as f64 / orphans.len() as f64);
            self.host.remove_files(paths)?;
        }
        Ok(orphans)
    }
}
