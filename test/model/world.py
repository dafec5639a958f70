"""A lake and a plain DuckDB database that receive the same statements."""

from collections import defaultdict
from copy import deepcopy

from model.probes import ALL_ROWS, by_part, draw_probe


class World:
    def __init__(self, draw, lake, hosts, plain):
        """`hosts` and `plain` are functions from SQL to rows. Several hosts take turns at the lake."""
        self.draw = draw
        self.lake = lake
        self.hosts = list(hosts)
        self.plain = plain
        self.tables = []
        self.before_transaction = None
        self.probes = {}  # by table identity
        self.history = {}  # the probes of each surviving snapshot
        self.newest = -1
        self.row_ids = defaultdict(dict)  # by table identity, then by id
        self.remembered = []  # each a version, a table as it was then, and the plain table that holds its rows
        self.tags = {}  # versions by name
        self.restored_at = defaultdict(set)  # versions by table identity
        self.statements = []
        self.last_check = None

    @property
    def in_transaction(self):
        return self.before_transaction is not None

    def on_lake(self, sql):
        self.statements.append(sql)
        self.last_check = None
        return self.hosts[0](sql)

    def ask_lake(self, sql):
        self.last_check = sql
        return self.hosts[0](sql)

    def on_both(self, sql):
        expected, actual = self.plain(sql), self.on_lake(sql)
        if sql.startswith(("INSERT", "UPDATE", "DELETE", "MERGE")):
            assert sorted(actual) == sorted(expected), f"the statement returned {actual}, not {expected}"

    def attach(self):
        self.on_lake(f"{self.lake.attach()}; USE lake")

    def detach(self):
        self.on_lake("USE memory; DETACH lake")

    def begin(self):
        self.on_lake("BEGIN")
        self.before_transaction = deepcopy(self.tables), dict(self.probes)
        # Plain tables refuse some mixes of DDL and DML in one transaction, so they roll back from copies.
        for table in self.tables:
            self.plain(f"CREATE OR REPLACE TABLE saved_{table.identity} AS FROM {table.sql}")

    def commit(self):
        self.on_lake("COMMIT")
        self.before_transaction = None

    def rollback(self):
        self.on_lake("ROLLBACK")
        for table in self.tables:
            self.plain(f"DROP TABLE {table.sql}")
        (self.tables, self.probes), self.before_transaction = self.before_transaction, None
        for table in self.tables:
            self.plain(f"CREATE TABLE {table.definition}; INSERT INTO {table.sql} FROM saved_{table.identity}")

    def compare(self, tables):
        """Checks these tables as they are now, and notes the state of any new snapshot."""
        for table in tables:
            probe = self.probes[table.identity] = draw_probe(self.draw, table)
            probe.expected = by_part(self.plain(probe.query(probe.parts)))
            self.check(table.identity, probe, probe.parts)
        if not self.in_transaction:
            [(newest,)] = self.ask_lake("FROM lake.current_snapshot()")
            for version in range(self.newest + 1, newest + 1):
                self.history[version] = {table.identity: self.probes[table.identity] for table in self.tables}
            self.newest = newest

    def forget(self, versions):
        """Checks that these versions have expired unless they have a tag, and returns those that have."""
        expired = set(versions) - set(self.tags.values())
        for version in expired:
            del self.history[version]
        surviving = [version for (version,) in self.ask_lake("SELECT snapshot_id FROM lake.snapshots() ORDER BY ALL")]
        assert surviving == sorted(self.history), f"snapshots {surviving} survive, not {sorted(self.history)}"
        return expired

    def compare_past(self, version):
        for identity, probe in self.history[version].items():
            # The official extension applies today's statistics to old snapshots.
            self.check(identity, probe, [ALL_ROWS] if self.draw.cautious else probe.parts, version)

    def check(self, identity, probe, parts, version=None):
        rows = self.ask_lake(probe.query(parts, version))
        answers = by_part(rows)
        for part in parts:
            expected, actual = probe.expected.get(part, []), answers.get(part, [])
            assert actual == expected, (
                f"{part}: the lake has {len(actual)} rows and the plain table {len(expected)}\n"
                f"only in the lake: {sorted(set(actual) - set(expected))[:5]}\n"
                f"only in the plain table: {sorted(set(expected) - set(actual))[:5]}"
            )
        # Uncommitted rows have provisional row ids, and the official extension's merge renumbers rows.
        if not self.draw.cautious and (version is not None or not self.in_transaction):
            self.check_row_ids(identity, [(id_, row_id) for part, id_, _, row_id in rows if part == ALL_ROWS])

    def check_row_ids(self, identity, pairs):
        known = self.row_ids[identity]
        for id_, row_id in pairs:
            assert known.setdefault(id_, row_id) == row_id, f"id {id_} moved from row id {known[id_]} to {row_id}"
        assert len(set(known.values())) == len(known), f"a row id was given twice: {known}"

    def replay_script(self):
        return "".join(f"{sql};\n" for sql in [*self.statements, self.last_check] if sql)
