"""Each system call by which a write reaches the disk or the server is made to fail in turn, or to kill the process."""

import signal
from collections import Counter
from itertools import count

import pytest

from scripts.hosts import OURS, connect
from trust import ledger
from trust.children import Child, Died
from trust.sessions import check_no_stray_files, check_sound, runner, session, write_lock
from trust.tracing import Trace

ERRORS = {
    "mkdir": "ENOSPC",
    "openat": "EMFILE",
    "write": "ENOSPC",
    "pwrite64": "ENOSPC",
    "ftruncate": "EIO",
    "fsync": "EIO",
    "fdatasync": "EIO",
    "unlink": "EIO",
    "sendto": "ECONNRESET",
}
# DuckDB 1.5 writes and syncs a data file with the first two, and DuckDB 2 with the others.
FILE_CALLS = ["write", "fsync", "pwrite64", "fdatasync"]
ERROR, KILL = "error", "kill"
KILLED = "killed"
DUCKDB_HEADERS = 3 * 4096
LEFT_OPEN = []


class Injection:
    """Strikes the call of this name that has this number in its thread."""

    def __init__(self, lake, fault, call, number):
        effect = "signal=KILL" if fault == KILL else f"error={ERRORS[call]}"
        self.trace = Trace(
            lake.directory / "trace", "-e", f"trace=?{call}", "-e", f"inject=?{call}:{effect}:when={number}"
        )
        self.lake, self.name, self.has_struck = lake, f"{fault} in {call} number {number}", False

    def run(self, function, *arguments):
        with Child(function, self.lake, self.trace, *arguments) as child:
            self.trace.follow(child)
            try:
                outcome = child.result()
            except Died as death:
                assert death.args == (-signal.SIGKILL,), f"the process crashed after {self.name}"
                outcome = KILLED
        self.has_struck = outcome == KILLED or "(INJECTED)" in self.trace.log.read_text()
        if outcome == KILLED and self.lake.kind == "postgres":
            with write_lock(self.lake):  # waits for the server to finish a commit that was on its way
                pass
        return outcome

    def spoilt_a_file(self):
        """Whether a write or a sync under the data path failed, which no commit may pass over."""
        failed = (call for call in self.trace.calls() if "(INJECTED)" in call.result)
        return any(call.name in FILE_CALLS and call.path.startswith(self.lake.data_url) for call in failed)


@pytest.fixture(params=[ERROR, KILL])
def injections(request, lake, size, record_figures):
    """Goes through the numbers of each call until the work has no such call. The quick form takes a few."""

    def each(quick_calls, stride=1):
        struck = Counter()
        for call in size(quick=quick_calls, full=ERRORS):
            for number in size(quick=[2], full=count(1, stride)):
                injection = Injection(lake, request.param, call, number)
                try:
                    yield injection
                except GeneratorExit:
                    print(f"The last fault was: {injection.name}")
                    raise
                if not injection.has_struck:
                    break
                struck[call] += 1
        assert struck
        record_figures({"faults": struck.total(), **struck})

    return each


def write_step(lake, trace, step):
    """Returns the error. The attachment must go on working after one."""
    with session(lake) as sql:
        with trace.window():
            error = ledger.attempt_step(sql, step)
        return error and str(error), ledger.check(sql), ledger.advance(sql, 1)


def test_transaction(lake, injections):
    with session(lake) as sql:
        sql(ledger.CREATE)
        last = ledger.advance(sql, 1)  # the next step writes data files, delete files and inlined rows
    for injection in injections(quick_calls=FILE_CALLS):
        outcome = injection.run(write_step, last + 1)
        with session(lake) as sql:
            found = ledger.check(sql)
            if outcome == KILLED:
                assert found in (last, last + 1)
            else:
                error, seen, carried_on = outcome
                assert error or not injection.spoilt_a_file()
                assert seen == (last if error else last + 1), error
                assert found == carried_on == seen + 1
            ledger.tidy(sql)
            last = ledger.advance(sql, last + ledger.PERIOD - found)
    with session(lake) as sql:
        check_no_stray_files(lake, sql)


def run_and_vanish(lake, trace, statement):
    """Returns the error, and leaves the lake attached for the kill that follows."""
    host = connect(OURS, lake.kind, threads="1")
    LEFT_OPEN.append(host)
    host.execute(f"{lake.attach()}; USE lake; INSERT INTO t VALUES (0, 0)")
    with trace.window():
        error = ledger.attempt(runner(host), statement)
    return error and str(error)


@pytest.mark.parametrize("files", [1, 4], ids=["in turn", "in parallel"])
def test_a_failed_sync_and_then_a_crash(lake, files):
    """The catalog's log may hold a commit whose sync failed, and recovery then finds it. Its files must be there."""
    insert, total = f"INSERT INTO t SELECT range % {files}, 1 FROM range(100)", "SELECT sum(i) FROM t"
    with session(lake) as sql:
        sql(f"CREATE TABLE t (part INTEGER, i INTEGER) PARTITIONED BY (part); {insert}")
    before, failures = 100, 0
    for call in ("fsync", "fdatasync"):
        for number in count(1):
            injection = Injection(lake, ERROR, call, number)
            error = injection.run(run_and_vanish, insert)
            assert bool(error) == injection.has_struck, injection.name
            with session(lake) as sql:
                check_sound(sql)
                [(found,)] = sql(total)
            outcomes = (0, 100) if error and "outcome of the commit is unknown" in error else (0 if error else 100,)
            assert found - before in outcomes, f"{injection.name}: {error}"
            before = found
            if not error:
                break
            failures += 1
    assert failures


def tidy_up(lake, trace, last):
    with session(lake) as sql:
        with trace.window():
            ledger.attempt(sql, "; ".join(ledger.MAINTENANCE.values()))
        assert ledger.check(sql) == last


def test_maintenance(lake, injections):
    with session(lake) as sql:
        sql(ledger.CREATE)
        ledger.advance(sql, 1)
        ledger.tidy(sql)  # leaves a file to merge with
        last = ledger.advance(sql, ledger.PERIOD)
    for injection in injections(quick_calls=["unlink"], stride=3):
        injection.run(tidy_up, last)
        with session(lake) as sql:
            assert ledger.check(sql) == last
            ledger.tidy(sql)
            # The sweep opens each folder, so emptied ones would add calls as fast as the test goes through them.
            for folder in list(lake.data_path.rglob("step=*")):
                if not any(folder.iterdir()):
                    folder.rmdir()
            last = ledger.advance(sql, ledger.PERIOD)
    with session(lake) as sql:
        check_no_stray_files(lake, sql)


def create_lake(lake, trace):
    with connect(OURS, lake.kind, threads="1") as host, trace.window():
        ledger.attempt(runner(host), lake.attach())


def test_creation(lake, injections):
    """What a failed creation leaves must not be in the way of the next."""
    for injection in injections(quick_calls=["sendto", "fsync", "fdatasync"], stride=3):
        injection.run(create_lake)
        if lake.kind == "duckdb" and lake.catalog_file.exists() and lake.catalog_file.stat().st_size < DUCKDB_HEADERS:
            lake.catalog_file.unlink()  # a documented limit: DuckDB opens no file whose headers it has not finished
        with session(lake) as sql:
            sql("CREATE TABLE t AS FROM range(100)")
            assert sql("SELECT snapshot_id FROM lake.snapshots() ORDER BY ALL") == [(0,), (1,)]
            check_no_stray_files(lake, sql)
        lake.empty()
