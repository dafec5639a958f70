//! What the format cannot hold, and what to do instead.

use lake::{Error, ErrorKind};

use crate::bridge::ffi::Unsupported;

/// The error for a statement that asks for something unsupported.
pub fn refuse(what: Unsupported) -> Error {
    Error::new(ErrorKind::NotSupported, refusal(what))
}

pub fn refusal(what: Unsupported) -> String {
    let text = match what {
        Unsupported::Index => {
            "DuckLake does not support indexes. To speed up filters, use ALTER TABLE ... SET SORTED BY or SET PARTITIONED BY"
        }
        Unsupported::Key => {
            "PRIMARY KEY/UNIQUE constraints are not supported in DuckLake, nor are FOREIGN KEY and ON CONFLICT. Use MERGE INTO to insert or update by a key"
        }
        Unsupported::Check => {
            "CHECK constraints are not supported in DuckLake. Use NOT NULL, or test the rows before inserting them"
        }
        Unsupported::Sequence => {
            "DuckLake does not support sequences. Use uuidv7() or the rowid column for identifiers"
        }
        Unsupported::UserType => {
            "DuckLake does not support user-defined types. Use the underlying type, or VARCHAR for an ENUM"
        }
        Unsupported::GeneratedColumn => "DuckLake does not support generated columns. Compute the value in a view",
        Unsupported::Compression => {
            "Defining a compression type for a column is not supported in DuckLake. Use set_option('parquet_compression', ...)"
        }
        Unsupported::PartitionKey => {
            "Unsupported partition key. Use a top-level column, year(c), month(c), day(c), hour(c) or bucket(count, c)"
        }
        Unsupported::Using => {
            "Column type cannot be modified using an expression in DuckLake. Add a new column and fill it with UPDATE"
        }
        Unsupported::Comment => "DuckLake supports comments only on tables, views and their columns",
        Unsupported::SecureView => "DuckLake cannot store that a view is secure. Use CREATE VIEW",
        Unsupported::ReturnedVirtualColumn => {
            "RETURNING gives only the table's own columns in DuckLake. Select virtual columns before the DELETE"
        }
        Unsupported::OverlappingChanges => {
            "One statement cannot change a DuckLake table twice. Use MERGE INTO, or two statements in a transaction"
        }
        _ => "DuckLake can store no functions other than macros. Use CREATE MACRO",
    };
    text.to_owned()
}
