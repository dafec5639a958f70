"""Schemas inside schemas, which need format 1.1 and DuckDB 2."""

import uuid

import duckdb
import pytest

from scripts import versions
from scripts.hosts import OURS
from scripts.other_process import OtherProcess

pytestmark = pytest.mark.ours_only

# Three tables `t` whose schemas are easily confused.
LAKE = """
    CREATE SCHEMA a; CREATE SCHEMA lake.a.b; CREATE SCHEMA A.B.c; CREATE SCHEMA b; CREATE SCHEMA "a.b";
    CREATE TABLE a.b.t AS SELECT range AS i FROM range(100);
    CREATE TABLE b.t AS SELECT -1::BIGINT AS i; CREATE TABLE "a.b".t AS SELECT -2::BIGINT AS i
"""
SCHEMAS = "SELECT schema_name, parent_schema FROM duckdb_schemas() WHERE database_name = '{}' ORDER BY ALL"


@pytest.fixture(params=[version for version in versions.runnable() if versions.parts(version)[0] >= 2])
def version(request):
    return request.param


@pytest.fixture
def run(lake, version):
    with OtherProcess(OURS, lake.kind, version) as run:
        run(lake.attach("DUCKLAKE_VERSION '1.1'") + f"; USE lake; {LAKE}")
        yield run


def head(run):
    return run("FROM lake.current_snapshot()")[0][0]


def test_they_hold_tables_views_and_macros(run, lake):
    run("""
        BEGIN; CREATE SCHEMA a.b.c."d.e"; CREATE SCHEMA a.b.c."d.e".f; CREATE SCHEMA IF NOT EXISTS a.b;
        CREATE MACRO a.b.twice(x) AS 2 * x; CREATE MACRO a.b.c."d.e".f.rows() AS TABLE FROM lake.a.b.t;
        CREATE VIEW a.b.v AS SELECT sum(twice(i)) AS total FROM t; COMMIT;
        UPDATE a.b.t SET i = 1000 WHERE i = 0; DELETE FROM lake.a.b.t WHERE i = 1; ALTER TABLE a.b.t ADD j INTEGER;
        ALTER VIEW a.b.v RENAME TO w; COMMENT ON COLUMN lake.a.b.w.total IS 'doubled'; USE memory; DETACH lake
    """)
    run(lake.attach(name="pond"))
    assert run("FROM pond.a.b.w") == [(2 * (4950 + 999),)]
    assert run('SELECT count(*) FROM pond.a.b.c."d.e".f.rows()') == [(99,)]
    assert run('FROM pond.b.t, pond."a.b".t AS other') == [(-1, -2)]
    assert run(SCHEMAS.format("pond")) == [
        *[("a", None), ("a.b", None), ("b", "a"), ("b", None), ("c", "b"), ("d.e", "c"), ("f", "d.e"), ("main", None)]
    ]
    assert run("SELECT count(*) FROM (SHOW ALL TABLES) WHERE database = 'pond'") == [(4,)]
    assert "pond.a.b.t" in run("EXPLAIN (FORMAT json) FROM pond.a.b.t")[0][1]
    assert run("FROM pond.verify(deep => true)") == []
    for statement, reason in {
        "CREATE SCHEMA pond.a.B": "already exists",
        "CREATE SCHEMA pond.missing.b": 'Schema "missing" not found',
        "FROM pond.c.t": "does not exist",
    }.items():
        with pytest.raises(duckdb.Error, match=reason):
            run(statement)


def test_what_the_catalog_holds(run, lake):
    changes = run("SELECT changes FROM lake.snapshots() WHERE snapshot_id IN (3, 6) ORDER BY snapshot_id")
    assert (changes[0][0]["schemas_created"], changes[1][0]["tables_created"]) == (["a.b.c"], ["a.b.t"])
    run("USE memory; DETACH lake")
    log = lake.catalog_sql("SELECT changes_made FROM ducklake_snapshot_changes ORDER BY snapshot_id")
    assert log[3] == ('created_schema:"a"."b"."c"',)
    assert log[6][0].startswith('created_table:"a"."b"."t",')
    rows = lake.catalog_sql("SELECT parent_schema_id, schema_uuid, path FROM ducklake_schema ORDER BY schema_id")
    assert [parent for parent, *_ in rows] == [None, None, 1, 2, None, None]
    _, own_uuid, path = rows[2]
    assert path == f"{uuid.UUID(str(own_uuid))}/"
    assert {file.parent for file in lake.files()} == {lake.data_path / path / "t"}


def test_drop_time_travel_restore_and_expiry(run, lake):
    before = head(run)
    with pytest.raises(duckdb.CatalogException, match='schema "b" depends on schema "a"'):
        run("DROP SCHEMA a")
    run("DROP SCHEMA IF EXISTS a.missing.deeper; DROP SCHEMA a.b.c; DROP SCHEMA a CASCADE")
    assert run(SCHEMAS.format("lake")) == [("a.b", None), ("b", None), ("main", None)]
    assert run(f"SELECT count(*) FROM lake.a.b.t AT (VERSION => {before})") == [(100,)]
    assert run(f"SELECT count(*) FROM lake.a.b.t VERSION AS OF {before}") == [(100,)]
    assert len(run("DESCRIBE HISTORY lake.a.b.t")) == 2
    run(f"RESTORE TABLE lake.a.b.t TO VERSION AS OF {before}")
    assert run('SELECT count(*), (FROM "a.b".t) FROM a.b.t') == [(100, -2)]
    run("DROP SCHEMA a CASCADE; CALL ducklake_expire_snapshots('lake', older_than => now() + INTERVAL 1 DAY)")
    run("CALL ducklake_cleanup_old_files('lake', cleanup_all => true)")
    assert (lake.files(), run("FROM lake.verify()")) == (set(), [])


def test_functions_and_statements_take_dotted_names(run):
    run("CALL lake.set_option('data_inlining_row_limit', 0, schema => 'a')")
    run("CALL lake.set_option('parquet_compression', 'zstd', schema => 'a.b', table_name => 't')")
    scopes = run("SELECT scope_entry FROM lake.options() WHERE scope_entry IS NOT NULL ORDER BY ALL")
    assert scopes == [("a",), ("a.b.t",)]
    run("CREATE MACRO a.b.rank_of(i) AS -i; ALTER TABLE a.b.t SET SORTED BY (rank_of(i))")
    run("INSERT INTO a.b.t VALUES (100)")
    now = head(run)
    for call in [
        f"ducklake_table_changes('lake', 'a.b', 't', {now}, {now})",
        f"lake.a.b.table_changes('t', {now}, {now})",
        f"lake.table_insertions('lake.a.b.t', {now}, {now})",
    ]:
        assert run(f"SELECT i FROM {call}") == [(100,)]
    assert run("CALL ducklake_flush_inlined_data('lake', schema_name => 'a.b')") == [("a.b", "t", 1)]
    assert run("""SELECT i FROM ducklake_table_insertions('lake', '"a.b"', 't', 0, 8)""") == [(-2,)]
    run("CALL lake.append('a.b.c.copy', 'lake.a.b.t', merge_schema => true)")
    run("OPTIMIZE a.b.t; ALTER TABLE lake.a.b.c.copy ADD COLUMNS (j INTEGER, k INTEGER)")
    assert run("SELECT count(*), count(k) FROM a.b.c.copy") == [(101, 0)]
    ((file,),) = run("SELECT data_file FROM ducklake_list_files('lake', 't', schema => 'a.b')")
    assert run(f"SELECT i FROM '{file}' LIMIT 1") == [(100,)]
    run('CREATE TABLE "a.b".only_here AS FROM range(50)')
    assert len(run("FROM ducklake_list_files('lake', 'only_here', schema => 'a.b')")) == 1


def commit_beside(connection, first, second):
    rival = connection.cursor()
    connection.execute(f"BEGIN; {first}")
    rival.execute(f"USE lake; {second}")
    connection.execute("COMMIT")


@pytest.mark.parametrize("kind", ["sqlite"])
@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    "pair",
    [
        ("DROP SCHEMA a CASCADE", "CREATE SCHEMA a.d"),
        ("DROP SCHEMA a CASCADE", "CREATE SCHEMA a.b.c.d"),
        ("DROP SCHEMA a CASCADE", "CREATE TABLE a.b.c.t (i INTEGER)"),
        ("DROP SCHEMA a CASCADE", "CREATE VIEW a.b.c.v AS SELECT 1"),
        ("DROP SCHEMA a.b.c", "CREATE MACRO a.b.c.m() AS 1"),
        ("CREATE OR REPLACE SCHEMA a.b.c", "CREATE SCHEMA a.b.c.d; CREATE SCHEMA a.b.c.d.e"),
        ("CREATE SCHEMA a.d", "CREATE SCHEMA a.D"),
    ],
)
def test_conflicts_at_any_depth(run, pair, order):
    with pytest.raises(duckdb.TransactionException, match="Transaction conflict"):
        run.start(commit_beside, *pair[::order]).result()
    assert run("FROM lake.verify()") == []


@pytest.mark.parametrize("kind", ["sqlite"])
def test_namesakes_in_other_places_do_not_conflict(run):
    run.start(commit_beside, "CREATE SCHEMA a.d; CREATE SCHEMA a.d.d", "CREATE SCHEMA d; CREATE SCHEMA b.d").result()
    run.start(commit_beside, "DROP SCHEMA b CASCADE", "CREATE TABLE a.b.u (i INTEGER)").result()
    assert [parent for name, parent in run(SCHEMAS.format("lake")) if name == "d"] == ["a", "d", None]


@pytest.mark.parametrize("kind", ["sqlite"])
def test_export_and_copy(run, tmp_path):
    run("CREATE MACRO a.b.c.twice(x) AS 2 * x; CREATE VIEW a.b.v AS SELECT sum(lake.a.b.c.twice(i)) FROM lake.a.b.t")
    run(f"EXPORT DATABASE lake TO '{tmp_path}/out'; ATTACH ':memory:' AS copied; COPY FROM DATABASE lake TO copied")
    assert run("SELECT count(*) FROM copied.a.b.t") == [(100,)]
    expected = run(SCHEMAS.format("lake"))
    run("USE memory; DETACH lake")
    run(f"IMPORT DATABASE '{tmp_path}/out'")
    assert run(SCHEMAS.format("memory")) == run(SCHEMAS.format("copied")) == expected
    assert run('FROM a.b.v, b.t, "a.b".t AS other') == [(9900, -1, -2)]


@pytest.mark.skipif(versions.DEFAULT not in versions.runnable(), reason="needs the build for DuckDB 1.5")
@pytest.mark.parametrize("kind", ["sqlite"])
def test_duckdb_1_reads_them_through_a_view(run, lake):
    run("CREATE MACRO a.b.twice(x) AS 2 * x; CREATE VIEW v AS SELECT sum(a.b.twice(i)) FROM a.b.t")
    with OtherProcess(OURS, lake.kind, versions.DEFAULT) as older:
        assert older(f"{lake.attach()}; FROM lake.v") == [(9900,)]
