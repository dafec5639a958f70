"""Finds PostgreSQL's server programs, and installs them when the machine has none."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from scripts.programs import install, install_prefix


def candidates() -> Iterator[Path]:
    if named := os.environ.get("PG_BIN"):
        yield Path(named)
    if initdb := shutil.which("initdb"):
        yield Path(initdb).resolve().parent
    if shutil.which("pg_config"):
        yield Path(subprocess.run(["pg_config", "--bindir"], capture_output=True, text=True).stdout.strip())
    yield from sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    yield install_prefix("postgresql") / "bin"


def find() -> Path | None:
    return next((path for path in candidates() if (path / "initdb").exists() and (path / "postgres").exists()), None)


def postgres_binaries() -> Path:
    if not find():
        install("postgresql", in_debian=True)
    return find() or sys.exit("No PostgreSQL server found: install one, or name its programs' folder in PG_BIN")
