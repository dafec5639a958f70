//! The index of one key over one stretch of a part.
//!
//! An entry is the first bits of a key's hash, and then the row's place in the stretch. The entries are sorted. Deleted
//! rows are among them, so an index holds for every snapshot.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;
use std::sync::Arc;

use super::{KeyReader, KeySet};
use crate::scan::{Part, Terms};
use crate::spec::Table;

const PLACE_BITS: u32 = 21;
const PLACE_MASK: u64 = (1 << PLACE_BITS) - 1;
/// The most rows of a stretch.
pub(super) const STRETCH: i64 = 1 << PLACE_BITS;

pub(super) type KeyIndex = Arc<[u64]>;

/// Some neighbouring rows of a part, which one thread reads.
#[derive(Clone, Debug)]
pub(super) struct Stretch {
    pub part: Part,
    pub span: Range<i64>,
}

impl Stretch {
    pub fn all_of(part: &Part) -> impl Iterator<Item = Self> {
        let end = part.row_count();
        (0..end).step_by(STRETCH as usize).map(move |first| Self {
            part: part.clone(),
            span: first..end.min(first + STRETCH),
        })
    }

    pub fn len(&self) -> usize {
        (self.span.end - self.span.start) as usize
    }

    pub fn entry(&self, position: i64, hash: u64) -> u64 {
        (hash & !PLACE_MASK) | (position - self.span.start) as u64
    }

    /// The positions of the rows that may have one of the keys, in order.
    pub fn candidates(&self, mut index: &[u64], keys: &KeySet) -> Vec<i64> {
        let position = |entry: &u64| self.span.start + (entry & PLACE_MASK) as i64;
        let mut positions = Vec::new();
        if index.len() < keys.len() / 16 {
            let is_wanted = |entry: &&u64| keys.has_within(*entry & !PLACE_MASK, *entry | PLACE_MASK);
            positions.extend(index.iter().filter(is_wanted).map(position));
        } else {
            for hash in keys.iter() {
                index = &index[count_below(index, hash & !PLACE_MASK)..];
                let count = index.iter().take_while(|entry| **entry <= hash | PLACE_MASK).count();
                positions.extend(index[..count].iter().map(position));
                index = &index[count..];
            }
        }
        positions.sort_unstable();
        positions
    }
}

/// Takes time by the logarithm of the result, not of the length.
fn count_below(sorted: &[u64], limit: u64) -> usize {
    let mut end = 1;
    while end < sorted.len() && sorted[end] < limit {
        end *= 2;
    }
    sorted[..end.min(sorted.len())].partition_point(|entry| *entry < limit)
}

/// Where the indexes of one key of one table are kept: those of a file in the attachment's cache, and those of inlined
/// rows with the rows.
pub(super) struct Shelf<'a> {
    reader: KeyReader<'a>,
    table: &'a Table,
    signature: u64,
    opened_at: u64,
}

impl<'a> Shelf<'a> {
    pub fn open(reader: KeyReader<'a>, table: &'a Table, terms: &Terms) -> Self {
        Self {
            reader,
            table,
            signature: terms.signature(),
            opened_at: reader.cache().time(),
        }
    }

    /// A file that the lake has written keeps its name through its commit. A user may put another in the place of one.
    fn name_of(&self, stretch: &Stretch) -> u64 {
        let mut hasher = DefaultHasher::new();
        (self.signature, &self.table.uuid, stretch.span.start).hash(&mut hasher);
        if let Some(file) = stretch.part.file() {
            (&*file.stored.path.text, file.stored.size, file.record_count).hash(&mut hasher);
            file.mapping.as_ref().map(|_| file.id).hash(&mut hasher);
        }
        hasher.finish()
    }

    pub fn get(&self, stretch: &Stretch) -> Option<KeyIndex> {
        let Part::Inlined(run) = &stretch.part else {
            return self.reader.cache().get(self.name_of(stretch));
        };
        let known = run.rows.key_indexes.lock();
        let found = known.iter().find(|(signature, _)| *signature == self.signature);
        found.map(|(_, index)| index.clone())
    }

    pub fn keep(&self, stretch: &Stretch, index: &KeyIndex) {
        match &stretch.part {
            Part::Inlined(run) => run.rows.key_indexes.lock().push((self.signature, index.clone())),
            // Each transaction gives out the same local ids.
            Part::New(new) if new.file.mapping.is_some() => {}
            _ => {
                let (name, limit) = (self.name_of(stretch), self.reader.budget());
                self.reader.cache().offer(name, index, limit, self.opened_at);
            }
        }
    }
}
