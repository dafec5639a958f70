"""Workloads that look up one row. No two lookups of a run ask for the same one."""

from __future__ import annotations

from duckdb import DuckDBPyConnection

from bench.lakes import real_file_numbers, scaled
from bench.measuring import Samples, timed, use
from bench.multiplying import ROWS_PER_FILE
from scripts.catalogs import Lake


def spread_ids(scale: float) -> list[int]:
    return [number * 7919 % scaled(100_000, scale) for number in range(50)]


def point_query(connection: DuckDBPyConnection, lake: Lake, scale: float) -> Samples:
    use(connection, lake)
    return timed(connection, (f"FROM t WHERE id = {id_}" for id_ in spread_ids(scale)))


def point_query_of_parquet(connection: DuckDBPyConnection, lake: Lake, scale: float) -> Samples:
    [file] = lake.files()
    return timed(connection, (f"FROM read_parquet('{file}') WHERE id = {id_}" for id_ in spread_ids(scale)))


def many_files_repeated(connection: DuckDBPyConnection, lake: Lake, scale: float) -> Samples:
    use(connection, lake)
    ids = (number * ROWS_PER_FILE + 42 for number in real_file_numbers(scale))
    return timed(connection, (f"FROM t WHERE id = {id_}" for id_ in ids))


def one_of_many_files_of_parquet(connection: DuckDBPyConnection, lake: Lake, _scale: float) -> Samples:
    owners = connection.execute(f"SELECT filename, min(id) FROM '{lake.data_path}/**/*.parquet' GROUP BY 1").fetchall()
    return timed(connection, (f"FROM read_parquet('{file}') WHERE id = {id_ + 42}" for file, id_ in owners))


def many_files_cold(connection: DuckDBPyConnection, lake: Lake, scale: float) -> Samples:
    return timed(connection, [f"{lake.attach()}; FROM lake.t WHERE id = {real_file_numbers(scale)[7] * ROWS_PER_FILE}"])


def many_tables_cold(connection: DuckDBPyConnection, lake: Lake, _scale: float) -> Samples:
    return timed(connection, [f"{lake.attach()}; FROM lake.t7 WHERE c0 = 42"])
