"""What a primary key costs on a table of ten million rows, beside the same table without one."""

from __future__ import annotations

import os
import resource
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from duckdb import DuckDBPyConnection

from bench.lakes import scaled
from bench.measuring import Contender, Samples, timed, use
from scripts.catalogs import Lake, scratch_lake
from scripts.hosts import BUILD, OFFICIAL, OURS

ROWS = 10_000_000
UPSERTED_ROWS = 10_000
LOADS = 3
BATCHES = 5
SINGLE_ROWS = 40
# A prime, so that its multiples visit rows all over the table.
STRIDE = 104_729
ON_CONFLICT = "ON CONFLICT DO UPDATE SET amount = excluded.amount"


@dataclass(frozen=True)
class Key:
    title: str
    sql_type: str
    of_number: str


KEYS = [Key("sequential", "BIGINT", "({})::BIGINT"), Key("UUID", "UUID", "md5(({})::VARCHAR)::UUID")]


@dataclass(frozen=True)
class Figure:
    title: str
    seconds: float
    baseline: str
    baseline_seconds: float
    most_ratio: float


@dataclass(frozen=True)
class Table:
    lake: Lake
    key: Key
    rows: int

    @property
    def source(self) -> Path:
        return self.lake.directory.parent / "source.parquet"

    def select(self, number: str, count: int, amount: int) -> str:
        """`number` is SQL of `range`, and gives each row its key."""
        key = self.key.of_number.format(number)
        columns = f"{key} AS id, range % 100 AS category, 'name ' || range AS name, {amount} AS amount"
        return f"SELECT {columns} FROM range({count})"

    def one_row(self, connection: DuckDBPyConnection, number: int) -> str:
        [(key,)] = connection.execute(f"SELECT {self.key.of_number.format(number)}").fetchall()
        return f"VALUES ('{key}', 1, 'new', 1)"

    def batch(self, index: int) -> str:
        """Every other row has a key that the table has, anywhere in it."""
        number = f"(range + {index * UPSERTED_ROWS})"
        key = f"if(range % 2 = 0, {number} * {STRIDE} % {self.rows}, {2 * self.rows} + {number})"
        return self.select(key, min(UPSERTED_ROWS, self.rows // BATCHES), 2)


def write_source(connection: DuckDBPyConnection, table: Table) -> None:
    connection.execute(f"COPY ({table.select('range', table.rows, 0)}) TO '{table.source}'")


def open_lake(connection: DuckDBPyConnection, table: Table) -> None:
    use(connection, table.lake)
    connection.execute("SET memory_limit = '500MB'; SET enable_progress_bar = false")


def load(connection: DuckDBPyConnection, table: Table, name: str, constraint: str) -> float:
    columns = f"id {table.key.sql_type} {constraint}, category BIGINT, name VARCHAR, amount INTEGER"
    connection.execute(f"CREATE OR REPLACE TABLE {name} ({columns})")
    os.sync()
    return timed(connection, [f"INSERT INTO {name} FROM '{table.source}'"]).seconds[0]


def peak_megabytes(_connection: DuckDBPyConnection) -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def single_rows(connection: DuckDBPyConnection, table: Table, statement: str, numbers: list[int]) -> float:
    """The median leaves out the first statement, which makes the indexes."""
    statements = [statement.format(table.one_row(connection, number)) for number in numbers]
    return median(timed(connection, statements).seconds)


def batches(connection: DuckDBPyConnection, table: Table, name: str, statement: str) -> Samples:
    statements = (statement.format(table.batch(index)) for index in range(BATCHES))
    return timed(connection, statements, f"SELECT count(*), sum(hash(id)) FROM {name} WHERE amount = 2")


def official_merges(table: Table) -> Samples:
    merge = (
        "MERGE INTO keyless USING ({}) AS new USING (id) "
        "WHEN MATCHED THEN UPDATE SET amount = new.amount WHEN NOT MATCHED THEN INSERT"
    )
    with Contender(OFFICIAL).process(table.lake) as process:
        process.start(open_lake, table).result()
        process.start(load, table, "keyless", "").result()
        return process.start(batches, table, "keyless", merge).result()


def figures(table: Table, other: Table) -> Iterator[Figure]:
    with Contender(OURS).process(table.lake) as process:
        process.start(write_source, table).result()
    with Contender(OURS).process(table.lake) as process:
        process.start(open_lake, table).result()
        loads: dict[str, list[float]] = {"keyless": [], "keyed": []}
        for _ in range(LOADS):
            for name, constraint in [("keyless", ""), ("keyed", "PRIMARY KEY")]:
                loads[name].append(process.start(load, table, name, constraint).result())
        title = f"load, {process.start(peak_megabytes).result():.0f} MB resident"
        yield Figure(title, median(loads["keyed"]), "keyless", median(loads["keyless"]), 2)

        new = list(range(table.rows, table.rows + 2 * SINGLE_ROWS))
        old = [number * STRIDE % table.rows for number in new[:SINGLE_ROWS]]
        keyless = process.start(single_rows, table, "INSERT INTO keyless {}", new).result()
        for title, statement, numbers in [
            ("one-row INSERT", "INSERT INTO keyed {}", new[:SINGLE_ROWS]),
            ("one-row upsert, new key", f"INSERT INTO keyed {{}} {ON_CONFLICT}", new[SINGLE_ROWS:]),
            ("one-row upsert, key in a file", f"INSERT INTO keyed {{}} {ON_CONFLICT}", old),
        ]:
            seconds = process.start(single_rows, table, statement, numbers).result()
            yield Figure(title, seconds, "keyless INSERT", keyless, 3)
        ours = process.start(batches, table, "keyed", f"INSERT INTO keyed {{}} {ON_CONFLICT}").result()
    official = official_merges(other)
    if ours.answers != official.answers:
        raise SystemExit(f"The upserts answer {ours.answers}, the official MERGE {official.answers}")
    yield Figure("10,000-row upsert", median(ours.seconds), "official MERGE", median(official.seconds), 1)


def report(kinds: list[str], scale: float) -> None:
    line = "{:<32}{:<12}{:<10}{:>10}  {:<16}{:>10}{:>8}{:>9}  {}"
    print(line.format("with a primary key", "key", "catalog", "ms", "beside", "ms", "ratio", "at most", ""), flush=True)
    (BUILD / "bench").mkdir(exist_ok=True)
    for kind in kinds:
        for key in KEYS:
            with (
                TemporaryDirectory(dir=BUILD / "bench") as directory,
                scratch_lake(kind, Path(directory, "ours")) as ours,
                scratch_lake(kind, Path(directory, "official")) as official,
            ):
                rows = scaled(ROWS, scale)
                for figure in figures(Table(ours, key, rows), Table(official, key, rows)):
                    ratio = figure.seconds / figure.baseline_seconds
                    times = (f"{figure.seconds * 1000:,.2f}", figure.baseline, f"{figure.baseline_seconds * 1000:,.2f}")
                    verdict = (f"{ratio:.2f}×", f"{figure.most_ratio}×", "above target" * (ratio > figure.most_ratio))
                    print(line.format(figure.title, key.title, kind, *times, *verdict), flush=True)
