//! Rows and deletions that are kept in the catalog instead of in files.

mod cells;
mod deletes;
mod reads;
mod rows;
mod tables;

pub use cells::{can_store, decode, encode};
pub use deletes::*;
pub use reads::*;
pub use rows::*;
pub use tables::*;
