//! Decides whether a file may be deleted. Every deletion by maintenance passes here.
//!
//! That the catalog does not name a file proves nothing: it may be a user's, another lake's, or ours under a path that
//! is spelt differently.
//!
//! The proof is a mark in the file's UUID, made from the lake's id and its catalog's identity: a file's inode and time
//! of creation, or a PostgreSQL server's system identifier and the database's OID. So a copy of the catalog has
//! another mark without being told. A marker file in the data path could not tell two lakes' files apart.

use std::collections::HashSet;

use super::RunMode;
use super::inventory::Inventory;
use crate::Result;
use crate::engine::Engine;
use crate::operations::data_path;
use crate::spec::file_names::Author;
use crate::spec::paths::{self, file_name, is_below, parent_of};
use crate::state::home::Ownership;
use crate::transaction::Context;

/// What becomes of a file whose time in the schedule is up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Verdict {
    Delete,
    /// It is not the lake's to delete, or still has a row. It leaves the schedule.
    Forget,
    /// Another catalog may need it. It stays in the schedule.
    Wait,
}

/// How far a sweep goes beyond the files that carry this catalog's mark.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Reach {
    OwnFiles,
    /// The user has stored a cutoff. Strays in the lake's folders go, unless anything hints at another lake.
    PlainStrays,
    /// The user has given this call a cutoff. What another writer of the lake may have left goes too.
    AllStrays,
}

/// What this attachment can prove about whose a file is.
pub(super) struct Custody<'a> {
    engine: &'a dyn Engine,
    data_path: &'a str,
    ownership: Ownership,
}

impl<'a> Custody<'a> {
    /// Unless it is only to look, this fails if the lake's files are not where this attachment would delete.
    pub fn take(context: Context<'a>, mode: RunMode) -> Result<Self> {
        if mode == RunMode::Apply {
            context.require_home()?;
        }
        Ok(Self {
            engine: context.engine,
            data_path: &context.lake().data_path,
            ownership: data_path::ownership(context)?,
        })
    }

    /// A verdict for each of the `due` files, in order. `needed` are all that must stay.
    pub fn judge_scheduled(&self, due: &[&str], needed: &[&str]) -> Result<Vec<Verdict>> {
        let needed = Needed::among(self, needed, due)?;
        let mut verdicts = Vec::with_capacity(due.len());
        for path in due {
            verdicts.push(if needed.includes(path)? || !self.is_inside(path)? {
                Verdict::Forget
            } else if self.ownership.covers(path) {
                Verdict::Delete
            } else {
                Verdict::Wait
            });
        }
        let waiting = verdicts.iter().filter(|verdict| **verdict == Verdict::Wait).count();
        if waiting > 0
            && let Some(reason) = self.ownership.reason()
        {
            self.engine.warn(&format!(
                "{waiting} files of the lake are not deleted, because {reason}. If no other catalog needs them, call take_ownership"
            ));
        }
        Ok(verdicts)
    }

    /// A folder under the data path may be a link to a user's files. A lake's own files lie there by the user's choice.
    fn is_inside(&self, path: &str) -> Result<bool> {
        if Author::of(path) != Author::User && is_below(self.data_path, path) {
            return Ok(true);
        }
        let real_folder = paths::as_directory(&self.engine.canonical_path(parent_of(path))?);
        let real_data_path = paths::as_directory(&self.engine.canonical_path(self.data_path)?);
        Ok(real_folder.starts_with(&real_data_path))
    }

    /// Those of the `old` files that may go. `listed` are all files under the data path.
    pub fn orphans(&self, old: &[&str], listed: &[&str], inventory: &Inventory, reach: Reach) -> Result<Vec<String>> {
        let is_foreign = |author| matches!(author, Author::Catalog { mark, .. } if Some(mark) != self.ownership.mark);
        let has_neighbour = listed.iter().any(|path| is_foreign(Author::of(path)));
        let schemas = Folders::new(&inventory.schema_directories);
        let tables = Folders::new(&inventory.table_directories);
        // A lake from before format 0.2 has no folders, and so none for strays either.
        let has_no_folders = schemas.has(self.data_path);
        let is_ours = |path: &str| match Author::of(path) {
            author if is_foreign(author) => false,
            Author::Catalog { .. } => has_no_folders || schemas.hold(path),
            _ if reach == Reach::OwnFiles || has_no_folders => false,
            Author::UnknownLake => reach == Reach::AllStrays && tables.hold(path) && !has_neighbour,
            Author::User => schemas.hold(path) && (reach == Reach::AllStrays || !has_neighbour),
        };
        let scheduled = inventory.scheduled.iter().map(|file| &file.path);
        let named: Vec<&str> = inventory.needed.iter().chain(scheduled).map(String::as_str).collect();
        let as_spelt: HashSet<&str> = named.iter().copied().collect();
        let mut candidates = old.to_vec();
        candidates.retain(|path| !as_spelt.contains(path) && is_ours(path) && self.ownership.covers(path));
        let needed = Needed::among(self, &named, &candidates)?;
        let mut orphans = Vec::new();
        for path in candidates {
            if !needed.includes(path)? {
                orphans.push(path.to_owned());
            }
        }
        Ok(orphans)
    }
}

/// Directories, in one spelling.
struct Folders(HashSet<String>);

impl Folders {
    fn new(directories: &[String]) -> Self {
        let spellings = directories.iter().map(|directory| paths::canonical(directory, "/"));
        Self(spellings.collect())
    }

    fn has(&self, directory: &str) -> bool {
        self.0.contains(&paths::canonical(directory, "/"))
    }

    /// Whether a file lies in one of them, at any depth.
    fn hold(&self, path: &str) -> bool {
        let path = paths::canonical(path, "/");
        path.match_indices('/')
            .any(|(slash, _)| self.0.contains(&path[..=slash]))
    }
}

/// Recognizes the files that must stay, under any spelling of their paths.
struct Needed<'a> {
    engine: &'a dyn Engine,
    /// Names that stand for a file wherever it is found.
    names: HashSet<&'a str>,
    canonical: HashSet<String>,
}

impl<'a> Needed<'a> {
    /// Looks only at what could be one of the `candidates`.
    fn among(custody: &Custody<'a>, needed: &[&'a str], candidates: &[&str]) -> Result<Self> {
        let mut found = Self {
            engine: custody.engine,
            names: HashSet::new(),
            canonical: HashSet::new(),
        };
        let candidates: HashSet<_> = candidates.iter().map(|path| file_name(path)).collect();
        if candidates.is_empty() {
            return Ok(found);
        }
        for path in needed {
            let name = file_name(without_query(path));
            let is_users = Author::of(name) == Author::User;
            // A lake's names are unique. And a store has more addresses than we can know to be the same.
            let is_elsewhere = || paths::is_remote(path) && (path.contains('?') || !is_below(custody.data_path, path));
            if candidates.contains(name) && (!is_users || is_elsewhere()) {
                found.names.insert(name);
            }
            // A user's file may be a link to one of any name.
            if is_users {
                found.canonical.insert(custody.engine.canonical_path(path)?);
            }
        }
        Ok(found)
    }

    fn includes(&self, path: &str) -> Result<bool> {
        if self.names.contains(file_name(path)) {
            return Ok(true);
        }
        if self.canonical.is_empty() {
            return Ok(false);
        }
        Ok(self.canonical.contains(&self.engine.canonical_path(path)?))
    }
}

/// In a local path, `?` is part of a name.
fn without_query(path: &str) -> &str {
    match path.split_once('?') {
        Some((url, _)) if paths::is_remote(path) => url,
        _ => path,
    }
}
