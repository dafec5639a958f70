//! Encodings that the format prescribes.

pub mod blob;
pub mod bucket;
mod calendar;
pub mod changes;
pub mod deletion_vector;
pub mod file_names;
pub mod key;
pub mod names;
mod number;
pub mod paths;
pub mod promotion;
pub mod stats;
pub mod stored_sql;
pub mod struct_text;
pub mod time;
