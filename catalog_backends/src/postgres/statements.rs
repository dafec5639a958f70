//! The statements that one connection has prepared on the server.

use hashlink::LruCache;
use postgres::types::Oid;

const CAPACITY: usize = 256;

/// The text, and the declared types of the parameters.
pub type Key = (String, Vec<Oid>);

pub struct Statements {
    numbers: LruCache<Key, u64>,
    issued: u64,
    /// No longer used, but perhaps still on the server.
    abandoned: Vec<u64>,
}

impl Statements {
    pub fn new() -> Self {
        Self { numbers: LruCache::new_unbounded(), issued: 0, abandoned: Vec::new() }
    }

    /// The statement's number, and whether it has yet to be prepared.
    pub fn find_or_add(&mut self, key: &Key) -> (u64, bool) {
        if let Some(number) = self.numbers.get(key) {
            return (*number, false);
        }
        if self.numbers.len() == CAPACITY {
            self.abandoned.extend(self.numbers.remove_lru().map(|(_, number)| number));
        }
        self.issued += 1;
        self.numbers.insert(key.clone(), self.issued);
        (self.issued, true)
    }

    /// The highest number so far.
    pub fn issued(&self) -> u64 {
        self.issued
    }

    pub fn forget_after(&mut self, last_kept: u64) {
        let later = self.numbers.iter().filter(|(_, number)| **number > last_kept);
        for key in later.map(|(key, _)| key.clone()).collect::<Vec<_>>() {
            self.abandoned.extend(self.numbers.remove(&key));
        }
    }

    pub fn forget_all(&mut self) {
        self.forget_after(0);
    }

    /// The statements to close. That is no error for one that the server never prepared.
    pub fn take_abandoned(&mut self) -> Vec<u64> {
        std::mem::take(&mut self.abandoned)
    }
}

pub fn name(number: u64) -> String {
    format!("s{number}")
}
