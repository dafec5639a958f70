"""Stores a small lake on each kind of catalog with a release's build, and what that build reads from it.

test/released checks that every later build reads the same. Run it through `python -m scripts.scratch_postgres`.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import tarfile
import tempfile
from contextlib import chdir
from pathlib import Path

import duckdb

from scripts.catalogs import KINDS, Lake, scratch_lake
from scripts.hosts import plain_connection

FIXTURES = Path(__file__).resolve().parents[1] / "test" / "released"
ANSWERS, DUMP = "answers.json", "catalog.sql"
TABLES = """
    SELECT schema_name, table_name, t.begin_snapshot, t.end_snapshot
    FROM __ducklake_metadata_lake.ducklake_table t JOIN __ducklake_metadata_lake.ducklake_schema USING (schema_id)"""
LISTINGS = [
    "FROM lake.snapshots()",
    "FROM lake.tags()",
    "FROM lake.batches()",
    "SELECT option_name, value, scope, scope_entry FROM lake.options()",
    "SELECT snapshot_id, operation FROM lake.table_history('restored')",
    "FROM lake.table_changes('sales.orders', 9, 12)",
    "SELECT table_name, comment FROM duckdb_tables() WHERE database_name = 'lake'",
    "SELECT table_name, column_name, data_type, is_nullable, comment FROM duckdb_columns() "
    "WHERE database_name = 'lake'",
    "FROM totals",
    "FROM large(100)",
    "FROM sales.orders AT (VERSION => 'loaded')",
]


def answer(connection: duckdb.DuckDBPyConnection, query: str) -> list[str]:
    return sorted(text for (text,) in connection.execute(f"SELECT r::VARCHAR FROM ({query}) r").fetchall())


def queries(connection: duckdb.DuckDBPyConnection) -> list[str]:
    """The listings, and each table at each of its snapshots."""
    snapshots = [id for (id,) in connection.execute("SELECT snapshot_id FROM lake.snapshots()").fetchall()]
    return LISTINGS + [
        f"SELECT rowid, * FROM {schema}.{table} AT (VERSION => {id})"
        for schema, table, begin, end in sorted(connection.execute(TABLES).fetchall(), key=str)
        for id in snapshots
        if begin <= id and (end is None or id < end)
    ]


def fill(lake: Lake, extension: Path) -> None:
    (lake.directory / "archive").mkdir()
    with chdir(lake.directory), plain_connection() as connection:
        connection.load_extension(str(extension))
        connection.execute(f"ATTACH 'ducklake:{lake.target}' AS lake (DATA_PATH 'data/'); USE lake")
        connection.execute((FIXTURES / "every_feature.sql").read_text())
        answers = {query: answer(connection, query) for query in queries(connection)}
    (lake.directory / ANSWERS).write_text(json.dumps(answers, indent=1))
    if lake.kind == "postgres":
        dump = [str(Path(os.environ["PG_BIN"]) / "pg_dump"), "--no-owner", "--inserts", lake.database]
        lines = subprocess.check_output(dump, text=True).splitlines(keepends=True)
        # Only psql knows the commands that begin with a backslash.
        (lake.directory / DUMP).write_text("".join(line for line in lines if not line.startswith("\\")))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("release", help="names the folder in test/released")
    parser.add_argument("extension", type=Path, help="that release's build")
    args = parser.parse_args()
    (FIXTURES / args.release).mkdir()
    for kind in KINDS:
        with tempfile.TemporaryDirectory() as directory, scratch_lake(kind, Path(directory)) as lake:
            fill(lake, args.extension.resolve())
            with tarfile.open(FIXTURES / args.release / f"{kind}.tar.xz", "w:xz") as archive:
                archive.add(directory, arcname=".")


if __name__ == "__main__":
    main()
