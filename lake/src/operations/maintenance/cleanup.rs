//! Deletes files: those that were scheduled for it, and those that no commit came to name.

use std::collections::{BTreeSet, HashSet};

use super::RunMode;
use super::custody::{Custody, Reach, Verdict};
use super::inventory::Inventory;
use super::retention::cutoff_by_option;
use super::turn::outwait_turns;
use crate::Result;
use crate::catalog::schedule::{self, Scheduled};
use crate::catalog::{Batch, records};
use crate::spec::file_names::is_table_file;
use crate::spec::paths::{is_partition_directory, is_remote, parent_of};
use crate::transaction::Context;

const DEFAULT_GRACE: &str = "2 days";
const GRACE_OPTION: &str = "delete_older_than";
const FILES_PER_BATCH: usize = 1000;

/// How old a file must be to go. A scheduled file's age counts from its scheduling, an orphan's from its last write.
#[derive(Clone, Copy, Debug)]
pub enum Cutoff {
    /// Any age will do.
    All,
    /// From before a time, in microseconds since 1970.
    OlderThan(i64),
    /// By the option `delete_older_than`, or else two days.
    ByOption,
}

impl Cutoff {
    /// The time before which files go, and how far the user's choice of it lets a search for orphans reach.
    fn resolve(self, context: Context<'_>) -> Result<(i64, Reach)> {
        Ok(match self {
            Self::All => (i64::MAX, Reach::AllStrays),
            Self::OlderThan(time) => (time, Reach::AllStrays),
            Self::ByOption => match cutoff_by_option(context, GRACE_OPTION)? {
                Some(time) => (time, Reach::PlainStrays),
                None => (context.engine.time_before_now(DEFAULT_GRACE)?, Reach::OwnFiles),
            },
        })
    }
}

/// Deletes the scheduled files whose time is up, and returns their paths. One that another catalog may need stays, with
/// a warning. After a failure, a second call goes on where this one stopped.
pub fn cleanup(context: Context<'_>, cutoff: Cutoff, mode: RunMode) -> Result<Vec<String>> {
    let (cutoff, _) = cutoff.resolve(context)?;
    let inventory = Inventory::take(context)?;
    let mut removed = Vec::new();
    let collect = |paths: &[String]| {
        removed.extend_from_slice(paths);
        Ok(())
    };
    remove_scheduled(context, &inventory, |file| file.since < cutoff, mode, collect)?;
    Ok(removed)
}

/// Whether the grace period of a scheduled file is over. Unlike a cleanup, it does not list the lake's files.
pub(super) fn has_due_files(context: Context<'_>) -> Result<bool> {
    let (cutoff, _) = Cutoff::ByOption.resolve(context)?;
    Ok(schedule::oldest(&mut context.access().connect()?)?.is_some_and(|since| since < cutoff))
}

/// A scheduled file that leaves the schedule.
struct Leaving<'a> {
    file: &'a Scheduled,
    /// Otherwise it is only forgotten.
    is_deleted: bool,
}

/// Deletes those of the due files that are the lake's to delete. Each path is announced once, before it goes.
pub(super) fn remove_scheduled(
    context: Context<'_>,
    inventory: &Inventory,
    is_due: impl Fn(&Scheduled) -> bool,
    mode: RunMode,
    mut announce: impl FnMut(&[String]) -> Result<()>,
) -> Result<()> {
    let leaving = judge_schedule(&Custody::take(context, mode)?, inventory, is_due)?;
    let mut seen = HashSet::new();
    for (index, files) in leaving.chunks(FILES_PER_BATCH).enumerate() {
        begin_batch(context, index, leaving.len())?;
        let mut paths = Vec::new();
        for Leaving { file, is_deleted } in files {
            if *is_deleted && seen.insert(&file.path) {
                paths.push(file.path.clone());
            }
        }
        announce(&paths)?;
        if mode == RunMode::Apply {
            remove_with_folders(context, &paths)?;
            unschedule(context, files)?;
        }
    }
    Ok(())
}

fn judge_schedule<'a>(
    custody: &Custody<'_>,
    inventory: &'a Inventory,
    is_due: impl Fn(&Scheduled) -> bool,
) -> Result<Vec<Leaving<'a>>> {
    let (due, waiting): (Vec<_>, Vec<_>) = inventory.scheduled.iter().partition(|file| is_due(file));
    let due_paths: Vec<&str> = due.iter().map(|file| file.path.as_str()).collect();
    let mut needed: Vec<&str> = inventory.needed.iter().map(String::as_str).collect();
    needed.extend(waiting.iter().map(|file| file.path.as_str()));
    let verdicts = custody.judge_scheduled(&due_paths, &needed)?;
    let mut leaving = Vec::new();
    for (file, verdict) in due.into_iter().zip(verdicts) {
        if verdict != Verdict::Wait {
            let is_deleted = verdict == Verdict::Delete;
            leaving.push(Leaving { file, is_deleted });
        }
    }
    Ok(leaving)
}

fn unschedule(context: Context<'_>, files: &[Leaving<'_>]) -> Result<()> {
    let mut connection = context.access().connect()?;
    let mut batch = Batch::default();
    schedule::remove(&connection, &mut batch, files.iter().map(|leaving| leaving.file.id));
    // The path of a file can hold values of its rows.
    let deleted = files.iter().filter(|leaving| leaving.is_deleted);
    let deleted: Vec<_> = deleted.map(|leaving| leaving.file.id).collect();
    records::forget_added_files(&mut connection, &mut batch, &deleted)?;
    connection.write(batch)
}

/// Deletes the lake's files that neither the catalog nor an open transaction of this attachment names, and returns
/// their paths in order. Only the cutoff protects what other attachments have not committed yet.
pub fn delete_orphans(context: Context<'_>, cutoff: Cutoff, mode: RunMode) -> Result<Vec<String>> {
    let custody = Custody::take(context, mode)?;
    let (cutoff, reach) = cutoff.resolve(context)?;
    // The listing comes first, so that a file which is committed meanwhile is in the inventory.
    let mut found = context.engine.list_files(&context.lake().data_path)?;
    let cutoff = outwait_automatic_maintenance(context, cutoff, mode)?;
    let inventory = Inventory::take(context)?;
    found.retain(|file| is_table_file(&file.path));
    let listed: Vec<_> = found.iter().map(|file| file.path.as_str()).collect();
    let old = found.iter().filter(|file| file.modified < cutoff);
    let old: Vec<_> = old.map(|file| file.path.as_str()).collect();
    let mut orphans = custody.orphans(&old, &listed, &inventory, reach)?;
    orphans.sort();
    if mode == RunMode::DryRun {
        return Ok(orphans);
    }
    for (index, paths) in orphans.chunks(FILES_PER_BATCH).enumerate() {
        begin_batch(context, index, orphans.len())?;
        remove_with_folders(context, paths)?;
    }
    Ok(orphans)
}

/// A lake that its users take for idle may have a round under way, whose files no commit names yet. Returns a cutoff that
/// spares those, if they are still not committed after a while.
fn outwait_automatic_maintenance(context: Context<'_>, cutoff: i64, mode: RunMode) -> Result<i64> {
    // In microseconds. The clock of the files may be another machine's.
    const MARGIN: i64 = 3_600_000_000;
    if cutoff <= context.engine.now() - MARGIN {
        return Ok(cutoff);
    }
    Ok(outwait_turns(context.access(), mode)?.map_or(cutoff, |began_at| began_at - MARGIN))
}

/// Between batches, the user sees progress and may interrupt.
fn begin_batch(context: Context<'_>, index: usize, all_files: usize) -> Result<()> {
    context.access().check_interrupt()?;
    let done = index * FILES_PER_BATCH;
    context.engine.report_progress(done as f64 / all_files as f64);
    Ok(())
}

/// The name of a partition's folder is a value of its rows, so it goes with the last of them.
fn remove_with_folders(context: Context<'_>, paths: &[String]) -> Result<()> {
    context.engine.remove_files(paths)?;
    let data_path = &context.lake().data_path;
    let local_paths = paths.iter().filter(|path| !is_remote(path));
    let folders: BTreeSet<_> = local_paths.map(|path| parent_of(path)).collect();
    for mut folder in folders {
        while folder != data_path && is_partition_directory(folder) && context.engine.remove_empty_directory(folder) {
            folder = parent_of(folder);
        }
    }
    Ok(())
}
