"""A forked child leaves its parent's lake alone, and can attach the lake for itself."""

import hashlib
import multiprocessing
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import duckdb
import pytest

from scripts.catalogs import postgres
from scripts.hosts import FORKABLE, OURS, connect
from trust.children import CONTEXT, Child, in_child
from trust.sessions import check_no_stray_files, runner, session, wait_until

FORK = multiprocessing.get_context("fork")
ROOT = Path(__file__).parents[2]
shared_catalogs = pytest.mark.parametrize("kind", ["sqlite", "postgres"])
REFUSAL = "of which this one is a fork"

# The child leaves through the interpreter's own exit, and the parent through none, so only its log has the commits.
EXITING_CHILD = """
import os, sys
from scripts.hosts import FORKABLE, OURS, connect
connection = connect(OURS, "", **FORKABLE)
connection.execute(sys.argv[1] + "; USE lake; CREATE TABLE t AS SELECT 1 AS i")
connection.execute("BEGIN; INSERT INTO t FROM range(100)")
if os.fork() == 0:
    sys.exit()
assert os.wait()[1] == 0
connection.execute("COMMIT; INSERT INTO t VALUES (2)")
os._exit(0)
"""

# What a forked worker finds, since a connection cannot be pickled.
inherited = {}


def test_commits_after_a_childs_exit_survive(lake):
    subprocess.run([sys.executable, "-c", EXITING_CHILD, lake.attach()], cwd=ROOT, check=True)
    with session(lake) as sql:
        assert sql("SELECT count(*), sum(i) FROM t") == [(102, 4953)]
        check_no_stray_files(lake, sql)


def in_fork(function, *arguments):
    with FORK.Pool(1) as pool:
        return pool.apply(function, arguments)


def attach_for_children(lake):
    inherited["connection"] = connection = connect(OURS, lake.kind, **FORKABLE)
    connection.execute(f"{lake.attach()}; CREATE TABLE lake.t AS SELECT 1 AS i")
    return runner(connection)


def state(lake):
    """Every file's contents, and the catalog's sessions."""
    files = [path for path in lake.directory.rglob("*") if path.is_file()]
    sessions = "SELECT pid FROM pg_stat_activity WHERE application_name = 'ducklake' AND datname = current_database()"
    digests = {path: hashlib.sha256(path.read_bytes()).digest() for path in files}
    return digests, lake.catalog_sql(sessions) if lake.kind == "postgres" else []


def try_inherited(statements):
    """Returns the error of each statement, and closes the connection."""
    errors = []
    for statement in statements:
        try:
            inherited["connection"].execute(statement)
            errors.append("")
        except duckdb.Error as error:
            errors.append(str(error))
    inherited["connection"].close()
    return errors


def fork_at_each_point(lake):
    sql = attach_for_children(lake)
    idle = ["FROM lake.t", "INSERT INTO lake.t VALUES (5)", "CHECKPOINT lake", "FROM lake.snapshots()"]
    before = state(lake)
    for error in in_fork(try_inherited, idle):
        assert REFUSAL in error
    assert in_fork(try_inherited, ["DETACH lake"]) == [""]
    assert state(lake) == before

    sql("BEGIN; INSERT INTO lake.t FROM range(100)")
    before = state(lake)
    for statement in ["COMMIT", "INSERT INTO lake.t FROM range(100)"]:
        assert REFUSAL in in_fork(try_inherited, [statement])[0]
    assert in_fork(try_inherited, ["ROLLBACK"]) == [""]
    assert state(lake) == before
    return sql("COMMIT; SELECT count(*), sum(i) FROM lake.t")


def test_an_inherited_lake_is_refused_and_left_untouched(lake):
    assert in_child(fork_at_each_point, lake) == [(101, 4951)]


def attach_again(lake, number):
    """Even workers open a new database, and odd ones go on with that of the parent."""
    if number % 2:
        connection = inherited["connection"]
        connection.execute("DETACH lake")
    else:
        connection = connect(OURS, lake.kind, **FORKABLE)
    with connection:
        connection.execute(lake.attach())
        for _ in range(5):
            connection.execute(f"INSERT INTO lake.t VALUES ({number})")


def write_beside_workers(lake):
    sql = attach_for_children(lake)
    workers = [FORK.Process(target=attach_again, args=(lake, number)) for number in range(10, 14)]
    for worker in workers:
        worker.start()
        sql("INSERT INTO lake.t VALUES (2)")
    for worker in workers:
        worker.join()
        sql("INSERT INTO lake.t VALUES (3)")
    return [worker.exitcode for worker in workers]


@shared_catalogs
def test_workers_attach_for_themselves(lake):
    assert in_child(write_beside_workers, lake) == [0] * 4
    with session(lake) as sql:
        counts = sql("SELECT i, count(*) FROM t GROUP BY i ORDER BY i")
    assert counts == [(1, 1), (2, 4), (3, 4), (10, 5), (11, 5), (12, 5), (13, 5)]


def attach_a_duckdb_catalog_twice(lake):
    attach_for_children(lake)
    return in_fork(try_inherited, [lake.attach(name="again")])


@pytest.mark.parametrize("kind", ["duckdb"])
def test_a_child_cannot_share_its_parents_duckdb_catalog(lake):
    assert REFUSAL in in_child(attach_a_duckdb_catalog_twice, lake)[0]


def fork_and_sleep(lake, child):
    attach_for_children(lake)
    if os.fork() == 0:
        child.value = os.getpid()
    time.sleep(600)
    os._exit(0)


def holds_locks(pid):
    return any("lock:" in path.read_text() for path in Path(f"/proc/{pid}/fdinfo").iterdir())


@shared_catalogs
def test_a_child_keeps_no_lock_or_session_of_a_killed_parent(lake):
    child = CONTEXT.Value("i", lock=False)
    try:
        with Child(fork_and_sleep, lake, child):
            wait_until(lambda: child.value)
        if lake.kind == "postgres":
            with postgres() as server:
                sessions = f"SELECT FROM pg_stat_activity WHERE datname = '{lake.database}'"
                wait_until(lambda: not server.execute(sessions).fetchall())
        else:
            assert not holds_locks(child.value)
            assert str(lake.directory) not in Path(f"/proc/{child.value}/maps").read_text()
        with session(lake) as sql:
            assert sql("INSERT INTO t VALUES (3); FROM t ORDER BY i") == [(1,), (3,)]
    finally:
        if child.value:
            os.kill(child.value, signal.SIGKILL)
