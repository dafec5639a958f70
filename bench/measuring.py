"""What a workload is, and how its statements are timed."""

from __future__ import annotations

import os
import platform
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any

import duckdb
from duckdb import DuckDBPyConnection

from bench.fixtures import Fixture
from scripts.catalogs import Lake, postgres
from scripts.other_process import OtherProcess


@dataclass
class Samples:
    seconds: list[float]
    answers: list[object]


@dataclass(frozen=True)
class Contender:
    extension: str
    version: str | None = None

    def process(self, lake: Lake) -> OtherProcess:
        return OtherProcess(self.extension, lake.kind, self.version)


# Runs inside a contender's process, on a connection with nothing attached.
Script = Callable[[DuckDBPyConnection, Lake, float], Samples]
# Runs in the benchmark's own process.
Measure = Callable[[Contender, Lake, float], Samples]


@dataclass(frozen=True)
class OfLimit:
    """An aim as a multiple of the limit's time, where a fixed ratio would lie beyond that."""

    factor: float


@dataclass(frozen=True)
class Workload:
    name: str
    title: str
    fixture: Fixture
    measure: Measure
    targets: Mapping[str, float | OfLimit]  # by catalog; it does not run on a catalog without one
    rounds: int = 1  # each in a new process, the contenders taking turns
    spoils_lake: bool = False  # so that each round needs a new copy
    limit: Script | None = None


def machine() -> dict[str, object]:
    return {"platform": platform.platform(), "cores": os.cpu_count(), "duckdb": duckdb.__version__}


def in_one_process(script: Script) -> Measure:
    def measure(contender: Contender, lake: Lake, scale: float) -> Samples:
        with contender.process(lake) as process:
            return process.start(script, lake, scale).result()

    return measure


def use(connection: DuckDBPyConnection, lake: Lake) -> None:
    connection.execute(f"{lake.attach()}; USE lake")


@contextmanager
def bare_catalog(connection: DuckDBPyConnection, lake: Lake) -> Iterator[Any]:
    """The catalog through its own Python driver, for the limit of a workload."""
    if lake.kind == "postgres":
        with postgres(lake.database) as server:
            yield server
    elif lake.kind == "sqlite":
        with closing(sqlite3.connect(lake.catalog_file, isolation_level=None)) as file:
            yield file
    else:
        yield connection.execute(f"ATTACH '{lake.catalog_file}' AS catalog; USE catalog")


def timed(connection: DuckDBPyConnection, statements: Iterable[str], then: str | None = None) -> Samples:
    """Times each statement up to its last row. `then` is an untimed query that shows their effect."""
    samples = Samples([], [])
    for statement in statements:
        start = time.perf_counter()
        answer = connection.execute(statement).fetchall()
        samples.seconds.append(time.perf_counter() - start)
        samples.answers.append(answer)
    if then:
        samples.answers.append(connection.execute(then).fetchall())
    return samples
