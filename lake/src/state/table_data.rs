//! A table's files and inlined rows, in pieces that successive snapshots share.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::RwLock;

use crate::prune::InlinedRun;
use crate::prune::bounds::Bounds;
use crate::spec::{Column, ColumnId, DataFile, FileId, Snapshot, Type};

pub const SEGMENT_LENGTH: usize = 1024;

/// A file's own fields and its path, as measured on typical lakes.
const BYTES_PER_FILE: usize = size_of::<DataFile>() + 100;
const BYTES_PER_CELL: usize = 80;

type BoundsByColumn = HashMap<(ColumnId, Type), Arc<Bounds>>;

/// Neighbouring files, in order of id.
#[derive(Clone, Debug)]
pub struct Segment {
    pub files: Vec<Arc<DataFile>>,
    /// Filled column by column. A file's statistics never change, so they can be read at any later time.
    bounds: Arc<RwLock<BoundsByColumn>>,
}

impl Segment {
    pub fn cut(files: Vec<Arc<DataFile>>) -> Vec<Arc<Self>> {
        let mut files = files.into_iter().peekable();
        let next = || {
            files.peek()?;
            Some(Arc::new(Self {
                files: files.by_ref().take(SEGMENT_LENGTH).collect(),
                bounds: Arc::default(),
            }))
        };
        std::iter::from_fn(next).collect()
    }

    pub fn bounds(&self, column: &Column) -> Option<Arc<Bounds>> {
        self.bounds.read().get(&(column.id, column.ty)).cloned()
    }

    pub(super) fn set_bounds(&self, column: &Column, bounds: Bounds) {
        self.bounds.write().insert((column.id, column.ty), Arc::new(bounds));
    }

    /// Keeps the bounds that both have.
    pub(super) fn joined(&self, next: &Self) -> Self {
        let next_bounds = next.bounds.read();
        let join = |(key, first): (&(ColumnId, Type), &Arc<Bounds>)| {
            let ranges: Vec<_> = first.ranges().chain(next_bounds.get(key)?.ranges()).collect();
            Some((*key, Arc::new(Bounds::new(key.1, &ranges))))
        };
        let bounds = self.bounds.read().iter().filter_map(join).collect();
        Self {
            files: [&self.files[..], &next.files[..]].concat(),
            bounds: Arc::new(RwLock::new(bounds)),
        }
    }
}

/// The index of the segment that holds a file, and the file's slot in it.
pub fn locate(segments: &[Arc<Segment>], id: FileId) -> Option<(usize, usize)> {
    let index = segments.partition_point(|segment| segment.files.last().is_some_and(|last| last.id < id));
    Some((
        index,
        segments
            .get(index)?
            .files
            .binary_search_by_key(&id, |file| file.id)
            .ok()?,
    ))
}

/// One consistent read of a table. It may hold files and rows that are not visible at its snapshot.
#[derive(Clone, Debug, Default)]
pub struct TableData {
    pub snapshot: Snapshot,
    pub segments: Vec<Arc<Segment>>,
    pub inlined: Vec<InlinedRun>,
    /// Whether no later snapshot existed when it was read. Only then are the catalog's counts of deletions exact.
    pub was_newest: bool,
    /// Whether the catalog has left out files that the reader does not want.
    pub is_narrowed: bool,
    /// Files that have ended since the last full read.
    pub(super) ended_files: usize,
}

impl TableData {
    pub fn files(&self) -> impl Iterator<Item = &Arc<DataFile>> {
        self.segments.iter().flat_map(|segment| &segment.files)
    }

    pub fn file_count(&self) -> usize {
        self.segments.iter().map(|segment| segment.files.len()).sum()
    }

    pub fn locate(&self, id: FileId) -> Option<(usize, usize)> {
        locate(&self.segments, id)
    }

    /// Roughly how much memory it holds.
    pub fn bytes(&self) -> usize {
        let bounds = |segment: &Arc<Segment>| {
            segment
                .bounds
                .read()
                .values()
                .map(|bounds| bounds.bytes())
                .sum::<usize>()
        };
        let cells = |run: &InlinedRun| run.rows.len() * (run.rows.columns.len() + 1) * BYTES_PER_CELL;
        size_of::<Self>()
            + self.file_count() * BYTES_PER_FILE
            + self.segments.iter().map(bounds).sum::<usize>()
            + self.inlined.iter().map(cells).sum::<usize>()
    }
}
