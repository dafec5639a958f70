//! The three catalog databases, behind [`lake::engine::Database`].
//!
//! [`Target`] says which one an ATTACH string names, and each has a module with an `open`. A driver runs batches of
//! steps, provides the lake's write lock, and gives each failure a [`lake::ErrorKind`]. It does not interpret rows, or
//! the text of statements.
//!
//! What `open` returns may be shared by threads, but serves only the process that opened it. In a forked child every
//! session fails, and dropping the database closes nothing.

#![deny(missing_docs, unsafe_code)]

pub mod duckdb;
#[allow(unsafe_code)]
mod fork;
mod gate;
mod options;
mod pool;
mod pooled;
pub mod postgres;
mod process_bound;
mod redact;
pub mod sqlite;
mod steps;
mod target;
mod wait;

pub use options::Options;
pub use redact::redact;
pub use target::Target;
