//! Moves inlined rows and deletions into files, with their whole history.

use std::collections::HashSet;
use std::sync::Arc;

use super::{Context, Deletion};
use crate::Result;
use crate::error::conflict;
use crate::prune::InlinedRun;
use crate::scan::Overlay;
use crate::scan::{Keep, Part, Selection};
use crate::spec::*;
use crate::state::{Span, TableData, WantedFiles, load};
use crate::write::Rewrite;
use crate::write::Staging;

impl Context<'_> {
    /// Returns the number of rows moved. Rows that this transaction inlined stay inlined.
    pub fn flush(self, table: &Arc<Table>) -> Result<i64> {
        if self.transaction.changes.lock().of_table(table).flushed.is_some() {
            return Ok(0);
        }
        let history = load(
            self.access(),
            table,
            Span::through(self.start()?),
            WantedFiles::WithInlinedDeletes,
        )?;
        self.require_same_inlined_rows(table, &history)?;
        let jobs = self.flush_jobs(table, &history)?;
        self.engine.rewrite(&jobs)?;
        {
            let mut changes = self.transaction.changes.lock();
            let changes = changes.of_table(table);
            let mut names: Vec<_> = history
                .inlined
                .iter()
                .map(|run| run.rows.table_name.to_string())
                .collect();
            names.dedup();
            changes.flushed = Some(names);
            changes
                .deletions
                .retain(|_, deletion| !matches!(&deletion.part, Part::Inlined(run) if run.rows.is_committed()));
        }
        for job in &jobs {
            job.writer
                .take_output()
                .files
                .into_iter()
                .try_for_each(|new| self.add_flushed_file(table, new))?;
        }
        self.fold_inlined_deletes(table, &history)?;
        Ok(history.inlined.iter().map(|run| run.rows.len() as i64).sum())
    }

    /// The flushed files take the place of the inlined rows in the transaction's view, so both must be the same rows.
    fn require_same_inlined_rows(self, table: &Table, history: &TableData) -> Result<()> {
        if history.inlined.is_empty() && !self.reader().has_view_of(table)? {
            return Ok(());
        }
        let start = history.snapshot;
        let live = |data: &TableData| {
            let is_live = |(_, deleted): &(usize, Option<SnapshotId>)| deleted.is_none_or(|at| at > start.id);
            data.inlined
                .iter()
                .map(|run| run.history().filter(is_live).count())
                .sum::<usize>()
        };
        if live(history) != live(&*self.reader().table_data(table, start, None)?) {
            return Err(conflict(
                format!("flush inlined data of table \"{}\"", table.name),
                "flushed its inlined data",
            ));
        }
        Ok(())
    }

    /// One job for each inlined table.
    fn flush_jobs(self, table: &Arc<Table>, history: &TableData) -> Result<Vec<Rewrite>> {
        let mut own_deletes = HashSet::new();
        for deletion in self.transaction.changes.lock().of_table(table).deletions.values() {
            if let Part::Inlined(InlinedRun { rows, .. }) = &deletion.part {
                own_deletes.extend(
                    deletion
                        .positions
                        .iter()
                        .map(|index| (rows.row_ids[*index as usize], rows.inserted_at[*index as usize])),
                );
            }
        }
        let start = history.snapshot.id;
        let select = |run: &InlinedRun| {
            let mut deletes = Deletes::clone(&run.deletes).as_of(start);
            let own = (0..run.rows.len())
                .filter(|index| own_deletes.contains(&(run.rows.row_ids[*index], run.rows.inserted_at[*index])));
            deletes.extend(own.map(|index| (index as i64, UNCOMMITTED)));
            (
                Part::Inlined(run.clone()),
                Selection::new(
                    Keep::All,
                    deletes,
                    Lifetime {
                        begin: start,
                        end: None,
                    },
                ),
            )
        };
        let job = |runs: &[InlinedRun]| {
            let rows = &runs[0].rows;
            let mut writer =
                self.writer_with_columns(table, Origin::Flush, rows.columns.clone(), &[ROW_ID, SNAPSHOT_ID])?;
            let known = table
                .storage
                .inlined_tables
                .lock()
                .iter()
                .find(|known| known.name == *rows.table_name)
                .cloned();
            writer.partition(known.and_then(|known| table.storage.partitioning_at(table.storage.snapshot_of(&known))));
            Ok(Rewrite {
                parts: runs.iter().map(select).collect(),
                writer: Arc::new(writer),
            })
        };
        history
            .inlined
            .chunk_by(|left, right| left.rows.table_name == right.rows.table_name)
            .map(job)
            .collect()
    }

    /// The deleted positions are those at which the engine saw the rows go into the file.
    fn add_flushed_file(self, table: &Arc<Table>, mut new: NewFile) -> Result<()> {
        let (start, writer) = (self.start()?.id, self.delete_file_writer(table)?);
        let deleted = std::mem::take(&mut new.deleted);
        let own: Vec<i64> = deleted
            .entries()
            .iter()
            .filter(|(_, snapshot)| *snapshot == UNCOMMITTED)
            .map(|(position, _)| *position)
            .collect();
        let committed = deleted.as_of(start);
        if !committed.is_empty() {
            // The official extension records no `partial_max` for these, and the two should list a lake alike.
            let delete_file = DeleteFile {
                partial_max: None,
                ..writer.write(&new.file, &committed, Some(start))?
            };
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

    fn fold_inlined_deletes(self, table: &Arc<Table>, history: &TableData) -> Result<()> {
        let writer = self.delete_file_writer(table)?;
        for segment in &history.segments {
            for (slot, file) in segment
                .files
                .iter()
                .enumerate()
                .filter(|(_, file)| !file.inlined_deletes().is_empty())
            {
                let (is_gone, earlier) = {
                    let mut changes = self.transaction.changes.lock();
                    let changes = changes.of_table(table);
                    (changes.hides(file.id.0), changes.deletions.get(&file.id.0).cloned())
                };
                if !is_gone {
                    let positions = earlier.map(|deletion| deletion.positions.clone()).unwrap_or_default();
                    let staged = Some(writer.stage(file, history.snapshot.id, &positions, Staging::Fold)?);
                    self.record_deletion(
                        table,
                        Deletion {
                            positions,
                            folds: true,
                            staged,
                            ..Deletion::of(Part::Stored(segment.clone(), slot))
                        },
                    )?;
                }
            }
        }
        Ok(())
    }
}
