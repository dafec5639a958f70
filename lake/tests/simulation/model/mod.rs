//! What a lake should hold, in plain maps that know nothing of files, caches or a catalog.

mod draft;
mod footprint;
mod history;
mod row_rule;
mod serial;
mod tables;

pub use draft::Draft;
pub use history::History;
pub use tables::{Keys, Table};
