"""Loads a signed build into DuckDB 2, which then need not allow unsigned code."""

from __future__ import annotations

import hashlib
import os
from pathlib import Path

import duckdb

from ducklake_rs._sql import literal, setting

_WELL_KNOWN = ".well-known/duckdb-extension-repo.json"
_SIGNATURE_BYTES = 256
_DIRECTORY_SETTINGS = ["extension_directory", "extension_directories", "extension_repository_directory"]
# `load_on_connect` replaces DuckDB's own.
_plain_connect = duckdb.connect


def is_signed(extension: Path) -> bool:
    """Whether this DuckDB can check the build's signature."""
    return not duckdb.__version__.startswith("1.") and (extension.parents[2] / _WELL_KNOWN).exists()


def _repository_name(extension: Path) -> str:
    """Each build has its own, so that two environments do not replace each other's."""
    with extension.open("rb") as file:
        file.seek(-_SIGNATURE_BYTES, os.SEEK_END)
        return f"ducklake_rs_{hashlib.sha256(file.read()).hexdigest()[:12]}"


def _install(connection: duckdb.DuckDBPyConnection, extension: Path, name: str) -> None:
    """Another database does it, since one that has allowed new repositories cannot take that back."""
    config = {key: value for key in _DIRECTORY_SETTINGS if (value := setting(connection, key))}
    with _plain_connect(":memory:", False, config | {"allow_extension_repositories": "allowed"}) as installer:
        prefix = literal(extension.parents[2])
        installer.execute(f"CREATE EXTENSION REPOSITORY IF NOT EXISTS {name} WITH PREFIX {prefix}")
        installer.execute(f"INSTALL ducklake FROM {name}")


def load_signed(connection: duckdb.DuckDBPyConnection, extension: Path) -> None:
    """The first call for a build installs it in DuckDB's directories, with the key that came with it."""
    name = _repository_name(extension)
    try:
        connection.execute(f"LOAD ducklake FROM {name}")
    except duckdb.Error:
        _install(connection, extension, name)
        connection.execute(f"LOAD ducklake FROM {name}")
