//! Opens the database that holds a catalog.

use std::sync::Arc;

use catalog_backends::{Target, redact};
use cxx::UniquePtr;
use lake::engine::{Client, Database, Random, Storage};
use lake::spec::paths::is_remote;
use lake::state::no_lake_here;
use lake::{Error, ErrorKind, Result, bail, error};

use super::attach_options::Request;
use crate::bridge::ffi::{self, Engine, Pair, Text};
use crate::bridge::{EngineError, from_engine};
use crate::engine::MetadataDatabase;
use crate::values::pair;

/// An attached DuckDB database that holds a catalog.
pub type DuckDbCatalog = Arc<UniquePtr<ffi::MetadataDatabase>>;

/// The database that holds a catalog.
pub struct Opened {
    pub database: Arc<dyn Database>,
    /// It stays attached until it is given to [`release`].
    pub duckdb: Option<DuckDbCatalog>,
}

/// Detaches a DuckDB catalog, unless another lake still uses it.
pub fn release(engine: &Engine, duckdb: Option<&DuckDbCatalog>) -> Result<()> {
    match duckdb {
        Some(attached) => from_engine(attached.Release(engine)),
        None => Ok(()),
    }
}

impl Request {
    /// Goes through DuckDB's file system once, so that its access restrictions hold for the drivers too.
    fn catalog_file(&mut self, engine: &Engine, path: &str, can_create: bool) -> Result<String> {
        let path = if is_remote(path) {
            path.to_owned()
        } else {
            from_engine(engine.CanonicalPath(path))?
        };
        if !is_remote(&path) && !from_engine(engine.FileExists(&path))? {
            if path.contains('=') && redact(&path) != path {
                bail!(
                    InvalidInput,
                    "The catalog's name looks like a connection string. For PostgreSQL, write 'ducklake:postgres:' in front of it"
                );
            }
            if !can_create {
                return Err(no_lake_here(&self.lake).context(format!("Cannot open \"{path}\"")));
            }
        }
        self.lake.catalog_file = Some(path.clone());
        Ok(path)
    }

    fn open_postgres(&mut self, engine: &Engine, connection: &str) -> Result<Arc<dyn Database>> {
        from_engine(engine.RequireExternalAccess())?;
        let name = self.parameter("secret").unwrap_or_default();
        let secret = from_engine(engine.Secret("postgres", name))?;
        if secret.is_empty() && !name.is_empty() {
            bail!(
                InvalidInput,
                "Secret \"{name}\" of type postgres was not found. Create it, or leave META_SECRET out"
            );
        }
        for option in secret {
            if let Some(value) = option.values.first().and_then(Text::owned) {
                self.catalog.defaults.push((option.name, value));
            }
        }
        self.catalog.forbids_files =
            from_engine(engine.FileExists("/")).is_err_and(|error| error.kind == ErrorKind::Permission);
        catalog_backends::postgres::open(connection, &self.catalog, engine.interrupt())
    }

    fn attach_duckdb(&mut self, engine: &Engine, path: &str) -> Result<UniquePtr<ffi::MetadataDatabase>> {
        let in_memory = path.starts_with(":memory:");
        if in_memory && self.lake.data_path.is_none() {
            return Err(no_lake_here(&self.lake));
        }
        let path = if in_memory {
            path.to_owned()
        } else {
            self.catalog_file(engine, path, self.lake.create)?
        };
        self.lake.default_data_path = Some(format!("{path}.files/"));
        let mut options = vec![
            pair("type", "duckdb"),
            pair("hidden", self.window.is_hidden.to_string()),
        ];
        self.lake.read_only |= is_remote(&path);
        if self.lake.read_only {
            options.push(pair("read_only", "true"));
        }
        for (name, value) in &self.catalog.parameters {
            // These tune SQLite, and tools pass them whatever the catalog.
            if !matches!(name.as_str(), "type" | "journal_mode" | "busy_timeout") {
                options.push(pair(name, value));
            }
        }
        let attach = |options: &[Pair]| {
            engine
                .AttachMetadata(&self.window.name, &path, options)
                .map_err(EngineError::from)
        };
        let attached = if self.lake.read_only {
            attach(&options)
        } else {
            with_least_storage(&options, attach)
        };
        attached.map_err(|failure| {
            // That is how `fcntl` reports the lock of another process.
            if failure.errno == Some(libc::EAGAIN) {
                let advice =
                    "A DuckDB catalog admits one process at a time. For more, use a SQLite or PostgreSQL catalog";
                return failure.error.context(advice);
            }
            let action = format!("Cannot open \"{path}\" as a DuckDB catalog (a SQLite one needs 'ducklake:sqlite:')");
            failure.error.context(action)
        })
    }

    fn open_duckdb(&mut self, engine: &Engine, path: &str) -> Result<Opened> {
        let attached = Arc::new(self.attach_duckdb(engine, path)?);
        if attached.Name().eq_ignore_ascii_case(&self.window.name) {
            self.window.name.clear();
        }
        let driver = Box::new(MetadataDatabase(attached.clone()));
        let file = self.lake.catalog_file.as_deref().filter(|file| !is_remote(file));
        Ok(Opened {
            database: catalog_backends::duckdb::open(driver, self.catalog.schema.as_deref(), file),
            duckdb: Some(attached),
        })
    }

    /// Opens the catalog's database, and completes the request with what that shows, such as the path of its file.
    pub fn open(&mut self, engine: &Engine) -> Result<Opened> {
        let database = match Target::parse(&self.target, self.parameter("type"))? {
            Target::Sqlite(mut path) => {
                if path != ":memory:" {
                    path = self.catalog_file(engine, &path, self.catalog.create)?;
                }
                catalog_backends::sqlite::open(&path, &self.catalog)?
            }
            Target::Postgres(connection) => self.open_postgres(engine, &connection)?,
            Target::DuckDb(path) => return self.open_duckdb(engine, &path),
        };
        Ok(Opened { database, duckdb: None })
    }
}

/// Inlined VARIANT values need this version of DuckDB's storage, and the official extension asks for it too. DuckDB
/// raises an older file to it, but takes it as invalid input for a newer one. Other invalid input fails again.
fn with_least_storage<T>(
    options: &[Pair],
    attach: impl Fn(&[Pair]) -> Result<T, EngineError>,
) -> Result<T, EngineError> {
    match attach(&[&[pair("storage_version", "v1.5.0")], options].concat()) {
        Err(failure) if failure.error.kind == ErrorKind::InvalidInput => attach(options),
        attached => attached,
    }
}

/// Opens a catalog database for some work, without a lake in it. If that fails, a file that was created for it goes again.
pub fn with_new_catalog<T>(
    engine: &Engine,
    target: &str,
    schema: Option<&str>,
    work: impl FnOnce(&dyn Database) -> Result<T>,
) -> Result<T> {
    let target = target.strip_prefix("ducklake:").unwrap_or(target);
    let name = format!("copy_{}", engine.new_uuid());
    let mut request = Request::read(engine, &name, target, &[], false)?;
    request.catalog.schema = schema.map(str::to_owned).or(request.catalog.schema);
    request.catalog.create = true;
    request.window.is_hidden = false;
    let failed = |error: Error| error.context(format!("Cannot copy the catalog to \"{}\"", redact(target)));

    let mut new_file = None;
    if let Target::Sqlite(path) | Target::DuckDb(path) = Target::parse(&request.target, request.parameter("type"))? {
        if path.starts_with(":memory:") || is_remote(&path) {
            let error = error!(InvalidInput, "it must be a local file, or a PostgreSQL database");
            return Err(failed(error));
        }
        if !from_engine(engine.FileExists(&path))? {
            new_file = Some(path);
        }
    }
    let Opened { database, duckdb } = request.open(engine).map_err(failed)?;
    let outcome = work(&*database);
    drop(database);
    release(engine, duckdb.as_ref())?;
    drop(duckdb);
    // A target that is found not to be empty has been made by another process meanwhile.
    if let Err(error) = &outcome
        && error.kind != ErrorKind::Catalog
        && let Some(path) = new_file
    {
        engine.remove_files(&["", ".wal", "-wal", "-shm"].map(|suffix| format!("{path}{suffix}")))?;
    }
    outcome.map_err(failed)
}
