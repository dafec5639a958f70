"""Every moment within the retention can be read, and what is erased leaves no trace."""

import threading
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import duckdb
import pytest

pytestmark = pytest.mark.ours_only
ERASE = "OPTIMIZE t; CALL lake.vacuum(retain => INTERVAL 0 DAYS)"
SECRET = "zz-secret"


@pytest.fixture(autouse=True)
def attached(lake, sql):
    sql(f"{lake.attach()}; USE lake; CALL lake.set_option('parquet_compression', 'uncompressed')")


@pytest.mark.parametrize(
    "upkeep", ["CALL lake.vacuum()", "CALL lake.set_option('expire_older_than', '7 days'); CHECKPOINT"]
)
def test_age_counts_from_when_a_snapshot_was_replaced(lake, sql, reattach, upkeep):
    sql("CREATE TABLE t AS FROM range(100); INSERT INTO t FROM range(100); USE memory; DETACH lake")
    lake.catalog_sql(f"UPDATE ducklake_snapshot SET snapshot_time = '{datetime.now(UTC) - timedelta(days=30)}'")
    reattach()
    sql(f"DELETE FROM t; {upkeep}")
    assert sql("SELECT snapshot_id FROM lake.snapshots()") == [(2,), (3,)]
    assert sql("SELECT count(range) FROM t AT (TIMESTAMP => now() - INTERVAL 7 DAYS)") == [(200,)]
    sql("CALL lake.restore_table('t', snapshot_time => now() - INTERVAL 1 DAY)")
    assert sql("SELECT sum(range) FROM t") == [(9900,)]


@pytest.mark.parametrize("kind", ["sqlite"])
def test_a_period_needs_a_unit(lake, sql):
    for statement in [
        "CALL lake.vacuum(retain => '7')",
        "CALL lake.vacuum(retain => 7)",
        "CALL lake.set_option('expire_older_than', '30')",
        "CALL lake.set_option('delete_older_than', ' 1.5 ')",
    ]:
        with pytest.raises(duckdb.InvalidInputException, match="no unit"):
            sql(statement)
    lake.catalog_sql("INSERT INTO ducklake_metadata VALUES ('expire_older_than', '30', NULL, NULL)")
    with pytest.raises(duckdb.Error, match="expire_older_than is '30', which has no unit"):
        sql("CHECKPOINT")
    assert sql("CALL lake.vacuum(retain => '7 days')") == [(0, 0, 0)]


def traces(lake, sql):
    """Where the secret is still found: in a name, a file, or a row of the catalog."""
    paths = list(lake.data_path.rglob("*"))
    if lake.kind == "sqlite":
        paths += lake.directory.glob("catalog.sqlite*")
    found = [path for path in paths if SECRET in path.name or (path.is_file() and SECRET.encode() in path.read_bytes())]
    sql("USE memory; DETACH lake; " + lake.attach("METADATA_CATALOG 'meta'") + "; USE lake")
    tables = sql("SELECT table_name FROM duckdb_tables() WHERE database_name = 'meta'")
    return found + [name for (name,) in tables if SECRET in str(sql(f"FROM meta.{name}"))]


@pytest.mark.parametrize("rows", [2, 50], ids=["inlined", "in a file"])
@pytest.mark.parametrize("layout", ["", "PARTITIONED BY (name)"], ids=["plain", "partitioned"])
@pytest.mark.parametrize("removal", ["delete", "update", "drop column"])
def test_erased_values_leave_no_trace(lake, sql, official, rows, layout, removal):
    sql(f"CREATE TABLE t (id BIGINT, name VARCHAR) {layout}")
    sql(f"INSERT INTO t SELECT range, if(range = 0, '{SECRET}', 'ann') FROM range({rows})")
    assert traces(lake, sql)
    statement = {
        "delete": "DELETE FROM t WHERE id = 0",
        "update": "UPDATE t SET name = 'bob' WHERE id = 0",
        "drop column": f"{'ALTER TABLE t RESET PARTITIONED BY;' if layout else ''} ALTER TABLE t DROP name",
    }
    sql(f"{statement[removal]}; {ERASE}")
    assert traces(lake, sql) == []
    assert sql("SELECT count(*) FROM t WHERE id > 0") == [(rows - 1,)]
    assert sql("FROM lake.verify(deep => true)") == []
    if removal != "drop column":
        sql("INSERT INTO t VALUES (-1, 'yann'); USE memory; DETACH lake")
        official(f"{lake.attach()}; INSERT INTO lake.t VALUES (-2, 'kim')")
        assert official("SELECT min(name) < 'z', max(name) FROM lake.t") == [(True, "yann")]
        assert official("SELECT id FROM lake.t WHERE name = 'yann'") == [(-1,)]


def test_a_large_file_loses_a_dropped_field_once(lake, sql):
    sql("CALL lake.set_option('target_file_size', '1KB')")
    sql(f"CREATE TABLE t AS SELECT range AS id, {{'a': 1, 'name': '{SECRET}'}} AS person FROM range(1000)")
    sql(f"ALTER TABLE t DROP person.name; {ERASE}")
    assert traces(lake, sql) == []
    assert sql("OPTIMIZE t") == [(0, 0, 0)]


def test_bounds_that_rows_still_have_are_kept(sql):
    sql("CREATE TABLE t AS SELECT range AS id, 'n' || range AS name, range / 8 AS share FROM range(100)")
    sql("INSERT INTO t VALUES (500, 'zed', -0.5); DELETE FROM t WHERE id = 50")
    bounds = "FROM __ducklake_metadata_lake.ducklake_table_column_stats ORDER BY ALL"
    before = sql(bounds)
    sql("CALL lake.vacuum(retain => INTERVAL 0 DAYS)")
    assert (len(before), sql(bounds)) == (3, before)


def test_vacuum_removes_the_folders_of_a_rollback(lake, sql):
    sql("CREATE TABLE t (a INT, b VARCHAR) PARTITIONED BY (a, b)")
    sql(f"BEGIN; INSERT INTO t SELECT 1, '{SECRET}' FROM range(50); ROLLBACK; CALL lake.vacuum()")
    assert list((lake.data_path / "main" / "t").iterdir()) == []


@pytest.mark.parametrize("kind", ["sqlite"])
def test_writers_do_not_fail_while_empty_folders_are_removed(lake, sql):
    sql("CREATE TABLE t (a INT, b INT, c INT) PARTITIONED BY (a, b)")
    done = threading.Event()

    def remove_folders():
        while not done.is_set():
            for folder in [*lake.data_path.glob("main/t/a=*/b=*"), *lake.data_path.glob("main/t/a=*")][-4:]:
                with suppress(OSError):
                    folder.rmdir()

    remover = threading.Thread(target=remove_folders)
    remover.start()
    try:
        for number in range(40):
            sql(f"INSERT INTO t SELECT {number % 2}, {number}, range FROM range(20)")
    finally:
        done.set()
        remover.join()
    assert sql("SELECT count(c) FROM t") == [(800,)]


@pytest.mark.parametrize("kind", ["postgres"])
def test_expiry_of_thousands_of_tables_takes_few_locks(lake, sql, size):
    tables = size(quick=120, full=3000)
    for _ in range(tables):
        sql("CREATE OR REPLACE TABLE t AS SELECT 'a' AS name")
    assert sql("SELECT snapshots_expired FROM lake.vacuum(retain => INTERVAL 0 DAYS)") == [(tables,)]
    assert lake.catalog_sql("SELECT count(*) FROM pg_tables WHERE tablename ~ '^ducklake_inlined_data_[0-9]'") == [(1,)]
