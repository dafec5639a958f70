//! The file through which a copy of a catalog tells the original that it works on the same files.
//!
//! It has a line for each such catalog: its mark, and when it last began. A lake with one catalog has no such file.

use crate::engine::Engine;
use crate::spec::file_names::Mark;
use crate::spec::paths;
use crate::spec::text::time;
use crate::{Result, bail};

const ENDING: &str = ".catalogs";
/// Only this much is read, which holds some 20,000 lines.
const MOST_BYTES: u64 = 1 << 20;

pub struct Claims {
    path: String,
    /// `None` if there is no file.
    text: Option<String>,
}

impl Claims {
    pub fn read(engine: &dyn Engine, directory: &str, lake_id: &str) -> Result<Self> {
        let path = format!("{directory}ducklake-{}{ENDING}", paths::escape(lake_id));
        let read = |size: u64| engine.read_range(&path, size, 0, size.min(MOST_BYTES));
        let size = engine.file_size(&path)?;
        // A store that fails gives no size either, whereas a listing reports the failure.
        if size.is_none() && paths::is_remote(&path) && !engine.list_files(path.trim_end_matches(ENDING))?.is_empty() {
            bail!(
                Io,
                "Cannot read \"{path}\", which lists the catalogs that share the lake's files. Try again"
            );
        }
        let bytes = size.map(read).transpose()?;
        let text = bytes.map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Ok(Self { path, text })
    }

    pub fn exist(&self) -> bool {
        self.text.is_some()
    }

    fn lines(&self) -> impl Iterator<Item = (&str, &str)> {
        self.text
            .iter()
            .flat_map(|text| text.lines())
            .map(|line| line.split_once(' ').unwrap_or((line, "")))
    }

    /// When the last of the other catalogs began. What is damaged or half written counts as the end of time.
    pub fn newest_of_others(&self, own: Option<Mark>) -> Option<i64> {
        if self.text.as_deref() == Some("") {
            return Some(i64::MAX);
        }
        let own = own.map(|mark| mark.to_string());
        let others = self.lines().filter(|(mark, _)| Some(*mark) != own.as_deref());
        others.map(|(_, since)| time::parse(since).unwrap_or(i64::MAX)).max()
    }

    /// Lists a catalog with the present time, since it may have been copied afresh from the original.
    pub fn join(&self, engine: &dyn Engine, own: Mark) -> Result<()> {
        let others = self.lines().filter(|(mark, _)| *mark != own.to_string());
        let others: String = others.map(|(mark, since)| format!("{mark} {since}\n")).collect();
        self.write(engine, &others, own)
    }

    /// Leaves one catalog as the only one listed.
    pub fn replace(&self, engine: &dyn Engine, own: Mark) -> Result<()> {
        self.write(engine, "", own)
    }

    fn write(&self, engine: &dyn Engine, others: &str, own: Mark) -> Result<()> {
        let directory = paths::parent_of(&self.path);
        let text = format!("{others}{own} {}\n", time::to_text(engine.now()));
        engine.create_directory(directory)?;
        engine.write_file(&self.path, text.as_bytes())?;
        engine.sync(&self.path)?;
        engine.sync(directory)
    }
}
