//! DuckDB as the lake's engine, and as a database that holds a catalog.

mod evaluator;
mod metadata_database;
mod storage;

pub use metadata_database::MetadataDatabase;

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use cxx::UniquePtr;
use lake::engine::{Client, Clock, Interrupt, Random};
use lake::{Error, ErrorKind, Result};
use uuid::Uuid;

use crate::bridge::ffi::{self, Engine};

/// Polls the flag of the connection that an engine works for.
pub struct InterruptPoll(Box<dyn Fn() -> bool + Sync>);

pub fn new_interrupt_poll(flag: UniquePtr<ffi::InterruptFlag>) -> Box<InterruptPoll> {
    Box::new(InterruptPoll(Box::new(move || flag.IsSet())))
}

impl Client for Engine {
    fn interrupt(&self) -> Interrupt<'_> {
        &self.Interrupt().0
    }

    fn setting(&self, name: &str) -> Option<String> {
        self.Setting(name).ok()?.owned()
    }

    fn warn(&self, message: &str) {
        self.Warn(message).ok();
    }

    fn log(&self, message: &str) {
        self.Log(message).ok();
    }

    fn report_progress(&self, done: f64) {
        self.ReportProgress(done);
    }
}

impl Clock for Engine {
    fn now(&self) -> i64 {
        let since_1970 = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        since_1970.as_micros() as i64
    }

    fn sleep(&self, duration: Duration) {
        std::thread::sleep(duration);
    }
}

impl Random for Engine {
    fn fill_random(&self, bytes: &mut [u8]) -> Result<()> {
        getrandom::fill(bytes).map_err(|cause| Error::new(ErrorKind::Io, cause.to_string()))
    }

    fn new_uuid(&self) -> Uuid {
        Uuid::now_v7()
    }
}
