"""Workloads that look up one row. No two lookups of a run ask for the same one."""

from __future__ import annotations

import time

from duckdb import DuckDBPyConnection

from bench.lakes import real_file_numbers, scaled
from bench.measuring import Samples, bare_catalog, timed, use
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


def cold_id(scale: float) -> int:
    return real_file_numbers(scale)[7] * ROWS_PER_FILE


def many_files_cold(connection: DuckDBPyConnection, lake: Lake, scale: float) -> Samples:
    return timed(connection, [f"{lake.attach()}; FROM lake.t WHERE id = {cold_id(scale)}"])


def many_tables_cold(connection: DuckDBPyConnection, lake: Lake, _scale: float) -> Samples:
    return timed(connection, [f"{lake.attach()}; FROM lake.t7 WHERE c0 = 42"])


def by_hand(connection: DuckDBPyConnection, lake: Lake, find_id: str, table: str, condition: str) -> Samples:
    """The limit of a first answer: open the catalog, find the file with two queries, and read it."""
    start = time.perf_counter()
    with bare_catalog(connection, lake) as catalog:
        [(file_id,)] = catalog.execute(find_id).fetchall()
        [(name,)] = catalog.execute(f"SELECT path FROM ducklake_data_file WHERE data_file_id = {file_id}").fetchall()
        answer = connection.execute(f"FROM '{lake.data_path}/main/{table}/{name}' WHERE {condition}").fetchall()
        return Samples([time.perf_counter() - start], [answer])


def many_files_by_hand(connection: DuckDBPyConnection, lake: Lake, scale: float) -> Samples:
    find_id = f"""
        SELECT data_file_id FROM ducklake_file_column_stats WHERE table_id = 1 AND column_id = 1
        AND {cold_id(scale)} BETWEEN CAST(min_value AS BIGINT) AND CAST(max_value AS BIGINT)"""
    return by_hand(connection, lake, find_id, "t", f"id = {cold_id(scale)}")


def many_tables_by_hand(connection: DuckDBPyConnection, lake: Lake, _scale: float) -> Samples:
    find_id = "SELECT data_file_id FROM ducklake_data_file JOIN ducklake_table USING (table_id) WHERE table_name = 't7'"
    return by_hand(connection, lake, find_id, "t7", "c0 = 42")
