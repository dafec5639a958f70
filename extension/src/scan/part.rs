//! One file or run of inlined rows, as the adapter reads it.

use std::sync::Arc;

use cxx::SharedPtr;
use lake::engine::OpenFile;
use lake::prune::InlinedRows;
use lake::scan::pushdown::{self, ColumnFilter, FilterPlace, Visibility};
use lake::scan::{FileColumn, Part, Source, VIRTUAL_COLUMNS};
use lake::spec::{Column, ColumnId, DELETED_AT, ROW_ID, SNAPSHOT_ID, Type};
use lake::write::Writer;
use lake::{Error, ErrorKind, Result, bail};

use super::inlined::{decoded, inlined_fields};
use crate::bridge::ffi::{self, Engine, Field, ReadPlan, SourceKind, Text};
use crate::bridge::{Outcome, guard, parse_error};

pub struct PartRead {
    read: lake::scan::PartRead,
    /// The writer that the rows go to, whose columns may be those of an earlier snapshot.
    writer: Option<Arc<Writer>>,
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

impl From<FilterPlace> for ffi::FilterPlace {
    fn from(place: FilterPlace) -> Self {
        match place {
            FilterPlace::Reader => Self::Reader,
            FilterPlace::AfterReading => Self::AfterReading,
            FilterPlace::Nowhere => Self::Nowhere,
        }
    }
}

impl PartRead {
    pub fn new(read: lake::scan::PartRead) -> Box<Self> {
        Box::new(Self { read, writer: None })
    }

    /// Reads the part with the columns of a writer that copies its rows.
    pub fn for_writer(read: lake::scan::PartRead, writer: Arc<Writer>) -> Box<Self> {
        Box::new(Self {
            read,
            writer: Some(writer),
        })
    }

    pub fn is_inlined(&self) -> bool {
        self.read.part.file().is_none()
    }

    pub fn file(&self) -> Outcome<ffi::OpenFile> {
        guard(|| {
            let Some(file) = self.read.part.file() else {
                bail!(Internal, "Inlined rows have no file");
            };
            Ok((&OpenFile::new(&self.read.table.directory, &file.stored)?).into())
        })
    }

    pub fn repays_filter(&self, constants: usize) -> bool {
        const FREE_CONSTANTS: usize = 32;
        const ROWS_PER_CONSTANT: usize = 100;
        constants <= FREE_CONSTANTS + self.read.part.row_count() as usize / ROWS_PER_CONSTANT
    }

    pub fn fail_to_open(&self, error: &str) -> Outcome<()> {
        guard(|| {
            let error = parse_error(error);
            if error.kind == ErrorKind::Interrupted {
                return Err(error);
            }
            let table = &self.read.table.name;
            let hint = "If the lake's files have moved, call set_data_path and attach it again";
            let message = format!("Cannot open a data file of table \"{table}\": {error}. {hint}");
            Err(Error::new(error.kind, message))
        })
    }

    pub fn undeclared_value(&self, column_id: i64, error: &str) -> Outcome<String> {
        guard(|| {
            let column = self.column(ColumnId(column_id)).map_or("", |column| &column.name);
            let remedy = match self.read.part {
                Part::New(_) => "Correct the file, and add it again",
                _ => {
                    "Only another writer can store one. Delete that row, or update it with the value left out of the filter"
                }
            };
            Ok(format!(
                "Column \"{column}\" of table \"{}\" has a value outside its declared type: {}. {remedy}",
                self.read.table.name,
                parse_error(error)
            ))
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

    pub fn inlined_rows(&self, engine: &Engine) -> Outcome<SharedPtr<ffi::Native>> {
        guard(|| decoded(engine, self.rows()?))
    }

    /// The table's column, or the writer's, as the part's rows know it.
    fn column(&self, id: ColumnId) -> Option<&Column> {
        let Some(writer) = &self.writer else {
            return self.read.table.columns.iter().find(|column| column.id == id);
        };
        let index = writer.columns.iter().position(|column| column.id == id)?;
        let in_source = writer.source.as_ref().and_then(|table| table.columns.get(index));
        Some(in_source.unwrap_or(&writer.columns[index]))
    }

    fn source(&self, stored: &[FileColumn], id: ColumnId) -> Result<Source> {
        if let Some(column) = self.column(id) {
            return self.read.source(stored, column);
        }
        let is_virtual = id == DELETED_AT || VIRTUAL_COLUMNS.iter().any(|(known, ..)| *known == id);
        if !is_virtual {
            bail!(Internal, "A scan wants column {id}, which its table lacks");
        }
        self.read.source(stored, &Column::new(id, "", Type::Int64))
    }

    pub fn plan(&self, stored: &[Field], wanted: &[i64]) -> Outcome<ReadPlan> {
        guard(|| {
            let stored: Vec<_> = stored.iter().map(file_column).collect();
            let mut sources = Vec::new();
            for id in wanted {
                sources.push(self.source(&stored, ColumnId(*id))?);
            }
            if let Some(writer) = &self.writer
                && self.read.internal(&stored, ROW_ID).is_some()
            {
                writer.notice_row_ids();
            }
            let insertions = if self.read.selection.needs_insertions {
                self.read.internal(&stored, SNAPSHOT_ID)
            } else {
                None
            };
            let span = self.read.selection.span.clone().unwrap_or_default();
            Ok(ReadPlan {
                first_position: span.start,
                end_position: span.end,
                selects: !self.read.selection.is_trivial() || sources.contains(&Source::Deletion),
                insertions: insertions.map_or(-1, |index| index as i64),
                sources: sources.into_iter().map(Into::into).collect(),
            })
        })
    }

    pub fn place_filters(&self, plan: &ReadPlan, filters: &[ffi::ColumnFilter]) -> Outcome<Vec<ffi::FilterPlace>> {
        guard(|| {
            let filters: Vec<_> = filters.iter().map(|filter| self.column_filter(plan, filter)).collect();
            let visibility = if plan.selects {
                Visibility::SomeRows
            } else {
                Visibility::AllRows
            };
            let places = pushdown::place_filters(&filters, visibility);
            Ok(places.into_iter().map(Into::into).collect())
        })
    }

    fn column_filter(&self, plan: &ReadPlan, filter: &ffi::ColumnFilter) -> ColumnFilter<'_> {
        let source = &plan.sources[filter.wanted];
        let is_as_read = match source.kind {
            SourceKind::Stored => filter.is_verbatim,
            SourceKind::Position => source.number == 0,
            _ => false,
        };
        ColumnFilter {
            column: self.column(ColumnId(filter.column_id)),
            // Inlined rows pass through no Parquet reader.
            stored_as: (is_as_read && !self.is_inlined()).then_some(filter.slot),
            is_optional: filter.is_optional,
            can_fail: filter.test.can_fail,
            tests_distinctness: filter.test.tests_distinctness,
            has_float_zero: filter.test.has_float_zero,
            has_nan: filter.test.has_nan,
        }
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
