"""Runs a command beside a throwaway S3 server (SeaweedFS), which SCRATCH_S3_ENDPOINT names."""

from __future__ import annotations

import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from scripts.programs import obtain
from scripts.s3 import ENDPOINT_VARIABLE, KEY_ID, SECRET_KEY, Bucket
from scripts.scratch_postgres import HOST

START_LIMIT_SECONDS = 120
PARTS = ["master", "volume", "filer", "s3"]
PORT_OPTIONS = [f"{part}.port{suffix}" for part in PARTS for suffix in ("", ".grpc")]
IDENTITY = {
    "name": "tests",
    "credentials": [{"accessKey": KEY_ID, "secretKey": SECRET_KEY}],
    "actions": ["Admin", "Read", "Write", "List"],
}


def free_ports(count: int) -> list[int]:
    with ExitStack() as probes:  # all held at once, so that they differ
        return [probes.enter_context(socket.create_server((HOST, 0))).getsockname()[1] for _ in range(count)]


def without_aws_variables() -> dict[str, str]:
    """The user's own keys and endpoint could lead a test to a real store."""
    prefixes = ("AWS_", "DUCKDB_S3_", "S3_", "WEED_")
    return {name: value for name, value in os.environ.items() if not name.startswith(prefixes)}


def server_command(directory: Path, ports: dict[str, int]) -> list[str]:
    (directory / "identities.json").write_text(json.dumps({"identities": [IDENTITY]}))
    options = {
        "dir": directory,
        "ip": HOST,
        "ip.bind": HOST,
        "master.telemetry": "false",
        "master.peers": "none",  # spares the wait for an election
        "master.volumeSizeLimitMB": 256,
        "volume.max": 16,
        "volume.minFreeSpace": "100MiB",
        "filer.localSocket": directory / "filer.sock",
        "s3": "true",
        "s3.config": directory / "identities.json",
        "s3.localSocket": directory / "s3.sock",
        "s3.port.iceberg": 0,
        **ports,
    }
    weed = obtain("weed", "seaweedfs", in_debian=False)
    return [weed, "server", *(f"-{name}={value}" for name, value in options.items())]


def create_bucket(bucket: Bucket, server: subprocess.Popen[bytes], log: Path) -> None:
    """Waits until the server can store an object, which is some time after it answers."""
    deadline = time.monotonic() + START_LIMIT_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        with suppress(OSError):  # an earlier round may have created it
            bucket.request("PUT")
        with suppress(OSError):
            bucket.request("PUT", "ready", bytes(4096))
            return
        time.sleep(0.1)
    raise RuntimeError(f"SeaweedFS did not start:\n{log.read_text()}")


@contextmanager
def scratch_s3() -> Iterator[dict[str, str]]:
    """Yields the environment in which clients reach the server."""
    with tempfile.TemporaryDirectory(prefix="ducklake-s3-") as name:
        ports = dict(zip(PORT_OPTIONS, free_ports(len(PORT_OPTIONS)), strict=True))
        command, log = server_command(Path(name), ports), Path(name, "log")
        with log.open("w") as output:
            # It looks for configuration files in its home, and leaves logs in TMPDIR.
            server = subprocess.Popen(
                command, cwd=name, env={"HOME": name, "TMPDIR": name}, stdout=output, stderr=output
            )
        try:
            bucket = Bucket(f"{HOST}:{ports['s3.port']}")
            create_bucket(bucket, server, log)
            yield without_aws_variables() | {ENDPOINT_VARIABLE: bucket.endpoint}
        finally:
            server.kill()
            server.wait()
            for part in PARTS:  # no option moves these
                Path(f"/tmp/seaweedfs-{part}-grpc-{ports[f'{part}.port.grpc']}.sock").unlink(missing_ok=True)


def main() -> int:
    if len(sys.argv) < 2:
        sys.exit("usage: python -m scripts.scratch_s3 COMMAND [ARGUMENT...]")
    signal.signal(signal.SIGTERM, lambda number, _frame: sys.exit(128 + number))  # so that the server is stopped
    with scratch_s3() as environment:
        return subprocess.run(sys.argv[1:], env=environment).returncode


if __name__ == "__main__":
    sys.exit(main())
