//! Expires old snapshots and deletes the files that only they needed.

use std::collections::HashSet;

use super::Expiry;
use crate::transaction::Context;
use crate::{Result, parallel};

pub const DEFAULT_RETENTION: &str = "7 days";

#[derive(Default)]
pub struct Vacuumed {
    pub snapshots: usize,
    pub files: usize,
    pub bytes: u64,
}

impl Context<'_> {
    /// Files that were scheduled for deletion before go too, once that is as long ago as the cutoff.
    pub fn vacuum(self, cutoff: i64, dry_run: bool) -> Result<Vacuumed> {
        let expired = self.expire(&Expiry::OlderThan(cutoff), dry_run)?;
        let mut inventory = self.inventory()?;
        if dry_run {
            inventory.assume_scheduled(&expired.files);
        }
        let ours: HashSet<_> = expired.files.iter().map(|file| file.id).collect();
        let mut sizes = Vec::new();
        let is_due = |file: &super::cleanup::Scheduled| file.since < cutoff || ours.contains(&file.id);
        self.remove_scheduled(inventory, &is_due, dry_run, &mut |paths| {
            sizes.extend(parallel::map(paths, |path| self.host.file_size(path))?.into_iter().flatten());
            Ok(())
        })?;
        Ok(Vacuumed { snapshots: expired.snapshots.len(), files: sizes.len(), bytes: sizes.iter().sum() })
    }
}
