//! Rows and deletions that are kept in the catalog instead of in files.

mod cells;
mod deletes;
mod history_columns;
mod reads;
mod rows;
mod tables;

pub use cells::{as_inserted, can_store, decode, encode};
pub use deletes::*;
pub use history_columns::*;
pub use reads::*;
pub use rows::*;
pub use tables::*;
