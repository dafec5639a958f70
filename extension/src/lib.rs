//! DuckLake as a DuckDB extension: ATTACH, the SQL functions, and the bridge to the C++ adapter.
//!
//! The modules, the bridges and the adapter's folders divide by the same subjects. The bridge gives the contract of
//! each function that C++ calls.

#![deny(unsafe_code)]

#[allow(unsafe_code)]
mod bridge;
mod catalog;
mod engine;
mod functions;
mod scan;
mod values;
mod write;
