//! Inlined rows and deletions, the tables that hold them, and their removal by a flush.

use super::Planner;
use super::ids::real_row_id;
use crate::catalog::inlined::{self, InlinedDeleteRow, StoredRow};
use crate::catalog::rows::InlinedDataTableRow;
use crate::catalog::writes::{CatalogEdit, InlinedInsert};
use crate::scan::Overlay;
use crate::spec::changes::Change;
use crate::spec::{FileId, Lifetime, ObjectId, Table};
use crate::transaction::{Changes, TableChanges};

impl Planner<'_> {
    /// `first_row_id` is the real id of the first row that the transaction added.
    pub(super) fn plan_inlined(&mut self, changes: &TableChanges, first_row_id: i64) {
        let table = self.ids.object(changes.table.id);
        let deletes_inlined_rows = self.delete_inlined_rows(changes);
        let deletes_from_files = self.inline_deletions_from_files(table, changes);
        // Beside a flush, rivals take the log's other word for deletions to mean those that it only moved.
        let deletes_beside_flush = changes.moves_inlined() && changes.deletes_rows();
        if deletes_inlined_rows || deletes_from_files || deletes_beside_flush {
            self.log.push(Change::InlinedDelete(table));
        }
        self.remove_flushed(table, changes);
        if changes.moves_inlined() {
            self.log.push(Change::Flushed(table));
        }
        if !changes.inlined.is_empty() {
            self.insert_inlined_rows(changes, first_row_id);
            self.log.push(Change::InlinedInsert(table));
        }
    }

    /// Returns its name. It begins a new schema version of the table.
    pub(super) fn create_inlined_table(&mut self, table: &Table) -> String {
        let table_id = self.ids.object(table.id);
        let schema_version = self.next_schema_version();
        let name = inlined::data_table_name(table_id, schema_version);
        self.edits.push(CatalogEdit::CreateInlinedTable {
            name: name.clone(),
            columns: table.columns.clone(),
        });
        self.rows.inlined_tables.push(InlinedDataTableRow {
            table_id,
            table_name: name.clone(),
            schema_version,
        });
        self.versioned.insert(table_id);
        self.new_inlined_tables.insert(table_id, name.clone());
        name
    }

    /// The official extension inserts by position into the newest inlined table. A commit that changes the columns and
    /// cannot create a successor therefore leaves the table without any.
    pub(super) fn unregister_outdated_inlined_tables(&mut self, changes: &Changes) {
        for table in changes.giving_up_inlined_tables(self.facts.dialect, self.facts.may_create_tables) {
            self.edits.push(CatalogEdit::UnregisterInlinedTables(table.id));
        }
    }

    /// The name of the inlined table for new rows, which is created if none fits.
    fn inlined_table_for(&mut self, table: &Table) -> String {
        let id = self.ids.object(table.id);
        if let Some(created) = self.new_inlined_tables.get(&id) {
            return created.clone();
        }
        // Rows must go to the newest table, and some writers add one without a new schema version.
        let newest_version = self.stats.get(&id).and_then(|stats| stats.newest_inlined_version);
        match self.facts.open_inlined_tables.get(&table.id) {
            Some(open) if Some(open.schema_version) >= newest_version => open.name.clone(),
            _ => self.create_inlined_table(table),
        }
    }

    /// Leaves out the rows that the transaction has deleted again.
    fn insert_inlined_rows(&mut self, changes: &TableChanges, first_row_id: i64) {
        let table_name = self.inlined_table_for(&changes.table);
        let lifetime = Lifetime {
            begin: self.snapshot,
            end: None,
        };
        for new in &changes.inlined {
            let run = &new.run.rows;
            let deleted = changes.deleted_positions(run.key);
            let mut rows = Vec::with_capacity(run.len());
            for (position, row_id) in run.row_ids.iter().enumerate() {
                if !deleted.is_some_and(|deleted| deleted.contains(position as u64)) {
                    rows.push(StoredRow {
                        row_id: real_row_id(*row_id, first_row_id),
                        lifetime,
                        cells: run.row(position).collect(),
                    });
                }
            }
            self.rows.inlined.push(InlinedInsert {
                table_name: table_name.clone(),
                columns: run.columns.clone(),
                rows,
            });
        }
    }

    /// Ends committed inlined rows. Returns whether there are any to end.
    fn delete_inlined_rows(&mut self, changes: &TableChanges) -> bool {
        let by_table = changes.deleted_inlined_rows();
        let deletes_any = !by_table.is_empty();
        for (name, rows) in by_table {
            self.edits.push(CatalogEdit::DeleteInlinedRows {
                table_name: name.to_owned(),
                rows,
            });
        }
        deletes_any
    }

    /// Records the deletions from files that have no delete file. Returns whether there are any.
    fn inline_deletions_from_files(&mut self, table: ObjectId, changes: &TableChanges) -> bool {
        let mut rows = Vec::new();
        for deletion in changes.deletions.values().filter(|deletion| deletion.is_inlined()) {
            let Some(file) = deletion.part.file() else { continue };
            let file_id = self.ids.file(file.id);
            rows.extend(deletion.positions.iter().map(|position| InlinedDeleteRow {
                file_id,
                position: position as i64,
                begin_snapshot: self.snapshot,
            }));
        }
        if rows.is_empty() {
            return false;
        }
        if !self.facts.with_inlined_deletes.contains(&changes.table.id) {
            self.edits.push(CatalogEdit::CreateInlinedDeleteTable(table));
        }
        self.rows.inlined_deletes.insert(table, rows);
        true
    }

    /// Removes what a flush has moved to files. What rivals have inlined since the transaction's start stays.
    fn remove_flushed(&mut self, table: ObjectId, changes: &TableChanges) {
        let through = self.facts.start;
        for name in changes.flushed.iter().flatten() {
            self.edits.push(CatalogEdit::RemoveInlinedRows {
                table_name: name.clone(),
                through,
            });
        }
        let folded = changes.deletions.iter().filter(|(_, deletion)| deletion.folds);
        let files: Vec<FileId> = folded.map(|(key, _)| FileId(*key)).collect();
        if !files.is_empty() {
            self.edits
                .push(CatalogEdit::RemoveInlinedDeletes { table, files, through });
        }
    }
}
