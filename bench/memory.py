"""Peak resident memory of large writes under a memory limit: `python -m bench.memory`."""

from __future__ import annotations

import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import duckdb

from scripts.hosts import OUR_EXTENSION

SMALL_FILES = "CREATE TABLE small (part INTEGER, id BIGINT) PARTITIONED BY (part);" + 10 * (
    "INSERT INTO small SELECT range % 1000, range FROM range(20000);"
)
# Each step: what is prepared, what is measured, and a query with the answer that shows it was done.
STEPS = {
    "merge 10,000 files in 1,000 partitions": (
        SMALL_FILES,
        "CALL lake.merge_adjacent_files('small')",
        "SELECT count(*), count(DISTINCT filename) FROM small",
        (200_000, 1000),
    ),
    "insert 1 GB into 1,000 partitions": (
        "CREATE TABLE large (part INTEGER, id BIGINT, text VARCHAR) PARTITIONED BY (part)",
        "INSERT INTO large SELECT range % 1000, range, repeat(md5(range::VARCHAR), 8) FROM range(4000000)",
        "SELECT count(*), count(DISTINCT filename) FROM large",
        (4_000_000, 1000),
    ),
    "MERGE 20 million rows into 20 million, half of them new": (
        "CREATE TABLE target AS SELECT range AS id, 0 AS n FROM range(20000000)",
        "MERGE INTO target USING (SELECT 2 * range AS id FROM range(20000000)) AS source USING (id) "
        "WHEN MATCHED THEN UPDATE SET n = n + 1 WHEN NOT MATCHED THEN INSERT VALUES (source.id, 0)",
        "SELECT count(*), sum(n) FROM target",
        (30_000_000, 10_000_000),
    ),
    "MERGE 20 million rows into 30 million, none of them new": (
        "SELECT 1",
        "MERGE INTO target USING (SELECT range AS id FROM range(20000000) WHERE id % 100 > 0) AS source USING (id) "
        "WHEN MATCHED THEN UPDATE SET n = n + 1 WHEN NOT MATCHED THEN INSERT VALUES (source.id, 0)",
        "SELECT count(*), sum(n) FROM target",
        (30_000_000, 29_800_000),
    ),
}


def run(directory: str, sql: str) -> tuple[object, float, float]:
    """The first row, the seconds taken, and the process's peak in MB."""
    config = {"allow_unsigned_extensions": "true", "autoinstall_known_extensions": "false", "memory_limit": "500MB"}
    with duckdb.connect(config={**config, "temp_directory": f"{directory}/spill"}) as connection:
        connection.load_extension(str(OUR_EXTENSION))
        connection.execute(f"ATTACH 'ducklake:sqlite:{directory}/c.sqlite' AS lake (DATA_PATH '{directory}/data')")
        connection.execute("USE lake; SET enable_progress_bar = false")
        start = time.perf_counter()
        rows = connection.execute(sql).fetchall()
        seconds = time.perf_counter() - start
    return next(iter(rows), None), seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as directory,
        ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as processes,
    ):
        for name, (setup, statement, check, expected) in STEPS.items():
            processes.submit(run, directory, setup).result()
            _, seconds, megabytes = processes.submit(run, directory, statement).result()
            answer, _, _ = processes.submit(run, directory, check).result()
            if answer != expected:
                raise SystemExit(f"{name}: got {answer}, not {expected}")
            print(f"{name}: {megabytes:.0f} MB resident, {seconds:.1f} s", flush=True)


if __name__ == "__main__":
    main()
