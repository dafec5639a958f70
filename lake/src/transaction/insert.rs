//! Takes new rows into the transaction.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::{Changes, Context, TableChanges};
use crate::Result;
use crate::catalog::inlined;
use crate::prune::InlinedRun;
use crate::scan::{Overlay, Part, Selection};
use crate::spec::*;
use crate::write::{NewRows, Rewrite, Writer, WriterSetup};

impl Changes {
    /// Gives the file an id, and its rows theirs if it has new ones.
    pub(super) fn add_file(&mut self, table: &Arc<Table>, mut new: NewFile) -> Arc<NewFile> {
        let file = Arc::make_mut(&mut new.file);
        file.id = self.new_id();
        let changes = self.of_table(table);
        if new.origin == Origin::Insert {
            file.row_id_start = Some(FIRST_LOCAL_ROW_ID + changes.row_ids);
        }
        if new.origin.adds_rows() {
            changes.row_ids += file.record_count;
            changes.unchecked.note_part(table, file.id.0);
        }
        let new = Arc::new(new);
        changes.files.push(new.clone());
        new
    }
}

impl Context<'_> {
    /// A writer for inserted rows, or for updated rows, each followed by its row id. What it stores is no part of the
    /// transaction until [`Self::append`]. Fails if the attachment may not write files.
    pub fn writer(self, table: &Arc<Table>, origin: Origin) -> Result<Writer> {
        let internal: &[ColumnId] = if origin == Origin::Update { &[ROW_ID] } else { &[] };
        self.require_home()?;
        // Users expect a table that they insert into to have its directory. Inlined rows do not need it.
        if !table.storage.has_directory.swap(true, Relaxed) {
            self.engine.create_directory(&table.directory).ok();
        }
        self.writer_with_columns(table, origin, Arc::new(table.columns.clone()), internal)
    }

    /// A writer for rows with these columns, which may be those of an earlier snapshot, and then `internal`.
    pub(crate) fn writer_with_columns(
        self,
        table: &Arc<Table>,
        origin: Origin,
        columns: Arc<Vec<Column>>,
        internal: &[ColumnId],
    ) -> Result<Writer> {
        self.require_engine_types(table, &columns)?;
        let options = self.options()?;
        let dialect = self.lake().database.dialect();
        let inlines = origin.adds_rows()
            && inlined::can_inline(dialect, self.lake().version, &columns)
            && inlined::any_row_fits(dialect, &columns)
            && self.has_place_for_rows(table, &columns)?;
        let setup = WriterSetup {
            engine: self.engine,
            options: &options,
            schema: self.schema_by_id(table.schema, None)?.name.clone(),
            dialect,
            version: self.lake().version,
            encrypted: self.lake().encrypted,
            inline_limit: if inlines { self.inlining_limit(table)? } else { 0 },
            file_bytes: self.target_file_size(table)?,
            mark: self.require_home()?,
            pending: self.transaction.pending.clone(),
        };
        Writer::new(setup, table, origin, columns, internal)
    }

    /// Has a table that the transaction creates give out row ids from `first` on.
    pub(crate) fn start_row_ids_at(self, table: &Arc<Table>, first: i64) {
        self.transaction.changes.lock().of_table(table).row_ids = first;
    }

    /// Inserts the rows that a writer has finished storing, and returns their number. The writer is then empty.
    pub fn append(self, writer: &Writer) -> i64 {
        let output = writer.take_output();
        let inlined = output.inlined.iter().map(|(rows, _)| rows.len() as i64);
        let count = output
            .files
            .iter()
            .map(|new| new.file.record_count)
            .chain(inlined)
            .sum();
        let mut changes = self.transaction.changes.lock();
        for new in output.files {
            changes.add_file(&writer.table, new);
        }
        for (mut rows, stats) in output.inlined {
            let changes = changes.of_table(&writer.table);
            if writer.origin == Origin::Insert {
                rows.row_ids = (FIRST_LOCAL_ROW_ID + changes.row_ids..).take(rows.len()).collect();
                changes.row_ids += rows.len() as i64;
            }
            changes.unchecked.note_part(&writer.table, rows.key);
            let run = InlinedRun {
                rows: Arc::new(rows),
                deletes: Arc::default(),
            };
            changes.inlined.push(NewRows {
                run,
                origin: writer.origin,
                stats,
            });
        }
        count
    }

    /// Stores the transaction's inlined rows again with the table's new columns, since they commit into those.
    pub(crate) fn reshape_inlined(self, table: &Arc<Table>) -> Result<()> {
        let Some(local) = self.changes_to(table.id) else {
            return Ok(());
        };
        let mut jobs = Vec::new();
        for origin in [Origin::Insert, Origin::Update] {
            let runs = local.inlined.iter().filter(|new| new.origin == origin);
            let parts: Vec<_> = runs.map(|new| live_rows(&local, &new.run)).collect();
            if parts.is_empty() {
                continue;
            }
            // Several statements may have inlined more than one could. Their rows stay inlined if the new columns allow.
            let mut writer = self.writer(table, origin)?;
            if writer.inline_limit > 0 {
                writer.inline_limit = u64::MAX;
            }
            let writer = Arc::new(writer);
            jobs.push(Rewrite { parts, writer });
        }
        if jobs.is_empty() {
            return Ok(());
        }
        self.engine.rewrite(&jobs)?;
        self.forget_own_inlined_rows(table);
        for job in &jobs {
            self.append(&job.writer);
        }
        Ok(())
    }

    /// Row ids that they were the last to take are given out again.
    fn forget_own_inlined_rows(self, table: &Arc<Table>) {
        let mut changes = self.transaction.changes.lock();
        let local = changes.of_table(table);
        while let Some(new) = local.inlined.pop() {
            let rows = &new.run.rows;
            local.deletions.remove(&rows.key);
            if rows.row_ids.last() == Some(&(FIRST_LOCAL_ROW_ID + local.row_ids - 1)) {
                local.row_ids -= rows.len() as i64;
            }
        }
    }
}

/// The rows of one of the transaction's own runs that it has not deleted again.
fn live_rows(local: &TableChanges, run: &InlinedRun) -> (Part, Selection) {
    let selection = Selection::without(local.deleted_positions(run.rows.key));
    (Part::Inlined(run.clone()), selection)
}
