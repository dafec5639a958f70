//! Moves inlined rows and deletions into files, with their whole history.

use std::collections::HashSet;
use std::sync::Arc;

use roaring::RoaringTreemap;

use super::{Context, Deletion, RowName};
use crate::Result;
use crate::error::conflict;
use crate::prune::{InlinedRows, InlinedRun};
use crate::scan::{Keep, Overlay, Part, Selection};
use crate::spec::*;
use crate::state::{Span, TableData, WantedFiles, load};
use crate::write::{Rewrite, Staging, Writer};

/// Every row of the run, with its deletion up to `start` or by the transaction.
fn all_rows(run: &InlinedRun, start: SnapshotId, own_deletes: &HashSet<RowName>) -> Selection {
    let mut deletes = Deletes::clone(&run.deletes).as_of(start);
    let own = (0..run.rows.len()).filter(|index| own_deletes.contains(&run.rows.name_of(*index)));
    deletes.extend(own.map(|index| (index as i64, UNCOMMITTED)));
    let lifetime = Lifetime {
        begin: start,
        end: None,
    };
    Selection::new(Keep::All, deletes, lifetime)
}

impl Context<'_> {
    /// Moves the table's committed inlined rows and deletions into files, and returns the number of rows moved, deleted
    /// ones included. Rows that this transaction inlined stay inlined, and a second call moves nothing.
    ///
    /// Fails with a conflict if a rival has flushed rows that the transaction has seen as inlined.
    pub fn flush(self, table: &Arc<Table>) -> Result<i64> {
        if self.transaction.changes.lock().of_table(table).flushed.is_some() {
            return Ok(0);
        }
        let history = self.history_to_flush(table)?;
        let jobs = self.flush_jobs(table, &history)?;
        self.engine.rewrite(&jobs)?;
        self.hide_inlined_rows(table, &history);
        for job in &jobs {
            for new in job.writer.take_output().files {
                self.add_flushed_file(table, new)?;
            }
        }
        self.fold_inlined_deletes(table, &history)?;
        Ok(history.inlined.iter().map(|run| run.rows.len() as i64).sum())
    }

    /// The transaction's own deletions of those rows have gone into the files with them.
    fn hide_inlined_rows(self, table: &Arc<Table>, history: &TableData) {
        let mut names: Vec<_> = history
            .inlined
            .iter()
            .map(|run| run.rows.table_name.to_string())
            .collect();
        names.dedup();
        let mut changes = self.transaction.changes.lock();
        let local = changes.of_table(table);
        local.flushed = Some(names);
        local
            .deletions
            .retain(|_, deletion| !deletion.is_of_committed_inlined_rows());
    }

    /// The flushed files take the place of the inlined rows in the transaction's view, so both must be the same rows.
    fn history_to_flush(self, table: &Table) -> Result<TableData> {
        let start = self.start()?;
        let history = load(
            self.access(),
            table,
            Span::through(start),
            WantedFiles::WithInlinedDeletes,
        )?;
        let had_view = self.reader().view_of(table)?.is_some();
        if history.inlined.is_empty() && !had_view {
            return Ok(history);
        }
        let live = |data: &TableData| {
            let is_live = |(_, deleted): &(usize, Option<SnapshotId>)| deleted.is_none_or(|at| at > start.id);
            data.inlined
                .iter()
                .map(|run| run.history().filter(is_live).count())
                .sum::<usize>()
        };
        // A view taken later, after a rival's flush, would have the rows in the files of both flushes.
        let view = self.reader().table_data(table, start, None)?;
        if live(&history) == live(&view) {
            return Ok(history);
        }
        // A rival flushed between the two reads, and a statement by itself must not fail for that.
        if self.is_single_statement() && !had_view {
            return self.history_to_flush(table);
        }
        Err(conflict(
            format!("flush inlined data of table \"{}\"", table.name),
            "flushed its inlined data",
        ))
    }

    /// One job for each inlined table.
    fn flush_jobs(self, table: &Arc<Table>, history: &TableData) -> Result<Vec<Rewrite>> {
        let own_deletes = match self.changes_to(table.id) {
            Some(local) => local.deleted_inlined_rows().into_values().flatten().collect(),
            None => HashSet::new(),
        };
        let start = history.snapshot.id;
        let in_same_table = |left: &InlinedRun, right: &InlinedRun| left.rows.table_name == right.rows.table_name;
        let mut jobs = Vec::new();
        for runs in history.inlined.chunk_by(in_same_table) {
            let with_history = |run: &InlinedRun| (Part::Inlined(run.clone()), all_rows(run, start, &own_deletes));
            jobs.push(Rewrite {
                parts: runs.iter().map(with_history).collect(),
                writer: Arc::new(self.flush_writer(table, &runs[0].rows)?),
            });
        }
        Ok(jobs)
    }

    /// The files serve old snapshots too, so they get the columns and the partitioning of their rows' time.
    fn flush_writer(self, table: &Arc<Table>, rows: &InlinedRows) -> Result<Writer> {
        let mut writer =
            self.writer_with_columns(table, Origin::Flush, rows.columns.clone(), &[ROW_ID, SNAPSHOT_ID])?;
        let storage = &table.storage;
        let inlined_tables = storage.inlined_tables.lock().clone();
        let source = inlined_tables.iter().find(|known| known.name == *rows.table_name);
        writer.partition(source.and_then(|source| storage.partitioning_at(storage.snapshot_of(source))));
        Ok(writer)
    }

    /// The deleted positions are those at which the engine saw the rows go into the file.
    fn add_flushed_file(self, table: &Arc<Table>, mut new: NewFile) -> Result<()> {
        let start = self.start()?.id;
        let writer = self.delete_file_writer(table)?;
        let deleted = std::mem::take(&mut new.deleted);
        let own: RoaringTreemap = deleted
            .entries()
            .iter()
            .filter(|(_, snapshot)| *snapshot == UNCOMMITTED)
            .map(|(position, _)| *position as u64)
            .collect();
        let committed = deleted.as_of(start);
        if !committed.is_empty() {
            let mut delete_file = writer.write(&new.file, committed, Some(start))?;
            // The official extension records no `partial_max` for these, and the two should list a lake alike.
            if !delete_file.is_vector {
                delete_file.partial_max = None;
            }
            Arc::make_mut(&mut new.file).deletes_mut().files.push(delete_file);
        }
        let new = self.transaction.changes.lock().add_file(table, new);
        if own.is_empty() {
            return Ok(());
        }
        let staged = Some(writer.stage(&new.file, start, &own, Staging::Extend)?);
        self.record_deletion(
            table,
            Deletion {
                positions: own,
                staged,
                ..Deletion::of(Part::New(new))
            },
        )
    }

    /// Gives each file that has inlined deletions one delete file for all of its deletions, the transaction's included.
    fn fold_inlined_deletes(self, table: &Arc<Table>, history: &TableData) -> Result<()> {
        let writer = self.delete_file_writer(table)?;
        for segment in &history.segments {
            for (slot, file) in segment.files.iter().enumerate() {
                if file.inlined_deletes().is_empty() {
                    continue;
                }
                let mut deletion = Deletion::of(Part::Stored(segment.clone(), slot));
                let local = self.changes_to(table.id);
                if local.as_ref().is_some_and(|local| local.hides(file.id.0)) {
                    continue;
                }
                if let Some(own) = local.as_ref().and_then(|local| local.deletions.get(&file.id.0)) {
                    deletion.positions = own.positions.clone();
                    deletion.row_ids = own.row_ids.clone();
                }
                deletion.folds = true;
                deletion.staged = Some(writer.stage(file, history.snapshot.id, &deletion.positions, Staging::Fold)?);
                self.record_deletion(table, deletion)?;
            }
        }
        Ok(())
    }
}
