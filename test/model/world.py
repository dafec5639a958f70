"""A lake and a plain DuckDB database that receive the same statements."""

from collections import defaultdict
from copy import deepcopy

import duckdb

from model.commits import apply_commit
from model.probes import ALL_ROWS, by_part, differing_ids, draw_probe
from model.sessions import State, Transaction
from model.steps import require
from scripts.catalogs import FORMATS

COMMITTED = "model"  # the schema of the plain tables that stand for the committed ones


class World:
    """Statements go to the current session. `tables`, and the names of plain tables, mean what that session sees."""

    def __init__(self, draw, lake, sessions, plain):
        """`plain` is a function from SQL to rows. In a cautious run, the sessions take turns at the lake."""
        self.draw = draw
        self.lake = lake
        self.sessions = sessions
        self.session = sessions[0]
        self.attached_hosts = set()
        self.takes_turns = draw.cautious and len(sessions) > 1
        # The other seeds keep their long transactions, and the steps that need an idle lake.
        self.overlaps = not draw.cautious and draw.chance(0.6)
        # The official extension knows only the first.
        self.format = FORMATS[0] if draw.cautious else draw.choice(FORMATS)
        self.plain = plain
        self.committed = State(COMMITTED)
        self.history = {}  # the probes of each surviving snapshot
        self.newest = -1
        self.row_ids = defaultdict(dict)  # by table identity, then by id
        self.remembered = []  # each a version, a table as it was then, and the plain table that holds its rows
        self.tags = {}  # versions by name
        self.restored_at = defaultdict(set)  # versions by table identity
        self.statements = []
        self.last_check = None

    @property
    def transaction(self):
        return self.session.transaction

    @property
    def in_transaction(self):
        return self.transaction is not None

    @property
    def has_rival(self):
        """Whether another session has committed since the current one's transaction began."""
        return self.in_transaction and self.transaction.snapshot < self.newest

    @property
    def open_sessions(self):
        return [session for session in self.sessions if session.transaction]

    @property
    def state(self):
        return self.transaction.state if self.in_transaction else self.committed

    @property
    def tables(self):
        return self.state.tables

    @property
    def visible_versions(self):
        last = self.transaction.snapshot if self.in_transaction else self.newest
        return sorted(version for version in self.history if version <= last)

    def on_lake(self, sql):
        if self.in_transaction:
            self.transaction.has_written = True
        return self.send(sql)

    def send(self, sql):
        """Runs a statement that the replay needs."""
        self.statements.append(sql)
        self.last_check = None
        return self.session.run(sql)

    def ask_lake(self, sql):
        self.last_check = sql
        return self.session.run(sql)

    def on_both(self, sql):
        expected, actual = self.plain(sql), self.on_lake(sql)
        if sql.startswith(("INSERT", "UPDATE", "DELETE", "MERGE")):
            assert sorted(actual) == sorted(expected), f"the statement returned {actual}, not {expected}"

    def flush_on_lake(self, sql):
        """A flush that finds its rows flushed by a rival conflicts at once, and not at the commit."""
        try:
            self.on_lake(sql)
        except duckdb.TransactionException as error:
            self.check_conflict(error)
            self.rollback(outcome="conflicted in a flush")

    def alter_plain(self, table, change):
        self.plain(f"ALTER TABLE {table.sql} {change}")
        if self.in_transaction:
            self.transaction.alterations[table.identity].append(change)

    def copy_plain(self, table, source, state):
        """Gives a state its plain table for `table`, with the rows of the plain table `source`."""
        self.plain(f"CREATE TABLE {state.schema}.{table.definition}")
        self.plain(f"INSERT INTO {state.schema}.{table.sql} FROM {source}")

    def note_restore(self, table):
        if self.in_transaction:
            self.transaction.restored.add(table.identity)
        else:
            self.restored_at[table.identity].add(self.newest + 1)

    def switch_to(self, session):
        self.session = session
        self.statements.append(f"-- In {session.name}")
        self.plain(f"USE {self.state.schema}")
        if session.host not in self.attached_hosts:
            self.attach()

    def attach(self, *options):
        if self.format != FORMATS[0]:
            options += (f"DUCKLAKE_VERSION '{self.format}'",)
        self.send(self.lake.attach(*options))
        self.attached_hosts.add(self.session.host)
        self.use("lake")

    def detach(self):
        self.use("memory")
        self.send("DETACH lake")
        self.attached_hosts.remove(self.session.host)

    def reattach(self):
        require(all(session.host != self.session.host for session in self.open_sessions))
        self.detach()
        self.attach()

    def migrate(self):
        """Every attachment has to be made anew for the newer format."""
        require(self.format == FORMATS[0] and not self.open_sessions)
        migrator = self.session
        for session in self.sessions:
            if session.host in self.attached_hosts:
                self.switch_to(session)
                self.detach()
        self.session = migrator
        self.statements.append(f"-- In {migrator.name}")
        self.format = FORMATS[1]
        self.attach("AUTOMATIC_MIGRATION true")

    def use(self, database):
        self.statements.append(f"USE {database}")
        for session in self.sessions:
            if session.host == self.session.host:
                session.run(f"USE {database}")

    def begin(self):
        # The first use of the lake fixes the snapshot.
        [(snapshot,)] = self.send("BEGIN; FROM lake.current_snapshot()")
        assert snapshot == self.newest, f"the transaction begins at snapshot {snapshot}, not {self.newest}"
        if others := self.open_sessions:
            is_shared = all(other.host == self.session.host for other in others)
            self.draw.transactions[f"began beside one of {'the same' if is_shared else 'another'} attachment"] += 1
        # Plain tables refuse some mixes of DDL and DML in one transaction, so each works on copies.
        at_start = State(COMMITTED, deepcopy(self.tables), dict(self.committed.probes))
        state = State(self.session.name, deepcopy(self.tables), dict(self.committed.probes))
        self.plain(f"CREATE SCHEMA {state.schema}; USE {state.schema}")
        for table in state.tables:
            self.copy_plain(table, f"{COMMITTED}.{table.sql}", state)
        self.session.transaction = Transaction(snapshot, at_start, state)

    def commit(self):
        try:
            self.send("COMMIT")
        except duckdb.TransactionException as error:
            self.check_conflict(error)
            self.end_transaction("conflicted", most_snapshots=0)
            return
        for identity in self.transaction.restored:
            self.restored_at[identity].add(self.newest + 1)
        if apply_commit(self, self.transaction):
            outcome = "committed after a rival's change to the same table"
        elif self.has_rival:
            outcome = (
                "committed after some other commit" if self.transaction.has_written else "only read beside a rival"
            )
        else:
            outcome = "committed without a rival"
        self.end_transaction(outcome, most_snapshots=1)

    def check_conflict(self, error):
        if "Transaction conflict" not in str(error):
            raise error
        assert self.has_rival, "there is a conflict without a rival"
        assert self.transaction.has_written, "a transaction that only read has a conflict"

    def rollback(self, outcome="rolled back"):
        self.send("ROLLBACK")
        self.end_transaction(outcome, most_snapshots=0)

    def end_transaction(self, outcome, most_snapshots):
        self.draw.transactions[outcome] += 1
        self.plain(f"USE {COMMITTED}; DROP SCHEMA {self.transaction.state.schema} CASCADE")
        self.session.transaction = None
        added = self.current_snapshot() - self.newest
        assert 0 <= added <= most_snapshots, f"a transaction that {outcome} added {added} snapshots"

    def current_snapshot(self):
        [(snapshot,)] = self.ask_lake("FROM lake.current_snapshot()")
        return snapshot

    def compare(self, tables):
        """Checks these tables as the session sees them now, and notes the state of any new snapshot."""
        for table in tables:
            probe = draw_probe(self.draw, table)
            probe.expected = by_part(self.plain(probe.query(probe.parts)))
            self.check(table.identity, probe, probe.parts)
            if self.in_transaction:
                self.note_in_transaction(table.identity, probe)
            self.state.probes[table.identity] = probe
        if not self.in_transaction:
            newest = self.current_snapshot()
            for version in range(self.newest + 1, newest + 1):
                self.history[version] = {table.identity: self.committed.probes[table.identity] for table in self.tables}
            self.newest = newest

    def note_in_transaction(self, identity, probe):
        if identity not in self.transaction.read:
            # A transaction keeps the view of its first read, so the replay needs that one.
            self.transaction.read.add(identity)
            self.statements.append(f"FROM {probe.table_sql}")
        # A step changes rows or columns. Only a restore changes both, and it is noted apart.
        earlier = self.state.probes.get(identity)
        if earlier and earlier.layout == probe.layout:
            self.transaction.changed_ids[identity] |= differing_ids(earlier.rows, probe.rows)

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
