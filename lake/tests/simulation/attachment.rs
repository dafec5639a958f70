//! One ATTACH of the lake, with its own caches and settings.

use std::sync::Arc;

use lake::spec::FormatVersion;
use lake::{AttachOptions, Lake};

use crate::catalog::Catalog;
use crate::connection::{Connection, Mode};
use crate::dice::Dice;
use crate::engine::{Machine, MemoryEngine};

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub inlining_limit: u64,
    pub deletion_vectors: bool,
    pub cache_size: &'static str,
    pub file_size: &'static str,
    /// It counts only for the attachment that creates the lake.
    pub encrypts: bool,
}

impl Settings {
    pub fn draw(dice: &mut Dice) -> Self {
        Self {
            inlining_limit: dice.choose(&[0, 0, 2, 4, 10]),
            deletion_vectors: dice.one_in(3),
            // The middle one holds one small table at a time.
            cache_size: dice.choose(&["1B", "4KB", "1GB", "1GB"]),
            file_size: dice.choose(&["60B", "150B", "1GB", "1GB"]),
            encrypts: dice.one_in(8),
        }
    }
}

pub struct Attachment {
    lake: Arc<Lake>,
    machine: Arc<Machine>,
    settings: Settings,
}

impl Attachment {
    /// Creates the lake if the catalog is empty, and migrates it if its format is older.
    pub fn new(catalog: &Arc<Catalog>, machine: &Arc<Machine>, format: FormatVersion, settings: Settings) -> Self {
        let is_new = catalog.commits() == 0;
        let options = AttachOptions {
            data_path: Some("/lake/".to_owned()),
            inlining_limit: Some(settings.inlining_limit),
            write_deletion_vectors: settings.deletion_vectors,
            encrypted: is_new.then_some(settings.encrypts),
            create: true,
            version: Some(format),
            migrate: true,
            ..AttachOptions::default()
        };
        let engine = MemoryEngine::new(machine.clone(), Vec::new());
        Self {
            lake: Arc::new(Lake::open(catalog.clone(), &engine, options).unwrap()),
            machine: machine.clone(),
            settings,
        }
    }

    pub fn connect(&self, mode: Mode, is_serializable: bool) -> Connection {
        let isolation = if is_serializable { "serializable" } else { "snapshot" };
        let settings = vec![
            ("ducklake_metadata_cache_size", self.settings.cache_size),
            ("ducklake_target_file_size", self.settings.file_size),
            ("ducklake_isolation", isolation),
        ];
        let engine = MemoryEngine::new(self.machine.clone(), settings);
        Connection::new(self.lake.clone(), engine, mode)
    }
}
