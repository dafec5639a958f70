//! Changes the stored data path.

use super::ownership::find_standing;
use super::presence::{load_survey, stored_data_path};
use super::{base_of, working_directory};
use crate::catalog;
use crate::catalog::Batch;
use crate::catalog::home::{self, HomeRow};
use crate::spec::options::{OptionEntry, Scope};
use crate::spec::paths::{self, as_directory};
use crate::state::Reader;
use crate::{Result, bail};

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
    let setting = OptionEntry {
        name: "data_path".to_owned(),
        value: data_path,
        scope: Scope::Global,
    };
    catalog::options::store(&connection, &mut batch, &[setting]);
    connection.commit(batch)?;
    *reader.lake().home.checked.lock() = None;
    Ok(directory)
}
