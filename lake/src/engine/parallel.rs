//! Overlaps calls that mostly wait for storage.

use crate::{Result, error};

const THREADS: usize = 8;

/// Does the work for each item, on several threads if there are more than two. The results are in the order of the items,
/// and the error is the first in that order. Items after one that fails may or may not have been worked on.
pub fn map<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> Result<R> + Sync) -> Result<Vec<R>> {
    let run = |share: &[T]| share.iter().map(&work).collect::<Result<Vec<R>>>();
    if items.len() <= 2 {
        return run(items);
    }
    std::thread::scope(|scope| {
        let shares = items.chunks(items.len().div_ceil(THREADS));
        let threads: Vec<_> = shares.map(|share| scope.spawn(move || run(share))).collect();
        let mut results = Vec::with_capacity(items.len());
        for thread in threads {
            let outcome = thread
                .join()
                .map_err(|_| error!(Internal, "A worker thread panicked"))?;
            results.extend(outcome?);
        }
        Ok(results)
    })
}
