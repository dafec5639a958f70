"""Maintenance and writers go on while pg_dump holds a lock on every table of the catalog."""

import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from scripts.catalogs import postgres
from trust.sessions import check_sound, wait_until

pytestmark = pytest.mark.parametrize("kind", ["postgres"])

EXPIRE = "CALL expire_snapshots(older_than => now() + INTERVAL 1 DAY)"


@contextmanager
def running_dump(lake):
    """It stalls at a large table, since nobody reads its output."""
    lake.catalog_sql("CREATE TABLE a_large_table AS SELECT repeat('x', 1000) FROM generate_series(1, 2000)")
    activity = f"SELECT query FROM pg_stat_activity WHERE datname = '{lake.database}' AND application_name = 'pg_dump'"
    with subprocess.Popen([Path(os.environ["PG_BIN"]) / "pg_dump", lake.database], stdout=subprocess.PIPE) as dump:
        wait_until(lambda: any(query.startswith("COPY") for (query,) in lake.catalog_sql(activity)))
        yield
        assert dump.poll() is None
        dump.communicate()
    assert dump.returncode == 0
    wait_until(lambda: not lake.catalog_sql(activity))


def inlined_tables(lake):
    names = lake.catalog_sql(r"SELECT relname FROM pg_class WHERE relname ~ '^ducklake_inlined_\w+_\d+$'")
    return {name.removeprefix("ducklake_inlined_") for (name,) in names}


def test_flush_and_expiry_leave_their_tables_for_later(lake, sql):
    sql(f"{lake.attach()}; USE lake; CREATE TABLE t AS SELECT 1 AS i; ALTER TABLE t ADD j INTEGER")
    sql("CREATE TABLE dropped AS FROM range(50); DELETE FROM dropped WHERE range = 7; INSERT INTO dropped VALUES (50)")
    sql(f"DROP TABLE dropped; {lake.attach(name='other')}; FROM other.t")
    before = inlined_tables(lake)
    assert before == {"data_1_1", "data_1_2", "data_2_3", "delete_2"}
    with running_dump(lake):
        sql(f"CALL flush_inlined_data(); {EXPIRE}; CHECKPOINT lake; INSERT INTO other.t VALUES (2, 2)")
        assert sql("FROM t ORDER BY i") == sql("FROM other.t ORDER BY i") == [(1, None), (2, 2)]
        assert inlined_tables(lake) == before
        assert lake.catalog_sql("SELECT * FROM ducklake_inlined_data_2_3") == []
        check_sound(sql)
    sql("CHECKPOINT lake")
    assert inlined_tables(lake) == {"data_1_2"}
    assert sql("FROM other.t ORDER BY i") == [(1, None), (2, 2)]


def test_a_table_whose_entry_is_lost_keeps_its_rows(lake, sql):
    sql(f"{lake.attach()}; CREATE TABLE lake.t AS SELECT 1 AS i; ALTER TABLE lake.t ADD j INTEGER; DETACH lake")
    lake.catalog_sql("DELETE FROM ducklake_inlined_data_tables WHERE schema_version = 1")
    sql(f"{lake.attach()}; CHECKPOINT lake")
    assert lake.catalog_sql("SELECT i FROM ducklake_inlined_data_1_1") == [(1,)]


def test_a_commit_does_not_wait_to_build_an_index(lake, sql):
    sql(f"{lake.attach('DATA_INLINING_ROW_LIMIT 5000')}; USE lake; CREATE TABLE t AS FROM range(4500)")
    assert sql("SELECT count(*) FROM t") == [(4500,)]
    with postgres(lake.database) as rival, rival.transaction():
        rival.execute("LOCK ducklake_inlined_data_1_1 IN SHARE UPDATE EXCLUSIVE MODE")  # as VACUUM does
        assert sql("INSERT INTO t VALUES (1)") == [(1,)]
