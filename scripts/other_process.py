"""A DuckDB connection in a process of its own, which may hold the other extension."""

from __future__ import annotations

import multiprocessing
from collections.abc import Callable
from concurrent.futures import Future, ProcessPoolExecutor
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

import duckdb

from scripts import versions
from scripts.hosts import OFFICIAL, connect

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_connection: duckdb.DuckDBPyConnection  # in the other process


def _open(version: str, extension: str, catalog_kind: str, settings: dict[str, str]) -> None:
    global _connection
    if duckdb.__version__ != version:
        raise RuntimeError(f"The main module imported DuckDB {duckdb.__version__} before {version} could be selected")
    _connection = connect(extension, catalog_kind, **settings)


def _call(function: Callable[..., Result], arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Result:
    return function(_connection, *arguments, **keywords)


def fetch(connection: duckdb.DuckDBPyConnection, sql: str) -> list[tuple[Any, ...]]:
    return connection.execute(sql).fetchall()


def _close(connection: duckdb.DuckDBPyConnection) -> None:
    connection.close()


class OtherProcess:
    """DuckDB's errors arrive with their class; a crash raises BrokenProcessPool."""

    def __init__(self, extension: str, catalog_kind: str, version: str | None = None, /, **settings: str) -> None:
        """Unless told, ours runs in this process's version of DuckDB, and the official one in the default."""
        version = version or (versions.DEFAULT if extension == OFFICIAL else duckdb.__version__)
        self._pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), versions.select, (version,))
        self._pool.submit(_open, version, extension, catalog_kind, settings).result()

    def start(
        self,
        function: Callable[Concatenate[duckdb.DuckDBPyConnection, Arguments], Result],
        *arguments: Arguments.args,
        **keywords: Arguments.kwargs,
    ) -> Future[Result]:
        """Calls a module-level function there, with the connection as its first argument."""
        return self._pool.submit(_call, function, arguments, keywords)

    def __call__(self, sql: str) -> list[tuple[Any, ...]]:
        return self.start(fetch, sql).result()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        with self._pool:
            self.start(_close).result()
