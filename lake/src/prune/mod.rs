//! What statistics prove about rows: ranges, the filters that are tested against them, and the bounds of files.

pub(crate) mod bounds;
mod inlined_rows;
mod predicate;
mod range;
pub mod stats;
mod time_casts;

pub use inlined_rows::{InlinedRows, InlinedRun, RUN_LENGTH};
pub use predicate::{Comparison, Constant, Facts, Predicate, Term, Verdict};
pub(crate) use range::RangeCache;
pub use range::{Contents, LeafTexts, Range};
pub use time_casts::TimeCast;
