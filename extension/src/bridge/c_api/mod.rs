//! What uses DuckDB's C API: the entry point, the scalar functions and the reading of vectors.

mod entry;
mod epoch;
mod frames;
mod murmur;
mod text_checks;
pub mod vectors;
