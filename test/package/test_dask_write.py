from datetime import date
from decimal import Decimal

import dask.dataframe
import duckdb
import numpy
import pandas
import pyarrow
import pytest

from ducklake_rs.dask import _write, read_table, write_table
from scripts.hosts import official_extension

pytestmark = pytest.mark.usefixtures("empty_home")

NO_DOWNLOADS = "SET autoinstall_known_extensions = false;"
on_sqlite = pytest.mark.parametrize("kind", ["sqlite"])


@pytest.fixture
def write(lake):
    def write(frame, table="t", **arguments):
        defaults = {"setup": NO_DOWNLOADS, "attach_options": {"DATA_PATH": lake.data_url}}
        return write_table(frame, f"ducklake:{lake.target}", table, **defaults | arguments)

    return write


def frame_of(**columns):
    return dask.dataframe.from_pandas(pandas.DataFrame(columns), npartitions=2)


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_create_append_and_overwrite_are_one_snapshot_each(lake, sql, official, write):
    assert write(frame_of(id=range(100), odd=[False, True] * 50), partition_by=["odd"]) == 1
    assert write(frame_of(odd=[True, True], id=[101, 103])) == 2  # few enough that an INSERT would inline them
    assert write(frame_of(id=[7], odd=[True]), mode="overwrite", author="me", message="start again") == 3
    sql(f"{lake.attach()}; USE lake")
    official(f"{lake.attach()}; USE lake")
    for run in (sql, official):
        counts = [run(f"SELECT count(id), count(DISTINCT rowid) FROM t AT (VERSION => {n})") for n in (1, 2, 3)]
        assert counts == [[(100, 100)], [(102, 102)], [(1, 1)]]
        assert run("SELECT count(*) FROM t AT (VERSION => 2) WHERE odd AND id > 98") == [(3,)]
    assert sql("SELECT author, commit_message FROM snapshots() WHERE snapshot_id >= 3") == [("me", "start again")]
    assert {file.parent.name for file in lake.files()} == {"odd=false", "odd=true"}
    assert sql("FROM delete_orphaned_files(cleanup_all => true)") == []


@on_sqlite
def test_files_follow_the_partitions_order_options_and_encryption_of_the_table(lake, sql, write):
    load = f"LOAD '{official_extension('httpfs')}';"
    sql(f"""{load} {lake.attach("ENCRYPTED")}; USE lake; CREATE SCHEMA sales;
        CREATE TABLE sales.t (id BIGINT, day DATE, note VARCHAR DEFAULT 'none')
            PARTITIONED BY (bucket(2, id), month(day));
        ALTER TABLE sales.t SET SORTED BY (id DESC);
        CALL set_option('data_inlining_row_limit', 1000, schema => 'sales', table_name => 't')""")
    days = [date(2020 + i % 3, 1 + i % 2, 1) for i in range(60)]
    write(frame_of(id=range(60), day=days), "sales.t", setup=NO_DOWNLOADS + load)
    assert sql("FROM sales.t ORDER BY id") == [(i, day, "none") for i, day in enumerate(days)]
    for (ids,) in sql("SELECT list(id ORDER BY file_row_number) FROM sales.t GROUP BY filename"):
        assert ids == sorted(ids, reverse=True)
    assert {file.read_bytes()[-4:] for file in lake.files()} == {b"PARE"}
    assert len(sql("FROM merge_adjacent_files()")) == 4  # so each file is known to lie in one partition
    assert sql("SELECT value FROM options() WHERE option_name = 'data_inlining_row_limit'") == [("1000",)]


@on_sqlite
def test_merge_schema_commits_with_the_rows(lake, sql, write):
    sql(f"{lake.attach()}; CREATE TABLE lake.t AS SELECT 1 AS id, 'a' AS name")
    wider = frame_of(id=[2**40, 2**41], score=[0.5, None])
    with pytest.raises(duckdb.Error, match="score"):
        write(wider)
    assert not lake.files()
    assert write(wider, merge_schema=True) == 2
    assert sql("FROM lake.t ORDER BY id") == [(1, "a", None), (2**40, None, 0.5), (2**41, None, None)]
    assert write(frame_of(id=[3], flag=[True]), mode="overwrite", merge_schema=True) == 3
    assert sql("FROM lake.t") == [(3, None, None, True)]


@on_sqlite
def test_types_of_pandas(lake, sql, write):
    frame = frame_of(
        key=[1, 2],
        size=pandas.Categorical(["s", "m"]),
        count=pandas.array([None, 5], "Int32"),
        text=pandas.Series([None, "b"], dtype=object),
        price=[None, Decimal("1.50")],
        seen=pandas.to_datetime([None, "2024-01-01 10:00+02:00"]),
    ).set_index("key")
    write(frame, types={"price": pyarrow.decimal128(9, 2)})
    sql(lake.attach())
    assert sql("SELECT * REPLACE (seen::VARCHAR AS seen) FROM lake.t ORDER BY key") == [
        (1, "s", None, None, None, None),
        (2, "m", 5, "b", Decimal("1.50"), "2024-01-01 08:00:00+00"),
    ]


@on_sqlite
@pytest.mark.parametrize("converts_strings", [True, False])
def test_object_columns_take_the_types_of_the_table_or_those_that_are_given(lake, sql, write, converts_strings):
    columns = {
        "day": (date(2024, 3, 4), "DATE", pyarrow.date32()),
        "price": (Decimal("1.50"), "DECIMAL(9, 2)", pyarrow.decimal128(9, 2)),
        "tags": (["it's", None, "a, b"], "VARCHAR[]", pyarrow.list_(pyarrow.string())),
        "point": ({"x": 1}, "STRUCT(x BIGINT)", pyarrow.struct({"x": pyarrow.int64()})),
        "bytes": ("é\\x41".encode(), "BLOB", pyarrow.binary()),
        "flag": (True, "BOOLEAN", pyarrow.bool_()),
    }
    sql(f"{lake.attach()}; CREATE TABLE lake.t ({', '.join(f'{name} {own[1]}' for name, own in columns.items())})")
    with dask.config.set({"dataframe.convert-string": converts_strings}):
        frame = frame_of(**{name: [value, None] for name, (value, _, _) in columns.items()})
        write(frame)
        write(frame, "new", types={name: arrow_type for name, (_, _, arrow_type) in columns.items()})
    expected = [tuple(value for value, _, _ in columns.values()), (None,) * len(columns)]
    assert sql("FROM lake.t ORDER BY day") == sql("FROM lake.new ORDER BY day") == expected


@on_sqlite
@pytest.mark.parametrize(
    ("sql_type", "value", "message"),
    [
        ("BIGINT[]", numpy.array([1, -2]), "convert-string"),
        ("DECIMAL(9, 2)", Decimal("1.505"), "would round"),
        ("STRUCT(x BIGINT)", {"x": 1, "y": 2}, "would change"),
    ],
)
def test_an_object_that_would_change_fails_the_job(lake, sql, write, sql_type, value, message):
    sql(f"{lake.attach()}; CREATE TABLE lake.t (c {sql_type})")
    with pytest.raises((TypeError, duckdb.Error), match=message):
        write(frame_of(c=[value, None]))


@on_sqlite
def test_a_grouped_result_keeps_its_keys(lake, sql, write):
    grouped = frame_of(region=["eu", "eu", "us"], year=[1, 1, 2], amount=[1, 2, 4]).groupby(["region", "year"]).sum()
    write(grouped)
    assert sql(f"{lake.attach()}; FROM lake.t ORDER BY ALL") == [("eu", 1, 3), ("us", 2, 4)]


@on_sqlite
def test_a_table_can_be_overwritten_with_what_was_read_from_it(lake, sql, write):
    sql(f"""{lake.attach()}; CREATE TABLE lake.t AS SELECT range AS id, 1.5 AS price, [id, NULL] AS list,
        {{x: id}} AS point, MAP {{'k': id}} AS map, DATE '2024-01-01' AS day, now() AS instant, 'a'::BLOB AS bytes,
        uuid() AS uuid, '[1]'::JSON AS json, id::HUGEINT AS huge, TIME '10:00' AS time, INTERVAL 1 MONTH AS span
        FROM range(40)""")
    expected = sql("FROM lake.t WHERE id < 20 ORDER BY id")
    frame = read_table(f"ducklake:{lake.target}", "t", setup=NO_DOWNLOADS)
    write(frame[frame["id"] < 20], mode="overwrite")
    assert sql("FROM lake.t ORDER BY id") == expected


@on_sqlite
def test_an_empty_frame(lake, sql, write):
    frame = frame_of(id=[1, 2])
    empty = frame[frame["id"] > 2]
    assert [write(empty), write(empty), write(frame), write(empty, mode="overwrite")] == [1, None, 2, 3]
    assert sql(f"{lake.attach()}; FROM lake.t") == []


@on_sqlite
def test_a_failed_job_commits_nothing(lake, sql, write):
    sql(f"{lake.attach()}; CREATE TABLE lake.t (id BIGINT NOT NULL); INSERT INTO lake.t VALUES (1)")
    frame = frame_of(id=pandas.array([2, 3, 4, None], "Int64"), extra=range(4))
    with pytest.raises(duckdb.ConstraintException):
        write(frame, mode="overwrite", merge_schema=True)
    assert sql("FROM lake.t") == [(1,)]
    assert sql("FROM lake.current_snapshot()") == [(2,)]


@on_sqlite
@pytest.mark.parametrize(("mode", "tries", "ids"), [("append", 1, [2, 5, 6, 9]), ("overwrite", 2, [5, 6])])
def test_a_commit_that_conflicts_is_repeated_without_the_job(lake, host, sql, write, monkeypatch, mode, tries, ids):
    sql(f"{lake.attach()}; CREATE TABLE lake.t AS SELECT range AS id FROM range(1, 3)")
    column, commits = _write.column, []

    def with_a_rival(connection, query, *parameters):
        if "add_staged_files" in query:
            commits.append(query)
            if len(commits) == 1:
                sql("UPDATE lake.t SET id = 9 WHERE id = 1")
        return column(connection, query, *parameters)

    monkeypatch.setattr(_write, "column", with_a_rival)
    write(frame_of(id=[5, 6]), mode=mode)
    assert len(commits) == tries
    assert sql("SELECT list(id ORDER BY id) FROM lake.t") == [(ids,)]
    assert len(lake.files()) == 2


@on_sqlite
def test_a_column_that_is_replaced_during_the_job_gets_no_wrong_values(lake, sql, write):
    sql(f"{lake.attach()}; CREATE TABLE lake.t (id BIGINT, x BIGINT)")

    def alter_afterwards(graph, keys, **options):
        staged = dask.get(graph, keys, **options)
        sql("ALTER TABLE lake.t DROP x; ALTER TABLE lake.t ADD x BIGINT")
        return staged

    with pytest.raises(duckdb.Error, match="column"):
        write(frame_of(id=[1], x=[2]), compute_kwargs={"scheduler": alter_afterwards})
    assert sql("FROM lake.t") == []


@on_sqlite
def test_a_worker_in_another_directory_refuses_a_relative_data_path(lake, write, monkeypatch):
    monkeypatch.chdir(lake.directory)

    def elsewhere(graph, keys, **options):
        (lake.directory / "worker").mkdir()
        monkeypatch.chdir("worker")
        return dask.get(graph, keys, **options)

    with pytest.raises(ValueError, match="absolute DATA_PATH"):
        write(frame_of(id=[1]), attach_options={"DATA_PATH": "data/"}, compute_kwargs={"scheduler": elsewhere})


@pytest.mark.parametrize(
    ("kind", "frame", "arguments", "message"),
    [
        ("duckdb", frame_of(id=[1]), {}, "Use SQLite or PostgreSQL"),
        ("sqlite", frame_of(id=[1]), {"mode": "replace"}, "'append' or 'overwrite'"),
        ("sqlite", frame_of(id=[1]), {"types": {"di": pyarrow.int8()}}, "which the frame lacks"),
        ("sqlite", frame_of(id=[1]), {"partition_by": ["di"]}, "di"),
        ("sqlite", frame_of(id=[1]).rename(columns={"id": 0}), {}, "names that are strings"),
        ("sqlite", pandas.DataFrame({"id": [1]}), {}, "from_pandas"),
    ],
)
def test_bad_arguments_fail_before_any_task(lake, write, frame, arguments, message):
    with pytest.raises((TypeError, ValueError, duckdb.Error), match=message):
        write(frame, **arguments)
    assert not lake.files()


@on_sqlite
@pytest.mark.skipif(duckdb.__version__ < "2", reason="DuckDB 1.5 has neither nested schemas nor the type")
def test_a_nested_schema_and_zoned_nanoseconds(lake, sql, write):
    sql(lake.attach("DUCKLAKE_VERSION '1.1'"))
    sql("CREATE SCHEMA lake.a; CREATE SCHEMA lake.a.b; CREATE TABLE lake.a.b.t (id BIGINT, ts TIMESTAMPTZ_NS)")
    moments = [pandas.Timestamp(f"2024-01-01 00:00:00.000000{nanos}Z") for nanos in (100, 500, 900)]
    write(frame_of(id=[0, 1, 2], ts=moments), "a.b.t")
    for operator, ids in [("==", [1]), (">=", [1, 2]), ("<", [0])]:
        frame = read_table(
            f"ducklake:{lake.target}", "a.b.t", setup=NO_DOWNLOADS, filters=[("ts", operator, moments[1])]
        )
        assert sorted(frame.compute()["id"]) == ids


@on_sqlite
def test_a_table_keeps_its_keys_types_and_generated_columns(lake, sql, write):
    sql(f"{lake.attach()}; USE lake")
    sql("CREATE TABLE t (id BIGINT PRIMARY KEY, size ENUM('small', 'large'), n BIGINT CHECK (n > 0), twice AS (n * 2))")
    write(frame_of(id=[1, 2], size=["large", "small"], n=[1, 2]))
    for bad in [{"id": [3, 3]}, {"id": [2, 4]}, {"size": ["small", "huge"]}, {"n": [1, 0]}]:
        with pytest.raises(duckdb.Error):
            write(frame_of(**{"id": [3, 4], "size": ["small", "small"], "n": [1, 1]} | bad))
    write(frame_of(id=[2, 3], size=["large", "small"], n=[3, 4]), mode="overwrite")
    assert sql("FROM t ORDER BY size") == [(3, "small", 4, 8), (2, "large", 3, 6)]
    assert sql("FROM verify(deep => true)") == []
