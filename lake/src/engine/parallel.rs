//! Overlaps calls that mostly wait for storage.

use crate::{Result, error};

const THREADS: usize = 8;

/// Keeps the order of the items, and returns the first error in it.
pub fn map<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> Result<R> + Sync) -> Result<Vec<R>> {
    let run = |share: &[T]| share.iter().map(&work).collect::<Result<Vec<R>>>();
    if items.len() <= 2 {
        return run(items);
    }
    std::thread::scope(|scope| {
        let threads: Vec<_> = items
            .chunks(items.len().div_ceil(THREADS))
            .map(|share| scope.spawn(move || run(share)))
            .collect();
        let mut results = Vec::with_capacity(items.len());
        for thread in threads {
            results.extend(
                thread
                    .join()
                    .map_err(|_| error!(Internal, "A worker thread panicked"))??,
            );
        }
        Ok(results)
    })
}
