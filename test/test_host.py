"""The lake lives beside the host's other features, and beside other users of its catalog."""

import duckdb
import pandas
import pyarrow
import pytest

from scripts.hosts import OUR_EXTENSION, plain_connection


def test_files_and_data_frames_can_be_queried_while_the_lake_is_current(lake, host, sql):
    sql(f"{lake.attach()}; USE lake")
    for name in ("a.csv", "b.csv", "c.parquet"):
        sql(f"COPY (SELECT 1 AS i) TO '{lake.directory / name}'")
    frame, arrow = pandas.DataFrame({"i": [10, 20]}), pyarrow.table({"i": [100]})
    sql(f"CREATE TABLE t AS FROM '{lake.directory}/*.csv'; INSERT INTO t FROM '{lake.directory}/c.parquet'")
    host.execute("INSERT INTO t FROM frame")
    host.register("registered", arrow)
    sql("INSERT INTO t FROM registered")
    assert host.sql("SELECT sum(i) AS total FROM t").df()["total"][0] == 103 + frame["i"].sum()


def test_looking_into_the_catalog_between_commits_loses_nothing(lake, host, sql, official):
    sql(f"{lake.attach()}; CREATE TABLE lake.t (i INTEGER)")
    for number in range(5):
        sql(f"INSERT INTO lake.t VALUES ({number})")
        if lake.kind == "duckdb":  # a database opens a file only once, under the name that the lake gave it
            with host.cursor() as other:
                counted = other.execute("SELECT count(*) FROM __ducklake_metadata_lake.ducklake_snapshot").fetchall()
        else:
            counted = lake.catalog_sql("SELECT count(*) FROM ducklake_snapshot")
        assert counted == [(number + 3,)]
    if lake.kind == "duckdb":
        sql("DETACH lake")
    assert official(f"{lake.attach()}; SELECT count(i) FROM lake.t") == [(5,)]


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_commits_of_another_process_show_at_once(lake, sql, official):
    sql(f"{lake.attach()}; CREATE TABLE lake.t AS SELECT range AS i FROM range(100)")
    official(lake.attach())
    for change, total in [
        ("INSERT INTO lake.t VALUES (50)", 5000),
        ("DELETE FROM lake.t WHERE i = 99", 4901),
        ("INSERT INTO lake.t SELECT 1 FROM range(99)", 5000),
        ("CALL ducklake_flush_inlined_data('lake')", 5000),
        ("CREATE OR REPLACE TABLE lake.t AS SELECT 7 AS i", 7),
    ]:
        sql("FROM lake.t")
        official(change)
        assert sql("SELECT sum(i) FROM lake.t") == [(total,)]


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_one_lake_attached_twice(lake, sql):
    sql(f"{lake.attach()}; CREATE TABLE lake.t AS SELECT 1 AS i; {lake.attach(name='twin')}")
    sql("INSERT INTO twin.t VALUES (2)")
    assert sql("SELECT sum(i) FROM lake.t") == [(3,)]


def test_closing_the_database_releases_the_catalog(lake, host, sql, official):
    sql(f"{lake.attach()}; CREATE TABLE lake.t AS SELECT 1 AS i")
    host.close()
    assert official(f"{lake.attach()}; INSERT INTO lake.t VALUES (2); SELECT sum(i) FROM lake.t") == [(3,)]


@pytest.mark.ours_only
def test_a_build_for_another_duckdb_version_is_refused(tmp_path):
    contents, version = OUR_EXTENSION.read_bytes(), f"v{duckdb.__version__}".encode()
    relabelled = tmp_path / OUR_EXTENSION.name
    relabelled.write_bytes(contents.replace(version + b"\0", b"v1.4.0\0"))
    with plain_connection() as host, pytest.raises(duckdb.Error, match="v1.4.0"):
        host.load_extension(str(relabelled))
