//! The checked path and options of a SQLite catalog.

use std::path::{Path, PathBuf};
use std::time::Duration;

use lake::{Result, bail, error};

use crate::options::{Options, unknown_parameter};

const DEFAULT_BUSY_TIMEOUT: Duration = Duration::from_secs(600);
/// `memory` and `off` are left out, because a crash in those modes destroys the file.
const JOURNAL_MODES: [&str; 4] = ["wal", "delete", "truncate", "persist"];

pub struct Settings {
    /// Absolute, so that later connections find the same file from another working directory.
    pub path: PathBuf,
    pub read_only: bool,
    pub create: bool,
    pub journal_mode: &'static str,
    pub busy_timeout: Duration,
}

impl Settings {
    pub fn new(path: &str, options: &Options) -> Result<Self> {
        if let Some(schema) = &options.schema
            && !schema.eq_ignore_ascii_case("main")
        {
            bail!(
                InvalidInput,
                "A SQLite catalog has only the schema \"main\", not \"{schema}\""
            );
        }
        let mut settings = Self {
            path: resolve(path)?,
            read_only: options.read_only,
            create: options.create && !options.read_only,
            journal_mode: "wal",
            busy_timeout: DEFAULT_BUSY_TIMEOUT,
        };
        for (name, value) in options.driver_parameters() {
            match name {
                "journal_mode" => settings.journal_mode = journal_mode(value)?,
                "busy_timeout" => settings.busy_timeout = milliseconds(value)?,
                _ => return Err(unknown_parameter(name, "SQLite", "journal_mode and busy_timeout")),
            }
        }
        Ok(settings)
    }

    /// The path of the file that SQLite keeps beside the catalog under this suffix.
    pub fn sibling(&self, suffix: &str) -> PathBuf {
        let mut name = self.path.clone().into_os_string();
        name.push(suffix);
        name.into()
    }
}

fn resolve(path: &str) -> Result<PathBuf> {
    if path.is_empty() || path == ":memory:" || path.contains("://") {
        bail!(
            InvalidInput,
            "A SQLite catalog must be a local file, as in ducklake:sqlite:catalog.sqlite"
        );
    }
    // SQLite follows symbolic links before it names the WAL.
    let resolved = Path::new(path).canonicalize().or_else(|_| std::path::absolute(path));
    resolved.map_err(|cause| error!(Io, "Cannot open the SQLite catalog \"{path}\": {cause}").caused_by(cause))
}

fn journal_mode(value: &str) -> Result<&'static str> {
    let mode = JOURNAL_MODES.into_iter().find(|mode| mode.eq_ignore_ascii_case(value));
    mode.ok_or_else(|| {
        error!(
            InvalidInput,
            "journal_mode must be one of {}, not '{value}'",
            JOURNAL_MODES.join(", ")
        )
    })
}

fn milliseconds(value: &str) -> Result<Duration> {
    let parsed = value.parse().map(Duration::from_millis);
    parsed.map_err(|_| {
        error!(
            InvalidInput,
            "busy_timeout must be a number of milliseconds, not '{value}'"
        )
    })
}
