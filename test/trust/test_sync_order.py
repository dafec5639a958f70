"""What a power cut would leave, judged by the order of system calls."""

import re
from pathlib import Path

import pytest

from trust import ledger
from trust.children import Child
from trust.sessions import session
from trust.tracing import Trace

WRITES = {"write", "pwrite64", "writev", "pwritev", "sendto", "sendmsg"}
SYNCS = {"fsync", "fdatasync"}
TRACED = "trace=" + ",".join(f"?{name}" for name in [*WRITES, *SYNCS, "openat", "mkdir", "mkdirat", "unlink"])
STATEMENTS = {
    "insert": "INSERT INTO parts SELECT 100 + range % 5, range FROM range(100)",
    "create": "BEGIN; CREATE SCHEMA s; CREATE TABLE s.t AS FROM range(100); COMMIT",
    "delete": "BEGIN; DELETE FROM items WHERE item > 15; DELETE FROM parts WHERE item > 15; COMMIT",
    "flush": ledger.MAINTENANCE["flush"],
    "merge": "CALL lake.merge_adjacent_files('small_files')",
    "rewrite": ledger.MAINTENANCE["rewrite"],
}


def run_traced(lake, trace, statement):
    with session(lake) as sql, trace.window():
        sql(statement)


def calls_of(lake, statement):
    trace = Trace(lake.directory / "trace", "-e", TRACED, "-s", "1000000")
    with Child(run_traced, lake, trace, statement) as child:
        trace.follow(child)
        child.result()
    return [call for call in trace.calls() if not call.result.startswith("-1")]


def is_synced(calls, path, after, before=float("inf")):
    return any(c.name in SYNCS and c.path == str(path) and after < c.start and c.end < before for c in calls)


def creations(calls):
    made = (c for c in calls if c.name.startswith("mkdir") or (c.name == "openat" and "O_CREAT" in c.arguments))
    return {Path(call.path): call for call in made}


def check_catalog_is_synced(calls, written):
    last_write = max(call.end for call in calls if call.name in WRITES and call.path == written)
    assert is_synced(calls, written, after=last_write), f"{written} was not synced before the statement returned"


def check_order(lake, calls, new_files):
    # The first write to the catalog that names a new file begins the commit.
    names = re.compile("|".join(re.escape(file.name) for file in new_files))
    to_catalog = (call for call in calls if call.name in WRITES and not call.path.startswith(lake.data_url))
    commit = next(call for call in to_catalog if names.search(call.arguments))
    created = creations(calls)
    for file in new_files:
        last_write = max(call.end for call in calls if call.name in WRITES and call.path == str(file))
        assert is_synced(calls, file, last_write, commit.start), f"{file} was not synced before the commit"
        assert file in created
        for entry in {file, *file.parents} & created.keys():
            assert is_synced(calls, entry.parent, created[entry].end, commit.start), f"{entry} could lose its name"
    if lake.kind != "postgres":
        check_catalog_is_synced(calls, commit.path)


@pytest.fixture
def prepared(lake):
    with session(lake) as sql:
        sql(f"{ledger.CREATE}; CREATE TABLE small_files AS FROM range(20); INSERT INTO small_files FROM range(20)")
        ledger.advance(sql, 5)


@pytest.mark.usefixtures("prepared")
def test_files_are_synced_before_the_catalog(lake):
    for statement in STATEMENTS.values():
        old_files = lake.files()
        calls = calls_of(lake, statement)
        assert lake.files() - old_files, statement
        check_order(lake, calls, lake.files() - old_files)


@pytest.mark.parametrize("kind", ["sqlite", "duckdb"])
@pytest.mark.usefixtures("prepared")
def test_inlined_rows_are_synced(lake):
    calls = calls_of(lake, "INSERT INTO journal VALUES (6)")
    log = f"{lake.catalog_file}{'-wal' if lake.kind == 'sqlite' else '.wal'}"
    check_catalog_is_synced(calls, log)
    if creation := creations(calls).get(Path(log)):
        assert is_synced(calls, lake.directory, creation.end), f"{log} could lose its name"


@pytest.mark.usefixtures("prepared")
def test_a_directory_that_a_crashed_writer_left_is_synced(lake):
    """Whoever created it may have died, or may still be about to sync its name."""
    folder = lake.data_path / "main" / "parts" / "step=100"
    folder.mkdir()
    calls = calls_of(lake, "INSERT INTO parts SELECT 100, range FROM range(100)")
    assert list(folder.iterdir())
    assert is_synced(calls, folder.parent, after=-1)
