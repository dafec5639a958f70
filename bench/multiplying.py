"""Makes a large lake from a small one by copying catalog rows, which is far faster than the commits would be."""

from __future__ import annotations

import sqlite3
from collections.abc import Sequence
from contextlib import closing

from scripts.catalogs import Lake

ROWS_PER_FILE = 100
FIRST_COPIED_FILE_ID = 1000
# PostgreSQL holds a lock for each table that a transaction creates, and has room for only so many.
TABLES_PER_TRANSACTION = 250


def numbers(lake: Lake, count: int) -> str:
    """A relation whose column `n` runs from 1 to `count`."""
    if lake.kind == "sqlite":
        series = f"WITH RECURSIVE series(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM series WHERE n < {count})"
        return f"({series} SELECT n FROM series) AS numbers"
    return f"generate_series(1, CAST({count} AS BIGINT)) AS numbers(n)"


def copy_rows(lake: Lake, table: str, template: str, count: int, skip: Sequence[int] = (), **changed: str) -> None:
    """Repeats the rows that meet `template` for each `n` in turn. `changed` gives the SQL of columns that differ."""
    values = ", ".join(changed.get(name, name) for name in columns(lake, table))
    kept = f"WHERE n NOT IN ({', '.join(map(str, skip))})" if skip else ""
    order = "" if lake.kind == "sqlite" else "ORDER BY n"  # SQLite loops over a CROSS JOIN as it is written
    lake.catalog_sql(f"""
        WITH template AS MATERIALIZED (SELECT * FROM {table} WHERE {template})
        INSERT INTO {table} SELECT {values} FROM {numbers(lake, count)} CROSS JOIN template {kept} {order}""")


def columns(lake: Lake, table: str) -> dict[str, str]:
    """The declared type of each column of a catalog table."""
    if lake.kind == "postgres":
        listed = "SELECT column_name, data_type FROM information_schema.columns"
        return dict(lake.catalog_sql(f"{listed} WHERE table_name = '{table}' ORDER BY ordinal_position"))
    return dict(lake.catalog_sql(f"SELECT name, type FROM pragma_table_info('{table}')"))


def create_tables(lake: Lake, tables: dict[str, dict[str, str]]) -> None:
    """Creates catalog tables, given the columns of each."""
    statements = [
        f"CREATE TABLE {table} ({', '.join(f'{name} {type_}' for name, type_ in types.items())})"
        for table, types in tables.items()
    ]
    step = TABLES_PER_TRANSACTION if lake.kind == "postgres" else len(statements)
    for start in range(0, len(statements), step):
        script = f"BEGIN; {'; '.join(statements[start : start + step])}; COMMIT"
        if lake.kind == "sqlite":
            with closing(sqlite3.connect(lake.catalog_file, isolation_level=None)) as file:
                file.executescript(script)
        else:
            lake.catalog_sql(script)


def newest(lake: Lake, counter: str) -> int:
    """A column of the newest snapshot."""
    [(value,)] = lake.catalog_sql(f"SELECT max({counter}) FROM ducklake_snapshot")
    return int(value)


def add_snapshots(lake: Lake, count: int, changes_made: str, **counters: str) -> None:
    """The `n`th follows the newest by `n`. All arguments after `count` are SQL."""
    last = f"snapshot_id = {newest(lake, 'snapshot_id')}"
    copy_rows(lake, "ducklake_snapshot", last, count, (), snapshot_id="snapshot_id + n", **counters)
    copy_rows(lake, "ducklake_snapshot_changes", last, count, snapshot_id="snapshot_id + n", changes_made=changes_made)


def record_rows(lake: Lake, added: int, highest_id: int) -> None:
    """Brings the statistics of the lake's only table up to date. Its first column is the one that grows."""
    lake.catalog_sql(f"""
        UPDATE ducklake_table_stats
        SET record_count = record_count + {added}, next_row_id = next_row_id + {highest_id + 1},
            file_size_bytes = (SELECT sum(file_size_bytes) FROM ducklake_data_file)""")
    lake.catalog_sql(f"UPDATE ducklake_table_column_stats SET max_value = '{highest_id}' WHERE column_id = 1")


def copy_first_file(lake: Lake, count: int, skip: Sequence[int] = (), **lifetime: str) -> None:
    """The `n`th copy claims the `n`th range of ids, and names a file that does not exist."""
    [(first, next_row_id)] = lake.catalog_sql(
        "SELECT min(data_file_id), max(row_id_start + record_count) FROM ducklake_data_file"
    )
    template, new_id, offset = f"data_file_id = {first}", f"{FIRST_COPIED_FILE_ID} + n", f"n * {ROWS_PER_FILE}"
    place = {"data_file_id": new_id, "path": "n || '-' || path", "row_id_start": f"{next_row_id} + {offset}"}
    copy_rows(lake, "ducklake_data_file", template, count, skip, **place, **lifetime)
    bounds = {
        bound: f"CASE column_id WHEN 1 THEN CAST(CAST({bound} AS BIGINT) + {offset} AS VARCHAR) ELSE {bound} END"
        for bound in ("min_value", "max_value")
    }
    copy_rows(lake, "ducklake_file_column_stats", template, count, skip, data_file_id=new_id, **bounds)
    copies = count - len({number for number in skip if 1 <= number <= count})
    record_rows(lake, copies * ROWS_PER_FILE, (count + 1) * ROWS_PER_FILE - 1)
