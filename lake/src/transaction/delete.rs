//! Takes deletions into the transaction, and chooses where each is stored.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use parking_lot::Mutex;
use roaring::RoaringTreemap;

use super::{Context, Deletion, TableChanges};
use crate::scan::{Overlay, Part, stored_deletes};
use crate::spec::*;
use crate::state::TableData;
use crate::write::{DeleteFileWriter, StagedDeletes};
use crate::{Error, Result, error};

/// The rows that one statement deletes or updates, by the key of their part.
#[derive(Debug, Default)]
pub struct Marks {
    positions: Mutex<BTreeMap<i64, RoaringTreemap>>,
    whole: Vec<Part>,
}

impl Marks {
    /// No row is marked yet, but for those of parts that go as a whole.
    pub fn new(whole: Vec<Part>) -> Self {
        Self {
            positions: Mutex::default(),
            whole,
        }
    }

    pub(crate) fn with_positions(whole: Vec<Part>, positions: BTreeMap<i64, RoaringTreemap>) -> Self {
        Self {
            positions: Mutex::new(positions),
            whole,
        }
    }

    /// Marks rows, each given by the key of its part and its position there. Fills `fresh` with the indexes of those
    /// that were not marked before, and returns their number. A join can name a row many times, and it must change
    /// once.
    ///
    /// `positions` and `fresh` must be as long as `keys`.
    pub fn mark(&self, keys: &[i64], positions: &[i64], fresh: &mut [u32]) -> usize {
        let mut marked = self.positions.lock();
        let mut index = 0;
        let mut count = 0;
        for run in keys.chunk_by(|left, right| left == right) {
            let bitmap = marked.entry(run[0]).or_default();
            for position in &positions[index..index + run.len()] {
                fresh[count] = index as u32;
                count += usize::from(bitmap.insert(*position as u64));
                index += 1;
            }
        }
        count
    }
}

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

    /// Deletes the marked rows. Call it for every DELETE, UPDATE and MERGE, even if that marked nothing, since the commit
    /// then requires that no rival has inserted rows.
    ///
    /// Fails if a function in the same statement has moved or deleted a marked row.
    pub fn delete(self, table: &Arc<Table>, marks: &Marks) -> Result<()> {
        self.require_home()?;
        self.require_no_new_rows(table);
        for deletion in self.deletions_for(table, marks)? {
            self.record_deletion(table, deletion)?;
        }
        Ok(())
    }

    /// For each marked part, all that the transaction then deletes from it.
    fn deletions_for(self, table: &Arc<Table>, marks: &Marks) -> Result<Vec<Deletion>> {
        let marked = std::mem::take(&mut *marks.positions.lock());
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
                is_whole: true,
                ..earlier(part)
            });
        }
        if marked.is_empty() {
            return Ok(deletions);
        }
        let data = self.reader().table_data(table, self.start()?, None)?;
        let others = parts_besides_stored_files(&data, &local);
        for (key, positions) in marked {
            let part = match (others.get(&key), data.locate(FileId(key))) {
                (Some(part), _) => part.clone(),
                (None, Some((segment, slot))) => Part::Stored(data.segments[segment].clone(), slot),
                (None, None) => return Err(rows_moved(table)),
            };
            deletions.push(self.add_positions(table, earlier(&part), &positions)?);
        }
        Ok(deletions)
    }

    /// Also decides how the deletion is stored: as the end of its part, inlined, or in a delete file that is written here.
    fn add_positions(self, table: &Table, mut deletion: Deletion, positions: &RoaringTreemap) -> Result<Deletion> {
        deletion
            .positions
            .extend(positions.iter().map(|position| position as i64));
        deletion.positions.sort();
        let has_no_repeats = deletion.positions.is_sorted_by(|left, right| left < right);
        if !has_no_repeats {
            return Err(rows_moved(table));
        }
        let part = &deletion.part;
        let own = deletion.positions.len() as i64;
        let Some(file) = part.file() else {
            // Committed inlined rows are ended one by one.
            deletion.is_whole = own == part.row_count() && !deletion.is_of_committed_inlined_rows();
            return Ok(deletion);
        };
        let start = self.start()?.id;
        let may_be_whole = part.estimated_deletes().saturating_add(own) >= file.record_count;
        if may_be_whole && stored_deletes(self.engine, table, part)?.as_of(start).len() + own == file.record_count {
            deletion.is_whole = true;
            return Ok(deletion);
        }
        let is_inlined = !file.id.is_local()
            && deletion.staged.is_none()
            && positions.len() <= self.inlining_limit(table)?
            && self.has_place_for_deletions(table);
        if !is_inlined {
            let writer = self.delete_file_writer(table)?;
            deletion.staged = Some(writer.stage(file, start, &deletion.positions, deletion.staging())?);
        }
        Ok(deletion)
    }

    /// Replaces the transaction's earlier deletion from the same part, and removes the files that this makes needless.
    pub(super) fn record_deletion(self, table: &Arc<Table>, mut deletion: Deletion) -> Result<()> {
        if deletion.is_whole {
            let is_own_insert = match &deletion.part {
                Part::New(new) => new.origin.adds_rows(),
                Part::Inlined(_) => true,
                Part::Stored(..) => false,
            };
            if is_own_insert {
                return self.undo_insert(table, &deletion.part);
            }
            deletion.staged = None;
            deletion.folds = false;
            deletion.positions = Vec::new();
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
