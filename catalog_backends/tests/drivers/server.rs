//! A PostgreSQL server of a test's own, with passwords and TLS.

use std::fs::{self, Permissions};
use std::net::TcpListener;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

use crate::support::variable;

const NOBODY: u32 = 65534;
const ACCESS_RULES: &str = "
    host all by_scram 127.0.0.1/32 scram-sha-256
    host all by_md5 127.0.0.1/32 md5
    host all by_password 127.0.0.1/32 password
    hostssl all by_certificate 127.0.0.1/32 cert
    hostssl all only_tls 127.0.0.1/32 trust
    hostnossl all never_tls 127.0.0.1/32 trust
    host all postgres 127.0.0.1/32 trust
    local all postgres trust";

pub struct Server {
    folder: TempDir,
    /// The server refuses to run as root.
    owner: Option<u32>,
    pub port: u16,
}

impl Server {
    /// A server that has not been started.
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let owner = (folder.path().metadata().unwrap().uid() == 0).then_some(NOBODY);
        chown(folder.path(), owner, owner).unwrap();
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let server = Self { folder, owner, port };
        assert!(server.command("initdb", &["-U", "postgres", "-E", "UTF8", "--locale=C", "--no-sync"]));
        server.write("data/pg_hba.conf", ACCESS_RULES);
        server
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// Writes a file that only the server's user can read, and returns its path.
    pub fn write(&self, name: &str, text: &str) -> String {
        let path = self.folder().join(name);
        fs::write(&path, text).unwrap();
        fs::set_permissions(&path, Permissions::from_mode(0o600)).unwrap();
        chown(&path, self.owner, self.owner).unwrap();
        path.display().to_string()
    }

    pub fn start(&self, settings: &str) {
        let (port, folder) = (self.port, self.folder().display());
        let address = format!("listen_addresses = '127.0.0.1'\nport = {port}\nunix_socket_directories = '{folder}'");
        self.write("data/postgresql.conf", &format!("{address}\nfsync = off\n{settings}"));
        let started = self.command("pg_ctl", &["start", "--wait", "--log", "log"]);
        assert!(started, "{:?}", fs::read_to_string(self.folder().join("log")));
    }

    pub fn stop(&self) -> bool {
        self.command("pg_ctl", &["stop", "--wait", "--mode", "fast"])
    }

    pub fn keywords(&self, more: &str) -> String {
        format!("host=127.0.0.1 port={} dbname=postgres user=postgres {more}", self.port)
    }

    fn command(&self, program: &str, arguments: &[&str]) -> bool {
        let mut command = Command::new(Path::new(&variable("PG_BIN")).join(program));
        command
            .args(arguments)
            .env_remove("PGPORT")
            .env("PGDATA", "data")
            .current_dir(self.folder());
        if let Some(owner) = self.owner {
            command.uid(owner).gid(owner);
        }
        command.output().unwrap().status.success()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stop();
    }
}
