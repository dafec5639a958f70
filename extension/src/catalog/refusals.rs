//! What the format cannot hold, and what to do instead.

use lake::{Error, ErrorKind};

use crate::bridge::ffi::Unsupported;

/// The error for a statement that asks for something unsupported.
pub fn refuse(what: Unsupported) -> Error {
    Error::new(ErrorKind::NotSupported, refusal(what))
}

pub fn refusal(what: Unsupported) -> String {
    let text = match what {
        Unsupported::Alteration => {
            "DuckLake does not support this form of ALTER. A sequence has no owner, and of the constraints only keys can be added later"
        }
        Unsupported::AddedGeneratedColumn => {
            "Adding generated columns after table creation is not supported yet. Replace the table, or use a view"
        }
        Unsupported::PartitionKey => {
            "Unsupported partition key. Use a top-level column, year(c), month(c), day(c), hour(c) or bucket(count, c)"
        }
        Unsupported::Comment => "DuckLake supports no comments on macros",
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
