//! Chooses among hosts, addresses and encryption until a connection is ready for use.

use std::time::Duration;

use lake::database::Interrupt;
use lake::{Error, ErrorKind, Result, bail, error};
use postgres::config::TargetSessionAttrs;
use postgres::fallible_iterator::FallibleIterator;
use postgres_protocol::message::backend::Message;
use postgres_protocol::message::frontend;
use socket2::SockAddr;

use super::config::{Config, Host, SessionKind};
use super::errors::{broken, unencodable, unexpected_message};
use super::login::{log_in, receive};
use super::socket::{Socket, TcpSettings, addresses};
use super::tls::SslMode;
use super::wire::Wire;
use crate::wait::Wait;

pub const LOCK_WAIT: Duration = Duration::from_secs(600);
const CANCEL_CONNECT_WAIT: Duration = Duration::from_secs(2);

/// Fixes the forms of values and the durability of commits, whatever the server, the role or `options` have set.
/// Compiling a plan takes longer than any catalog query runs.
const SESSION_SETUP: &str = "SELECT pg_is_in_recovery(), current_setting('transaction_read_only')::boolean,
    set_config('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'on'), false);
    SET DateStyle = 'ISO, YMD'; SET IntervalStyle = postgres; SET TimeZone = UTC; SET extra_float_digits = 3;
    SET bytea_output = hex; SET standard_conforming_strings = on; SET jit = off;
    SET default_transaction_isolation = 'read committed'";

pub struct Server {
    config: Config,
    setup: String,
}

/// A connection that is logged in.
pub struct Link {
    pub wire: Wire,
    pub canceller: Canceller,
}

/// Stops a connection's running statement, by a request over a connection of its own.
pub struct Canceller {
    address: SockAddr,
    tcp: TcpSettings,
    process_and_key: (i32, i32),
}

impl Server {
    pub fn new(config: Config, read_only: bool) -> Self {
        let access = if read_only { "; SET default_transaction_read_only = on" } else { "" };
        Self { config, setup: format!("{SESSION_SETUP}; SET lock_timeout = {}{access}", LOCK_WAIT.as_millis()) }
    }

    /// An error of the kind `Disconnected` means that a later attempt may succeed.
    pub fn connect(&self, interrupt: Interrupt<'_>) -> Result<Link> {
        match self.config.session_kind {
            SessionKind::PreferStandby => self
                .connect_to_any_host(SessionKind::Standby, interrupt)
                .or_else(|_| self.connect_to_any_host(SessionKind::Access(TargetSessionAttrs::Any), interrupt)),
            kind => self.connect_to_any_host(kind, interrupt),
        }
    }

    fn connect_to_any_host(&self, kind: SessionKind, interrupt: Interrupt<'_>) -> Result<Link> {
        let mut failures = Vec::new();
        let mut last_kind = ErrorKind::Disconnected;
        for host in &self.config.hosts {
            match self.connect_to_host(host, kind, interrupt) {
                Ok(link) => return Ok(link),
                Err(error) => {
                    failures.push(format!("Cannot connect to PostgreSQL at {host}: {error}"));
                    last_kind = error.kind;
                }
            }
            // As in libpq, a host that refuses the user ends the search.
            if last_kind != ErrorKind::Disconnected {
                break;
            }
        }
        Err(Error::new(last_kind, failures.join("\n")))
    }

    fn connect_to_host(&self, host: &Host, kind: SessionKind, interrupt: Interrupt<'_>) -> Result<Link> {
        let mut outcome = Err(error!(Disconnected, "the host has no address"));
        for address in self.within_timeout(interrupt, |wait| addresses(host, wait))? {
            outcome = self.within_timeout(interrupt, |wait| self.connect_to_address(host, &address, kind, wait));
            if !matches!(&outcome, Err(error) if error.kind == ErrorKind::Disconnected) {
                break;
            }
        }
        outcome
    }

    /// A host that is too slow counts as one that is down.
    fn within_timeout<T>(&self, interrupt: Interrupt<'_>, attempt: impl FnOnce(&Wait<'_>) -> Result<T>) -> Result<T> {
        let wait = Wait::new(self.config.connect_timeout, interrupt);
        attempt(&wait).map_err(|error| match error.kind {
            ErrorKind::Io if wait.elapsed() >= self.config.connect_timeout => error!(Disconnected, "{error}"),
            _ => error,
        })
    }

    fn connect_to_address(&self, host: &Host, address: &SockAddr, kind: SessionKind, wait: &Wait<'_>) -> Result<Link> {
        let mode = if address.is_unix() { SslMode::Disable } else { self.config.tls.mode };
        let attempt = |asks_for_tls: bool, encrypted: &mut bool| {
            let mut wire = Wire::new(Socket::connect(address, &self.config.tcp, wait)?);
            *encrypted = asks_for_tls && request_tls(&mut wire, wait)?;
            if *encrypted {
                wire.start_tls(self.config.tls.client(host)?, wait)?;
            } else if mode >= SslMode::Require {
                bail!(Io, "the server does not support TLS, which sslmode requires");
            }
            log_in(&mut wire, &self.config, host, wait).map(|()| wire)
        };
        let mut encrypted = false;
        let mut wire = attempt(mode >= SslMode::Prefer, &mut encrypted).or_else(|first| {
            let has_other_way = match mode {
                SslMode::Allow => first.kind == ErrorKind::Permission,
                SslMode::Prefer => encrypted && first.kind != ErrorKind::Interrupted,
                _ => false,
            };
            if !has_other_way {
                return Err(first);
            }
            attempt(!encrypted, &mut false).map_err(|second| match second.message == first.message {
                true => second,
                false => {
                    second.context(format_args!("{first}; then {} TLS", if encrypted { "without" } else { "with" }))
                }
            })
        })?;
        let process_and_key = self.set_up(&mut wire, kind, wait)?;
        Ok(Link {
            wire,
            canceller: Canceller { address: address.clone(), tcp: self.config.tcp.clone(), process_and_key },
        })
    }

    /// Returns the process and key that a request to cancel must name.
    fn set_up(&self, wire: &mut Wire, kind: SessionKind, wait: &Wait<'_>) -> Result<(i32, i32)> {
        let mut process_and_key = (0, 0);
        let mut flags = Vec::new();
        let mut has_asked = false;
        loop {
            match receive(wire, wait)? {
                Message::BackendKeyData(data) => process_and_key = (data.process_id(), data.secret_key()),
                Message::DataRow(row) => {
                    let is_true = |cell: Option<_>| Ok(cell.and_then(|cell| row.buffer().get(cell)) == Some(&b"t"[..]));
                    flags = row.ranges().map(is_true).collect().map_err(broken)?;
                }
                Message::ReadyForQuery(_) if has_asked => break,
                Message::ReadyForQuery(_) => {
                    frontend::query(&self.setup, &mut wire.output).map_err(unencodable)?;
                    has_asked = true;
                }
                _ => {}
            }
        }
        let [is_standby, is_read_only, ..] = flags[..] else { return Err(unexpected_message()) };
        match kind {
            SessionKind::Primary if is_standby => bail!(Disconnected, "the server is a standby"),
            SessionKind::Standby if !is_standby => bail!(Disconnected, "the server is not a standby"),
            SessionKind::Access(TargetSessionAttrs::ReadWrite) if is_read_only => {
                bail!(Disconnected, "the session is read-only")
            }
            SessionKind::Access(TargetSessionAttrs::ReadOnly) if !is_read_only => {
                bail!(Disconnected, "the session is not read-only")
            }
            _ => Ok(process_and_key),
        }
    }
}

impl Canceller {
    pub fn cancel(&self) -> Result<()> {
        let wait = Wait::new(CANCEL_CONNECT_WAIT, &|| false);
        let mut wire = Wire::new(Socket::connect(&self.address, &self.tcp, &wait)?);
        frontend::cancel_request(self.process_and_key.0, self.process_and_key.1, &mut wire.output);
        wire.send()
    }
}

fn request_tls(wire: &mut Wire, wait: &Wait<'_>) -> Result<bool> {
    frontend::ssl_request(&mut wire.output);
    match wire.receive_byte(wait)? {
        b'S' => Ok(true),
        b'N' => Ok(false),
        b'E' => bail!(Disconnected, "the server cannot take a connection now"),
        _ => bail!(Io, "the server does not speak PostgreSQL's protocol"),
    }
}
