from datetime import date

import dask.dataframe
import duckdb
import numpy
import pandas
import pytest

from ducklake_rs.dask import FilesMovedError, read_table
from scripts.hosts import official_extension

pytestmark = pytest.mark.usefixtures("empty_home")

NO_DOWNLOADS = "SET autoinstall_known_extensions = false;"
on_sqlite = pytest.mark.parametrize("kind", ["sqlite"])


@pytest.fixture
def read(lake):
    def read(table="t", **arguments):
        return read_table(f"ducklake:{lake.target}", table, **{"setup": NO_DOWNLOADS, "partition_size": 1} | arguments)

    return read


@pytest.fixture
def three_files(lake, sql):
    sql(f"{lake.attach()}; USE lake; CREATE TABLE t (id INTEGER, name VARCHAR, day DATE)")
    for start in (0, 100, 200):
        sql(f"INSERT INTO t SELECT i, 'n' || i, DATE '2024-01-01' + {start} FROM range({start}, {start + 100}) r(i)")
    return [path for (path,) in sql("SELECT DISTINCT filename FROM t ORDER BY file_index")]


def rows(frame):
    computed = frame.compute()
    assert computed.dtypes.equals(frame.dtypes)
    cells = computed.sort_values(computed.columns[0]).itertuples(index=False)
    return [tuple(None if cell is pandas.NA else cell for cell in row) for row in cells]


def test_deletes_inlined_rows_and_schema_changes_are_applied(three_files, sql, read):
    sql("""
        DELETE FROM t WHERE id < 30; DELETE FROM t WHERE id = 150; UPDATE t SET name = NULL WHERE id > 280;
        INSERT INTO t VALUES (1000, 'inlined', NULL); ALTER TABLE t ADD score DOUBLE DEFAULT 0.5;
        ALTER TABLE t RENAME name TO label; ALTER TABLE t ALTER id TYPE BIGINT; ALTER TABLE t DROP day;
        INSERT INTO t VALUES (NULL, 'inlined later', 2)
    """)
    expected = sql("FROM t ORDER BY id")
    sql("USE memory; DETACH lake")
    frame = read()
    assert (list(frame.columns), frame.npartitions) == (["id", "label", "score"], 5)
    assert rows(frame) == expected
    assert len(frame) == len(expected)
    assert read(partition_size="1MB").npartitions == 2


@on_sqlite
def test_a_frame_keeps_its_snapshot(three_files, sql, read):
    before, frame = sql("FROM t ORDER BY id"), read()
    ((version, time),) = sql("SELECT max(snapshot_id), max(snapshot_time) FROM snapshots()")
    sql("DELETE FROM t WHERE id % 2 = 0; INSERT INTO t (id) VALUES (-1); ALTER TABLE t DROP name")
    sql("CALL rewrite_data_files('t', delete_threshold => 0.1); ALTER TABLE t RENAME TO u")
    assert rows(frame) == rows(read(snapshot_version=version)) == rows(read(snapshot_time=time)) == before
    assert rows(read("u")) == sql("FROM u ORDER BY id")


@on_sqlite
@pytest.mark.parametrize("maintenance", ["merge_adjacent_files", "flush_inlined_data"])
def test_rows_that_maintenance_moves_are_never_silently_missing(three_files, sql, read, maintenance):
    sql("INSERT INTO t (id) VALUES (-1)")
    ((version,),), before, frame = sql("FROM current_snapshot()"), sql("FROM t ORDER BY id"), read()
    sql(f"INSERT INTO t (id) SELECT -2 FROM range(20); INSERT INTO t (id) VALUES (-3); CALL {maintenance}()")
    with pytest.raises(FilesMovedError, match=f"snapshot_version={version} "):
        frame.compute()
    assert rows(read(snapshot_version=version)) == before


@on_sqlite
def test_tasks_open_only_their_own_files_and_those_that_can_match(lake, three_files, read):
    (lake.data_path / three_files[0]).unlink()
    assert len(read().partitions[1:].compute()) == 200
    assert rows(read(columns=["name"], filters="id = 250 -- a comment")) == [("n250",)]
    assert len(read(filters=[("day", ">", date(2024, 1, 1))])) == 200
    with pytest.raises(duckdb.IOException):
        read().compute()


@on_sqlite
def test_columns_that_a_computation_does_not_use_are_not_read(lake, sql, read):
    sql(f"{lake.attach()}; CREATE TABLE lake.t AS SELECT range AS id, md5(id::VARCHAR) AS damaged FROM range(100)")
    (file,) = lake.files()
    ((start,),) = sql(f"SELECT data_page_offset FROM parquet_metadata('{file}') WHERE path_in_schema = 'damaged'")
    with file.open("r+b") as contents:
        contents.seek(start)
        contents.write(b"\xff" * 20)
    assert read()["id"].sum().compute() == 4950
    with pytest.raises(duckdb.Error):
        read().compute()


@on_sqlite
def test_filters_as_tuples(three_files, sql, read):
    sql("INSERT INTO t VALUES (-1, NULL, NULL), (-2, 'it''s', NULL)")
    for filters, ids in [
        ([("id", ">=", 298), ("name", "!=", "n299")], [298]),
        ([[("name", "==", "it's")], [("id", "in", pandas.Series([5, 205]).unique())]], [-2, 5, 205]),
        ([("name", "is", None)], [-1]),
        ([("id", "<", 1), ("day", "is not", None), ("id", "not in", [])], [0]),
        ([("id", "in", set())], []),
    ]:
        assert rows(read(columns=["id"], filters=filters, partition_size="1MB")) == [(i,) for i in ids], filters


@on_sqlite
def test_filters_treat_missing_values_as_read_parquet_does(lake, sql, read):
    file = lake.directory / "t.parquet"
    sql(f"""{lake.attach()}; CREATE TABLE lake.t (id INTEGER, n INTEGER, x DOUBLE);
        INSERT INTO lake.t VALUES (0, 1, 1), (1, 2, 'NaN'), (2, NULL, NULL), (3, 3, 2); COPY lake.t TO '{file}'""")
    for comparison in [
        ("n", "in", [1, None]),
        ("n", "not in", [1, None]),
        ("n", "not in", [1]),
        ("n", "!=", 1),
        ("n", "in", [1, numpy.nan]),
        ("x", "is", None),
        ("x", "is not", numpy.nan),
        ("x", ">", 1.5),
        ("x", "!=", 1.0),
    ]:
        expected = dask.dataframe.read_parquet(file, filters=[comparison]).compute()
        assert list(read(filters=[comparison]).compute()["id"]) == list(expected["id"]), comparison


@on_sqlite
def test_filters_keep_nanoseconds(lake, sql, read):
    sql(f"""{lake.attach()}; CREATE TABLE lake.t AS SELECT range AS id, make_timestamp_ns(range) AS fine,
        make_timestamp(range) AS coarse, coarse::TIMESTAMPTZ AS zoned FROM range(3)""")
    for comparison, ids in [
        (("fine", "=", pandas.Timestamp(1)), [1]),
        (("fine", "in", [numpy.datetime64(2, "ns"), pandas.NaT]), [2]),
        (("fine", ">", pandas.Timestamp(1, tz="UTC")), [2]),
        (("coarse", "=", pandas.Timestamp(1001)), []),
        (("coarse", "!=", pandas.Timestamp(1001)), [0, 1, 2]),
        (("coarse", "<", pandas.Timestamp(1001)), [0, 1]),
        (("zoned", ">=", pandas.Timestamp(1001, tz="UTC")), [2]),
    ]:
        assert list(read(filters=[comparison]).compute()["id"]) == ids, comparison


@on_sqlite
def test_awkward_names_an_empty_table_and_an_encrypted_lake(lake, sql, read):
    sql(f"LOAD '{official_extension('httpfs')}'; {lake.attach('ENCRYPTED')}; CREATE SCHEMA lake.\"a.b\"")
    table = '"a.b"."it\'s ""t"""'
    sql(f'CREATE TABLE lake.{table} ("c1" INTEGER, filename VARCHAR, "a "" b" STRUCT(x INTEGER[]))')
    assert rows(read(table)) == []
    sql(f"INSERT INTO lake.{table} SELECT range, 'f', {{x: [range]}} FROM range(20)")
    assert rows(read(table, filters=[("filename", "=", "f")])) == sql(f"FROM lake.{table} ORDER BY c1")


@on_sqlite
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"table": "missing"}, "missing does not exist"),
        ({"table": "v"}, "is a view"),
        ({"table": "a.b.c"}, "neither 'table' nor 'schema.table'|does not exist"),
        ({"columns": ["nope"]}, '"nope" not found'),
        ({"filters": "nope > 1"}, '"nope" not found'),
        ({"filters": [("id", "~", 1)]}, "with one of =, =="),
        ({"filters": ("id", "=", 1)}, "is not .column, operator, value."),
        ({"filters": [("id", "in", "12")]}, "needs a list"),
        ({"filters": [("id", "=", None)]}, "use 'is'"),
        ({"snapshot_version": 99}, "99"),
    ],
)
def test_bad_arguments_fail_before_any_task(lake, sql, read, arguments, message):
    sql(f"{lake.attach()}; CREATE TABLE lake.t (id INTEGER); CREATE VIEW lake.v AS FROM lake.t")
    with pytest.raises((ValueError, duckdb.Error), match=message):
        read(**arguments)


@on_sqlite
def test_reading_a_lake_that_does_not_exist_creates_none(lake, read):
    with pytest.raises(duckdb.Error):
        read()
    assert not lake.catalog_file.exists()


@on_sqlite
def test_passwords_stay_out_of_errors_and_of_the_graph(three_files, read):
    with pytest.raises(duckdb.ParserException) as failure:
        read(setup="CREATE SECRET (TYPE http, BEARER_TOKEN 'hunter2' oops oops)")
    assert "hunter2" not in str(failure.value)
    frame = read(setup=f"{NO_DOWNLOADS} SELECT 'hunter2'")
    assert "hunter2" not in repr(dict(dask.optimize(frame)[0].dask)) + frame.expr.tree_repr()
