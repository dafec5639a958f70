//! A scan of one table: the parts that it reads, and what the optimizer may know about them.

use std::sync::{Arc, OnceLock};

use super::Overlay;
use super::extremes;
use super::late_deletes::LateDeletes;
use super::part::{Part, partition_facts};
use super::selection::{Keep, Selection, stored_deletes};
use crate::Result;
use crate::catalog::FEW_FILES;
use crate::catalog::snapshots::{self, Gap};
use crate::engine::Engine;
use crate::prune::InlinedRun;
use crate::prune::{Facts, Predicate, Range};
use crate::spec::*;
use crate::state::Reader;
use crate::state::{Segment, Span, TableData, WantedFiles, load, load_bounds};

/// If the catalog's own test leaves a file or two, opening them costs less than a second pass over the statistics.
fn needs_bounds(data: &TableData) -> bool {
    !data.is_narrowed || data.file_count() > 2
}

/// Which of a table's rows are wanted.
#[derive(Clone, Copy, Debug)]
pub enum Rows {
    At(Snapshot),
    /// From a snapshot through another.
    Inserted(SnapshotId, Snapshot),
    Deleted(SnapshotId, Snapshot),
}

/// What the rows of a scan are for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// They are only read, so the catalog may leave out files that the filter excludes.
    Query,
    /// Some will be deleted or updated, so the scan must see the very files that later statements will.
    Delete,
}

/// Which end of a column's values comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// The least.
    Ascending,
    /// The greatest.
    Descending,
}

/// How much a caller will pay to learn a column's range.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effort {
    /// Bounds are read from the catalog only for a table of few files, and the range is never exact.
    Cheap,
    /// All bounds are read, and the footers of files if that can prove the range exact.
    Exact,
}

#[derive(Clone, Debug)]
struct Plan {
    data: Arc<TableData>,
    /// Each with its place among all of the table's parts.
    parts: Vec<(u64, Part)>,
}

#[derive(Clone, Debug)]
pub struct Scan {
    pub table: Arc<Table>,
    rows: Rows,
    /// The transaction's own changes, as they were when the statement began.
    local: Option<Arc<dyn Overlay>>,
    predicate: Predicate,
    /// A scan that feeds a DELETE must see the very files that later statements will.
    feeds_delete: bool,
    /// The snapshots that a change feed passes over.
    pub(crate) unlisted: Arc<[SnapshotId]>,
    /// The expired snapshots that a change feed has allowed for.
    pub(crate) gaps: Option<Arc<[Gap]>>,
    plan: OnceLock<Arc<Plan>>,
}

impl Scan {
    pub(crate) fn new(table: Arc<Table>, rows: Rows, local: Option<Arc<dyn Overlay>>) -> Self {
        Self {
            table,
            rows,
            local,
            predicate: Predicate::And(Vec::new()),
            feeds_delete: false,
            unlisted: Arc::default(),
            gaps: None,
            plan: OnceLock::new(),
        }
    }

    /// A scan of rows that belong to no lake.
    pub fn of_runs(table: Arc<Table>, inlined: Vec<InlinedRun>) -> Self {
        let parts = (0..).zip(inlined.into_iter().map(Part::Inlined)).collect();
        Self::new(table, Rows::At(Snapshot::default()), None).with_plan(Plan {
            data: Arc::default(),
            parts,
        })
    }

    fn with_plan(&self, plan: Plan) -> Self {
        Self {
            plan: Arc::new(plan).into(),
            ..self.clone()
        }
    }

    /// Equal for scans that return the same rows within one statement.
    pub fn signature(&self) -> String {
        format!(
            "{:p} {:?} {:?} {}",
            Arc::as_ptr(&self.table),
            self.rows,
            self.predicate,
            self.local.is_some()
        )
    }

    /// The same scan without the parts that cannot satisfy a filter, which the caller still applies.
    pub fn narrowed(&self, reader: Reader<'_>, filter: Predicate, purpose: Purpose) -> Result<Self> {
        let mut scan = Self {
            feeds_delete: self.feeds_delete || purpose == Purpose::Delete,
            ..self.clone()
        };
        if filter.columns().is_empty() {
            return Ok(scan);
        }
        if let Some(plan) = self.plan.get() {
            self.require_bounds(reader, plan, &filter.columns())?;
            let parts = plan
                .parts
                .iter()
                .filter(|(_, part)| part.judge(&self.table, &filter).matches);
            scan = scan.with_plan(Plan {
                data: plan.data.clone(),
                parts: parts.cloned().collect(),
            });
        }
        scan.predicate = Predicate::And(vec![scan.predicate, filter]);
        Ok(scan)
    }

    fn require_bounds(&self, reader: Reader<'_>, plan: &Plan, columns: &[&Column]) -> Result<()> {
        if !needs_bounds(&plan.data) {
            return Ok(());
        }
        let mut segments: Vec<Arc<Segment>> = Vec::new();
        for (_, part) in &plan.parts {
            match part {
                Part::Stored(segment, _) if segments.last().is_none_or(|last| !Arc::ptr_eq(last, segment)) => {
                    segments.push(segment.clone())
                }
                _ => {}
            }
        }
        load_bounds(reader.access(), &self.table, &plan.data.snapshot, &segments, columns)
    }

    fn plan(&self, reader: Reader<'_>) -> Result<&Plan> {
        if let Some(plan) = self.plan.get() {
            return Ok(plan);
        }
        let data = match self.rows {
            Rows::At(snapshot) => reader.table_data(
                &self.table,
                snapshot,
                Some(&self.predicate).filter(|_| !self.feeds_delete),
            )?,
            Rows::Inserted(first, last) | Rows::Deleted(first, last) => {
                let span = Span {
                    first: SnapshotId(first.0 - 1),
                    last,
                };
                let wanted = match self.rows {
                    Rows::Inserted(..) => WantedFiles::InsertedSince(first),
                    _ => WantedFiles::All,
                };
                let data = load(reader.access(), &self.table, span, wanted)?;
                if let Some(gaps) = &self.gaps
                    && **gaps != snapshots::gaps(&mut reader.access().connect()?, span.first, last.id)?
                {
                    return Err(snapshots::expired(span.first));
                }
                Arc::new(data)
            }
        };
        if needs_bounds(&data) {
            load_bounds(
                reader.access(),
                &self.table,
                &data.snapshot,
                &data.segments,
                &self.predicate.columns(),
            )?;
        }
        let plan = Arc::new(Plan {
            parts: self.choose_parts(&data),
            data,
        });
        Ok(self.plan.get_or_init(|| plan))
    }

    fn choose_parts(&self, data: &TableData) -> Vec<(u64, Part)> {
        let columns = self.predicate.columns();
        let is_gone = |key| self.local.as_ref().is_some_and(|local| local.hides(key));
        let (mut parts, mut index) = (Vec::new(), 0);
        for segment in &data.segments {
            let bounds: Vec<_> = columns.iter().map(|column| segment.bounds(column)).collect();
            let bounds_of = |column: &Column| bounds[columns.iter().position(|known| known.id == column.id)?].as_ref();
            let summary = Facts {
                range: &|column| Some(bounds_of(column)?.summary.clone()),
                partition: Default::default(),
            };
            if self.predicate.judge(&summary).matches {
                for (slot, file) in segment.files.iter().enumerate() {
                    let facts = Facts {
                        range: &|column| Some(bounds_of(column)?.get(slot)),
                        partition: partition_facts(&self.table, Some(file)),
                    };
                    if self.predicate.judge(&facts).matches && self.concerns(file) && !is_gone(file.id.0) {
                        parts.push((index + slot as u64, Part::Stored(segment.clone(), slot)));
                    }
                }
            }
            index += segment.files.len() as u64;
        }
        let local = self.local.iter();
        let others = (local
            .clone()
            .flat_map(|local| local.new_files())
            .cloned()
            .map(Part::New))
        .chain(
            data.inlined
                .iter()
                .filter(|_| !local.clone().any(|local| local.hides_inlined_rows()))
                .cloned()
                .map(Part::Inlined),
        )
        .chain(
            local
                .clone()
                .flat_map(|local| local.new_inlined_runs())
                .map(Part::Inlined),
        );
        // The rows of one inlined table count as one file, and the transaction's own as one more.
        let tables = self.table.storage.inlined_tables.lock().clone();
        let numbered = others.map(|part| match &part {
            Part::Inlined(run) => (
                index
                    + tables
                        .iter()
                        .position(|known| *known.name == *run.rows.table_name)
                        .unwrap_or(tables.len()) as u64,
                part,
            ),
            _ => {
                index += 1;
                (index - 1, part)
            }
        });
        parts.extend(
            numbered.filter(|(_, part)| !is_gone(part.key()) && part.judge(&self.table, &self.predicate).matches),
        );
        parts
    }

    fn concerns(&self, file: &DataFile) -> bool {
        match self.rows {
            Rows::At(snapshot) => file.lifetime.contains(snapshot.id),
            Rows::Inserted(..) => file.partial_max.is_some() || !self.unlisted.contains(&file.lifetime.begin),
            Rows::Deleted(first, last) => {
                file.lifetime
                    .end
                    .is_some_and(|end| end <= last.id && !self.unlisted.contains(&end))
                    || file
                        .delete_files()
                        .iter()
                        .any(|deletes| deletes.partial_max.is_none_or(|newest| newest >= first))
                    || file.inlined_deletes().iter().any(|(_, snapshot)| *snapshot >= first)
            }
        }
    }

    /// The parts to read, each with its place among all of the table's.
    pub fn parts(&self, reader: Reader<'_>) -> Result<&[(u64, Part)]> {
        Ok(&self.plan(reader)?.parts)
    }

    /// Puts first the parts whose values lie furthest in a direction, so that a top-N query can skip the rest.
    pub fn ordered_by(&self, reader: Reader<'_>, column: &Column, direction: Direction) -> Result<Self> {
        let descending = direction == Direction::Descending;
        let mut plan = self.plan(reader)?.clone();
        self.require_bounds(reader, &plan, &[column])?;
        let bound = |part: &Part| {
            part.range(column)
                .and_then(|range| if descending { range.max } else { range.min })
        };
        let mut keyed: Vec<_> = plan.parts.into_iter().map(|entry| (bound(&entry.1), entry)).collect();
        keyed.sort_by(|(left, _), (right, _)| {
            let order = left.partial_cmp(right).unwrap_or(std::cmp::Ordering::Equal);
            if descending { order.reverse() } else { order }
        });
        plan.parts = keyed.into_iter().map(|(_, entry)| entry).collect();
        Ok(self.with_plan(plan))
    }

    fn own_deletes(&self, part: &Part) -> &[i64] {
        self.local
            .as_ref()
            .map_or(&[], |local| local.deleted_positions(part.key()))
    }

    /// Whether the part may hold rows that were inserted after the snapshot.
    fn is_partial(part: &Part, snapshot: SnapshotId) -> bool {
        part.file()
            .and_then(|file| file.partial_max)
            .is_some_and(|newest| newest > snapshot)
    }

    /// Reads the part's delete files.
    pub fn select(&self, engine: &dyn Engine, part: &Part) -> Result<Selection> {
        Ok(self.select_with(part, stored_deletes(engine, &self.table, part)?))
    }

    /// Like [`Self::select`] for a query, which may skip most of the part and so not need most of its deletions.
    pub fn select_lazily(&self, engine: &dyn Engine, part: &Part) -> Result<Selection> {
        let (Rows::At(snapshot), Some(file)) = (self.rows, part.file()) else {
            return self.select(engine, part);
        };
        let Some(late) = LateDeletes::of(&self.table, file, snapshot.id) else {
            return self.select(engine, part);
        };
        let inlined = file.inlined_deletes().iter().copied().collect();
        Ok(Selection {
            late_deletes: Some(Arc::new(late)),
            ..self.select_with(part, inlined)
        })
    }

    fn select_with(&self, part: &Part, mut deletes: Deletes) -> Selection {
        let lifetime = part.file().map(|file| file.lifetime).unwrap_or_default();
        let (keep, needs_insertions) = match self.rows {
            Rows::At(snapshot) => {
                deletes = deletes.as_of(snapshot.id);
                (Keep::Live(snapshot.id), Self::is_partial(part, snapshot.id))
            }
            Rows::Inserted(first, last) => (Keep::Inserted(first, last.id), true),
            Rows::Deleted(first, last) => (Keep::Deleted(first, last.id), true),
        };
        if let own @ [_, ..] = self.own_deletes(part) {
            deletes.extend(own.iter().map(|position| (*position, UNCOMMITTED)));
        }
        let rows_by_snapshot = part.file().and_then(|file| file.rows_by_snapshot.clone());
        Selection {
            needs_insertions,
            rows_by_snapshot,
            unlisted: self.unlisted.clone(),
            ..Selection::new(keep, deletes, lifetime)
        }
    }

    pub fn estimated_rows(&self, reader: Reader<'_>) -> Result<u64> {
        let rows = |part: &Part| {
            part.row_count()
                .saturating_sub(part.estimated_deletes())
                .saturating_sub(self.own_deletes(part).len() as i64)
        };
        Ok(self
            .parts(reader)?
            .iter()
            .fold(0, |sum: u64, (_, part)| sum.saturating_add(rows(part).max(0) as u64)))
    }

    /// How many rows a part contributes, if that can be told without opening it.
    fn count_part(&self, engine: &dyn Engine, data: &TableData, part: &Part) -> Result<Option<i64>> {
        let Rows::At(snapshot) = self.rows else { return Ok(None) };
        if Self::is_partial(part, snapshot.id) {
            return Ok(None);
        }
        let own = self.own_deletes(part).len() as i64;
        // Two stores can overlap, and a delete file can hold deletions of later snapshots.
        let stored = match part.file().map(|file| (file.delete_files(), file.inlined_deletes())) {
            Some(([], [])) => Some(0),
            Some(([only], [])) if data.was_newest => Some(only.count),
            _ => None,
        };
        let deleted = match stored {
            Some(stored) => stored + own,
            None => self.select(engine, part)?.deletes.len(),
        };
        Ok(Some(part.row_count() - deleted))
    }

    /// The number of rows of a scan without a filter, if the catalog and the delete files tell it.
    pub fn count(&self, reader: Reader<'_>) -> Result<Option<i64>> {
        if !self.predicate.conjuncts().is_empty() {
            return Ok(None);
        }
        let plan = self.plan(reader)?;
        plan.parts
            .iter()
            .map(|(_, part)| self.count_part(reader.engine, &plan.data, part))
            .sum()
    }

    /// Covers every row of the scan. A table of many files gets one only if its bounds are in memory, or `at_any_cost`.
    /// Only in that case can it be exact.
    pub fn range(&self, reader: Reader<'_>, column: &Column, effort: Effort) -> Result<Option<Range>> {
        let at_any_cost = effort == Effort::Exact;
        let plan = self.plan(reader)?;
        if at_any_cost {
            self.require_bounds(reader, plan, &[column])?;
        } else if !self
            .table
            .storage
            .has_many_files
            .load(std::sync::atomic::Ordering::Relaxed)
            && plan.data.file_count() < FEW_FILES
            && plan
                .data
                .segments
                .iter()
                .any(|segment| segment.bounds(column).is_none())
        {
            self.require_bounds(reader, plan, &leaves(&self.table.columns).collect::<Vec<_>>())?;
        }
        for (_, part) in &plan.parts {
            if let Part::Inlined(run) = part {
                Range::learn_fields(&run.rows, column, || reader.engine.leaf_values(&run.rows))?;
            }
        }
        let is_repeated = is_within_list(&self.table.columns, column.id);
        let union = plan.parts.iter().try_fold(Range::EMPTY, |union, (_, part)| {
            let mut range = part.range(column)?;
            // Within a list, DuckDB's writer can count a NULL parent twice, until no value seems left.
            if is_repeated && !range.contents.ordinary && part.file().is_some() {
                range = Range::unknown(column);
            }
            Some(union.union(&range))
        });
        let Some(mut range) = union else { return Ok(None) };
        let whole_parts = plan
            .parts
            .iter()
            .map(|(_, part)| part)
            .filter(|part| self.returns_all_of(part));
        range.contents.exact =
            at_any_cost && extremes::are_reached(reader.engine, &self.table, column, &range, whole_parts)?;
        Ok(Some(range))
    }

    fn returns_all_of(&self, part: &Part) -> bool {
        let has_all_insertions = matches!(self.rows, Rows::At(snapshot) if !Self::is_partial(part, snapshot.id));
        has_all_insertions && part.estimated_deletes() == 0 && self.own_deletes(part).is_empty()
    }

    /// Takes out the files in which every row satisfies the predicate, and counts their rows.
    pub fn without_covered(&self, reader: Reader<'_>, predicate: &Predicate) -> Result<(Self, Vec<Part>, i64)> {
        let plan = self.plan(reader)?;
        self.require_bounds(reader, plan, &predicate.columns())?;
        let (mut rest, mut covered, mut rows) = (Vec::new(), Vec::new(), 0);
        for (index, part) in &plan.parts {
            let is_covered = part.file().is_some() && !part.judge(&self.table, predicate).misses;
            match if is_covered {
                self.count_part(reader.engine, &plan.data, part)?
            } else {
                None
            } {
                Some(0) => {}
                Some(count) => {
                    rows += count;
                    covered.push(part.clone());
                }
                None => rest.push((*index, part.clone())),
            }
        }
        Ok((
            self.with_plan(Plan {
                data: plan.data.clone(),
                parts: rest,
            }),
            covered,
            rows,
        ))
    }
}
