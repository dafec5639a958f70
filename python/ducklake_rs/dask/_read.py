"""Splits one snapshot of a table by files. The extension scans each share, so it applies deletes and schema changes."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

import dask.dataframe
import dask.utils
import duckdb
import pandas

from ducklake_rs._sql import identifier
from ducklake_rs.dask._filters import Condition, Filters, condition
from ducklake_rs.dask._lake import Lake, TableName, column

# The virtual column `filename` of an inlined row names its catalog table.
INLINED = Condition("regexp_full_match(filename, 'ducklake_inlined_data_[0-9]+_[0-9]+')")


class FilesMovedError(RuntimeError):
    """A merge or flush moved rows to other files after `read_table` had shared the files out."""


@dataclass(frozen=True)
class Table:
    name: TableName
    columns: tuple[str, ...]
    types: tuple[str, ...]

    @staticmethod
    def describe(connection: duckdb.DuckDBPyConnection, name: TableName) -> Table:
        described = connection.execute(f"DESCRIBE lake.{name}").fetchall()
        try:
            connection.sql(f"SELECT _ducklake_row_id FROM lake.{name}")
        except duckdb.BinderException:
            raise ValueError(f"{name} is a view, which has no files to share out. Read the tables behind it") from None
        return Table(name, tuple(row[0] for row in described), tuple(row[1] for row in described))

    def rows(self, share: Condition) -> str:
        # The aliases keep a column called `filename` from hiding the virtual one.
        aliases = [f"c{place}" for place in range(len(self.columns))]
        restored = ", ".join(
            f"{alias} AS {identifier(name)}" for alias, name in zip(aliases, self.columns, strict=True)
        )
        return f"(SELECT {restored} FROM lake.{self.name} AS stored({', '.join(aliases)}) WHERE {share.sql})"

    def frame(
        self, connection: duckdb.DuckDBPyConnection, share: Condition, columns: Sequence[str], wanted: Condition
    ) -> pandas.DataFrame:
        selected = ", ".join(map(identifier, columns)) or "true"
        query = f"SELECT {selected} FROM {self.rows(share)} WHERE ({wanted.sql}\n)"
        rows = connection.execute(query, share.parameters + wanted.parameters).to_arrow_table()
        # With NumPy's types, a column's dtype would depend on whether this share has a NULL.
        frame = rows.to_pandas(types_mapper=pandas.ArrowDtype)
        return frame if columns else frame[[]]

    def files(self, connection: duckdb.DuckDBPyConnection) -> dict[str, int]:
        query = "SELECT data_file, data_file_size_bytes FROM lake.list_files(?, schema => ?)"
        return dict(connection.execute(query, [self.name.name, self.name.schema]).fetchall())

    def count_inlined(self, connection: duckdb.DuckDBPyConnection) -> int:
        return int(column(connection, f"SELECT count(*) FROM {self.rows(INLINED)}")[0])


@dataclass(frozen=True)
class FileShare:
    paths: tuple[str, ...]

    def condition(self) -> Condition:
        return Condition(f"filename IN ({', '.join('?' * len(self.paths))})", self.paths)

    def is_in_place(self, connection: duckdb.DuckDBPyConnection, table: Table) -> bool:
        return table.files(connection).keys() >= set(self.paths)


@dataclass(frozen=True)
class InlinedShare:
    count: int

    def condition(self) -> Condition:
        return INLINED

    def is_in_place(self, connection: duckdb.DuckDBPyConnection, table: Table) -> bool:
        return table.count_inlined(connection) == self.count


def file_shares(files: Iterable[tuple[str, int]], limit: int) -> Iterator[FileShare]:
    paths: list[str] = []
    total = 0
    for path, size in files:
        if paths and total + size > limit:
            yield FileShare(tuple(paths))
            paths, total = [], 0
        paths.append(path)
        total += size
    if paths:
        yield FileShare(tuple(paths))


def read_share(
    share: FileShare | InlinedShare, lake: Lake, table: Table, wanted: Condition, columns: Sequence[str]
) -> pandas.DataFrame:
    """Dask passes as `columns` only those that the computation uses."""
    with lake.attached() as connection:
        frame = table.frame(connection, share.condition(), columns, wanted)
        # Rows never move back, so a share that is in place after the scan was in place during it.
        if not share.is_in_place(connection, table):
            raise FilesMovedError(
                f"Maintenance has merged or flushed rows of {table.name} since read_table was called. Call it again, "
                f"with snapshot_version={lake.attach_options['snapshot_version']} to get the same rows"
            )
    return frame


def read_table(
    lake: str,
    table: str,
    *,
    columns: Sequence[str] | None = None,
    filters: Filters | None = None,
    snapshot_version: int | None = None,
    snapshot_time: datetime | str | None = None,
    partition_size: int | str = "64MiB",
    attach_options: Mapping[str, object] | None = None,
    setup: str = "",
) -> dask.dataframe.DataFrame:
    """A Dask DataFrame of one snapshot of a table, by default the newest at the time of this call.

    Args:
        lake: the text that ATTACH takes, such as `'ducklake:postgres:dbname=lake host=db'`.
        table: `'table'` or `'schema.table'`.
        columns: the columns to read. Dask also leaves out those that a computation does not use.
        filters: a SQL condition; a list of `(column, operator, value)` that must all hold; or a list of such lists, of
            which one must hold. Files that cannot match are not opened.
        snapshot_version: the id of the snapshot to read.
        snapshot_time: reads the last snapshot that is not later.
        partition_size: the most bytes of Parquet in a partition, though a file is never split.
        attach_options: options of ATTACH, such as `{'METADATA_SCHEMA': 'sales'}`.
        setup: SQL that every connection runs before ATTACH, such as CREATE SECRET.
    """
    name = TableName.parse(table)
    limit = dask.utils.parse_bytes(partition_size)
    latest = Lake(lake, attach_options or {}, setup).with_options(read_only=True)
    moment = {"snapshot_version": snapshot_version, "snapshot_time": snapshot_time}
    chosen = latest.with_options(**{option: value for option, value in moment.items() if value is not None})
    with chosen.attached() as connection:
        connection.begin()
        (snapshot,) = column(connection, "FROM lake.current_snapshot()")
        source = Table.describe(connection, name)
        wanted = condition(filters, dict(zip(map(str.lower, source.columns), source.types, strict=True)))
        selected = source.columns if columns is None else [columns] if isinstance(columns, str) else columns
        meta = source.frame(connection, Condition("false"), selected, wanted)
        # In this order, a flush between the two calls fails the count's check instead of hiding rows from both.
        inlined = source.count_inlined(connection)
        shares: list[FileShare | InlinedShare] = [*file_shares(source.files(connection).items(), limit)]
    if inlined or not shares:
        shares.append(InlinedShare(inlined))
    pinned = chosen.with_options(snapshot_version=snapshot, snapshot_time=None)
    frame: dask.dataframe.DataFrame = dask.dataframe.from_map(
        read_share, shares, args=[pinned, source, wanted], meta=meta, label="read-ducklake"
    )
    return frame
