//! Makes sure that the lake's files are where an attachment would write.

use super::Checked;
use super::ownership::join_home;
use super::places::{self, Places};
use crate::catalog::home::{HomeRow, Survey};
use crate::spec::file_names::Mark;
use crate::spec::paths::{as_directory, is_remote};
use crate::state::Reader;
use crate::{Error, Result, error};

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

pub(super) fn stored_data_path(reader: Reader<'_>) -> Result<String> {
    Ok(as_directory(
        reader
            .options()?
            .global("data_path")
            .unwrap_or(&reader.lake().data_path),
    ))
}

pub(super) fn load_survey(reader: Reader<'_>) -> Result<Survey> {
    let database = &*reader.lake().database;
    let first = reader.lake().home.first_survey.lock().take();
    match first {
        Some((counter, survey)) if database.commit_counter() == Some(counter) => Ok(survey),
        _ => Survey::load(database, reader.engine.interrupt()),
    }
}

pub(super) fn places_of<'p>(reader: Reader<'p>, data_path: &'p str, row: Option<&'p HomeRow>) -> Places<'p> {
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

pub(super) fn is_at_home(reader: Reader<'_>, data_path: &str, survey: &Survey) -> Result<bool> {
    let home = &reader.lake().home;
    let places = places_of(reader, data_path, survey.recorded.row());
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

pub(super) fn not_at_home(reader: Reader<'_>, data_path: &str, survey: &Survey) -> Error {
    let directory = &reader.lake().home.directory;
    let places = places_of(reader, data_path, survey.recorded.row());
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
