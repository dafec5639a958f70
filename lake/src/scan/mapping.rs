//! Where each wanted column comes from in one part.

use std::sync::Arc;

use super::RowReader;
use super::{EachRow, Part, Projection, Selection};
use crate::footer::hive_value;
use crate::spec::*;
use crate::{Result, bail};

/// The ids of the columns that only a scan has, beside [`ROW_ID`], [`SNAPSHOT_ID`] and [`DELETED_AT`].
pub struct Virtual;

impl Virtual {
    pub const FILENAME: ColumnId = ColumnId(-2);
    pub const FILE_ROW_NUMBER: ColumnId = ColumnId(-3);
    pub const FILE_INDEX: ColumnId = ColumnId(-4);
    /// With [`Self::POSITION`], it names a row to delete.
    pub const PART: ColumnId = ColumnId(-5);
    pub const POSITION: ColumnId = ColumnId(-6);
    /// Stands in where a query needs no column.
    pub const NOTHING: ColumnId = ColumnId(-7);
}

/// In the order in which the engine's adapter numbers them.
pub const VIRTUAL_COLUMNS: [(ColumnId, &str, Type); 10] = [
    (Virtual::FILENAME, "filename", Type::Varchar),
    (Virtual::FILE_ROW_NUMBER, "file_row_number", Type::Int64),
    (Virtual::FILE_INDEX, "file_index", Type::UInt64),
    (SNAPSHOT_ID, "snapshot_id", Type::Int64),
    (Virtual::PART, "_ducklake_part", Type::Int64),
    (Virtual::POSITION, "_ducklake_position", Type::Int64),
    (SNAPSHOT_ID, "_ducklake_snapshot_id", Type::Int64),
    (ROW_ID, "_ducklake_row_id", Type::Int64),
    (ROW_ID, "rowid", Type::Int64),
    (Virtual::NOTHING, "", Type::Boolean),
];

/// A column or field as a part has it.
#[derive(Clone, Debug)]
pub struct FileColumn {
    pub id: Option<ColumnId>,
    pub name: String,
    /// `None` for a type that the format lacks.
    pub ty: Option<Type>,
    pub children: Vec<FileColumn>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    /// A column or field by its index among its siblings, to be cast through each of `via` and then to the wanted type.
    Stored {
        index: usize,
        via: Vec<Type>,
        children: Vec<Source>,
    },
    /// A text form.
    Constant(Option<String>),
    /// The row's position, plus an offset.
    Position(i64),
    /// The snapshot that the selection gives for the row, which is mostly the one that deleted it.
    Deletion,
}

/// One part, ready to be read.
#[derive(Clone, Debug)]
pub struct PartRead {
    pub table: Arc<Table>,
    pub part: Part,
    pub selection: Selection,
    /// Its place among the table's parts.
    pub index: u64,
}

/// How the fields of one level are found.
#[derive(Clone, Copy)]
enum Matching<'a> {
    Id,
    Name(&'a [NameMapping]),
    /// By the ids that the first columns had.
    Position,
}

fn stored(index: usize) -> Source {
    Source::Stored {
        index,
        via: Vec::new(),
        children: Vec::new(),
    }
}

impl Part {
    /// The file's full path, or the name of the inlined table.
    fn name(&self, table: &Table) -> String {
        match (self, self.file()) {
            (Self::Inlined(run), _) => run.rows.table_name.to_string(),
            (_, file) => file
                .map(|file| file.stored.path.resolve(&table.directory))
                .unwrap_or_default(),
        }
    }

    /// The value of a virtual column that is the same for all rows of any part. `index` is its place in the table.
    pub fn constant(&self, table: &Table, index: u64, column: ColumnId) -> Option<String> {
        match column {
            Virtual::FILENAME => Some(self.name(table)),
            Virtual::FILE_INDEX => Some(index.to_string()),
            Virtual::PART => Some(self.key().to_string()),
            _ => None,
        }
    }
}

impl PartRead {
    fn name(&self) -> String {
        self.part.name(&self.table)
    }

    /// Reads some of the columns that every part has, all of them integers.
    pub(crate) fn numbers(self, engine: &dyn RowReader, ids: &[ColumnId], each: EachRow<'_>) -> Result<()> {
        let expressions: Vec<_> = (0..ids.len()).map(|index| format!("c{index}")).collect();
        let columns: Vec<_> = ids
            .iter()
            .zip(&expressions)
            .map(|(id, name)| Column::new(*id, name, Type::Int64))
            .collect();
        engine.read_rows(
            self,
            &Projection {
                columns: &columns,
                expressions: &expressions,
                share: 1.0,
            },
            each,
        )
    }

    fn mapping(&self) -> Option<&Mapping> {
        self.part.file()?.mapping.as_deref()
    }

    /// The index of [`ROW_ID`] or [`SNAPSHOT_ID`]. In a registered file, they would be those of some other table.
    pub fn internal(&self, columns: &[FileColumn], id: ColumnId) -> Option<usize> {
        let by_id = columns
            .iter()
            .position(|column| column.id == Some(id))
            .filter(|_| self.mapping().is_none());
        // Only a merge or flush sets `partial_max`. Some writers give its output a mapping, and this column no id.
        let is_partial = self.part.file().is_some_and(|file| file.partial_max.is_some());
        if by_id.is_none() && id == SNAPSHOT_ID && is_partial {
            return columns.iter().position(|column| column.name == SNAPSHOT_ID_NAME);
        }
        by_id
    }

    pub fn source(&self, columns: &[FileColumn], wanted: &Column) -> Result<Source> {
        let internal = |id| self.internal(columns, id).map(stored);
        let first_row_id = self.part.file().and_then(|file| file.row_id_start);
        let inserted_at =
            Some(self.selection.inserted_at).filter(|id| *id != UNCOMMITTED && self.part.file().is_some());
        Ok(match wanted.id {
            ROW_ID => internal(ROW_ID)
                .or(first_row_id.map(Source::Position))
                .unwrap_or(Source::Constant(None)),
            SNAPSHOT_ID if self.selection.gives_snapshot_id() => Source::Deletion,
            SNAPSHOT_ID => {
                internal(SNAPSHOT_ID).unwrap_or_else(|| Source::Constant(inserted_at.map(|id| id.to_string())))
            }
            DELETED_AT => Source::Deletion,
            Virtual::FILE_ROW_NUMBER if matches!(&self.part, Part::Inlined(run) if run.rows.is_committed()) => {
                internal(ROW_ID).unwrap_or(Source::Position(0))
            }
            Virtual::FILE_ROW_NUMBER | Virtual::POSITION => Source::Position(0),
            id if id.0 < 0 => Source::Constant(self.part.constant(&self.table, self.index, id)),
            _ => {
                let matching = match self.mapping() {
                    Some(mapping) => Matching::Name(&mapping.fields),
                    None if columns.iter().all(|column| column.id.is_none()) => Matching::Position,
                    None => Matching::Id,
                };
                self.member(columns, wanted, matching, 0)?
            }
        })
    }

    /// Finds a column, or the field of a struct that is `ordinal` among its siblings.
    fn member(
        &self,
        columns: &[FileColumn],
        wanted: &Column,
        matching: Matching<'_>,
        ordinal: usize,
    ) -> Result<Source> {
        let (index, matching) = match matching {
            Matching::Id => (columns.iter().position(|column| column.id == Some(wanted.id)), matching),
            Matching::Position => (
                self.first_position(wanted.id)
                    .or(Some(ordinal))
                    .filter(|index| *index < columns.len()),
                matching,
            ),
            Matching::Name(fields) => match fields.iter().find(|field| field.target == wanted.id) {
                Some(field) if field.is_partition => {
                    let path = self
                        .part
                        .file()
                        .map(|file| file.stored.path.with_folders(&self.table.directory));
                    let value = hive_value(&path.unwrap_or_default(), &field.source_name).flatten();
                    return Ok(Source::Constant(
                        value.filter(|text| wanted.ty.is_text() || !text.is_empty()),
                    ));
                }
                Some(field) => {
                    let exact = columns.iter().position(|column| column.name == field.source_name);
                    let index = exact.or_else(|| {
                        columns
                            .iter()
                            .position(|column| column.name.eq_ignore_ascii_case(&field.source_name))
                    });
                    (index, Matching::Name(&field.children))
                }
                None => (None, matching),
            },
        };
        index.map_or_else(
            || Ok(Source::Constant(wanted.initial_default.clone())),
            |index| self.descend(index, &columns[index], wanted, matching),
        )
    }

    /// A column's place among its siblings in the snapshot that added the file, or past them all if it was not there.
    fn first_position(&self, id: ColumnId) -> Option<usize> {
        let columns = self.table.storage.columns_at(self.selection.inserted_at).ok()?;
        let mut levels = std::iter::once(&columns[..]).chain(walk(&columns).map(|column| &column.children[..]));
        Some(
            levels
                .find_map(|siblings| siblings.iter().position(|column| column.id == id))
                .unwrap_or(usize::MAX),
        )
    }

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
        let child = |(ordinal, child): (usize, &Column)| match (wanted.ty, matching) {
            (Type::Struct, _) => self.member(&found.children, child, matching, ordinal),
            (_, Matching::Name(fields)) => {
                let field = fields.iter().find(|field| field.target == child.id);
                self.descend(
                    ordinal,
                    &found.children[ordinal],
                    child,
                    Matching::Name(field.map_or(&[], |field| &field.children)),
                )
            }
            _ => self.descend(ordinal, &found.children[ordinal], child, matching),
        };
        let children = wanted.children.iter().enumerate().map(child).collect::<Result<_>>()?;
        // A value is widened step by step, as it would have been in place. Parquet has no exact form of some types.
        let history = &wanted.former_types;
        let is_stand_in = |ty: &Type| match found.ty {
            Some(Type::Varchar) => stored_as_text(*ty),
            Some(Type::Float64) => matches!(ty, Type::Int128 | Type::UInt128),
            _ => false,
        };
        let first = if found.ty == Some(Type::Float64) && self.predates_double(wanted) {
            history.iter().position(is_stand_in)
        } else if found.ty == Some(wanted.ty) {
            None
        } else {
            let own = history.iter().position(|ty| Some(*ty) == found.ty);
            own.map(|own| own + 1).or_else(|| history.iter().position(is_stand_in))
        };
        let via = first.map_or_else(Vec::new, |first| history[first..].to_vec());
        Ok(Source::Stored { index, via, children })
    }

    /// Whether the part is from before the column became a DOUBLE, so that its doubles stand for integers of 128 bits.
    fn predates_double(&self, column: &Column) -> bool {
        let Some(file) = self.part.file().filter(|file| file.lifetime.begin != UNCOMMITTED) else {
            return false;
        };
        if column.former_types.is_empty() {
            return false;
        }
        self.table.storage.column_versions.iter().any(|version| {
            version.column.id == column.id
                && version.lifetime.contains(file.lifetime.begin)
                && matches!(version.column.ty, Type::Int128 | Type::UInt128 | Type::Float32)
        })
    }
}
