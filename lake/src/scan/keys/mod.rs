//! Finds the rows that have some keys, without reading the others.
//!
//! A key stands as a hash of 64 bits. Bounds rule out most parts, and in the rest an index tells which rows to read.
//!
//! The hash has a seed for each process, and a duplicate is confirmed on the keys themselves. An index covers its
//! file's deleted rows too, so it is never out of date. Parquet's Bloom filters would not do: DuckDB writes them only
//! for dictionary-encoded columns, which a unique one never is.

mod duplicates;
mod index;
mod lookup;
mod ranges;
mod rows;
mod set;

use std::hash::{BuildHasher, Hasher, RandomState};
use std::sync::{Arc, LazyLock};

pub(crate) use duplicates::{Duplicate, duplicate, missing_key};
pub(crate) use ranges::KeyRanges;
pub(crate) use rows::{KeyedRows, Pick, Row};
pub(crate) use set::KeySet;

use super::{Part, RowReader, Terms};
use crate::Result;
use crate::spec::Table;
use crate::state::{KeyCache, Reader};

/// Seeded anew in each process, so that nobody can choose keys whose hashes are equal.
pub(crate) fn hash(key: &[u8]) -> u64 {
    static SEED: LazyLock<RandomState> = LazyLock::new(RandomState::new);
    let mut hasher = SEED.build_hasher();
    hasher.write(key);
    hasher.finish()
}

/// What reads keys: the engine, and the transaction's view of the lake.
#[derive(Clone, Copy)]
pub(crate) struct KeyReader<'a> {
    pub engine: &'a dyn RowReader,
    pub reader: Reader<'a>,
}

impl KeyReader<'_> {
    fn cache(&self) -> &KeyCache {
        &self.reader.access().lake.key_cache
    }

    /// The bytes for the indexes that are kept, and as many again for the keys that are being checked.
    fn budget(self) -> usize {
        const MOST: usize = 1 << 30;
        (self.engine.memory_limit() / 4).min(MOST)
    }
}

/// A search for the keys that some of the transaction's rows have.
#[derive(Debug)]
pub(crate) struct KeySearch {
    /// Those of the table that is searched.
    pub terms: Terms,
    /// The table of the transaction's rows, and its terms.
    pub source: (Arc<Table>, Terms),
    /// The rows whose keys are looked for.
    pub wanted: Vec<(Part, Pick)>,
    /// The rows whose keys are not, after all.
    pub excepted: Vec<(Part, Pick)>,
}

impl KeySearch {
    pub fn reads_files(&self) -> bool {
        self.wanted
            .iter()
            .chain(&self.excepted)
            .any(|(part, _)| part.file().is_some())
    }

    /// Passes on the keys of its wanted or its excepted rows.
    pub fn each_hash(&self, reader: KeyReader<'_>, parts: &[(Part, Pick)], each: &mut dyn FnMut(u64)) -> Result<()> {
        let (table, terms) = &self.source;
        for batch in KeyedRows::new(reader, table, terms, parts).batches() {
            batch.keys()?.iter().for_each(&mut *each);
        }
        Ok(())
    }
}
