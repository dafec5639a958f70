//! What can be told of a scan's rows without reading them: how many there are, and what their values lie within.

use std::sync::atomic::Ordering::Relaxed;

use super::plan::Plan;
use super::{Part, Rows, Scan, extremes};
use crate::Result;
use crate::catalog::FEW_FILES;
use crate::catalog::sizes;
use crate::engine::Engine;
use crate::prune::{Predicate, Range};
use crate::spec::{Column, is_within_list, leaves};
use crate::state::{Reader, TableData};

/// How much a caller will pay to learn a column's range.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effort {
    /// Bounds are read from the catalog only for a table of few files, and the range is never exact.
    Cheap,
    /// All bounds are read, and the footers of files if that can prove the range exact.
    Exact,
}

impl Scan {
    /// About how many rows the parts have left, before any filter. It opens no file.
    pub fn estimated_rows(&self, reader: Reader<'_>) -> Result<u64> {
        let mut sum = 0_u64;
        for (_, part) in self.parts(reader)? {
            let committed = part.row_count().saturating_sub(part.estimated_deletes());
            let left = committed.saturating_sub(self.own_deletes(part));
            sum = sum.saturating_add(left.max(0) as u64);
        }
        Ok(sum)
    }

    /// How many data files it would read without its filter. It asks the catalog if that has applied the filter.
    pub fn all_files(&self, reader: Reader<'_>) -> Result<usize> {
        let data = &self.plan(reader)?.data;
        let committed = match data.is_narrowed {
            true => sizes::file_count(&mut reader.access().connect()?, self.table.id, data.snapshot.id)?,
            false => data.file_count(),
        };
        Ok(committed + self.local.as_ref().map_or(0, |local| local.new_files().len()))
    }

    /// The exact number of rows of a scan without a filter, if the catalog and the delete files tell it.
    pub fn count(&self, reader: Reader<'_>) -> Result<Option<i64>> {
        if !self.predicate.conjuncts().is_empty() {
            return Ok(None);
        }
        let plan = self.plan(reader)?;
        let mut sum = 0;
        for (_, part) in &plan.parts {
            match self.count_part(reader.engine, &plan.data, part)? {
                Some(count) => sum += count,
                None => return Ok(None),
            }
        }
        Ok(Some(sum))
    }

    /// How many rows a part contributes, if that can be told without opening it.
    fn count_part(&self, engine: &dyn Engine, data: &TableData, part: &Part) -> Result<Option<i64>> {
        let Rows::At(snapshot) = self.rows else { return Ok(None) };
        if part.has_rows_after(snapshot.id) {
            return Ok(None);
        }
        let own = self.own_deletes(part);
        let deleted = match part.file().map(|file| (file.delete_files(), file.inlined_deletes())) {
            Some(([], [])) => own,
            Some(([only], [])) if data.was_newest => only.count + own,
            // Two stores can overlap, and a delete file can hold deletions of later snapshots.
            _ => self.select(engine, part)?.deletes.len(),
        };
        Ok(Some(part.row_count() - deleted))
    }

    /// A range that covers the column in every row of the scan. `None` if some bounds are not in memory, and the effort
    /// does not allow for reading them.
    pub fn range(&self, reader: Reader<'_>, column: &Column, effort: Effort) -> Result<Option<Range>> {
        let plan = self.plan(reader)?;
        match effort {
            Effort::Exact => plan.require_bounds(reader, &self.table, &[column])?,
            Effort::Cheap => self.load_cheap_bounds(reader, plan, column)?,
        }
        for (_, part) in &plan.parts {
            if let Part::Inlined(run) = part {
                Range::learn_fields(&run.rows, column, || reader.engine.leaf_values(&run.rows))?;
            }
        }
        let Some(mut range) = self.union_of_parts(plan, column) else {
            return Ok(None);
        };
        range.contents.exact = match effort {
            Effort::Cheap => false,
            Effort::Exact => {
                let parts = plan.parts.iter().map(|(_, part)| part);
                let whole_parts = parts.filter(|part| self.returns_all_of(part));
                extremes::are_reached(reader.engine, &self.table, column, &range, whole_parts)?
            }
        };
        Ok(Some(range))
    }

    /// The optimizer asks for one column after another, so those of a small table are all read at once.
    fn load_cheap_bounds(&self, reader: Reader<'_>, plan: &Plan, column: &Column) -> Result<()> {
        if self.table.storage.has_many_files.load(Relaxed) || plan.data.file_count() >= FEW_FILES {
            return Ok(());
        }
        if plan
            .data
            .segments
            .iter()
            .all(|segment| segment.bounds(column).is_some())
        {
            return Ok(());
        }
        let all_columns: Vec<_> = leaves(&self.table.columns).collect();
        plan.require_bounds(reader, &self.table, &all_columns)
    }

    fn union_of_parts(&self, plan: &Plan, column: &Column) -> Option<Range> {
        let is_repeated = is_within_list(&self.table.columns, column.id);
        let mut union = Range::EMPTY;
        for (_, part) in &plan.parts {
            let mut range = part.range(column)?;
            // Within a list, DuckDB's writer can count a NULL parent twice, until no value seems left.
            if is_repeated && !range.contents.ordinary && part.file().is_some() {
                range = Range::unknown(column);
            }
            union = union.union(&range);
        }
        Some(union)
    }

    fn returns_all_of(&self, part: &Part) -> bool {
        let has_all_insertions = matches!(self.rows, Rows::At(snapshot) if !part.has_rows_after(snapshot.id));
        has_all_insertions && part.estimated_deletes() == 0 && self.own_deletes(part) == 0
    }

    /// Takes out the files in which every row satisfies the predicate, so that a DELETE can drop them unread.
    ///
    /// Returns the scan of the rest, those files, and how many rows they still have. A file with none left is in neither.
    pub fn without_covered(&self, reader: Reader<'_>, predicate: &Predicate) -> Result<(Self, Vec<Part>, i64)> {
        let plan = self.plan(reader)?;
        plan.require_bounds(reader, &self.table, &predicate.columns())?;
        let mut rest = Vec::new();
        let mut covered = Vec::new();
        let mut covered_rows = 0;
        for (index, part) in &plan.parts {
            let is_covered = part.file().is_some() && !part.judge(&self.table, predicate).misses;
            if is_covered && let Some(count) = self.count_part(reader.engine, &plan.data, part)? {
                if count != 0 {
                    covered_rows += count;
                    covered.push(part.clone());
                }
            } else {
                rest.push((*index, part.clone()));
            }
        }
        Ok((self.with_plan(plan.with_parts(rest)), covered, covered_rows))
    }
}
