"""Runs a command beside a throwaway PostgreSQL server, which PGHOST, PGPORT, PGUSER and PG_BIN describe."""

from __future__ import annotations

import os
import pwd
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from scripts.postgres_binaries import postgres_binaries

HOST = "127.0.0.1"
SUPERUSER = "postgres"
# The one role that must give a password; a test that wants it creates it.
PASSWORD_ROLE = "needs_password"
ACCESS_RULES = f"""
host all {PASSWORD_ROLE} {HOST}/32 scram-sha-256
host all all {HOST}/32 trust
host replication all {HOST}/32 trust
local all all trust
"""


def free_port() -> int:
    with socket.create_server((HOST, 0)) as probe:
        return int(probe.getsockname()[1])


def without_postgres_variables() -> dict[str, str]:
    """The user's own PG* variables could lead a test to a real server."""
    return {name: value for name, value in os.environ.items() if not name.startswith("PG")}


class Server:
    def __init__(self, directory: Path, primary: Server | None = None) -> None:
        """With a primary, it is a standby that streams from that."""
        self._directory, self._binaries, self._port = directory, postgres_binaries(), free_port()
        self._data, self._log = directory / "data", directory / "log"
        self._owner = pwd.getpwnam("nobody") if os.geteuid() == 0 else None  # the server refuses to run as root
        if self._owner:
            os.chown(directory, self._owner.pw_uid, self._owner.pw_gid)
        if primary:
            source = f"host={HOST} port={primary._port} user={SUPERUSER}"
            self._run("pg_basebackup", "--dbname", source, "--write-recovery-conf", "--checkpoint", "fast", "--no-sync")
        else:
            self._run("initdb", "-U", SUPERUSER, "--auth", "trust", "--encoding", "UTF8", "--locale", "C", "--no-sync")
        (self._data / "pg_hba.conf").write_text(ACCESS_RULES)
        with (self._data / "postgresql.conf").open("a") as settings:
            settings.write(f"listen_addresses = '{HOST}'\nport = {self._port}\n")
            settings.write(f"unix_socket_directories = '{directory}'\nfsync = on\nmax_connections = 300\n")

    @property
    def variables(self) -> dict[str, str]:
        """What leads clients to it."""
        return {"PGHOST": HOST, "PGPORT": str(self._port), "PGUSER": SUPERUSER, "PG_BIN": str(self._binaries)}

    def start(self) -> None:
        self._run("pg_ctl", "start", "--wait", "--log", self._log)

    def stop(self, mode: str = "immediate") -> None:
        """An immediate stop is a crash: nothing is flushed, and the next start recovers."""
        if (self._data / "postmaster.pid").exists():
            self._run("pg_ctl", "stop", "--wait", "--mode", mode)

    def promote(self) -> None:
        self._run("pg_ctl", "promote", "--wait")

    def _run(self, program: str, *arguments: str | Path) -> None:
        finished = subprocess.run(
            [self._binaries / program, "--pgdata", self._data, *arguments],
            cwd=self._directory,
            env=without_postgres_variables(),
            user=self._owner.pw_uid if self._owner else None,
            group=self._owner.pw_gid if self._owner else None,
            capture_output=True,
            text=True,
        )
        if finished.returncode != 0:
            log = self._log.read_text() if self._log.exists() else ""
            raise RuntimeError(f"{program} failed: {finished.stderr}{log}")


@contextmanager
def scratch_server(primary: Server | None = None) -> Iterator[Server]:
    with tempfile.TemporaryDirectory(prefix="ducklake-postgres-") as directory:
        server = Server(Path(directory), primary)
        server.start()
        try:
            yield server
        finally:
            server.stop()


def main() -> int:
    if len(sys.argv) < 2:
        sys.exit("usage: python -m scripts.scratch_postgres COMMAND [ARGUMENT...]")
    signal.signal(signal.SIGTERM, lambda number, _frame: sys.exit(128 + number))  # so that the server is stopped
    with scratch_server() as server:
        return subprocess.run(sys.argv[1:], env=without_postgres_variables() | server.variables).returncode


if __name__ == "__main__":
    sys.exit(main())
