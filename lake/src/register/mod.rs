//! Deciding, from its footer and its path, whether and how an existing Parquet file becomes part of a table.

mod folders;

pub use folders::hive_value;
