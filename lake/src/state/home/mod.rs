//! Where a lake's files are, and which of the catalogs that name them may delete them.
//!
//! The format stores the data path as it was typed, and nothing else. `ducklake_rs_home` adds the directory that it led
//! to, and the catalog that owns it.

mod adoption;
mod claims;
mod identity;
mod notice;
mod ownership;
mod places;
mod presence;
mod relocation;

pub(crate) use ownership::{home_for_copy, ownership, take_ownership};

use std::sync::Arc;

pub use ownership::Ownership;
pub(crate) use ownership::may_schedule;
use parking_lot::Mutex;
use places::Places;
pub(crate) use presence::check;
pub(crate) use relocation::set_data_path;

use super::AttachOptions;
use crate::catalog::Connection;
use crate::catalog::home::{self, HomeRow, Survey};
use crate::engine::{Database, Engine};
use crate::spec::file_names::Mark;
use crate::spec::options::Options;
use crate::spec::paths::{self, as_directory, is_relative, is_remote};
use crate::spec::{DataPath, StoredPath};
use crate::{Result, bail};

/// How an attachment came to its directory.
pub struct Home {
    /// The directory of the files: absolute, with a final slash.
    pub directory: String,
    /// The data path as it is stored, or as ATTACH has overridden it.
    pub as_typed: String,
    /// The folder at which a relative data path starts, and with it the relative paths of added files.
    pub(crate) base: Option<Arc<String>>,
    working_directory: String,
    /// Whether ATTACH has put another directory in place of the stored one.
    is_overridden: bool,
    checked: Mutex<Option<Checked>>,
    /// That of ATTACH, after the database's commit counter at the time. It may serve the first write too.
    first_survey: Mutex<Option<(u64, Survey)>>,
}

/// Shows that the files were found, and that a second catalog has made itself known.
#[derive(Clone)]
struct Checked {
    /// The stored data path at that time.
    data_path: String,
    mark: Option<Mark>,
    directory_existed: bool,
}

/// With a final slash.
pub(crate) fn working_directory() -> String {
    as_directory(&std::env::current_dir().unwrap_or_default().to_string_lossy())
}

/// The record of a new lake's directory and owner.
pub(super) fn new_row(
    connection: &mut Connection<'_>,
    lake_id: String,
    data_path: &str,
    catalog_file: Option<&str>,
) -> Result<HomeRow> {
    let server = home::server_identity(connection)?;
    Ok(HomeRow {
        lake_id,
        owner: identity::of_catalog(server.as_deref(), catalog_file, connection.database.schema())?,
        catalog_file: catalog_file.map(str::to_owned),
        data_path: data_path.to_owned(),
        directory: paths::absolute(data_path, &working_directory()),
    })
}

impl Home {
    /// Decides on the directory of a lake that is being attached. It writes nothing, and files may be missing.
    pub(crate) fn find(
        database: &dyn Database,
        engine: &dyn Engine,
        attach: &AttachOptions,
        options: &Options,
    ) -> Result<Self> {
        let working_directory = working_directory();
        let given = attach.data_path.as_deref().map(as_directory);
        let stored = options.global("data_path").map(as_directory);
        let Some(data_path) = stored.clone().or(given.clone()).or(attach.default_data_path.clone()) else {
            bail!(Damaged, "The catalog names no data path. Give one with DATA_PATH");
        };
        let catalog_file = attach.catalog_file.as_deref();
        let has_one_place = is_remote(&data_path) || (catalog_file.is_none() && !is_relative(&data_path));
        let mut directory = data_path.clone();
        let mut first_survey = None;
        if !has_one_place {
            let counter = database.commit_counter();
            let survey = Survey::load(database, engine.interrupt())?;
            let row = survey.recorded.row();
            let places = Places {
                data_path: &data_path,
                catalog_file,
                row,
                working_directory: &working_directory,
                was_typed: given.is_some(),
            };
            directory = places.choose(engine, &survey.samples);
            first_survey = counter.map(|counter| (counter, survey));
        }
        // The stored path means the same when it is typed again, from whichever folder.
        let other =
            given.filter(|given| *given != data_path && paths::absolute(given, &working_directory) != directory);
        if let Some(given) = other.as_ref().filter(|_| !attach.override_data_path) {
            bail!(
                InvalidInput,
                "DATA_PATH \"{given}\" does not match existing data path in the catalog \"{data_path}\". Leave DATA_PATH \
                 out. If the files have moved, call set_data_path, or add OVERRIDE_DATA_PATH true for this ATTACH alone"
            );
        }
        let overriding = other.as_ref().map(|given| paths::absolute(given, &working_directory));
        Ok(Self {
            base: base_of(&data_path, &directory).map(Arc::new),
            as_typed: other.unwrap_or(data_path),
            is_overridden: overriding.is_some(),
            directory: overriding.unwrap_or(directory),
            working_directory,
            checked: Mutex::default(),
            first_survey: Mutex::new(first_survey),
        })
    }

    pub(crate) fn data_path(&self) -> DataPath<'_> {
        DataPath {
            resolved: &self.directory,
            as_typed: &self.as_typed,
        }
    }

    /// The path of a file that a user adds, in a form that means the same in any working directory.
    ///
    /// What was given as relative stays so where it can, and then moves with the project's folder.
    pub(crate) fn path_to_store(&self, table_directory: &str, given: &str) -> StoredPath {
        let path = StoredPath::under(table_directory, &paths::absolute(given, &working_directory()));
        let base = self.base.as_ref().filter(|_| is_relative(given) && !path.is_relative);
        match base
            .and_then(|base| path.text.strip_prefix(base.as_str()))
            .filter(|below| is_relative(below))
        {
            Some(below) => StoredPath {
                text: below.into(),
                is_relative: false,
                base: base.cloned(),
            },
            None => path,
        }
    }

    /// Whether a directory that the files were in has gone since. Only a local one can tell.
    fn has_vanished(&self, engine: &dyn Engine, checked: &Checked) -> Result<bool> {
        Ok(checked.directory_existed && !engine.directory_exists(&self.directory)?)
    }
}

fn base_of(data_path: &str, directory: &str) -> Option<String> {
    let descends = is_relative(data_path) && !data_path.split('/').any(|segment| segment == "..");
    let below_base = paths::canonical(data_path, "");
    directory
        .strip_suffix(&below_base)
        .filter(|_| descends)
        .map(as_directory)
}
