"""Throwaway lakes on each kind of catalog, for tests and benchmarks."""

from __future__ import annotations

import os
import sqlite3
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psycopg

from scripts.hosts import plain_connection

KINDS = ["sqlite", "postgres", "duckdb"]


def postgres(database: str = "postgres") -> psycopg.Connection[tuple[Any, ...]]:
    if "PG_BIN" not in os.environ:  # without it, the PG* variables may name a server that matters
        raise RuntimeError("No scratch PostgreSQL server: run this through `python -m scripts.scratch_postgres`")
    return psycopg.connect(dbname=database, autocommit=True)


@dataclass(frozen=True)
class Lake:
    kind: str
    directory: Path
    database: str  # on PostgreSQL

    @property
    def catalog_file(self) -> Path:
        return self.directory / ("catalog.sqlite" if self.kind == "sqlite" else "catalog.ducklake")

    @property
    def data_path(self) -> Path:
        return self.directory / "data"

    @property
    def target(self) -> str:
        """What follows `ducklake:` in ATTACH."""
        if self.kind == "postgres":
            return f"postgres:dbname={self.database}"
        return f"sqlite:{self.catalog_file}" if self.kind == "sqlite" else str(self.catalog_file)

    def attach(self, *options: str, name: str = "lake") -> str:
        listed = ", ".join([f"DATA_PATH '{self.data_path}/'", *options])
        return f"ATTACH 'ducklake:{self.target}' AS {name} ({listed})"

    def files(self) -> set[Path]:
        return {path for path in self.data_path.rglob("*") if path.is_file()}

    def catalog_sql(self, sql: str) -> list[tuple[Any, ...]]:
        """Runs one statement on the catalog itself. A DuckDB catalog must be detached."""
        if self.kind == "postgres":
            with postgres(self.database) as server:
                cursor = server.execute(sql)
                return cursor.fetchall() if cursor.description else []
        if self.kind == "sqlite":
            with closing(sqlite3.connect(self.catalog_file, isolation_level=None)) as file:
                return file.execute(sql).fetchall()
        with plain_connection() as host:
            return host.execute(f"ATTACH '{self.catalog_file}' AS catalog; USE catalog; {sql}").fetchall()


@contextmanager
def scratch_lake(kind: str, directory: Path) -> Iterator[Lake]:
    """A place for a lake: the first ATTACH creates it."""
    directory.mkdir(parents=True, exist_ok=True)
    lake = Lake(kind, directory, f"lake_{uuid.uuid4().hex}")
    if kind != "postgres":
        yield lake
        return
    with postgres() as server:
        server.execute(f"CREATE DATABASE {lake.database}")
        try:
            yield lake
        finally:
            server.execute(f"DROP DATABASE {lake.database} WITH (FORCE)")
