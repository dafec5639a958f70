"""What is in each fixture. Sizes are those of scale 1."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from bench.multiplying import FIRST_COPIED_FILE_ID, ROWS_PER_FILE, copy_first_file
from scripts.catalogs import Lake
from scripts.hosts import OFFICIAL
from scripts.other_process import OtherProcess

REAL_FILES = 20
WIDE_COLUMNS = ", ".join(f"c{number} {'VARCHAR' if number % 4 == 3 else 'BIGINT'}" for number in range(20))


def scaled(size: int, scale: float) -> int:
    return max(REAL_FILES, round(size * scale))


def rows(start: int, count: int) -> str:
    return (
        "SELECT range AS id, range % 100 AS category, 'name ' || range % 100 AS name, range % 100 / 4 AS amount "
        f"FROM range({start}, {start + count})"
    )


def write(lake: Lake, statements: Iterable[str]) -> None:
    with OtherProcess(OFFICIAL, lake.kind) as official:
        official(f"{lake.attach()}; USE lake")
        for statement in statements:
            official(statement)


def write_files(lake: Lake, numbers: Iterable[int], select: Callable[[int, int], str] = rows) -> None:
    inserts = (f"INSERT INTO t {select(number * ROWS_PER_FILE, ROWS_PER_FILE)}" for number in numbers)
    write(lake, [f"CREATE TABLE t AS {select(0, 0)}", *inserts])


def one_file(lake: Lake, scale: float) -> None:
    write(lake, [f"CREATE TABLE t AS {rows(0, scaled(100_000, scale))}"])


def small_files(lake: Lake, scale: float) -> None:
    write_files(lake, range(scaled(400, scale)))


def many_tables(lake: Lake, scale: float) -> None:
    tables = "; ".join(f"CREATE TABLE t{number} ({WIDE_COLUMNS})" for number in range(scaled(1000, scale)))
    write(lake, [f"BEGIN; {tables}; COMMIT", "INSERT INTO t7 (c0, c1) SELECT range, range * 2 FROM range(1000)"])


def real_file_numbers(scale: float) -> list[int]:
    """Spread evenly over `many_files`, from its first file to its last."""
    last = scaled(100_000, scale) - 1
    return [last * index // (REAL_FILES - 1) for index in range(REAL_FILES)]


def many_files(lake: Lake, scale: float, select: Callable[[int, int], str] = rows) -> None:
    """Only the files that queries touch exist. The catalog rows of the others are copies, with their own ids."""
    real = real_file_numbers(scale)
    write_files(lake, real, select)
    copy_first_file(lake, real[-1], skip=real)
    lake.catalog_sql(f"UPDATE ducklake_snapshot SET next_file_id = next_file_id + {FIRST_COPIED_FILE_ID + real[-1]}")
