"""The partition transforms that count whole units since 1970, and the names of partition folders."""

import duckdb
import pytest

pytestmark = pytest.mark.ours_only
one_catalog = pytest.mark.parametrize("kind", ["sqlite"])

ALL_UNITS = "epoch_year(at_), epoch_month(at_), epoch_day(at_), epoch_hour(at_)"
FOLDERS = "SELECT DISTINCT array_to_string(parse_path(filename)[-{}:-2], '/') FROM t ORDER BY ALL"
NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


@one_catalog
@pytest.mark.parametrize(
    ("type_", "value", "counts"),
    [
        ("DATE", "2020-01-01", [50, 600, 18262, 438288]),
        ("DATE", "1969-12-31", [-1, -1, -1, -24]),
        ("DATE", "5000000-01-01", [4998030, 59976360, 1825492972, 43811831328]),
        ("DATE", "0001-12-31 (BC)", [-1970, -23629, -719163, -17259912]),
        ("TIMESTAMP_S", "1968-12-31 23:59:59", [-2, -13, -366, -8761]),
        ("TIMESTAMP_MS", "1970-01-01 00:59:59.999", [0, 0, 0, 0]),
        ("TIMESTAMP_NS", "1969-12-31 23:59:59.999999999", [-1, -1, -1, -1]),
        ("TIMESTAMPTZ", "2020-01-01 05:00:00+05:30", [49, 599, 18261, 438287]),
        ("TIMESTAMP", "infinity", [NO_VALUE] * 4),
    ],
)
def test_units_are_counted_in_utc_and_rounded_down(attach, sql, type_, value, counts):
    attach()
    sql(f"SET TimeZone = 'Asia/Kolkata'; CREATE TABLE t (at_ {type_}) PARTITIONED BY ({ALL_UNITS})")
    sql(f"INSERT INTO t SELECT '{value}' FROM range(20); INSERT INTO t VALUES ('{value}')")
    sql("CALL lake.flush_inlined_data()")
    expected = "epoch_year={}/epoch_month={}/epoch_day={}/epoch_hour={}".format(*counts)
    assert sql(FOLDERS.format(5)) == [(expected,)]
    assert sql(f"SELECT count(*) FROM t WHERE at_ = '{value}'") == [(21,)]
    assert sql("FROM lake.verify(deep => true)") == []


def test_maintenance_keeps_the_partitions(attach, sql):
    attach()
    sql("CREATE TABLE t (i BIGINT, at_ DATE) PARTITIONED BY (epoch_month(at_))")
    for count in (62, 62, 2):
        sql(f"INSERT INTO t SELECT range, DATE '1969-12-01' + range::INTEGER FROM range({count})")
    attach()
    sql("CALL lake.flush_inlined_data(); OPTIMIZE t WHERE epoch_month(at_) = -1")
    files = "SELECT parse_path(filename)[-2], count(DISTINCT filename), count(*) FROM t GROUP BY 1 ORDER BY 1"
    assert sql(files) == [("epoch_month=-1", 1, 64), ("epoch_month=0", 2, 62)]
    sql("ALTER TABLE t ALTER at_ TYPE TIMESTAMP; UPDATE t SET at_ = at_ + INTERVAL 31 DAYS WHERE i < 20")
    sql("OPTIMIZE t")
    assert [(folder, rows) for folder, _, rows in sql(files)] == [("epoch_month=-1", 22), ("epoch_month=0", 104)]
    assert "Total Files Read: 1" in sql("EXPLAIN ANALYZE SELECT sum(i) FROM t WHERE at_ < '1970-01-01'")[0][1]
    assert sql("FROM lake.verify(deep => true)") == []


@one_catalog
def test_verify_finds_a_wrong_count(attach, catalog_sql, sql):
    attach()
    sql("CREATE TABLE t (at_ TIMESTAMPTZ) PARTITIONED BY (epoch_day(at_))")
    sql("INSERT INTO t SELECT '1970-01-02 00:00:00+00' FROM range(20)")
    catalog_sql("UPDATE ducklake_file_partition_value SET partition_value = '0'")
    assert "rows of another partition" in str(sql("FROM lake.verify(deep => true)"))


@one_catalog
def test_an_added_file_must_lie_in_its_partition(lake, attach, sql):
    def add(folder, last):
        path = lake.directory / folder / f"{last}.parquet"
        path.parent.mkdir(exist_ok=True)
        sql(f"COPY (SELECT unnest(['1969-12-01 00:00:00+00', '{last} 23:00:00+00'])::TIMESTAMPTZ AS at_) TO '{path}'")
        sql(f"CALL lake.add_data_files('t', '{path}')")

    attach()
    sql("CREATE TABLE t (at_ TIMESTAMPTZ) PARTITIONED BY (epoch_month(at_))")
    add("epoch_month=-1", "1969-12-31")
    add("plain", "1969-12-02")
    assert lake.catalog_sql("SELECT partition_value FROM ducklake_file_partition_value") == [("-1",), ("-1",)]
    for folder, cause in [("epoch_month=-1", "values outside"), ("plain", "one value of"), ("epoch_month=x", "no row")]:
        with pytest.raises(duckdb.InvalidInputException, match=cause):
            add(folder, "1970-01-01")


@one_catalog
def test_a_users_function_of_the_same_name_prunes_nothing(attach, host, sql):
    attach()
    sql("CREATE TABLE t (at_ DATE) PARTITIONED BY (epoch_day(at_)); INSERT INTO t SELECT '1970-01-03' FROM range(20)")
    sql("USE memory")
    host.create_function("epoch_day", lambda _: 7, ["DATE"], "BIGINT")
    assert sql("SELECT count(*) FROM lake.t WHERE epoch_day(at_) = 7") == [(20,)]


@one_catalog
def test_what_cannot_be_counted_is_refused(attach, sql):
    attach()
    with pytest.raises(duckdb.BinderException, match="needs a date or timestamp"):
        sql("CREATE TABLE t (span INTERVAL) PARTITIONED BY (epoch_day(span))")


@one_catalog
def test_format_1_0_refuses_them(attach, sql):
    attach("1.0")
    with pytest.raises(duckdb.Error, match="1.0 does not support the epoch_hour partition transform"):
        sql("CREATE TABLE t (at_ DATE) PARTITIONED BY (EPOCH_HOUR(at_))")


@one_catalog
def test_a_folder_key_that_is_taken_gets_its_column_and_then_a_number(attach, sql):
    attach("1.0")
    sql("CREATE TABLE t (c INT) PARTITIONED BY (bucket(2, c), bucket(3, c), bucket(5, c), bucket(7, c))")
    sql("INSERT INTO t SELECT 34 FROM range(20)")
    folders = "bucket={}/bucket_c={}/bucket_c_2={}/bucket_c_3={}"
    assert sql(FOLDERS.format(5)) == [(folders.format(*(2017239379 % count for count in (2, 3, 5, 7))),)]


def test_setting_the_present_keys_commits_nothing(attach, sql):
    attach()
    sql("CREATE TABLE t (i INT, at_ DATE) PARTITIONED BY (bucket(2, i), epoch_day(at_)); CREATE TABLE plain (i INT)")
    before = sql("FROM lake.current_snapshot()")
    sql("ALTER TABLE t SET PARTITIONED BY (bucket(2, I), epoch_day(at_)); ALTER TABLE plain RESET PARTITIONED BY")
    assert sql("FROM lake.current_snapshot()") == before


@one_catalog
@pytest.mark.parametrize(("wider", "partitionings"), [("BIGINT", 1), ("DOUBLE", 2), ("DECIMAL(18, 2)", 2)])
def test_a_type_that_hashes_otherwise_begins_a_new_partitioning(lake, attach, sql, wider, partitionings):
    attach("1.0")
    sql("CREATE TABLE t (i INT) PARTITIONED BY (bucket(2, i)); INSERT INTO t FROM range(20)")
    sql(f"ALTER TABLE t ALTER i TYPE {wider}; INSERT INTO t FROM range(20)")
    assert lake.catalog_sql("SELECT count(DISTINCT partition_id) FROM ducklake_data_file") == [(partitionings,)]
    assert sql("SELECT count(*) FROM t WHERE i = 7") == [(2,)]
