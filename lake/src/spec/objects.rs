use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Column, ColumnId, ObjectId, PartitionKey, Partitioning, SnapshotId, TableStorage};

/// A row of `ducklake_snapshot`. The counters are those after its commit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Snapshot {
    pub id: SnapshotId,
    /// Microseconds since 1970.
    pub time: i64,
    pub schema_version: i64,
    pub next_catalog_id: i64,
    pub next_file_id: i64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CommitMessage {
    pub author: Option<String>,
    pub message: Option<String>,
    pub extra_info: Option<String>,
}

/// A path as the catalog stores it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct StoredPath {
    pub text: Box<str>,
    pub is_relative: bool,
    /// Where a path starts that is neither absolute nor relative to its parent's, if not in the working directory.
    pub base: Option<Arc<String>>,
}

impl StoredPath {
    pub fn relative(text: impl Into<Box<str>>) -> Self {
        Self {
            text: text.into(),
            is_relative: true,
            base: None,
        }
    }

    /// Stores `path` relative to `directory` if it lies there.
    pub fn under(directory: &str, path: &str) -> Self {
        let (text, is_relative) = crate::spec::paths::relative_to(directory, path);
        Self {
            text: text.into(),
            is_relative,
            base: None,
        }
    }

    /// The spelling whose `key=value` folders give an added file its values. Those above the base are none of its own.
    pub fn with_folders(&self, directory: &str) -> String {
        crate::spec::paths::join(directory, &self.text, self.is_relative)
    }

    pub fn resolve(&self, directory: &str) -> String {
        match &self.base {
            Some(base) => crate::spec::paths::absolute(&self.text, base),
            None => self.with_folders(directory),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Schema {
    pub id: ObjectId,
    pub uuid: String,
    pub name: String,
    pub path: StoredPath,
    /// `path`, resolved.
    pub directory: String,
}

pub type Tags = BTreeMap<String, String>;

pub const COMMENT_TAG: &str = "comment";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SortKey {
    /// SQL over the table's column names.
    pub expression: String,
    pub descending: bool,
    pub nulls_first: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Table {
    pub id: ObjectId,
    pub uuid: String,
    pub schema: ObjectId,
    pub name: String,
    pub path: StoredPath,
    /// `path`, resolved.
    pub directory: String,
    pub columns: Vec<Column>,
    /// Above every id that a column of this table has ever had.
    pub next_column_id: ColumnId,
    pub partitioning: Option<Partitioning>,
    pub sort_keys: Vec<SortKey>,
    pub tags: Tags,
    pub storage: Arc<TableStorage>,
}

impl Table {
    /// The keys of the present or of an earlier partitioning.
    pub fn partition_keys(&self, partitioning: ObjectId) -> Option<&[PartitionKey]> {
        match &self.partitioning {
            Some(current) if current.id == partitioning => Some(&current.keys),
            _ => self.storage.partitionings.get(&partitioning).map(|(_, keys)| &keys[..]),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct View {
    pub id: ObjectId,
    pub uuid: String,
    pub schema: ObjectId,
    pub name: String,
    /// The query, with a placeholder for the lake's name.
    pub sql: String,
    pub aliases: Vec<String>,
    pub tags: Tags,
    /// What is wrong with its row in the catalog, if anything.
    pub damage: Option<String>,
}

/// A table whose rows in the catalog break the format. It can be named and dropped, and harms no other.
#[derive(Clone, Debug, PartialEq)]
pub struct DamagedTable {
    pub id: ObjectId,
    pub schema: ObjectId,
    pub name: String,
    pub problem: String,
}

/// Tables and views share one namespace.
#[derive(Clone, Debug, PartialEq)]
pub enum Relation {
    Table(Arc<Table>),
    View(Arc<View>),
    Damaged(Arc<DamagedTable>),
}

impl Relation {
    fn identity(&self) -> (ObjectId, ObjectId, &str) {
        match self {
            Self::Table(table) => (table.id, table.schema, &table.name),
            Self::View(view) => (view.id, view.schema, &view.name),
            Self::Damaged(table) => (table.id, table.schema, &table.name),
        }
    }

    pub fn id(&self) -> ObjectId {
        self.identity().0
    }

    pub fn schema(&self) -> ObjectId {
        self.identity().1
    }

    pub fn name(&self) -> &str {
        self.identity().2
    }

    pub fn is_view(&self) -> bool {
        matches!(self, Self::View(_))
    }

    pub fn kind(&self) -> &'static str {
        if self.is_view() { "view" } else { "table" }
    }

    pub fn table(&self) -> Option<&Arc<Table>> {
        match self {
            Self::Table(table) => Some(table),
            _ => None,
        }
    }

    pub fn renamed(&self, name: &str) -> Self {
        let name = name.to_owned();
        match self {
            Self::Table(table) => Self::Table(Arc::new(Table {
                name,
                ..Table::clone(table)
            })),
            Self::View(view) => Self::View(Arc::new(View {
                name,
                ..View::clone(view)
            })),
            Self::Damaged(table) => Self::Damaged(Arc::new(DamagedTable {
                name,
                ..DamagedTable::clone(table)
            })),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MacroParameter {
    pub name: String,
    /// A type name of the format, or `unknown`.
    pub ty: String,
    /// A text form, and the name of its type.
    pub default: Option<(String, String)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MacroOverload {
    pub sql: String,
    pub parameters: Vec<MacroParameter>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Macro {
    pub id: ObjectId,
    pub schema: ObjectId,
    pub name: String,
    pub returns_table: bool,
    pub overloads: Vec<MacroOverload>,
}
