//! The definitions of schemas, tables and views, each as of one snapshot.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Column, ColumnId, Constraint, ObjectId, PartitionKey, Partitioning, SchemaName, StoredPath, TableStorage};

/// A namespace for tables, views, macros and other schemas.
#[derive(Clone, Debug, PartialEq)]
pub struct Schema {
    /// Local until the schema is committed.
    pub id: ObjectId,
    /// In its text form. Unlike the id, it is final from the start.
    pub uuid: String,
    /// The schema that holds it, unless it is at the top level.
    pub parent: Option<ObjectId>,
    /// Unique in the lake, ignoring ASCII case.
    pub name: SchemaName,
    /// Its parent is the lake's data path, even if the schema is nested.
    pub path: StoredPath,
    /// `path`, resolved.
    pub directory: String,
    /// The same below the data path as it was typed, and so without the folders that a project happens to lie in.
    pub directory_as_typed: String,
}

/// The keys and values that annotate a table or view. They are versioned like its definition.
pub type Tags = BTreeMap<String, String>;

/// The key under which `COMMENT ON` stores its text.
pub const COMMENT_TAG: &str = "comment";

/// One term of the order in which a table's rows are written. Readers may not assume that files follow it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SortKey {
    /// SQL over the table's column names.
    pub expression: String,
    /// `DESC` rather than `ASC`.
    pub descending: bool,
    /// Holds in either direction.
    pub nulls_first: bool,
}

/// A table's definition. Two are equal if their definitions are, however their rows are stored.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Table {
    /// Local until the table is committed. A rename keeps it.
    pub id: ObjectId,
    /// In its text form. Unlike the id, it is final from the start.
    pub uuid: String,
    /// The schema that holds it.
    pub schema: ObjectId,
    /// Unique among the schema's tables and views, ignoring ASCII case.
    pub name: String,
    /// Its parent is the schema's directory. A rename leaves it as it is.
    pub path: StoredPath,
    /// `path`, resolved.
    pub directory: String,
    /// The same below the data path as it was typed, and so without the folders that a project happens to lie in.
    pub directory_as_typed: String,
    /// The top-level columns in their order. There is at least one.
    pub columns: Vec<Column>,
    /// Above every id that a column of this table has ever had.
    pub next_column_id: ColumnId,
    /// What new files are partitioned by. Older files may follow another partitioning, or none.
    pub partitioning: Option<Partitioning>,
    /// Empty if the table has no sort order.
    pub sort_keys: Vec<SortKey>,
    /// In the order in which they were made.
    pub constraints: Vec<Constraint>,
    /// Among them the comment.
    pub tags: Tags,
    /// Shared by the copies of this definition.
    pub storage: Arc<TableStorage>,
}

impl Table {
    /// The keys of the present or of an earlier partitioning. `None` if the table knows none of this id.
    pub fn partition_keys(&self, partitioning: ObjectId) -> Option<&[PartitionKey]> {
        match &self.partitioning {
            Some(current) if current.id == partitioning => Some(&current.keys),
            _ => self.storage.partitionings.get(&partitioning).map(|(_, keys)| &keys[..]),
        }
    }
}

/// A view's definition.
#[derive(Clone, Debug, PartialEq)]
pub struct View {
    /// Local until the view is committed. A rename keeps it.
    pub id: ObjectId,
    /// In its text form.
    pub uuid: String,
    /// The schema that holds it.
    pub schema: ObjectId,
    /// Unique among the schema's tables and views, ignoring ASCII case.
    pub name: String,
    /// The query, with a placeholder for the lake's name.
    pub sql: String,
    /// Names for the query's first columns. Further columns keep their own.
    pub aliases: Vec<String>,
    /// Among them the comment.
    pub tags: Tags,
    /// By the name that the query gives a column, whatever its alias.
    pub column_comments: BTreeMap<String, String>,
    /// What is wrong with its row in the catalog, if anything.
    pub damage: Option<String>,
}

/// A table whose rows in the catalog break the format. It can be named and dropped, and harms no other.
#[derive(Clone, Debug, PartialEq)]
pub struct DamagedTable {
    /// Always that of a committed table.
    pub id: ObjectId,
    /// The schema that holds it.
    pub schema: ObjectId,
    /// It stays taken until the table is dropped.
    pub name: String,
    /// What is wrong, in words for the user.
    pub problem: String,
}

impl DamagedTable {
    /// What any use of its rows or columns fails with.
    pub fn error(&self) -> crate::Error {
        crate::error!(
            Damaged,
            "Table \"{}\" is damaged in the catalog: {}. Repair its rows there, or drop it",
            self.name,
            self.problem
        )
    }
}

/// A table or view. They share one namespace. Cloning copies no definition.
#[derive(Clone, Debug, PartialEq)]
pub enum Relation {
    /// A table that can be read and written.
    Table(Arc<Table>),
    /// A view, sound or not.
    View(Arc<View>),
    /// A table that can only be named and dropped.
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

    /// No other object of the lake has it.
    pub fn id(&self) -> ObjectId {
        self.identity().0
    }

    /// The schema that holds it.
    pub fn schema(&self) -> ObjectId {
        self.identity().1
    }

    /// Without its schema, and not quoted.
    pub fn name(&self) -> &str {
        self.identity().2
    }

    /// A damaged table is none.
    pub fn is_view(&self) -> bool {
        matches!(self, Self::View(_))
    }

    /// `table` or `view`, for messages.
    pub fn kind(&self) -> &'static str {
        if self.is_view() { "view" } else { "table" }
    }

    /// `None` for a view and for a damaged table.
    pub fn table(&self) -> Option<&Arc<Table>> {
        match self {
            Self::Table(table) => Some(table),
            _ => None,
        }
    }

    /// A copy that differs only in its name, which is not checked.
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
