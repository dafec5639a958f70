//! Deciding, from its footer and its path, whether and how an existing Parquet file becomes part of a table.

mod decode;
mod exact_stats;
mod field_ids;
mod file_schema;
mod file_stats;
mod folders;
mod geometry;
mod limits;
mod matching;
mod partition;
mod type_check;

pub use decode::footer_length;
pub(crate) use exact_stats::exact_stats;
pub use folders::hive_value;

use crate::spec::{Column, ColumnId, ColumnStats, NameMapping, PartitionKey};
use crate::{Error, Result, error};

/// The table that files are to be added to, and how strictly they must fit it.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    /// For messages.
    pub table_name: &'a str,
    /// The table's present ones.
    pub columns: &'a [Column],
    /// Above every id that the table has ever given to a column or field.
    pub next_column_id: ColumnId,
    /// Empty if the table is not partitioned.
    pub partition_keys: &'a [PartitionKey],
    /// A column or field that a file lacks reads as its initial default, instead of failing.
    pub allow_missing: bool,
    /// A column or field that the table lacks is left out, instead of failing.
    pub ignore_extra_columns: bool,
    /// Folders named `key=value` count unless this is false.
    pub hive_partitioning: Option<bool>,
    /// Whether every partition key must have a folder. If not, the file's statistics may stand in for all of them.
    pub needs_folders: bool,
    /// Whether the engine's Parquet reader keeps the nanoseconds of a time of day.
    pub reads_nanoseconds: bool,
    /// Casts a text to the column's type, and returns the text form.
    pub cast: &'a (dyn Fn(&str, &Column) -> Result<String> + Sync),
}

/// What the catalog must record of a file that fits.
#[derive(Clone, Debug, PartialEq)]
pub struct Inspected {
    /// The sum of its row groups, whatever count the file itself states.
    pub record_count: i64,
    /// Empty ones count too.
    pub row_group_count: usize,
    /// The source of each column. One that is not here reads as its initial default.
    pub mapping: Vec<NameMapping>,
    /// One for each leaf of the table, in column order, whether its values come from the file, a folder or a default.
    pub stats: Vec<(ColumnId, ColumnStats)>,
    /// One for each partition key. `None` if there are no keys, or if nothing proves that every row lies in the
    /// partition that the folders name: the file then belongs to no partition.
    pub partition_values: Option<Vec<Option<String>>>,
}

/// Checks that a file can be read as rows of the table, without reading any. `footer` is the [`footer_length`] bytes in
/// front of the file's last eight, and may hold anything.
///
/// Fails with `InvalidInput` if the file is unusable or does not fit, and with `Constraint` if it may break a NOT NULL.
pub fn inspect(request: &Request, path: &str, file_size: u64, footer: &[u8]) -> Result<Inspected> {
    let file = File::decode(path, file_size, footer)?;
    field_ids::require_none_dropped(request, &file)?;
    let claims = partition::claims(request, path)?;
    let matched = matching::match_columns(request, &file, &claims)?;
    let partition_values = partition::proved_values(request, &file, &claims, &matched.stats)?;
    Ok(Inspected {
        record_count: file.record_count,
        row_group_count: file.metadata.num_row_groups(),
        mapping: matched.mapping,
        stats: matched.stats,
        partition_values,
    })
}

/// A decoded footer.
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
        let (metadata, record_count) = decode::decode(path, file_size, footer)?;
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
