//! The state of one simulation: the lake, its users, and the model that they are held against.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use lake::spec::FormatVersion;

use crate::attachment::{Attachment, Settings};
use crate::catalog::Catalog;
use crate::connection::Connection;
use crate::dice::Dice;
use crate::draw::{Draw, Horizon, Mix};
use crate::engine::Machine;
use crate::model::{Draft, History, Keys};
use crate::statement::StagedFiles;

/// Each user has at most one transaction at a time.
pub type User = usize;

pub struct OpenTransaction {
    pub attachment: Rc<Attachment>,
    pub connection: Rc<Connection>,
    pub draft: Draft,
    /// Microseconds since 1970.
    pub began_at: i64,
    /// No file that it may commit is older.
    pub oldest_file: i64,
}

pub struct World {
    pub dice: Dice,
    pub mix: Rc<Mix>,
    pub machine: Arc<Machine>,
    pub catalog: Arc<Catalog>,
    pub format: FormatVersion,
    pub attachments: Vec<Rc<Attachment>>,
    pub open: BTreeMap<User, OpenTransaction>,
    pub history: History,
    pub keys: Keys,
    /// Files on offer, by the name of their table.
    pub staged: Vec<(&'static str, StagedFiles)>,
    /// The row id that each row was first seen with.
    pub row_ids: BTreeMap<i64, i64>,
    /// Files that were scheduled for deletion before this time may be gone.
    pub cleaned_through: i64,
    /// The catalog's count of commits when the history was last brought up to date.
    pub seen_commits: u64,
    /// The user whose statement or commit has paused for the rivals that are acting now.
    pub paused: Option<User>,
    pub log: Vec<String>,
    last_id: i64,
}

impl World {
    /// It has no attachment yet, and so no lake.
    pub fn new(seed: u64) -> Self {
        let mut dice = Dice::new(seed);
        let machine = Arc::new(Machine::new(dice.bits()));
        let has_commit_counter = dice.one_in(2);
        let format = dice.choose(&[FormatVersion::V1_0, FormatVersion::V1_0, FormatVersion::V1_1]);
        Self {
            format,
            mix: Rc::new(Mix::new(&mut dice)),
            catalog: Arc::new(Catalog::new(machine.clone(), has_commit_counter)),
            dice,
            machine,
            attachments: Vec::new(),
            open: BTreeMap::new(),
            history: History::new(),
            keys: Keys::default(),
            staged: Vec::new(),
            row_ids: BTreeMap::new(),
            cleaned_through: 0,
            seen_commits: 0,
            paused: None,
            log: vec![format!("the catalog counts its commits: {has_commit_counter}")],
            last_id: 0,
        }
    }

    pub fn note(&mut self, line: String) {
        let indent = if self.paused.is_some() { "        " } else { "" };
        self.log.push(format!("{indent}{line}"));
    }

    /// Adds an attachment, or replaces one. Open transactions keep the old one.
    pub fn attach(&mut self, index: usize) {
        let settings = Settings::draw(&mut self.dice);
        self.note(format!("attachment {index} in format {}: {settings:?}", self.format));
        let attachment = Rc::new(Attachment::new(&self.catalog, &self.machine, self.format, settings));
        if index == self.attachments.len() {
            self.attachments.push(attachment);
        } else {
            self.attachments[index] = attachment;
        }
        self.machine.count("attach");
    }

    fn horizon(&self, attachment: &Rc<Attachment>) -> Horizon {
        let now = self.machine.now();
        let mut horizon = Horizon {
            now,
            oldest_reader: now,
            oldest_foreign_file: now,
        };
        for open in self.open.values() {
            horizon.oldest_reader = horizon.oldest_reader.min(open.began_at);
            if !Rc::ptr_eq(&open.attachment, attachment) {
                horizon.oldest_foreign_file = horizon.oldest_foreign_file.min(open.oldest_file);
            }
        }
        for (_, files) in &self.staged {
            horizon.oldest_foreign_file = horizon.oldest_foreign_file.min(files.written_at);
        }
        horizon
    }

    /// For the user's open transaction.
    pub fn draw(&mut self, user: User) -> Draw<'_> {
        let open = &self.open[&user];
        Draw {
            horizon: self.horizon(&open.attachment),
            dice: &mut self.dice,
            history: &self.history,
            draft: &open.draft,
            mode: open.connection.mode,
            staged: &mut self.staged,
            last_id: &mut self.last_id,
        }
    }
}
