"""Frames, views and Parquet files are judged by their values."""

import duckdb
import pandas
import pyarrow
import pytest

pytestmark = pytest.mark.ours_only

TAKEN = [
    ("INTEGER", "7::DOUBLE", "7"),
    ("TINYINT", "7::BIGINT", "7"),
    ("BIGINT", "7.00", "7"),
    ("DECIMAL(38, 20)", "19.99::DOUBLE", "19.99000000000000000000"),
    ("DECIMAL(12, 8)", "1e-7::DOUBLE", "0.00000010"),
    ("FLOAT", "0.1::DOUBLE", "0.1"),
    ("DOUBLE", "0.1::DECIMAL(38, 10)", "0.1"),
    ("DATE", "TIMESTAMP_NS '2024-03-04'", "2024-03-04"),
    ("DATE", "'2024-03-04'", "2024-03-04"),
    ("TIMESTAMPTZ", "TIMESTAMP_NS '2024-03-04 10:00:00'", "2024-03-04 10:00:00+00"),
    ("VARCHAR", "10115", "10115"),
    ("VARCHAR[]", "['a'::ENUM('a', 'b')]", "[a]"),
    ("INTEGER", "'7'::ENUM('7')", "7"),
    ("INTEGER[][]", "[[1, 2]]::DOUBLE[2][1]", "[[1, 2]]"),
    ("STRUCT(a INTEGER, b DATE)", "{'B': TIMESTAMP '2024-03-04'}", "{'a': NULL, 'b': 2024-03-04}"),
    ("MAP(INTEGER, INTEGER)", "MAP {1.0: 2::DOUBLE}", "{1=2}"),
    ("MAP(VARCHAR, INTEGER)", "{'k': 1::BIGINT}", "{k=1}"),
    ("DATE[]", "NULL::DOUBLE", None),
]
REFUSED = [
    ("INTEGER", "7.5::DOUBLE", "7.5"),
    ("INTEGER", "'NaN'::DOUBLE", "nan"),
    ("TINYINT", "300", "300"),
    ("DECIMAL(8, 2)", "0.1::DOUBLE + 0.2", "0.30000000000000004"),
    ("DECIMAL(8, 2)", "1.105", "1.105"),
    ("FLOAT", "0.123456789012::DOUBLE", "0.123456789012"),
    ("DATE", "TIMESTAMP '2024-03-04 10:00:00'", "2024-03-04 10:00:00"),
    ("TIMESTAMP_S", "TIMESTAMP '2024-03-04 10:00:00.5'", "2024-03-04 10:00:00.5"),
    ("DATE", "'03/04/2024'", "03/04/2024"),
    ("VARCHAR", "1.5::DOUBLE", "1.5"),
    ("STRUCT(l INTEGER[])", "{'l': [1, 2.5]::DOUBLE[2]}", "2.5"),
]


def test_values_that_stay_the_same_are_taken(sql, texts):
    for sql_type, value, expected in TAKEN:
        sql(f"CREATE OR REPLACE TABLE t (c {sql_type}); CREATE OR REPLACE TEMP VIEW v AS SELECT {value} AS c")
        sql("CALL lake.append('t', 'v')")
        assert texts() == [(expected,)], value


def test_the_others_are_named(sql):
    for sql_type, value, shown in REFUSED:
        sql(f"CREATE OR REPLACE TABLE t (c {sql_type}); CREATE OR REPLACE TEMP VIEW v AS SELECT {value} AS c")
        with pytest.raises(duckdb.InvalidInputException, match=f'"v": column "c".* holds \'{shown}\''):
            sql("CALL lake.append('t', 'v')")


@pytest.mark.filterwarnings("ignore:The inplace keyword")  # DuckDB's own `df()` uses it
@pytest.mark.parametrize("merge_schema", [False, True])
@pytest.mark.parametrize("rows", ["true", "id IS NULL", "false"])
def test_a_table_takes_its_own_data_frame_and_keeps_its_types(host, sql, texts, types, merge_schema, rows):
    sql("""CREATE TABLE t AS SELECT 1 AS id, 19.99 AS price, 5::HUGEINT AS huge, 0.1::FLOAT AS ratio, true AS flag,
        DATE '2024-03-04' AS day, TIMESTAMP_S '2024-03-04 10:00:00' AS second, now() AS instant, TIME '10:00' AS time,
        'x' AS text, 'x'::BLOB AS bytes, uuid() AS uuid, '[1]'::JSON AS json, [1, 2] AS list,
        {'a': 1, 'b': day} AS point, MAP {'k': 1} AS map;
        INSERT INTO t (id) VALUES (NULL)""")
    before, added = (types(), texts()), sql(f"SELECT COLUMNS(*)::VARCHAR FROM t WHERE {rows} ORDER BY rowid")
    host.register("frame", host.sql(f"FROM t WHERE {rows} ORDER BY rowid").df())
    sql(f"CALL lake.append('t', 'frame', merge_schema => {merge_schema})")
    assert (types(), texts()) == (before[0], before[1] + added)


def test_merge_schema_widens_for_a_stand_in_only_if_a_value_needs_it(host, sql, types):
    sql("CREATE TABLE t (whole INTEGER, part INTEGER, day DATE, seen DATE); BEGIN")
    times = pandas.to_datetime(["2024-03-04 00:00", "2024-03-04 10:00"]).as_unit("us")
    frame = pandas.DataFrame({"whole": [7, None], "part": [7.5, None], "day": times.normalize(), "seen": times})
    host.register("frame", frame)
    sql("CALL lake.append('t', 'frame', merge_schema => true); COMMIT")
    assert list(types().values()) == ["INTEGER", "DOUBLE", "DATE", "TIMESTAMP"]


def test_a_geometry_keeps_its_coordinate_system(sql, types):
    sql("CREATE TEMP VIEW v AS SELECT 'POINT(1 2)'::GEOMETRY('OGC:CRS84') AS place")
    sql("CALL lake.append('t', 'v', merge_schema => true); CALL lake.append('t', 'v')")
    assert types() == {"place": "GEOMETRY('OGC:CRS84')"}
    sql("CREATE OR REPLACE TEMP VIEW v AS SELECT 'POINT(1 2)'::GEOMETRY('OGC:CRS83') AS place")
    with pytest.raises(duckdb.Error, match="CRS8"):
        sql("CALL lake.append('t', 'v')")


def test_a_stream_is_read_once(host, sql):
    sql("CREATE TABLE t (n INTEGER)")
    host.register("stream", pyarrow.table({"n": [1.0, 2.0]}).to_reader())
    assert sql("CALL lake.append('t', 'stream', merge_schema => true)") == [(2,)]


def test_each_parquet_file_is_read_in_its_own_types(sql):
    sql("COPY (SELECT 9007199254740993 AS n) TO 'a.parquet'; COPY (SELECT 2::DOUBLE AS n) TO 'b.parquet'")
    sql("CREATE TABLE t (n BIGINT); CALL lake.append('t', '*.parquet')")
    assert sql("FROM t ORDER BY n") == [(2,), (9007199254740993,)]
    sql("COPY (SELECT 2.5::DOUBLE AS n) TO 'c.parquet'")
    with pytest.raises(duckdb.InvalidInputException, match='c.parquet": column "n" holds \'2.5\''):
        sql("CALL lake.append('t', '*.parquet')")
