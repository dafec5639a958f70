//! Chooses among hosts, addresses and encryption until a connection is ready for use.
//!
//! `tokio-postgres` logs in. Its own search of hosts knows no password file, no standby and only three `sslmode`s.

use futures_util::FutureExt;
use lake::engine::{Interrupt, Step};
use lake::spec::Value;
use lake::{Error, ErrorKind, Result, bail, error};
use tokio_postgres::config::SslMode as TlsRequest;

use super::backend_key::BackendKey;
use super::config::{Config, Host, SessionKind};
use super::connection::Connection;
use super::encoding::Encoding;
use super::errors::{during_login, lacks_password};
use super::link::{Canceller, Link};
use super::passfile::password;
use super::reactor::Reactor;
use super::socket::{self, Address};
use super::tls::{Connector, Handshake, SslMode};
use super::transactions::{LakeSchema, claim_session};
use crate::wait::Wait;

/// An error of the kind `Disconnected` means that a later attempt may succeed.
pub fn connect(config: &Config, interrupt: Interrupt<'_>) -> Result<Connection> {
    let search = |kind| {
        Search {
            config,
            kind,
            interrupt,
        }
        .try_hosts()
    };
    match config.session_kind {
        SessionKind::PreferStandby => search(SessionKind::Standby).or_else(|error| match error.kind {
            ErrorKind::Interrupted => Err(error),
            _ => search(SessionKind::Any),
        }),
        kind => search(kind),
    }
}

struct Search<'a> {
    config: &'a Config,
    kind: SessionKind,
    interrupt: Interrupt<'a>,
}

struct Failure {
    error: Error,
    /// What `allow` and `prefer` try next, if anything.
    next: Option<TlsRequest>,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { error, next: None }
    }
}

impl Search<'_> {
    /// The error has a line for each host that was tried, and the kind and cause of the last.
    fn try_hosts(&self) -> Result<Connection> {
        let mut lines = Vec::new();
        let mut last = error!(Disconnected, "");
        for host in &self.config.hosts {
            match self.try_host(host) {
                Ok(connection) => return Ok(connection),
                Err(error) => last = error,
            }
            lines.push(format!("Cannot connect to PostgreSQL at {host}: {last}"));
            // As in libpq, a host that refuses the user ends the search.
            if last.kind != ErrorKind::Disconnected {
                break;
            }
        }
        last.message = lines.join("\n");
        Err(last)
    }

    fn try_host(&self, host: &Host) -> Result<Connection> {
        let look_up = |wait: &Wait<'_>| Reactor::new()?.run(wait, "the host's address", socket::addresses(host));
        let mut outcome = Err(error!(Disconnected, "the host has no address"));
        for address in self.within_timeout(look_up)? {
            let connection = self.within_timeout(|wait| self.try_address(host, &address, wait));
            outcome = connection.and_then(|connection| self.set_up(connection));
            if !matches!(&outcome, Err(error) if error.kind == ErrorKind::Disconnected) {
                break;
            }
        }
        outcome
    }

    /// A host that is too slow counts as one that is down.
    fn within_timeout<T>(&self, attempt: impl FnOnce(&Wait<'_>) -> Result<T>) -> Result<T> {
        let wait = Wait::new(self.config.connect_timeout, self.interrupt);
        attempt(&wait).map_err(|error| match error.kind {
            ErrorKind::Io if wait.elapsed() >= self.config.connect_timeout => error.with_kind(ErrorKind::Disconnected),
            _ => error,
        })
    }

    fn try_address(&self, host: &Host, address: &Address, wait: &Wait<'_>) -> Result<Connection> {
        let request = match (address, self.config.tls.mode) {
            (Address::Unix(_), _) | (_, SslMode::Disable | SslMode::Allow) => TlsRequest::Disable,
            (_, SslMode::Prefer) => TlsRequest::Prefer,
            _ => TlsRequest::Require,
        };
        let (first, next) = match self.log_in(host, address, request, wait) {
            Err(Failure {
                error,
                next: Some(next),
            }) if matches!(address, Address::Tcp(_)) => (error, next),
            outcome => return outcome.map_err(|failure| failure.error),
        };
        let second = match self.log_in(host, address, next, wait) {
            Ok(connection) => return Ok(connection),
            Err(failure) => failure.error,
        };
        // The user need not read the same text twice.
        if second.message == first.message {
            return Err(second);
        }
        let way = if next == TlsRequest::Disable { "without" } else { "with" };
        Err(second.context(format_args!("{first}; then {way} TLS")))
    }

    fn log_in(&self, host: &Host, address: &Address, tls: TlsRequest, wait: &Wait<'_>) -> Result<Connection, Failure> {
        let password = password(self.config, host);
        let mut login = self.config.login.clone();
        login.ssl_mode(tls);
        if let Ok(password) = &password {
            login.password(password);
        }
        let reactor = Reactor::new()?;
        let mut connector = Connector::new(&self.config.tls, host);
        let socket = reactor.run(wait, "the connection", socket::connect(address, &self.config.tcp))?;
        let outcome = reactor.run(
            wait,
            "the server's answer",
            login.connect_raw(socket, &mut connector).map(Ok),
        )?;
        let (client, transport) =
            outcome.map_err(|cause| self.login_failure(cause, connector.handshake, password.err()))?;
        let encoding = transport.parameter("server_encoding").unwrap_or("UTF8").to_owned();
        let canceller = Canceller {
            key: BackendKey::of(&client)?,
            address: address.clone(),
            tcp: self.config.tcp.clone(),
        };
        Ok(Connection::new(
            client,
            Link::new(transport.boxed(), canceller, reactor),
            encoding,
        ))
    }

    /// libpq goes on in plain text after any failed handshake. We would then do so wherever our TLS lacks something
    /// that OpenSSL has, so we go on only where libpq's handshake fails too.
    fn login_failure(&self, cause: tokio_postgres::Error, handshake: Handshake, no_password: Option<Error>) -> Failure {
        let lacks_password = lacks_password(&cause);
        let is_refused = cause.as_db_error().is_some() || lacks_password;
        let mut error = match no_password {
            Some(hint) if lacks_password => hint.caused_by(cause),
            _ => during_login(cause),
        };
        let next = match (self.config.tls.mode, handshake) {
            (SslMode::Allow, Handshake::NotBegun) if is_refused => Some(TlsRequest::Prefer),
            (SslMode::Prefer, Handshake::Done) if is_refused => Some(TlsRequest::Disable),
            (SslMode::Prefer, Handshake::UnknownIssuer) => Some(TlsRequest::Disable),
            (SslMode::Prefer, Handshake::Failed) => {
                error.message += ". To connect without encryption, add sslmode=disable";
                None
            }
            _ => None,
        };
        Failure { error, next }
    }

    /// It has no time limit of its own, since a busy pooler lends no session until one is free.
    fn set_up(&self, mut connection: Connection) -> Result<Connection> {
        self.check_kind(&mut connection)?;
        let claim = claim_session(connection.announced_process());
        if !self.ask(&mut connection, claim)?.is_empty() {
            connection.own_session();
        }
        Ok(connection)
    }

    fn ask(&self, connection: &mut Connection, query: Step) -> Result<Vec<Value>> {
        connection.column(&LakeSchema::new("", Encoding::Converted), query, self.interrupt)
    }

    fn check_kind(&self, connection: &mut Connection) -> Result<()> {
        // The transaction around a query is read-only, so its own setting would tell nothing.
        let is_read_only = "pg_is_in_recovery() OR current_setting('default_transaction_read_only')::boolean";
        let (test, wanted, otherwise) = match self.kind {
            SessionKind::Any | SessionKind::PreferStandby => return Ok(()),
            SessionKind::Primary => ("pg_is_in_recovery()", false, "the server is a standby"),
            SessionKind::Standby => ("pg_is_in_recovery()", true, "the server is not a standby"),
            SessionKind::ReadWrite => (is_read_only, false, "the session is read-only"),
            SessionKind::ReadOnly => (is_read_only, true, "the session is not read-only"),
        };
        if self.ask(connection, Step::Query(format!("SELECT {test}"), Vec::new()))? != [Value::Bool(wanted)] {
            bail!(Disconnected, "{otherwise}");
        }
        Ok(())
    }
}
