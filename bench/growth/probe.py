"""Times statements in a process of their own, and checks their answers."""

from __future__ import annotations

import resource
import sys
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any, TypeVar

from duckdb import DuckDBPyConnection

from bench.growth.lakes import LargeLake
from scripts.catalogs import Lake

Rows = list[tuple[Any, ...]]
Item = TypeVar("Item")

# A slow case gets fewer samples.
PATIENCE_SECONDS = 3


@dataclass(frozen=True)
class Cost:
    size: int
    samples: int
    seconds: float
    cpu_seconds: float  # leaves out a PostgreSQL server's
    peak_megabytes: float


def peak_megabytes() -> float:
    if sys.platform == "darwin":
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    # On Linux `ru_maxrss` starts from the peak of the parent, which may have built a fixture.
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return int(status["VmHWM"].split()[0]) * 1024 / 1e6


def while_patient(items: Iterable[Item]) -> Iterator[Item]:
    deadline = time.monotonic() + PATIENCE_SECONDS
    for item in items:
        yield item
        if time.monotonic() > deadline:
            return


class Probe:
    """A connection with nothing attached, and the lake that it may attach."""

    def __init__(self, connection: DuckDBPyConnection, lake: Lake, large: LargeLake, scale: float) -> None:
        self.run = connection.execute
        self.lake = lake
        self.size = large.size(scale)
        self.ids = large.ids(scale)
        self._seconds: list[float] = []
        self._cpu_seconds: list[float] = []
        self._peak_megabytes = 0.0

    def check(self, sql: str, expected: Rows) -> None:
        answer = self.run(sql).fetchall()
        if answer != expected:
            raise AssertionError(f"On {self.lake.kind}, {sql} gives {answer}, not {expected}")

    def time(self, sql: str, expected: Rows) -> None:
        start, cpu_start = time.perf_counter(), time.process_time()
        self.check(sql, expected)
        self._seconds.append(time.perf_counter() - start)
        self._cpu_seconds.append(time.process_time() - cpu_start)
        # Later samples would add what the allocator kept from earlier attachments.
        self._peak_megabytes = self._peak_megabytes or peak_megabytes()

    def cost(self) -> Cost:
        medians = median(self._seconds), median(self._cpu_seconds)
        return Cost(self.size, len(self._seconds), *medians, self._peak_megabytes)
