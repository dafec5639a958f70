"""What is in each fixture. Sizes are those of scale 1."""

from __future__ import annotations

from collections.abc import Iterable

from scripts.catalogs import Lake
from scripts.hosts import OFFICIAL
from scripts.other_process import OtherProcess

ROWS_PER_FILE = 100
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


def write_files(lake: Lake, numbers: Iterable[int]) -> None:
    inserts = (f"INSERT INTO t {rows(number * ROWS_PER_FILE, ROWS_PER_FILE)}" for number in numbers)
    write(lake, [f"CREATE TABLE t AS {rows(0, 0)}", *inserts])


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


def many_files(lake: Lake, scale: float) -> None:
    """Only the files that queries touch exist. The catalog rows of the others are copies, with their own ids."""
    real = real_file_numbers(scale)
    write_files(lake, real)
    total, first_id = real[-1] + 1, 1000
    digits = "(" + " UNION ALL ".join(f"SELECT {digit} AS d" for digit in range(10)) + ")"
    places = range(len(str(real[-1])))
    numbers = (
        f"(SELECT {' + '.join(f'p{place}.d * {10**place}' for place in places)} AS n "
        f"FROM {', '.join(f'{digits} AS p{place}' for place in places)}) AS numbers"
    )
    [(template,)] = lake.catalog_sql("SELECT min(data_file_id) FROM ducklake_data_file")
    wanted = f"data_file_id = {template} AND n < {total} AND n NOT IN {tuple(real)} ORDER BY n"
    lake.catalog_sql(f"""
        INSERT INTO ducklake_data_file (data_file_id, table_id, begin_snapshot, path, path_is_relative, file_format,
                                        record_count, file_size_bytes, footer_size, row_id_start)
        SELECT {first_id} + n, table_id, begin_snapshot, n || '-' || path, path_is_relative, file_format,
               record_count, file_size_bytes, footer_size, ({REAL_FILES} + n) * {ROWS_PER_FILE}
        FROM ducklake_data_file, {numbers} WHERE {wanted}""")
    lake.catalog_sql(f"""
        INSERT INTO ducklake_file_column_stats
        SELECT {first_id} + n, table_id, column_id, column_size_bytes, value_count, null_count,
               CASE column_id WHEN 1 THEN CAST(n * {ROWS_PER_FILE} AS VARCHAR) ELSE min_value END,
               CASE column_id WHEN 1 THEN CAST((n + 1) * {ROWS_PER_FILE} - 1 AS VARCHAR) ELSE max_value END,
               contains_nan, extra_stats
        FROM ducklake_file_column_stats, {numbers} WHERE {wanted}, column_id""")
    lake.catalog_sql(f"""
        UPDATE ducklake_table_stats
        SET record_count = {total * ROWS_PER_FILE}, next_row_id = {(REAL_FILES + total) * ROWS_PER_FILE},
            file_size_bytes = (SELECT sum(file_size_bytes) FROM ducklake_data_file)""")
    lake.catalog_sql(f"UPDATE ducklake_snapshot SET next_file_id = next_file_id + {first_id + total}")
