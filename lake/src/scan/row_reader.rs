//! What the engine does with the rows of a part.

use std::sync::Arc;

use super::{Candidate, Part, PartRead, Selection};
use crate::Result;
use crate::engine::Engine;
use crate::spec::{Column, Opaque, Table, Value};

/// Receives rows one by one. It may take the values.
pub type EachRow<'a> = &'a mut dyn FnMut(&mut [Value]) -> Result<()>;

/// What to compute from the rows of a part.
pub struct Projection<'a> {
    /// What to read, by id. Virtual columns may be among them.
    pub columns: &'a [Column],
    /// SQL over the names of `columns`.
    pub expressions: &'a [String],
    /// The chance that a row is taken.
    pub share: f64,
}

/// An engine that reads rows.
pub trait RowReader: Engine {
    /// Reads every selected value of the column, and fails if one cannot be read in its type.
    fn contains_null(&self, table: &Arc<Table>, column: &Column, part: &Part, selection: Selection) -> Result<bool>;

    /// Evaluates the projection for the selected rows, in order.
    fn read_rows(&self, read: PartRead, projection: &Projection<'_>, each: EachRow<'_>) -> Result<()>;

    /// Passes on the selected rows that satisfy the [`conditions`](super::Search::conditions) of a search, apart from its keys.
    fn find_candidates(
        &self,
        read: PartRead,
        conditions: Option<&Opaque>,
        each: &mut dyn FnMut(Candidate) -> Result<()>,
    ) -> Result<()>;

    /// Passes on the hashes of a search's keys.
    fn each_key(&self, conditions: &Opaque, each: &mut dyn FnMut(u64)) -> Result<()>;
}
