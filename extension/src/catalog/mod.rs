//! A lake as one of DuckDB's catalogs: ATTACH, transactions, and the objects that statements name, create and alter.

mod alter;
mod attach_options;
mod attachment;
mod clauses;
mod constraints;
mod create;
mod describe;
mod export;
mod lookup;
mod macros;
mod objects;
mod open;
mod refusals;
mod relation;
mod reruns;
pub mod schemas;
mod session;
mod stored_sql;

pub use attachment::{Attachment, attach};
pub use open::with_new_catalog;
pub use refusals::refusal;
pub use relation::Relation;
pub use reruns::{Reruns, can_be_read_again, is_generator};
pub use session::Session;
pub use stored_sql::{load_sort_key, without_lake_in_sequences};
