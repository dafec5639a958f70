"""How a table reads after thousands of small commits and no maintenance call."""

from __future__ import annotations

import os
import time
from pathlib import Path
from statistics import median, quantiles
from tempfile import TemporaryDirectory

from duckdb import DuckDBPyConnection

from bench.lakes import rows, scaled
from bench.measuring import Contender, timed, use
from scripts.catalogs import Lake, scratch_lake
from scripts.hosts import BUILD, OURS, connect

COMMITS = 8000
COMMITS_PER_SHORT_LIFE = 20
READS = 7
AGGREGATE = "SELECT count(*), sum(amount), max(name) FROM t"


def size_of(commit: int) -> int:
    return 200 if commit % 4 == 3 else 10


def inserts(commits: int) -> list[str]:
    statements, first = [], 0
    for commit in range(commits):
        statements.append(f"INSERT INTO t {rows(first, size_of(commit))}")
        first += size_of(commit)
    return statements


def live(lake: Lake, statements: list[str]) -> list[float]:
    """A database of its own, from its opening to its end."""
    with connect(OURS, lake.kind) as connection:
        use(connection, lake)
        return timed(connection, statements).seconds


def feed(_connection: DuckDBPyConnection, lake: Lake, commits: int, per_life: int) -> list[float]:
    live(lake, [f"CREATE TABLE t AS {rows(0, 0)}"])
    statements = inserts(commits)
    return [time for first in range(0, commits, per_life) for time in live(lake, statements[first : first + per_life])]


def write_at_once(_connection: DuckDBPyConnection, lake: Lake, commits: int) -> None:
    live(lake, [f"CREATE TABLE t AS {rows(0, sum(map(size_of, range(commits))))}"])


def first_aggregate(connection: DuckDBPyConnection, lake: Lake) -> tuple[float, object]:
    start = time.perf_counter()
    use(connection, lake)
    answer = connection.execute(AGGREGATE).fetchall()
    return time.perf_counter() - start, answer


def first_aggregates(aged: Lake, fresh: Lake) -> list[float]:
    """The two take turns, each time in a new process."""
    seconds: list[list[float]] = [[], []]
    answers = set()
    for _ in range(READS):
        for lake, times in zip((aged, fresh), seconds, strict=True):
            with Contender(OURS).process(lake) as process:
                taken, answer = process.start(first_aggregate, lake).result()
            times.append(taken)
            answers.add(repr(answer))
    if len(answers) > 1:
        raise SystemExit(f"The aged and the fresh table answer differently: {answers}")
    return [median(times) for times in seconds]


def megabytes(lake: Lake) -> float:
    """No file is deleted within the grace period, so these are all that were written."""
    return sum(file.stat().st_size for file in lake.files()) / 1e6


def report(kinds: list[str], scale: float) -> None:
    line = "{:<10}{:>14}{:>10}{:>10}{:>8}{:>12}{:>9}{:>8}{:>12}{:>10}"
    titles = [
        "commits a life",
        "aged ms",
        "fresh ms",
        "ratio",
        "commit ms",
        "p99 ms",
        "ratio",
        "written MB",
        "fresh MB",
    ]
    print(line.format("catalog", *titles), flush=True)
    commits = scaled(COMMITS, scale)
    (BUILD / "bench").mkdir(exist_ok=True)
    for kind in kinds:
        for per_life in (commits, COMMITS_PER_SHORT_LIFE):
            with (
                TemporaryDirectory(dir=BUILD / "bench") as directory,
                scratch_lake(kind, Path(directory, "aged")) as aged,
                scratch_lake(kind, Path(directory, "fresh")) as fresh,
            ):
                os.sync()
                with Contender(OURS).process(aged) as process:
                    seconds = process.start(feed, aged, commits, per_life).result()
                    process.start(write_at_once, fresh, commits).result()
                pairs = [first_aggregates(aged, fresh), [median(seconds), quantiles(seconds, n=100)[-1]]]
                cells = [
                    cell
                    for pair in pairs
                    for cell in (*(f"{time * 1000:.2f}" for time in pair), f"{max(pair) / min(pair):.1f}×")
                ]
                print(
                    line.format(kind, per_life, *cells, f"{megabytes(aged):.1f}", f"{megabytes(fresh):.1f}"), flush=True
                )
