"""OPTIMIZE, and how well its Z-order lets filters skip files."""

import duckdb
import pytest

pytestmark = pytest.mark.ours_only

ROWS = "SELECT rowid, t::VARCHAR FROM t {} ORDER BY rowid"


def share_of_files(sql, column, values):
    """The mean share of the files that a point filter on the column opens."""
    [(files,)] = sql("SELECT file_count FROM lake.table_info()")
    plans = [sql(f"EXPLAIN ANALYZE FROM t WHERE {column} = {value}")[0][1] for value in values]
    return sum(int(plan.split("Total Files Read:")[1].split()[0]) for plan in plans) / len(values) / files


def cut_into_files(sql, count):
    [(size,)] = sql("SELECT file_size_bytes FROM lake.table_info()")
    sql(f"CALL lake.set_option('target_file_size', '{size // count}B')")


def test_it_flushes_compacts_and_applies_deletes(sql, version, official_agrees):
    sql("CREATE TABLE t AS SELECT range AS i FROM range(100); INSERT INTO t VALUES (100); DELETE FROM t WHERE i = 3")
    sql("ALTER TABLE t ADD j INTEGER DEFAULT 5; INSERT INTO t (i) FROM range(200, 300); DELETE FROM t WHERE i > 250")
    then, rows = version(), sql(ROWS.format(""))
    assert sql("OPTIMIZE t") == [(1, 3, 1)]
    assert sql("SELECT file_count, delete_file_count FROM lake.table_info()") == [(1, 0)]
    assert sql(ROWS.format("")) == sql(ROWS.format(f"VERSION AS OF {then}")) == rows
    assert sql(f"FROM lake.table_changes('t', {then + 1}, {version()})") == []
    optimized = version()
    assert (sql("CALL lake.optimize('t')"), version()) == ([(0, 0, 0)], optimized)
    official_agrees("t")


def test_where_picks_partitions(sql):
    sql("CREATE TABLE t (i BIGINT, k BIGINT) PARTITIONED BY (k)")
    sql("INSERT INTO t SELECT range, range % 2 FROM range(40);" * 2)
    assert sql("OPTIMIZE t WHERE k = 1 ZORDER BY i") == [(0, 2, 1)]
    assert sql("SELECT k, count(DISTINCT filename) FROM t GROUP BY k ORDER BY k") == [(0, 2), (1, 1)]


def test_a_point_filter_on_either_column_skips_most_files(sql, official_agrees):
    sql("CREATE TABLE t AS SELECT hash(range) % 10000 AS a, hash(range, 1) % 10000 AS b FROM range(60000)")
    cut_into_files(sql, 64)
    rows = sql(ROWS.format(""))
    sql("OPTIMIZE t ZORDER BY (a, b)")
    [(files, largest, target)] = sql(
        "SELECT count(*), max(data_file_size_bytes), (SELECT value::INT FROM lake.options() "
        "WHERE option_name = 'target_file_size') FROM lake.list_files('t')"
    )
    assert files >= 64 and largest <= 1.5 * target
    assert max(share_of_files(sql, column, range(250, 10000, 500)) for column in "ab") <= 0.15
    assert sql(ROWS.format("")) == rows
    official_agrees("t")


@pytest.mark.parametrize("kind", ["sqlite"])
@pytest.mark.parametrize(
    "value",
    [
        "pow(1.01, {})",
        "'a long prefix that all of the values share ' || lpad(({})::VARCHAR, 4, '0')",
        "TIMESTAMP '2024-01-01' + to_hours({})",
        "md5(({})::VARCHAR)::UUID",
        "if({0} % 4 = 0, {0}, NULL)",
        "if({0} % 4 = 0, {0}, -1)::DECIMAL(30, 2)",
    ],
)
def test_any_orderable_type_and_skewed_values(sql, value):
    sql(
        f"CREATE TABLE t AS SELECT {{'v': {value.format('(hash(range) % 1000)::INT')}}} AS r, "
        "range AS b FROM range(40000)"
    )
    cut_into_files(sql, 64)
    sql("CALL lake.optimize('t', zorder_by => ['r.v', 'B'])")
    assert share_of_files(sql, "r.v", [value.format(number) for number in range(40, 1000, 120)]) <= 0.3
    assert share_of_files(sql, "b", range(1000, 40000, 5000)) <= 0.3


@pytest.mark.parametrize("kind", ["sqlite"])
def test_it_spills_beyond_the_memory_limit(lake, sql):
    sql("CREATE TABLE t AS SELECT range AS a, hash(range) AS b, repeat(md5(range::VARCHAR), 8) AS s FROM range(800000)")
    checksum = sql("SELECT count(*), sum(hash(rowid, a, b, s)) FROM t")
    sql(f"SET temp_directory = '{lake.directory}/spill'; SET memory_limit = '150MB'; OPTIMIZE t ZORDER BY (a, b)")
    assert sql("SELECT count(*), sum(hash(rowid, a, b, s)) FROM t") == checksum


def test_bad_columns_are_refused_before_any_work(sql, version):
    sql("CREATE TABLE t (i INTEGER, v VARIANT); CREATE TABLE u AS SELECT 1 AS i")
    for statement, message in [
        ("OPTIMIZE u ZORDER BY (absent)", "no such column"),
        ("OPTIMIZE u ZORDER BY (i, I)", "twice"),
        ("OPTIMIZE t ZORDER BY (v)", "has no order"),
        ("OPTIMIZE u WHERE i = 1", "not partitioned"),
    ]:
        with pytest.raises(duckdb.BinderException, match=message):
            sql(statement)
    assert version() == 2


def test_it_rolls_back_and_spares_appends(lake, sql, other):
    sql("CREATE TABLE t AS SELECT range AS i FROM range(100); INSERT INTO t FROM range(100)")
    files = lake.files()
    sql("BEGIN; OPTIMIZE t ZORDER BY (i); ROLLBACK")
    assert lake.files() == files
    sql("BEGIN; OPTIMIZE t ZORDER BY (i)")
    other("INSERT INTO t FROM range(100)")
    assert sql("COMMIT; SELECT count(*), count(DISTINCT filename) FROM t") == [(300, 2)]


def test_the_feed_shows_moved_rows_once_their_first_files_have_expired(sql):
    sql("CREATE TABLE t (i BIGINT); INSERT INTO t FROM range(20); INSERT INTO t FROM range(20); OPTIMIZE t")
    sql("CALL lake.expire_snapshots(versions => [2, 3])")
    assert sql("SELECT change_type, count(*) FROM lake.table_changes('t', 1, 4) GROUP BY ALL") == [("insert", 40)]
