"""Workloads that commit."""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import ExitStack, suppress

import duckdb
from duckdb import DuckDBPyConnection

from bench.lakes import WIDE_COLUMNS, rows, scaled
from bench.measuring import Contender, Samples, bare_catalog, timed, use
from scripts.catalogs import Lake

CHECKSUM = "SELECT count(*), sum(hash(id, category, name, amount)) FROM t"
FIRST_NEW_ID = 10**9
WRITERS = 8
COMMITS_PER_WRITER = 10
UPDATES = 400


def insert_one(number: int) -> str:
    return f"INSERT INTO t VALUES ({FIRST_NEW_ID + number}, 1, 'new', 0.5)"


def insert_row(connection: DuckDBPyConnection, lake: Lake, _scale: float) -> Samples:
    use(connection, lake)
    return timed(connection, map(insert_one, range(50)), CHECKSUM)


def insert_batch(connection: DuckDBPyConnection, lake: Lake, _scale: float) -> Samples:
    use(connection, lake)
    return timed(connection, (f"INSERT INTO t {rows(FIRST_NEW_ID + n * 1000, 1000)}" for n in range(25)), CHECKSUM)


def update_row(connection: DuckDBPyConnection, lake: Lake, scale: float) -> Samples:
    use(connection, lake)
    ids = (number * 7919 % scaled(100_000, scale) for number in range(25))
    return timed(connection, (f"UPDATE t SET amount = amount + 1 WHERE id = {id_}" for id_ in ids), CHECKSUM)


def create_and_insert(connection: DuckDBPyConnection, lake: Lake, _scale: float) -> Samples:
    use(connection, lake)
    pairs = (f"CREATE TABLE new{n} ({WIDE_COLUMNS}); INSERT INTO new{n} (c0) VALUES ({n})" for n in range(15))
    return timed(connection, pairs, "FROM new14")


def create_tables(connection: DuckDBPyConnection, lake: Lake, scale: float) -> Samples:
    use(connection, lake)
    tables = (f"CREATE TABLE new{n} (id BIGINT, name VARCHAR, amount DOUBLE)" for n in range(scaled(5000, scale)))
    return timed(connection, ["; ".join(["BEGIN", *tables, "COMMIT"])], "SELECT count(*) FROM new7")


def inline_many_rows(connection: DuckDBPyConnection, lake: Lake, scale: float) -> Samples:
    use(connection, lake)
    count = scaled(100_000, scale)
    connection.execute(f"CALL lake.set_option('data_inlining_row_limit', {count})")
    return timed(connection, [f"INSERT INTO t {rows(FIRST_NEW_ID, count)}"], CHECKSUM)


def merge_files(connection: DuckDBPyConnection, lake: Lake, _scale: float) -> Samples:
    use(connection, lake)
    return timed(connection, ["SELECT sum(files_processed) FROM ducklake_merge_adjacent_files('lake')"], CHECKSUM)


def merge_files_of_parquet(connection: DuckDBPyConnection, lake: Lake, _scale: float) -> Samples:
    return timed(connection, [f"COPY (FROM '{lake.data_path}/**/*.parquet') TO '{lake.directory}/merged.parquet'"])


def get_ready(connection: DuckDBPyConnection, lake: Lake) -> None:
    """Calling this also makes the process import this module, which takes longer than its commits."""
    use(connection, lake)
    connection.execute("FROM t LIMIT 1").fetchall()


def try_commits(connection: DuckDBPyConnection, writer: int) -> int:
    successes = 0
    for number in range(COMMITS_PER_WRITER):
        with suppress(duckdb.Error):  # a failed commit costs time and adds nothing, which is what is measured
            connection.execute(insert_one(writer * COMMITS_PER_WRITER + number))
            successes += 1
    return successes


def concurrent_commits(contender: Contender, lake: Lake, _scale: float) -> Samples:
    with ExitStack() as stack:
        writers = [stack.enter_context(contender.process(lake)) for _ in range(WRITERS)]
        for writer in writers:
            writer.start(get_ready, lake).result()
        start = time.perf_counter()
        running = [writer.start(try_commits, number) for number, writer in enumerate(writers)]
        successes = sum(future.result() for future in running)
        seconds = time.perf_counter() - start
        [(stored,)] = writers[0](f"SELECT count(*) FROM t WHERE id >= {FIRST_NEW_ID}")
    return Samples([seconds / successes], [f"{stored - successes} rows more than successful commits"])


def update_own_rows(connection: DuckDBPyConnection, writer: int, count: int) -> int:
    successes = 0
    for number in range(count):
        with suppress(duckdb.Error):
            connection.execute(f"UPDATE t SET amount = 1000 WHERE id = {number * WRITERS + writer}")
            successes += 1
    return successes


def updates_by(writer_count: int) -> Callable[[Contender, Lake, float], Samples]:
    """The same number of updates in all, each of another row."""

    def measure(contender: Contender, lake: Lake, _scale: float) -> Samples:
        with ExitStack() as stack:
            writers = [stack.enter_context(contender.process(lake)) for _ in range(writer_count)]
            for number, writer in enumerate(writers):
                writer.start(get_ready, lake).result()
                writer(insert_one(number))
            start = time.perf_counter()
            count = UPDATES // writer_count
            running = [writer.start(update_own_rows, number, count) for number, writer in enumerate(writers)]
            successes = sum(future.result() for future in running)
            seconds = time.perf_counter() - start
            [(stored,)] = writers[0]("SELECT count(*) FROM t WHERE amount = 1000")
        return Samples([seconds / successes], [f"{stored - successes} rows more than successful commits"])

    return measure


def bare_transaction(connection: DuckDBPyConnection, lake: Lake, _scale: float) -> Samples:
    """The limit of a commit: three rows, written durably through the catalog's own driver."""
    with bare_catalog(connection, lake) as catalog:
        execute = catalog.executescript if lake.kind == "sqlite" else catalog.execute
        if lake.kind == "sqlite":
            execute("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL")
        execute("; ".join(f"CREATE TABLE bare{table} (id BIGINT PRIMARY KEY)" for table in range(3)))
        seconds = []
        for number in range(50):
            inserts = "; ".join(f"INSERT INTO bare{table} VALUES ({number})" for table in range(3))
            start = time.perf_counter()
            execute(f"BEGIN; {inserts}; COMMIT")
            seconds.append(time.perf_counter() - start)
    return Samples(seconds, [])
