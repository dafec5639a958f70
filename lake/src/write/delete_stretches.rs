//! Yields the deletions of a new delete file a stretch at a time, so that those of a large file are never all in memory.

use std::ops::Range;

use roaring::RoaringTreemap;

use crate::Result;
use crate::engine::Engine;
use crate::scan::{read_delete_files, read_deletes_within};
use crate::spec::{DataFile, DeleteFile, Deletes, Table, UNCOMMITTED};

/// A whole number of the row groups of a delete file.
const STRETCH_ROWS: i64 = 4 * 122_880;
/// Bounds the time that a damaged row count can take.
const MOST_STRETCHES: i64 = 1 << 16;

/// All that a new delete file of one data file takes in.
pub(super) struct DeleteSources<'a> {
    pub engine: &'a dyn Engine,
    pub table: &'a Table,
    pub data_file: &'a DataFile,
    /// Deletions that have their snapshots already.
    pub dated: Deletes,
    pub earlier_files: &'a [DeleteFile],
    /// The deletions of the coming commit.
    pub own: &'a RoaringTreemap,
}

impl<'a> DeleteSources<'a> {
    /// All of them at once.
    pub fn whole(&self) -> Result<Deletes> {
        let row_count = self.data_file.record_count;
        let mut deletes = read_delete_files(self.engine, self.table, row_count, self.earlier_files)?;
        deletes.extend(self.dated.entries().iter().copied());
        deletes.extend(self.own.iter().map(|position| (position as i64, UNCOMMITTED)));
        Ok(deletes)
    }

    /// In order of position.
    pub fn stretches(&'a self) -> Box<dyn Iterator<Item = Result<Deletes>> + 'a> {
        let counts = self.earlier_files.iter().map(|file| file.count);
        let count = counts.fold(self.own.len() as i64, i64::saturating_add);
        // A vector can only be read as a whole.
        if count <= STRETCH_ROWS || self.earlier_files.iter().any(|file| file.is_vector) {
            return Box::new(std::iter::once(self.whole()));
        }
        let row_count = self.data_file.record_count;
        let mut own = self.own.iter().map(|position| position as i64).peekable();
        Box::new(ranges(row_count).map(move |range| {
            let within = Some(range.clone());
            let earlier = read_deletes_within(self.engine, self.table, row_count, self.earlier_files, within)?;
            let mut deletes = Deletes::from_iter(earlier.within(&range).iter().copied());
            deletes.extend(self.dated.within(&range).iter().copied());
            let own_within = std::iter::from_fn(|| own.next_if(|position| *position < range.end));
            deletes.extend(own_within.map(|position| (position, UNCOMMITTED)));
            Ok(deletes)
        }))
    }
}

/// The first and the last are open, so that a position outside the data file is found and reported.
fn ranges(row_count: i64) -> impl Iterator<Item = Range<i64>> {
    let width = STRETCH_ROWS.max(row_count / MOST_STRETCHES);
    let last = (row_count.max(1) - 1) / width;
    (0..=last).map(move |index| {
        let start = if index == 0 { i64::MIN } else { index * width };
        let end = if index == last { i64::MAX } else { (index + 1) * width };
        start..end
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_cover_every_position_once() {
        for row_count in [-1, 0, 1, STRETCH_ROWS, STRETCH_ROWS + 1, 10 * STRETCH_ROWS, i64::MAX] {
            let all: Vec<_> = ranges(row_count).collect();
            assert_eq!((all[0].start, all[all.len() - 1].end), (i64::MIN, i64::MAX));
            assert!(all.windows(2).all(|pair| pair[0].end == pair[1].start));
            assert!(all.len() as i64 <= MOST_STRETCHES + 1 && all.iter().all(|range| !range.is_empty()));
        }
    }
}
