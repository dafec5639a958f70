"""The versions of DuckDB that we build for, and where each one's files are. This module must not import `duckdb`."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from pathlib import Path

SUPPORTED = ("1.5.5", "1.5.6", "2.0.1")
# The one in the virtual environment, and the only one for which the official extensions are at hand.
DEFAULT = SUPPORTED[0]
BUILD = Path(__file__).resolve().parents[1] / "build"
# A folder for each other version, with its Python package and CLI. On the path, it hides the default.
HOSTS = BUILD / "hosts"


def parts(version: str) -> tuple[int, ...]:
    return tuple(map(int, version.split(".")))


def our_build(version: str) -> Path | None:
    return next(BUILD.glob(f"release/repository/v{version}/*/ducklake.duckdb_extension"), None)


def runnable() -> list[str]:
    """Those for which both the host and our extension are here."""
    return [
        version for version in SUPPORTED if our_build(version) and (version == DEFAULT or (HOSTS / version).is_dir())
    ]


def select(version: str) -> None:
    """Decides which host a later `import duckdb` finds."""
    sys.path[:] = [entry for entry in sys.path if Path(entry).resolve().parent != HOSTS.resolve()]
    if version != DEFAULT:
        sys.path.insert(0, str(HOSTS / version))


def requirement(versions: Iterable[str]) -> str:
    """A requirement has no "or", so this is a range less the other patch releases of the same series."""
    wanted = sorted(map(parts, versions))
    others = {(major, minor, patch) for major, minor, _ in wanted for patch in range(10)} - set(wanted)
    between = [version for version in sorted(others) if wanted[0] < version < wanted[-1]]
    clauses = [(">=", wanted[0]), ("<=", wanted[-1]), *(("!=", version) for version in between)]
    return "duckdb" + ",".join(operator + ".".join(map(str, version)) for operator, version in clauses)
