"""Opens the official Python host with our extension or the official one. A process may hold only one of the two."""

from __future__ import annotations

import os
import sysconfig
from pathlib import Path

import duckdb

from scripts import versions

OURS, OFFICIAL = "ours", "official"
BUILD = versions.BUILD
OUR_EXTENSION = versions.our_build(duckdb.__version__) or BUILD / "not_built" / "ducklake.duckdb_extension"
# DuckDB crashes or hangs when a forked child closes a database whose threads it lacks.
FORKABLE = {"threads": "1"} | ({"async_threads": "0"} if versions.parts(duckdb.__version__)[0] > 1 else {})

_loaded: set[str] = set()


class NotAtHand(LookupError):
    """PyPI has the official extensions only for the default host."""


def official_extension(name: str) -> Path:
    if duckdb.__version__ != versions.DEFAULT:
        raise NotAtHand(f"needs the official {name} extension for DuckDB {duckdb.__version__}")
    package = Path(sysconfig.get_path("purelib")) / f"duckdb_extension_{name}"
    return package / "extensions" / f"v{duckdb.__version__}" / f"{name}.duckdb_extension"


def plain_connection(**settings: str) -> duckdb.DuckDBPyConnection:
    """A new in-memory database that can neither download extensions nor see the user's extensions and secrets."""
    connection = duckdb.connect(
        config={
            "allow_unsigned_extensions": True,
            "autoinstall_known_extensions": False,
            "extension_directory": str(BUILD / "no_extensions"),
            "secret_directory": str(BUILD / "no_secrets"),
            **settings,
        }
    )
    connection.execute("SET GLOBAL TimeZone = 'UTC'; SET enable_progress_bar = false")
    return connection


def connect(extension: str, catalog_kind: str, **settings: str) -> duckdb.DuckDBPyConnection:
    """`extension` is OURS, OFFICIAL, or the path of another build of ours."""
    _loaded.add(extension)
    if len(_loaded) > 1:
        raise RuntimeError(f"Process {os.getpid()} must not load both extensions")
    connection = plain_connection(**settings)
    if extension != OFFICIAL:
        connection.load_extension(str(OUR_EXTENSION) if extension == OURS else extension)
    else:
        connection.load_extension(str(official_extension("ducklake")))
        if catalog_kind != "duckdb":
            connection.load_extension(str(official_extension(f"{catalog_kind}_scanner")))
    return connection
