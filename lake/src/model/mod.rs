//! The things that a lake is made of, as plain immutable values.

mod column;
mod ids;
mod stats;
mod types;

pub use column::*;
pub use ids::*;
pub use stats::*;
pub use types::*;
