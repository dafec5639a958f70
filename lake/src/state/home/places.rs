//! The directories that a stored data path may stand for, and the choice among them.

use std::path::Path;

use crate::Result;
use crate::catalog::home::{HomeRow, Sample};
use crate::engine::Engine;
use crate::spec::paths::{self, is_relative, is_remote, parent_of};

/// What is known of where a lake's files are, without looking.
#[derive(Clone, Copy)]
pub struct Places<'a> {
    /// As stored, with a final slash.
    pub data_path: &'a str,
    pub catalog_file: Option<&'a str>,
    pub row: Option<&'a HomeRow>,
    /// With a final slash.
    pub working_directory: &'a str,
    /// Whether this ATTACH has spelt out a data path.
    pub was_typed: bool,
}

impl<'a> Places<'a> {
    /// The row says nothing about a data path that someone has changed by hand since.
    fn valid_row(self) -> Option<&'a HomeRow> {
        self.row.filter(|row| row.data_path == self.data_path)
    }

    /// The recorded directory, unless the catalog file is no longer where it was.
    pub fn undisturbed(self) -> Option<&'a str> {
        let row = self
            .valid_row()
            .filter(|row| row.catalog_file.as_deref() == self.catalog_file)?;
        Some(&row.directory)
    }

    /// Where the files are if they were moved or copied together with the catalog file.
    pub fn moved_with_catalog(self) -> Option<String> {
        let row = self.valid_row().filter(|row| row.directory.starts_with('/'))?;
        let mut shared = parent_of(row.catalog_file.as_deref()?);
        let mut new_place = parent_of(self.catalog_file?).to_owned();
        while !row.directory.starts_with(shared) && shared.len() > 1 {
            shared = parent_of(shared);
            new_place += "../";
        }
        Some(paths::canonical(
            row.directory.strip_prefix(shared)?,
            &paths::canonical(&new_place, "/"),
        ))
    }

    /// A relative path may start at any folder above the catalog. Of an absolute one, any tail may lie beside it.
    pub fn near_catalog(self) -> Vec<String> {
        let Some(folder) = self.catalog_file.filter(|file| file.starts_with('/')).map(parent_of) else {
            return Vec::new();
        };
        if is_relative(self.data_path) {
            let above = Path::new(folder).ancestors().filter_map(Path::to_str);
            return above.map(|start| paths::canonical(self.data_path, start)).collect();
        }
        let tails = self.data_path.trim_end_matches('/').rmatch_indices('/');
        tails
            .map(|(slash, _)| paths::canonical(&self.data_path[slash + 1..], folder))
            .collect()
    }

    /// Every place, the likeliest first.
    pub fn all(self) -> Vec<String> {
        if is_remote(self.data_path) {
            return vec![self.data_path.to_owned()];
        }
        let mut places = Vec::from_iter(self.undisturbed().map(str::to_owned));
        if !is_relative(self.data_path) {
            places.push(self.data_path.to_owned());
        }
        places.extend(self.moved_with_catalog());
        places.extend(self.valid_row().map(|row| row.directory.clone()));
        places.extend(self.near_catalog());
        places.push(self.as_typed());
        let mut seen = std::collections::HashSet::new();
        places.retain(|place| seen.insert(place.clone()));
        places
    }

    fn as_typed(self) -> String {
        paths::absolute(self.data_path, self.working_directory)
    }

    /// The likeliest place that has files. Without a record, an earlier stray write may have left one in a wrong place, so
    /// the one with the most wins.
    pub fn with_files(self, engine: &dyn Engine, samples: &[Sample]) -> Option<String> {
        // A folder that was copied whole has its own files, though an absolute path still leads to the original's.
        let is_complete =
            |place: &String| count_files(engine, place, samples, samples.len()).ok() == Some(samples.len());
        let has_moved = self.undisturbed().is_none() && !samples.is_empty();
        if let Some(own) = self
            .moved_with_catalog()
            .filter(|place| has_moved && is_complete(place))
        {
            return Some(own);
        }
        let enough = if self.valid_row().is_some() { 1 } else { samples.len() };
        let mut best = None;
        let mut most = 0;
        for place in self.all() {
            let found = count_files(engine, &place, samples, enough).unwrap_or(0);
            if found > most {
                best = Some(place);
                most = found;
            }
            if most == enough {
                break;
            }
        }
        best
    }

    /// The place of the files or, if there is none, the place for them.
    pub fn choose(self, engine: &dyn Engine, samples: &[Sample]) -> String {
        if is_remote(self.data_path) {
            return self.data_path.to_owned();
        }
        if let Some(found) = self.with_files(engine, samples) {
            return found;
        }
        let likeliest = self.all().swap_remove(0);
        let is_guess = self.valid_row().is_none() && is_relative(self.data_path);
        // A catalog in `meta/` is usually attached from the project's folder, where its data path starts too.
        let is_project_folder = self
            .catalog_file
            .is_some_and(|file| file.starts_with(self.working_directory));
        let exists = |place: &str| engine.directory_exists(place).unwrap_or(false);
        if is_guess && !exists(&likeliest) && (self.was_typed || is_project_folder || exists(&self.as_typed())) {
            return self.as_typed();
        }
        likeliest
    }
}

/// How many of the files are in a directory, up to `enough`.
fn count_files(engine: &dyn Engine, directory: &str, samples: &[Sample], enough: usize) -> Result<usize> {
    let mut found = 0;
    for sample in samples {
        if found < enough && engine.file_size(&format!("{directory}{}", sample.path))?.is_some() {
            found += 1;
        }
    }
    Ok(found)
}

pub fn has_any_file(engine: &dyn Engine, directory: &str, samples: &[Sample]) -> Result<bool> {
    Ok(count_files(engine, directory, samples, 1)? > 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn row(catalog_file: &str, data_path: &str, directory: &str) -> HomeRow {
        HomeRow {
            lake_id: String::new(),
            owner: String::new(),
            catalog_file: Some(catalog_file.to_owned()),
            data_path: data_path.to_owned(),
            directory: directory.to_owned(),
        }
    }

    fn places(data_path: &str, catalog_file: &str, row: Option<&HomeRow>) -> Vec<String> {
        Places {
            data_path,
            catalog_file: Some(catalog_file),
            row,
            working_directory: "/cwd/",
            was_typed: false,
        }
        .all()
    }

    #[test]
    fn a_moved_catalog_looks_first_where_its_files_would_have_moved_to() {
        let row = row("/old/meta/c.db", "data/", "/old/data/");
        let expected = ["/new/data/", "/old/data/", "/new/meta/data/", "/data/", "/cwd/data/"];
        assert_eq!(places("data/", "/new/meta/c.db", Some(&row)), expected);
    }

    #[test]
    fn an_absolute_path_comes_before_its_tails_beside_the_catalog() {
        assert_eq!(
            places("/old/data/", "/new/c.db", None),
            ["/old/data/", "/new/data/", "/new/old/data/"]
        );
    }

    #[test]
    fn a_row_for_another_data_path_is_ignored() {
        let row = row("/c.db", "before/", "/somewhere/before/");
        assert_eq!(places("after/", "/c.db", Some(&row)), ["/after/", "/cwd/after/"]);
    }

    #[test]
    fn a_url_has_one_place() {
        assert_eq!(places("s3://bucket/lake/", "/c.db", None), ["s3://bucket/lake/"]);
    }
}
