//! Which catalog may delete a lake's files, when several name them.

use super::adoption::Adoption;
use super::claims::Claims;
use super::presence::{is_at_home, load_survey, not_at_home, places_of, stored_data_path};
use super::{identity, places};
use crate::catalog::Batch;
use crate::catalog::home::{self, HomeRow, Recorded, Survey};
use crate::spec::file_names::{Author, Mark};
use crate::spec::paths::{self, file_name, is_relative, is_remote};
use crate::state::Reader;
use crate::{ErrorKind, Result, bail};

/// The owner in a row that describes a copy, and says nothing about where the original is.
const ANOTHER_CATALOG: &str = "another catalog";

/// How much of a lake's files a catalog may delete.
#[derive(Clone, Copy, Debug)]
pub struct Ownership {
    /// That of the files which this catalog writes, if it can have one.
    pub(crate) mark: Option<Mark>,
    is_original: bool,
    is_hidden: bool,
    /// When another catalog last began to work on the same files.
    shared_since: Option<i64>,
}

impl Ownership {
    /// Whether no other catalog is known to need the files.
    pub fn is_sole(&self) -> bool {
        self.reason().is_none()
    }

    /// Why it is not the sole owner.
    pub fn reason(&self) -> Option<&'static str> {
        if self.is_hidden {
            Some("this role may not read ducklake_rs_home")
        } else if !self.is_original {
            Some("this catalog is a copy of another")
        } else {
            self.shared_since
                .map(|_| "another catalog has written to the same files")
        }
    }

    /// Whether no other catalog can need the file. None knows those that this one wrote after they parted.
    pub(crate) fn covers(&self, path: &str) -> bool {
        match Author::of(path) {
            _ if self.is_sole() => true,
            Author::Catalog { mark, at } => Some(mark) == self.mark && Some(at) > self.shared_since,
            Author::UnknownLake | Author::User => false,
        }
    }
}

/// What a catalog is to the files that it names.
pub(super) struct Standing {
    identity: String,
    /// As it should be stored now.
    row: HomeRow,
}

impl Standing {
    fn is_original(&self) -> bool {
        self.row.owner == self.identity
    }

    fn mark(&self) -> Mark {
        Mark::new(&self.row.lake_id, &self.identity)
    }

    /// A row in which this catalog can record its own place, without that making it the owner.
    pub fn into_movable_row(self) -> HomeRow {
        if self.is_original() {
            self.row
        } else {
            HomeRow {
                owner: ANOTHER_CATALOG.to_owned(),
                ..self.row
            }
        }
    }
}

pub(super) fn find_standing(reader: Reader<'_>, data_path: &str, survey: &Survey) -> Result<Standing> {
    let lake = reader.lake();
    let catalog_file = lake.attached_with.catalog_file.as_deref();
    let identity = identity::of_catalog(survey.server.as_deref(), catalog_file, lake.database.schema())?;
    let recorded = survey.recorded.row();
    let directory = match lake.home.is_overridden {
        true => places_of(reader, data_path, recorded).choose(reader.engine, &survey.samples),
        false => lake.home.directory.clone(),
    };
    let lake_id = recorded.map(|row| &row.lake_id).or(survey.first_schema.as_ref());
    let as_owner = HomeRow {
        lake_id: lake_id.cloned().unwrap_or_else(|| reader.engine.new_uuid().to_string()),
        owner: identity.clone(),
        catalog_file: catalog_file.map(str::to_owned),
        data_path: data_path.to_owned(),
        directory,
    };
    let row = match recorded {
        Some(row) if row.owner == identity || has_own_directory(reader, row, &as_owner) => as_owner,
        Some(row) => row.clone(),
        None if has_twin_directory(reader, data_path, survey)? || is_adopted_by_another(reader, &as_owner)? => {
            HomeRow {
                owner: ANOTHER_CATALOG.to_owned(),
                catalog_file: None,
                ..as_owner
            }
        }
        None => as_owner,
    };
    Ok(Standing { identity, row })
}

/// Whether a catalog file was copied together with a local directory, which no other catalog then uses.
fn has_own_directory(reader: Reader<'_>, recorded: &HomeRow, present: &HomeRow) -> bool {
    let (Some(old_file), Some(new_file)) = (&recorded.catalog_file, &present.catalog_file) else {
        return false;
    };
    let canonical = |path| reader.engine.canonical_path(path).ok();
    let moved_to = places_of(reader, &present.data_path, Some(recorded)).moved_with_catalog();
    recorded.owner != ANOTHER_CATALOG
        && file_name(old_file) == file_name(new_file)
        && moved_to.as_ref() == Some(&reader.lake().home.directory)
        && canonical(&present.directory) != canonical(&recorded.directory)
}

/// Whether the files are also beside the catalog, as in a copied folder whose absolute path leads to the original.
fn has_twin_directory(reader: Reader<'_>, data_path: &str, survey: &Survey) -> Result<bool> {
    if is_relative(data_path) || is_remote(data_path) {
        return Ok(false);
    }
    let own = reader.engine.canonical_path(&reader.lake().home.directory)?;
    let is_twin = |place: &String| {
        places::has_any_file(reader.engine, place, &survey.samples).unwrap_or(false)
            && reader.engine.canonical_path(place).is_ok_and(|place| place != own)
    };
    Ok(places_of(reader, data_path, None).near_catalog().iter().any(is_twin))
}

fn adoption(reader: Reader<'_>, row: &HomeRow) -> Result<Adoption> {
    Adoption::read(reader.engine, &reader.lake().home.directory, &row.lake_id)
}

fn is_adopted_by_another(reader: Reader<'_>, as_owner: &HomeRow) -> Result<bool> {
    Ok(adoption(reader, as_owner)?.is_by_another(Mark::new(&as_owner.lake_id, &as_owner.owner)))
}

/// For a catalog without a record.
fn adopt_unless_taken(reader: Reader<'_>, data_path: &str, survey: &Survey) -> Result<Standing> {
    let standing = find_standing(reader, data_path, survey)?;
    if standing.is_original() && !survey.samples.is_empty() {
        adoption(reader, &standing.row)?.announce(reader.engine, standing.mark())?;
    }
    Ok(standing)
}

/// Brings the record up to date, makes a copy known to the original, and returns the mark for new files.
pub(super) fn join_home(reader: Reader<'_>, data_path: &str, mut survey: Survey) -> Result<Option<Mark>> {
    if matches!(survey.recorded, Recorded::Hidden) {
        return Ok(None);
    }
    let mut standing = match survey.recorded.row() {
        Some(_) => find_standing(reader, data_path, &survey)?,
        None => match adopt_unless_taken(reader, data_path, &survey) {
            // Keys that reach only some tables' folders leave the record to a writer that may do both.
            Err(error) if matches!(error.kind, ErrorKind::Io | ErrorKind::Permission) => return Ok(None),
            outcome => outcome?,
        },
    };
    if survey.recorded.row() != Some(&standing.row) {
        match replace_row(reader, survey.recorded.row(), &standing.row) {
            Ok(stored) => survey.recorded = Recorded::Row(stored),
            // A role that may only write rows leaves it to the owner of the tables.
            Err(error) if error.kind == ErrorKind::Permission => {}
            Err(error) => return Err(error),
        }
        if survey.recorded.row().is_none() {
            return Ok(None);
        }
        if !is_at_home(reader, data_path, &survey)? {
            return Err(not_at_home(reader, data_path, &survey));
        }
        standing = find_standing(reader, data_path, &survey)?;
    }
    if !standing.is_original() {
        claims(reader, &standing.row)?.join(reader.engine, standing.mark())?;
    }
    Ok(Some(standing.mark()))
}

/// Returns the row that is stored afterwards, which is a rival's if that has replaced `old` first.
fn replace_row(reader: Reader<'_>, old: Option<&HomeRow>, new: &HomeRow) -> Result<HomeRow> {
    let mut connection = reader.access().connect()?;
    connection.lock_lake()?;
    if let Some(rivals) = home::load(&mut connection)?.filter(|found| Some(found) != old) {
        return Ok(rivals);
    }
    let mut batch = Batch::default();
    home::store(&mut connection, &mut batch, new)?;
    connection.commit(batch)?;
    Ok(new.clone())
}

/// The row that tells a copy of this catalog where the files are, and that they are not its own.
pub(crate) fn home_for_copy(reader: Reader<'_>) -> Result<HomeRow> {
    let row = find_standing(reader, &stored_data_path(reader)?, &load_survey(reader)?)?.row;
    Ok(HomeRow {
        owner: ANOTHER_CATALOG.to_owned(),
        catalog_file: None,
        ..row
    })
}

fn claims(reader: Reader<'_>, row: &HomeRow) -> Result<Claims> {
    Claims::read(reader.engine, &reader.lake().home.directory, &row.lake_id)
}

/// Read afresh, since another catalog may have begun to write at any time.
pub(crate) fn ownership(reader: Reader<'_>) -> Result<Ownership> {
    let survey = load_survey(reader)?;
    let standing = find_standing(reader, &stored_data_path(reader)?, &survey)?;
    let mark = survey.recorded.row().map(|_| standing.mark());
    Ok(Ownership {
        mark,
        is_original: standing.is_original(),
        is_hidden: matches!(survey.recorded, Recorded::Hidden),
        shared_since: claims(reader, &standing.row)?.newest_of_others(mark),
    })
}

/// Makes this the one catalog that deletes files, at once. The others then delete only what they write from now on.
pub(crate) fn take_ownership(reader: Reader<'_>) -> Result<()> {
    let data_path = stored_data_path(reader)?;
    let survey = load_survey(reader)?;
    if survey.recorded.row().is_none() {
        bail!(
            Permission,
            "Cannot take ownership, because this role may not write ducklake_rs_home. Grant it that"
        );
    }
    let standing = find_standing(reader, &data_path, &survey)?;
    // The others stop deleting before this one starts.
    let claims = claims(reader, &standing.row)?;
    if claims.exist() || !standing.is_original() {
        claims.replace(reader.engine, standing.mark())?;
    }
    let row = HomeRow {
        owner: standing.identity,
        catalog_file: reader.lake().attached_with.catalog_file.clone(),
        directory: places_of(reader, &data_path, survey.recorded.row()).choose(reader.engine, &survey.samples),
        data_path,
        ..standing.row
    };
    if replace_row(reader, survey.recorded.row(), &row)? != row {
        bail!(
            Conflict,
            "Another process has changed the lake's owner or data path meanwhile. Try again"
        );
    }
    Ok(())
}

/// Whether a file may enter the schedule, where the official extension would delete it without asking.
///
/// A file that was added from outside the data path stays its user's, and one with a lake's name stays that lake's.
pub(crate) fn may_schedule(data_path: &str, path: &str, was_added: bool) -> bool {
    paths::is_below(data_path, path) && !(was_added && Author::of(path) != Author::User)
}
