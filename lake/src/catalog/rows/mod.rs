//! One struct for each table of the catalog, whose fields are the table's columns.
//!
//! The columns are written down only here. `CREATE TABLE`, inserts, whole-row selects and migrations derive from them,
//! for the [`FormatVersion`](crate::spec::FormatVersion) of the lake. To add a column, append a field with
//! `[since V…]`: older lakes then neither store nor select it, and read it as its default.

mod definitions;
mod field;
mod files;
mod lake;
mod own;
mod stats;
mod table;
#[cfg(test)]
mod tests;

pub use definitions::*;
pub use field::{ColumnKind, Field, Time, Uuid};
pub use files::*;
pub use lake::*;
pub use own::*;
pub use stats::*;
pub use table::{CatalogColumn, CatalogRow, CatalogTable, Constraint};

use crate::spec::FormatVersion;

/// The tables that the format prescribes for a version, in the order in which they are created.
pub fn format_tables(version: FormatVersion) -> impl Iterator<Item = CatalogTable> {
    FORMAT_TABLES.into_iter().filter(move |table| table.since <= version)
}

const FORMAT_TABLES: [CatalogTable; 29] = [
    MetadataRow::TABLE,
    SnapshotRow::TABLE,
    SnapshotChangesRow::TABLE,
    SchemaRow::TABLE,
    TableRow::TABLE,
    ViewRow::TABLE,
    ColumnRow::TABLE,
    TagRow::TABLE,
    ColumnTagRow::TABLE,
    DataFileRow::TABLE,
    DeleteFileRow::TABLE,
    FileColumnStatsRow::TABLE,
    FileVariantStatsRow::TABLE,
    TableStatsRow::TABLE,
    TableColumnStatsRow::TABLE,
    PartitionInfoRow::TABLE,
    PartitionColumnRow::TABLE,
    FilePartitionValueRow::TABLE,
    SortInfoRow::TABLE,
    SortExpressionRow::TABLE,
    ScheduledFileRow::TABLE,
    InlinedDataTableRow::TABLE,
    SchemaVersionRow::TABLE,
    ColumnMappingRow::TABLE,
    NameMappingRow::TABLE,
    MacroRow::TABLE,
    MacroImplRow::TABLE,
    MacroParameterRow::TABLE,
    ViewColumnTagRow::TABLE,
];

/// Our own tables that commits write. A new PostgreSQL catalog has them from the start, for the roles that may not
/// create tables.
pub const OWN_TABLES_OF_COMMITS: [CatalogTable; 6] = [
    UpkeepRow::TABLE,
    SnapshotTagRow::TABLE,
    BatchRow::TABLE,
    OperationRow::TABLE,
    AddedFileRow::TABLE,
    SequenceRow::TABLE,
];

/// Our own tables that a copy of the catalog takes over as they are.
pub const OWN_TABLES: [CatalogTable; 6] = [
    SnapshotTagRow::TABLE,
    BatchRow::TABLE,
    OperationRow::TABLE,
    AddedFileRow::TABLE,
    SequenceRow::TABLE,
    OldPartialFileRow::TABLE,
];
