//! What libpq's keywords mean, with their defaults filled in.

use std::fmt;
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use lake::{Result, bail, error};
use tokio_postgres::config::ChannelBinding;

use super::keywords::{Environment, Keywords};
use super::socket::TcpSettings;
use super::tls::TlsSettings;

const DEFAULT_PORT: u16 = 5432;
const DEFAULT_CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// libpq has one compiled in: the first in most Linux distributions, the second in PostgreSQL's own builds.
pub const SOCKET_DIRECTORIES: [&str; 2] = ["/var/run/postgresql", "/tmp"];
const CHANNEL_BINDINGS: [(&str, ChannelBinding); 3] = [
    ("disable", ChannelBinding::Disable),
    ("prefer", ChannelBinding::Prefer),
    ("require", ChannelBinding::Require),
];
const SESSION_KINDS: [(&str, SessionKind); 6] = [
    ("any", SessionKind::Any),
    ("read-write", SessionKind::ReadWrite),
    ("read-only", SessionKind::ReadOnly),
    ("primary", SessionKind::Primary),
    ("standby", SessionKind::Standby),
    ("prefer-standby", SessionKind::PreferStandby),
];

/// It has no `Debug`, because it may hold a password.
pub struct Config {
    pub hosts: Vec<Host>,
    pub user: String,
    pub dbname: String,
    pub password: Option<String>,
    pub passfile: Option<PathBuf>,
    /// All that is the same for every host.
    pub login: tokio_postgres::Config,
    /// Whether `client_encoding` asks the server to convert text, whatever the lake holds.
    pub converts_text: bool,
    pub connect_timeout: Duration,
    pub session_kind: SessionKind,
    pub tcp: TcpSettings,
    pub tls: TlsSettings,
}

/// One of the servers that a connection string lists.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Host {
    /// A host name, an IP address, or the directory of a socket.
    pub name: String,
    /// Where to connect instead of looking up the name.
    pub address: Option<IpAddr>,
    pub port: u16,
}

/// `target_session_attrs`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SessionKind {
    Any,
    ReadWrite,
    ReadOnly,
    Primary,
    Standby,
    PreferStandby,
}

impl Config {
    pub fn resolve(text: &str, defaults: &[(String, String)], environment: Environment<'_>) -> Result<Self> {
        let keywords = Keywords::gather(text, defaults, environment)?;
        let owned = |keyword| keywords.get(keyword).map(str::to_owned);
        let user = owned("user").map_or_else(whoami::username, Ok);
        let user = user.map_err(|_| error!(InvalidInput, "Name the PostgreSQL user: this account has no name"))?;
        let application_name = owned("application_name").or_else(|| owned("fallback_application_name"));
        let dbname = owned("dbname").unwrap_or_else(|| user.clone());
        let mut login = tokio_postgres::Config::new();
        login
            .user(&user)
            .dbname(&dbname)
            .application_name(application_name.as_deref().unwrap_or("ducklake"));
        login.channel_binding(
            keywords
                .choice("channel_binding", &CHANNEL_BINDINGS)?
                .unwrap_or(ChannelBinding::Prefer),
        );
        if let Some(options) = keywords.get("options") {
            login.options(options);
        }
        let is_utf8 = |name: &str| {
            ["utf8", "utf-8", "unicode"]
                .iter()
                .any(|known| name.eq_ignore_ascii_case(known))
        };
        Ok(Self {
            hosts: hosts(&keywords)?,
            dbname,
            user,
            password: owned("password"),
            passfile: keywords.file("passfile", ".pgpass"),
            login,
            converts_text: keywords.get("client_encoding").is_some_and(is_utf8),
            connect_timeout: match keywords.number::<i64>("connect_timeout")? {
                None => DEFAULT_CONNECT_TIMEOUT,
                Some(..=0) => Duration::MAX,
                Some(seconds) => Duration::from_secs(seconds.unsigned_abs()),
            },
            session_kind: keywords
                .choice("target_session_attrs", &SESSION_KINDS)?
                .unwrap_or(SessionKind::Any),
            tcp: TcpSettings::new(&keywords)?,
            tls: TlsSettings::new(&keywords)?,
        })
    }
}

impl Host {
    /// A leading `@` names a socket in Linux's abstract namespace.
    pub fn socket_path(&self) -> Option<PathBuf> {
        let is_local = self.address.is_none() && self.name.starts_with(['/', '@']);
        is_local.then(|| socket_path(&self.name, self.port))
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.socket_path() {
            Some(path) => write!(f, "socket \"{}\"", path.display()),
            None => write!(f, "\"{}\", port {}", self.name, self.port),
        }
    }
}

fn socket_path(directory: &str, port: u16) -> PathBuf {
    Path::new(directory).join(format!(".s.PGSQL.{port}"))
}

fn hosts(keywords: &Keywords) -> Result<Vec<Host>> {
    let names = keywords.list("host");
    let addresses = keywords.list("hostaddr");
    let ports = keywords.list("port");
    let count = names.len().max(addresses.len()).max(1);
    if !names.is_empty() && !addresses.is_empty() && names.len() != addresses.len() {
        bail!(
            InvalidInput,
            "Cannot match {} PostgreSQL hosts to {} values of hostaddr",
            names.len(),
            addresses.len()
        );
    }
    if ports.len() > 1 && ports.len() != count {
        bail!(
            InvalidInput,
            "Cannot match {} PostgreSQL ports to {count} hosts",
            ports.len()
        );
    }
    let mut hosts = Vec::new();
    for index in 0..count {
        let port = item(&ports, if ports.len() == 1 { 0 } else { index });
        hosts.push(host(item(&names, index), item(&addresses, index), port)?);
    }
    Ok(hosts)
}

/// An empty item stands for the default.
fn item<'a>(list: &[&'a str], index: usize) -> Option<&'a str> {
    list.get(index).copied().filter(|item| !item.is_empty())
}

fn host(name: Option<&str>, address: Option<&str>, port: Option<&str>) -> Result<Host> {
    let port = match port.map(str::parse) {
        None => DEFAULT_PORT,
        Some(Ok(port @ 1..)) => port,
        Some(_) => bail!(InvalidInput, "A PostgreSQL port must be a number from 1 to 65535"),
    };
    let name = name.or(address).unwrap_or_else(|| default_socket_directory(port));
    let Ok(address) = address.map(str::parse).transpose() else {
        bail!(InvalidInput, "PostgreSQL's hostaddr must be an IP address");
    };
    Ok(Host {
        name: name.to_owned(),
        address,
        port,
    })
}

fn default_socket_directory(port: u16) -> &'static str {
    SOCKET_DIRECTORIES
        .into_iter()
        .find(|directory| socket_path(directory, port).exists())
        .unwrap_or(SOCKET_DIRECTORIES[0])
}

#[cfg(test)]
#[path = "config_tests.rs"]
mod tests;
