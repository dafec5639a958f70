//! How a scan sees changes that are not committed yet.

use std::fmt::Debug;
use std::sync::Arc;

use roaring::RoaringTreemap;

use crate::prune::InlinedRun;
use crate::spec::NewFile;

/// A transaction's own changes to one table, which never change once a scan holds them.
pub(crate) trait Overlay: Debug + Send + Sync {
    fn new_files(&self) -> &[Arc<NewFile>];

    fn new_inlined_runs(&self) -> Vec<InlinedRun>;

    /// Whether the part with this key is gone as a whole.
    fn hides(&self, key: i64) -> bool;

    /// Whether new files have taken the place of the committed inlined rows.
    fn hides_inlined_rows(&self) -> bool;

    /// `None` if it has deleted nothing from the part.
    fn deleted_positions(&self, key: i64) -> Option<&RoaringTreemap>;
}
