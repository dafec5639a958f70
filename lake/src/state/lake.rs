//! An attached lake: what all of its transactions share.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::format::{Opening, choose_opening};
use super::home;
use super::home::Home;
use super::{Agenda, AttachOptions, Counters, KeyCache, no_lake_here};
use super::{CommitMemo, Directories, Newest, PendingFiles};
use crate::catalog;
use crate::catalog::migration;
use crate::catalog::old_partial_files::OldPartialFiles;
use crate::catalog::{Connection, bootstrap};
use crate::engine::Settings;
use crate::engine::{Database, Engine, Interrupt};
use crate::spec::options::Options;
use crate::spec::paths::as_directory;
use crate::spec::{FormatVersion, Snapshot};
use crate::state::moment::resolve_moment;
use crate::{ErrorKind, Result, bail, error};

/// An attached lake. Any number of threads may run transactions on it.
pub struct Lake {
    /// The database that holds its catalog.
    pub database: Arc<dyn Database>,
    /// What [`Lake::open`] was given.
    pub attached_with: AttachOptions,
    /// The directory of the files: absolute, with a final slash.
    pub data_path: String,
    /// How the attachment came to `data_path`.
    pub home: Home,
    /// Whether new files are encrypted.
    pub encrypted: bool,
    /// The format that it had when it was attached. If another program migrates it, every statement fails.
    pub version: FormatVersion,
    /// What automatic maintenance is to look at.
    pub agenda: Agenda,
    /// The snapshot that it was attached at, if any.
    pub(crate) fixed_snapshot: Option<Snapshot>,
    pub(crate) old_partial_files: OldPartialFiles,
    pub(crate) memo: Mutex<CommitMemo>,
    pub(crate) key_cache: KeyCache,
    pub(crate) counters: Counters,
    pub(crate) has_indexes: AtomicBool,
    /// The files of each open transaction.
    pending: Mutex<Vec<Weak<PendingFiles>>>,
    directories: Arc<Directories>,
    pub(crate) newest: Newest,
}

/// A lake, and the engine connection that is using it.
#[derive(Clone, Copy)]
pub struct Access<'a> {
    pub(crate) lake: &'a Lake,
    pub(crate) engine: &'a dyn Engine,
}

impl<'a> Access<'a> {
    /// Borrows a connection to the catalog, whose waits the user can interrupt.
    pub fn connect(self) -> Result<Connection<'a>> {
        self.connect_with(self.engine.interrupt())
    }

    /// For work that the user may not interrupt at every point.
    pub(crate) fn connect_with(self, interrupt: Interrupt<'a>) -> Result<Connection<'a>> {
        let mut connection = Connection::open(&*self.lake.database, interrupt)?;
        connection.version = self.lake.version;
        connection.base = self.lake.home.base.as_ref();
        Ok(connection)
    }

    pub(crate) fn check_interrupt(self) -> Result<()> {
        if self.engine.interrupted() {
            Err(error!(Interrupted, "Interrupted"))
        } else {
            Ok(())
        }
    }

    pub(crate) fn cache_limit(self) -> Result<usize> {
        Settings::of(self.engine).metadata_cache_size()
    }
}

/// The version of a lake, after a migration if ATTACH asks for one.
fn usable_version(
    database: &dyn Database,
    engine: &dyn Engine,
    options: &Options,
    attach: &AttachOptions,
) -> Result<FormatVersion> {
    let default = Settings::of(engine).default_version()?;
    let target = match choose_opening(options.global("version").unwrap_or("(none)"), attach, default)? {
        Opening::AsItIs(version) => return Ok(version),
        Opening::MigrateTo(target) => target,
    };
    // A migration cannot be undone, and another DATA_PATH suggests another lake. Other errors may be of the old layout.
    match Home::find(database, engine, attach, options) {
        Err(mismatch) if mismatch.kind == ErrorKind::InvalidInput => Err(mismatch),
        _ => migration::migrate(database, engine.interrupt(), target),
    }
}

impl Lake {
    /// Call it when the lake is detached. It leaves a smaller gap in the values of sequences, and may fail without harm.
    pub fn return_unused_values(&self, engine: &dyn Engine) -> Result<()> {
        self.counters.return_unused(Access { lake: self, engine })
    }

    /// Opens the lake in a catalog database, creating or migrating it if the options allow.
    pub fn open(database: Arc<dyn Database>, engine: &dyn Engine, attach: AttachOptions) -> Result<Self> {
        let interrupt = engine.interrupt();
        let connect = || Connection::open(&*database, interrupt);
        let is_new = !bootstrap::has_lake(&mut connect()?)?;
        if is_new {
            create(&mut connect()?, engine, &attach)?;
        }
        let options = catalog::options::load(&mut connect()?)?;
        let encrypted = is_encrypted(&options, &attach)?;
        let version = usable_version(&*database, engine, &options, &attach)?;
        let home = Home::find(&*database, engine, &attach, &options)?;
        let data_path = home.directory.clone();
        let fixed_snapshot = attach
            .moment
            .as_ref()
            .map(|moment| resolve_moment(moment, &mut connect()?, false))
            .transpose()?;
        Ok(Self {
            database,
            attached_with: attach,
            directories: Arc::new(Directories::new(&data_path)),
            data_path,
            home,
            encrypted,
            version,
            agenda: Agenda::default(),
            fixed_snapshot,
            old_partial_files: OldPartialFiles::default(),
            memo: Mutex::default(),
            key_cache: KeyCache::default(),
            counters: Counters::default(),
            has_indexes: is_new.into(),
            pending: Mutex::default(),
            newest: Newest::default(),
        })
    }

    pub(crate) fn track_pending(&self) -> Arc<PendingFiles> {
        let files = Arc::new(PendingFiles::new(self.directories.clone()));
        let mut pending = self.pending.lock();
        pending.retain(|files| files.strong_count() > 0);
        pending.push(Arc::downgrade(&files));
        files
    }

    /// The files that open transactions of this attachment have written.
    pub(crate) fn pending_paths(&self) -> Vec<String> {
        let open: Vec<_> = self.pending.lock().iter().filter_map(Weak::upgrade).collect();
        open.iter().flat_map(|files| files.paths()).collect()
    }
}

fn create(connection: &mut Connection<'_>, engine: &dyn Engine, attach: &AttachOptions) -> Result<()> {
    let given_path = attach.data_path.as_deref().map(as_directory);
    let data_path = match given_path.or_else(|| attach.default_data_path.clone()) {
        Some(path) if attach.create && !attach.read_only => path,
        _ => return Err(no_lake_here(attach)),
    };
    let asked = attach.version.or(Settings::of(engine).default_version()?);
    connection.version = asked.unwrap_or(FormatVersion::DEFAULT);
    let lake_id = engine.new_uuid().to_string();
    // A SQLite catalog has no file, and so no identity, until its first write lock.
    connection.lock()?;
    let new_lake = bootstrap::NewLake {
        home: home::new_row(connection, lake_id, &data_path, attach.catalog_file.as_deref())?,
        encrypted: attach.encrypted == Some(true),
        created_at: engine.now(),
        main_schema_uuid: engine.new_uuid().to_string(),
    };
    bootstrap::create(connection, &new_lake)
}

/// Fails if the ATTACH says otherwise.
fn is_encrypted(options: &Options, attach: &AttachOptions) -> Result<bool> {
    let encrypted = options.global("encrypted") == Some("true");
    match attach.encrypted {
        Some(true) if !encrypted => bail!(
            InvalidInput,
            "Failed to set encryption - the lake is not encrypted, and that is fixed at its creation"
        ),
        Some(false) if encrypted => bail!(
            InvalidInput,
            "Failed to set encryption - the lake is encrypted, and that is fixed at its creation"
        ),
        _ => Ok(encrypted),
    }
}
