"""TPC-H, at the benchmark's scale."""

from __future__ import annotations

import json
import shutil
from pathlib import Path

from duckdb import DuckDBPyConnection

from bench.fixtures import CACHE
from bench.lakes import write
from bench.measuring import Samples, timed, use
from scripts.catalogs import Lake
from scripts.hosts import OFFICIAL, official_extension
from scripts.other_process import OtherProcess

TABLES = ["customer", "lineitem", "nation", "orders", "part", "partsupp", "region", "supplier"]
QUERIES = "queries.json"


def sources(scale: float) -> Path:
    return CACHE / f"tpch-{scale:g}"


def source(table: str, scale: float) -> Path:
    return sources(scale) / f"{table}.parquet"


def generate(connection: DuckDBPyConnection, directory: Path, scale: float) -> None:
    """The queries are saved too, since only the default host has the tpch extension."""
    connection.load_extension(str(official_extension("tpch")))
    connection.execute(f"CALL dbgen(sf = {scale}); EXPORT DATABASE '{directory}' (FORMAT parquet)")
    queries = [query for (query,) in connection.execute("SELECT query FROM tpch_queries()").fetchall()]
    (directory / QUERIES).write_text(json.dumps(queries))


def tpch_lake(lake: Lake, scale: float) -> None:
    if not sources(scale).exists():
        partial = CACHE / "tpch-partial"
        shutil.rmtree(partial, ignore_errors=True)
        with OtherProcess(OFFICIAL, "duckdb") as process:
            process.start(generate, partial, scale).result()
        partial.rename(sources(scale))
    loads = [f"CREATE TABLE {table} AS FROM '{source(table, scale)}'" for table in TABLES]
    # The smallest table is inlined at first, and `read_parquet` needs it in a file.
    write(lake, [*loads, "CALL ducklake_flush_inlined_data('lake')"])


def load_lineitem(connection: DuckDBPyConnection, lake: Lake, scale: float) -> Samples:
    use(connection, lake)
    load = f"CREATE TABLE loaded AS FROM '{source('lineitem', scale)}'"
    return timed(connection, [load], "SELECT count(*), sum(l_extendedprice) FROM loaded")


def copy_lineitem(connection: DuckDBPyConnection, lake: Lake, scale: float) -> Samples:
    return timed(connection, [f"COPY (FROM '{source('lineitem', scale)}') TO '{lake.directory}/copied.parquet'"])


def all_queries(connection: DuckDBPyConnection, scale: float) -> Samples:
    """One sample is a pass over the 22 queries."""
    each = timed(connection, json.loads((sources(scale) / QUERIES).read_text()))
    return Samples([sum(each.seconds)], each.answers)


def queries_of_lake(connection: DuckDBPyConnection, lake: Lake, scale: float) -> Samples:
    use(connection, lake)
    return all_queries(connection, scale)


def queries_of_parquet(connection: DuckDBPyConnection, lake: Lake, scale: float) -> Samples:
    for table in TABLES:
        connection.execute(f"CREATE VIEW {table} AS FROM read_parquet('{lake.data_path}/main/{table}/*.parquet')")
    return all_queries(connection, scale)
