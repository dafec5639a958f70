//! An attached lake: where its files are, what is kept in memory between transactions, and how it is brought up to date.

mod attach_options;
mod bounds;
mod definitions;
mod format;
pub mod home;
mod lake;
mod load;
mod memo;
pub(crate) mod moment;
mod newest;
mod pending;
mod refresh;
mod retry;
mod table_data;
mod tables;
mod timeline;
mod touched;
mod view;

pub use attach_options::{AttachOptions, no_lake_here};
pub(crate) use bounds::{EagerStats, load_bounds};
pub(crate) use definitions::{DefinitionCache, Definitions};
pub use lake::{Access, Lake};
pub(crate) use load::{BEFORE_HISTORY, Span, WantedFiles, attach_deletes, load};
pub(crate) use memo::CommitMemo;
pub use moment::parse_moment;
pub(crate) use newest::{Newest, Start};
pub(crate) use pending::{Directories, PendingFiles};
pub(crate) use table_data::{Segment, TableData};
pub(crate) use tables::TableCache;
pub(crate) use timeline::{OwnCommit, Timeline};
pub use view::Reader;
pub(crate) use view::View;
