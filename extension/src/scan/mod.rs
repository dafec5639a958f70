//! Scans, their filters and their parts, as the adapter uses them.

mod filters;
mod inlined;
mod keys;
mod marks;
mod part;
mod ranges;
mod row_reads;
mod search;

pub use inlined::decoded;
pub use keys::KeyReceiver;
pub use marks::{Marks, new_marks};
pub use part::PartRead;

use std::sync::{Arc, Weak};

use lake::prune::Predicate;
use lake::scan::{Direction, Effort, Purpose, VIRTUAL_COLUMNS};
use lake::spec::{Column, ColumnId, find_by_id};
use lake::transaction::{Context, Transaction};
use lake::{Result, bail};

use crate::bridge::ffi::{BoundsEffort, ColumnRange, Engine, Field, Filter, ScanPurpose, Text};
use crate::bridge::{Outcome, guard};
use crate::catalog::Session;
use crate::values::fields;

/// The rows of a table, or of its changes, that a query may need.
pub struct Scan {
    /// A prepared statement keeps its plan, which must not keep the lake open.
    transaction: Weak<Transaction>,
    scan: lake::scan::Scan,
    /// It stays at its snapshot when its statement runs again, even if that was the newest.
    is_time_travel: bool,
}

impl Scan {
    pub fn new(session: &Session, scan: lake::scan::Scan, is_time_travel: bool) -> Box<Self> {
        Box::new(Self {
            transaction: Arc::downgrade(&session.transaction),
            scan,
            is_time_travel,
        })
    }

    /// Runs the body of a function that C++ calls, in the scan's transaction.
    fn with<T>(&self, engine: &Engine, work: impl FnOnce(Context<'_>) -> Result<T>) -> Outcome<T> {
        guard(|| {
            let Some(transaction) = self.transaction.upgrade() else {
                bail!(InvalidInput, "The transaction of this query has ended. Run it again");
            };
            work(transaction.with(engine))
        })
    }

    fn derived(&self, scan: lake::scan::Scan) -> Box<Self> {
        Box::new(Self {
            transaction: self.transaction.clone(),
            scan,
            is_time_travel: self.is_time_travel,
        })
    }

    fn predicate(&self, engine: &Engine, filter: &Filter) -> Predicate {
        filters::predicate(engine, &self.scan.table.columns, filter)
    }

    pub fn table_name(&self) -> String {
        self.scan.table.name.clone()
    }

    pub fn columns(&self) -> Outcome<Vec<Field>> {
        guard(|| Ok(fields(&self.scan.table.columns)))
    }

    pub fn signature(&self) -> Outcome<String> {
        guard(|| Ok(format!("{} {}", self.scan.signature(), self.is_time_travel)))
    }

    pub fn narrowed(&self, engine: &Engine, filter: &Filter, purpose: ScanPurpose) -> Outcome<Box<Self>> {
        let purpose = if purpose == ScanPurpose::Delete {
            Purpose::Delete
        } else {
            Purpose::Query
        };
        self.with(engine, |context| {
            let narrowed = self
                .scan
                .narrowed(context.reader(), self.predicate(engine, filter), purpose)?;
            Ok(self.derived(narrowed))
        })
    }

    pub fn narrowed_by_keys(&self, engine: &Engine) -> Outcome<Box<Self>> {
        self.with(engine, |context| {
            let narrowed = self.scan.narrowed_by_keys(context.reader(), engine)?;
            Ok(self.derived(narrowed.unwrap_or_else(|| self.scan.clone())))
        })
    }

    pub fn ordered_by(&self, engine: &Engine, column: usize, descending: bool) -> Outcome<Box<Self>> {
        let direction = if descending {
            Direction::Descending
        } else {
            Direction::Ascending
        };
        self.with(engine, |context| {
            let column = &self.scan.table.columns[column];
            Ok(self.derived(self.scan.ordered_by(context.reader(), column, direction)?))
        })
    }

    pub fn without_covered(
        &self,
        engine: &Engine,
        filter: &Filter,
        marks: &mut Marks,
        rows: &mut u64,
    ) -> Outcome<Box<Self>> {
        self.with(engine, |context| {
            let (rest, covered, count) = self
                .scan
                .without_covered(context.reader(), &self.predicate(engine, filter))?;
            marks.0 = lake::transaction::Marks::new(covered);
            *rows += count as u64;
            Ok(self.derived(rest))
        })
    }

    pub fn estimated_rows(&self, engine: &Engine) -> Outcome<u64> {
        self.with(engine, |context| self.scan.estimated_rows(context.reader()))
    }

    pub fn count(&self, engine: &Engine) -> Outcome<i64> {
        self.with(engine, |context| Ok(self.scan.count(context.reader())?.unwrap_or(-1)))
    }

    pub fn range(&self, engine: &Engine, column_id: i64, effort: BoundsEffort) -> Outcome<ColumnRange> {
        let effort = if effort == BoundsEffort::Exact {
            Effort::Exact
        } else {
            Effort::Cheap
        };
        self.with(engine, |context| {
            let Some(column) = find_by_id(&self.scan.table.columns, ColumnId(column_id)) else {
                return Ok(ColumnRange::unknown());
            };
            let mut range = self.scan.range(context.reader(), column, effort)?;
            if let (Some(range), Effort::Cheap) = (&mut range, effort) {
                ranges::allow_for_time_zone(engine, column.ty, range);
            }
            Ok(range.map_or_else(ColumnRange::unknown, ColumnRange::from))
        })
    }

    pub fn part_count(&self, engine: &Engine) -> Outcome<usize> {
        self.with(engine, |context| Ok(self.scan.parts(context.reader())?.len()))
    }

    pub fn all_files(&self, engine: &Engine) -> Outcome<usize> {
        self.with(engine, |context| self.scan.all_files(context.reader()))
    }

    pub fn may_match(&self, engine: &Engine, part: usize, filter: &Filter) -> Outcome<bool> {
        self.with(engine, |context| {
            let (_, part) = &self.scan.parts(context.reader())?[part];
            Ok(part.judge(&self.scan.table, &self.predicate(engine, filter)).matches)
        })
    }

    pub fn part_constant(&self, engine: &Engine, part: usize, column_id: i64) -> Outcome<Text> {
        self.with(engine, |context| {
            let (index, part) = &self.scan.parts(context.reader())?[part];
            Ok(part.constant(&self.scan.table, *index, ColumnId(column_id)).into())
        })
    }

    pub fn open_part(&self, engine: &Engine, part: usize) -> Outcome<Box<PartRead>> {
        self.with(engine, |context| {
            let (index, part) = &self.scan.parts(context.reader())?[part];
            Ok(PartRead::new(lake::scan::PartRead {
                table: self.scan.table.clone(),
                part: part.clone(),
                selection: self.scan.select_lazily(engine, part)?,
                index: *index,
            }))
        })
    }
}

pub fn virtual_columns() -> Outcome<Vec<Field>> {
    let field = |&(id, name, ty)| Field::from(&Column::new(id, name, ty));
    guard(|| Ok(VIRTUAL_COLUMNS.iter().map(field).collect()))
}
