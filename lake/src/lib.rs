//! The DuckLake 1.0 format: what is stored, how it is read and how a change is committed.
//!
//! The crate reaches its surroundings through [`database::Database`] for metadata and [`host::Host`] for files.

#![forbid(unsafe_code)]

mod cache;
pub mod catalog;
mod commit;
pub mod copy;
pub mod database;
mod error;
pub mod format;
pub mod history;
pub mod home;
pub mod host;
mod lake;
pub mod layout;
pub mod listings;
pub mod load;
pub mod maintenance;
pub mod model;
mod moment;
pub mod options;
mod parallel;
pub mod register;
pub mod scan;
pub mod transaction;
pub mod verify;
pub mod write;

pub use error::{Error, ErrorKind, Result};
pub use lake::{Access, AttachOptions, Lake, no_lake_here};
pub use moment::Moment;

pub const FORMAT_VERSION: &str = "1.0";
