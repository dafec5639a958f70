//! The one definition of which rows a table has: at a snapshot, with a transaction's own changes, or between snapshots.

mod extremes;
pub(crate) mod keys;
mod late_deletes;
mod mapping;
mod overlay;
mod part;
mod plan;
pub mod pushdown;
mod row_reader;
mod search;
mod selection;
mod statistics;
mod stored_deletes;
mod table_scan;
mod terms;
mod virtual_columns;

pub(crate) use extremes::has_tight_bounds;
pub use mapping::{FileColumn, PartRead, Source};
pub(crate) use overlay::Overlay;
pub use part::Part;
pub use row_reader::{EachKey, EachRow, Identify, Projection, RowReader};
pub use search::{Candidate, Search};
pub(crate) use selection::Keep;
pub use selection::Selection;
pub use statistics::Effort;
pub(crate) use stored_deletes::{read_delete_files, read_deletes_within, stored_deletes};
pub use table_scan::{Direction, Purpose, Rows, Scan};
pub use terms::Terms;
pub use virtual_columns::{VIRTUAL_COLUMNS, Virtual};
