//! The border with C++ and with DuckDB's C API. All `unsafe` of the extension is here.

mod entry;
mod errors;
mod frames;
#[path = "ffi.rs"]
mod interface;
mod murmur;
mod text_checks;
pub mod vectors;
mod writeback;

pub use errors::{EngineError, Outcome, from_engine, guard, parse_error};
pub use interface::ffi;
pub use writeback::start_writeback;

// SAFETY: the adapter's classes only forward to parts of DuckDB that its own worker threads share: a client context
// during a query, an attached database, and immutable values.
unsafe impl Sync for ffi::Engine {}
unsafe impl Sync for ffi::InterruptFlag {}
unsafe impl Send for ffi::Native {}
unsafe impl Sync for ffi::Native {}
unsafe impl Send for ffi::MetadataDatabase {}
unsafe impl Sync for ffi::MetadataDatabase {}
