//! Takes deletions into the transaction, and chooses where each is stored.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use parking_lot::Mutex;
use roaring::RoaringTreemap;

use super::{Context, Deletion};
use crate::scan::Overlay;
use crate::scan::{Part, stored_deletes};
use crate::spec::*;
use crate::write::{DeleteFileWriter, StagedDeletes};
use crate::{Error, Result, error};

/// The rows that one statement deletes or updates, by the key of their part.
#[derive(Debug, Default)]
pub struct Marks {
    positions: Mutex<BTreeMap<i64, RoaringTreemap>>,
    whole: Vec<Part>,
}

impl Marks {
    /// Starts with parts that go as a whole.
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

    /// Fills in the indexes of the rows that were not marked before, and returns their number. A join can name a row
    /// many times, and it must change once.
    pub fn mark(&self, keys: &[i64], positions: &[i64], fresh: &mut [u32]) -> usize {
        let mut marked = self.positions.lock();
        let (mut index, mut count) = (0, 0);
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
        })
    }

    /// Removes delete files of the transaction that others have taken the place of.
    pub(crate) fn discard_delete_files(self, table: &Table, staged: &StagedDeletes) -> Result<()> {
        for file in staged.written() {
            let path = file.stored.path.resolve(&table.directory);
            self.transaction.pending.discard(self.engine, path)?;
        }
        Ok(())
    }

    /// Call for every DELETE, UPDATE and MERGE, even if it marked nothing.
    pub fn delete(self, table: &Arc<Table>, marks: &Marks) -> Result<()> {
        self.require_home()?;
        let marked = std::mem::take(&mut *marks.positions.lock());
        self.require_no_new_rows(table);
        let local = self.transaction.changes.lock().tables[&table.id].clone();
        let earlier = |part: &Part| {
            local
                .deletions
                .get(&part.key())
                .map_or_else(|| Deletion::of(part.clone()), |old| Deletion::clone(old))
        };
        if marks
            .whole
            .iter()
            .map(Part::key)
            .chain(marked.keys().copied())
            .any(|key| local.hides(key))
        {
            return Err(rows_moved(table));
        }
        let mut deletions: Vec<_> = marks
            .whole
            .iter()
            .map(|part| Deletion {
                is_whole: true,
                ..earlier(part)
            })
            .collect();
        if !marked.is_empty() {
            let data = self.reader().table_data(table, self.start()?, None)?;
            let committed = data.inlined.iter().filter(|_| !local.hides_inlined_rows());
            let runs = committed
                .chain(local.inlined.iter().map(|new| &new.run))
                .cloned()
                .map(Part::Inlined);
            let others: HashMap<_, _> = runs
                .chain(local.files.iter().cloned().map(Part::New))
                .map(|part| (part.key(), part))
                .collect();
            for (key, positions) in marked {
                let stored = || {
                    data.locate(FileId(key))
                        .map(|(segment, slot)| Part::Stored(data.segments[segment].clone(), slot))
                };
                let part = others
                    .get(&key)
                    .cloned()
                    .or_else(stored)
                    .ok_or_else(|| rows_moved(table))?;
                deletions.push(self.add_positions(table, earlier(&part), &positions)?);
            }
        }
        drop(local);
        deletions
            .into_iter()
            .try_for_each(|deletion| self.record_deletion(table, deletion))
    }

    fn add_positions(self, table: &Table, mut deletion: Deletion, positions: &RoaringTreemap) -> Result<Deletion> {
        deletion
            .positions
            .extend(positions.iter().map(|position| position as i64));
        deletion.positions.sort();
        if !deletion.positions.is_sorted_by(|left, right| left < right) {
            return Err(rows_moved(table));
        }
        let (part, own) = (&deletion.part, deletion.positions.len() as i64);
        let Some(file) = part.file() else {
            deletion.is_whole =
                own == part.row_count() && matches!(part, Part::Inlined(run) if !run.rows.is_committed());
            return Ok(deletion);
        };
        let start = self.start()?.id;
        let may_be_whole = part.estimated_deletes().saturating_add(own) >= file.record_count;
        if may_be_whole && stored_deletes(self.engine, table, part)?.as_of(start).len() + own == file.record_count {
            deletion.is_whole = true;
        } else if file.id.is_local()
            || deletion.staged.is_some()
            || positions.len() > self.inlining_limit(table)?
            || !self.has_place_for_deletions(table)
        {
            deletion.staged =
                Some(
                    self.delete_file_writer(table)?
                        .stage(file, start, &deletion.positions, deletion.staging())?,
                );
        }
        Ok(deletion)
    }

    /// Replaces the transaction's earlier deletion from the same part, and removes the files that this makes needless.
    pub(crate) fn record_deletion(self, table: &Arc<Table>, mut deletion: Deletion) -> Result<()> {
        let key = deletion.part.key();
        if deletion.is_whole {
            (deletion.staged, deletion.folds, deletion.positions) = (None, false, Vec::new());
        }
        let never_seen = match &deletion.part {
            Part::New(new) => deletion.is_whole && new.origin.adds_rows(),
            Part::Inlined(_) => deletion.is_whole,
            Part::Stored(..) => false,
        };
        let unwritten = deletion
            .part
            .file()
            .filter(|_| never_seen)
            .map(|file| file.stored.path.resolve(&table.directory));
        let kept = deletion.staged.as_ref().map(|staged| staged.file.stored.path.clone());
        let old = {
            let mut changes = self.transaction.changes.lock();
            let changes = changes.of_table(table);
            if never_seen {
                changes.files.retain(|new| new.file.id.0 != key);
                changes.inlined.retain(|new| new.run.rows.key != key);
                changes.deletions.remove(&key)
            } else {
                changes.deletions.insert(key, Arc::new(deletion))
            }
        };
        if let Some(staged) = old.as_ref().and_then(|old| old.staged.as_ref())
            && Some(&staged.file.stored.path) != kept.as_ref()
        {
            self.discard_delete_files(table, staged)?;
        }
        unwritten.map_or(Ok(()), |path| self.transaction.pending.discard(self.engine, path))
    }
}
