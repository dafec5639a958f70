"""`add_data_files` takes the types that PyArrow and DuckDB write and that the host reads without loss."""

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

pytestmark = pytest.mark.ours_only

ADDS_NANOSECONDS = not duckdb.__version__.startswith("1.")
NOON = 12 * 3600 * 10**9


@pytest.fixture
def file(tmp_path):
    return tmp_path / "added.parquet"


@pytest.fixture
def add(lake, sql, file):
    """Adds the file to a new table with one column of a type, and returns that column as text."""
    sql(lake.attach("DUCKLAKE_VERSION '1.1'"))

    def add(column_type):
        sql(f"CREATE OR REPLACE TABLE lake.t (c {column_type}); CALL lake.add_data_files('t', '{file}')")
        assert sql("FROM lake.verify(deep => true)") == []
        return [text for (text,) in sql("SELECT c::VARCHAR FROM lake.t")]

    return add


@pytest.mark.parametrize("column_type", ["FLOAT", "DOUBLE"])
def test_half_floats(sql, add, file, column_type):
    pq.write_table(pa.table({"c": np.array([-2.5, 0.5, 1024, np.nan], np.float16)}), file)
    assert add(column_type) == ["-2.5", "0.5", "1024.0", "nan"]
    assert sql("SELECT c FROM lake.t WHERE c < 0") == [(-2.5,)]
    assert sql("SELECT count(*) FROM lake.t WHERE c > 1000") == [(2,)]


@pytest.mark.parametrize(
    ("column_type", "value", "text"),
    [("TIMETZ", "TIMETZ '12:30:00+02'", "10:30:00+00"), ("VARIANT", "{a: 1}::VARIANT", "{'a': 1}")],
)
def test_what_duckdb_writes(sql, add, file, column_type, value, text):
    sql(f"COPY (SELECT {value} AS c) TO '{file}'")
    assert add(column_type) == [text]


def test_times_in_nanoseconds(add, file):
    pq.write_table(pa.table({"c": pa.array([NOON + 1, None], pa.time64("ns"))}), file)
    if ADDS_NANOSECONDS:
        assert add("TIME_NS") == ["12:00:00.000000001", None]
    else:
        with pytest.raises(duckdb.Error, match="DuckDB 2"):
            add("TIME_NS")
    assert add("TIME") == ["12:00:00", None]


def test_zoned_timestamps_in_nanoseconds(sql, add, file):
    pq.write_table(pa.table({"c": pa.array([NOON + 1, NOON + 1001], pa.timestamp("ns", "UTC"))}), file)
    sql("SET TimeZone = 'UTC'")
    assert add("TIMESTAMPTZ") == ["1970-01-01 12:00:00+00", "1970-01-01 12:00:00.000001+00"]
    if ADDS_NANOSECONDS:
        assert add("TIMESTAMPTZ_NS") == ["1970-01-01 12:00:00.000000001+00", "1970-01-01 12:00:00.000001001+00"]
        assert sql("SELECT count(*) FROM lake.t WHERE c = '1970-01-01 12:00:00.000001001+00'") == [(1,)]


def test_nanoseconds_that_another_writer_stored_are_not_dropped(lake, sql, add, file):
    pq.write_table(pa.table({"c": pa.array([NOON + 1], pa.time64("ns"))}), file)
    add("TIME")
    sql("DETACH lake")
    lake.catalog_sql("UPDATE ducklake_column SET column_type = 'time_ns'")
    query = f"{lake.attach()}; SELECT c::VARCHAR FROM lake.t"
    if duckdb.__version__ == "1.5.5":
        with pytest.raises(duckdb.NotImplementedException, match=r'Column "c" is a TIME_NS.*DuckDB 1.5.6'):
            sql(query)
    else:
        assert sql(query) == [("12:00:00.000000001",)]
