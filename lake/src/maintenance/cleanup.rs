//! Deletes files: those that were scheduled for it, and those that no commit came to name.

use std::collections::{BTreeSet, HashSet};

use super::custody::{Reach, Verdict};
use super::inventory::{Inventory, Scheduled};
use crate::Result;
use crate::catalog::{Batch, id_list, records};
use crate::format::file_names::is_table_file;
use crate::format::paths::{is_partition_directory, is_remote, parent_of};
use crate::transaction::Context;

const DEFAULT_GRACE: &str = "2 days";
const GRACE_OPTION: &str = "delete_older_than";
const FILES_PER_BATCH: usize = 1000;

#[derive(Clone, Copy, Debug)]
pub enum Cutoff {
    All,
    /// Microseconds since 1970.
    OlderThan(i64),
    /// By the option `delete_older_than`.
    ByOption,
}

impl Context<'_> {
    /// `None` if the user has left it to the default.
    fn chosen_cutoff(self, cutoff: Cutoff) -> Result<Option<i64>> {
        match cutoff {
            Cutoff::All => Ok(Some(i64::MAX)),
            Cutoff::OlderThan(time) => Ok(Some(time)),
            Cutoff::ByOption => self.cutoff_by_option(GRACE_OPTION),
        }
    }

    /// Deletes the scheduled files whose time is up, and returns their paths.
    pub fn cleanup(self, cutoff: Cutoff, dry_run: bool) -> Result<Vec<String>> {
        let cutoff = self
            .chosen_cutoff(cutoff)?
            .map_or_else(|| self.host.time_before_now(DEFAULT_GRACE), Ok)?;
        let mut removed = Vec::new();
        self.remove_scheduled(&self.inventory()?, &|file| file.since < cutoff, dry_run, &mut |paths| {
            removed.extend_from_slice(paths);
            Ok(())
        })?;
        Ok(removed)
    }

    /// Announces files before they go.
    pub(super) fn remove_scheduled(
        self,
        inventory: &Inventory,
        is_due: &dyn Fn(&Scheduled) -> bool,
        dry_run: bool,
        announce: &mut dyn FnMut(&[String]) -> Result<()>,
    ) -> Result<()> {
        let custody = self.custody(dry_run)?;
        let (due, waiting): (Vec<_>, Vec<_>) = inventory.scheduled.iter().partition(|file| is_due(file));
        let needed = inventory.needed.iter().chain(waiting.iter().map(|file| &file.path));
        let verdicts = custody.judge_scheduled(
            &Vec::from_iter(due.iter().map(|file| file.path.as_str())),
            &Vec::from_iter(needed.map(String::as_str)),
        )?;
        let settled: Vec<_> = due
            .into_iter()
            .zip(verdicts)
            .filter(|(_, verdict)| *verdict != Verdict::Wait)
            .collect();
        let mut seen = HashSet::new();
        for (index, files) in settled.chunks(FILES_PER_BATCH).enumerate() {
            self.access().check_interrupt()?;
            self.host
                .report_progress((index * FILES_PER_BATCH) as f64 / settled.len() as f64);
            let doomed = files
                .iter()
                .filter(|(file, verdict)| *verdict == Verdict::Delete && seen.insert(&file.path));
            let paths: Vec<_> = doomed.map(|(file, _)| file.path.clone()).collect();
            announce(&paths)?;
            if !dry_run {
                self.remove_with_folders(&paths)?;
                self.unschedule(files)?;
            }
        }
        Ok(())
    }

    fn unschedule(self, files: &[(&Scheduled, Verdict)]) -> Result<()> {
        let mut connection = self.access().connect()?;
        let p = connection.prefix();
        let ids = id_list(files.iter().map(|(file, _)| file.id));
        let mut batch = Batch::default();
        batch.execute(
            format!("DELETE FROM {p}ducklake_files_scheduled_for_deletion WHERE data_file_id IN ({ids})"),
            Vec::new(),
        );
        // The path of a file can hold values of its rows.
        let deleted = files
            .iter()
            .filter(|(_, verdict)| *verdict == Verdict::Delete)
            .map(|(file, _)| file.id.0);
        records::forget_added_files(&mut connection, &mut batch, "data_file_id", deleted.collect())?;
        connection.write(batch)
    }

    /// Deletes the lake's files that the catalog does not name, and returns their paths.
    pub fn delete_orphans(self, cutoff: Cutoff, dry_run: bool) -> Result<Vec<String>> {
        let custody = self.custody(dry_run)?;
        let (cutoff, reach) = match self.chosen_cutoff(cutoff)? {
            Some(stored) if matches!(cutoff, Cutoff::ByOption) => (stored, Reach::PlainStrays),
            Some(given) => (given, Reach::AllStrays),
            None => (self.host.time_before_now(DEFAULT_GRACE)?, Reach::OwnFiles),
        };
        // The listing comes first, so that a file which is committed meanwhile is in the inventory.
        let mut found = self.host.list_files(&self.lake().data_path)?;
        found.retain(|file| is_table_file(&file.path));
        let listed: Vec<_> = found.iter().map(|file| file.path.as_str()).collect();
        let old: Vec<_> = found
            .iter()
            .filter(|file| file.modified < cutoff)
            .map(|file| file.path.as_str())
            .collect();
        let mut orphans = custody.orphans(&old, &listed, &self.inventory()?, reach)?;
        orphans.sort();
        if dry_run {
            return Ok(orphans);
        }
        for (index, paths) in orphans.chunks(FILES_PER_BATCH).enumerate() {
            self.access().check_interrupt()?;
            self.host
                .report_progress((index * FILES_PER_BATCH) as f64 / orphans.len() as f64);
            self.remove_with_folders(paths)?;
        }
        Ok(orphans)
    }

    /// The name of a partition's folder is a value of its rows, so it goes with the last of them.
    fn remove_with_folders(self, paths: &[String]) -> Result<()> {
        self.host.remove_files(paths)?;
        let data_path = &self.lake().data_path;
        let folders: BTreeSet<_> = paths
            .iter()
            .filter(|path| !is_remote(path))
            .map(|path| parent_of(path))
            .collect();
        for mut folder in folders {
            while folder != data_path && is_partition_directory(folder) && self.host.remove_empty_directory(folder) {
                folder = parent_of(folder);
            }
        }
        Ok(())
    }
}
