//! The one definition of which rows a table has: at a snapshot, with a transaction's own changes, or between snapshots.

mod extremes;
mod late_deletes;
mod mapping;
mod part;
mod plan;
mod predicate;
mod range;
mod selection;

pub(crate) use extremes::has_tight_bounds;
pub use mapping::{FileColumn, PartRead, Source, VIRTUAL_COLUMNS, Virtual};
pub use part::Part;
pub use plan::{Rows, Scan};
pub use predicate::{Comparison, Constant, Facts, Predicate, Term, Verdict};
pub(crate) use range::RangeCache;
pub use range::{Contents, Range};
pub use selection::Selection;
pub(crate) use selection::{Keep, file_deletes, read_delete_files, stored_deletes};
