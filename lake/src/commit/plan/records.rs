//! Options, tags and claims, and our own notes of operations and added files.

use super::Planner;
use crate::catalog::records::Operation;
use crate::catalog::rows::{AddedFileRow, BatchRow, OperationRow, SnapshotTagRow, Time};
use crate::catalog::writes::RecordWrites;
use crate::spec::options::{OptionEntry, Scope};
use crate::spec::{DataFile, ObjectId, Origin, SnapshotId};
use crate::transaction::{Changes, TableChanges};

/// All that a commit without a snapshot writes. `newest` is the newest snapshot once the commit is done.
pub fn plan_records(changes: &Changes, newest: SnapshotId) -> RecordWrites {
    records(changes, newest, |table| (!table.is_local()).then_some(table))
}

/// `real_id` gives `None` for a table that the transaction has created and dropped again.
fn records(
    changes: &Changes,
    newest: SnapshotId,
    mut real_id: impl FnMut(ObjectId) -> Option<ObjectId>,
) -> RecordWrites {
    let mut records = RecordWrites::default();
    for ((name, scope), value) in changes.settings.clone() {
        let scope = match scope {
            Scope::Table(table) => real_id(table).map(Scope::Table),
            Scope::Schema(_) | Scope::Global => Some(scope),
        };
        match (scope, value) {
            (Some(scope), Some(value)) => records.options.push(OptionEntry { name, value, scope }),
            (Some(scope), None) => records.removed_options.push((name, scope)),
            (None, _) => {}
        }
    }
    for (name, edit) in &changes.tags {
        match edit.after {
            Some(tag) => records.tags.push(SnapshotTagRow {
                name: name.clone(),
                // The transaction's own snapshot is known as `UNCOMMITTED`, which is above all others.
                snapshot_id: tag.snapshot.min(newest),
                created_at: Time(tag.created),
            }),
            None => records.dropped_tags.push(name.clone()),
        }
    }
    for (app, claim) in &changes.claims {
        records.batches.push(BatchRow {
            app: app.clone(),
            batch: claim.number,
            snapshot_id: newest,
        });
    }
    for local in changes.tables.values() {
        records.added_files.extend(moved_added_files(local));
    }
    records
}

/// The added files that the commit ends while their rows may live on, after a compaction or an UPDATE.
fn moved_added_files(local: &TableChanges) -> Vec<AddedFileRow> {
    let mut ended: Vec<&DataFile> = local.compacted.values().map(|replaced| &*replaced.file).collect();
    let is_updated = local.files.iter().any(|new| new.origin == Origin::Update)
        || local.inlined.iter().any(|new| new.origin == Origin::Update);
    if is_updated {
        let whole = local.deletions.values().filter(|deletion| deletion.is_whole);
        ended.extend(whole.filter_map(|deletion| deletion.part.file()).map(|file| &**file));
    }
    let mut rows = Vec::new();
    for file in ended {
        let was_added = file.mapping.is_some() && !file.id.is_local();
        if was_added && let Some(row_id_start) = file.row_id_start {
            rows.push(AddedFileRow {
                data_file_id: file.id,
                table_id: local.table.id,
                path: file.stored.path.text.to_string(),
                path_is_relative: file.stored.path.is_relative,
                file_size_bytes: file.stored.size,
                row_id_start,
                record_count: file.record_count,
            });
        }
    }
    rows
}

impl Planner<'_> {
    /// Call it once the new tables have their ids.
    pub(super) fn records(&mut self, changes: &Changes) -> RecordWrites {
        let operations = self.operations(changes);
        let real_id = |table: ObjectId| self.ids.is_known(table.0).then(|| self.ids.object(table));
        RecordWrites {
            operations,
            ..records(changes, self.snapshot, real_id)
        }
    }

    fn operations(&mut self, changes: &Changes) -> Vec<OperationRow> {
        let mut rows = Vec::new();
        for local in changes.tables.values() {
            let Some(operation) = local.operation else { continue };
            // An OPTIMIZE counts as one only if it is all that happened to the rows.
            if operation == Operation::Optimize && local.changes_rows() {
                continue;
            }
            rows.push(OperationRow {
                snapshot_id: self.snapshot,
                table_id: self.ids.object(local.table.id),
                operation: operation.name().to_owned(),
            });
        }
        rows
    }
}
