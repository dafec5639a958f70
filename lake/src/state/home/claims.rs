//! The file through which a copy of a catalog tells the original that it works on the same files.
//!
//! It has a line for each such catalog: its mark, and when it last began. A lake with one catalog has no such file.

use super::notice::Notice;
use crate::Result;
use crate::engine::Engine;
use crate::spec::file_names::Mark;
use crate::spec::text::time;

pub struct Claims {
    notice: Notice,
}

impl Claims {
    pub fn read(engine: &dyn Engine, directory: &str, lake_id: &str) -> Result<Self> {
        let notice = Notice::read(engine, directory, lake_id, ".catalogs")?;
        Ok(Self { notice })
    }

    pub fn exist(&self) -> bool {
        self.notice.text().is_some()
    }

    fn lines(&self) -> impl Iterator<Item = (&str, &str)> {
        let lines = self.notice.text().unwrap_or_default().lines();
        lines.map(|line| line.split_once(' ').unwrap_or((line, "")))
    }

    /// When the last of the other catalogs began. What is damaged or half written counts as the end of time.
    pub fn newest_of_others(&self, own: Option<Mark>) -> Option<i64> {
        if self.notice.text() == Some("") {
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
        let text = format!("{others}{own} {}\n", time::to_text(engine.now()));
        self.notice.write(engine, &text)
    }
}
