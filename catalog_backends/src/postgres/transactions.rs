//! How a lake's transactions begin, and the settings that they run under.

use lake::engine::Step;
use lake::spec::{Value, quote};
use lake::values;
use ring::digest::{SHA256, digest};

use super::encoding::Encoding;

/// Compiling a plan takes longer than any catalog query runs. The timeout is [`super::LOCK_WAIT`].
const SETTINGS: [(&str, &str); 3] = [
    ("jit", "off"),
    ("lock_timeout", "10min"),
    ("standard_conforming_strings", "on"),
];
/// The role's timeout must not end the wait for the lock.
const BEFORE_WRITE_LOCK: &str = "SET LOCAL statement_timeout = 0";
/// Also restores the role's timeout, makes the commit durable, and frees the lock of a client that has died or hangs.
pub const TAKE_WRITE_LOCK: &str = "SELECT pg_advisory_xact_lock($1), set_config('statement_timeout', NULL, true),
    set_config('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'on'), true),
    set_config('idle_in_transaction_session_timeout', '5min', true)";

/// For how long a connection has the server's session.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SessionLifetime {
    /// A pooler may lend it to others afterwards, so nothing may be left in it.
    Transaction,
    Connection,
}

/// A query that returns a row, and sets the session up, only if the session is the connection's own.
///
/// A pooler cannot announce the id of a process that it has yet to choose, and makes one up. The settings outlast
/// the query, but it runs only once, on a new connection.
pub fn claim_session(announced_process: i32) -> Step {
    let settings = SETTINGS
        .iter()
        .chain(&[("default_transaction_isolation", "read committed")]);
    let calls: Vec<_> = settings
        .map(|(name, value)| format!("set_config('{name}', '{value}', false)"))
        .collect();
    let sql = format!("SELECT {} WHERE pg_backend_pid() = $1", calls.join(", "));
    Step::Query(sql, values![i64::from(announced_process)])
}

/// Where a lake's tables and its write lock are, and how its transactions begin.
pub struct LakeSchema {
    pub encoding: Encoding,
    pub prefix: String,
    pub lock_key: [Value; 1],
    in_lent_session: BeginCommands,
    in_own_session: BeginCommands,
}

/// The SQL that begins each kind of transaction.
pub struct BeginCommands {
    pub read: String,
    pub write: String,
    /// For queries that a batch has outside any transaction, if they need one.
    pub lone_queries: Option<String>,
    /// For writes that it has there.
    pub lone_writes: String,
}

impl LakeSchema {
    pub fn new(schema: &str, encoding: Encoding) -> Self {
        // Every version of the extension must derive the same key.
        let hash = digest(&SHA256, format!("ducklake:{schema}").as_bytes());
        let lock_key = hash.as_ref().first_chunk().copied().map_or(0, i64::from_be_bytes);
        let settings = SETTINGS
            .map(|(name, value)| format!("; SET LOCAL {name} = '{value}'"))
            .concat();
        Self {
            encoding,
            prefix: format!("{}.", quote(schema)),
            lock_key: [Value::Int(lock_key)],
            in_lent_session: BeginCommands::new(&(settings + encoding.setting())),
            in_own_session: BeginCommands::new(encoding.setting()),
        }
    }

    pub fn begin_commands(&self, lifetime: SessionLifetime) -> &BeginCommands {
        match lifetime {
            SessionLifetime::Transaction => &self.in_lent_session,
            SessionLifetime::Connection => &self.in_own_session,
        }
    }
}

impl BeginCommands {
    fn new(settings: &str) -> Self {
        let begin = |mode| format!("BEGIN ISOLATION LEVEL {mode}{settings}");
        Self {
            read: begin("REPEATABLE READ READ ONLY"),
            write: format!("{}; {BEFORE_WRITE_LOCK}", begin("READ COMMITTED")),
            lone_queries: (!settings.is_empty()).then(|| begin("READ COMMITTED READ ONLY")),
            lone_writes: begin("READ COMMITTED"),
        }
    }
}
