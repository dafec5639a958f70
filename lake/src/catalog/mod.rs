//! All SQL for the catalog database. A statement is written once for all dialects, unless they differ.
//!
//! [`rows`] declares the tables, and [`writes`] turns a commit's plan into statements. Of the other functions, one that
//! takes a [`Batch`] only adds statements to it, so that several can share a round trip.

mod batch;
pub(crate) mod bootstrap;
pub(crate) mod condition;
mod connection;
pub(crate) mod declarations;
pub(crate) mod deletes;
pub(crate) mod erasure;
pub(crate) mod expiry;
pub(crate) mod file_filter;
pub(crate) mod file_paths;
pub(crate) mod file_stats;
pub(crate) mod files;
pub(crate) mod health;
pub(crate) mod home;
mod id_lists;
pub(crate) mod indexes;
pub(crate) mod inlined;
pub(crate) mod invariants;
pub(crate) mod locations;
pub(crate) mod mappings;
pub(crate) mod migration;
pub(crate) mod namespace;
pub(crate) mod namings;
pub(crate) mod old_partial_files;
pub(crate) mod options;
pub(crate) mod postgres;
pub(crate) mod records;
pub(crate) mod relations;
mod result_row;
pub(crate) mod rows;
pub(crate) mod schedule;
mod schemas;
pub(crate) mod sequences;
pub(crate) mod since;
pub(crate) mod sizes;
pub(crate) mod snapshots;
pub(crate) mod spent_tables;
pub(crate) mod stats;
pub(crate) mod succession;
pub(crate) mod table_probe;
pub(crate) mod transfer;
pub(crate) mod upkeep;
pub(crate) mod version;
pub mod window;
pub(crate) mod writes;

pub use batch::Batch;
pub use connection::Connection;
pub use id_lists::among;
use id_lists::id_list;
pub(crate) use relations::FEW_FILES;
pub use result_row::FromValue;
use result_row::Row;

/// The rows that are visible in the snapshot given as `$1`.
const VISIBLE: &str = "begin_snapshot <= $1 AND (end_snapshot IS NULL OR end_snapshot > $1)";
