//! The text forms of values and names.

pub mod blob;
pub(crate) mod calendar;
pub mod names;
pub(crate) mod number;
pub(super) mod quoting;
pub mod stored_sql;
pub mod struct_text;
pub mod time;
