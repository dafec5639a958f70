//! A catalog in a SQLite file.

mod connection;
mod descriptor;
mod errors;
mod queue;
mod read_only;
mod settings;
mod statement;
#[allow(unsafe_code)]
mod system;

use std::sync::Arc;
use std::time::Duration;

use lake::Result;
use lake::engine::{Database, Dialect, Interrupt, RowSink, Step};

use self::connection::{Connection, Purpose};
use self::settings::Settings;
use crate::Options;
use crate::pooled::{Connection as _, Driver, Pooled};
use crate::steps::needs_write_access;
use crate::wait::Wait;

/// Short, because it cannot be interrupted.
const OPEN_WAIT: Duration = Duration::from_secs(5);

/// Opens the catalog at `path`. A missing file that may be created reads as empty until the first write.
///
/// It fails with `InvalidInput` for an option that SQLite does not take or a path that is not local, and with `Io` or
/// `Permission` for a file that cannot be opened or is not a database. It writes nothing.
pub fn open(path: &str, options: &Options) -> Result<Arc<dyn Database>> {
    system::install_hooks()?;
    let driver = Sqlite {
        settings: Settings::new(path, options)?,
    };
    let first = Connection::open(&driver.settings, Purpose::Reading, &Wait::new(OPEN_WAIT, &|| false))?;
    Ok(Pooled::open(driver, first, "main", String::new(), options.read_only))
}

struct Sqlite {
    settings: Settings,
}

impl Driver for Sqlite {
    type Connection = Connection;

    const DIALECT: Dialect = Dialect::Sqlite;
    const WRITERS: usize = 1;

    fn lock_wait(&self) -> Duration {
        self.settings.busy_timeout
    }

    fn connect(&self, interrupt: Interrupt<'_>) -> Result<Connection> {
        Connection::open(
            &self.settings,
            Purpose::Reading,
            &Wait::new(self.settings.busy_timeout, interrupt),
        )
    }

    fn run(
        &self,
        connection: &mut Connection,
        steps: &[Step],
        rows: RowSink<'_>,
        interrupt: Interrupt<'_>,
    ) -> Result<()> {
        let settings = &self.settings;
        if !connection.in_transaction() {
            let wait = Wait::new(settings.busy_timeout, interrupt);
            let purpose = if needs_write_access(steps) {
                Purpose::Writing
            } else {
                Purpose::Reading
            };
            let needs_file = connection.is_placeholder() && purpose == Purpose::Writing;
            if needs_file || connection.is_outdated(settings) {
                *connection = Connection::open(settings, purpose, &wait)?;
            }
            connection.configure(&wait)?;
        }
        for (index, step) in steps.iter().enumerate() {
            connection.run(settings, step, &mut |row| rows(index, row), interrupt)?;
        }
        connection.confirm_reads(settings)
    }
}
