"""Every workload, with the ratio that we aim for on each catalog."""

from __future__ import annotations

from bench import lakes, reads, tpch, writes
from bench.measuring import Workload, in_one_process


def targets(sqlite: float, postgres: float, duckdb: float) -> dict[str, float]:
    return {"sqlite": sqlite, "postgres": postgres, "duckdb": duckdb}


WORKLOADS = [
    Workload(
        "insert_row",
        "one-row INSERT, committed",
        lakes.one_file,
        in_one_process(writes.insert_row),
        targets(10, 6, 2.5),
        rounds=2,
        spoils_lake=True,
        limit=writes.bare_transaction,
    ),
    Workload(
        "insert_batch",
        "1,000-row INSERT, committed",
        lakes.one_file,
        in_one_process(writes.insert_batch),
        targets(4, 2.5, 2),
        rounds=2,
        spoils_lake=True,
        limit=writes.bare_transaction,
    ),
    Workload(
        "update_row",
        "one-row UPDATE in 100,000 rows",
        lakes.one_file,
        in_one_process(writes.update_row),
        targets(4, 3, 2),
        rounds=2,
        spoils_lake=True,
        limit=writes.bare_transaction,
    ),
    Workload(
        "point_query",
        "point query, one file",
        lakes.one_file,
        in_one_process(reads.point_query),
        targets(1.8, 1.8, 1.5),
        rounds=2,
        limit=reads.point_query_of_parquet,
    ),
    Workload(
        "many_files",
        "point query, 100,000 files, repeated",
        lakes.many_files,
        in_one_process(reads.many_files_repeated),
        targets(100, 100, 20),
        limit=reads.one_of_many_files_of_parquet,
    ),
    Workload(
        "many_files_cold",
        "ATTACH to first answer, 100,000 files",
        lakes.many_files,
        in_one_process(reads.many_files_cold),
        targets(6, 4, 1.5),
        rounds=5,
        limit=reads.many_files_by_hand,
    ),
    Workload(
        "many_tables_cold",
        "ATTACH to first answer, 1,000 tables",
        lakes.many_tables,
        in_one_process(reads.many_tables_cold),
        targets(50, 40, 8),
        rounds=5,
        limit=reads.many_tables_by_hand,
    ),
    Workload(
        "many_tables_create",
        "CREATE TABLE and INSERT, 1,000 tables",
        lakes.many_tables,
        in_one_process(writes.create_and_insert),
        targets(100, 50, 15),
        spoils_lake=True,
    ),
    Workload(
        "merge_files",
        "merging 400 small files",
        lakes.small_files,
        in_one_process(writes.merge_files),
        targets(2, 2, 2),
        rounds=7,
        spoils_lake=True,
        limit=writes.merge_files_of_parquet,
    ),
    Workload(
        "concurrent_commits",
        "8 processes, per successful commit",
        lakes.one_file,
        writes.concurrent_commits,
        {"sqlite": 50, "postgres": 6},
        rounds=3,
        spoils_lake=True,
        limit=writes.bare_transaction,
    ),
    Workload(
        "tpch_load",
        "CREATE TABLE AS from TPC-H lineitem",
        tpch.tpch_lake,
        in_one_process(tpch.load_lineitem),
        targets(1, 1, 1),
        rounds=5,
        spoils_lake=True,
        limit=tpch.copy_lineitem,
    ),
    Workload(
        "tpch_queries",
        "the 22 TPC-H queries",
        tpch.tpch_lake,
        in_one_process(tpch.queries_of_lake),
        targets(1, 1, 1),
        rounds=3,
        limit=tpch.queries_of_parquet,
    ),
]
