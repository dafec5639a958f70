"""READ_ONLY writes nothing, and needs no right to."""

import os
import pwd
import tempfile
from pathlib import Path

import duckdb
import pytest

from scripts.catalogs import scratch_lake
from scripts.hosts import OFFICIAL, OURS, connect
from trust import ledger
from trust.children import Child, in_child
from trust.sessions import check_sound, runner, session
from trust.tracing import Trace

READS = [
    "FROM lake.snapshots()",
    "FROM lake.table_info()",
    "FROM lake.list_files('items')",
    "FROM lake.table_changes('journal', 1, 4)",
    "FROM items AT (VERSION => 3) WHERE item > 2",
    "CALL lake.expire_snapshots(older_than => now(), dry_run => true)",
]
WRITES = [
    "INSERT INTO journal VALUES (0)",
    "INSERT INTO items SELECT 0, range FROM range(100)",
    "DELETE FROM items",
    "CREATE TABLE t (i INTEGER)",
    "CALL lake.set_option('parquet_compression', 'zstd')",
    *ledger.MAINTENANCE.values(),
]
STEPS = 5


def fill(lake, extension):
    with session(lake, extension=extension) as sql:
        # The official extension takes partition keys only in ALTER, and these tests need none.
        sql(ledger.CREATE.replace("PARTITIONED BY (step)", "").partition("CALL")[0])
        ledger.advance(sql, STEPS)
        sql("CREATE TABLE dropped AS FROM range(100); DROP TABLE dropped")
    (lake.data_path / "orphan.parquet").write_bytes(b"")


@pytest.fixture(params=[OURS, OFFICIAL])
def lake(request, kind):
    """Another user can enter its directory. A lake of the official extension lacks the indexes that we like to add."""
    with tempfile.TemporaryDirectory() as directory, scratch_lake(kind, Path(directory).resolve()) as lake:
        in_child(fill, lake, request.param)
        yield lake


def use_read_only(sql):
    assert ledger.check(sql) == STEPS
    check_sound(sql, deep=True)
    for statement in READS:
        assert sql(statement), statement
    for statement in WRITES:
        with pytest.raises(duckdb.Error, match="read-only"):
            sql(statement)


def use_under_trace(lake, trace):
    with connect(OURS, lake.kind, threads="1") as host, trace.window():
        host.execute(f"{lake.attach('READ_ONLY')}; USE lake")
        use_read_only(runner(host))
        host.execute("USE memory; DETACH lake")


def state(lake):
    files = {path: path.is_file() and path.read_bytes() for path in lake.directory.rglob("*")}
    if lake.kind != "postgres":
        return files
    tables = lake.catalog_sql("SELECT tablename FROM pg_tables WHERE schemaname = 'public' ORDER BY 1")
    rows = " UNION ALL ".join(f"SELECT xmin::text, t::text FROM {name} AS t" for (name,) in tables)
    return files, sorted(lake.catalog_sql(rows)), lake.catalog_sql("SELECT relname FROM pg_class ORDER BY 1")


def test_nothing_is_written(lake, tmp_path):
    """The trace would show even a file that was created and removed again."""
    before, trace = state(lake), Trace(tmp_path / "trace", "-e", "trace=openat,?mkdir,?unlink,write,pwrite64,ftruncate")
    with Child(use_under_trace, lake, trace) as child:
        trace.follow(child)
        child.result()
    calls = [call for call in trace.calls() if call.path.startswith(str(lake.directory))]
    assert calls
    assert [call for call in calls if call.name != "openat" or "O_RDONLY" not in call.arguments] == []
    assert state(lake) == before


def use_without_privileges(lake):
    with connect(OURS, lake.kind, threads="1") as host:
        host.execute("SELECT now()").fetchall()  # makes Python import what it needs while it still may
        if os.geteuid() == 0:
            os.setuid(pwd.getpwnam("nobody").pw_uid)
        assert not os.access(lake.directory, os.W_OK)
        host.execute(f"{lake.attach('READ_ONLY')}; USE lake")
        use_read_only(runner(host))


def test_read_only_directory(lake):
    for path in [lake.directory, *lake.directory.rglob("*")]:
        path.chmod(0o555)
    in_child(use_without_privileges, lake)


@pytest.mark.parametrize("kind", ["postgres"])
def test_role_that_may_only_select(lake, monkeypatch):
    role, before = f"{lake.database}_reader", lake.files()
    lake.catalog_sql(f"CREATE ROLE {role} LOGIN; GRANT SELECT ON ALL TABLES IN SCHEMA public TO {role}")
    try:
        with monkeypatch.context() as patch:
            patch.setenv("PGUSER", role)
            with session(lake, "READ_ONLY") as sql:
                use_read_only(sql)
            with session(lake) as sql:  # without READ_ONLY, it is the server that refuses
                with pytest.raises(duckdb.Error, match="permission denied"):
                    sql("INSERT INTO items SELECT 0, range FROM range(100)")
                assert ledger.check(sql) == STEPS
    finally:
        lake.catalog_sql(f"DROP OWNED BY {role}; DROP ROLE {role}")
    assert lake.files() == before
