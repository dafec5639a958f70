//! The three catalog databases, behind [`lake::engine::Database`].

#![deny(unsafe_code)]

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
