//! The file through which a copy of a catalog tells the original that it works on the same files.
//!
//! It has a line for each such catalog: its mark, and when it last began. A lake with one catalog has no such file.

use crate::format::file_names::Mark;
use crate::format::{paths, time};
use crate::host::Host;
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
    pub fn read(host: &dyn Host, directory: &str, lake_id: &str) -> Result<Self> {
        let path = format!("{directory}ducklake-{}{ENDING}", paths::escape(lake_id));
        let read = |size: u64| host.read_range(&path, size, 0, size.min(MOST_BYTES));
        let size = host.file_size(&path)?;
        // A store that fails gives no size either, whereas a listing reports the failure.
        if size.is_none() && paths::is_remote(&path) && !host.list_files(path.trim_end_matches(ENDING))?.is_empty() {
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
    pub fn join(&self, host: &dyn Host, own: Mark) -> Result<()> {
        let others = self.lines().filter(|(mark, _)| *mark != own.to_string());
        let others: String = others.map(|(mark, since)| format!("{mark} {since}\n")).collect();
        self.write(host, &others, own)
    }

    /// Leaves one catalog as the only one listed.
    pub fn replace(&self, host: &dyn Host, own: Mark) -> Result<()> {
        self.write(host, "", own)
    }

    fn write(&self, host: &dyn Host, others: &str, own: Mark) -> Result<()> {
        let directory = paths::parent_of(&self.path);
        let text = format!("{others}{own} {}\n", time::to_text(time::now()));
        host.create_directory(directory)?;
        host.write_file(&self.path, text.as_bytes())?;
        host.sync(&self.path)?;
        host.sync(directory)
    }
}
