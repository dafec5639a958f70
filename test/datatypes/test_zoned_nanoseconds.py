"""TIMESTAMPTZ_NS, which DuckDB 2 has and DuckDB 1.5 lacks."""

import duckdb
import pytest

from scripts import versions
from scripts.hosts import OURS
from scripts.other_process import OtherProcess

pytestmark = pytest.mark.ours_only
one_catalog = pytest.mark.parametrize("kind", ["sqlite"])
with_the_type = pytest.mark.skipif(duckdb.__version__ < "2", reason="DuckDB 1.5 lacks the type")
without_the_type = pytest.mark.skipif(duckdb.__version__ >= "2", reason="DuckDB 2 has the type")

VALUES = [
    "-infinity",
    "1677-09-22 00:00:00+00",
    "1969-12-31 23:59:59.999999999+00",
    "2024-01-15 12:30:00.123456789+00",
    "infinity",
]
ROWS = f"SELECT n AS at_, {{'n': [n]}} AS s FROM (SELECT unnest({VALUES})::TIMESTAMPTZ_NS AS n)"
LACKING = 'Table "t" stores "at_" as TIMESTAMPTZ_NS'


@with_the_type
def test_values_are_exact_in_every_store_and_zone(attach, sql):
    attach()
    sql(f"SET TimeZone = 'Asia/Kolkata'; CREATE TABLE t AS {ROWS}")
    sql(f"INSERT INTO t SELECT * EXCLUDE range FROM ({ROWS}), range(4)")
    for _ in range(2):
        attach()
        sql("SET TimeZone = 'America/St_Johns'")
        for value in VALUES:
            assert sql(f"SELECT count(*) FROM t WHERE at_ = '{value}' AND s.n[1] = at_") == [(5,)]
        sql("CHECKPOINT")
    assert sql("FROM lake.verify(deep => true)") == []


@with_the_type
@pytest.mark.parametrize("keys", ["at_", "bucket(64, at_)", "epoch_hour(at_)", "day(at_)"])
def test_bounds_and_partitions_tell_nanoseconds_apart(attach, catalog_sql, sql, keys):
    attach()
    sql(f"SET TimeZone = 'Asia/Kolkata'; CREATE TABLE t (i INT, at_ TIMESTAMPTZ_NS) PARTITIONED BY ({keys})")
    texts = [f"2024-01-15 12:30:00.12345678{digit}+00" for digit in (8, 9)]
    for text in texts:
        sql(f"INSERT INTO t SELECT 1, '{text}' FROM range(20)")
    bounds = "SELECT min_value, max_value FROM ducklake_table_column_stats WHERE column_id = 2"
    assert catalog_sql(bounds) == [tuple(texts)]
    query = f"SELECT sum(i) FROM t WHERE at_ = '{texts[1]}'"
    assert sql(query) == [(20,)]
    assert "Total Files Read: 1" in sql(f"EXPLAIN ANALYZE {query}")[0][1]
    assert sql("SELECT epoch_ns(max(at_)) - epoch_ns(min(at_)) FROM t") == [(1,)]
    assert sql("FROM lake.verify(deep => true)") == []


@with_the_type
@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_an_inlined_value_may_be_in_its_writers_zone(attach, catalog_sql, sql):
    attach()
    sql("CREATE TABLE t AS SELECT now()::TIMESTAMPTZ_NS AS at_")
    catalog_sql("UPDATE ducklake_inlined_data_1_1 SET at_ = '2024-01-15 18:00:00.123456789+05:30'")
    assert sql(f"SELECT count(*) FROM t WHERE at_ = '{VALUES[3]}'") == [(1,)]


@with_the_type
@pytest.mark.parametrize("narrower", ["DATE", "TIMESTAMP_S", "TIMESTAMP", "TIMESTAMPTZ"])
def test_older_values_are_promoted_as_utc(attach, sql, narrower):
    attach()
    sql(f"SET TimeZone = 'UTC'; CREATE TABLE t AS SELECT '2024-01-15'::{narrower} AS at_ FROM range(20)")
    sql("INSERT INTO t FROM t LIMIT 1; SET TimeZone = 'Asia/Kolkata'; ALTER TABLE t ALTER at_ TYPE TIMESTAMPTZ_NS")
    attach()
    assert sql("SELECT count(*) FROM t WHERE at_ = '2024-01-15 00:00:00+00'") == [(21,)]
    assert sql("SELECT count(*) FROM t AT (VERSION => 2)") == [(21,)]


@with_the_type
@one_catalog
def test_append_and_added_files_keep_every_digit(lake, attach, sql):
    attach()
    csv, parquet = lake.directory / "a.csv", lake.directory / "a.parquet"
    csv.write_text("at_\n2024-01-15 18:00:00.123456789+05:30\n")
    sql(f"CREATE TABLE t (at_ TIMESTAMPTZ_NS); CALL lake.append('t', '{csv}'); COPY t TO '{parquet}'")
    sql(f"CALL lake.append('t', '{parquet}'); CALL lake.add_data_files('t', '{parquet}')")
    assert sql(f"SELECT count(*) FROM t WHERE at_ = '{VALUES[3]}'") == [(3,)]
    sql("CREATE TABLE coarse (at_ TIMESTAMPTZ)")
    with pytest.raises(duckdb.Error, match="123456789"):
        sql(f"CALL lake.append('coarse', '{parquet}')")


@with_the_type
@one_catalog
def test_format_1_0_gets_no_new_column_of_it_but_keeps_one_that_it_has(attach, catalog_sql, sql):
    attach("1.0")
    with pytest.raises(duckdb.Error, match="1.0 does not support the TIMESTAMPTZ_NS type"):
        sql(f"CREATE TABLE t AS {ROWS}")
    sql("CREATE TABLE t (at_ TIMESTAMP_NS)")
    catalog_sql("UPDATE ducklake_column SET column_type = 'timestamptz_ns'", "1.0")
    sql(f"INSERT INTO t VALUES ('{VALUES[3]}'); ALTER TABLE t ADD i INT; CHECKPOINT")
    assert sql(f"SELECT count(*) FROM t WHERE at_ = '{VALUES[3]}'") == [(1,)]


@with_the_type
@pytest.mark.skipif(versions.DEFAULT not in versions.runnable(), reason="needs the build for DuckDB 1.5")
def test_an_older_host_opens_the_lake_and_leaves_the_table_whole(lake, attach, catalog_sql, sql):
    attach()
    sql("CREATE TABLE other AS SELECT 1 AS i; CREATE TABLE t AS SELECT 1 AS i; ALTER TABLE t ADD at_ TIMESTAMPTZ_NS")
    for count in (1, 20, 20):
        sql(f"INSERT INTO t SELECT 2, '{VALUES[3]}' FROM range({count})")
    if lake.kind == "duckdb":
        assert catalog_sql("FROM ducklake_inlined_data_tables WHERE table_id = 2") == []
    sql("USE memory; DETACH lake")
    with OtherProcess(OURS, lake.kind, versions.DEFAULT) as older:
        older(f"{lake.attach()}; CHECKPOINT lake; CALL lake.delete_orphaned_files(cleanup_all => true)")
        assert older("FROM lake.other") == [(1,)]
        assert older("FROM lake.verify(deep => true)") == []
    attach()
    assert sql(f"SELECT count(*), count(*) FILTER (at_ = '{VALUES[3]}') FROM t") == [(42, 41)]


@pytest.fixture
def foreign_table(attach, catalog_sql, sql):
    """Table t has the type, with two files and an inlined row. So has the table `other`, without the type."""
    attach()
    for name in ("t", "other"):
        sql(f"CREATE TABLE {name} (i INT, at_ TIMESTAMP_NS)")
        for count in (20, 20, 1):
            sql(f"INSERT INTO {name} SELECT range, '2024-01-15 12:30:00.123456789' FROM range({count})")
    catalog_sql("UPDATE ducklake_column SET column_type = 'timestamptz_ns' WHERE table_id = 1 AND column_id = 2")


@without_the_type
@one_catalog
@pytest.mark.parametrize(
    "statement",
    [
        "FROM t",
        "SELECT count(*) FROM t AT (VERSION => 2)",
        "INSERT INTO t (i) VALUES (1)",
        "UPDATE t SET i = 2",
        "DELETE FROM t",
        "CREATE TABLE copy AS FROM t",
        "FROM lake.table_changes('t', 1, 3)",
        "OPTIMIZE t",
        "CALL lake.flush_inlined_data(table_name => 't')",
        "RESTORE TABLE t TO VERSION AS OF 2",
    ],
)
def test_a_host_without_it_names_the_table(foreign_table, sql, statement):
    with pytest.raises(duckdb.NotImplementedException, match=LACKING):
        sql(statement)


@without_the_type
def test_the_rest_of_the_lake_works_on_a_host_without_it(lake, foreign_table, catalog_sql, sql):
    def own_files():
        return {path for path in lake.files() if path.parent.name == "t"}

    files = own_files()
    listed = {name: types for _, _, name, _, types, _ in sql("SHOW ALL TABLES")}
    assert (listed["t"], listed["other"]) == (["INTEGER", "TIMESTAMPTZ_NS"], ["INTEGER", "TIMESTAMP_NS"])
    assert sql("SELECT table_name, file_count FROM lake.table_info() ORDER BY 1") == [("other", 2), ("t", 2)]
    sql(
        "CALL lake.set_option('expire_older_than', '0 seconds'); CALL lake.set_option('delete_older_than', '0 seconds')"
    )
    sql("CALL lake.flush_inlined_data(); CALL lake.merge_adjacent_files(); CALL lake.rewrite_data_files(); CHECKPOINT")
    sql("CALL lake.delete_orphaned_files(cleanup_all => true); CALL lake.vacuum()")
    assert sql("SELECT count(*), count(DISTINCT filename) FROM other") == [(41, 1)]
    assert sql("FROM lake.verify(deep => true)") == []
    assert own_files() == files
    catalog_sql("UPDATE ducklake_column SET column_type = 'timestamp_ns' WHERE column_id = 2")
    assert sql("SELECT count(*) FROM t WHERE at_ = '2024-01-15 12:30:00.123456789'") == [(41,)]


@without_the_type
@one_catalog
def test_a_host_without_it_can_drop_the_column_or_the_table(foreign_table, sql):
    sql("ALTER TABLE t DROP at_; INSERT INTO t VALUES (7); CHECKPOINT")
    assert sql("SELECT count(*) FROM t") == [(42,)]
    sql("DROP TABLE t")
    assert sql("SHOW TABLES") == [("other",)]


@without_the_type
@one_catalog
def test_a_macro_with_it_fails_only_when_it_is_called(attach, catalog_sql, sql):
    attach()
    sql("CREATE MACRO late(moment := TIMESTAMP '2024-01-15') AS moment; CREATE MACRO typed(moment DATE) AS moment")
    catalog_sql("UPDATE ducklake_macro_parameters SET default_value_type = 'timestamptz_ns' WHERE macro_id = 1")
    catalog_sql("UPDATE ducklake_macro_parameters SET parameter_type = 'timestamptz_ns' WHERE macro_id = 2")
    assert sql("SELECT count(*) FROM duckdb_functions() WHERE function_name IN ('late', 'typed')") == [(2,)]
    for name, arguments in [("late", ""), ("typed", "NULL")]:
        with pytest.raises(duckdb.Error, match=f'macro "{name}"|Macro "{name}"'):
            sql(f"SELECT {name}({arguments})")


@with_the_type
@pytest.mark.parametrize("kind", ["duckdb"])
def test_a_restore_of_the_column_asks_for_a_flush(attach, sql):
    attach()
    sql("CREATE TABLE t (a INTEGER, ts TIMESTAMPTZ_NS); ALTER TABLE t DROP ts; INSERT INTO t VALUES (1)")
    with pytest.raises(duckdb.InvalidInputException, match="flush_inlined_data"):
        sql("RESTORE TABLE t TO VERSION AS OF 1")
    sql("CALL lake.flush_inlined_data(); RESTORE TABLE t TO VERSION AS OF 1")
    assert sql("SELECT count(ts) FROM t") == [(0,)]
