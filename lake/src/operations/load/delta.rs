//! Keeps the files of a Delta table from being taken for its rows.

use std::collections::HashSet;

use super::part::as_pattern;
use crate::engine::Engine;
use crate::spec::literal;
use crate::{ErrorKind, Result, bail};

/// For a name that matches no file. Fails if it names a Delta table's folder or something in it.
pub fn refuse_delta_folder(engine: &dyn Engine, name: &str) -> Result<()> {
    refuse_delta_files(engine, &[format!("{name}/")])
}

/// Fails if a file lies at any depth in a Delta table's folder.
///
/// Such a folder keeps removed files beside the live ones, and only its log tells them apart.
pub fn refuse_delta_files<T: AsRef<str>>(engine: &dyn Engine, paths: &[T]) -> Result<()> {
    let mut seen = HashSet::new();
    for path in paths {
        let path = path.as_ref();
        let folder = path.rsplit_once('/').map_or(".", |(folder, _)| folder);
        if folder.is_empty() || !seen.insert(folder.to_owned()) {
            continue;
        }
        let Some(absolute) = unless_out_of_bounds(engine.canonical_path(folder))? else {
            continue;
        };
        let mut folder = absolute.trim_end_matches('/');
        while !folder.is_empty() && !folder.ends_with(":/") && seen.insert(format!("{folder}/")) {
            if has_log(engine, folder)? {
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

fn has_log(engine: &dyn Engine, folder: &str) -> Result<bool> {
    let pattern = format!("{}/_delta_log/*", as_pattern(folder));
    // A file system that cannot list, such as HTTP, answers with the pattern itself.
    Ok(unless_out_of_bounds(engine.glob(&pattern))?.is_some_and(|found| found.iter().any(|path| *path != pattern)))
}

/// A user may be allowed a folder and not those above it.
fn unless_out_of_bounds<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.kind == ErrorKind::Interrupted => Err(error),
        result => Ok(result.ok()),
    }
}
