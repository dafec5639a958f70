//! The DuckLake 1.0 format: what is stored, how it is read and how a change is committed.
//!
//! The crate reaches its surroundings through [`database::Database`] for metadata and [`host::Host`] for files.

#![forbid(unsafe_code)]

pub mod database;
mod error;
pub mod format;
pub mod layout;
pub mod model;
pub mod register;

pub use error::{Error, ErrorKind, Result};
