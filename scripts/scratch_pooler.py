"""Runs a command with PGPORT leading to a throwaway PgBouncer in transaction mode, before the scratch server."""

from __future__ import annotations

import os
import pwd
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from scripts.pgbouncer_binaries import RELEASES, pgbouncer_command
from scripts.scratch_postgres import HOST, SUPERUSER, free_port

START_LIMIT_SECONDS = 60
# Fewer sessions than the tests have clients, handed out in turn, so that a client seldom gets the same one twice.
POOL_SIZE = 3
SETTINGS = f"""
listen_addr = {HOST}
unix_socket_dir =
auth_type = trust
auth_file = users.txt
pool_mode = transaction
default_pool_size = {POOL_SIZE}
min_pool_size = {POOL_SIZE}
max_client_conn = 500
server_round_robin = 1
"""


def wait_until_listening(pooler: subprocess.Popen[bytes], port: int, log: Path) -> None:
    deadline = time.monotonic() + START_LIMIT_SECONDS
    while pooler.poll() is None and time.monotonic() < deadline:
        with suppress(ConnectionError), socket.create_connection((HOST, port)):
            return
        time.sleep(0.01)
    raise RuntimeError(f"PgBouncer did not start: {log.read_text()}")


@contextmanager
def scratch_pooler(version: str) -> Iterator[int]:
    """Gives its port."""
    if "PG_BIN" not in os.environ:
        raise RuntimeError("No scratch PostgreSQL server: run this through `python -m scripts.scratch_postgres`")
    command = [*pgbouncer_command(version), "pgbouncer.ini"]
    owner = pwd.getpwnam("nobody").pw_uid if os.geteuid() == 0 else None  # it refuses to run as root
    with tempfile.TemporaryDirectory(prefix="ducklake-pooler-") as name:
        directory = Path(name)
        directory.chmod(0o755)
        port = free_port()
        databases = f"* = host={HOST} port={os.environ['PGPORT']}"
        (directory / "pgbouncer.ini").write_text(
            f"[databases]\n{databases}\n[pgbouncer]\nlisten_port = {port}{SETTINGS}"
        )
        (directory / "users.txt").write_text(f'"{SUPERUSER}" ""\n')
        log = directory / "log"
        with log.open("w") as output, subprocess.Popen(command, cwd=directory, user=owner, stderr=output) as pooler:
            try:
                wait_until_listening(pooler, port, log)
                yield port
            finally:
                pooler.kill()


def main() -> int:
    if len(sys.argv) < 3 or sys.argv[1] not in RELEASES:
        sys.exit(f"usage: python -m scripts.scratch_pooler {'|'.join(RELEASES)} COMMAND [ARGUMENT...]")
    with scratch_pooler(sys.argv[1]) as port:
        return subprocess.run(sys.argv[2:], env=os.environ | {"PGPORT": str(port)}).returncode


if __name__ == "__main__":
    sys.exit(main())
