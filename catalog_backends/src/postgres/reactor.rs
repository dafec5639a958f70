//! Runs futures on the calling thread, in waits that Ctrl-C ends.

use std::pin::pin;
use std::time::Duration;

use lake::{Result, error};
use tokio::runtime::{Builder, Runtime};
use tokio::time::timeout;

use crate::wait::{POLL_INTERVAL, Wait};

/// Each connection has its own, so no thread runs between calls, and a forked child can make new ones.
pub struct Reactor(Option<Runtime>);

impl Reactor {
    pub fn new() -> Result<Self> {
        let runtime = Builder::new_current_thread()
            .enable_all()
            .thread_keep_alive(Duration::ZERO)
            .build();
        let runtime = runtime.map_err(|cause| error!(Io, "Cannot connect to PostgreSQL: {cause}").caused_by(cause))?;
        Ok(Self(Some(runtime)))
    }

    /// Gives up after one poll interval.
    pub fn run_briefly<F: Future>(&self, work: F) -> Option<F::Output> {
        self.0
            .as_ref()?
            .block_on(async { timeout(POLL_INTERVAL, work).await.ok() })
    }

    pub fn run<T>(&self, wait: &Wait<'_>, awaited: &str, work: impl Future<Output = Result<T>>) -> Result<T> {
        let mut work = pin!(work);
        loop {
            if let Some(outcome) = self.run_briefly(&mut work) {
                return outcome;
            }
            wait.check(awaited)?;
        }
    }
}

impl Drop for Reactor {
    /// The lookup of a host cannot be interrupted, so its thread is left to finish alone.
    fn drop(&mut self) {
        if let Some(runtime) = self.0.take() {
            runtime.shutdown_background();
        }
    }
}
