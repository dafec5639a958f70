//! The DuckLake format, 1.0 and 1.1: what is stored, how it is read and how a change is committed.
//!
//! The crate reaches its surroundings through the traits of [`engine`]. To use it:
//!
//! 1. [`Lake::open`] attaches the lake in a catalog database.
//! 2. [`Transaction::new`] begins a transaction, and [`Transaction::with`] gives the [`Context`] for a statement.
//! 3. The context's methods look up, create and alter objects, and give a [`scan::Scan`] or a [`write::Writer`].
//!    [`operations`] has everything else, as functions over a context.
//! 4. [`operations::commit`] or [`Context::rollback`] ends the transaction.
//!
//! `docs/architecture.md` has a map of the modules and a glossary.

#![forbid(unsafe_code)]
#![deny(missing_docs)]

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
pub use transaction::{Context, Transaction};
