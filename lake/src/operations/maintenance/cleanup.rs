//! Deletes files: those that were scheduled for it, and those that no commit came to name.

use std::collections::{BTreeSet, HashSet};

use super::custody::custody;
use super::custody::{Reach, Verdict};
use super::inventory::inventory;
use super::inventory::{Inventory, Scheduled};
use super::retention::cutoff_by_option;
use crate::Result;
use crate::catalog::{Batch, id_list, records};
use crate::spec::file_names::is_table_file;
use crate::spec::paths::{is_partition_directory, is_remote, parent_of};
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

/// `None` if the user has left it to the default.
fn chosen_cutoff(context: Context<'_>, cutoff: Cutoff) -> Result<Option<i64>> {
    match cutoff {
        Cutoff::All => Ok(Some(i64::MAX)),
        Cutoff::OlderThan(time) => Ok(Some(time)),
        Cutoff::ByOption => cutoff_by_option(context, GRACE_OPTION),
    }
}

/// Deletes the scheduled files whose time is up, and returns their paths.
pub fn cleanup(context: Context<'_>, cutoff: Cutoff, dry_run: bool) -> Result<Vec<String>> {
    let cutoff = chosen_cutoff(context, cutoff)?.map_or_else(|| context.engine.time_before_now(DEFAULT_GRACE), Ok)?;
    let mut removed = Vec::new();
    remove_scheduled(
        context,
        &inventory(context)?,
        &|file| file.since < cutoff,
        dry_run,
        &mut |paths| {
            removed.extend_from_slice(paths);
            Ok(())
        },
    )?;
    Ok(removed)
}

/// Announces files before they go.
pub(super) fn remove_scheduled(
    context: Context<'_>,
    inventory: &Inventory,
    is_due: &dyn Fn(&Scheduled) -> bool,
    dry_run: bool,
    announce: &mut dyn FnMut(&[String]) -> Result<()>,
) -> Result<()> {
    let custody = custody(context, dry_run)?;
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
        context.access().check_interrupt()?;
        context
            .engine
            .report_progress((index * FILES_PER_BATCH) as f64 / settled.len() as f64);
        let doomed = files
            .iter()
            .filter(|(file, verdict)| *verdict == Verdict::Delete && seen.insert(&file.path));
        let paths: Vec<_> = doomed.map(|(file, _)| file.path.clone()).collect();
        announce(&paths)?;
        if !dry_run {
            remove_with_folders(context, &paths)?;
            unschedule(context, files)?;
        }
    }
    Ok(())
}

fn unschedule(context: Context<'_>, files: &[(&Scheduled, Verdict)]) -> Result<()> {
    let mut connection = context.access().connect()?;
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
pub fn delete_orphans(context: Context<'_>, cutoff: Cutoff, dry_run: bool) -> Result<Vec<String>> {
    let custody = custody(context, dry_run)?;
    let (cutoff, reach) = match chosen_cutoff(context, cutoff)? {
        Some(stored) if matches!(cutoff, Cutoff::ByOption) => (stored, Reach::PlainStrays),
        Some(given) => (given, Reach::AllStrays),
        None => (context.engine.time_before_now(DEFAULT_GRACE)?, Reach::OwnFiles),
    };
    // The listing comes first, so that a file which is committed meanwhile is in the inventory.
    let mut found = context.engine.list_files(&context.lake().data_path)?;
    found.retain(|file| is_table_file(&file.path));
    let listed: Vec<_> = found.iter().map(|file| file.path.as_str()).collect();
    let old: Vec<_> = found
        .iter()
        .filter(|file| file.modified < cutoff)
        .map(|file| file.path.as_str())
        .collect();
    let mut orphans = custody.orphans(&old, &listed, &inventory(context)?, reach)?;
    orphans.sort();
    if dry_run {
        return Ok(orphans);
    }
    for (index, paths) in orphans.chunks(FILES_PER_BATCH).enumerate() {
        context.access().check_interrupt()?;
        context
            .engine
            .report_progress((index * FILES_PER_BATCH) as f64 / orphans.len() as f64);
        remove_with_folders(context, paths)?;
    }
    Ok(orphans)
}

/// The name of a partition's folder is a value of its rows, so it goes with the last of them.
fn remove_with_folders(context: Context<'_>, paths: &[String]) -> Result<()> {
    context.engine.remove_files(paths)?;
    let data_path = &context.lake().data_path;
    let folders: BTreeSet<_> = paths
        .iter()
        .filter(|path| !is_remote(path))
        .map(|path| parent_of(path))
        .collect();
    for mut folder in folders {
        while folder != data_path && is_partition_directory(folder) && context.engine.remove_empty_directory(folder) {
            folder = parent_of(folder);
        }
    }
    Ok(())
}
