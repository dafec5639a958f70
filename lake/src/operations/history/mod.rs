//! What users do with a lake's past: list it, follow it, name points in it, go back to one, and load each batch only once.

mod batches;
mod difference;
mod feed;
mod lineage;
mod log;
mod restore;
mod row_counts;
mod tags;

pub use batches::{batches, claim_batch};
pub use feed::{FeedSide, change_feed};
pub use lineage::split_table_name;
pub use log::{HistoryEntry, table_history};
pub use restore::{Restored, restore};
pub use tags::{TagInfo, create_tag, drop_tag, resolve, tags};
