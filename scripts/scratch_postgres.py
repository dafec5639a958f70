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
local all all trust
"""


def free_port() -> int:
    with socket.create_server((HOST, 0)) as probe:
        return int(probe.getsockname()[1])


def without_postgres_variables() -> dict[str, str]:
    """The user's own PG* variables could lead a test to a real server."""
    return {name: value for name, value in os.environ.items() if not name.startswith("PG")}


@contextmanager
def scratch_postgres() -> Iterator[dict[str, str]]:
    """Yields the environment in which clients reach the server."""
    binaries = postgres_binaries()
    owner = pwd.getpwnam("nobody") if os.geteuid() == 0 else None  # the server refuses to run as root
    with tempfile.TemporaryDirectory(prefix="ducklake-postgres-") as directory:
        data, log, port = Path(directory, "data"), Path(directory, "log"), free_port()

        def run(program: str, *arguments: str | Path) -> None:
            finished = subprocess.run(
                [binaries / program, "--pgdata", data, *arguments],
                cwd=directory,
                env=without_postgres_variables(),
                user=owner.pw_uid if owner else None,
                group=owner.pw_gid if owner else None,
                capture_output=True,
                text=True,
            )
            if finished.returncode != 0:
                raise RuntimeError(f"{program} failed: {finished.stderr}{log.read_text() if log.exists() else ''}")

        if owner:
            os.chown(directory, owner.pw_uid, owner.pw_gid)
        run("initdb", "--username", SUPERUSER, "--auth", "trust", "--encoding", "UTF8", "--locale", "C", "--no-sync")
        (data / "pg_hba.conf").write_text(ACCESS_RULES)
        with (data / "postgresql.conf").open("a") as settings:
            settings.write(f"listen_addresses = '{HOST}'\nport = {port}\nunix_socket_directories = '{directory}'\n")
            settings.write("fsync = on\nmax_connections = 300\n")
        run("pg_ctl", "start", "--wait", "--log", log)
        try:
            server = {"PGHOST": HOST, "PGPORT": str(port), "PGUSER": SUPERUSER, "PG_BIN": str(binaries)}
            yield without_postgres_variables() | server
        finally:
            run("pg_ctl", "stop", "--wait", "--mode", "immediate")


def main() -> int:
    if len(sys.argv) < 2:
        sys.exit("usage: python -m scripts.scratch_postgres COMMAND [ARGUMENT...]")
    signal.signal(signal.SIGTERM, lambda number, _frame: sys.exit(128 + number))  # so that the server is stopped
    with scratch_postgres() as environment:
        return subprocess.run(sys.argv[1:], env=environment).returncode


if __name__ == "__main__":
    sys.exit(main())
