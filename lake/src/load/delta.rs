//! Keeps the files of a Delta table from being taken for its rows.

use std::collections::HashSet;

use super::part::as_pattern;
use crate::database::literal;
use crate::host::Host;
use crate::{ErrorKind, Result, bail};

/// For a name that matches no file. Fails if it names a Delta table's folder or something in it.
pub fn refuse_delta_folder(host: &dyn Host, name: &str) -> Result<()> {
    refuse_delta_files(host, &[format!("{name}/")])
}

/// Fails if a file lies at any depth in a Delta table's folder.
///
/// Such a folder keeps removed files beside the live ones, and only its log tells them apart.
pub fn refuse_delta_files<T: AsRef<str>>(host: &dyn Host, paths: &[T]) -> Result<()> {
    let mut seen = HashSet::new();
    for path in paths {
        let path = path.as_ref();
        let folder = path.rsplit_once('/').map_or(".", |(folder, _)| folder);
        if folder.is_empty() || !seen.insert(folder.to_owned()) {
            continue;
        }
        let Some(absolute) = unless_out_of_bounds(host.canonical_path(folder))? else {
            continue;
        };
        let mut folder = absolute.trim_end_matches('/');
        while !folder.is_empty() && !folder.ends_with(":/") && seen.insert(format!("{folder}/")) {
            if has_log(host, folder)? {
                bail!(
                    InvalidInput,
                    "\"{folder}\" is a Delta table, whose folder also holds rows that were deleted or replaced. Read \
                     it with DuckDB's delta extension: CREATE TEMP VIEW delta_rows AS FROM delta_scan({}), \
                     and append that view",
                    literal(folder)
                );
            }
            folder = folder.rsplit_once('/').map_or("", |(parent, _)| parent);
        }
    }
    Ok(())
}

fn has_log(host: &dyn Host, folder: &str) -> Result<bool> {
    let pattern = format!("{}/_delta_log/*", as_pattern(folder));
    // A file system that cannot list, such as HTTP, answers with the pattern itself.
    Ok(unless_out_of_bounds(host.glob(&pattern))?.is_some_and(|found| found.iter().any(|path| *path != pattern)))
}

/// A user may be allowed a folder and not those above it.
fn unless_out_of_bounds<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.kind == ErrorKind::Interrupted => Err(error),
        result => Ok(result.ok()),
    }
}
