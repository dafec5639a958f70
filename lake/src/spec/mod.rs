//! The things that a lake is made of, as plain values, and the encodings that the format prescribes.

pub mod bucket;
pub mod changes;
pub mod deletion_vector;
pub mod file_names;
pub mod key;
pub mod options;
pub mod paths;
pub mod promotion;
pub mod puffin;
pub mod skipped_stats;
pub mod text;

mod column;
mod deletes;
mod files;
mod ids;
mod macros;
mod objects;
mod partitioning;
mod rows_by_snapshot;
mod schema_name;
mod snapshot;
mod stats;
mod storage;
mod stored_path;
mod types;
mod value;
mod version;

pub use column::*;
pub use deletes::*;
pub use files::*;
pub use ids::*;
pub use macros::*;
pub use objects::*;
pub use partitioning::*;
pub use rows_by_snapshot::*;
pub use schema_name::*;
pub use snapshot::*;
pub use stats::*;
pub use storage::*;
pub use stored_path::*;
pub use text::quoting::{literal, quote};
pub use types::*;
pub use value::*;
pub use version::*;
