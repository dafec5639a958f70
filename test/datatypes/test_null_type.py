"""The type that holds only NULL."""

import duckdb
import pytest

from model.datatypes import SCALARS, Variant, quote_text

pytestmark = pytest.mark.ours_only
one_catalog = pytest.mark.parametrize("kind", ["sqlite"])
has_untyped_results = pytest.mark.skipif(duckdb.__version__ < "2", reason="DuckDB 1.5 makes an INTEGER of NULL")

COLUMNS = "i BIGINT, n {0}, l {0}[], s STRUCT(a INT, n {0}), m MAP(INT, {0})"
NULLS = "SELECT range, NULL, [NULL, NULL], {{'a': 1, 'n': NULL}}, MAP {{1: NULL}} FROM range({}, {})"
AS_TEXT = "SELECT DISTINCT COLUMNS(* EXCLUDE i)::VARCHAR FROM t"
NULLS_AS_TEXT = [(None, "[NULL, NULL]", "{'a': 1, 'n': NULL}", "{1=NULL}")]
TYPES = "SELECT column_type FROM ducklake_column WHERE end_snapshot IS NULL ORDER BY column_id"


@pytest.fixture
def table(attach, sql):
    """Snapshot 3 has 20 rows in a file, and 2 inlined."""
    attach()
    sql(f"""CREATE TABLE t ({COLUMNS.format('"NULL"')})""")
    sql(f"INSERT INTO t {NULLS.format(0, 20)}; INSERT INTO t {NULLS.format(20, 22)}")
    attach()


def test_rows_pass_through_every_store(table, sql):
    assert sql("SELECT count(DISTINCT filename), count(*) FILTER (filename LIKE '%.parquet') FROM t") == [(2, 20)]
    assert sql(AS_TEXT) == NULLS_AS_TEXT
    sql("UPDATE t SET i = -i, n = NULL WHERE i IN (1, 21); DELETE FROM t WHERE i < 10 AND n IS NULL; CHECKPOINT")
    sql("OPTIMIZE t ZORDER BY (i)")
    assert sql(AS_TEXT) == NULLS_AS_TEXT
    assert sql("SELECT count(*), count(n), min(n), count(*) FILTER (s.n IS NULL) FROM t") == [(11, 0, None, 11)]
    assert sql("FROM t WHERE n IS NOT NULL") == []
    assert sql("SELECT count(*) FROM lake.table_changes('t', 2, 3) WHERE n IS NULL") == [(22,)]
    assert sql("FROM lake.verify(deep => true)") == []
    with pytest.raises(duckdb.ConversionException):
        sql("INSERT INTO t (n) VALUES (1)")


@pytest.mark.parametrize(("kind", "declared"), [("sqlite", "BIGINT"), ("postgres", "integer")])
def test_an_inlined_column_has_the_prescribed_type(lake, table, declared):
    of_columns = {
        "sqlite": "SELECT type FROM pragma_table_info('ducklake_inlined_data_1_1') WHERE name = 'n'",
        "postgres": "SELECT data_type FROM information_schema.columns WHERE column_name = 'n'",
    }
    assert lake.catalog_sql(of_columns[lake.kind]) == [(declared,)]


@one_catalog
@pytest.mark.parametrize("name", [name for name in SCALARS if "COLLATE" not in name])
def test_it_can_become_any_scalar_type(table, attach, sql, name):
    scalar = SCALARS[name]
    value = f"({scalar.values[0] if isinstance(scalar, Variant) else quote_text(scalar.values[0])})::{name}"
    sql(f"ALTER TABLE t ALTER n TYPE {name}; ALTER TABLE t ALTER l TYPE {name}[]")
    sql(f"INSERT INTO t (i, n) SELECT 99, {value} FROM range(20)")
    for _ in range(2):
        attach()
        assert sql("SELECT count(*), min(l::VARCHAR) FROM t WHERE n IS NULL") == [(22, "[NULL, NULL]")]
        assert sql(f"SELECT count(*) FROM t WHERE n::VARCHAR = {value}::VARCHAR") == [(20,)]
        assert sql(f"{AS_TEXT} AT (VERSION => 3)") == NULLS_AS_TEXT
        sql("CHECKPOINT")
    assert sql("FROM lake.verify(deep => true)") == []


def test_a_promoted_column_prunes_and_can_be_restored(table, attach, sql):
    sql("ALTER TABLE t ALTER n TYPE VARCHAR")
    sql("INSERT INTO t (i, n) SELECT 1, 'a' FROM range(20); INSERT INTO t (i, n) SELECT 2, 'b' FROM range(20)")
    attach()
    assert "Total Files Read: 1" in sql("EXPLAIN ANALYZE SELECT sum(i) FROM t WHERE n = 'b'")[0][1]
    sql("RESTORE TABLE t TO VERSION AS OF 4")
    assert sql("SELECT DISTINCT typeof(n), n FROM t") == [("VARCHAR", None)]
    sql("RESTORE TABLE t TO VERSION AS OF 3")
    assert sql("SELECT DISTINCT typeof(n), n FROM t") == [('"NULL"', None)]


@one_catalog
def test_types_that_pass_within_a_transaction_are_recorded(table, attach, sql):
    sql("BEGIN; ALTER TABLE t ALTER n TYPE FLOAT; INSERT INTO t (i, n) SELECT 99, 0.1 FROM range(20)")
    sql("ALTER TABLE t ALTER n TYPE DOUBLE; COMMIT")
    attach()
    assert sql("SELECT count(*) FROM t WHERE n = 0.1::FLOAT::DOUBLE") == [(20,)]


@one_catalog
def test_it_can_become_a_nested_type(table, sql):
    sql("ALTER TABLE t ALTER n TYPE INTEGER[]")
    assert sql("SELECT DISTINCT typeof(n), n FROM t") == [("INTEGER[]", None)]


@one_catalog
def test_parquets_own_type_for_it_is_read(lake, table, sql):
    arrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    path = lake.directory / "nulls.parquet"
    parquet.write_table(arrow.table({"i": [99], "n": [None], "l": [[None]]}), path)
    sql(f"CALL lake.add_data_files('t', '{path}', allow_missing => true)")
    query = "SELECT n, l FROM t WHERE i = 99 AND n IS NULL"
    assert sql(query) == [(None, [None])]
    sql("ALTER TABLE t ALTER n TYPE UUID; ALTER TABLE t ALTER l TYPE DATE[]")
    assert sql(query) == [(None, [None])]


@one_catalog
def test_append_widens_it_only_for_values_and_when_asked(lake, attach, sql):
    attach()
    sql('CREATE TABLE t (i INT, n "NULL"); CREATE TEMP VIEW empty AS SELECT 1 AS i, NULL::INT AS n')
    sql("CREATE TEMP VIEW filled AS SELECT 2 AS i, 'x' AS n; CALL lake.append('t', 'empty', merge_schema => true)")
    assert lake.catalog_sql(TYPES) == [("int32",), ("null",)]
    with pytest.raises(duckdb.Error, match="NULL"):
        sql("CALL lake.append('t', 'filled')")
    sql("CALL lake.append('t', 'filled', merge_schema => true)")
    assert sql("FROM t ORDER BY i") == [(1, None), (2, "x")]


@one_catalog
@has_untyped_results
@pytest.mark.parametrize(("version", "stored"), [("1.0", "int32"), ("1.1", "null")])
def test_a_table_made_from_null_has_it_if_the_format_does(lake, attach, sql, version, stored):
    attach(version)
    sql("CREATE TABLE t AS SELECT NULL AS n, [NULL] AS l")
    assert lake.catalog_sql(TYPES) == [(stored,), ("list",), (stored,)]
    assert sql("FROM t") == [(None, [None])]


@one_catalog
@pytest.mark.parametrize(
    "statement",
    ['CREATE TABLE u (n "NULL")', 'ALTER TABLE t ADD l "NULL"[]', 'ALTER TABLE t ALTER s TYPE STRUCT(a INT, n "NULL")'],
)
def test_format_1_0_refuses_it(attach, sql, statement):
    attach("1.0")
    sql("CREATE TABLE t (s STRUCT(a INT))")
    with pytest.raises(duckdb.Error, match='1.0 does not support the "NULL" type'):
        sql(statement)
