//! Expires old snapshots, and removes what only they needed.

use std::collections::HashSet;

use super::Expiry;
use super::cleanup::remove_scheduled;
use super::erase::erase_empty_partitions;
use super::erase::erase_free_pages;
use super::erase::erase_table_bounds;
use super::expire::expire;
use super::inventory::Scheduled;
use super::inventory::inventory;
use crate::Result;
use crate::engine::{parallel, start_of_period};
use crate::operations;
use crate::transaction::Context;

const DEFAULT_RETENTION: &str = "7 days";

#[derive(Default)]
pub struct Vacuumed {
    pub snapshots: usize,
    pub files: usize,
    pub bytes: u64,
}

/// Keeps every moment of the last `retain`, an interval, readable. Files that were scheduled for deletion before that
/// go too.
pub fn vacuum(context: Context<'_>, retain: Option<&str>, dry_run: bool) -> Result<Vacuumed> {
    let began = context.engine.now();
    let cutoff = start_of_period(context.engine, "retain", retain.unwrap_or(DEFAULT_RETENTION))?;
    if !dry_run {
        context.require_home()?;
    }
    let expired = expire(context, &Expiry::ReplacedBefore(cutoff), dry_run)?;
    let mut inventory = inventory(context)?;
    if dry_run {
        inventory.assume_scheduled(&expired.files);
    }
    let ours: HashSet<_> = expired.files.iter().map(|file| file.id).collect();
    let mut sizes = Vec::new();
    let is_due = |file: &Scheduled| file.since < cutoff || ours.contains(&file.id);
    remove_scheduled(context, &inventory, &is_due, dry_run, &mut |paths| {
        sizes.extend(
            parallel::map(paths, |path| context.engine.file_size(path))?
                .into_iter()
                .flatten(),
        );
        Ok(())
    })?;
    if !dry_run {
        inventory
            .table_directories
            .iter()
            .try_for_each(|directory| erase_empty_partitions(context, directory))?;
        operations::in_new_transaction(context, |context| erase_table_bounds(context))?;
        // A rebuild holds up the writers, so a routine call that has removed nothing does without.
        let retains_nothing = began <= cutoff;
        if retains_nothing || !expired.snapshots.is_empty() || !sizes.is_empty() {
            erase_free_pages(context)?;
        }
    }
    Ok(Vacuumed {
        snapshots: expired.snapshots.len(),
        files: sizes.len(),
        bytes: sizes.iter().sum(),
    })
}
