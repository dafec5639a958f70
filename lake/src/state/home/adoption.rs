//! The file that names the first catalog to record itself as the owner of files which were there before it.
//!
//! Copies of a catalog without a record are all alike. Only this file tells the later ones that the lake is taken.

use super::notice::Notice;
use crate::Result;
use crate::engine::Engine;
use crate::spec::file_names::Mark;

pub struct Adoption {
    notice: Notice,
}

impl Adoption {
    pub fn read(engine: &dyn Engine, directory: &str, lake_id: &str) -> Result<Self> {
        let notice = Notice::read(engine, directory, lake_id, ".adopted")?;
        Ok(Self { notice })
    }

    /// The mark of that catalog.
    fn adopter(&self) -> Option<&str> {
        // Without its line end, another process of this very catalog may still be writing it.
        self.notice.text()?.strip_suffix('\n')
    }

    pub fn is_by_another(&self, own: Mark) -> bool {
        self.adopter().is_some_and(|mark| mark != own.to_string())
    }

    /// Names this catalog, unless one is named.
    pub fn announce(&self, engine: &dyn Engine, own: Mark) -> Result<()> {
        if self.adopter().is_some() {
            return Ok(());
        }
        self.notice.write(engine, &format!("{own}\n"))
    }
}
