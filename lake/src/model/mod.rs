//! The things that a lake is made of, as plain immutable values.

mod column;
mod ids;
mod partitioning;
mod stats;
mod types;

pub use column::*;
pub use ids::*;
pub use partitioning::*;
pub use stats::*;
pub use types::*;
