"""Behind PgBouncer in transaction mode, clients share sessions and leave nothing in them."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from scripts.catalogs import postgres
from scripts.scratch_pooler import POOL_SIZE
from trust.sessions import check_no_stray_files, session, wait_until

pytestmark = [pytest.mark.parametrize("kind", ["postgres"]), pytest.mark.usefixtures("pooler")]

SESSION_STATE = """
    SELECT name, setting FROM pg_settings WHERE setting IS DISTINCT FROM reset_val AND name <> 'application_name'
    UNION ALL SELECT name, statement FROM pg_prepared_statements
    UNION ALL SELECT locktype, mode FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()
    ORDER BY 1"""
WAITERS = "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'relation'"


def pooled_states(lake):
    """Holds every session of the pool at once."""
    with ExitStack() as stack:
        clients = [stack.enter_context(postgres(lake.database)) for _ in range(POOL_SIZE)]
        for client in clients:
            stack.enter_context(client.transaction())
        return [client.execute(SESSION_STATE).fetchall() for client in clients]


def test_each_row_lands_in_its_own_table(lake):
    with session(lake) as first, session(lake) as second:
        first("CREATE TABLE a (v VARCHAR); CREATE TABLE b (v VARCHAR)")
        for number in range(10):
            first(f"INSERT INTO a VALUES ('a{number}')")
            second(f"INSERT INTO b VALUES ('b{number}')")
        for sql in (first, second):
            for table in "ab":
                assert sql(f"FROM {table} ORDER BY v") == [(f"{table}{number}",) for number in range(10)]


def test_no_session_keeps_a_trace(lake):
    before = pooled_states(lake)
    with session(lake) as writer, session(lake, "READ_ONLY") as reader:
        writer(
            "CREATE TABLE t AS FROM range(100); INSERT INTO t VALUES (100); DELETE FROM t WHERE range = 0; CHECKPOINT"
        )
        assert reader("SELECT count(*) FROM t WHERE range > 5") == [(95,)]
        assert pooled_states(lake) == before
        for number in range(2 * POOL_SIZE):
            lake.catalog_sql(f"CREATE TABLE another_programs_{number} ()")


def test_an_interrupt_stops_the_statement_at_the_server(lake, host, sql):
    sql(f"{lake.attach()}; USE lake; CREATE TABLE t (i INTEGER)")
    with ThreadPoolExecutor(1) as thread, postgres(lake.database) as blocker, blocker.transaction():
        blocker.execute("LOCK ducklake_snapshot")
        query = thread.submit(sql, "FROM t")
        wait_until(lambda: lake.catalog_sql(WAITERS))
        host.interrupt()
        assert "interrupt" in str(query.exception()).lower()
        assert not lake.catalog_sql(WAITERS)
    assert sql("INSERT INTO t VALUES (1); FROM t") == [(1,)]


def test_commits_ride_out_the_loss_of_the_pools_sessions(lake):
    others = "datname = current_database() AND pid <> pg_backend_pid()"
    with session(lake) as sql:
        sql("CREATE TABLE t (i INTEGER)")
        for _ in range(3):
            sql("BEGIN; INSERT INTO t FROM range(100)")
            lake.catalog_sql(f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE {others}")
            sql("COMMIT")
        assert sql("SELECT sum(i) FROM t") == [(3 * 4950,)]
        check_no_stray_files(lake, sql)
