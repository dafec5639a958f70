//! Expires old snapshots, and removes what only they needed.

use std::collections::HashSet;

use super::cleanup::remove_scheduled;
use super::erase::{erase_empty_partitions, erase_free_pages, erase_table_bounds};
use super::expire::expire;
use super::inventory::Inventory;
use super::{Expiry, RunMode};
use crate::Result;
use crate::catalog::schedule::Scheduled;
use crate::engine::{parallel, start_of_period};
use crate::operations;
use crate::transaction::Context;

const DEFAULT_RETENTION: &str = "7 days";

/// What a vacuum has removed, or would.
#[derive(Default)]
pub struct Vacuumed {
    /// How many snapshots expired.
    pub snapshots: usize,
    /// How many files were deleted. One that was missing does not count.
    pub files: usize,
    /// Their sizes together.
    pub bytes: u64,
}

/// Keeps every moment of the last `retain`, an interval of 7 days by default, readable. It deletes the files that only
/// older snapshots needed, and those that were scheduled for deletion before that. Then it erases what their values have
/// left in statistics, in the names of folders and in a SQLite catalog's free space.
///
/// It fails before it changes anything if the lake's files are not where this attachment would delete.
pub fn vacuum(context: Context<'_>, retain: Option<&str>, mode: RunMode) -> Result<Vacuumed> {
    let began = context.engine.now();
    let cutoff = start_of_period(context.engine, "retain", retain.unwrap_or(DEFAULT_RETENTION))?;
    if mode == RunMode::Apply {
        context.require_home()?;
    }
    let expired = expire(context, &Expiry::ReplacedBefore(cutoff), mode)?;
    let mut vacuumed = Vacuumed {
        snapshots: expired.snapshots.len(),
        ..Vacuumed::default()
    };

    let mut inventory = Inventory::take(context)?;
    if mode == RunMode::DryRun {
        inventory.assume_scheduled(&expired.files);
    }
    let just_scheduled: HashSet<_> = expired.files.iter().map(|file| file.id).collect();
    let is_due = |file: &Scheduled| file.since < cutoff || just_scheduled.contains(&file.id);
    remove_scheduled(context, &inventory, is_due, mode, |paths| {
        let sizes = parallel::map(paths, |path| context.engine.file_size(path))?;
        for size in sizes.into_iter().flatten() {
            vacuumed.files += 1;
            vacuumed.bytes += size;
        }
        Ok(())
    })?;
    if mode == RunMode::DryRun {
        return Ok(vacuumed);
    }

    for directory in &inventory.table_directories {
        erase_empty_partitions(context, directory)?;
    }
    operations::in_new_transaction(context, erase_table_bounds)?;
    // A rebuild holds up the writers, so a routine call that has removed nothing does without.
    let retains_nothing = began <= cutoff;
    if retains_nothing || vacuumed.snapshots > 0 || vacuumed.files > 0 {
        erase_free_pages(context)?;
    }
    Ok(vacuumed)
}
