"""Throwaway lakes on each kind of catalog, for tests and benchmarks."""

from __future__ import annotations

import os
import shutil
import sqlite3
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psycopg

from scripts import s3
from scripts.hosts import official_extension, plain_connection

KINDS = ["sqlite", "postgres", "duckdb"]
FORMATS = ["1.0", "1.1"]
LOCAL, S3 = "local", "s3"


def postgres(database: str = "postgres") -> psycopg.Connection[tuple[Any, ...]]:
    if "PG_BIN" not in os.environ:  # without it, the PG* variables may name a server that matters
        raise RuntimeError("No scratch PostgreSQL server: run this through `python -m scripts.scratch_postgres`")
    return psycopg.connect(dbname=database, autocommit=True)


def use_s3(endpoint: str) -> str:
    """SQL that leads every `s3://` path to this server: the setting catches whatever might miss the secret."""
    return (
        f"LOAD '{official_extension('httpfs')}'; SET GLOBAL s3_endpoint = '{endpoint}'; "
        "SET GLOBAL s3_url_style = 'path'; SET GLOBAL s3_use_ssl = false; "
        f"CREATE OR REPLACE SECRET scratch (TYPE s3, ENDPOINT '{endpoint}', URL_STYLE 'path', USE_SSL false, "
        f"REGION '{s3.REGION}', KEY_ID '{s3.KEY_ID}', SECRET '{s3.SECRET_KEY}')"
    )


@dataclass(frozen=True)
class Lake:
    kind: str
    directory: Path
    database: str  # on PostgreSQL, and the lake's folder in the bucket
    s3_endpoint: str | None = None  # if the data files are there

    @property
    def catalog_file(self) -> Path:
        return self.directory / ("catalog.sqlite" if self.kind == "sqlite" else "catalog.ducklake")

    @property
    def data_path(self) -> Path:
        return self.directory / "data"

    @property
    def data_url(self) -> str:
        """The value of DATA_PATH."""
        return f"s3://{s3.BUCKET}/{self.database}/" if self.s3_endpoint else f"{self.data_path}/"

    @property
    def target(self) -> str:
        """What follows `ducklake:` in ATTACH."""
        if self.kind == "postgres":
            return f"postgres:dbname={self.database}"
        return f"sqlite:{self.catalog_file}" if self.kind == "sqlite" else str(self.catalog_file)

    def attach(self, *options: str, name: str = "lake") -> str:
        listed = ", ".join([f"DATA_PATH '{self.data_url}'", *options])
        statement = f"ATTACH 'ducklake:{self.target}' AS {name} ({listed})"
        return f"{use_s3(self.s3_endpoint)}; {statement}" if self.s3_endpoint else statement

    def files(self) -> set[Path]:
        """All but the one that names the catalog which has adopted the lake."""
        return {path for path in self._all_files() if path.suffix != ".adopted"}

    def _all_files(self) -> set[Path]:
        """On S3, these are the keys of the objects."""
        if self.s3_endpoint:
            return set(map(Path, s3.scratch_bucket().keys(f"{self.database}/")))
        return {path for path in self.data_path.rglob("*") if path.is_file()}

    def remove_objects(self) -> None:
        if self.s3_endpoint:
            for key in self._all_files():
                s3.scratch_bucket().request("DELETE", str(key))

    def empty(self) -> None:
        """Makes this a place for a new lake again."""
        shutil.rmtree(self.directory)
        self.directory.mkdir()
        self.remove_objects()
        if self.kind == "postgres":
            self.catalog_sql("DROP SCHEMA public CASCADE; CREATE SCHEMA public")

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
def scratch_lake(kind: str, directory: Path, storage: str = LOCAL) -> Iterator[Lake]:
    """A place for a lake: the first ATTACH creates it."""
    directory.mkdir(parents=True, exist_ok=True)
    lake = Lake(kind, directory, f"lake_{uuid.uuid4().hex}", s3.scratch_bucket().endpoint if storage == S3 else None)
    with ExitStack() as cleanup:
        cleanup.callback(lake.remove_objects)
        if kind == "postgres":
            server = cleanup.enter_context(postgres())
            server.execute(f"CREATE DATABASE {lake.database}")
            cleanup.callback(server.execute, f"DROP DATABASE {lake.database} WITH (FORCE)")
        yield lake
