//! What a statement has looked for in a table, kept so that its commit can look again among the rows of rivals.

use std::sync::Arc;

use super::keys::KeySearch;
use crate::prune::Predicate;
use crate::spec::{Column, Opaque, SnapshotId, Table};

/// It may find more rows than the statement would have, and never fewer.
#[derive(Clone, Debug)]
pub struct Search {
    /// The definition that the rows were read under.
    pub table: Arc<Table>,
    /// Serves to pass over parts.
    pub predicate: Predicate,
    /// The engine's own form of the filter, and of the keys that the table was joined with. Without it, all rows are found.
    pub conditions: Option<Opaque>,
    /// In place of conditions, the keys that a constraint depends on.
    pub(crate) keys: Option<Arc<KeySearch>>,
    /// The columns that the keys are made of, for messages.
    pub key_columns: Vec<Column>,
}

impl Search {
    /// Finds every row.
    pub fn of_all(table: Arc<Table>) -> Self {
        Self {
            table,
            predicate: Predicate::And(Vec::new()),
            conditions: None,
            keys: None,
            key_columns: Vec::new(),
        }
    }
}

/// A row that passes the filter of a search.
#[derive(Clone, Copy, Debug)]
pub struct Candidate {
    /// In its part.
    pub position: i64,
    /// -1 if it has none.
    pub row_id: i64,
    /// Its virtual column `snapshot_id`.
    pub snapshot: SnapshotId,
    /// A hash of its key, if the search has keys. The row is then found only if the search has this one.
    pub key: Option<u64>,
}
