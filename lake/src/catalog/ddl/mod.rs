//! The catalog's tables: what they are, and how those of older versions become them.

pub mod migrate;
mod survey;
