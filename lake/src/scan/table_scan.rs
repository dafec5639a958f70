//! A scan of one table: which rows it wants, and which of them each part contributes.

use std::cmp::Ordering;
use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::late_deletes::LateDeletes;
use super::plan::Plan;
use super::{Keep, Overlay, Part, Search, Selection, stored_deletes};
use crate::Result;
use crate::catalog::snapshots::Gap;
use crate::engine::Engine;
use crate::prune::{InlinedRun, Predicate};
use crate::spec::{Column, Deletes, Snapshot, SnapshotId, Table, UNCOMMITTED};
use crate::state::Reader;

/// Which of a table's rows are wanted.
#[derive(Clone, Copy, Debug)]
pub enum Rows {
    /// Those that the snapshot has.
    At(Snapshot),
    /// Those inserted from a snapshot through another, whether or not they are still there.
    Inserted(SnapshotId, Snapshot),
    /// Those deleted from a snapshot through another.
    Deleted(SnapshotId, Snapshot),
}

/// What the rows of a scan are for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// They are only read, so the catalog may leave out files that the filter excludes.
    Query,
    /// Some will be changed, or checked against rivals or keys, so it must see the very files that later scans will.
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

/// Some rows of one table. To read them, take its [parts](Self::parts), and [select](Self::select) from each.
///
/// The first method that needs the parts loads the table's state, and fails if that does. From then on they are fixed,
/// also for the scans that are derived from this one.
#[derive(Clone, Debug)]
pub struct Scan {
    /// The definition that the rows are read under.
    pub table: Arc<Table>,
    pub(super) rows: Rows,
    /// The transaction's own changes, as they were when the statement began.
    pub(super) local: Option<Arc<dyn Overlay>>,
    pub(super) predicate: Predicate,
    pub(crate) purpose: Purpose,
    /// Whether it reads the table as the transaction has it, and no snapshot that the user has named.
    pub(crate) reads_present: bool,
    /// The snapshots that a change feed passes over.
    pub(crate) unlisted: Arc<[SnapshotId]>,
    /// The expired snapshots that a change feed has allowed for.
    pub(crate) gaps: Option<Arc<[Gap]>>,
    /// Where the rows that the filter wants lie, for the parts whose index has told, by their keys.
    pub(super) spans: Arc<HashMap<i64, Range<i64>>>,
    plan: OnceLock<Arc<Plan>>,
}

impl Scan {
    pub(crate) fn new(table: Arc<Table>, rows: Rows, local: Option<Arc<dyn Overlay>>) -> Self {
        Self {
            table,
            rows,
            local,
            predicate: Predicate::And(Vec::new()),
            purpose: Purpose::Query,
            reads_present: false,
            unlisted: Arc::default(),
            gaps: None,
            spans: Arc::default(),
            plan: OnceLock::new(),
        }
    }

    /// A scan of rows that belong to no lake.
    pub fn of_runs(table: Arc<Table>, inlined: Vec<InlinedRun>) -> Self {
        let parts = (0..).zip(inlined.into_iter().map(Part::Inlined)).collect();
        let plan = Plan {
            data: Arc::default(),
            parts,
        };
        Self::new(table, Rows::At(Snapshot::default()), None).with_plan(plan)
    }

    pub(super) fn plan(&self, reader: Reader<'_>) -> Result<&Plan> {
        if let Some(plan) = self.plan.get() {
            return Ok(plan);
        }
        let plan = Arc::new(Plan::load(self, reader)?);
        Ok(self.plan.get_or_init(|| plan))
    }

    pub(super) fn with_plan(&self, plan: Plan) -> Self {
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

    /// The same scan without the parts that cannot satisfy a filter, which the caller still applies to the rows. A scan
    /// that once was for [`Purpose::Delete`] stays so.
    pub fn narrowed(&self, reader: Reader<'_>, filter: Predicate, purpose: Purpose) -> Result<Self> {
        let mut scan = self.clone();
        if purpose == Purpose::Delete {
            scan.purpose = purpose;
        }
        let columns = filter.columns();
        if columns.is_empty() {
            return Ok(scan);
        }
        if let Some(plan) = self.plan.get() {
            plan.require_bounds(reader, &self.table, &columns)?;
            let may_match = |(_, part): &&(u64, Part)| part.judge(&self.table, &filter).matches;
            let parts = plan.parts.iter().filter(may_match).cloned().collect();
            scan = scan.with_plan(plan.with_parts(parts));
        }
        scan.predicate = Predicate::And(vec![scan.predicate, filter]);
        Ok(scan)
    }

    /// The parts to read, each with its place among all of the table's, which no filter changes.
    pub fn parts(&self, reader: Reader<'_>) -> Result<&[(u64, Part)]> {
        Ok(&self.plan(reader)?.parts)
    }

    /// Puts first the parts whose values lie furthest in a direction, so that a top-N query can skip the rest. The rows
    /// are not sorted.
    pub fn ordered_by(&self, reader: Reader<'_>, column: &Column, direction: Direction) -> Result<Self> {
        let plan = self.plan(reader)?;
        plan.require_bounds(reader, &self.table, &[column])?;
        let leading_bound = |part: &Part| match direction {
            Direction::Ascending => part.range(column)?.min,
            Direction::Descending => part.range(column)?.max,
        };
        let mut keyed: Vec<_> = plan
            .parts
            .iter()
            .map(|entry| (leading_bound(&entry.1), entry))
            .collect();
        keyed.sort_by(|(left, _), (right, _)| {
            let order = left.partial_cmp(right).unwrap_or(Ordering::Equal);
            match direction {
                Direction::Ascending => order,
                Direction::Descending => order.reverse(),
            }
        });
        let parts = keyed.into_iter().map(|(_, entry)| entry.clone()).collect();
        Ok(self.with_plan(plan.with_parts(parts)))
    }

    /// Which rows of one of its parts the scan returns. It reads the part's delete files, and fails if one is missing or
    /// damaged.
    pub fn select(&self, engine: &dyn Engine, part: &Part) -> Result<Selection> {
        Ok(self.select_with(part, stored_deletes(engine, &self.table, part)?))
    }

    /// Selects the same rows as [`Self::select`], but leaves very large delete files to be read as the selection is
    /// applied. That suits a query, which may skip most of the part.
    pub fn select_lazily(&self, engine: &dyn Engine, part: &Part) -> Result<Selection> {
        if let Rows::At(snapshot) = self.rows
            && let Some(file) = part.file()
            && let Some(late) = LateDeletes::of(&self.table, file, snapshot.id)
        {
            let inlined = file.inlined_deletes().iter().copied().collect();
            return Ok(Selection {
                late_deletes: Some(Arc::new(late)),
                ..self.select_with(part, inlined)
            });
        }
        self.select(engine, part)
    }

    fn select_with(&self, part: &Part, mut deletes: Deletes) -> Selection {
        let (keep, needs_insertions) = match self.rows {
            Rows::At(snapshot) => {
                deletes = deletes.as_of(snapshot.id);
                (Keep::Live(snapshot.id), part.has_rows_after(snapshot.id))
            }
            Rows::Inserted(first, last) => (Keep::Inserted(first, last.id), true),
            Rows::Deleted(first, last) => (Keep::Deleted(first, last.id), true),
        };
        if let Some(own) = self
            .local
            .as_ref()
            .and_then(|local| local.deleted_positions(part.key()))
        {
            deletes.extend(own.iter().map(|position| (position as i64, UNCOMMITTED)));
        }
        let lifetime = part.file().map(|file| file.lifetime).unwrap_or_default();
        Selection {
            needs_insertions,
            rows_by_snapshot: part.file().and_then(|file| file.rows_by_snapshot.clone()),
            unlisted: self.unlisted.clone(),
            span: self.spans.get(&part.key()).cloned(),
            ..Selection::new(keep, deletes, lifetime)
        }
    }

    /// How many rows the transaction has deleted from the part.
    pub(super) fn own_deletes(&self, part: &Part) -> i64 {
        let positions = self
            .local
            .as_ref()
            .and_then(|local| local.deleted_positions(part.key()));
        positions.map_or(0, |positions| positions.len() as i64)
    }

    /// What this scan looks for. `None` for a scan of the past, which cannot change.
    pub fn as_search(&self) -> Option<Search> {
        self.reads_present.then(|| Search {
            predicate: self.predicate.clone(),
            ..Search::of_all(self.table.clone())
        })
    }
}
