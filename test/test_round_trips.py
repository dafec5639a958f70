"""What statements cost a PostgreSQL catalog, counted on the wire."""

import os
from contextlib import closing

import pytest

from bench.counting_proxy import CountingProxy

pytestmark = pytest.mark.ours_only

LISTINGS = {
    "SHOW ALL TABLES": "SELECT count(*), sum(len(column_names)) FROM (SHOW ALL TABLES) WHERE database = 'lake'",
    "information_schema.columns": """
        SELECT count(DISTINCT (table_schema, table_name)), count(*)
        FROM information_schema.columns WHERE table_catalog = 'lake'""",
}
CACHED_TABLES = 6
FILES_PER_TABLE = 100


@pytest.fixture
def kind():
    return "postgres"


@pytest.fixture
def proxy(lake):
    with closing(CountingProxy(int(os.environ["PGPORT"]))) as proxy:
        yield proxy


@pytest.fixture
def attach(lake, proxy, sql):
    """Attaches the lake through the proxy, with nothing cached."""

    def attach():
        target = f"ducklake:{lake.target} port={proxy.port} sslmode=disable"
        sql("USE memory; DETACH DATABASE IF EXISTS lake")
        sql(f"ATTACH '{target}' AS lake (DATA_PATH '{lake.data_path}/'); USE lake")

    attach()
    return attach


@pytest.fixture
def traffic(attach, proxy, sql):
    """Checks a statement's answer, and returns what it cost."""

    def traffic(statement, expected):
        with proxy.counting() as counted:
            assert sql(statement) == expected
        return counted

    return traffic


@pytest.fixture(params=[3, 200], ids="{} columns".format)
def insert(request, attach, sql):
    """Creates `t` with a file of 100 rows. Gives the INSERT of further rows, in which each column holds the id."""

    def select(first, count):
        columns = ", ".join(f"range::{'VARCHAR' if n % 2 else 'BIGINT'} AS c{n}" for n in range(request.param))
        return f"SELECT {columns} FROM range({first}, {first + count})"

    sql(f"CREATE TABLE t AS {select(0, 100)}")
    return lambda first, count: f"INSERT INTO t {select(first, count)}"


def test_a_warm_query_takes_one_round_trip(insert, sql, traffic):
    sql(f"{insert(100, 1)}; DELETE FROM t WHERE c0 = 50; FROM t WHERE c0 = 1")
    for query, expected in [
        ("SELECT c1 FROM t WHERE c0 = 7", [("7",)]),
        ("SELECT c0 FROM t WHERE c1 = '100'", [(100,)]),
        ("SELECT count(*) FROM t", [(100,)]),
        ("SELECT count(*) FROM t a JOIN t b ON a.c0 = b.c2 + 1", [(98,)]),
    ]:
        assert traffic(query, expected).round_trips == 1, query


@pytest.mark.parametrize("rows", [1, 100], ids=["inlined", "in a file"])
def test_a_small_insert_takes_three_round_trips(insert, sql, traffic, rows):
    sql(insert(100, rows))
    for number in range(1, 4):
        assert 1 <= traffic(insert(100 + number * rows, rows), [(rows,)]).round_trips <= 3
    assert sql("SELECT count(DISTINCT c0) FROM t") == [(100 + 4 * rows,)]


def test_an_insert_takes_no_more_after_another_writer(insert, lake, sql, traffic):
    sql(f"{insert(100, 1)}; {lake.attach(name='other')}; INSERT INTO other.t (c0) VALUES (101)")
    assert 1 <= traffic(insert(102, 1), [(1,)]).round_trips <= 3
    assert sql("SELECT c0 FROM t WHERE c0 >= 100 ORDER BY c0") == [(100,), (101,), (102,)]


@pytest.mark.parametrize("listing", LISTINGS)
def test_a_listing_takes_as_many_queries_for_many_tables_as_for_one(attach, sql, traffic, listing):
    sql("SET threads = 1")  # two threads of one listing may each ask the catalog

    def cost(schemas, tables):
        sql("BEGIN")
        for schema in range(schemas):
            sql(f"CREATE SCHEMA IF NOT EXISTS s{schema}; CREATE VIEW IF NOT EXISTS s{schema}.v AS SELECT 1 a, 2 b")
            for table in range(tables):
                sql(f"CREATE TABLE IF NOT EXISTS s{schema}.t{table} AS SELECT 1 a, 'text' b")
        sql("COMMIT")
        attach()
        relations = schemas * (tables + 1)
        counted = traffic(LISTINGS[listing], [(relations, 2 * relations)])
        assert counted.rows > relations
        return counted.round_trips, counted.statements

    assert cost(schemas=1, tables=1) == cost(schemas=8, tables=5)


@pytest.fixture
def read_table(attach, sql, traffic):
    """Creates tables of many files. Gives a function that queries one, and tells whether its files were fetched."""
    for table in range(CACHED_TABLES):
        sql(f"CREATE TABLE t{table} (part BIGINT, i BIGINT) PARTITIONED BY (part)")
        sql(f"INSERT INTO t{table} SELECT range, range + {table} FROM range({FILES_PER_TABLE})")
        sql(f"INSERT INTO t{table} VALUES (7, -1), (7, -2); DELETE FROM t{table} WHERE i = -2")
    attach()

    def read_table(table):
        counted = traffic(f"SELECT i FROM t{table} WHERE part = 7 ORDER BY i", [(-1,), (7 + table,)])
        return counted.rows >= FILES_PER_TABLE

    return read_table


def test_the_cache_size_decides_what_is_fetched_again(read_table, attach, sql):
    def fetched_on_second_pass(size):
        attach()
        sql(f"SET ducklake_metadata_cache_size = '{size}'")
        tables = range(CACHED_TABLES)
        assert all(read_table(table) for table in tables)
        return [read_table(table) for table in reversed(tables)]

    assert not any(fetched_on_second_pass("1GB"))
    assert all(fetched_on_second_pass("1KB"))
    # Some tables fit, and they are those that were used last.
    fetched = fetched_on_second_pass("100KB")
    assert fetched == sorted(fetched)
    assert set(fetched) == {False, True}

    sql("SET ducklake_metadata_cache_size = '1GB'")
    read_table(1)
    assert not read_table(1)


def test_lowering_the_cache_size_frees_the_cache(read_table, sql):
    assert [read_table(0), read_table(1), read_table(0)] == [True, True, False]
    sql("SET ducklake_metadata_cache_size = '1KB'")
    read_table(0)
    sql("RESET ducklake_metadata_cache_size")
    assert [read_table(0), read_table(1)] == [True, True]


@pytest.mark.parametrize("kind", ["duckdb"])
def test_the_threads_of_a_listing_share_one_load_of_a_schema_version(lake, sql):
    """With a load each, they would disagree on the ids that the listing joins by, and it would lose tables."""
    sql(f"{lake.attach()}; CREATE TABLE lake.t (a INTEGER, b INTEGER); SET threads = 4")
    for version in range(40):
        sql(f"COMMENT ON TABLE lake.t IS '{version}'")
        assert sql(LISTINGS["SHOW ALL TABLES"]) == [(1, 2)]
