//! What a transaction relies on, as data that its commit judges against the commits of its rivals.
//!
//! An operation *records* what it has looked at. What it has changed *implies* the rest, so a change that is undone
//! before the commit takes its requirements with it.

mod implied;
mod recorded;
mod searches;
#[cfg(test)]
mod tests;
mod used_sql;

use std::collections::BTreeSet;
use std::sync::Arc;

pub(crate) use recorded::Requirements;
pub use used_sql::UsedSql;

use super::Tolerance;
use crate::catalog::records::{Batches, CommittedBatch, Tag};
use crate::scan::Search;
use crate::spec::{Macro, ObjectId, Relation, SnapshotId, Table};

/// Something that must still be so when the transaction commits.
#[derive(Clone, Debug)]
pub(crate) struct Requirement {
    /// What relies on it, in words that follow "attempting to" in the message of a conflict.
    pub action: String,
    pub condition: Condition,
}

impl Requirement {
    pub fn new(action: impl Into<String>, condition: Condition) -> Self {
        Self {
            action: action.into(),
            condition,
        }
    }
}

/// A statement about the lake that was true at the transaction's start. Its ids are those of committed objects.
#[derive(Clone, Debug)]
pub(crate) enum Condition {
    /// The parent, if any, exists, and no schema in it has the name, but for those that the transaction drops.
    SchemaNameFree {
        parent: Option<ObjectId>,
        name: String,
        dropped: Arc<BTreeSet<ObjectId>>,
    },
    /// The schema exists, and holds nothing but what the transaction drops with it.
    SchemaEmptied {
        schema: ObjectId,
        dropped_relations: usize,
        dropped_macros: Arc<BTreeSet<ObjectId>>,
        dropped_schemas: Arc<BTreeSet<ObjectId>>,
    },
    /// The macro is there to be dropped.
    MacroExists(ObjectId),
    /// The macro is still the one that was called.
    MacroUnchanged(ObjectId),
    /// The new macro's schema exists, and no macro of its kind has its name, but for those that the transaction drops.
    MacroNameFree {
        created: Arc<Macro>,
        dropped: Arc<BTreeSet<ObjectId>>,
    },
    /// The schema exists, and no table or view has the name, but for those that the transaction drops or renames.
    RelationNameFree {
        schema: ObjectId,
        name: String,
        vacated: Arc<BTreeSet<ObjectId>>,
    },
    /// The table or view exists, and is in one respect as it was seen.
    DefinitionUnchanged {
        seen: Relation,
        aspect: Aspect,
        proof: Proof,
    },
    /// No rival has brought back the dropped table with this UUID, under any name.
    NotRestored { uuid: String },
    /// The table's inlined tables have no rows, but for those that the transaction has `flushed` out of some.
    InlinedTablesVacated { table: ObjectId, flushed: Vec<String> },
    /// The log is complete, and shows no change of this kind to the table.
    NoRivalChange(ObjectId, RivalChange),
    /// No rival can have merged or rewritten a file of the table.
    NotCompacted(ObjectId),
    /// No rival has added one of these existing files to the table. The paths are full.
    FilesNotAdded { table: Arc<Table>, paths: Vec<String> },
    /// The tag is as it was seen, or still absent.
    TagUnchanged { name: String, seen: Option<Tag> },
    /// The snapshot has not expired.
    SnapshotSurvives(SnapshotId),
    /// The application's last batch is the one that was seen, or it has none.
    BatchIsLast { app: String, seen: Option<CommittedBatch> },
    /// These are the last batches of all applications, and each was committed by the transaction's start.
    BatchesUnchanged(Batches),
}

/// The part of a definition that must not have changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Aspect {
    Existence,
    Name,
    /// Columns, partitioning, sort order, comments, and a view's query.
    AllButName,
    /// The rows that the transaction has written or deleted are still rows of the table.
    PlaceForRows(Tolerance),
    /// The columns that were dropped stay dropped. Files that are rewritten without them lose their values.
    DroppedColumns,
    /// No other table has come to refer to it.
    Children,
}

/// What shows that a definition is unchanged, once the schema version has moved.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Proof {
    /// Its present rows in the catalog.
    Catalog,
    /// A complete log that neither alters nor drops it will do too, and costs no statement.
    LogOrCatalog,
}

/// What a rival's entry in the log can say of a table's rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RivalChange {
    Insert,
    Flush,
}

/// A search that must find nothing among the rows that rivals have changed.
#[derive(Clone, Debug)]
pub(crate) struct SearchRequirement {
    /// As for a [`Requirement`].
    pub action: String,
    pub search: Search,
    pub sensitivity: Sensitivity,
}

/// Which of the rivals' changes count for a search.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sensitivity {
    /// A row that it did not find, and now would.
    NewRows,
    /// Also the change or deletion of a row that it has found.
    AnyChange,
    /// Only a key that it has found, and that no row has any longer.
    LostKeys,
}
