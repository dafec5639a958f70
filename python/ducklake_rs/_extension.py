"""Finds the build for this DuckDB, and loads it."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import duckdb

from ducklake_rs._signed import is_signed, load_signed
from ducklake_rs._sql import attach, setting

# Laid out as DuckDB's repositories are, so that it can hold a build for each version.
_REPOSITORY = Path(__file__).with_name("repository")
# The official extension has the same name, but not this setting.
_OUR_SETTING = "ducklake_metadata_cache_size"
_plain_connect = duckdb.connect


def extension_path() -> Path:
    """The extension's file for the installed `duckdb`. Raises `ImportError` if there is none for that version."""
    builds = {path.parts[-3].removeprefix("v"): path for path in _REPOSITORY.glob("v*/*/ducklake.duckdb_extension")}
    if not builds:
        raise ImportError("This copy of ducklake-rs has no extension. Install the wheel, or run `make` in the checkout")
    if duckdb.__version__ not in builds:
        versions = sorted(builds, key=lambda version: [int(part) for part in version.split(".")])
        raise ImportError(
            f"ducklake-rs is built for DuckDB {', '.join(versions)}, and this is DuckDB {duckdb.__version__}. "
            f"Run `pip install duckdb=={versions[-1]}`"
        )
    return builds[duckdb.__version__].resolve()


def load(connection: duckdb.DuckDBPyConnection) -> None:
    """Loads the extension into a database, which must allow unsigned extensions unless it can check the signature."""
    path = extension_path()
    # DuckDB says nothing, and loads nothing, if it has an extension of this name already.
    if setting(connection, "allow_unsigned_extensions"):
        connection.load_extension(str(path))
    elif is_signed(path):
        load_signed(connection, path)
    else:
        raise duckdb.InvalidInputException(
            "ducklake-rs is unsigned, which a database must allow when it is opened. Use ducklake_rs.connect(), or "
            "duckdb.connect(config={'allow_unsigned_extensions': True}). If a library opens the database, call "
            "ducklake_rs.load_on_connect() before it does"
        )
    known = connection.execute("SELECT 1 FROM duckdb_settings() WHERE name = ?", [_OUR_SETTING]).fetchall()
    if not known:
        raise duckdb.InvalidInputException(
            "This database has already loaded another ducklake extension. Start a new process, and load ducklake-rs "
            "before the first LOAD ducklake or ATTACH 'ducklake:...'"
        )


def connect(
    database: str | os.PathLike[str] = ":memory:", read_only: bool = False, config: Mapping[str, Any] | None = None
) -> duckdb.DuckDBPyConnection:
    """Like `duckdb.connect`, with the extension loaded. Unless that is signed, the database allows unsigned extensions.

    A `database` that starts with `ducklake:` is attached as `lake`, and becomes the current database.
    """
    path = extension_path()  # fails before a file is created
    database = os.fspath(database)
    is_lake = database.lower().startswith("ducklake:")
    settings = {"allow_unsigned_extensions": not is_signed(path), **(config or {})}
    # Given a lake, DuckDB would load whichever ducklake is installed before ours had a chance.
    connection = _plain_connect(":memory:" if is_lake else database, read_only and not is_lake, settings)
    try:
        load(connection)
        if is_lake:
            attach(connection, database, {"READ_ONLY": True} if read_only else {})
            connection.execute("USE lake")
    except BaseException:
        connection.close()
        raise
    return connection


def load_on_connect() -> None:
    """Makes `duckdb.connect` behave as `connect` from now on, in this process.

    This is for libraries that open DuckDB themselves, and apply their options too late to allow an unsigned extension.
    """
    extension_path()
    duckdb.connect = _connect_for_library


def _connect_for_library(
    database: str | os.PathLike[str] = ":memory:", read_only: bool = False, config: Mapping[str, Any] | None = None
) -> duckdb.DuckDBPyConnection:
    if database == ":default:":  # DuckDB opens this one itself, and accepts no options for it
        return _plain_connect(":default:", read_only, dict(config or {}))
    return connect(database, read_only, config)
