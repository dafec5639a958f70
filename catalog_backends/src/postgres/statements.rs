//! The statements that a connection has prepared, in a session of its own.
//!
//! Planning every statement anew nearly triples the server's work for a small commit. Preparing one takes a round trip,
//! so it is asked for along with the statement's second run, and serves from the third.

use hashlink::LruCache;
use tokio_postgres::Statement;
use tokio_postgres::types::Type;

const CAPACITY: usize = 256;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Key {
    pub sql: String,
    /// The declared types of the parameters.
    pub types: Vec<Type>,
}

enum Entry {
    Seen,
    /// In the pipeline with this number, which may have failed.
    AskedFor(u64),
    Prepared(Statement),
}

pub enum Found {
    Prepared(Statement),
    WorthPreparing,
    Unprepared,
}

pub struct Statements {
    entries: LruCache<Key, Entry>,
    pipeline: u64,
}

impl Statements {
    pub fn new() -> Self {
        Self {
            entries: LruCache::new(CAPACITY),
            pipeline: 0,
        }
    }

    pub fn start_pipeline(&mut self) {
        self.pipeline += 1;
    }

    /// Notes that the statement is about to run.
    pub fn find(&mut self, key: &Key) -> Found {
        let (entry, found) = match self.entries.get(key) {
            Some(Entry::Prepared(statement)) => return Found::Prepared(statement.clone()),
            Some(Entry::AskedFor(pipeline)) if *pipeline == self.pipeline => return Found::Unprepared,
            Some(_) => (Entry::AskedFor(self.pipeline), Found::WorthPreparing),
            None => (Entry::Seen, Found::Unprepared),
        };
        self.entries.insert(key.clone(), entry);
        found
    }

    pub fn add(&mut self, key: Key, statement: Statement) {
        self.entries.insert(key, Entry::Prepared(statement));
    }

    pub fn forget_all(&mut self) {
        self.entries.clear();
    }
}
