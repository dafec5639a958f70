"""append() inserts by name, and can change the table to fit."""

import duckdb
import pandas
import pyarrow
import pytest

pytestmark = pytest.mark.ours_only


def types(sql):
    return [row[:2] for row in sql("DESCRIBE t")]


@pytest.fixture(autouse=True)
def table(attached, sql):
    sql("CREATE TABLE t (id INTEGER NOT NULL, price DOUBLE, note VARCHAR DEFAULT 'none', r STRUCT(a INTEGER))")
    sql("INSERT INTO t VALUES (0, 0.5, 'first', {'a': 0})")


def test_every_kind_of_source(lake, host, sql, official_agrees):
    sql("CREATE SCHEMA s; CREATE TABLE s.source AS SELECT 1.5 AS PRICE, 1::TINYINT AS id")
    sql("CREATE VIEW memory.v AS SELECT 2 AS id, NULL AS r, 7::BIGINT AS price")
    host.register("frame", pandas.DataFrame({"note": pandas.Categorical(["c"]), "id": pandas.array([3], "int32")}))
    sql(f"COPY (SELECT 4 AS id) TO '{lake.directory}/it''s.a.b.parquet'")
    sql(f"COPY (SELECT 5 AS id, 'only here' AS note) TO '{lake.directory}/z.parquet'")
    sources = {"s.source": 1, "memory.v": 1, "frame": 1, f"{lake.directory}/it's.a.b.parquet": 1}
    for source, rows in (sources | {f"{lake.directory}/*.parquet": 2}).items():
        assert host.execute("CALL lake.append('t', ?)", [source]).fetchall() == [(rows,)]
    assert sql("SELECT id, price, note FROM t WHERE id > 0 ORDER BY ALL") == [
        (1, 1.5, "none"),
        (2, 7, "none"),
        (3, None, "c"),
        (4, None, "none"),
        (4, None, None),
        (5, None, "only here"),
    ]
    official_agrees("t")


@pytest.mark.parametrize("rows", [0, 2, 50])
def test_merge_schema_is_one_snapshot(sql, version, official_agrees, rows):
    sql(
        f"CREATE TEMP TABLE s AS SELECT range + 5000000000 AS id, {{'b': [{{'c': 1}}], 'a': range}} AS r, "
        f"true AS new FROM range({rows})"
    )
    before = version()
    assert sql("FROM lake.append('t', 's', merge_schema => true)") == [(rows,)]
    assert version() == before + 1
    assert types(sql) == [
        ("id", "BIGINT"),
        ("price", "DOUBLE"),
        ("note", "VARCHAR"),
        ("r", "STRUCT(a BIGINT, b STRUCT(c INTEGER)[])"),
        ("new", "BOOLEAN"),
    ]
    assert sql("SELECT count(*), count(new), count(r.b[1].c) FROM t") == [(rows + 1, rows, rows)]
    official_agrees("t")


def test_the_error_lists_each_difference(sql):
    sql("CREATE TEMP TABLE s AS SELECT [1] AS id, current_date AS price, 1 AS extra, {'a': 1, 'b': 2} AS r")
    with pytest.raises(duckdb.BinderException) as refusal:
        sql("CALL lake.append('t', 's')")
    for difference in ['"id" is INTEGER in the table and INTEGER[]', '"price" is DOUBLE', '"extra" (INT', '"r"."b"']:
        assert difference in str(refusal.value)
    with pytest.raises(duckdb.BinderException, match='"price" is DOUBLE in the table and DATE in the source'):
        sql("CALL lake.append('t', 's', merge_schema => true)")


@pytest.mark.parametrize("kind", ["sqlite"])
@pytest.mark.parametrize(
    ("own", "given", "merged"),
    [
        ("INTEGER", "UINTEGER", "BIGINT"),
        ("INTEGER", "DOUBLE", "DOUBLE"),
        ("DECIMAL(10, 1)", "DECIMAL(5, 3)", "DECIMAL(12,3)"),
        ("FLOAT[]", "DOUBLE[]", "DOUBLE[]"),
        ("DATE", "TIMESTAMP", "TIMESTAMP"),
        ("TIMESTAMP", "TIMESTAMP_NS", "TIMESTAMP"),
        ("BIGINT", "DOUBLE", "BIGINT"),
        ("DECIMAL(38, 0)", "DECIMAL(38, 10)", "DECIMAL(38,0)"),
        ("TIMESTAMP", "TIMESTAMPTZ", None),
        ("INTEGER[]", "BIGINT", None),
    ],
)
def test_types_widen_only_without_loss(sql, own, given, merged):
    sql(f"CREATE OR REPLACE TABLE t (c {own}); CREATE TEMP TABLE s (c {given})")
    if merged:
        sql("CALL lake.append('t', 's', merge_schema => true)")
        assert types(sql) == [("c", merged)]
    else:
        with pytest.raises(duckdb.BinderException, match="without loss"):
            sql("CALL lake.append('t', 's', merge_schema => true)")


@pytest.mark.parametrize(
    ("source", "message"),
    [("NULL::INT AS id", "NOT NULL"), ("1 AS id, 9007199254740993 AS price", "9007199254740993.*would round")],
)
def test_a_bad_row_changes_nothing(sql, version, source, message):
    sql(f"CREATE TEMP VIEW s AS SELECT {source}, 1 AS new")
    before = version(), types(sql)
    sql("EXPLAIN FROM lake.append('t', 's', merge_schema => true)")
    with pytest.raises(duckdb.Error, match=message):
        sql("CALL lake.append('t', 's', merge_schema => true)")
    assert (version(), types(sql)) == before


def test_in_a_transaction_and_from_itself(sql, version):
    before = version()
    sql("CREATE TEMP VIEW s AS SELECT *, id + 1 AS next FROM lake.t; BEGIN; INSERT INTO t (id) VALUES (1)")
    sql("CALL lake.append('t', 's', merge_schema => true); CALL lake.append('t', 't'); COMMIT")
    assert (sql("SELECT count(*), sum(next) FROM t"), version()) == ([(8, 6)], before + 1)


@pytest.mark.parametrize("kind", ["sqlite"])
def test_widening_a_bucketed_column_begins_a_new_partitioning(lake, sql):
    sql("CREATE TABLE b (n INTEGER) PARTITIONED BY (bucket(4, n)); INSERT INTO b FROM range(100)")
    sql("CREATE TEMP VIEW s AS SELECT 0.5::DOUBLE AS n; CALL lake.append('b', 's', merge_schema => true)")
    current = "SELECT partition_id FROM ducklake_partition_info WHERE end_snapshot IS NULL"
    assert lake.catalog_sql(f"SELECT count(*) FROM ducklake_data_file WHERE partition_id IN ({current})") == [(0,)]
    assert sql("SELECT typeof(n) FROM b WHERE n = 7") == [("DOUBLE",)]


def test_staged_files_commit_as_one_snapshot(sql, other, version, official_agrees):
    sql("ALTER TABLE t SET PARTITIONED BY (bucket(2, id))")
    before, staged = version(), []
    for first in (100, 200):
        other(f"BEGIN; INSERT INTO t (id) FROM range({first}, {first + 50})")
        staged += [text for _, text in other("FROM lake.stage_files('t')")]
        other("COMMIT")
    add = f"CALL lake.add_staged_files('t', [{', '.join(f'$${text}$$' for text in staged)}])"
    with pytest.raises(duckdb.InvalidInputException, match="other columns"):
        sql(f"BEGIN; ALTER TABLE t DROP price; {add}")
    sql(f"ROLLBACK; BEGIN; {add}; ROLLBACK; {add}")
    assert (sql("SELECT count(*) FROM t WHERE id >= 100"), version()) == ([(100,)], before + 1)
    with pytest.raises(duckdb.InvalidInputException, match="in the lake already"):
        sql(add)
    official_agrees("t")


def test_a_sum_does_not_widen_a_column_to_128_bits(sql):
    sql("CREATE OR REPLACE TABLE t (c BIGINT); CREATE TEMP VIEW s AS SELECT sum(range) AS c FROM range(4)")
    sql("CALL lake.append('t', 's', merge_schema => true)")
    assert (types(sql), sql("FROM t")) == ([("c", "BIGINT")], [(6,)])
    sql("CREATE OR REPLACE TEMP VIEW s AS SELECT 1::UBIGINT AS c; CALL lake.append('t', 's', merge_schema => true)")
    assert types(sql) == [("c", "DECIMAL(20,0)")]


def test_fields_without_a_type_take_that_of_the_table(host, sql):
    sql("CREATE OR REPLACE TABLE t (l VARCHAR[], r STRUCT(a BIGINT, b DATE))")
    host.register("frame", pyarrow.table({"l": [[]], "r": [{"a": 1, "b": None}]}))
    sql("CALL lake.append('t', 'frame')")
    assert sql("FROM t") == [([], {"a": 1, "b": None})]
