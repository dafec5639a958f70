//! What is kept in memory between transactions, and how it is brought up to date.

mod bounds;
mod definitions;
mod load;
mod newest;
mod refresh;
mod table_data;
mod tables;
mod timeline;

pub(crate) use definitions::{DefinitionCache, Definitions};
pub(crate) use load::{Span, load, load_bounds, load_files};
pub(crate) use newest::{Newest, Start};
pub(crate) use table_data::{Segment, TableData};
pub(crate) use tables::TableCache;
pub(crate) use timeline::{OwnCommit, Timeline};
