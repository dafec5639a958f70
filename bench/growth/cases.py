"""Every case. Those of one lake run in this order, on one copy."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from bench.growth import statements
from bench.growth.lakes import (
    DELETED,
    DELETED_SPREAD,
    FILES,
    INCOMING,
    INLINED,
    SNAPSHOTS,
    TABLES,
    VERSIONS,
    LargeLake,
)
from bench.growth.probe import Probe
from scripts.catalogs import KINDS

SHARED_BY_PROCESSES = ("sqlite", "postgres")


@dataclass(frozen=True)
class Case:
    lake: LargeLake
    script: Callable[[Probe], None]
    touches_all: bool = False  # so that its cost may grow as the lake does
    kinds: Sequence[str] = tuple(KINDS)
    most_megabytes: int | None = None  # up to the stated size

    @property
    def name(self) -> str:
        return f"{self.lake.name}.{self.script.__name__}"


def queries_and_commits(lake: LargeLake) -> list[Case]:
    return [
        Case(lake, statements.cold_query),
        Case(lake, statements.warm_query),
        Case(lake, statements.cold_commit),
        Case(lake, statements.warm_commit),
        Case(lake, statements.query_after_own_commit),
    ]


CASES = [
    *queries_and_commits(SNAPSHOTS),
    Case(SNAPSHOTS, statements.expire_snapshots, touches_all=True),
    *queries_and_commits(VERSIONS),
    *queries_and_commits(TABLES),
    Case(TABLES, statements.show_all_tables, touches_all=True),
    Case(TABLES, statements.list_columns, touches_all=True),
    Case(TABLES, statements.query_after_ddl, kinds=SHARED_BY_PROCESSES),
    # It loads the list of files, and the bounds of the one column that it filters on.
    Case(FILES, statements.second_query, touches_all=True, most_megabytes=500),
    *queries_and_commits(FILES),
    Case(FILES, statements.query_after_insert, kinds=SHARED_BY_PROCESSES),
    Case(FILES, statements.query_after_delete, kinds=SHARED_BY_PROCESSES),
    Case(FILES, statements.query_after_ddl, kinds=SHARED_BY_PROCESSES),
    Case(FILES, statements.query_after_flush, kinds=SHARED_BY_PROCESSES),
    *queries_and_commits(INLINED),
    Case(INCOMING, statements.add_files, touches_all=True),
    Case(DELETED, statements.delete_row),
    # The format has one delete file for each data file, so all of it is written again.
    Case(DELETED, statements.delete_batch, touches_all=True),
    Case(DELETED_SPREAD, statements.delete_row),
    Case(DELETED_SPREAD, statements.delete_batch),
]
