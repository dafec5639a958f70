//! DuckLake as a DuckDB extension: ATTACH, the SQL functions, and the bridge to the C++ adapter.

#![deny(unsafe_code)]

mod attach;
#[allow(unsafe_code)]
mod bridge;
mod convert;
mod ddl;
mod export;
mod functions;
mod host;
mod refusals;
mod scan;
mod session;
mod statements;
mod stored_sql;
mod write;
