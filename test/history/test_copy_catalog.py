"""A catalog moves to a database of any kind, with everything in it."""

import duckdb
import pytest

from scripts.catalogs import KINDS, scratch_lake
from scripts.hosts import official_extension

pytestmark = pytest.mark.ours_only

VALUES = """
    true AS b, -5::TINYINT AS t, 18446744073709551615::UBIGINT AS u, 170141183460469231731687303715884105727 AS h,
    'nan'::FLOAT AS f, 0.1::DOUBLE + 0.2 AS d, 12.30::DECIMAL(30, 2) AS n, 'it''s "é" \\' || chr(0) AS s, 'NULL' AS z,
    '\\x00\\xFF'::BLOB AS bl, DATE '0044-03-15 (BC)' AS dt, TIMETZ '01:02:03+04' AS tz, 'infinity'::TIMESTAMP AS ts,
    TIMESTAMPTZ '2024-01-01 00:00:00.123456+02' AS tt, INTERVAL '-1 month 2 days -3 microseconds' AS iv,
    '550e8400-e29b-41d4-a716-446655440000'::UUID AS id, '{"a": 1}'::JSON AS j,
    [{'x': 'a, ''b', 'y': NULL::INT}] AS l, MAP {'k': [1.5]} AS m
"""


@pytest.fixture(params=KINDS)
def target(request, lake):
    with scratch_lake(request.param, lake.directory / "target") as target:
        yield target


def attach(lake, name):
    return f"ATTACH 'ducklake:{lake.target}' AS {name}"


def contents(sql, name):
    tables = ["typed", "s.parts", "v", "typed VERSION AS OF 1", "dropped VERSION AS OF 'before'"]
    listings = ["snapshots()", "tags()", "batches()", "options()", "table_history('s.parts')", "verify(deep => true)"]
    return [sql(f"SELECT r::VARCHAR FROM {name}.{source} r ORDER BY 1") for source in tables + listings]


def test_everything_arrives(lake, target, sql, official):
    sql(f"CREATE TABLE typed AS SELECT {VALUES}; ALTER TABLE typed ADD later INT; INSERT INTO typed (b) VALUES (false)")
    sql("CREATE SCHEMA s; CREATE TABLE s.parts (i BIGINT, k BIGINT) PARTITIONED BY (k)")
    sql("INSERT INTO s.parts SELECT range, range % 2 FROM range(100); DELETE FROM s.parts WHERE i = 1")
    sql("CREATE MACRO twice(x, y := 2) AS x * y; CREATE VIEW v AS SELECT twice(i) FROM lake.s.parts")
    sql("CREATE TABLE dropped AS SELECT 1 AS i; CALL lake.create_tag('before'); DROP TABLE dropped")
    sql("CALL lake.claim_batch('app', 3); CALL lake.set_option('parquet_compression', 'zstd')")
    sql("DELETE FROM s.parts WHERE i < 40; OPTIMIZE s.parts; DELETE FROM s.parts WHERE i = 41")
    expected = contents(sql, "lake")
    sql(f"CALL lake.copy_catalog('{target.target}'); USE memory; DETACH lake; {attach(target, 'copy')}; USE copy")
    assert contents(sql, "copy") == expected
    sql("INSERT INTO s.parts VALUES (100, 0); INSERT INTO typed FROM typed")
    query = "SELECT count(*), sum(i), (SELECT list(m ORDER BY b)::VARCHAR FROM copy.typed) FROM copy.s.parts"
    ours = sql(query)
    sql("USE memory; DETACH copy")
    if target.kind != lake.kind and target.kind != "duckdb":
        official(f"LOAD '{official_extension(f'{target.kind}_scanner')}'")
    official(attach(target, "copy"))
    assert official(query) == ours
    official("CALL ducklake_expire_snapshots('copy', older_than => now() + INTERVAL 1 DAY)")
    official("CALL ducklake_cleanup_old_files('copy', cleanup_all => true)")
    assert official(query) == ours


@pytest.mark.parametrize(("kind", "target"), [("sqlite", "postgres")], indirect=["target"])
def test_a_copy_has_the_tables_that_a_role_without_create_needs(target, sql):
    sql(f"CALL lake.copy_catalog('{target.target}')")
    for table in ("upkeep", "sequence", "snapshot_tag"):
        assert target.catalog_sql(f"SELECT count(*) FROM ducklake_rs_{table}") == [(0,)]


def test_a_target_that_is_not_empty_is_left_alone(lake, target, sql):
    target.catalog_sql("CREATE TABLE mine AS SELECT 1 AS i")
    for taken in (target, lake):
        with pytest.raises(duckdb.CatalogException, match="not empty"):
            sql(f"CALL lake.copy_catalog('{taken.target}')")
    assert target.catalog_sql("SELECT i FROM mine") == [(1,)]


@pytest.mark.parametrize("kind", ["sqlite"])
def test_a_failure_leaves_nothing(lake, target, sql):
    sql("CREATE TABLE t AS SELECT 1 AS i")
    lake.catalog_sql("INSERT INTO ducklake_macro VALUES (0, 'not a number', 'm', 9, 9)")
    with pytest.raises(duckdb.Error, match="Cannot copy ducklake_macro"):
        sql(f"CALL lake.copy_catalog('{target.target}')")
    assert list(target.directory.iterdir()) == []
    lake.catalog_sql("DELETE FROM ducklake_macro")
    assert sql(f"CALL lake.copy_catalog('{target.target}'); {attach(target, 'copy')}; FROM copy.t") == [(1,)]


@pytest.mark.parametrize("kind", ["duckdb"])
def test_rows_that_the_target_cannot_inline_need_a_flush(lake, sql):
    copy = f"CALL lake.copy_catalog('sqlite:{lake.directory}/copy.sqlite')"
    sql("CREATE TABLE t AS SELECT 1::VARIANT AS v")
    with pytest.raises(duckdb.NotImplementedException, match='Table "t".*flush_inlined_data'):
        sql(copy)
    sql(f"CALL lake.flush_inlined_data(); {copy}; ATTACH 'ducklake:sqlite:{lake.directory}/copy.sqlite' AS copy")
    assert sql("INSERT INTO copy.t VALUES (2); SELECT sum(v::INTEGER) FROM copy.t") == [(3,)]


@pytest.mark.parametrize("kind", ["postgres"])
def test_into_another_schema_without_showing_a_password(lake, sql):
    sql(f"CREATE TABLE t AS SELECT 1 AS i; CALL lake.copy_catalog('{lake.target}', metadata_schema => 'second')")
    assert sql(f"{attach(lake, 'copy')} (METADATA_SCHEMA 'second'); FROM copy.t") == [(1,)]
    with pytest.raises(duckdb.Error) as refusal:
        sql(f"CALL lake.copy_catalog('{lake.target} password=sesame')")
    assert "not empty" in str(refusal.value) and "sesame" not in str(refusal.value)
