//! The file that names the first catalog to record itself as the owner of files which were there before it.
//!
//! Copies of a catalog without a record are all alike. Only this file tells the later ones that the lake is taken.

use crate::Result;
use crate::engine::Engine;
use crate::spec::file_names::Mark;
use crate::spec::paths;

const MOST_BYTES: u64 = 64;

pub struct Adoption {
    path: String,
    /// The mark of that catalog.
    adopter: Option<String>,
}

impl Adoption {
    pub fn read(engine: &dyn Engine, directory: &str, lake_id: &str) -> Result<Self> {
        let path = format!("{directory}ducklake-{}.adopted", paths::escape(lake_id));
        let bytes = match engine.file_size(&path)? {
            Some(size @ 1..) => engine.read_range(&path, size, 0, size.min(MOST_BYTES))?,
            _ => Vec::new(),
        };
        // Without its line end, another process of this very catalog may still be writing it.
        let adopter = String::from_utf8_lossy(&bytes).strip_suffix('\n').map(str::to_owned);
        Ok(Self { path, adopter })
    }

    pub fn is_by_another(&self, own: Mark) -> bool {
        self.adopter.as_ref().is_some_and(|mark| *mark != own.to_string())
    }

    /// Names this catalog, unless one is named.
    pub fn announce(&self, engine: &dyn Engine, own: Mark) -> Result<()> {
        if self.adopter.is_some() {
            return Ok(());
        }
        engine.write_file(&self.path, format!("{own}\n").as_bytes())?;
        engine.sync(&self.path)?;
        engine.sync(paths::parent_of(&self.path))
    }
}
