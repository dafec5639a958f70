//! What users do with a lake's past: list it, follow it, name points in it, go back to one, and load each batch only once.

mod batches;
mod difference;
mod feed;
mod lineage;
mod log;
mod restore;
mod tags;

pub use feed::FeedSide;
pub use log::HistoryEntry;
pub use restore::Restored;
pub use tags::TagInfo;
