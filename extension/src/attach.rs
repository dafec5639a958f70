//! ATTACH: its target and options, and the catalog database that they lead to.

use std::sync::Arc;

use catalog_backends::{Target, redact};
use cxx::UniquePtr;
use lake::engine::{Client, Database, Evaluator, Random, Storage};
use lake::spec::paths::is_remote;
use lake::spec::{Column, ColumnId, Type};
use lake::state::parse_moment;
use lake::{AttachOptions, ErrorKind, Lake, Result, bail, error};

use crate::bridge::ffi::{self, Argument, AttachmentInfo, Engine, Pair};
use crate::bridge::{Outcome, from_engine, guard};
use crate::convert::pair;
use crate::host::MetadataDatabase;
use crate::session::Session;

const OPTIONS: &str = "DATA_PATH, OVERRIDE_DATA_PATH, METADATA_PATH, METADATA_SCHEMA, METADATA_CATALOG, METADATA_PARAMETERS, \
    META_<option>, ENCRYPTED, DATA_INLINING_ROW_LIMIT, WRITE_DELETION_VECTORS, SNAPSHOT_VERSION, SNAPSHOT_TIME, \
    CREATE_IF_NOT_EXISTS, AUTOMATIC_MIGRATION, BUSY_TIMEOUT and READ_ONLY";

#[derive(Clone)]
pub struct Attachment {
    lake: Arc<Lake>,
    /// The target without any password.
    path: String,
    /// It shows the catalog's tables instead of the lake's.
    is_window: bool,
    window: Window,
    duckdb: Option<Lent>,
}

/// A database of the host's that holds a catalog.
type Lent = Arc<UniquePtr<ffi::MetadataDatabase>>;

/// The database through which users see the catalog.
#[derive(Clone)]
struct Window {
    name: String,
    is_hidden: bool,
}

struct Request {
    target: String,
    window: Window,
    catalog: catalog_backends::Options,
    lake: AttachOptions,
}

impl Request {
    fn set(&mut self, engine: &Engine, option: &Argument) -> Result<()> {
        let name = option.name.to_ascii_lowercase();
        let text = || {
            option
                .values
                .first()
                .and_then(ffi::Text::owned)
                .ok_or_else(|| error!(InvalidInput, "Option {name} cannot be NULL"))
        };
        let cast = |ty| {
            engine
                .cast(&text()?, &Column::new(ColumnId(0), "", ty))
                .map_err(|error| error.context(format!("Option {name}")))
        };
        let flag = || Ok::<_, lake::Error>(cast(Type::Boolean)? == "true");
        let number = || {
            cast(Type::UInt64)?
                .parse::<u64>()
                .map_err(|_| error!(InvalidInput, "Option {name} needs a number"))
        };
        match name.as_str() {
            "data_path" => self.lake.data_path = Some(text()?).filter(|path| !path.is_empty()),
            "override_data_path" => self.lake.override_data_path = flag()?,
            "metadata_path" => self.target = text()?,
            "metadata_schema" => self.catalog.schema = Some(text()?).filter(|schema| !schema.is_empty()),
            "metadata_catalog" => {
                self.window = Window {
                    name: text()?,
                    is_hidden: false,
                }
            }
            "metadata_parameters" => option
                .keys
                .iter()
                .zip(&option.values)
                .for_each(|(key, value)| self.set_parameter(key, value.value.clone())),
            "encrypted" => self.lake.encrypted = Some(flag()?),
            "data_inlining_row_limit" => self.lake.inlining_limit = Some(number()?),
            "write_deletion_vectors" => self.lake.write_deletion_vectors = flag()?,
            "snapshot_version" | "snapshot_time" if self.lake.moment.is_some() => {
                bail!(
                    InvalidInput,
                    "Cannot specify both VERSION and TIMESTAMP: give SNAPSHOT_VERSION or SNAPSHOT_TIME"
                )
            }
            "snapshot_version" => self.lake.moment = Some(parse_moment(engine, "version", &text()?)?),
            "snapshot_time" => self.lake.moment = Some(parse_moment(engine, "timestamp", &text()?)?),
            "create_if_not_exists" => self.lake.create = flag()?,
            "automatic_migration" => self.lake.migrate = flag()?,
            // Writers queue for the lock, so there is no busy error to wait out.
            "busy_timeout" => _ = number()?,
            _ => match name.strip_prefix("meta_") {
                Some(parameter) => self.set_parameter(parameter, text()?),
                None => bail!(
                    NotSupported,
                    "Unsupported option {name} for DuckLake. It takes {OPTIONS}"
                ),
            },
        }
        Ok(())
    }

    fn set_parameter(&mut self, name: &str, value: String) {
        self.catalog
            .parameters
            .retain(|(old, _)| !old.eq_ignore_ascii_case(name));
        self.catalog.parameters.push((name.to_ascii_lowercase(), value));
    }

    fn parameter(&self, name: &str) -> Option<&str> {
        self.catalog
            .parameters
            .iter()
            .find(|(known, _)| known == name)
            .map(|(_, value)| value.as_str())
    }

    fn read(engine: &Engine, name: &str, target: &str, options: &[Argument], read_only: bool) -> Result<Self> {
        let vectors = lake::engine::Settings::of(engine).write_deletion_vectors();
        let mut request = Self {
            target: target.to_owned(),
            window: Window {
                name: format!("__ducklake_metadata_{name}"),
                is_hidden: true,
            },
            catalog: catalog_backends::Options::default(),
            lake: AttachOptions {
                create: true,
                write_deletion_vectors: vectors,
                ..AttachOptions::default()
            },
        };
        if target.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
            let secret = from_engine(engine.Secret("ducklake", target))?;
            let names_catalog = options
                .iter()
                .any(|option| option.name.eq_ignore_ascii_case("metadata_path"));
            match target {
                _ if !secret.is_empty() || names_catalog => {}
                "" => bail!(
                    InvalidInput,
                    "Default secret was not found - name the catalog after 'ducklake:', or create an unnamed secret of TYPE ducklake"
                ),
                _ => bail!(
                    InvalidInput,
                    "Secret \"{target}\" was not found - if this is a DuckDB file, write 'ducklake:duckdb:{target}'"
                ),
            }
            secret.iter().try_for_each(|option| request.set(engine, option))?;
        }
        options.iter().try_for_each(|option| request.set(engine, option))?;
        if request.window.name.eq_ignore_ascii_case(name) {
            bail!(
                InvalidInput,
                "METADATA_CATALOG cannot be \"{name}\", the name of the lake itself. Choose another"
            );
        }
        request.lake.read_only = read_only || request.lake.moment.is_some();
        request.lake.create &= !request.lake.read_only;
        request.catalog.read_only = request.lake.read_only;
        request.catalog.create = request.lake.create && request.lake.data_path.is_some();
        Ok(request)
    }

    /// Goes through the host's file system once, so that its access restrictions hold for the drivers too.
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
                return Err(lake::state::no_lake_here(&self.lake).context(format!("Cannot open \"{path}\"")));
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
        self.catalog.defaults = secret
            .into_iter()
            .filter_map(|option| Some((option.name, option.values.first()?.owned()?)))
            .collect();
        self.catalog.forbids_files =
            from_engine(engine.FileExists("/")).is_err_and(|error| error.kind == ErrorKind::Permission);
        catalog_backends::postgres::open(connection, &self.catalog, engine.interrupt())
    }

    fn attach_duckdb(&mut self, engine: &Engine, path: &str) -> Result<UniquePtr<ffi::MetadataDatabase>> {
        let in_memory = path.starts_with(":memory:");
        if in_memory && self.lake.data_path.is_none() {
            return Err(lake::state::no_lake_here(&self.lake));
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
        options.extend(self.lake.read_only.then(|| pair("read_only", "true")));
        // These tune SQLite, and tools pass them whatever the catalog.
        let applies = |name: &str| !matches!(name, "type" | "journal_mode" | "busy_timeout");
        options.extend(
            self.catalog
                .parameters
                .iter()
                .filter(|(name, _)| applies(name))
                .map(|(name, value)| pair(name, value)),
        );
        let attach = |options: &[Pair]| from_engine(engine.AttachMetadata(&self.window.name, &path, options));
        let attached = if self.lake.read_only {
            attach(&options)
        } else {
            with_least_storage(&options, attach)
        };
        attached.map_err(|error| match error.message.contains("Could not set lock") {
            true => error
                .context("A DuckDB catalog admits one process at a time. For more, use a SQLite or PostgreSQL catalog"),
            false => error.context(format!(
                "Cannot open \"{path}\" as a DuckDB catalog (a SQLite one needs 'ducklake:sqlite:')"
            )),
        })
    }

    fn open(&mut self, engine: &Engine) -> Result<(Arc<dyn Database>, Option<Lent>)> {
        Ok(match Target::parse(&self.target, self.parameter("type"))? {
            Target::Sqlite(path) => {
                let path = if path == ":memory:" {
                    path
                } else {
                    self.catalog_file(engine, &path, self.catalog.create)?
                };
                (catalog_backends::sqlite::open(&path, &self.catalog)?, None)
            }
            Target::Postgres(connection) => (self.open_postgres(engine, &connection)?, None),
            Target::DuckDb(path) => {
                let attached = Arc::new(self.attach_duckdb(engine, &path)?);
                if attached.Name().eq_ignore_ascii_case(&self.window.name) {
                    self.window.name.clear();
                }
                let lent = Box::new(MetadataDatabase(attached.clone()));
                let file = self.lake.catalog_file.as_deref().filter(|file| !is_remote(file));
                (
                    catalog_backends::duckdb::open(lent, self.catalog.schema.as_deref(), file),
                    Some(attached),
                )
            }
        })
    }
}

/// Inlined VARIANT values need this version of DuckDB's storage, and the official extension asks for it too. DuckDB
/// raises an older file to it, but refuses a newer one.
fn with_least_storage<T>(options: &[Pair], attach: impl Fn(&[Pair]) -> Result<T>) -> Result<T> {
    match attach(&[&[pair("storage_version", "v1.5.0")], options].concat()) {
        Err(error) if error.message.contains("cannot be lowered") => attach(options),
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
    (request.catalog.create, request.window.is_hidden) = (true, false);
    let failed = |error: lake::Error| error.context(format!("Cannot copy the catalog to \"{}\"", redact(target)));
    let new_file = match Target::parse(&request.target, request.parameter("type"))? {
        Target::Sqlite(path) | Target::DuckDb(path) if path.starts_with(":memory:") || is_remote(&path) => {
            return Err(failed(error!(
                InvalidInput,
                "it must be a local file, or a PostgreSQL database"
            )));
        }
        Target::Sqlite(path) | Target::DuckDb(path) => (!from_engine(engine.FileExists(&path))?).then_some(path),
        Target::Postgres(_) => None,
    };
    let (database, duckdb) = request.open(engine).map_err(failed)?;
    let outcome = work(&*database);
    drop(database);
    duckdb
        .into_iter()
        .try_for_each(|attached| from_engine(attached.Release(engine)))?;
    // A target that is found not to be empty has been made by another process meanwhile.
    if let Some(path) = new_file.filter(|_| outcome.as_ref().is_err_and(|error| error.kind != ErrorKind::Catalog)) {
        engine.remove_files(&["", ".wal", "-wal", "-shm"].map(|suffix| format!("{path}{suffix}")))?;
    }
    outcome.map_err(failed)
}

pub fn attach(
    engine: &Engine,
    name: &str,
    target: &str,
    options: &[Argument],
    read_only: bool,
    must_write: bool,
) -> Outcome<Box<Attachment>> {
    guard(|| {
        let mut request = Request::read(engine, name, target, options, read_only)?;
        if must_write && request.lake.moment.is_some() {
            bail!(
                InvalidInput,
                "SNAPSHOT_VERSION and SNAPSHOT_TIME can only be used in read-only mode. Leave READ_WRITE out"
            );
        }
        if let Some(path) = &mut request.lake.data_path {
            *path = if path.starts_with('~') {
                from_engine(engine.ExpandPath(path))?
            } else {
                std::mem::take(path)
            };
        }
        let (database, duckdb) = request.open(engine)?;
        let path = redact(&request.target);
        let lake = Lake::open(database, engine, request.lake)
            .map_err(|error| error.context(format!("Cannot attach the DuckLake at \"{path}\"")));
        let lake = lake.inspect_err(|_| duckdb.iter().for_each(|attached| drop(attached.Release(engine))))?;
        Ok(Box::new(Attachment {
            lake: Arc::new(lake),
            path,
            is_window: false,
            window: request.window,
            duckdb,
        }))
    })
}

impl Attachment {
    pub fn info(&self) -> Outcome<AttachmentInfo> {
        guard(|| {
            Ok(AttachmentInfo {
                default_schema: if self.is_window {
                    self.lake.database.schema()
                } else {
                    "main"
                }
                .to_owned(),
                path: self.path.clone(),
                data_path: self.lake.data_path.clone(),
                is_read_only: self.is_window || self.lake.attached_with.read_only,
                is_encrypted: self.lake.encrypted,
                is_window: self.is_window,
                window_name: if self.is_window {
                    String::new()
                } else {
                    self.window.name.clone()
                },
                window_is_hidden: self.window.is_hidden,
            })
        })
    }

    pub fn window(&self) -> Outcome<Box<Self>> {
        guard(|| {
            Ok(Box::new(Self {
                is_window: true,
                duckdb: None,
                ..self.clone()
            }))
        })
    }

    pub fn detach(&self, engine: &Engine) -> Outcome<()> {
        guard(|| {
            self.duckdb
                .iter()
                .try_for_each(|attached| from_engine(attached.Release(engine)))
        })
    }

    pub fn begin(&self, name: &str) -> Outcome<Box<Session>> {
        guard(|| Ok(Box::new(Session::new(self.lake.clone(), name, self.is_window))))
    }
}
