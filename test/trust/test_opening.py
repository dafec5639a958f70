"""Several processes open one lake at the same moment."""

from contextlib import ExitStack

import duckdb
import pytest

from scripts.hosts import OURS, connect
from trust.children import CONTEXT, Child, in_child
from trust.sessions import check_no_stray_files, session

shared_catalogs = pytest.mark.parametrize("kind", ["sqlite", "postgres"])

# Turns an unused catalog of format 1.0 into one of 0.3.
DOWNGRADE = [
    *(
        f"DROP TABLE ducklake_{name}"
        for name in ("macro", "macro_impl", "macro_parameters", "sort_info", "sort_expression", "file_variant_stats")
    ),
    "ALTER TABLE ducklake_column DROP COLUMN default_value_dialect",
    "ALTER TABLE ducklake_column DROP COLUMN default_value_type",
    "ALTER TABLE ducklake_delete_file DROP COLUMN partial_max",
    "ALTER TABLE ducklake_data_file DROP COLUMN partial_max",
    "ALTER TABLE ducklake_data_file DROP COLUMN mapping_id",
    "ALTER TABLE ducklake_data_file ADD COLUMN partial_file_info VARCHAR",
    "ALTER TABLE ducklake_data_file ADD COLUMN mapping_id BIGINT",
    "ALTER TABLE ducklake_schema_versions DROP COLUMN table_id",
    "UPDATE ducklake_metadata SET value = '0.3' WHERE key = 'version'",
]


def open_and_write(lake, barrier, options, statement):
    with connect(OURS, lake.kind, threads="1") as host:
        barrier.wait()
        host.execute(f"{lake.attach(*options)}; USE lake; {statement}")


def all_at_once(lake, options, statements):
    barrier = CONTEXT.Barrier(len(statements))
    with ExitStack() as stack:
        children = [stack.enter_context(Child(open_and_write, lake, barrier, options, text)) for text in statements]
        for child in children:
            child.result()


@pytest.fixture
def races(lake, size, record_figures):
    """Empties the lake after each."""

    def each():
        for _ in range(rounds := size(quick=1, full=15)):
            yield range(8)
            lake.empty()
        record_figures({"races": rounds, "processes": 8})

    return each()


@shared_catalogs
def test_creating(lake, races):
    for numbers in races:
        all_at_once(lake, [], [f"CREATE TABLE t{number} AS FROM range(100)" for number in numbers])
        with session(lake) as sql:
            assert sql("SELECT max(snapshot_id), count(*) FROM lake.snapshots()") == [(8, 9)]
            assert [sql(f"SELECT sum(range) FROM t{number}") for number in numbers] == [[(4950,)]] * 8
            check_no_stray_files(lake, sql)
        assert lake.catalog_sql("SELECT count(*) FROM ducklake_metadata WHERE key = 'version'") == [(1,)]


def create_old_lake(lake, official):
    official(f"{lake.attach('DATA_INLINING_ROW_LIMIT 0')}; CREATE TABLE lake.t AS SELECT range AS i FROM range(100)")
    official("DELETE FROM lake.t WHERE i >= 50; ALTER TABLE lake.t ADD COLUMN j INTEGER DEFAULT 7; DETACH lake")
    for statement in DOWNGRADE:
        lake.catalog_sql(statement)


def check_migrated(lake, official, added_rows):
    totals = "SELECT count(*), sum(i), min(j), max(j) FROM lake.t"
    with session(lake) as sql:
        assert sql(totals) == [(50 + added_rows, 1225, 7, 7)]
        assert sql("SELECT sum(i) FROM t AT (VERSION => 1)") == [(4950,)]
        check_no_stray_files(lake, sql)
    assert official(f"{lake.attach()}; {totals}") == [(50 + added_rows, 1225, 7, 7)]
    official("DETACH lake")


def test_migrating_alone(lake, sql, official):
    create_old_lake(lake, official)
    with pytest.raises(duckdb.Error, match="AUTOMATIC_MIGRATION"):
        sql(lake.attach())
    sql(f"{lake.attach('AUTOMATIC_MIGRATION')}; INSERT INTO lake.t (i) VALUES (0); DETACH lake")
    check_migrated(lake, official, added_rows=1)


@shared_catalogs
def test_migrating(lake, official, races):
    for numbers in races:
        create_old_lake(lake, official)
        all_at_once(lake, ["AUTOMATIC_MIGRATION"], ["INSERT INTO t (i) VALUES (0)" for _ in numbers])
        versions = lake.catalog_sql("SELECT schema_version, table_id FROM ducklake_schema_versions")
        assert len(set(versions)) == len(versions), "the migration ran twice"
        check_migrated(lake, official, added_rows=len(numbers))


def attach_error(lake):
    with pytest.raises(duckdb.Error) as raised, session(lake):
        pass
    return str(raised.value)


@pytest.mark.parametrize("kind", ["duckdb"])
def test_a_second_process_on_a_duckdb_catalog_learns_of_the_other_two(lake):
    with session(lake) as sql:
        message = in_child(attach_error, lake)
        assert "one process" in message and "SQLite" in message and "PostgreSQL" in message
        sql("CREATE TABLE t AS FROM range(100)")
        check_no_stray_files(lake, sql)
