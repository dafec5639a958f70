//! Expires old snapshots, and removes what only they needed.

use std::collections::HashSet;

use super::Expiry;
use super::inventory::Scheduled;
use super::retention::start_of_period;
use crate::format::time;
use crate::transaction::Context;
use crate::{Result, parallel};

const DEFAULT_RETENTION: &str = "7 days";

#[derive(Default)]
pub struct Vacuumed {
    pub snapshots: usize,
    pub files: usize,
    pub bytes: u64,
}

impl Context<'_> {
    /// Keeps every moment of the last `retain`, an interval, readable. Files that were scheduled for deletion before that
    /// go too.
    pub fn vacuum(self, retain: Option<&str>, dry_run: bool) -> Result<Vacuumed> {
        let began = time::now();
        let cutoff = start_of_period(self.host, "retain", retain.unwrap_or(DEFAULT_RETENTION))?;
        if !dry_run {
            self.require_home()?;
        }
        let expired = self.expire(&Expiry::ReplacedBefore(cutoff), dry_run)?;
        let mut inventory = self.inventory()?;
        if dry_run {
            inventory.assume_scheduled(&expired.files);
        }
        let ours: HashSet<_> = expired.files.iter().map(|file| file.id).collect();
        let mut sizes = Vec::new();
        let is_due = |file: &Scheduled| file.since < cutoff || ours.contains(&file.id);
        self.remove_scheduled(&inventory, &is_due, dry_run, &mut |paths| {
            sizes.extend(
                parallel::map(paths, |path| self.host.file_size(path))?
                    .into_iter()
                    .flatten(),
            );
            Ok(())
        })?;
        if !dry_run {
            inventory
                .table_directories
                .iter()
                .try_for_each(|directory| self.erase_empty_partitions(directory))?;
            self.apart(|context| context.erase_table_bounds())?;
            // A rebuild holds up the writers, so a routine call that has removed nothing does without.
            let retains_nothing = began <= cutoff;
            if retains_nothing || !expired.snapshots.is_empty() || !sizes.is_empty() {
                self.erase_free_pages()?;
            }
        }
        Ok(Vacuumed {
            snapshots: expired.snapshots.len(),
            files: sizes.len(),
            bytes: sizes.iter().sum(),
        })
    }
}
