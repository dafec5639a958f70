//! One try at a commit: the ids that it assigns and the statements that it will send.

use std::collections::HashMap;
use std::sync::Arc;

use crate::catalog::records::Operation;
use crate::catalog::stats::TableStats;
use crate::catalog::{Batch, Connection};
use crate::engine::Dialect;
use crate::spec::changes::Change;
use crate::spec::*;
use crate::transaction::{Changes, Context, TableChanges};
use crate::{Result, values};

pub struct Attempt {
    /// The newest snapshot before this one.
    pub head: Snapshot,
    pub snapshot: Snapshot,
    pub log: Vec<Change>,
    pub batch: Batch<'static>,
    /// Of the tables that get rows or files, by their real ids.
    pub stats: HashMap<ObjectId, TableStats>,
    pub(super) prefix: String,
    pub(super) dialect: Dialect,
    /// The inlined tables that this commit creates.
    pub(super) inlined_tables: HashMap<ObjectId, String>,
    /// The tables that get a row in `ducklake_schema_versions`.
    pub(super) versioned: Vec<ObjectId>,
    /// Statistics changed that are not in `stats`.
    pub forgot_stats: bool,
    real_ids: HashMap<i64, i64>,
}

impl Attempt {
    pub fn lay_out(
        context: Context<'_>,
        connection: &mut Connection<'_>,
        changes: &Changes,
        head: Snapshot,
        stats: HashMap<ObjectId, TableStats>,
    ) -> Result<Self> {
        // Time travel by timestamp relies on the order of times, whatever the writers' clocks say.
        let snapshot = Snapshot {
            id: SnapshotId(head.id.0 + 1),
            time: context.engine.now().max(head.time.saturating_add(1)),
            ..head
        };
        let mut attempt = Self {
            head,
            snapshot,
            log: Vec::new(),
            batch: Batch::default(),
            stats,
            prefix: connection.prefix().to_owned(),
            dialect: connection.dialect(),
            inlined_tables: HashMap::new(),
            versioned: Vec::new(),
            forgot_stats: false,
            real_ids: HashMap::new(),
        };
        attempt.write_definitions(context, connection, changes)?;
        for table in changes
            .tables
            .values()
            .filter(|table| !table.is_empty() || table.inherits_row_ids())
        {
            let first_row_id = attempt.write_stats(context, table)?;
            attempt.write_files(table, first_row_id, &context.lake().data_path);
            attempt.write_inlined(connection, table, first_row_id, context.start()?.id)?;
        }
        attempt.finish(changes);
        Ok(attempt)
    }

    fn finish(&mut self, changes: &Changes) {
        if changes.changes_definitions() || !self.versioned.is_empty() {
            self.snapshot.schema_version = self.next_schema_version();
        }
        for table in std::mem::take(&mut self.versioned) {
            self.batch.insert(
                "ducklake_schema_versions",
                values![self.snapshot.id, self.snapshot.schema_version, table],
            );
        }
        // The official extension keeps table statistics for as long as this counter stands still. Totals that
        // are too high do it no harm, so dropping files does not count.
        let adds_rows = changes.tables.values().any(|table| super::stats::are_widened_by(table));
        if (self.forgot_stats || (adds_rows && !self.stats.is_empty()))
            && self.snapshot.next_file_id == self.head.next_file_id
        {
            self.snapshot.next_file_id += 1;
        }
    }

    /// The rows for our table of operations. An OPTIMIZE counts as one only if it is all that happened to the rows.
    pub(super) fn operations(&mut self, changes: &Changes) -> Vec<Vec<Value>> {
        let row = |table: &Arc<TableChanges>| {
            let operation = table
                .operation
                .filter(|operation| *operation != Operation::Optimize || !table.changes_rows())?;
            Some(values![
                self.snapshot.id,
                self.object_id(table.table.id),
                operation.name()
            ])
        };
        changes.tables.values().filter_map(row).collect()
    }

    pub(super) fn next_schema_version(&self) -> i64 {
        self.head.schema_version + 1
    }

    /// The real id of an object, assigned now if it is new.
    pub(super) fn object_id(&mut self, id: ObjectId) -> ObjectId {
        if id.is_local() {
            ObjectId(
                *self
                    .real_ids
                    .entry(id.0)
                    .or_insert_with(|| take(&mut self.snapshot.next_catalog_id)),
            )
        } else {
            id
        }
    }

    pub(super) fn new_object_id(&mut self) -> ObjectId {
        ObjectId(take(&mut self.snapshot.next_catalog_id))
    }

    pub(super) fn has_real_id(&self, id: i64) -> bool {
        id < FIRST_LOCAL_ID || self.real_ids.contains_key(&id)
    }

    pub(super) fn file_id(&mut self, id: FileId) -> FileId {
        if id.is_local() {
            FileId(
                *self
                    .real_ids
                    .entry(id.0)
                    .or_insert_with(|| take(&mut self.snapshot.next_file_id)),
            )
        } else {
            id
        }
    }

    pub(super) fn new_file_id(&mut self) -> FileId {
        FileId(take(&mut self.snapshot.next_file_id))
    }

    pub(super) fn real_snapshot(&self, id: SnapshotId) -> SnapshotId {
        id.min(self.snapshot.id)
    }

    /// Ends the open rows of a catalog table that meet a condition, in which `$2` is `id`.
    pub(super) fn end(&mut self, table: &str, condition: &str, id: ObjectId) {
        let sql = format!(
            "UPDATE {}ducklake_{table} SET end_snapshot = $1 WHERE {condition} AND end_snapshot IS NULL AND begin_snapshot < $1",
            self.prefix
        );
        self.batch.execute(sql, values![self.snapshot.id, id]);
    }

    /// Removes rows of a catalog table.
    pub(super) fn remove(&mut self, table: &str, condition: &str) {
        let table = format!("ducklake_{table}");
        self.batch.unless_empty(&table).execute(
            format!("DELETE FROM {}{table} WHERE {condition}", self.prefix),
            Vec::new(),
        );
    }
}

fn take(counter: &mut i64) -> i64 {
    std::mem::replace(counter, *counter + 1)
}

/// The real id of a row, given the first that this commit assigns in its table.
pub fn real_row_id(id: i64, first: i64) -> i64 {
    if id >= FIRST_LOCAL_ROW_ID {
        id - FIRST_LOCAL_ROW_ID + first
    } else {
        id
    }
}
