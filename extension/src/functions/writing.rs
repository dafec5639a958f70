//! What a call that writes requires of its transaction. DuckDB takes any call of a table function for a read.

use lake::{Result, bail};

use super::Call;
use crate::bridge::ffi::Engine;
use crate::session::Session;

/// What these do has to commit together with the rest of the transaction.
const ATOMIC: [&str; 4] = ["add_data_files", "add_staged_files", "restore_table", "claim_batch"];

impl Call {
    /// Whether the lake must be the one database that the transaction writes to. Of two, one could commit and the other fail.
    pub fn is_sole_write(&self, engine: &Engine) -> bool {
        ATOMIC.contains(&self.function.name) && !engine.IsAutoCommit()
    }

    pub(super) fn check_access(&self, engine: &Engine, session: &Session) -> Result<()> {
        if self.function.writes && !self.arguments.flag("dry_run") {
            session.require_read_write(engine)
        } else {
            Ok(())
        }
    }
}

impl Session {
    /// Fails within `BEGIN READ ONLY`.
    pub fn require_read_write(&self, engine: &Engine) -> Result<()> {
        if engine.IsReadOnly() {
            bail!(
                Conflict,
                "Cannot write to database \"{}\" - transaction is launched in read-only mode. Begin one without READ ONLY",
                self.name
            );
        }
        Ok(())
    }
}
