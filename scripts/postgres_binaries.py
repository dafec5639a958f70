"""Finds PostgreSQL's server programs, and installs them when the machine has none."""

from __future__ import annotations

import io
import os
import platform
import shutil
import subprocess
import sys
import tarfile
import urllib.request
from collections.abc import Iterator
from pathlib import Path


def install_prefix() -> Path:
    # Under root the server runs as another user, who cannot enter root's home.
    cache = "/var/cache" if os.geteuid() == 0 else os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(cache) / "ducklake-rs" / "postgres"


def candidates() -> Iterator[Path]:
    if named := os.environ.get("PG_BIN"):
        yield Path(named)
    if initdb := shutil.which("initdb"):
        yield Path(initdb).resolve().parent
    if shutil.which("pg_config"):
        yield Path(subprocess.run(["pg_config", "--bindir"], capture_output=True, text=True).stdout.strip())
    yield from sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    yield install_prefix() / "bin"


def find() -> Path | None:
    return next((path for path in candidates() if (path / "initdb").exists() and (path / "postgres").exists()), None)


def download_micromamba(directory: Path) -> Path:
    system = "osx" if sys.platform == "darwin" else "linux"
    machine = "64" if platform.machine() == "x86_64" else platform.machine()
    url = f"https://micro.mamba.pm/api/micromamba/{system}-{machine}/latest"
    with urllib.request.urlopen(url, timeout=120) as reply, tarfile.open(fileobj=io.BytesIO(reply.read())) as archive:
        archive.extract("bin/micromamba", directory, filter="data")
    return directory / "bin" / "micromamba"


def install() -> None:
    print("Installing PostgreSQL for the tests", file=sys.stderr)
    micromamba = shutil.which("micromamba")
    if not micromamba and os.geteuid() == 0 and shutil.which("apt-get"):
        environment = os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
        subprocess.run(["apt-get", "update", "-qq"], check=True)
        subprocess.run(["apt-get", "install", "-qqy", "postgresql"], env=environment, check=True)
        return
    prefix = install_prefix()
    program = micromamba or download_micromamba(prefix.with_name("micromamba"))
    channel = ["--override-channels", "--channel", "conda-forge"]
    subprocess.run([program, "create", "--yes", "--quiet", "--prefix", prefix, *channel, "postgresql"], check=True)


def postgres_binaries() -> Path:
    if not find():
        install()
    return find() or sys.exit("No PostgreSQL server found: install one, or name its programs' folder in PG_BIN")
