"""On Ctrl-C, DuckDB's Python client stops waiting for a query and leaves it running."""

import signal
import time

import duckdb
import pytest

from scripts.hosts import OURS, connect
from trust.children import in_child
from trust.sessions import check_no_stray_files, runner, write_lock

CLEANUP = "CALL lake.cleanup_old_files(cleanup_all => true)"


def abandon_a_call(lake, opening, ending):
    """The call waits for the write lock, so only being stopped can end it."""
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    with connect(OURS, lake.kind, threads="2") as connection:
        sql = runner(connection)
        sql(f"{lake.attach()}; {opening}")
        signal.alarm(1)
        with pytest.raises((RuntimeError, KeyboardInterrupt)):
            sql(CLEANUP)
        if ending:
            try:
                return sql(ending)
            except duckdb.Error as error:
                return type(error).__name__


@pytest.mark.parametrize("kind", ["postgres"])
@pytest.mark.parametrize(
    ("opening", "ending", "expected"),
    [
        ("", "", None),
        ("", "SELECT count(*) FROM lake.t", [(200,)]),
        ("BEGIN; INSERT INTO lake.t FROM range(100)", "", None),
        ("BEGIN; INSERT INTO lake.t FROM range(100)", "SELECT count(*) FROM lake.t", "TransactionException"),
    ],
)
def test_the_next_statement_or_a_close_stops_the_call(lake, sql, opening, ending, expected):
    sql(f"{lake.attach()}; CREATE TABLE lake.t AS FROM range(100); INSERT INTO lake.t FROM range(100)")
    sql("CALL lake.merge_adjacent_files()")
    with write_lock(lake):
        assert in_child(abandon_a_call, lake, opening, ending) == expected
    assert sql("SELECT count(*) FROM lake.t") == [(200,)]
    check_no_stray_files(lake, sql)


def abandon_an_update(lake):
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    with connect(OURS, lake.kind, threads="4") as connection:
        sql = runner(connection)
        sql(lake.attach())
        for _ in range(3):
            signal.setitimer(signal.ITIMER_REAL, 0.1)
            with pytest.raises((RuntimeError, KeyboardInterrupt)):
                sql("UPDATE lake.t SET n = (SELECT count(sleep_ms(300)) + 1 FROM range(1))")
            # The workers have time to finish it.
            time.sleep(0.6)
        return sql("SELECT max(n) FROM lake.t")


@pytest.mark.parametrize("kind", ["sqlite"])
def test_an_abandoned_statement_does_not_commit(lake, sql):
    sql(f"{lake.attach()}; CREATE TABLE lake.t AS SELECT 0 AS n FROM range(100)")
    assert in_child(abandon_an_update, lake) == [(0,)]
