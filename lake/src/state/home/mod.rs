//! Where a lake's files are, and which of the catalogs that name them may delete them.
//!
//! The format stores the data path as it was typed, and nothing else. `ducklake_rs_home` adds the directory that it led
//! to, and the catalog that owns it.

mod claims;
mod identity;
mod ownership;
mod places;

pub(crate) use ownership::{home_for_copy, ownership, take_ownership};

use std::sync::Arc;

pub use ownership::Ownership;
use ownership::find_standing;
pub(crate) use ownership::may_schedule;
use parking_lot::Mutex;
use places::Places;

use super::AttachOptions;
use crate::catalog;
use crate::catalog::home::{self, HomeRow, Survey};
use crate::catalog::{Batch, Connection};
use crate::engine::{Database, Engine};
use crate::spec::StoredPath;
use crate::spec::file_names::Mark;
use crate::spec::options::{Options, Scope, Setting};
use crate::spec::paths::{self, as_directory, is_relative, is_remote};
use crate::state::Reader;
use crate::{Error, Result, bail, error};
use ownership::join_home;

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
        if !has_one_place {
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
        })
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

/// Fails unless the lake's files are in this attachment's directory, and returns the mark for new ones.
pub(crate) fn check(reader: Reader<'_>) -> Result<Option<Mark>> {
    let home = &reader.lake().home;
    let data_path = stored_data_path(reader)?;
    let known = home.checked.lock().clone();
    let checked = match known {
        Some(checked) if checked.data_path == data_path && !home.has_vanished(reader.engine, &checked)? => checked,
        _ => {
            let survey = survey_with_files(reader, &data_path)?;
            let mark = join_home(reader, &data_path, survey)?;
            let directory_existed = !is_remote(&home.directory) && reader.engine.directory_exists(&home.directory)?;
            home.checked
                .lock()
                .insert(Checked {
                    data_path,
                    mark,
                    directory_existed,
                })
                .clone()
        }
    };
    Ok(checked.mark)
}

fn stored_data_path(reader: Reader<'_>) -> Result<String> {
    Ok(as_directory(
        reader
            .options()?
            .global("data_path")
            .unwrap_or(&reader.lake().data_path),
    ))
}

fn load_survey(reader: Reader<'_>) -> Result<Survey> {
    Survey::load(&*reader.lake().database, reader.engine.interrupt())
}

fn places<'p>(reader: Reader<'p>, data_path: &'p str, row: Option<&'p HomeRow>) -> Places<'p> {
    let lake = reader.lake();
    let catalog_file = lake.attached_with.catalog_file.as_deref();
    Places {
        data_path,
        catalog_file,
        row,
        working_directory: &lake.home.working_directory,
        was_typed: lake.attached_with.data_path.is_some(),
    }
}

/// Fails if writing here would start a second directory.
fn survey_with_files(reader: Reader<'_>, data_path: &str) -> Result<Survey> {
    let mut survey = load_survey(reader)?;
    if !is_at_home(reader, data_path, &survey)? {
        // Another process may just have replaced the files that were asked for.
        survey = load_survey(reader)?;
        if !is_at_home(reader, data_path, &survey)? {
            return Err(not_at_home(reader, data_path, &survey));
        }
    }
    Ok(survey)
}

fn is_at_home(reader: Reader<'_>, data_path: &str, survey: &Survey) -> Result<bool> {
    let home = &reader.lake().home;
    let places = places(reader, data_path, survey.recorded.row());
    let is_intended = || home.is_overridden || places.choose(reader.engine, &survey.samples) == home.directory;
    let Some(first) = survey.samples.first() else {
        return Ok(is_intended());
    };
    if places::has_any_file(reader.engine, &home.directory, &survey.samples)? {
        return Ok(is_intended());
    }
    if is_remote(&home.directory) {
        // A store also hides the files that these keys may not read. Only a listing shows that they are gone.
        let listing = reader
            .engine
            .list_files(&format!("{}{}", home.directory, first.table_directory));
        return Ok(!listing.is_ok_and(|files| files.is_empty()) && is_intended());
    }
    // The place is right and the files are lost, which only concerns their tables.
    Ok(places.undisturbed() == Some(&home.directory)
        && reader
            .engine
            .directory_exists(&format!("{}{}", home.directory, first.table_directory))?
        && is_intended())
}

fn not_at_home(reader: Reader<'_>, data_path: &str, survey: &Survey) -> Error {
    let directory = &reader.lake().home.directory;
    let places = places(reader, data_path, survey.recorded.row());
    if survey.samples.is_empty() || places.with_files(reader.engine, &survey.samples).is_some() {
        return error!(
            InvalidInput,
            "The lake's files are in \"{}\", and this attachment would write to \"{directory}\". Attach the lake \
             again, without DATA_PATH",
            places.choose(reader.engine, &survey.samples)
        );
    }
    let mut tried = places.all();
    tried.retain(|place| place != directory);
    tried.insert(0, directory.clone());
    error!(
        InvalidInput,
        "Cannot write to the lake, because its files, such as \"{}\", are not in \"{}\". If they have moved, call \
         set_data_path with their directory. If they are lost, drop their tables and expire the older snapshots",
        survey.samples[0].path,
        tried.join("\" or \"")
    )
}

/// Stores another data path, at once. It moves no file, and fails unless the lake's files are there.
///
/// Returns the directory. An attachment that uses another one refuses to write from then on.
pub(crate) fn set_data_path(reader: Reader<'_>, data_path: &str) -> Result<String> {
    if data_path.is_empty() {
        bail!(
            InvalidInput,
            "A data path cannot be empty. Name the directory of the lake's files"
        );
    }
    let data_path = as_directory(data_path);
    let directory = paths::absolute(&data_path, &working_directory());
    let survey = load_survey(reader)?;
    for sample in &survey.samples {
        let path = format!("{directory}{}", sample.path);
        if reader.engine.file_size(&path)?.is_none() {
            bail!(
                InvalidInput,
                "The data path stays as it is, because there is no file \"{path}\". Move the lake's files first"
            );
        }
    }
    let row = HomeRow {
        catalog_file: reader.lake().attached_with.catalog_file.clone(),
        data_path: data_path.clone(),
        directory: directory.clone(),
        ..find_standing(reader, &stored_data_path(reader)?, &survey)?.into_movable_row()
    };
    let mut connection = reader.access().connect()?;
    let mut left_behind = Vec::new();
    if base_of(&data_path, &directory).as_ref() != reader.lake().home.base.as_deref() {
        for (stored, full) in home::paths_from_base(&mut connection)? {
            if reader.engine.file_size(&full)?.is_some() {
                left_behind.push((stored, full));
            }
        }
    }
    connection.lock_lake()?;
    let mut batch = Batch::default();
    home::respell_paths(&connection, &mut batch, &left_behind);
    home::store(&mut connection, &mut batch, &row)?;
    let setting = Setting {
        name: "data_path".to_owned(),
        value: data_path,
        scope: Scope::Global,
    };
    catalog::options::store(&connection, &mut batch, &[setting]);
    connection.commit(batch)?;
    *reader.lake().home.checked.lock() = None;
    Ok(directory)
}
