"""Appending a CSV file against `COPY … FROM` into the same kind of table: `python -m bench.csv_load`."""

from __future__ import annotations

import argparse
import os
import statistics
import tempfile
import time
from pathlib import Path

from duckdb import DuckDBPyConnection

from scripts.hosts import OURS, connect

TARGET = 1.3
ROWS = """
    SELECT range AS id, (hash(range) % 100000)::INTEGER AS customer, 'customer ' || hash(range, 1) % 50000 AS name,
        (hash(range, 2) % 1000000 / 100)::DECIMAL(12, 2) AS amount, hash(range, 3) % 1000000007 / 1000000007 AS score,
        DATE '2020-01-01' + (range % 2000)::INTEGER AS day, TIMESTAMP '2020-01-01' + to_seconds(range * 7) AS seen,
        range % 3 = 0 AS paid, if(range % 4 = 0, NULL, 'left at door ' || range % 997) AS note
    FROM range({})
"""
BYTES_PER_ROW = 100
LOADS = {"COPY": "COPY t FROM '{}'", "append": "CALL lake.append('t', '{}')"}


def load(connection: DuckDBPyConnection, statement: str) -> tuple[float, float, object]:
    """The seconds on the clock, those of the processors, and a digest of the rows."""
    connection.execute(f"CREATE OR REPLACE TABLE t AS {ROWS.format(0)}")
    os.sync()
    clock, processors = time.perf_counter(), time.process_time()
    connection.execute(statement).fetchall()
    seconds = time.perf_counter() - clock, time.process_time() - processors
    return *seconds, connection.execute("SELECT count(*), sum(hash(t)) FROM t").fetchone()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=1000, help="about how large the file is")
    parser.add_argument("--rounds", type=int, default=3, help="how often each side loads it, taking turns")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory, connect(OURS, "sqlite") as connection:
        file = Path(directory) / "rows.csv"
        connection.execute(f"COPY ({ROWS.format(arguments.megabytes * 10**6 // BYTES_PER_ROW)}) TO '{file}'")
        connection.execute(f"ATTACH 'ducklake:sqlite:{directory}/c.sqlite' AS lake (DATA_PATH '{directory}/data')")
        connection.execute("USE lake")
        rounds = [[load(connection, sql.format(file)) for sql in LOADS.values()] for _ in range(arguments.rounds)]
        if len({digest for runs in rounds for _, _, digest in runs}) != 1:
            raise SystemExit("The two loads gave different rows")
        print(f"{file.stat().st_size / 1e6:.0f} MB, medians of {arguments.rounds}")
    for place, title in enumerate(["clock", "processors"]):
        copy, append = (statistics.median(run[place] for run in runs) for runs in zip(*rounds, strict=True))
        print(f"{title}: COPY {copy:.2f} s, append {append:.2f} s, ratio {append / copy:.2f} (at most {TARGET})")


if __name__ == "__main__":
    main()
