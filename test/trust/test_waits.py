"""Who waits for the write lock, how a wait ends, and how many connections a lake holds."""

import socket
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path

import duckdb
import pytest

from scripts.scratch_postgres import HOST
from trust.children import CONTEXT, Child
from trust.crew import THREADS, Crew
from trust.sessions import check_no_stray_files, runner, session, wait_until, write_lock

shared_catalogs = pytest.mark.parametrize("kind", ["sqlite", "postgres"])
only_postgres = pytest.mark.parametrize("kind", ["postgres"])
INSERT = "INSERT INTO lake.t FROM range(100)"
TOTAL = "SELECT sum(range) FROM lake.t"
OTHER_SESSIONS = "datname = current_database() AND pid <> pg_backend_pid() AND backend_type = 'client backend'"


@pytest.fixture
def table(lake, sql):
    sql(f"{lake.attach()}; CREATE TABLE lake.t AS FROM range(100)")


@pytest.fixture
def threads():
    with ThreadPoolExecutor(32) as threads:
        yield threads


def hold_lock(lake, is_held):
    with write_lock(lake):
        is_held.set()
        time.sleep(3600)


@pytest.fixture
def lock_holder(lake, table):
    """Makes a process that holds the write lock until it is killed."""

    def start():
        is_held = CONTEXT.Event()
        child = Child(hold_lock, lake, is_held)
        wait_until(is_held.is_set)
        return child

    return start


def interrupt(connection, job):
    """Repeats it, since one that comes before the statement has begun is forgotten."""
    while wait([job], timeout=0.2).not_done:
        connection.interrupt()
    return job.exception()


@shared_catalogs
def test_readers_pass_a_held_lock_and_its_queue(lake, host, sql, lock_holder, threads):
    with lock_holder():
        writers = [threads.submit(runner(host.cursor()), INSERT) for _ in range(12)]
        wait_until(lambda: len(lake.files()) == 13)
        assert sql(TOTAL) == sql(f"{TOTAL} AT (VERSION => 1)") == [(4950,)]
        for options in ([], ["READ_ONLY"]):
            with session(lake, *options) as newcomer:
                assert newcomer(TOTAL) == [(4950,)]
        assert not any(writer.done() for writer in writers)
    assert [writer.result() for writer in writers] == [[(100,)]] * 12
    assert sql(TOTAL) == [(13 * 4950,)]


@shared_catalogs
def test_a_wait_for_the_lock_can_be_interrupted(lake, host, sql, lock_holder, threads):
    """Of four writers, some wait in the catalog and some in this process's queue."""
    connections = [host.cursor() for _ in range(4)]
    with lock_holder():
        for connection in connections:
            connection.execute(f"BEGIN; {INSERT}")
        commits = [threads.submit(connection.execute, "COMMIT") for connection in connections]
        for connection, commit in reversed(list(zip(connections, commits, strict=True))):
            assert "interrupt" in str(interrupt(connection, commit)).lower()
        assert len(lake.files()) == 1
    for connection in connections:
        connection.execute(INSERT)
    assert sql(TOTAL) == [(5 * 4950,)]
    check_no_stray_files(lake, sql)


@pytest.mark.parametrize("kind", ["sqlite"])
def test_a_wait_for_the_lock_has_a_limit(lake, lock_holder):
    with session(lake, "META_BUSY_TIMEOUT 50") as sql:
        with lock_holder(), pytest.raises(duckdb.Error, match="(?i)lock"):
            sql(INSERT)
        assert len(lake.files()) == 1
        assert sql(f"{INSERT}; {TOTAL}") == [(2 * 4950,)]


@only_postgres
@pytest.mark.parametrize(("seconds", "message"), [(0, "(?i)interrupt"), (1, "(?i)time")])
def test_a_wait_for_a_silent_server_ends(lake, host, threads, seconds, message):
    with socket.create_server((HOST, 0)) as silent:
        target = f"{lake.target} port={silent.getsockname()[1]} connect_timeout={seconds}"
        job = threads.submit(host.execute, f"ATTACH 'ducklake:{target}' AS lake")
        if not seconds:
            interrupt(host, job)
        with pytest.raises(duckdb.Error, match=message):
            job.result()


def open_connections(lake):
    if lake.kind == "postgres":
        [(count,)] = lake.catalog_sql(f"SELECT count(*) FROM pg_stat_activity WHERE {OTHER_SESSIONS}")
        return count
    # Each SQLite connection has a descriptor of its own for the log.
    return descriptors(lake).count(f"{lake.catalog_file}-wal")


def descriptors(lake):
    paths = []
    for link in Path("/proc/self/fd").iterdir():
        with suppress(FileNotFoundError):
            paths.append(str(link.readlink()))
    return [path for path in paths if path.startswith(str(lake.directory))]


def read_and_write(worker):
    for _ in worker.rounds(2):
        worker.sql("INSERT INTO t VALUES (1); SELECT count(*) FROM t AT (VERSION => 1)")


@pytest.mark.parametrize("ending", ["detach", "close"])
@pytest.mark.usefixtures("table")
def test_connections_are_bounded_and_released(lake, host, sql, ending):
    with Crew(lake, host, THREADS) as crew:
        crew.wait_for([crew.start(read_and_write) for _ in range(32)])
    assert sql(TOTAL) == [(4950 + 64,)]
    if lake.kind != "duckdb":  # the pool closes none, so this is the most that it has had
        assert 1 <= open_connections(lake) <= 20
    if ending == "detach":
        sql("DETACH lake")
    else:
        host.close()
    assert descriptors(lake) == []
    wait_until(lambda: open_connections(lake) == 0)


@only_postgres
@pytest.mark.usefixtures("table")
def test_an_open_transaction_holds_nothing_in_the_catalog(lake, sql):
    sql(f"BEGIN; {INSERT}; {TOTAL}")
    assert set(lake.catalog_sql(f"SELECT state FROM pg_stat_activity WHERE {OTHER_SESSIONS}")) == {("idle",)}
    lake.catalog_sql(f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE {OTHER_SESSIONS}")
    assert sql(f"COMMIT; {TOTAL}") == [(2 * 4950,)]
