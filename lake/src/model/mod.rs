//! The things that a lake is made of, as plain immutable values.

mod column;
mod deletes;
mod files;
mod ids;
mod inlined;
mod objects;
mod partitioning;
mod rows_by_snapshot;
mod stats;
mod storage;
mod types;

pub use column::*;
pub use deletes::*;
pub use files::*;
pub use ids::*;
pub use inlined::*;
pub use objects::*;
pub use partitioning::*;
pub use rows_by_snapshot::*;
pub use stats::*;
pub use storage::*;
pub use types::*;
