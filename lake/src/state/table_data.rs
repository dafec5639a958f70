//! A table's files and inlined rows, in pieces that successive snapshots share.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::RwLock;

use crate::prune::InlinedRun;
use crate::prune::bounds::Bounds;
use crate::spec::{Column, ColumnId, DataFile, FileId, Snapshot, Type};

/// The most files in a segment.
pub const SEGMENT_LENGTH: usize = 1024;

/// A file's own fields and its path, as measured on typical lakes.
const BYTES_PER_FILE: usize = size_of::<DataFile>() + 100;
const BYTES_PER_CELL: usize = 80;

/// A column's bounds are parsed for one type, so they are read again once it has been widened.
type BoundsByColumn = HashMap<(ColumnId, Type), Arc<Bounds>>;

/// Neighbouring files of a table.
#[derive(Clone, Debug)]
pub struct Segment {
    /// In order of id, and at least one. A file's index here is its *slot*.
    pub files: Vec<Arc<DataFile>>,
    /// Filled column by column. A file's statistics never change, so they can be read at any later time.
    bounds: Arc<RwLock<BoundsByColumn>>,
}

impl Segment {
    /// Divides files, which are in order of id, into segments without bounds.
    pub fn cut(files: Vec<Arc<DataFile>>) -> Vec<Arc<Self>> {
        let mut files = files.into_iter();
        let mut segments = Vec::new();
        while files.len() > 0 {
            segments.push(Arc::new(Self {
                files: files.by_ref().take(SEGMENT_LENGTH).collect(),
                bounds: Arc::default(),
            }));
        }
        segments
    }

    /// A column's range in each slot, if it has been loaded.
    pub fn bounds(&self, column: &Column) -> Option<Arc<Bounds>> {
        self.bounds.read().get(&(column.id, column.ty)).cloned()
    }

    pub(super) fn set_bounds(&self, column: &Column, bounds: Bounds) {
        self.bounds.write().insert((column.id, column.ty), Arc::new(bounds));
    }

    /// The files of both, with the bounds that both have.
    pub(super) fn joined(&self, next: &Self) -> Self {
        let next_bounds = next.bounds.read();
        let mut bounds = BoundsByColumn::new();
        for (&(column, ty), first) in self.bounds.read().iter() {
            if let Some(second) = next_bounds.get(&(column, ty)) {
                let ranges: Vec<_> = first.ranges().chain(second.ranges()).collect();
                bounds.insert((column, ty), Arc::new(Bounds::new(ty, &ranges)));
            }
        }
        Self {
            files: [&self.files[..], &next.files[..]].concat(),
            bounds: Arc::new(RwLock::new(bounds)),
        }
    }

    fn bytes(&self) -> usize {
        let of_bounds: usize = self.bounds.read().values().map(|bounds| bounds.bytes()).sum();
        self.files.len() * BYTES_PER_FILE + of_bounds
    }
}

/// The index of the segment that holds a file, and the file's slot in it.
pub(super) fn locate(segments: &[Arc<Segment>], id: FileId) -> Option<(usize, usize)> {
    let index = segments.partition_point(|segment| segment.files.last().is_some_and(|last| last.id < id));
    let files = &segments.get(index)?.files;
    let slot = files.binary_search_by_key(&id, |file| file.id).ok()?;
    Some((index, slot))
}

/// One consistent read of a table. It may hold files and rows that are not visible at its snapshot.
#[derive(Clone, Debug, Default)]
pub struct TableData {
    /// The last snapshot that it was read for.
    pub snapshot: Snapshot,
    /// In order of their files' ids.
    pub segments: Vec<Arc<Segment>>,
    /// The rows that are kept in the catalog.
    pub inlined: Vec<InlinedRun>,
    /// Whether no later snapshot existed when it was read. Only then are the catalog's counts of deletions exact.
    pub was_newest: bool,
    /// Whether the catalog has left out files that the reader does not want.
    pub is_narrowed: bool,
    /// Files that have ended since the last full read.
    pub(super) ended_files: usize,
}

impl TableData {
    /// In order of id, visible or not.
    pub fn files(&self) -> impl Iterator<Item = &Arc<DataFile>> {
        self.segments.iter().flat_map(|segment| &segment.files)
    }

    /// How many [`Self::files`] there are.
    pub fn file_count(&self) -> usize {
        self.segments.iter().map(|segment| segment.files.len()).sum()
    }

    /// The index of the segment that holds a file, and the file's slot in it.
    pub fn locate(&self, id: FileId) -> Option<(usize, usize)> {
        locate(&self.segments, id)
    }

    /// Roughly how much memory it holds, whether or not other data shares that.
    pub fn bytes(&self) -> usize {
        let of_run = |run: &InlinedRun| run.rows.len() * (run.rows.columns.len() + 1) * BYTES_PER_CELL;
        let of_files: usize = self.segments.iter().map(|segment| segment.bytes()).sum();
        let of_inlined_rows: usize = self.inlined.iter().map(of_run).sum();
        size_of::<Self>() + of_files + of_inlined_rows
    }
}
