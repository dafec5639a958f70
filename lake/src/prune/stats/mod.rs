//! Column statistics: those of a file or of inlined rows, and the table's row that covers them all.

pub(crate) mod bounds;
pub(crate) mod geometry;
mod shape;
mod shredding;
mod table;
mod values;
mod variant;
mod writer;

pub use bounds::MAX_BOUND_BYTES;
pub use shape::{Rounding, Shape};
pub(crate) use table::may_be_unknown;
pub use table::widen;
pub use values::{from_cells, from_values};
pub use writer::{LongValue, WriterStats, from_writer};
