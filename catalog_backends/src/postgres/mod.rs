//! A catalog in a PostgreSQL schema.
//!
//! `tokio-postgres` speaks the protocol and logs in, and `tokio-postgres-rustls` encrypts. This module adds libpq's
//! keywords, variables and files, its rules for hosts and certificates, the curve P-521, and waits that Ctrl-C ends.
//! Each connection has a runtime that runs only on the caller's thread, during a call. Results come in binary, so no
//! date or float style matters.
//!
//! A batch is sent as a pipeline, which goes on after an error except within a transaction. So no write is sent until
//! its `BEGIN` is answered, and nothing follows a `COMMIT`. A commit loses no time by that, since it reads first. The
//! crate syncs after each statement, and joining a commit's inserts into one statement wins too little of that back.
//!
//! A request whose reply is lost is sent again only if it began outside a transaction, commits no write and has
//! returned no row.

mod backend_key;
mod config;
mod connect;
mod connection;
mod conninfo;
mod decode;
mod encode;
mod encoding;
mod errors;
mod exchange;
mod keywords;
mod link;
mod p521;
mod passfile;
mod pipeline;
mod reactor;
mod socket;
mod statements;
mod tls;
mod transactions;
mod uri;
mod verify;

use std::sync::Arc;
use std::thread::sleep;
use std::time::Duration;

use lake::engine::{Database, Dialect, Interrupt, RowSink, Step};
use lake::{Error, ErrorKind, Result, bail};

use self::config::Config;
use self::connect::connect;
use self::connection::Connection;
pub(crate) use self::conninfo::password_spans;
use self::encoding::Encoding;
pub use self::errors::ServerError;
use self::keywords::Keywords;
use self::transactions::LakeSchema;
pub(crate) use self::uri::is_uri;
use crate::options::{Options, unknown_parameter};
use crate::pooled::{Connection as _, Driver, Pooled};
use crate::steps::{Start, may_commit_writes};
use crate::wait::{POLL_INTERVAL, Wait, interrupted};

const LOCK_WAIT: Duration = Duration::from_secs(600);
/// How long a server that has answered before may stay away.
const RECONNECT_WAIT: Duration = Duration::from_secs(30);
const LONGEST_RECONNECT_PAUSE: Duration = Duration::from_secs(1);
const ATTEMPTS_PER_BATCH: usize = 3;
/// The server cuts longer names short without an error.
const LONGEST_NAME: usize = 63;

/// Connects with a libpq connection string or URI. The schema need not exist yet.
///
/// Each host is tried once. It fails with `InvalidInput` or `NotSupported` for a string or option that cannot be used,
/// with `Permission` for a refused login, and with `Io` if no server answers. No error holds a password.
pub fn open(connection: &str, options: &Options, interrupt: Interrupt<'_>) -> Result<Arc<dyn Database>> {
    let schema = schema(options)?;
    if options.forbids_files {
        refuse_local_files(connection, options)?;
    }
    let config = Config::resolve(connection, &options.defaults, &|name| std::env::var(name).ok())?;
    let (first, encoding) = connect_first(&config, schema, interrupt).map_err(|error| match error.kind {
        ErrorKind::Disconnected => error.with_kind(ErrorKind::Io),
        _ => error,
    })?;
    let lake = LakeSchema::new(schema, encoding);
    let prefix = lake.prefix.clone();
    Ok(Pooled::open(
        Postgres { config, lake },
        first,
        schema,
        prefix,
        options.read_only,
    ))
}

/// The environment is not the SQL user's to set, so its files are allowed.
fn refuse_local_files(connection: &str, options: &Options) -> Result<()> {
    let given = Keywords::gather(connection, &options.defaults, &|_| None)?;
    for keyword in ["passfile", "sslrootcert", "sslcrl", "sslcert", "sslkey"] {
        if given.get(keyword).is_some_and(|path| path != "system") {
            bail!(
                Permission,
                "{keyword} names a local file, and disabled_filesystems forbids those. Leave it out"
            );
        }
    }
    Ok(())
}

fn connect_first(config: &Config, schema: &str, interrupt: Interrupt<'_>) -> Result<(Connection, Encoding)> {
    let mut connection = connect(config, interrupt)?;
    if config.converts_text {
        return Ok((connection, Encoding::Converted));
    }
    let converting = LakeSchema::new(schema, Encoding::Converted);
    let database = connection.database_encoding.clone();
    let encoding = Encoding::detect(&database, schema, |query| {
        connection.column(&converting, query, interrupt)
    })?;
    connection.reset();
    Ok((connection, encoding))
}

fn schema(options: &Options) -> Result<&str> {
    let mut schema = options.schema.as_deref();
    for (name, value) in options.driver_parameters() {
        if name != "schema" {
            return Err(unknown_parameter(name, "PostgreSQL", "schema and secret"));
        }
        if schema.is_some_and(|schema| schema != value) {
            bail!(InvalidInput, "META_SCHEMA '{value}' contradicts METADATA_SCHEMA");
        }
        schema = Some(value);
    }
    let schema = schema.unwrap_or("public");
    if schema.is_empty() || schema.len() > LONGEST_NAME || schema.contains('\0') {
        bail!(
            InvalidInput,
            "The name of a PostgreSQL schema must have 1 to {LONGEST_NAME} bytes, none of them NUL"
        );
    }
    Ok(schema)
}

struct Postgres {
    config: Config,
    lake: LakeSchema,
}

impl Driver for Postgres {
    type Connection = Connection;

    const DIALECT: Dialect = Dialect::Postgres;
    /// One waits at the server while another holds the lock, so that passing it on costs no round trip.
    const WRITERS: usize = 2;

    fn lock_wait(&self) -> Duration {
        LOCK_WAIT
    }

    fn connect(&self, interrupt: Interrupt<'_>) -> Result<Connection> {
        let wait = Wait::new(RECONNECT_WAIT, interrupt);
        loop {
            match connect(&self.config, interrupt) {
                Err(error) if error.kind == ErrorKind::Disconnected && wait.elapsed() < RECONNECT_WAIT => {}
                outcome => return outcome,
            }
            let next_attempt = wait.elapsed() + (wait.elapsed() / 4).min(LONGEST_RECONNECT_PAUSE);
            while wait.elapsed() < next_attempt {
                if interrupt() {
                    return Err(interrupted());
                }
                sleep(POLL_INTERVAL);
            }
        }
    }

    fn run(
        &self,
        connection: &mut Connection,
        steps: &[Step],
        rows: RowSink<'_>,
        interrupt: Interrupt<'_>,
    ) -> Result<()> {
        let starts_afresh = !connection.in_transaction();
        let mut attempts = 0;
        loop {
            if starts_afresh && !connection.is_alive() {
                *connection = self.connect(interrupt)?;
            }
            let mut delivered = false;
            let mut sink = |step: usize, row: &mut [_]| {
                delivered = true;
                rows(step, row)
            };
            let Err(error) = connection.run(&self.lake, steps, &mut sink, interrupt) else {
                return Ok(());
            };
            attempts += 1;
            let may_repeat = starts_afresh && !delivered && repeat_may_mend(connection, steps, &error);
            if !may_repeat || attempts == ATTEMPTS_PER_BATCH {
                return Err(error);
            }
            connection.reset();
        }
    }
}

/// A lost connection and a stale prepared statement pass, but a batch must not run again once it may have committed.
fn repeat_may_mend(connection: &Connection, steps: &[Step], error: &Error) -> bool {
    let may_have_run = match (error.kind, connection.stale_step) {
        (ErrorKind::Disconnected, _) => steps,
        (_, Some(stale)) => &steps[..stale],
        (_, None) => return false,
    };
    !may_commit_writes(may_have_run, Start::OutsideTransaction)
}
