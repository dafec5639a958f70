//! What users do with a lake's past: list it, follow it, name points in it, go back to one, and load each batch only once.

mod batches;
mod difference;
mod feed;
mod lineage;
mod log;
mod restore;
mod row_counts;
mod tags;

pub use batches::batches;
pub use batches::claim_batch;
pub use feed::change_feed;
pub use lineage::schema_of_table;
pub use lineage::split_table_name;
pub use log::table_history;
pub use restore::restore;
pub use tags::create_tag;
pub use tags::drop_tag;
pub use tags::resolve;
pub use tags::tags;

pub use feed::FeedSide;
pub use log::HistoryEntry;
pub use restore::Restored;
pub use tags::TagInfo;
