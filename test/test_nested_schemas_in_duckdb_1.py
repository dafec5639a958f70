"""DuckDB 1.5 has no nested schemas. It confuses none with another, and keeps their tables up."""

import duckdb
import pytest

from scripts import versions
from scripts.hosts import OURS
from scripts.other_process import OtherProcess

pytestmark = pytest.mark.ours_only

# The schema `moved` becomes `sales.europe`, beside a top-level `europe`.
LAKE = """
    CREATE SCHEMA sales; CREATE SCHEMA moved; CREATE SCHEMA europe;
    CREATE TABLE europe.orders AS SELECT -1 AS i; CREATE MACRO europe.rank_of(i) AS i;
    CREATE MACRO moved.rank_of(i) AS -i;
    CREATE TABLE moved.orders (i BIGINT) SORTED BY (rank_of(i));
    INSERT INTO moved.orders FROM range(50); INSERT INTO moved.orders FROM range(50, 100);
    INSERT INTO moved.orders VALUES (100);
    CREATE VIEW total AS SELECT min(lake.moved.rank_of(i)), count(*) FROM lake.moved.orders
"""
NEST = [
    "UPDATE ducklake_schema SET schema_name = 'europe', parent_schema_id = 1 WHERE schema_id = 2",
    "UPDATE ducklake_view SET sql = replace(sql, '.moved.', '.sales.europe.')",
    """UPDATE ducklake_snapshot_changes SET changes_made = replace(changes_made, '"moved"', '"sales"."europe"')""",
]
EXPIRE_AND_CLEAN = """
    CALL ducklake_expire_snapshots('lake', older_than => now() + INTERVAL 1 DAY);
    CALL ducklake_cleanup_old_files('lake', cleanup_all => true);
    CALL ducklake_delete_orphaned_files('lake', cleanup_all => true)
"""


@pytest.fixture
def edits():
    return []


@pytest.fixture(params=[version for version in versions.runnable() if versions.parts(version)[0] == 1])
def run(request, lake, edits):
    with OtherProcess(OURS, lake.kind, request.param) as run:
        run(lake.attach("DUCKLAKE_VERSION '1.1'") + f"; USE lake; {LAKE}; USE memory; DETACH lake")
        for statement in NEST + edits:
            lake.catalog_sql(statement)
        run(f"{lake.attach()}; USE lake")
        yield run


def test_a_child_is_not_its_top_level_namesake(run):
    listed = run("SELECT schema_name FROM duckdb_schemas() WHERE database_name = 'lake' ORDER BY ALL")
    assert listed == [("europe",), ("main",), ("sales",)]
    assert run("FROM europe.orders") == [(-1,)]
    assert len(run("FROM lake.table_history('europe.orders')")) == 1
    assert len(run("FROM lake.table_history('sales.europe.orders')")) == 4
    assert run("SELECT changes FROM lake.snapshots() WHERE snapshot_id = 2") == [
        ({"schemas_created": ["sales.europe"]},)
    ]
    run("DROP SCHEMA europe CASCADE; CREATE SCHEMA europe; CREATE TABLE europe.orders (other INTEGER)")
    assert run("FROM total") == [(-100, 101)]
    assert run("FROM lake.verify(deep => true)") == []


@pytest.mark.parametrize("kind", ["sqlite"])
def test_reaching_for_one_is_an_error_that_names_it(run, tmp_path):
    run("DROP SCHEMA europe CASCADE")
    for statement in [
        "FROM lake.sales.europe.orders",
        "INSERT INTO lake.sales.europe.orders VALUES (1)",
        "OPTIMIZE lake.sales.europe.orders",
        'FROM lake."sales.europe".orders',
        "CREATE TABLE lake.europe.t (i INTEGER)",
        "DROP SCHEMA europe",
        f"EXPORT DATABASE lake TO '{tmp_path}/out'",
        "COPY FROM DATABASE lake TO memory",
    ]:
        with pytest.raises(duckdb.Error, match=r"sales\.europe.* nested.* DuckDB 2"):
            run(statement)


def test_maintenance_covers_its_tables(run, lake):
    assert ("sales.europe", "orders", 1) in run("CALL ducklake_flush_inlined_data('lake')")
    assert run("CALL ducklake_merge_adjacent_files('lake')") == [("sales.europe", "orders", 3, 1)]
    run(f"CHECKPOINT; {EXPIRE_AND_CLEAN}")
    ((file,),) = run("SELECT data_file FROM ducklake_list_files('lake', 'orders', schema => 'sales.europe')")
    assert [str(path) for path in lake.files() if "moved" in path.parts] == [file]
    assert run(f"SELECT i FROM '{file}' LIMIT 1") == [(100,)], "sorted by the macro of its own schema"
    assert run("FROM total") == [(-100, 101)]
    assert run("FROM lake.verify(deep => true)") == []


# A table cannot be restored without the macro of its sort key, which goes with the schema.
@pytest.mark.parametrize("edits", [["UPDATE ducklake_sort_expression SET expression = 'i'"]])
def test_the_parent_goes_only_with_its_children(run, lake):
    for statement in ["DROP SCHEMA sales", "CREATE OR REPLACE SCHEMA sales"]:
        with pytest.raises(duckdb.CatalogException, match='schema "europe" depends on schema "sales"'):
            run(statement)
    ((before,),) = run("FROM lake.current_snapshot()")
    run("DROP SCHEMA sales CASCADE")
    assert run("FROM lake.verify()") == []
    run(f"CALL lake.restore_table('sales.europe.orders', snapshot_version => {before})")
    assert run("SELECT count(*) > 0 FROM ducklake_list_files('lake', 'sales.europe.orders')") == [(True,)]
    run(f"DROP SCHEMA sales CASCADE; {EXPIRE_AND_CLEAN}")
    assert lake.files() == set()
    assert run("FROM europe.orders") == [(-1,)]


@pytest.mark.parametrize(
    "edits", [[f"UPDATE ducklake_schema SET parent_schema_id = {parent} WHERE schema_id = 2"] for parent in (2, 99)]
)
def test_one_without_a_parent_is_reported_and_can_be_read(run):
    assert [problem[0] for problem in run("FROM lake.verify()")] == ["schema europe"]
    assert run("FROM europe.orders") == [(-1,)]
    run(EXPIRE_AND_CLEAN)
    assert run('SELECT sum(i) FROM "europe (lost schema 2)".orders') == [(5050,)]
