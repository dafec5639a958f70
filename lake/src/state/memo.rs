//! Spares a lone writer reading back what it wrote.

use std::collections::HashMap;

use crate::catalog::stats::TableStats;
use crate::spec::{ObjectId, Snapshot};

/// The table statistics that our last commit left, which hold for as long as it is the newest.
#[derive(Default)]
pub(crate) struct CommitMemo {
    pub snapshot: Option<Snapshot>,
    pub stats: HashMap<ObjectId, TableStats>,
    /// How many of our commits, up to that one, had no other writer's between them.
    pub commits_in_a_row: u64,
}
