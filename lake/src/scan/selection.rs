//! Which rows of one part a scan returns.

use std::ops::Range;
use std::sync::Arc;

use super::Part;
use super::late_deletes::LateDeletes;
use crate::engine::{Engine, OpenFile};
use crate::spec::{
    DataFile, DeleteFile, Deletes, Lifetime, RowsBySnapshot, SnapshotId, Table, UNCOMMITTED, deletion_vector,
};
use crate::{ErrorKind, Result, bail};

/// The union of some delete files of a data file with `row_count` rows.
pub fn read_delete_files<'a>(
    engine: &dyn Engine,
    table: &Table,
    row_count: i64,
    files: impl IntoIterator<Item = &'a DeleteFile>,
) -> Result<Deletes> {
    read_deletes_within(engine, table, row_count, files, None)
}

/// The result may hold other positions too.
pub(super) fn read_deletes_within<'a>(
    engine: &dyn Engine,
    table: &Table,
    row_count: i64,
    files: impl IntoIterator<Item = &'a DeleteFile>,
    positions: Option<Range<i64>>,
) -> Result<Deletes> {
    let mut deletes = Deletes::default();
    for file in files {
        let open = OpenFile::new(&table.directory, &file.stored)?;
        match read_delete_file(engine, &open, file, row_count, positions.clone()) {
            Ok(entries) => deletes.extend(entries),
            Err(error) if error.kind == ErrorKind::Interrupted => return Err(error),
            Err(error) => {
                return Err(error.context(format!(
                    "Cannot read delete file \"{}\" of table \"{}\"",
                    open.path, table.name
                )));
            }
        }
    }
    Ok(deletes)
}

fn read_delete_file(
    engine: &dyn Engine,
    open: &OpenFile,
    file: &DeleteFile,
    row_count: i64,
    positions: Option<Range<i64>>,
) -> Result<Vec<(i64, SnapshotId)>> {
    let begin = file.lifetime.begin;
    let entries: Vec<_> = if file.is_vector {
        // No encoding of a set of positions takes more, so a damaged size cannot exhaust memory.
        let most = row_count.saturating_mul(4).saturating_add(1 << 20).min(u32::MAX.into());
        if !(0..=most).contains(&open.size) {
            bail!(Damaged, "the catalog records {} as its size", open.size);
        }
        let bitmap = deletion_vector::decode(&engine.read_range(&open.path, open.size as u64, 0, open.size as u64)?)?;
        if bitmap.max().is_some_and(|last| last >= row_count as u64) {
            bail!(Damaged, "it deletes a position beyond the data file's {row_count} rows");
        }
        bitmap.iter().map(|position| (position as i64, begin)).collect()
    } else {
        let read = engine.read_positions(open, positions)?;
        let snapshots = read
            .snapshots
            .into_iter()
            .map(|id| SnapshotId(id).max(begin))
            .chain(std::iter::repeat(begin));
        read.positions.into_iter().zip(snapshots).collect()
    };
    if let Some((position, _)) = entries.iter().find(|(position, _)| !(0..row_count).contains(position)) {
        bail!(
            Damaged,
            "it deletes position {position}, and the data file has {row_count} rows"
        );
    }
    Ok(entries)
}

/// Every deletion from a part that is recorded, in any store.
pub fn stored_deletes(engine: &dyn Engine, table: &Table, part: &Part) -> Result<Deletes> {
    match (part, part.file()) {
        (Part::Inlined(run), _) => Ok(Deletes::clone(&run.deletes)),
        (_, Some(file)) if file.deletes.is_some() => file_deletes(engine, table, file),
        _ => Ok(Deletes::default()),
    }
}

/// The deletions from a data file, in delete files and inlined.
pub fn file_deletes(engine: &dyn Engine, table: &Table, file: &DataFile) -> Result<Deletes> {
    let mut deletes = read_delete_files(engine, table, file.record_count, file.delete_files())?;
    deletes.extend(file.inlined_deletes().iter().copied());
    Ok(deletes)
}

#[derive(Clone, Copy, Debug)]
pub enum Keep {
    /// The rows of a snapshot, with the transaction's own changes.
    Live(SnapshotId),
    /// Those that the snapshots of an inclusive range inserted.
    Inserted(SnapshotId, SnapshotId),
    Deleted(SnapshotId, SnapshotId),
    /// Those of one snapshot that a later one no longer has.
    Lost(SnapshotId, SnapshotId),
    All,
}

#[derive(Clone, Debug)]
pub struct Selection {
    pub(crate) keep: Keep,
    pub(crate) deletes: Deletes,
    /// Those that `deletes` lacks.
    pub(crate) late_deletes: Option<Arc<LateDeletes>>,
    /// When the rows that `deletes` leaves were deleted.
    pub(crate) ended: Option<SnapshotId>,
    /// When the rows were inserted, unless each says so itself.
    pub inserted_at: SnapshotId,
    /// Tells that for each row of a file that an old merge wrote.
    pub(crate) rows_by_snapshot: Option<Arc<RowsBySnapshot>>,
    /// Whether [`Self::apply`] needs the snapshot that each row carries, if the part has them.
    pub needs_insertions: bool,
    /// The snapshots whose insertions and deletions are left out of a range.
    pub(crate) unlisted: Arc<[SnapshotId]>,
}

impl Selection {
    pub(crate) fn new(keep: Keep, deletes: Deletes, lifetime: Lifetime) -> Self {
        Self {
            keep,
            deletes,
            late_deletes: None,
            ended: lifetime.end,
            inserted_at: lifetime.begin,
            rows_by_snapshot: None,
            needs_insertions: false,
            unlisted: Arc::default(),
        }
    }
    /// Whether [`Self::apply`] would keep every row and tell nothing of deletions.
    pub fn is_trivial(&self) -> bool {
        matches!(self.keep, Keep::Live(_) | Keep::All)
            && self.deletes.is_empty()
            && self.late_deletes.is_none()
            && !self.needs_insertions
    }

    /// Whether a row's `snapshot_id` is the snapshot that [`Self::apply`] gives for it.
    pub fn gives_snapshot_id(&self) -> bool {
        matches!(self.keep, Keep::Deleted(..)) || self.rows_by_snapshot.is_some()
    }

    /// Takes rising positions and, if the part has them, the snapshots that inserted those rows. Fills in the indexes of
    /// the rows to keep and, for every row, the snapshot that deleted it or -1. With `rows_by_snapshot`, that is the one
    /// that inserted it, except in a feed of deletions. Returns how many are kept.
    pub fn apply(
        &self,
        engine: &dyn Engine,
        positions: &[i64],
        insertions: &[i64],
        kept: &mut [u32],
        deletions: &mut [i64],
    ) -> Result<usize> {
        let span = positions.first().copied().unwrap_or(0)..positions.last().map_or(0, |last| last + 1);
        let mut late = self
            .late_deletes
            .as_ref()
            .map(|late| late.within(engine, span.clone()))
            .transpose()?;
        late.iter_mut()
            .for_each(|late| late.extend(self.deletes.within(&span).iter().copied()));
        let mut deleted_at = late.as_ref().unwrap_or(&self.deletes).lookup_from(span.start);
        let is_listed =
            |snapshot, first, last| (first..=last).contains(&snapshot) && !self.unlisted.contains(&snapshot);
        let mut count = 0;
        for (index, position) in positions.iter().enumerate() {
            let listed = self.rows_by_snapshot.as_ref().map(|list| list.inserted_at(*position));
            let inserted = listed
                .or(insertions.get(index).copied().map(SnapshotId))
                .unwrap_or(self.inserted_at);
            let deleted = deleted_at(*position).or(self.ended);
            let happened = |snapshot, last| snapshot <= last || snapshot == UNCOMMITTED;
            // A row that one snapshot both inserted and deleted has never been visible.
            let was_visible = deleted != Some(inserted);
            let keep = match self.keep {
                Keep::Live(snapshot) => {
                    happened(inserted, snapshot) && !deleted.is_some_and(|deleted| happened(deleted, snapshot))
                }
                Keep::Inserted(first, last) => was_visible && is_listed(inserted, first, last),
                Keep::Deleted(first, last) => {
                    was_visible && deleted.is_some_and(|deleted| is_listed(deleted, first, last))
                }
                Keep::Lost(then, now) => {
                    inserted <= then && deleted.is_some_and(|deleted| then < deleted && deleted <= now)
                }
                Keep::All => true,
            };
            let shown = if matches!(self.keep, Keep::Deleted(..)) {
                deleted
            } else {
                listed.or(deleted)
            };
            deletions[index] = shown.map_or(-1, |snapshot| snapshot.0);
            kept[count] = index as u32;
            count += usize::from(keep);
        }
        Ok(count)
    }
}
