"""Connections to the lake, and what each of them should see."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

from model.probes import Probe
from model.tables import Table


@dataclass
class State:
    """The lake's tables as they should be: committed, or within one transaction."""

    schema: str  # of the plain tables that hold the rows
    tables: list[Table] = field(default_factory=list)
    probes: dict[int, Probe] = field(default_factory=dict)  # the latest of each table, by its identity

    def find(self, identity):
        return next((table for table in self.tables if table.identity == identity), None)

    def rows(self, table):
        return self.probes[table.identity].rows


@dataclass
class Transaction:
    """What it has done is noted by table identity, to be done again to the rows of those who commit before it."""

    snapshot: int
    at_start: State
    state: State
    has_written: bool = False
    read: set[int] = field(default_factory=set)
    restored: set[int] = field(default_factory=set)
    changed_ids: dict[int, set[int]] = field(default_factory=lambda: defaultdict(set))
    alterations: dict[int, list[str]] = field(default_factory=lambda: defaultdict(list))


@dataclass(eq=False)
class Session:
    """A connection. Those of one host share an attachment, and so its caches."""

    host: str
    number: int
    run: Callable[[str], list]
    transaction: Transaction | None = None

    @property
    def name(self):
        return f"{self.host}_{self.number}"
