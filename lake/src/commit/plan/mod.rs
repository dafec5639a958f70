//! Turns a transaction's changes into the rows and edits of one snapshot.
//!
//! This is a pure function: it sends no statement, opens no file and reads no clock. Equal inputs give equal plans,
//! down to the order of the rows. What it must know of the lake comes in as [`Facts`].

mod column_stats;
mod columns;
mod definitions;
mod files;
mod ids;
mod inlined;
mod records;
mod stats;
mod table;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

pub use files::file_paths;
use ids::Ids;
pub use records::plan_records;
pub use stats::{drops_files, tables_with_new_stats};

use crate::Result;
use crate::catalog::rows::SchemaVersionRow;
use crate::catalog::stats::TableStats;
use crate::catalog::writes::{CatalogEdit, Ended, NewRows, RecordWrites, SnapshotWrites};
use crate::engine::Dialect;
use crate::spec::changes::Change;
use crate::spec::{ColumnId, FormatVersion, InlinedTable, ObjectId, SchemaName, Snapshot, SnapshotId};
use crate::transaction::Changes;

/// The dialect in which we write views, macros, defaults and sort keys.
const SQL_DIALECT: &str = "duckdb";

/// What a plan depends on besides the changes. Tables go by the ids that the changes have for them.
#[derive(Clone, Debug)]
pub struct Facts<'a> {
    /// The newest snapshot, read under the write lock.
    pub head: Snapshot,
    /// The snapshot that the transaction read.
    pub start: SnapshotId,
    /// Microseconds since 1970.
    pub now: i64,
    /// Decides which tables can be inlined, and which text can be stored.
    pub dialect: Dialect,
    pub version: FormatVersion,
    pub data_path: &'a str,
    /// Whether the role may add tables to the catalog.
    pub may_create_tables: bool,
    /// As of `head`, for each of [`tables_with_new_stats`].
    pub stats: BTreeMap<ObjectId, TableStats>,
    /// The name of each schema in which something is created or renamed.
    pub schema_names: BTreeMap<ObjectId, SchemaName>,
    /// Of the created and altered tables, those that have an inlined table or a limit that allows one. Among very many
    /// new tables, none is listed.
    pub inlining: BTreeSet<ObjectId>,
    /// For each table that gets inlined rows, its newest inlined table, if that can take them.
    pub open_inlined_tables: BTreeMap<ObjectId, InlinedTable>,
    /// The tables that are known to have a table of inlined deletions.
    pub with_inlined_deletes: BTreeSet<ObjectId>,
    /// Of the tables for which [`drops_files`] holds, those known to keep no committed row. Each has the number of deleted
    /// rows in its inlined tables, which a flush would still put in a file.
    pub emptied: BTreeMap<ObjectId, i64>,
    /// For the tables that get rows or files, the leaves whose bounds are not to be recorded.
    pub unbounded: BTreeMap<ObjectId, BTreeSet<ColumnId>>,
}

/// One snapshot, ready to be written. All ids in it are real.
#[derive(Debug, PartialEq)]
pub struct Plan {
    pub writes: SnapshotWrites,
    pub records: RecordWrites,
    /// As the commit leaves them, for the tables whose rows it changes.
    pub stats: BTreeMap<ObjectId, TableStats>,
    /// It also removes statistics of tables that need not be in `stats`.
    pub forgot_stats: bool,
}

/// Plans the snapshot that follows `facts.head`. The changes must have been checked against what rivals committed.
///
/// It fails if a damaged table is to be renamed, or if `facts` lacks the name of a schema.
pub fn plan(changes: &Changes, mut facts: Facts<'_>) -> Result<Plan> {
    let stats = std::mem::take(&mut facts.stats);
    let mut planner = Planner::new(&facts, stats);
    planner.plan_definitions(changes)?;
    for table in changes.tables.values() {
        if !table.is_empty() || table.inherits_row_ids() {
            let first_row_id = planner.plan_stats(table);
            planner.plan_files(table, first_row_id);
            planner.plan_inlined(table, first_row_id);
        }
    }
    planner.unregister_outdated_inlined_tables(changes);
    Ok(planner.finish(changes))
}

/// A plan that is being made. Each of this module's files adds the methods for one subject.
struct Planner<'a> {
    facts: &'a Facts<'a>,
    /// The id of the snapshot that is planned.
    snapshot: SnapshotId,
    time: i64,
    ids: Ids,
    log: Vec<Change>,
    edits: Vec<CatalogEdit>,
    rows: NewRows,
    ended: Vec<Ended>,
    /// By real id, as the plan so far leaves them.
    stats: BTreeMap<ObjectId, TableStats>,
    forgot_stats: bool,
    /// The names of the inlined tables that the plan creates.
    new_inlined_tables: BTreeMap<ObjectId, String>,
    /// The tables that get a row in `ducklake_schema_versions`.
    versioned: BTreeSet<ObjectId>,
}

impl<'a> Planner<'a> {
    fn new(facts: &'a Facts<'a>, stats: BTreeMap<ObjectId, TableStats>) -> Self {
        Self {
            facts,
            snapshot: SnapshotId(facts.head.id.0 + 1),
            // Time travel by timestamp relies on the order of times, whatever the writers' clocks say.
            time: facts.now.max(facts.head.time.saturating_add(1)),
            ids: Ids::after(&facts.head),
            log: Vec::new(),
            edits: Vec::new(),
            rows: NewRows::default(),
            ended: Vec::new(),
            stats,
            forgot_stats: false,
            new_inlined_tables: BTreeMap::new(),
            versioned: BTreeSet::new(),
        }
    }

    /// The snapshot's schema version, provided that it changes a definition or creates an inlined table.
    fn next_schema_version(&self) -> i64 {
        self.facts.head.schema_version + 1
    }

    fn finish(mut self, changes: &Changes) -> Plan {
        let head = self.facts.head;
        let schema_version = if changes.changes_definitions() || !self.versioned.is_empty() {
            self.next_schema_version()
        } else {
            head.schema_version
        };
        for table in &self.versioned {
            self.rows.schema_versions.push(SchemaVersionRow {
                begin_snapshot: self.snapshot,
                schema_version,
                table_id: *table,
            });
        }
        // The official extension keeps table statistics for as long as this counter stands still. Totals that are too
        // high do it no harm, so dropping files does not count.
        let widens_stats = !self.stats.is_empty() && changes.tables.values().any(|table| stats::widens_stats(table));
        if (self.forgot_stats || widens_stats) && self.ids.next_file_id() == head.next_file_id {
            self.ids.new_file();
        }
        let records = self.records(changes);
        let snapshot = Snapshot {
            id: self.snapshot,
            time: self.time,
            schema_version,
            next_catalog_id: self.ids.next_catalog_id(),
            next_file_id: self.ids.next_file_id(),
        };
        Plan {
            writes: SnapshotWrites {
                snapshot,
                log: self.log,
                message: changes.message.clone().unwrap_or_default(),
                edits: self.edits,
                rows: self.rows,
                ended: self.ended,
            },
            records,
            stats: self.stats,
            forgot_stats: self.forgot_stats,
        }
    }
}
