"""Lakes that are large in one way each. Sizes are those of scale 1, and every lake has a table `t`."""

from __future__ import annotations

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from bench.fixtures import Fixture
from bench.lakes import REAL_FILES, many_files, real_file_numbers, rows, scaled, write, write_files
from bench.multiplying import (
    FIRST_COPIED_FILE_ID,
    ROWS_PER_FILE,
    add_snapshots,
    columns,
    copy_first_file,
    copy_rows,
    create_tables,
    newest,
    record_rows,
)
from scripts.catalogs import Lake
from scripts.hosts import plain_connection

WIDTH = 20
ROWS_PER_INLINED_INSERT = 10
FILES_WITH_DELETES = 100
TABLE_ID = 1  # of the first table in a new lake
OF_TABLE = f"table_id = {TABLE_ID}"
INLINED_TABLE = f"ducklake_inlined_data_{TABLE_ID}_1"


def first_ids(_scale: float) -> list[int]:
    return list(range(REAL_FILES))


@dataclass(frozen=True)
class LargeLake:
    name: str
    stated_size: int
    unit: str
    fixture: Fixture
    ids: Callable[[float], list[int]] = first_ids  # of rows of `t` that can be read

    def size(self, scale: float) -> int:
        return scaled(self.stated_size, scale)


def wide_rows(start: int, count: int) -> str:
    more = (f"category + {n} AS c{n}" if n % 4 else f"name || ' {n}' AS c{n}" for n in range(4, WIDTH))
    return f"SELECT *, {', '.join(more)} FROM ({rows(start, count)})"


def long_history(lake: Lake, scale: float) -> None:
    """One file of `t` stays. Each snapshot deletes the file that the one before it added, and adds another."""
    write_files(lake, [0])
    last = newest(lake, "snapshot_id")
    count = SNAPSHOTS.size(scale) - last - 1
    copy_first_file(lake, count - 1, begin_snapshot=f"{last} + n", end_snapshot=f"{last} + n + 1")
    inserted, deleted = f"inserted_into_table:{TABLE_ID}", f"deleted_from_table:{TABLE_ID}"
    changes = f"CASE n WHEN 1 THEN '{inserted}' WHEN {count} THEN '{deleted}' ELSE '{inserted},{deleted}' END"
    add_snapshots(lake, count, changes, next_file_id=f"{FIRST_COPIED_FILE_ID} + n + 1")


def many_versions(lake: Lake, scale: float) -> None:
    """Each version renames the last column, and so has an inlined table of its own, which is empty."""
    write_files(lake, [0])
    last, count = newest(lake, "snapshot_id"), VERSIONS.size(scale) - 1
    begin, version = f"{last} + n", "schema_version + n"
    end = f"CASE WHEN n < {count} THEN {begin} + 1 END"
    renamed = {"column_name": "'amount' || n", "begin_snapshot": begin, "end_snapshot": end}
    copy_rows(lake, "ducklake_column", "column_name = 'amount'", count, (), **renamed)
    lake.catalog_sql(f"UPDATE ducklake_column SET end_snapshot = {last + 1} WHERE column_name = 'amount'")
    copy_rows(lake, "ducklake_schema_versions", OF_TABLE, count, begin_snapshot=begin, schema_version=version)
    name = f"'ducklake_inlined_data_{TABLE_ID}_' || ({version})"
    copy_rows(lake, "ducklake_inlined_data_tables", OF_TABLE, count, table_name=name, schema_version=version)
    types = columns(lake, INLINED_TABLE)
    amount = types.pop("amount")
    layouts = {f"ducklake_inlined_data_{TABLE_ID}_{1 + n}": types | {f"amount{n}": amount} for n in range(1, count + 1)}
    create_tables(lake, layouts)
    add_snapshots(lake, count, f"'altered_table:{TABLE_ID}'", schema_version=version)


def many_wide_tables(lake: Lake, scale: float) -> None:
    """Each table was created by a snapshot of its own, and has an empty inlined table. Only `t` has rows."""
    write_files(lake, [0], wide_rows)
    count = TABLES.size(scale) - 1
    id_, begin, version = "table_id + n", f"{newest(lake, 'snapshot_id')} + n", "schema_version + n"
    uuid = "'00000000-0000-4000-8000-' || (100000000000 + n)"
    uuid = uuid if lake.kind == "sqlite" else f"CAST({uuid} AS UUID)"
    identity = {"table_uuid": uuid, "table_name": "'t' || n", "path": "'t' || n || '/'"}
    copy_rows(lake, "ducklake_table", OF_TABLE, count, (), table_id=id_, begin_snapshot=begin, **identity)
    copy_rows(lake, "ducklake_column", OF_TABLE, count, table_id=id_, begin_snapshot=begin)
    versioned = {"table_id": id_, "schema_version": version}
    copy_rows(lake, "ducklake_schema_versions", OF_TABLE, count, (), begin_snapshot=begin, **versioned)
    name = f"'ducklake_inlined_data_' || ({id_}) || '_' || ({version})"
    copy_rows(lake, "ducklake_inlined_data_tables", OF_TABLE, count, (), table_name=name, **versioned)
    types = columns(lake, INLINED_TABLE)
    create_tables(lake, {f"ducklake_inlined_data_{TABLE_ID + n}_{1 + n}": types for n in range(1, count + 1)})
    created = """'created_table:"main"."t' || n || '"'"""
    add_snapshots(lake, count, created, schema_version=version, next_catalog_id="next_catalog_id + n")


def many_wide_files(lake: Lake, scale: float) -> None:
    many_files(lake, scale * 10, wide_rows)


def id_in_each_real_file(scale: float) -> list[int]:
    return [number * ROWS_PER_FILE for number in real_file_numbers(scale * 10)]


def many_inlined_rows(lake: Lake, scale: float) -> None:
    """They follow the rows of one file. Each snapshot inserted as many as are inlined by default."""
    write_files(lake, [0])
    write(lake, [f"INSERT INTO t {rows(ROWS_PER_FILE, 1)}"])
    last, count = newest(lake, "snapshot_id"), INLINED.size(scale) - 1
    text = "CAST('name ' || (n % 100) AS BYTEA)" if lake.kind == "postgres" else "'name ' || (n % 100)"
    values = {"id": "id + n", "category": "n % 100", "name": text, "amount": "n % 100 / 4.0"}
    begin = f"{last} + (n - n % {ROWS_PER_INLINED_INSERT}) / {ROWS_PER_INLINED_INSERT}"
    copy_rows(lake, INLINED_TABLE, "true", count, (), row_id="row_id + n", begin_snapshot=begin, **values)
    inserts = count // ROWS_PER_INLINED_INSERT
    add_snapshots(lake, inserts, f"'inlined_insert:{TABLE_ID}'", next_file_id="next_file_id + n")
    record_rows(lake, count, ROWS_PER_FILE + count)


def inlined_ids(scale: float) -> list[int]:
    return [ROWS_PER_FILE + INLINED.size(scale) * index // REAL_FILES for index in range(REAL_FILES)]


def incoming_folder(lake: Lake) -> Path:
    return lake.data_path / "incoming"


def files_to_add(lake: Lake, scale: float) -> None:
    """`t` is empty, and the files beside it all hold the same rows."""
    write_files(lake, [])
    first = incoming_folder(lake) / "0.parquet"
    first.parent.mkdir()
    with plain_connection() as connection:
        connection.execute(f"COPY ({rows(0, ROWS_PER_FILE)}) TO '{first}'")
    for number in range(1, INCOMING.size(scale)):
        shutil.copy(first, first.with_stem(str(number)))


def write_half_deleted(lake: Lake, deleted: int, files: int) -> None:
    """The even ids are left."""
    length = 2 * deleted // files
    inserts = (f"INSERT INTO t FROM range({number * length}, {(number + 1) * length})" for number in range(files))
    write(lake, ["CREATE TABLE t (id BIGINT); BEGIN", *inserts, "COMMIT; DELETE FROM t WHERE id % 2 = 1"])


def deletes_in_one_file(lake: Lake, scale: float) -> None:
    write_half_deleted(lake, DELETED.size(scale), 1)


def deletes_in_many_files(lake: Lake, scale: float) -> None:
    write_half_deleted(lake, DELETED_SPREAD.size(scale), max(1, round(FILES_WITH_DELETES * scale)))


SNAPSHOTS = LargeLake("snapshots", 100_000, "snapshots", long_history)
VERSIONS = LargeLake("versions", 1000, "schema versions", many_versions)
TABLES = LargeLake("tables", 10_000, "tables", many_wide_tables)
FILES = LargeLake("files", 1_000_000, "files", many_wide_files, id_in_each_real_file)
INLINED = LargeLake("inlined", 100_000, "inlined rows", many_inlined_rows, inlined_ids)
INCOMING = LargeLake("incoming", 10_000, "files to add", files_to_add)
DELETED = LargeLake("deleted", 10_000_000, "deleted rows in one file", deletes_in_one_file)
DELETED_SPREAD = LargeLake("spread", 10_000_000, "deleted rows, 100,000 to a file", deletes_in_many_files)
