//! Where each wanted column comes from in one part.

use std::sync::Arc;

use super::{EachRow, Part, Projection, RowReader, Selection, Virtual};
use crate::footer::hive_value;
use crate::spec::*;
use crate::{Result, bail};

/// A column or field as a part has it.
#[derive(Clone, Debug)]
pub struct FileColumn {
    /// Its field id, if it has one.
    pub id: Option<ColumnId>,
    /// The name that it had when the part was written.
    pub name: String,
    /// `None` for a type that the format lacks.
    pub ty: Option<Type>,
    /// In the part's order. A list has one, and a map two.
    pub children: Vec<FileColumn>,
}

/// How the engine gets the values of a wanted column or field.
#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    /// A column or field of the part.
    Stored {
        /// Among its siblings.
        index: usize,
        /// The types to cast it through, in order, before the wanted one.
        via: Vec<Type>,
        /// One for each child of the wanted column.
        children: Vec<Source>,
    },
    /// The same for every row: a text form, or NULL.
    Constant(Option<String>),
    /// The row's position, plus an offset.
    Position(i64),
    /// The snapshot that the selection gives for the row, which is mostly the one that deleted it.
    Deletion,
}

/// One part, ready to be read.
#[derive(Clone, Debug)]
pub struct PartRead {
    /// The definition that the rows are read under, which need not be the one that they were written under.
    pub table: Arc<Table>,
    /// Where the rows are.
    pub part: Part,
    /// Which of them count.
    pub selection: Selection,
    /// Its place among the table's parts.
    pub index: u64,
}

/// How the fields of one level are found.
#[derive(Clone, Copy)]
enum Matching<'a> {
    Id,
    Name(&'a [NameMapping]),
    /// By the order that the columns had when the file was added.
    Position,
}

impl Matching<'_> {
    /// How the fields below the element, key or value with this id are found.
    fn within(self, id: ColumnId) -> Self {
        let Self::Name(fields) = self else { return self };
        let field = fields.iter().find(|field| field.target == id);
        Self::Name(field.map_or(&[], |field| &field.children))
    }
}

fn position_by_id(columns: &[FileColumn], id: ColumnId) -> Option<usize> {
    columns.iter().position(|column| column.id == Some(id))
}

/// The exact spelling wins over one that differs in letter case.
fn position_by_name(columns: &[FileColumn], name: &str) -> Option<usize> {
    let exact = columns.iter().position(|column| column.name == name);
    exact.or_else(|| columns.iter().position(|column| column.name.eq_ignore_ascii_case(name)))
}

fn stored(index: usize) -> Source {
    Source::Stored {
        index,
        via: Vec::new(),
        children: Vec::new(),
    }
}

impl PartRead {
    fn name(&self) -> String {
        self.part.name(&self.table)
    }

    /// Reads some of the columns that every part has, all of them integers.
    pub(crate) fn numbers(self, engine: &dyn RowReader, ids: &[ColumnId], each: EachRow<'_>) -> Result<()> {
        let names: Vec<_> = (0..ids.len()).map(|index| format!("c{index}")).collect();
        let columns: Vec<_> = ids
            .iter()
            .zip(&names)
            .map(|(id, name)| Column::new(*id, name, Type::Int64))
            .collect();
        let projection = Projection {
            columns: &columns,
            expressions: &names,
            share: 1.0,
        };
        engine.read_rows(self, &projection, each)
    }

    fn mapping(&self) -> Option<&Mapping> {
        self.part.file()?.mapping.as_deref()
    }

    /// The index among the part's `columns` of [`ROW_ID`] or [`SNAPSHOT_ID`], if its rows carry that.
    pub fn internal(&self, columns: &[FileColumn], id: ColumnId) -> Option<usize> {
        // In a registered file, they would be those of some other table.
        if self.mapping().is_none()
            && let Some(index) = position_by_id(columns, id)
        {
            return Some(index);
        }
        // Only a merge or flush sets `partial_max`. Some writers give its output a mapping, and this column no id.
        let is_partial = self.part.file().is_some_and(|file| file.partial_max.is_some());
        if id == SNAPSHOT_ID && is_partial {
            return columns.iter().position(|column| column.name == SNAPSHOT_ID_NAME);
        }
        None
    }

    /// Where a top-level or virtual column comes from, given the `columns` that the part turns out to have. One that it lacks
    /// reads as its initial default. Fails with `Damaged` if the part nests it otherwise than the table does.
    pub fn source(&self, columns: &[FileColumn], wanted: &Column) -> Result<Source> {
        let carried = |id| self.internal(columns, id).map(stored);
        Ok(match wanted.id {
            ROW_ID => carried(ROW_ID).unwrap_or_else(|| self.implied_row_ids()),
            SNAPSHOT_ID if self.selection.gives_snapshot_id() => Source::Deletion,
            SNAPSHOT_ID => carried(SNAPSHOT_ID).unwrap_or_else(|| self.implied_snapshot()),
            DELETED_AT => Source::Deletion,
            Virtual::FILE_ROW_NUMBER if matches!(&self.part, Part::Inlined(run) if run.rows.is_committed()) => {
                carried(ROW_ID).unwrap_or(Source::Position(0))
            }
            Virtual::FILE_ROW_NUMBER | Virtual::POSITION => Source::Position(0),
            id if id.0 < 0 => Source::Constant(self.part.constant(&self.table, self.index, id)),
            _ => self.member(columns, wanted, self.matching(columns), 0)?,
        })
    }

    fn implied_row_ids(&self) -> Source {
        match self.part.file().and_then(|file| file.row_id_start) {
            Some(first) => Source::Position(first),
            None => Source::Constant(None),
        }
    }

    fn implied_snapshot(&self) -> Source {
        let inserted_at = self.selection.inserted_at;
        let is_known = inserted_at != UNCOMMITTED && self.part.file().is_some();
        Source::Constant(is_known.then(|| inserted_at.to_string()))
    }

    fn matching(&self, columns: &[FileColumn]) -> Matching<'_> {
        match self.mapping() {
            Some(mapping) => Matching::Name(&mapping.fields),
            None if columns.iter().all(|column| column.id.is_none()) => Matching::Position,
            None => Matching::Id,
        }
    }

    /// Finds a column, or the field of a struct that is `ordinal` among its siblings.
    fn member(
        &self,
        columns: &[FileColumn],
        wanted: &Column,
        matching: Matching<'_>,
        ordinal: usize,
    ) -> Result<Source> {
        let (index, child_matching) = match matching {
            Matching::Id => (position_by_id(columns, wanted.id), matching),
            Matching::Position => {
                let index = self.first_position(wanted.id).unwrap_or(ordinal);
                ((index < columns.len()).then_some(index), matching)
            }
            Matching::Name(fields) => match fields.iter().find(|field| field.target == wanted.id) {
                Some(field) if field.is_partition => return Ok(Source::Constant(self.folder_value(field, wanted))),
                Some(field) => (
                    position_by_name(columns, &field.source_name),
                    Matching::Name(&field.children),
                ),
                None => (None, matching),
            },
        };
        match index {
            Some(index) => self.descend(index, &columns[index], wanted, child_matching),
            None => Ok(Source::Constant(wanted.initial_default.clone())),
        }
    }

    /// An empty value is NULL, unless the column holds text.
    fn folder_value(&self, field: &NameMapping, wanted: &Column) -> Option<String> {
        let path = self
            .part
            .file()?
            .stored
            .path
            .with_folders(&self.table.directory_as_typed);
        let value = hive_value(&path, &field.source_name).flatten()?;
        (wanted.ty.is_text() || !value.is_empty()).then_some(value)
    }

    /// A column's place among its siblings in the snapshot that added the file, or past them all if it was not there.
    fn first_position(&self, id: ColumnId) -> Option<usize> {
        let columns = self.table.storage.columns_at(self.selection.inserted_at).ok()?;
        let mut levels = std::iter::once(&columns[..]).chain(walk(&columns).map(|column| &column.children[..]));
        let position = levels.find_map(|siblings| siblings.iter().position(|column| column.id == id));
        Some(position.unwrap_or(usize::MAX))
    }

    /// The source of a column that was `found` at `index`, and those of its children.
    fn descend(&self, index: usize, found: &FileColumn, wanted: &Column, matching: Matching<'_>) -> Result<Source> {
        let fits = match wanted.ty {
            Type::Struct => found.ty == Some(Type::Struct),
            Type::List | Type::Map => found.ty == Some(wanted.ty) && found.children.len() == wanted.children.len(),
            _ => !found.ty.is_some_and(Type::is_nested),
        };
        if !fits {
            bail!(
                Damaged,
                "Field \"{}\" of file \"{}\" cannot be read as column \"{}\" of type {}",
                found.name,
                self.name(),
                wanted.name,
                wanted.sql_type()
            );
        }
        if wanted.ty == Type::TimeNs && found.ty == Some(Type::Time) && !wanted.former_types.contains(&Type::Time) {
            bail!(
                NotSupported,
                "Column \"{}\" is a TIME_NS, and this DuckDB would read file \"{}\" without its nanoseconds. Read it with \
                 DuckDB 1.5.6 or later",
                wanted.name,
                self.name()
            );
        }
        let mut children = Vec::with_capacity(wanted.children.len());
        for (ordinal, child) in wanted.children.iter().enumerate() {
            // The children of a list or map are always found by position.
            children.push(match wanted.ty {
                Type::Struct => self.member(&found.children, child, matching, ordinal)?,
                _ => self.descend(ordinal, &found.children[ordinal], child, matching.within(child.id))?,
            });
        }
        let via = self.types_between(found.ty, wanted).to_vec();
        Ok(Source::Stored { index, via, children })
    }

    /// The former types that a stored value is widened through, step by step, as it would have been in place.
    fn types_between<'a>(&self, found: Option<Type>, wanted: &'a Column) -> &'a [Type] {
        let history = &wanted.former_types;
        // Parquet has no exact form of some types, so a file holds another in their place.
        let is_stood_in_for = |ty: &Type| match found {
            Some(Type::Varchar) => stored_as_text(*ty),
            Some(Type::Float64) => matches!(ty, Type::Int128 | Type::UInt128),
            _ => false,
        };
        let first = if found == Some(Type::Float64) && self.predates_double(wanted) {
            history.iter().position(is_stood_in_for)
        } else if found == Some(wanted.ty) {
            None
        } else if let Some(own) = history.iter().position(|ty| Some(*ty) == found) {
            Some(own + 1)
        } else {
            history.iter().position(is_stood_in_for)
        };
        first.map_or(&[], |first| &history[first..])
    }

    /// Whether the part is from before the column became a DOUBLE, so that its doubles stand for integers of 128 bits.
    fn predates_double(&self, column: &Column) -> bool {
        let Some(file) = self.part.file().filter(|file| file.lifetime.begin != UNCOMMITTED) else {
            return false;
        };
        if column.former_types.is_empty() {
            return false;
        }
        // A merge can give a file columns that the table got after the file's beginning.
        let is_in_force = |version: &&ColumnVersion| {
            version.column.id == column.id && version.lifetime.end.is_none_or(|end| end > file.lifetime.begin)
        };
        let first = self.table.storage.column_versions.iter().find(is_in_force);
        first.is_some_and(|version| matches!(version.column.ty, Type::Int128 | Type::UInt128 | Type::Float32))
    }
}
