//! Tells a forked child from its parent.

use crate::{Result, bail};

/// The process that opened a database or wrote a file. A forked child inherits the objects, but must leave alone what
/// they stand for.
#[derive(Clone, Copy, Debug)]
pub struct Process(u32);

impl Process {
    /// The process that calls this.
    pub fn current() -> Self {
        Self(std::process::id())
    }

    /// False in a forked child.
    pub fn is_current(self) -> bool {
        self.0 == std::process::id()
    }

    /// Fails in a forked child, with `InvalidInput` and advice for the user.
    pub fn require_current(self) -> Result<()> {
        if !self.is_current() {
            bail!(
                InvalidInput,
                "The lake was attached by process {}, of which this one is a fork. Open a new connection here, and attach the lake in it",
                self.0
            );
        }
        Ok(())
    }
}
