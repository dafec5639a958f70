//! What users ask of a lake beyond DDL and DML, as functions over a transaction.

pub mod copy;
pub mod data_path;
pub mod history;
pub mod import;
pub mod listings;
pub mod load;
pub mod maintenance;
mod reruns;
mod transactions;
pub mod verify;

pub use crate::commit::CommitOutcome;
pub use reruns::{Rerun, Reruns};
pub(crate) use transactions::{at_same_snapshot, in_new_transaction};
pub use transactions::{commit, commit_maintenance};
