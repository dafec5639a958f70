//! Checks that each file in the catalog is there, once and of its recorded size.

use std::collections::HashSet;

use super::findings::{Fault, FileProblem, Findings, REPAIR_CATALOG, RESTORE_FILE, describe_file};
use crate::catalog::locations::{self, Locations, RegisteredFile};
use crate::catalog::schedule;
use crate::engine::{decode_key, parallel};
use crate::state::Access;
use crate::{ErrorKind, Result};

const RESTORE_OLD_FILE: &str = "Restore the file from a backup, or expire the snapshots that need it";
const KEEP_ONE_ROW: &str = "Delete all but one of the rows";
const UNSCHEDULE: &str = "Delete its row from ducklake_files_scheduled_for_deletion before another extension cleans up";

/// The files that one state of the catalog names.
struct Register {
    locations: Locations,
    files: Vec<RegisteredFile>,
    /// The paths that are scheduled for deletion.
    scheduled: HashSet<String>,
}

impl Register {
    fn load(access: Access<'_>) -> Result<Self> {
        let data_path = &access.lake.data_path;
        let mut connection = access.connect()?;
        connection.begin_read()?;
        let locations = Locations::load(&mut connection, data_path)?;
        Ok(Self {
            files: locations::registered_files(&mut connection, &locations)?,
            scheduled: schedule::paths(&mut connection, data_path)?.into_iter().collect(),
            locations,
        })
    }

    fn describe(&self, file: &RegisteredFile) -> String {
        let table = format!("table {}", self.locations.name(file.table));
        describe_file(file.kind, &file.path, &table)
    }
}

/// The path of every data file and delete file that has a row now.
pub(super) fn registered_paths(access: Access<'_>) -> Result<HashSet<String>> {
    let files = Register::load(access)?.files;
    Ok(files.into_iter().map(|file| file.path).collect())
}

/// Covers the files of all snapshots.
pub(super) fn check(access: Access<'_>, findings: &mut Findings) -> Result<()> {
    let Some(register) = findings.unless_damaged("the list of files", Register::load(access))? else {
        return Ok(());
    };
    let mut seen = HashSet::new();
    for file in &register.files {
        let mut report = |problem, remedy| findings.report(&register.describe(file), problem, remedy);
        let has_key = match &file.encryption_key {
            Some(key) => decode_key(key).is_ok(),
            None => !access.lake.encrypted || file.is_deletion_vector,
        };
        if !has_key {
            report("its encryption key is missing or malformed", REPAIR_CATALOG);
        }
        // A user's file may be added many times.
        if file.was_added {
            continue;
        }
        if !seen.insert(&file.path) {
            report("it has more than one row in the catalog", KEEP_ONE_ROW);
        }
        if register.scheduled.contains(&file.path) {
            report("it is in use, and scheduled for deletion", UNSCHEDULE);
        }
    }
    let faults = parallel::map(&register.files, |file| check_size(access, file))?;
    for (file, fault) in register.files.iter().zip(faults) {
        if let Some(fault) = fault {
            findings.of_files.push(FileProblem {
                path: file.path.clone(),
                problem: fault.of(register.describe(file)),
            });
        }
    }
    Ok(())
}

fn check_size(access: Access<'_>, file: &RegisteredFile) -> Result<Option<Fault>> {
    access.check_interrupt()?;
    let problem = match access.engine.file_size(&file.path) {
        Ok(Some(size)) if file.size == Some(size as i64) => return Ok(None),
        Ok(Some(size)) => {
            let recorded = file.size.map_or("none".to_owned(), |size| size.to_string());
            format!("its size is {size} bytes, and the catalog records {recorded}")
        }
        Ok(None) => "it is missing".to_owned(),
        Err(error) if error.kind == ErrorKind::Io => format!("it cannot be opened: {error}"),
        Err(error) => return Err(error),
    };
    let remedy = if file.is_live { RESTORE_FILE } else { RESTORE_OLD_FILE };
    Ok(Some(Fault::new(problem, remedy)))
}
