//! Scans, their filters and their parts, as the adapter uses them.

use std::sync::Arc;

use cxx::SharedPtr;
use lake::engine::OpenFile;
use lake::prune::stats::Shape;
use lake::prune::{Comparison, InlinedRows, Predicate, Term};
use lake::scan::{Direction, Effort, FileColumn, Part, Purpose, Selection, Source, VIRTUAL_COLUMNS};
use lake::spec::key::Key;
use lake::spec::{Column, ColumnId, DELETED_AT, ROW_ID, SNAPSHOT_ID, Table, Transform, Type, Value, find_by_id};
use lake::transaction::{Context, Transaction};
use lake::{Result, bail, error};

use crate::bridge::ffi::{
    self, Bound, Cell, ColumnRange, Engine, Field, Filter, FilterKind, ReadPlan, SourceKind, Text,
};
use crate::bridge::{Outcome, from_engine, guard, parse_error};
use crate::convert::fields;
use crate::session::Session;
use crate::write::Marks;

pub struct Scan {
    /// A prepared statement keeps its plan, which must not keep the lake open.
    transaction: std::sync::Weak<Transaction>,
    scan: lake::scan::Scan,
}

fn predicate(columns: &[Column], filter: &Filter) -> Predicate {
    let children = || filter.children.iter().map(|child| predicate(columns, child)).collect();

    let leaf = || {
        let (first, rest) = filter.path.split_first()?;
        rest.iter()
            .try_fold(columns.get(*first)?, |column, index| column.children.get(*index))
            .filter(|column| !column.ty.is_nested())
            .cloned()
    };
    let comparison = match filter.kind {
        FilterKind::And => return Predicate::And(children()),
        FilterKind::Or => return Predicate::Or(children()),
        FilterKind::IsNull if filter.function.is_empty() => return leaf().map(Predicate::IsNull).unwrap_or_default(),
        FilterKind::IsNotNull if filter.function.is_empty() => {
            return leaf().map(Predicate::IsNotNull).unwrap_or_default();
        }
        FilterKind::Equal => Comparison::Equal,
        FilterKind::NotEqual => Comparison::NotEqual,
        FilterKind::Less => Comparison::Less,
        FilterKind::LessOrEqual => Comparison::LessOrEqual,
        FilterKind::Greater => Comparison::Greater,
        FilterKind::GreaterOrEqual => Comparison::GreaterOrEqual,
        _ => return Predicate::Unknown,
    };
    let transform = if filter.function.is_empty() {
        Some(Transform::Identity)
    } else {
        Transform::parse(&filter.function)
    };
    leaf()
        .zip(transform)
        .map(|(column, transform)| Predicate::compare(Term { column, transform }, comparison, &filter.constant))
        .unwrap_or_default()
}

fn bound(key: Key) -> Bound {
    match key {
        Key::Int(number) => Bound {
            upper: (number >> 64) as i64,
            lower: number as u64,
            ..Bound::default()
        },
        Key::Float(number) => Bound {
            number,
            ..Bound::default()
        },
        Key::Bytes(bytes) => Bound {
            bytes,
            ..Bound::default()
        },
    }
}

impl Scan {
    pub fn new(session: &Session, scan: lake::scan::Scan) -> Box<Self> {
        Box::new(Self {
            transaction: Arc::downgrade(&session.transaction),
            scan,
        })
    }

    fn with<T>(&self, engine: &Engine, work: impl FnOnce(Context<'_>) -> Result<T>) -> Outcome<T> {
        guard(|| {
            work(
                self.transaction
                    .upgrade()
                    .ok_or_else(|| error!(InvalidInput, "The transaction of this query has ended. Run it again"))?
                    .with(engine),
            )
        })
    }

    fn derived(&self, scan: lake::scan::Scan) -> Box<Self> {
        Box::new(Self {
            transaction: self.transaction.clone(),
            scan,
        })
    }

    fn predicate(&self, filter: &Filter) -> Predicate {
        predicate(&self.scan.table.columns, filter)
    }

    pub fn table_name(&self) -> String {
        self.scan.table.name.clone()
    }

    pub fn columns(&self) -> Outcome<Vec<Field>> {
        guard(|| Ok(fields(&self.scan.table.columns)))
    }

    pub fn signature(&self) -> Outcome<String> {
        guard(|| Ok(self.scan.signature()))
    }

    pub fn narrowed(&self, engine: &Engine, filter: &Filter, feeds_delete: bool) -> Outcome<Box<Self>> {
        let purpose = if feeds_delete { Purpose::Delete } else { Purpose::Query };
        self.with(engine, |context| {
            Ok(self.derived(self.scan.narrowed(context.reader(), self.predicate(filter), purpose)?))
        })
    }

    pub fn ordered_by(&self, engine: &Engine, column: usize, descending: bool) -> Outcome<Box<Self>> {
        let direction = if descending {
            Direction::Descending
        } else {
            Direction::Ascending
        };
        self.with(engine, |context| {
            Ok(self.derived(
                self.scan
                    .ordered_by(context.reader(), &self.scan.table.columns[column], direction)?,
            ))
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
            let (rest, covered, count) = self.scan.without_covered(context.reader(), &self.predicate(filter))?;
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

    pub fn range(&self, engine: &Engine, column_id: i64, at_any_cost: bool) -> Outcome<ColumnRange> {
        let effort = if at_any_cost { Effort::Exact } else { Effort::Cheap };
        self.with(engine, |context| {
            let unknown = ColumnRange {
                may_be_null: true,
                may_have_values: true,
                ..ColumnRange::default()
            };
            let Some(column) = find_by_id(&self.scan.table.columns, ColumnId(column_id)) else {
                return Ok(unknown);
            };
            let Some(range) = self.scan.range(context.reader(), column, effort)? else {
                return Ok(unknown);
            };
            let contents = range.contents;
            let mut result = ColumnRange {
                may_be_null: contents.null,
                may_have_values: contents.ordinary || contents.nan,
                ..unknown
            };
            match range.shape.as_deref() {
                Some(Shape::Shredded(ty)) => result.shredded_type = ty.sql(),
                Some(shape) => (result.extent, result.geometry_types) = shape.geometry().unwrap_or_default(),
                None => {}
            }
            if let (Some(min), Some(max), false) = (range.min, range.max, contents.nan) {
                (result.has_bounds, result.is_exact) = (min <= max, contents.exact);
                (result.min, result.max) = (bound(min), bound(max));
            }
            Ok(result)
        })
    }

    pub fn part_count(&self, engine: &Engine) -> Outcome<usize> {
        self.with(engine, |context| Ok(self.scan.parts(context.reader())?.len()))
    }

    pub fn may_match(&self, engine: &Engine, part: usize, filter: &Filter) -> Outcome<bool> {
        self.with(engine, |context| {
            Ok(self.scan.parts(context.reader())?[part]
                .1
                .judge(&self.scan.table, &self.predicate(filter))
                .matches)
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
            Ok(PartRead::new(
                &self.scan.table,
                part,
                self.scan.select_lazily(engine, part)?,
                *index,
                None,
            ))
        })
    }
}

pub struct PartRead {
    read: lake::scan::PartRead,
    /// The writer that the rows go to, whose columns may be those of an earlier snapshot.
    writer: Option<Arc<lake::write::Writer>>,
}

fn file_column(field: &Field) -> FileColumn {
    let id = (field.id != i64::MIN).then_some(ColumnId(field.id));
    FileColumn {
        id,
        name: field.name.clone(),
        ty: Type::from_sql(&field.type_name),
        children: field.children.iter().map(file_column).collect(),
    }
}

impl From<Source> for ffi::Source {
    fn from(source: Source) -> Self {
        let plain = |kind, number| Self {
            kind,
            number,
            constant: Text::default(),
            via: Vec::new(),
            children: Vec::new(),
        };
        match source {
            Source::Stored { index, via, children } => Self {
                via: via.into_iter().map(Type::sql).collect(),
                children: children.into_iter().map(Self::from).collect(),
                ..plain(SourceKind::Stored, index as i64)
            },
            Source::Constant(text) => Self {
                constant: text.into(),
                ..plain(SourceKind::Constant, 0)
            },
            Source::Position(offset) => plain(SourceKind::Position, offset),
            Source::Deletion => plain(SourceKind::Deletion, 0),
        }
    }
}

/// Inlined rows are read like a file that carries its row ids and, once committed, its snapshots.
fn inlined_fields(rows: &InlinedRows) -> Vec<Field> {
    let internal = [ROW_ID].into_iter().chain(rows.is_committed().then_some(SNAPSHOT_ID));
    fields(&rows.columns)
        .into_iter()
        .chain(internal.map(|id| Field::from(&Column::new(id, "", Type::Int64))))
        .collect()
}

pub fn decoded(rows: &InlinedRows) -> Result<SharedPtr<ffi::Native>> {
    if let Some(decoded) = rows
        .decoded
        .get()
        .and_then(|decoded| decoded.downcast_ref::<SharedPtr<ffi::Native>>())
    {
        return Ok(decoded.clone());
    }
    let snapshots = rows.inserted_at.iter().filter(|_| rows.is_committed()).map(|id| id.0);
    let internal = rows
        .row_ids
        .iter()
        .copied()
        .chain(snapshots)
        .map(|number| Cell::from(&Value::Int(number)));
    let cells: Vec<_> = rows.cells.iter().flatten().map(Cell::from).chain(internal).collect();
    let decoded = from_engine(ffi::DecodeRows(&inlined_fields(rows), &cells));
    let decoded =
        decoded.map_err(|error| error.context(format!("Cannot read the rows of catalog table {}", rows.table_name)))?;
    rows.decoded.get_or_init(|| Arc::new(decoded.clone()));
    Ok(decoded)
}

impl PartRead {
    pub fn new(
        table: &Arc<Table>,
        part: &Part,
        selection: Selection,
        index: u64,
        writer: Option<&Arc<lake::write::Writer>>,
    ) -> Box<Self> {
        Box::new(Self {
            read: lake::scan::PartRead {
                table: table.clone(),
                part: part.clone(),
                selection,
                index,
            },
            writer: writer.cloned(),
        })
    }

    pub fn is_inlined(&self) -> bool {
        self.read.part.file().is_none()
    }

    pub fn file(&self) -> Outcome<ffi::OpenFile> {
        guard(|| {
            let file = self
                .read
                .part
                .file()
                .ok_or_else(|| error!(Internal, "Inlined rows have no file"))?;
            Ok((&OpenFile::new(&self.read.table.directory, &file.stored)?).into())
        })
    }

    pub fn fail_to_open(&self, error: &str) -> Outcome<()> {
        guard(|| match parse_error(error) {
            error if error.kind == lake::ErrorKind::Interrupted => Err(error),
            error => {
                let hint = "If the lake's files have moved, call set_data_path and attach it again";
                Err(lake::Error::new(
                    error.kind,
                    format!(
                        "Cannot open a data file of table \"{}\": {error}. {hint}",
                        self.read.table.name
                    ),
                ))
            }
        })
    }

    fn rows(&self) -> Result<&InlinedRows> {
        match &self.read.part {
            Part::Inlined(run) => Ok(&run.rows),
            _ => bail!(Internal, "A file has no inlined rows"),
        }
    }

    pub fn inlined_columns(&self) -> Outcome<Vec<Field>> {
        guard(|| Ok(inlined_fields(self.rows()?)))
    }

    pub fn inlined_rows(&self) -> Outcome<SharedPtr<ffi::Native>> {
        guard(|| decoded(self.rows()?))
    }

    pub fn plan(&self, stored: &[Field], wanted: &[i64]) -> Outcome<ReadPlan> {
        guard(|| {
            let stored: Vec<_> = stored.iter().map(file_column).collect();
            let columns = self
                .writer
                .as_ref()
                .map_or(&self.read.table.columns, |writer| &writer.columns);
            let read_as = self
                .writer
                .as_ref()
                .and_then(|writer| writer.source.as_ref())
                .map(|table| &table.columns);
            let source = |id: &i64| match columns.iter().position(|column| column.id.0 == *id) {
                Some(index) => self.read.source(
                    &stored,
                    read_as.and_then(|old| old.get(index)).unwrap_or(&columns[index]),
                ),
                None if VIRTUAL_COLUMNS.iter().any(|(known, ..)| known.0 == *id) || *id == DELETED_AT.0 => {
                    self.read.source(&stored, &Column::new(ColumnId(*id), "", Type::Int64))
                }
                None => bail!(Internal, "A scan wants column {id}, which its table lacks"),
            };
            let sources = wanted.iter().map(source).collect::<Result<Vec<_>>>()?;
            if let Some(writer) = self
                .writer
                .as_ref()
                .filter(|_| self.read.internal(&stored, ROW_ID).is_some())
            {
                writer.notice_row_ids();
            }
            let insertions = self
                .read
                .internal(&stored, SNAPSHOT_ID)
                .filter(|_| self.read.selection.needs_insertions);
            Ok(ReadPlan {
                selects: !self.read.selection.is_trivial() || sources.contains(&Source::Deletion),
                insertions: insertions.map_or(-1, |index| index as i64),
                sources: sources.into_iter().map(Into::into).collect(),
            })
        })
    }

    pub fn select(
        &self,
        engine: &Engine,
        positions: &[i64],
        insertions: &[i64],
        kept: &mut [u32],
        deletions: &mut [i64],
    ) -> Outcome<usize> {
        guard(|| {
            self.read
                .selection
                .apply(engine, positions, insertions, kept, deletions)
        })
    }
}
