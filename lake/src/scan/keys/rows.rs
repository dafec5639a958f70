//! Reads the keys of some rows, or finds those among them that have given keys.

use std::ops::Range;
use std::sync::Arc;

use roaring::RoaringTreemap;

use super::index::{KeyIndex, Shelf, Stretch};
use super::set::KeySetBuilder;
use super::{KeyRanges, KeyReader, KeySet, hash};
use crate::engine::parallel;
use crate::scan::{Identify, Keep, Part, PartRead, Purpose, Scan, Selection, Terms, stored_deletes};
use crate::spec::{Deletes, Lifetime, Table, UNCOMMITTED};
use crate::{ErrorKind, Result};

/// Rows that are further apart are read apart, since whole row groups then lie between them.
const WIDEST_GAP: i64 = 200_000;
/// Bounds the memory of the indexes that are being made.
const STRETCHES_AT_ONCE: usize = 4;

/// Which rows of a part count.
#[derive(Clone, Debug)]
pub(crate) enum Pick {
    /// Those that the scan returns.
    Scanned(Arc<Scan>),
    /// Of a part that the transaction has inserted, all but these.
    Without(Option<Arc<RoaringTreemap>>),
    Only(Arc<RoaringTreemap>),
    /// Those for which no deletion is stored.
    Undeleted,
}

/// A row that has a key.
#[derive(Clone, Debug)]
pub(crate) struct Row {
    pub part: Part,
    pub position: i64,
}

/// Some rows of one table, and the terms of their key.
pub(crate) struct KeyedRows<'a> {
    pub reader: KeyReader<'a>,
    pub table: &'a Arc<Table>,
    pub terms: &'a Terms,
    stretches: Vec<(Stretch, Pick)>,
}

impl<'a> KeyedRows<'a> {
    pub fn new(reader: KeyReader<'a>, table: &'a Arc<Table>, terms: &'a Terms, parts: &[(Part, Pick)]) -> Self {
        let mut stretches = Vec::new();
        for (part, pick) in parts {
            stretches.extend(Stretch::all_of(part).map(|stretch| (stretch, pick.clone())));
        }
        Self {
            reader,
            table,
            terms,
            stretches,
        }
    }

    /// The rows of a scan, or only of those parts that can have a key within the ranges.
    pub fn of_scan(
        reader: KeyReader<'a>,
        scan: &'a Scan,
        terms: &'a Terms,
        within: Option<&KeyRanges>,
    ) -> Result<Self> {
        let predicate = within.map(|ranges| ranges.predicate(terms)).unwrap_or_default();
        let narrowed = scan.narrowed(reader.reader, predicate, Purpose::Delete)?;
        let pick = Pick::Scanned(Arc::new(scan.clone()));
        let parts = narrowed.parts(reader.reader)?.iter();
        let parts: Vec<_> = parts.map(|(_, part)| (part.clone(), pick.clone())).collect();
        Ok(Self::new(reader, &scan.table, terms, &parts))
    }

    pub fn is_empty(&self) -> bool {
        self.stretches.is_empty()
    }

    pub fn ranges(&self) -> KeyRanges {
        KeyRanges::of(self.terms, self.stretches.iter().map(|(stretch, _)| &stretch.part))
    }

    /// Takes out the rows for which `keep` is false, by their part's key and the first position of their stretch.
    pub(super) fn retain(&mut self, keep: impl Fn(&(i64, i64)) -> bool) {
        self.stretches
            .retain(|(stretch, _)| keep(&(stretch.part.key(), stretch.span.start)));
    }

    pub(super) fn stretch_names(&self) -> impl Iterator<Item = (i64, i64)> {
        let stretches = self.stretches.iter();
        stretches.map(|(stretch, _)| (stretch.part.key(), stretch.span.start))
    }

    /// Cuts the rows into batches whose keys fit in memory.
    pub fn batches(&self) -> Vec<Self> {
        let most = self.reader.budget() / size_of::<u64>();
        let mut batches: Vec<Self> = Vec::new();
        let mut count = 0;
        for entry @ (stretch, _) in &self.stretches {
            count += stretch.len();
            match batches.last_mut().filter(|_| count <= most) {
                Some(batch) => batch.stretches.push(entry.clone()),
                None => {
                    count = stretch.len();
                    let stretches = vec![entry.clone()];
                    batches.push(Self { stretches, ..*self });
                }
            }
        }
        batches
    }

    fn selection(&self, part: &Part, pick: &Pick) -> Result<Selection> {
        let engine = self.reader.engine;
        Ok(match pick {
            Pick::Scanned(scan) => scan.select_lazily(engine, part)?,
            Pick::Without(deleted) => Selection::without(deleted.as_deref()),
            Pick::Only(positions) => Selection::only(positions.iter()),
            Pick::Undeleted => {
                let deletes = stored_deletes(engine, self.table, part)?;
                Selection::new(Keep::Live(UNCOMMITTED), deletes, Lifetime::default())
            }
        })
    }

    /// Passes on the position and the key of each selected row within the span.
    fn read(
        &self,
        part: &Part,
        selection: &Selection,
        span: Range<i64>,
        mut each: impl FnMut(i64, &[u8]),
    ) -> Result<()> {
        let selected = selection.span.clone().unwrap_or(0..i64::MAX);
        let span = span.start.max(selected.start)..span.end.min(selected.end);
        if span.is_empty() {
            return Ok(());
        }
        let read = PartRead {
            table: self.table.clone(),
            part: part.clone(),
            selection: Selection {
                span: (span != (0..part.row_count())).then(|| span.clone()),
                ..selection.clone()
            },
            index: 0,
        };
        let engine = self.reader.engine;
        engine.read_keys(read, self.terms, Identify::Position, &mut |row, key| {
            if span.contains(&row.position) {
                each(row.position, key);
            }
            Ok(())
        })
    }

    /// Runs the work on several threads, unless it is all in memory.
    fn for_each<R: Send>(
        stretches: &[(Stretch, Pick)],
        work: impl Fn(&(Stretch, Pick)) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        if stretches.iter().all(|(stretch, _)| stretch.part.file().is_none()) {
            return stretches.iter().map(work).collect();
        }
        parallel::map(stretches, work)
    }

    /// The hashes of all keys.
    pub fn keys(&self) -> Result<KeySet> {
        let count = |(stretch, pick): &(Stretch, Pick)| match pick {
            Pick::Only(positions) => stretch.len().min(positions.len() as usize),
            _ => stretch.len(),
        };
        let set = KeySetBuilder::for_about(self.stretches.iter().map(count).sum());
        Self::for_each(&self.stretches, |(stretch, pick)| {
            let selection = self.selection(&stretch.part, pick)?;
            self.read(&stretch.part, &selection, stretch.span.clone(), |_, key| {
                set.add(hash(key))
            })
        })?;
        set.finish()
    }

    fn make_index(&self, stretch: &Stretch, selection: &Selection) -> Result<KeyIndex> {
        let mut entries = Vec::with_capacity(stretch.len());
        self.read(&stretch.part, selection, stretch.span.clone(), |position, key| {
            entries.push(stretch.entry(position, hash(key)));
        })?;
        entries.sort_unstable();
        Ok(entries.into())
    }

    fn new_index(&self, shelf: &Shelf<'_>, stretch: &Stretch, pick: &Pick) -> Result<KeyIndex> {
        let all = Selection::new(Keep::All, Deletes::default(), Lifetime::default());
        match self.make_index(stretch, &all) {
            // An expression may fail for a row that was deleted before the index was created.
            Err(error) if error.kind != ErrorKind::Interrupted && !self.terms.expressions.is_empty() => {
                self.make_index(stretch, &self.selection(&stretch.part, pick)?)
            }
            made => made.inspect(|index| shelf.keep(stretch, index)),
        }
    }

    /// The position and the hash of each row that has one of the keys.
    fn matches(&self, stretch: &Stretch, pick: &Pick, index: &[u64], keys: &KeySet) -> Result<Vec<(i64, u64)>> {
        let candidates = stretch.candidates(index, keys);
        let mut found = Vec::new();
        if candidates.is_empty() {
            return Ok(found);
        }
        // The row that an update has replaced need not be read.
        let selection = self.selection(&stretch.part, pick)?;
        let (mut kept, mut deletions) = (vec![0; candidates.len()], vec![0; candidates.len()]);
        let count = selection.apply(self.reader.engine, &candidates, &[], &mut kept, &mut deletions)?;
        let live: Vec<_> = kept[..count].iter().map(|index| candidates[*index as usize]).collect();
        for near in live.chunk_by(|earlier, later| later - earlier <= WIDEST_GAP) {
            let mut wanted = near.iter().peekable();
            self.read(
                &stretch.part,
                &selection,
                near[0]..near[near.len() - 1] + 1,
                |position, key| {
                    while wanted.next_if(|wanted| **wanted < position).is_some() {}
                    if wanted.peek() == Some(&&position) {
                        found.extend(Some((position, hash(key))).filter(|(_, hash)| keys.contains(*hash)));
                    }
                },
            )?;
        }
        Ok(found)
    }

    /// Passes on the rows that have one of the keys, each with that hash.
    pub fn find(&self, keys: &KeySet, mut each: impl FnMut(&Part, i64, u64)) -> Result<()> {
        if keys.is_empty() {
            return Ok(());
        }
        let shelf = Shelf::open(self.reader, self.table, self.terms);
        let mut pass_on = |stretch: &Stretch, found: Vec<(i64, u64)>| {
            for (position, hash) in found {
                each(&stretch.part, position, hash);
            }
        };
        let mut unindexed = Vec::new();
        for entry @ (stretch, pick) in &self.stretches {
            match shelf.get(stretch) {
                Some(index) => pass_on(stretch, self.matches(stretch, pick, &index, keys)?),
                None => unindexed.push(entry.clone()),
            }
        }
        for some in unindexed.chunks(STRETCHES_AT_ONCE) {
            let found = Self::for_each(some, |(stretch, pick)| {
                self.matches(stretch, pick, &self.new_index(&shelf, stretch, pick)?, keys)
            })?;
            for ((stretch, _), found) in some.iter().zip(found) {
                pass_on(stretch, found);
            }
        }
        Ok(())
    }

    /// The hashes among `keys` that some row has.
    pub fn having(&self, keys: &KeySet) -> Result<KeySet> {
        let mut found = Vec::new();
        self.find(keys, |_, _, hash| found.push(hash))?;
        Ok(KeySet::of(found))
    }

    /// A row that has one of the keys.
    pub fn any_with(&self, keys: &KeySet) -> Result<Option<Row>> {
        let mut first = None;
        self.find(keys, |part, position, _| {
            let part = part.clone();
            first.get_or_insert(Row { part, position });
        })?;
        Ok(first)
    }

    pub(super) fn bytes_of(&self, row: &Row) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        let selection = Selection::only([row.position as u64]);
        self.read(&row.part, &selection, 0..i64::MAX, |_, key| bytes = key.to_vec())?;
        Ok(bytes)
    }

    /// The text form of each term.
    pub fn texts_of(&self, row: &Row) -> Result<Vec<String>> {
        let read = PartRead {
            table: self.table.clone(),
            part: row.part.clone(),
            selection: Selection::only([row.position as u64]),
            index: 0,
        };
        let texts = self.reader.engine.first_row(read, self.terms, "true")?;
        Ok(texts.into_iter().flatten().flatten().collect())
    }
}
