//! The format's encodings, the inspection of files to register, and migration.
//!
//! Literal texts and hashes were taken from DuckDB 1.5.5 and the official extension.

#![cfg(test)]

mod encodings;
mod footers;
mod fuzz;
mod keys;
mod paths;
mod puffin_files;
mod registration;
mod statistics;
mod struct_text;
mod support;
