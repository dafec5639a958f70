//! A small text file in the data path, through which catalogs of the same files learn of each other.

use crate::engine::Engine;
use crate::spec::paths;
use crate::{Result, bail};

/// Only this much is read, which holds some 20,000 lines.
const MOST_BYTES: u64 = 1 << 20;

pub struct Notice {
    path: String,
    text: Option<String>,
}

impl Notice {
    pub fn read(engine: &dyn Engine, directory: &str, lake_id: &str, ending: &str) -> Result<Self> {
        let stem = format!("{directory}ducklake-{}", paths::escape(lake_id));
        let path = format!("{stem}{ending}");
        let size = engine.file_size(&path)?;
        // A store that fails gives no size either, whereas a listing reports the failure.
        if size.is_none() && paths::is_remote(&path) {
            let listed = engine.list_files(&stem)?;
            if listed.iter().any(|file| file.path.ends_with(ending)) {
                bail!(
                    Io,
                    "Cannot read \"{path}\", which lists the catalogs that share the lake's files. Try again"
                );
            }
        }
        let read = |size: u64| engine.read_range(&path, size, 0, size.min(MOST_BYTES));
        let bytes = size.map(read).transpose()?;
        let text = bytes.map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Ok(Self { path, text })
    }

    /// As it was read. `None` if there is no file.
    pub fn text(&self) -> Option<&str> {
        self.text.as_deref()
    }

    pub fn write(&self, engine: &dyn Engine, text: &str) -> Result<()> {
        let directory = paths::parent_of(&self.path);
        engine.create_directory(directory)?;
        engine.write_file(&self.path, text.as_bytes())?;
        engine.sync(&self.path)?;
        engine.sync(directory)
    }
}
