//! What the engine does with the rows of a part.

use std::sync::Arc;

use super::{Candidate, Part, PartRead, Selection, Terms};
use crate::Result;
use crate::engine::Engine;
use crate::spec::{Column, Opaque, Table, Value};

/// Receives rows one by one. It may take the values.
pub type EachRow<'a> = &'a mut dyn FnMut(&mut [Value]) -> Result<()>;

/// Receives rows, each with bytes that are equal exactly if the keys are.
pub type EachKey<'a> = &'a mut dyn FnMut(Candidate, &[u8]) -> Result<()>;

/// How much a read of keys tells of each row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Identify {
    /// Its position alone.
    Position,
    /// Also its id and its snapshot.
    History,
}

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

    /// Passes on the selected rows for which no term is NULL, in order.
    fn read_keys(&self, read: PartRead, terms: &Terms, identify: Identify, each: EachKey<'_>) -> Result<()>;

    /// The bytes that [`Self::read_keys`] gives for a row whose columns have these text forms.
    fn key_of(&self, columns: &[Column], texts: &[String]) -> Result<Vec<u8>>;

    /// The text forms of the terms, for the first selected row that satisfies a condition over their columns. It fails
    /// if a value up to there does not fit its declared type.
    fn first_row(&self, read: PartRead, terms: &Terms, condition: &str) -> Result<Option<Vec<Option<String>>>>;

    /// The bytes that a query may take. What the lake keeps of keys goes by that.
    fn memory_limit(&self) -> usize;
}
