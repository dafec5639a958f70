"""Runs the cases of one lake at two sizes."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from duckdb import DuckDBPyConnection

from bench.fixtures import copy_of
from bench.growth.cases import Case
from bench.growth.lakes import LargeLake
from bench.growth.probe import Cost, Probe
from scripts.catalogs import Lake
from scripts.hosts import OURS
from scripts.other_process import OtherProcess

SIZE_FACTOR = 10
# How far beyond its due a time may grow before it counts as more than noise.
TOLERANCE = 2


@dataclass(frozen=True)
class Growth:
    case: str
    catalog: str
    small: Cost
    large: Cost
    factor: float
    faults: list[str]


@contextmanager
def adopted_copy(large: LargeLake, kind: str, scale: float) -> Iterator[Lake]:
    """Our first commit adds indexes, once in a lake's life. Cached fixtures lack them, so they suit any build."""
    with copy_of(large.fixture, kind, scale) as lake:
        with OtherProcess(OURS, kind) as process:
            process(f"{lake.attach()}; COMMENT ON TABLE lake.t IS 'adopted'")
        if kind == "postgres":
            lake.catalog_sql("ANALYZE ducklake_table")  # an index on an expression has statistics of its own
        yield lake


def run_script(connection: DuckDBPyConnection, case: Case, lake: Lake, scale: float) -> Cost:
    probe = Probe(connection, lake, case.lake, scale)
    case.script(probe)
    return probe.cost()


def cost(case: Case, lake: Lake, scale: float) -> Cost:
    with OtherProcess(OURS, lake.kind) as process:
        return process.start(run_script, case, lake, scale).result()


def judged(case: Case, kind: str, small: Cost, large: Cost) -> Growth:
    factor, faults = large.seconds / small.seconds, []
    if factor > TOLERANCE * (SIZE_FACTOR if case.touches_all else 1):
        faults.append("grows faster than the lake" if case.touches_all else "grows")
    bounded = [one for one in (small, large) if one.size <= case.lake.stated_size]
    if case.most_megabytes and any(one.peak_megabytes > case.most_megabytes for one in bounded):
        faults.append(f"over {case.most_megabytes} MB")
    return Growth(case.name, kind, small, large, factor, faults)


def measure(large: LargeLake, cases: list[Case], kind: str, scale: float) -> Iterator[Growth]:
    small_scale = scale / SIZE_FACTOR
    with adopted_copy(large, kind, small_scale) as small_lake, adopted_copy(large, kind, scale) as large_lake:
        for case in cases:
            yield judged(case, kind, cost(case, small_lake, small_scale), cost(case, large_lake, scale))
