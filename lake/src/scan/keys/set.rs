//! A set of hashes that takes eight bytes for each, and is filled and sorted by several threads.

use parking_lot::Mutex;

use crate::Result;
use crate::engine::parallel;

/// A bucket of this many is sorted within the processor's cache.
const BUCKET_LENGTH: usize = 1 << 16;

/// Sorted, in buckets by their first bits. A hash that was added twice is there twice.
#[derive(Debug, Default)]
pub(crate) struct KeySet(Vec<Vec<u64>>);

pub(super) struct KeySetBuilder(Vec<Mutex<Vec<u64>>>);

fn bucket_of(hash: u64, buckets: usize) -> usize {
    ((u128::from(hash) * buckets as u128) >> 64) as usize
}

impl KeySetBuilder {
    pub fn for_about(count: usize) -> Self {
        let buckets = (count / BUCKET_LENGTH).next_power_of_two();
        let room = count / buckets;
        let bucket = |_| Mutex::new(Vec::with_capacity(room + room / 32));
        Self((0..buckets).map(bucket).collect())
    }

    pub fn add(&self, hash: u64) {
        self.0[bucket_of(hash, self.0.len())].lock().push(hash);
    }

    pub fn finish(self) -> Result<KeySet> {
        parallel::map(&self.0, |bucket| {
            bucket.lock().sort_unstable();
            Ok(())
        })?;
        Ok(KeySet(self.0.into_iter().map(Mutex::into_inner).collect()))
    }
}

impl KeySet {
    pub fn of(mut hashes: Vec<u64>) -> Self {
        hashes.sort_unstable();
        Self(vec![hashes])
    }

    pub fn len(&self) -> usize {
        self.0.iter().map(Vec::len).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.0.iter().all(Vec::is_empty)
    }

    /// In order.
    pub fn iter(&self) -> impl Iterator<Item = u64> {
        self.0.iter().flatten().copied()
    }

    pub fn contains(&self, hash: u64) -> bool {
        self.has_within(hash, hash)
    }

    /// The bounds count, and must differ only in their last 32 bits.
    pub(super) fn has_within(&self, least: u64, greatest: u64) -> bool {
        let Some(bucket) = self.0.get(bucket_of(least, self.0.len())) else {
            return false;
        };
        let first = bucket.get(bucket.partition_point(|hash| *hash < least));
        first.is_some_and(|hash| *hash <= greatest)
    }

    /// Those that it has several times, each once.
    pub fn repeated(&self) -> impl Iterator<Item = u64> {
        let runs = self
            .0
            .iter()
            .flat_map(|bucket| bucket.chunk_by(|left, right| left == right));
        runs.filter(|run| run.len() > 1).map(|run| run[0])
    }

    /// Those that the other lacks, each once.
    pub fn without(&self, other: &Self) -> Self {
        let mut others = other.iter().peekable();
        let mut is_in_other = |hash: u64| {
            while others.next_if(|other| *other < hash).is_some() {}
            others.peek() == Some(&hash)
        };
        let mut left: Vec<_> = self.iter().filter(|hash| !is_in_other(*hash)).collect();
        left.dedup();
        Self(vec![left])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn buckets_keep_the_order_and_the_repetitions() -> Result<()> {
        let spread = |number: u64| number.wrapping_mul(0x9E37_79B9_7F4A_7C15);
        let count = 5 * BUCKET_LENGTH as u64;
        let builder = KeySetBuilder::for_about(count as usize);
        (0..count).chain([7, 7]).for_each(|number| builder.add(spread(number)));
        let set = builder.finish()?;
        assert!(set.0.len() > 1 && set.iter().is_sorted());
        assert!(set.contains(spread(count - 1)) && !set.contains(spread(count)));
        assert_eq!(Vec::from_iter(set.repeated()), [spread(7)]);
        let most = KeySet::of((0..count).filter(|number| *number != 7).map(spread).collect());
        assert_eq!(Vec::from_iter(set.without(&most).iter()), [spread(7)]);
        Ok(())
    }
}
