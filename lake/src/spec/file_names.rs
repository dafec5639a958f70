//! The names of the files that a lake writes, which say which catalog wrote them.
//!
//! Other writers use a UUID of version 7. Ours is the same but for its version, 8, and its last 32 bits, which hold
//! the catalog's mark. The time and a counter with a random start keep it unique.

use std::fmt;

use uuid::{Builder, Uuid, Version};

const PREFIX: &str = "ducklake-";
const DATA_FILE: &str = ".parquet";
const DELETE_FILE: &str = "-delete.parquet";
const DELETION_VECTOR: &str = "-delete.puffin";

/// Tells the files of one catalog from those of other lakes, and from those of its own copies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mark(u32);

impl Mark {
    /// The same for the same two texts, in every process and version.
    pub fn new(lake_id: &str, catalog_identity: &str) -> Self {
        Self(crc32fast::hash(format!("{lake_id} {catalog_identity}").as_bytes()))
    }
}

impl fmt::Display for Mark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:08x}", self.0)
    }
}

/// What a file's name says about who wrote it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Author {
    /// A catalog of ours.
    Catalog {
        /// That of the catalog which chose the name.
        mark: Mark,
        /// When it did, in microseconds since 1970, cut to milliseconds.
        at: i64,
    },
    /// Some lake, through a writer that leaves no mark.
    UnknownLake,
    /// No lake gives a file this name.
    User,
}

impl Author {
    /// Goes by the last part of the path alone.
    pub fn of(path: &str) -> Self {
        let stem = super::paths::file_name(path).strip_prefix(PREFIX).and_then(|name| {
            [DELETE_FILE, DELETION_VECTOR, DATA_FILE]
                .iter()
                .find_map(|ending| name.strip_suffix(ending))
        });
        match stem.and_then(|stem| Uuid::try_parse(stem).ok()) {
            None => Self::User,
            Some(uuid) if uuid.get_version() == Some(Version::Custom) => {
                let milliseconds = (uuid.as_u128() >> 80) as i64;
                Self::Catalog {
                    mark: Mark(uuid.as_u128() as u32),
                    at: milliseconds * 1000,
                }
            }
            Some(_) => Self::UnknownLake,
        }
    }
}

/// Whether a lake could keep rows or deletions in a file of this name.
pub(crate) fn is_table_file(path: &str) -> bool {
    let name = super::paths::file_name(path);
    name.ends_with(DATA_FILE) || name.ends_with(".puffin")
}

fn new_name(mut uuid: Uuid, mark: Option<Mark>, ending: &str) -> String {
    if let Some(Mark(mark)) = mark {
        let bits = (uuid.as_u128() >> 32 << 32) | u128::from(mark);
        uuid = Builder::from_u128(bits).with_version(Version::Custom).into_uuid();
    }
    format!("{PREFIX}{uuid}{ending}")
}

/// A name without a directory. With a mark, [`Author::of`] gives that back.
pub(crate) fn new_data_file(uuid: Uuid, mark: Option<Mark>) -> String {
    new_name(uuid, mark, DATA_FILE)
}

/// The name of a Parquet delete file, marked as by [`new_data_file`].
pub(crate) fn new_delete_file(uuid: Uuid, mark: Option<Mark>) -> String {
    new_name(uuid, mark, DELETE_FILE)
}

/// The name of a deletion vector, marked as by [`new_data_file`].
pub(crate) fn new_deletion_vector(uuid: Uuid, mark: Option<Mark>) -> String {
    new_name(uuid, mark, DELETION_VECTOR)
}
