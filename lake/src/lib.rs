//! The DuckLake 1.0 format: what is stored, how it is read and how a change is committed.
//!
//! The crate reaches its surroundings through the traits of [`engine`].

#![forbid(unsafe_code)]

mod catalog;
mod commit;
pub mod engine;
mod error;
pub mod footer;
pub mod operations;
pub mod prune;
pub mod scan;
pub mod spec;
pub mod state;
pub mod transaction;
pub mod write;

pub use catalog::{among, window};
pub use error::{Error, ErrorKind, Result};
pub use state::{AttachOptions, Lake};
