//! The indexes of keys that an attachment keeps. Each is of rows in one file, and so never goes out of date.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use parking_lot::Mutex;

/// What an entry takes besides its index.
const OVERHEAD: usize = 128;

/// By a hash of what is indexed. The least recently used goes first.
#[derive(Default)]
pub struct KeyCache(Mutex<Entries>);

#[derive(Default)]
struct Entries {
    /// Each with the time of its last use.
    indexes: HashMap<u64, (Arc<[u64]>, u64)>,
    by_last_use: BTreeMap<u64, u64>,
    time: u64,
    bytes: usize,
}

fn size(index: &[u64]) -> usize {
    size_of_val(index) + OVERHEAD
}

impl Entries {
    fn put(&mut self, name: u64, index: Arc<[u64]>) {
        self.time += 1;
        self.bytes += size(&index);
        self.by_last_use.insert(self.time, name);
        self.indexes.insert(name, (index, self.time));
    }

    fn take(&mut self, name: u64) -> Option<Arc<[u64]>> {
        let (index, used) = self.indexes.remove(&name)?;
        self.by_last_use.remove(&used);
        self.bytes -= size(&index);
        Some(index)
    }
}

impl KeyCache {
    /// Rises with every use.
    pub fn time(&self) -> u64 {
        self.0.lock().time
    }

    pub fn get(&self, name: u64) -> Option<Arc<[u64]>> {
        let mut entries = self.0.lock();
        let index = entries.take(name)?;
        entries.put(name, index.clone());
        Some(index)
    }

    /// Keeps the index if there is room without those that were used after `spared_since`. A table that does not fit
    /// thus keeps a part of its indexes, where it would otherwise lose each just before it is needed.
    pub fn offer(&self, name: u64, index: &Arc<[u64]>, limit: usize, spared_since: u64) {
        let mut entries = self.0.lock();
        entries.take(name);
        while entries.bytes + size(index) > limit {
            match entries.by_last_use.first_key_value() {
                Some((&used, &oldest)) if used <= spared_since => entries.take(oldest),
                _ => return,
            };
        }
        entries.put(name, index.clone());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_index_displaces_only_those_of_earlier_searches() {
        let cache = KeyCache::default();
        let index: Arc<[u64]> = vec![0; 100].into();
        let limit = 2 * size(&index);
        let kept = |cache: &KeyCache| [1, 2, 3].map(|name| cache.0.lock().indexes.contains_key(&name));
        for name in [1, 2, 3] {
            cache.offer(name, &index, limit, 0);
        }
        assert_eq!(kept(&cache), [true, true, false]);
        cache.get(1);
        cache.offer(3, &index, limit, cache.time());
        assert_eq!(kept(&cache), [true, false, true]);
    }
}
