//! Deciding, from its footer and its path, whether and how an existing Parquet file becomes part of a table.

mod exact_stats;
mod file_schema;
mod file_stats;
mod folders;
mod footer;
mod footer_limits;
mod geometry;
mod matching;
mod partition;
mod type_check;

pub use exact_stats::exact_stats;
pub use folders::hive_value;
pub use footer::footer_length;

use crate::spec::{Column, ColumnId, ColumnStats, NameMapping, PartitionKey};
use crate::{Error, Result, error};

#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub table_name: &'a str,
    pub columns: &'a [Column],
    pub partition_keys: &'a [PartitionKey],
    pub allow_missing: bool,
    pub ignore_extra_columns: bool,
    /// Folders named `key=value` count unless this is false.
    pub hive_partitioning: Option<bool>,
    /// Whether every partition key must have a folder. If not, the file's statistics may stand in for all of them.
    pub needs_folders: bool,
    /// Casts a text to the column's type, and returns the text form.
    pub cast: &'a (dyn Fn(&str, &Column) -> Result<String> + Sync),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Inspected {
    pub record_count: i64,
    pub mapping: Vec<NameMapping>,
    /// One for each leaf of the table, in column order, whether its values come from the file, a folder or a default.
    pub stats: Vec<(ColumnId, ColumnStats)>,
    /// One for each partition key. `None` if there are no keys, or if nothing proves that every row lies in the
    /// partition that the folders name: the file then belongs to no partition.
    pub partition_values: Option<Vec<Option<String>>>,
}

/// `footer` is the [`footer_length`] bytes in front of the file's last eight.
pub fn inspect(request: &Request, path: &str, file_size: u64, footer: &[u8]) -> Result<Inspected> {
    let file = File::decode(path, file_size, footer)?;
    let claims = partition::claims(request, path)?;
    let matched = matching::match_columns(request, &file, &claims)?;
    let partition_values = partition::proved_values(request, &file, &claims, &matched.stats)?;
    Ok(Inspected {
        record_count: file.record_count,
        mapping: matched.mapping,
        stats: matched.stats,
        partition_values,
    })
}

struct File<'a> {
    path: &'a str,
    metadata: parquet::file::metadata::ParquetMetaData,
    fields: Vec<file_schema::Field>,
    /// What GeoParquet's metadata says of each column, by name.
    geoparquet: serde_json::Value,
    record_count: i64,
}

impl<'a> File<'a> {
    fn decode(path: &'a str, file_size: u64, footer: &[u8]) -> Result<Self> {
        let (metadata, record_count) = footer::decode(path, file_size, footer)?;
        let fields = file_schema::fields(metadata.file_metadata().schema()).map_err(|cause| unreadable(path, cause))?;
        let geoparquet = geometry::geoparquet_columns(metadata.file_metadata());
        Ok(Self {
            path,
            metadata,
            fields,
            geoparquet,
            record_count,
        })
    }
}

fn unreadable(path: &str, cause: impl std::fmt::Display) -> Error {
    error!(
        InvalidInput,
        "File \"{path}\" is not a usable Parquet file: {cause}. Write it again, or leave it out"
    )
}
