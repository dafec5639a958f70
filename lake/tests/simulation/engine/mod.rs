//! A query engine in memory. It moves rows as the DuckDB adapter does, and leaves every decision to the lake.

mod evaluator;
mod reader;
mod sink;
mod storage;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU32, AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use lake::Result;
use lake::engine::{Client, Clock, Interrupt, Random};
use parking_lot::Mutex;
pub use storage::Disk;
use uuid::{Builder, Uuid};

pub use reader::Conditions;

use crate::counts::Counts;
use crate::dice::Dice;

pub const MILLISECOND: i64 = 1000;
pub const SECOND: i64 = 1000 * MILLISECOND;
pub const HOUR: i64 = 3600 * SECOND;
pub const DAY: i64 = 24 * HOUR;

/// What all connections of one simulation share.
pub struct Machine {
    pub disk: Mutex<Disk>,
    pub counts: Mutex<Counts>,
    /// Whether anyone holds the catalog's write lock.
    pub is_catalog_locked: AtomicBool,
    pub locks_taken: AtomicU32,
    /// Bytes. With few, keys are checked in batches and their indexes are not kept.
    pub memory_limit: AtomicUsize,
    /// It moves only when it is told to, so that the lake's threads cannot change what they read from it.
    clock: AtomicI64,
    dice: Mutex<Dice>,
}

impl Machine {
    pub fn new(seed: u64) -> Self {
        Self {
            disk: Mutex::default(),
            counts: Mutex::default(),
            is_catalog_locked: false.into(),
            locks_taken: 0.into(),
            memory_limit: usize::MAX.into(),
            clock: (20_000 * DAY).into(),
            dice: Mutex::new(Dice::new(seed)),
        }
    }

    /// Microseconds since 1970.
    pub fn now(&self) -> i64 {
        self.clock.load(Relaxed)
    }

    pub fn wait(&self, microseconds: i64) {
        self.clock.fetch_add(microseconds, Relaxed);
    }

    pub fn count(&self, event: &'static str) {
        self.counts.lock().add(event);
    }
}

/// One connection.
pub struct MemoryEngine {
    machine: Arc<Machine>,
    settings: Vec<(&'static str, &'static str)>,
    written: Mutex<Vec<String>>,
    /// The values of the machine's `locks_taken` at which its commit has touched files without the lock.
    unlocked_rounds: Mutex<BTreeSet<u32>>,
}

impl MemoryEngine {
    pub fn new(machine: Arc<Machine>, settings: Vec<(&'static str, &'static str)>) -> Self {
        Self {
            machine,
            settings,
            written: Mutex::default(),
            unlocked_rounds: Mutex::default(),
        }
    }

    /// The files that this connection has written, and that still exist.
    pub fn remaining_files(&self) -> Vec<String> {
        let disk = self.machine.disk.lock();
        let mut paths = self.written.lock().clone();
        paths.retain(|path| disk.has(path));
        paths
    }

    /// Stops counting a file as this connection's.
    pub fn hand_over(&self, path: &str) {
        self.written.lock().retain(|written| written != path);
    }
}

impl Client for MemoryEngine {
    fn interrupt(&self) -> Interrupt<'_> {
        &|| false
    }

    fn setting(&self, name: &str) -> Option<String> {
        let (_, value) = self.settings.iter().find(|(known, _)| *known == name)?;
        Some((*value).to_owned())
    }

    fn warn(&self, message: &str) {
        panic!("nothing in a simulation deserves a warning: {message}");
    }

    fn log(&self, _message: &str) {}

    fn report_progress(&self, done: f64) {
        assert!((0.0..=1.0).contains(&done), "{done} is no share of the work");
    }
}

impl Clock for MemoryEngine {
    fn now(&self) -> i64 {
        self.machine.now()
    }

    fn sleep(&self, duration: Duration) {
        self.machine.wait(duration.as_micros() as i64);
    }
}

impl Random for MemoryEngine {
    fn fill_random(&self, bytes: &mut [u8]) -> Result<()> {
        let mut dice = self.machine.dice.lock();
        bytes.fill_with(|| dice.bits() as u8);
        Ok(())
    }

    fn new_uuid(&self) -> Uuid {
        let mut random = [0; 10];
        self.fill_random(&mut random).unwrap();
        Builder::from_unix_timestamp_millis((self.now() / MILLISECOND) as u64, &random).into_uuid()
    }
}
