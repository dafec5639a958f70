//! Chooses among one table's rows in the catalog's tables of files, delete files and file statistics.

use std::ops::{Range, RangeInclusive};

use super::inlined::delete_table_name;
use super::{Connection, id_list};
use crate::spec::{FileId, ObjectId, SnapshotId, Value};
use crate::values;

/// The snapshot at which a row ends, as our index on data files has it.
pub(super) const END: &str = "coalesce(end_snapshot, 9223372036854775807)";

/// A condition on catalog rows. Its SQL tests `table_id = $1`.
#[derive(Clone, Debug)]
pub struct Condition {
    pub(super) sql: String,
    pub(super) parameters: Vec<Value>,
}

impl Condition {
    /// All rows of the table.
    pub(super) fn on(table: ObjectId) -> Self {
        Self {
            sql: "table_id = $1".to_owned(),
            parameters: values![table],
        }
    }

    /// Returns the placeholder for a value. The SQL must come to use it.
    pub(super) fn bind(&mut self, value: impl Into<Value>) -> String {
        self.parameters.push(value.into());
        format!("${}", self.parameters.len())
    }

    pub(super) fn and(mut self, sql: &str) -> Self {
        self.sql = format!("{} AND {sql}", self.sql);
        self
    }

    /// The rows of a table that are visible in some snapshot from `first` through `last`. An index passes over the
    /// data files that have ended.
    pub fn all_alive(table: ObjectId, first: SnapshotId, last: SnapshotId) -> Self {
        let mut condition = Self::on(table);
        let last = condition.bind(last);
        let first = condition.bind(first);
        condition.and(&format!("begin_snapshot <= {last} AND {END} > {first}"))
    }

    /// The rows of some data files, visible or not.
    pub fn of_files(table: ObjectId, files: impl IntoIterator<Item = FileId>) -> Self {
        Self::on(table).and(&format!("data_file_id IN ({})", id_list(files)))
    }

    /// The rows of the data files from one id through another, visible or not.
    pub fn of_files_between(table: ObjectId, files: RangeInclusive<FileId>) -> Self {
        let mut condition = Self::on(table);
        let first = condition.bind(*files.start());
        let last = condition.bind(*files.end());
        condition.and(&format!("data_file_id BETWEEN {first} AND {last}"))
    }

    /// The rows of the data files that were registered while `next_file_id` passed through a range.
    pub fn of_files_added(table: ObjectId, next_file_id: Range<i64>) -> Self {
        let mut condition = Self::on(table);
        let first = condition.bind(next_file_id.start);
        let end = condition.bind(next_file_id.end);
        condition.and(&format!("data_file_id >= {first} AND data_file_id < {end}"))
    }

    /// The rows of the data files that have got a delete file since `next_file_id` had a value.
    pub fn of_files_with_new_deletes(connection: &Connection<'_>, table: ObjectId, next_file_id: i64) -> Self {
        let p = connection.prefix();
        let mut condition = Self::on(table);
        let first = condition.bind(next_file_id);
        // The unary plus keeps SQLite on the primary key, away from the table's older delete files.
        condition.and(&format!(
            "data_file_id IN (SELECT data_file_id FROM {p}ducklake_delete_file
                              WHERE delete_file_id >= {first} AND +table_id = $1)"
        ))
    }

    /// The rows, such as statistics, that belong to the data files which this condition chooses.
    pub fn belonging_to_files(&self, connection: &Connection<'_>) -> Self {
        let p = connection.prefix();
        let files = &self.sql;
        Self {
            sql: format!(
                "table_id = $1 AND data_file_id IN (SELECT data_file_id FROM {p}ducklake_data_file WHERE {files})"
            ),
            parameters: self.parameters.clone(),
        }
    }

    /// Keeps the rows that are visible in a snapshot.
    pub fn visible_at(mut self, snapshot: SnapshotId) -> Self {
        let snapshot = self.bind(snapshot);
        self.and(&format!(
            "begin_snapshot <= {snapshot} AND (end_snapshot IS NULL OR end_snapshot > {snapshot})"
        ))
    }

    /// Keeps the data files with rows of `first` or a later snapshot, and the `listed` ones.
    pub fn inserted_since(mut self, first: SnapshotId, listed: &[FileId]) -> Self {
        let first = self.bind(first);
        let listed = id_list(listed);
        self.and(&format!(
            "(coalesce(partial_max, begin_snapshot) >= {first} OR data_file_id IN ({listed}))"
        ))
    }

    /// Keeps the data files that have inlined deletions. A query fails with `MissingTable` if the table has no catalog
    /// table for those.
    pub fn with_inlined_deletes(self, connection: &Connection<'_>, table: ObjectId) -> Self {
        let deletes = connection.table(&delete_table_name(table));
        self.and(&format!("data_file_id IN (SELECT file_id FROM {deletes})"))
    }

    /// Keeps no row.
    pub fn nothing(self) -> Self {
        self.and("1 = 0")
    }
}
