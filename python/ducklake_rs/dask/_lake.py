"""What a task needs in order to reach a table."""

from __future__ import annotations

import csv
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import duckdb

from ducklake_rs._extension import connect
from ducklake_rs._sql import attach, identifier


@dataclass(frozen=True)
class TableName:
    schemas: tuple[str, ...]  # outermost first
    name: str

    @staticmethod
    def parse(text: str) -> TableName:
        *schemas, name = next(csv.reader([text], delimiter=".")) or [""]
        if len(schemas) > 1 and duckdb.__version__.startswith("1."):
            raise ValueError(
                f"{text!r} is neither 'table' nor 'schema.table'. Put a name that has a dot in double quotes. "
                "A nested schema needs DuckDB 2"
            )
        return TableName(tuple(schemas) or ("main",), name)

    @property
    def schema(self) -> str:
        """As SQL and the lake's functions take it."""
        return ".".join(map(identifier, self.schemas))

    def __str__(self) -> str:
        return f"{self.schema}.{identifier(self.name)}"


@dataclass(frozen=True)
class Lake:
    # Any of these may hold a password, and Dask logs the arguments of a task that fails.
    path: str = field(repr=False)
    attach_options: Mapping[str, object] = field(repr=False)
    setup: str = field(repr=False)

    def __post_init__(self) -> None:
        if not self.path.lower().startswith("ducklake:"):
            raise ValueError("A lake is named as in ATTACH, such as 'ducklake:postgres:dbname=lake host=db'")

    def with_options(self, **options: object) -> Lake:
        """An option that is None is removed."""
        merged = {name.lower(): value for name, value in self.attach_options.items()} | options
        return replace(self, attach_options={name: value for name, value in merged.items() if value is not None})

    @contextmanager
    def attached(self) -> Iterator[duckdb.DuckDBPyConnection]:
        """A new database with this lake as `lake`. It has one thread, since Dask runs a task on each core."""
        with connect(config={"threads": 1}) as connection:
            # Workers in different zones must agree on types and partitions.
            connection.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
            try:
                connection.execute(self.setup)
                attach(connection, self.path, self.attach_options)
            except duckdb.Error as error:
                error.args = (str(error).partition("\n\nLINE ")[0],)  # that part quotes the statement
                raise
            yield connection


def column(connection: duckdb.DuckDBPyConnection, sql: str, *parameters: object) -> list[Any]:
    """The first column of a query's result."""
    return [row[0] for row in connection.execute(sql, parameters).fetchall()]
