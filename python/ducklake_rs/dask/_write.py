"""Workers write files in transactions that they roll back, and the caller commits all those files as one snapshot."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import dask.dataframe
import duckdb
import pandas
import pyarrow
from dask.base import compute
from dask.delayed import delayed

from ducklake_rs._sql import identifier
from ducklake_rs.dask._columns import Columns, columns_of
from ducklake_rs.dask._lake import Lake, TableName, column

COMMIT_ATTEMPTS = 10
DEFER_KEYS = "SET ducklake_defer_keys = true"
SOURCE = "dask_partition"


@dataclass(frozen=True)
class Destination:
    name: TableName
    columns: Columns
    merge_schema: bool
    partition_by: tuple[str, ...]

    def append(self, connection: duckdb.DuckDBPyConnection, rows: pyarrow.Table) -> None:
        """Creates the table or merges the schema as needed, which gives the same columns in every transaction."""
        connection.register(SOURCE, connection.from_arrow(rows).select(self.columns.select_list))
        if not exists(connection, self.name):
            connection.execute(f"CREATE TABLE lake.{self.name} AS FROM {SOURCE} LIMIT 0")
            if self.partition_by:
                keys = (identifier(key) if key in self.columns.schema.names else key for key in self.partition_by)
                connection.execute(f"ALTER TABLE lake.{self.name} SET PARTITIONED BY ({', '.join(keys)})")
        column(connection, "FROM lake.append(?, ?, merge_schema => ?)", str(self.name), SOURCE, self.merge_schema)


def exists(connection: duckdb.DuckDBPyConnection, table: TableName) -> bool:
    try:
        connection.sql(f"FROM lake.{table}")
    except duckdb.CatalogException:
        return False
    return True


def data_location(connection: duckdb.DuckDBPyConnection) -> str:
    (path,) = column(connection, "SELECT data_path FROM lake.settings()")
    return str(path if "://" in path else Path(path).absolute())


def stage(partition: pandas.DataFrame, lake: Lake, destination: Destination, location: str) -> list[str]:
    """Only the result that Dask hands back is committed, so the files of a lost or repeated run are mere orphans."""
    if partition.empty:
        return []
    rows = destination.columns.arrow_table(partition)
    with lake.attached() as connection:
        if (own := data_location(connection)) != location:
            raise ValueError(
                f"This worker would write to {own} and not {location}. Give the lake an absolute DATA_PATH"
            )
        # The keys are checked once, when all files are together and an overwrite has deleted the old rows.
        connection.execute(DEFER_KEYS)
        connection.begin()
        # Inlined rows would vanish with the rollback. A table that this transaction creates can have no option.
        table = destination.name
        scope = {"schema": table.schema} | ({"table_name": table.name} if exists(connection, table) else {})
        named = ", ".join(f"{argument} => ?" for argument in scope)
        column(connection, f"FROM lake.set_option('data_inlining_row_limit', 0, {named})", *scope.values())
        destination.append(connection, rows)
        staged = column(connection, "SELECT staged FROM lake.stage_files(?)", str(table))
        connection.rollback()
    return staged


def write_table(
    frame: dask.dataframe.DataFrame,
    lake: str,
    table: str,
    *,
    mode: Literal["append", "overwrite"] = "append",
    merge_schema: bool = False,
    partition_by: Sequence[str] = (),
    types: Mapping[str, pyarrow.DataType] | None = None,
    author: str | None = None,
    message: str | None = None,
    attach_options: Mapping[str, object] | None = None,
    setup: str = "",
    compute_kwargs: Mapping[str, Any] | None = None,
) -> int | None:
    """Computes a frame and commits it as one snapshot. Returns that snapshot's id, or None if nothing changed.

    Args:
        frame: its columns are paired with the table's by name. The index is written if a level has a name.
        lake: the text that ATTACH takes, with a SQLite or PostgreSQL catalog.
        table: `'table'` or `'schema.table'`. It is created if it does not exist.
        mode: `'overwrite'` also deletes the rows that the table has at the commit.
        merge_schema: adds columns and widens types, as `lake.append` does.
        partition_by: the partition keys of a new table, such as `['region', 'year(ts)']`.
        types: Arrow types for some columns. An `object` column otherwise has the table's type, or else is text.
        author: labels the snapshot.
        message: labels the snapshot.
        attach_options: options of ATTACH, such as `{'DATA_PATH': 's3://bucket/lake/'}`.
        setup: SQL that every connection runs before ATTACH, such as CREATE SECRET.
        compute_kwargs: passed to `dask.compute`, such as `{'retries': 2}`.
    """
    if not isinstance(frame, dask.dataframe.DataFrame):
        raise TypeError(f"Expected a Dask DataFrame, not {type(frame)}. Use dask.dataframe.from_pandas or to_frame")
    if mode not in ("append", "overwrite"):
        raise ValueError(f"mode is 'append' or 'overwrite', not {mode!r}")
    # The `name` of a MultiIndex is None, whatever its levels are called.
    if any(level is not None for level in frame._meta.index.names):
        frame = frame.reset_index()
    if not all(isinstance(name, str) for name in frame.columns) or not frame.columns.is_unique:
        raise ValueError(f"Columns need distinct names that are strings. Rename {list(frame.columns)}")
    name, target = TableName.parse(table), Lake(lake, attach_options or {}, setup)
    keys = (partition_by,) if isinstance(partition_by, str) else tuple(partition_by)

    with target.attached() as connection:
        if column(connection, "SELECT catalog_type FROM lake.settings()") == ["duckdb"]:
            raise ValueError("A DuckDB catalog admits one writer, so workers cannot share it. Use SQLite or PostgreSQL")
        stored = connection.sql(f"FROM lake.{name} LIMIT 0") if exists(connection, name) else None
        destination = Destination(name, columns_of(frame, stored, types or {}), merge_schema, keys)
        location = data_location(connection)
        # A frame that does not fit the table fails here, before any work is done.
        connection.begin()
        destination.append(connection, destination.columns.schema.empty_table())
        connection.rollback()

    existing = target.with_options(create_if_not_exists=False)
    tasks = [delayed(stage, pure=False)(part, existing, destination, location) for part in frame.to_delayed()]
    staged = [file for files in compute(*tasks, **(compute_kwargs or {})) for file in files]

    with existing.attached() as connection:
        # An overwrite may bring back the keys that another table refers to.
        connection.execute(DEFER_KEYS)
        for attempt in range(1, COMMIT_ATTEMPTS + 1):
            connection.begin()
            if author or message:
                column(connection, "FROM lake.set_commit_message(?, ?)", author, message)
            if mode == "overwrite" and exists(connection, name):
                connection.execute(f"DELETE FROM lake.{name}")
            destination.append(connection, destination.columns.schema.empty_table())
            if staged:
                column(connection, "FROM lake.add_staged_files(?, ?)", str(name), staged)
            try:
                connection.commit()
                break
            except duckdb.TransactionException as error:
                # After any other error the commit may have landed, and a second one would double the rows.
                if "Transaction conflict" not in str(error) or attempt == COMMIT_ATTEMPTS:
                    raise
        snapshot: int | None = column(connection, "FROM lake.last_committed_snapshot()")[0]
    return snapshot
