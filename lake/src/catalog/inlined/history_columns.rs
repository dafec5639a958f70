//! The three columns that stand before the user's in an inlined table.

use crate::spec::{FormatVersion, ROW_ID_NAME, SNAPSHOT_ID_NAME};

/// Their names, which need no quotes.
#[derive(Clone, Copy, Debug)]
pub struct HistoryColumns {
    pub row_id: &'static str,
    pub begin: &'static str,
    pub end: &'static str,
}

impl HistoryColumns {
    /// Since 1.1 the shorter names are the user's to take.
    pub fn of(version: FormatVersion) -> Self {
        if version < FormatVersion::V1_1 {
            Self {
                row_id: "row_id",
                begin: "begin_snapshot",
                end: "end_snapshot",
            }
        } else {
            Self {
                row_id: "_ducklake_row_id",
                begin: "_ducklake_begin_snapshot",
                end: "_ducklake_end_snapshot",
            }
        }
    }

    /// In the order of the table.
    pub fn names(self) -> [&'static str; 3] {
        [self.row_id, self.begin, self.end]
    }
}

/// Whether an inlined table or a data file needs this column name for itself.
pub fn is_reserved(version: FormatVersion, name: &str) -> bool {
    let of_inlined_tables = HistoryColumns::of(version).names();
    let mut reserved = of_inlined_tables.iter().chain(&[ROW_ID_NAME, SNAPSHOT_ID_NAME]);
    reserved.any(|reserved| reserved.eq_ignore_ascii_case(name))
}
