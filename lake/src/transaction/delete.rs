//! Takes deletions into the transaction, and chooses where each is stored.

use std::collections::HashMap;
use std::sync::Arc;

use roaring::RoaringTreemap;

use super::{Context, Deletion, Marks, TableChanges};
use crate::scan::{Overlay, Part, stored_deletes};
use crate::spec::*;
use crate::state::TableData;
use crate::write::{DeleteFileWriter, StagedDeletes};
use crate::{Error, Result, error};

/// A statement marks the rows that it began with, and a function that it calls may merge, flush or restore them.
fn rows_moved(table: &Table) -> Error {
    error!(
        NotSupported,
        "The statement changes rows of \"{}\" that a function in it has moved or removed. Call the function on its own",
        table.name
    )
}

impl<'a> Context<'a> {
    pub(crate) fn delete_file_writer(self, table: &'a Table) -> Result<DeleteFileWriter<'a>> {
        self.require_home()?;
        let vectors = self
            .options()?
            .parsed("write_deletion_vectors", table)?
            .unwrap_or(self.lake().attached_with.write_deletion_vectors);
        Ok(DeleteFileWriter {
            engine: self.engine,
            pending: &self.transaction.pending,
            table,
            encrypted: self.lake().encrypted,
            vectors,
            version: self.lake().version,
        })
    }

    /// Removes a delete file of the transaction that another has taken the place of.
    fn discard_delete_file(self, table: &Table, staged: &StagedDeletes) -> Result<()> {
        let path = staged.file.stored.path.resolve(&table.directory);
        self.transaction.pending.discard(self.engine, path)
    }

    /// Whether the table's options and the role's rights let any deletion from a committed file be kept in the catalog.
    pub(crate) fn inlines_deletions(self, table: &Table) -> Result<bool> {
        Ok(self.inlining_limit(table)? > 0 && self.has_place_for_deletions(table))
    }

    /// Deletes the marked rows.
    ///
    /// Fails if a function in the same statement has moved or deleted a marked row.
    pub fn delete(self, table: &Arc<Table>, marks: &Marks) -> Result<()> {
        self.require_home()?;
        self.transaction.changes.lock().of_table(table);
        let deletions = self.deletions_for(table, marks)?;
        self.note_removed_keys(table, &deletions)?;
        for deletion in deletions {
            self.record_deletion(table, deletion)?;
        }
        Ok(())
    }

    /// For each marked part, all that the transaction then deletes from it.
    fn deletions_for(self, table: &Arc<Table>, marks: &Marks) -> Result<Vec<Deletion>> {
        let marked = marks.take();
        let local = self.changes_to(table.id).ok_or_else(|| rows_moved(table))?;
        let mut keys = marks.whole.iter().map(Part::key).chain(marked.keys().copied());
        if keys.any(|key| local.hides(key)) {
            return Err(rows_moved(table));
        }
        let earlier = |part: &Part| match local.deletions.get(&part.key()) {
            Some(earlier) => Deletion::clone(earlier),
            None => Deletion::of(part.clone()),
        };
        let mut deletions = Vec::new();
        for part in &marks.whole {
            deletions.push(Deletion {
                row_ids: None,
                ..earlier(part).into_whole()
            });
        }
        if marked.is_empty() {
            return Ok(deletions);
        }
        let data = self.reader().table_data(table, self.start()?, None)?;
        let others = parts_besides_stored_files(&data, &local);
        for (key, rows) in marked {
            let part = match (others.get(&key), data.locate(FileId(key))) {
                (Some(part), _) => part.clone(),
                (None, Some((segment, slot))) => Part::Stored(data.segments[segment].clone(), slot),
                (None, None) => return Err(rows_moved(table)),
            };
            let row_ids = rows.row_ids();
            deletions.push(self.add_rows(table, earlier(&part), rows.positions, row_ids, self.start()?.id)?);
        }
        Ok(deletions)
    }

    /// Adds rows that are live at `base` to a deletion, and decides how that is stored: as the end of its part, inlined, or
    /// in a delete file that is written here.
    pub(crate) fn add_rows(
        self,
        table: &Table,
        mut deletion: Deletion,
        positions: RoaringTreemap,
        row_ids: Option<RoaringTreemap>,
        base: SnapshotId,
    ) -> Result<Deletion> {
        if !deletion.positions.is_disjoint(&positions) {
            return Err(rows_moved(table));
        }
        let added = positions.len();
        deletion.positions |= positions;
        deletion.row_ids = deletion.row_ids.zip(row_ids).map(|(earlier, new)| earlier | new);
        let part = &deletion.part;
        let own = deletion.positions.len() as i64;
        let Some(file) = part.file() else {
            // Committed inlined rows are ended one by one.
            let is_whole = own == part.row_count() && !deletion.is_of_committed_inlined_rows();
            return Ok(if is_whole { deletion.into_whole() } else { deletion });
        };
        let may_be_whole = part.estimated_deletes().saturating_add(own) >= file.record_count;
        if may_be_whole && stored_deletes(self.engine, table, part)?.as_of(base).len() + own == file.record_count {
            return Ok(deletion.into_whole());
        }
        let is_inlined = !file.id.is_local()
            && deletion.staged.is_none()
            && added <= self.inlining_limit(table)?
            && self.has_place_for_deletions(table);
        if !is_inlined {
            let writer = self.delete_file_writer(table)?;
            deletion.staged = Some(writer.stage(file, base, &deletion.positions, deletion.staging())?);
        }
        Ok(deletion)
    }

    /// Replaces the transaction's earlier deletion from the same part, and removes the files that this makes needless.
    pub(super) fn record_deletion(self, table: &Arc<Table>, deletion: Deletion) -> Result<()> {
        if deletion.is_whole {
            let is_own_insert = match &deletion.part {
                // A staged file keeps a row in the catalog, which no snapshot shows, so that it is not added again.
                Part::New(new) => new.origin.adds_rows() && !self.is_staged(table, &new.file),
                Part::Inlined(_) => true,
                Part::Stored(..) => false,
            };
            if is_own_insert {
                return self.undo_insert(table, &deletion.part);
            }
        }
        let key = deletion.part.key();
        let kept = deletion.staged.as_ref().map(|staged| staged.file.stored.path.clone());
        let earlier = {
            let mut changes = self.transaction.changes.lock();
            changes.of_table(table).deletions.insert(key, Arc::new(deletion))
        };
        if let Some(staged) = earlier.as_ref().and_then(|earlier| earlier.staged.as_ref())
            && Some(&staged.file.stored.path) != kept.as_ref()
        {
            self.discard_delete_file(table, staged)?;
        }
        Ok(())
    }

    fn is_staged(self, table: &Table, file: &DataFile) -> bool {
        file.mapping.is_none()
            && !self
                .transaction
                .pending
                .has_written(&file.stored.path.resolve(&table.directory))
    }

    /// Takes out a part that the transaction has inserted and then emptied, and that no snapshot will ever show.
    fn undo_insert(self, table: &Arc<Table>, part: &Part) -> Result<()> {
        let key = part.key();
        let earlier = {
            let mut changes = self.transaction.changes.lock();
            let local = changes.of_table(table);
            local.files.retain(|new| new.file.id.0 != key);
            local.inlined.retain(|new| new.run.rows.key != key);
            local.deletions.remove(&key)
        };
        if let Some(staged) = earlier.as_ref().and_then(|earlier| earlier.staged.as_ref()) {
            self.discard_delete_file(table, staged)?;
        }
        if let Some(file) = part.file() {
            let path = file.stored.path.resolve(&table.directory);
            self.transaction.pending.discard(self.engine, path)?;
        }
        Ok(())
    }
}

/// The runs of inlined rows that the transaction sees, and its own files, by their keys.
fn parts_besides_stored_files(data: &TableData, local: &TableChanges) -> HashMap<i64, Part> {
    let mut parts = Vec::new();
    if !local.hides_inlined_rows() {
        parts.extend(data.inlined.iter().cloned().map(Part::Inlined));
    }
    parts.extend(local.inlined.iter().map(|new| Part::Inlined(new.run.clone())));
    parts.extend(local.files.iter().cloned().map(Part::New));
    parts.into_iter().map(|part| (part.key(), part)).collect()
}
