"""The catalog goes back in time: it loses its last commits, and gives out their ids again."""

import sqlite3
from contextlib import closing, contextmanager

import duckdb
import psycopg
import pytest

from scripts.catalogs import Lake
from scripts.scratch_postgres import scratch_server
from trust.sessions import check_sound, runner, session, wait_until

LOST = "the catalog has lost snapshot"


def ask(server, query):
    host, port = server.variables["PGHOST"], server.variables["PGPORT"]
    with psycopg.connect(host=host, port=port, target_session_attrs="any") as connection:
        return connection.execute(query).fetchone()[0]


@pytest.fixture(params=["postgres", "sqlite"])
def kind(request):
    return request.param


@pytest.fixture
def servers(kind, monkeypatch):
    """Clients are given both, and take the one that accepts writes."""
    if kind != "postgres":
        yield None
        return
    with scratch_server() as primary, scratch_server(primary) as standby:
        for name, value in primary.variables.items():
            monkeypatch.setenv(name, value)
        for name in ["PGHOST", "PGPORT"]:
            monkeypatch.setenv(name, f"{primary.variables[name]},{standby.variables[name]}")
        monkeypatch.setenv("PGTARGETSESSIONATTRS", "read-write")
        yield primary, standby


@pytest.fixture
def lake(kind, servers, tmp_path):
    return Lake(kind, tmp_path, "postgres")


@pytest.fixture
def losing(lake, servers):
    """What is committed within it is gone afterwards."""

    @contextmanager
    def by_failover():
        primary, standby = servers
        written = ask(primary, "SELECT pg_current_wal_flush_lsn()::text")
        wait_until(lambda: ask(standby, f"SELECT pg_last_wal_replay_lsn() >= '{written}'"))
        standby.stop("fast")
        yield
        primary.stop()
        standby.start()
        standby.promote()

    @contextmanager
    def by_restoring_a_backup():
        with closing(sqlite3.connect(lake.catalog_file)) as catalog, closing(sqlite3.connect(":memory:")) as backup:
            catalog.backup(backup)
            yield
            backup.backup(catalog)

    return by_failover if servers else by_restoring_a_backup


def test_attachments_forget_what_was_lost(lake, sql, losing):
    """Each attachment next looks at the catalog when it is at another distance from the snapshot that was lost."""
    names = ["behind", "level", "ahead"]
    sql("; ".join(lake.attach(name=name) for name in [*names, "lake"]))
    sql("CREATE TABLE lake.t AS SELECT 'kept' AS name")
    with losing():
        sql("BEGIN; INSERT INTO lake.t VALUES ('lost'); CREATE TABLE lake.u AS SELECT range AS lost FROM range(50)")
        sql("COMMIT")
        for name in [*names, "lake"]:
            assert sql(f"SELECT count(name), (SELECT max(lost + 1) FROM {name}.u) FROM {name}.t") == [(2, 50)]

    assert sql("FROM behind.t") == [("kept",)]
    with pytest.raises(duckdb.CatalogException):
        sql("FROM behind.u")
    with session(lake) as other:
        other("BEGIN; INSERT INTO t VALUES ('new'); CREATE TABLE u AS SELECT range AS new FROM range(100, 150); COMMIT")
        assert sql("DELETE FROM level.t WHERE name = 'lost'") == [(0,)]
        other("INSERT INTO u VALUES (150)")
    for name in [*names, "lake"]:
        assert sql(f"FROM {name}.t ORDER BY name") == [("kept",), ("new",)]
        assert sql(f"SELECT count(*) FROM {name}.u WHERE new >= 100") == [(51,)]
    check_sound(sql, deep=True)


def test_open_transactions_notice(lake, host, sql, losing):
    def begin(statement):
        run = runner(host.cursor())
        run(f"USE lake; BEGIN; {statement}")
        return run

    sql(f"{lake.attach()}; USE lake; CREATE TABLE t AS SELECT 'kept' AS name; CREATE TABLE unread (i INTEGER)")
    from_before = begin("INSERT INTO t VALUES ('patient')")
    with losing():
        sql("INSERT INTO t VALUES ('lost')")
        behind, level, ahead = (begin("DELETE FROM t WHERE name = 'lost'") for _ in range(3))
        reader = begin("FROM t")
        tagger = begin("CALL create_tag('release')")

    with pytest.raises(duckdb.TransactionException, match=LOST):
        behind("COMMIT")
    with session(lake) as other:
        other("BEGIN; INSERT INTO t VALUES ('new'); INSERT INTO unread VALUES (1); COMMIT")
        for transaction, statement in [(level, "COMMIT"), (reader, "FROM unread"), (tagger, "COMMIT")]:
            with pytest.raises(duckdb.TransactionException, match=LOST):
                transaction(statement)
        other("INSERT INTO unread VALUES (2)")
    with pytest.raises(duckdb.TransactionException, match=LOST):
        ahead("COMMIT")

    # Its start has survived. Its commit must not make the attachment take the lost row for an ancestor's.
    from_before("COMMIT")
    assert sql("FROM t ORDER BY name") == [("kept",), ("new",), ("patient",)]
    check_sound(sql)
