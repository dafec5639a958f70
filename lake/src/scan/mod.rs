//! The one definition of which rows a table has: at a snapshot, with a transaction's own changes, or between snapshots.

mod extremes;
mod late_deletes;
mod mapping;
mod overlay;
mod part;
mod plan;
mod row_reader;
mod selection;

pub(crate) use extremes::has_tight_bounds;
pub use mapping::{FileColumn, PartRead, Source, VIRTUAL_COLUMNS, Virtual};
pub(crate) use overlay::Overlay;
pub use part::Part;
pub use plan::{Direction, Effort, Purpose, Rows, Scan};
pub use row_reader::{EachRow, Projection, RowReader};
pub use selection::Selection;
pub(crate) use selection::{Keep, read_delete_files, stored_deletes};
