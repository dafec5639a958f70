"""The statements that DuckDB's own parser lacks."""

import duckdb
import pytest

from scripts.hosts import plain_connection

pytestmark = pytest.mark.ours_only
on_one_catalog = pytest.mark.parametrize("kind", ["sqlite"])


@pytest.fixture
def two_versions(sql):
    sql("CREATE TABLE t AS SELECT range AS i FROM range(20); DELETE FROM t WHERE i >= 5")


def test_as_of_wherever_a_table_can_be_named(two_versions, host, sql):
    [(time,)] = sql("SELECT snapshot_time::VARCHAR FROM lake.snapshots() WHERE snapshot_id = 1")
    for query in [
        "SELECT count(*) FROM t VERSION AS OF 1",
        'select count(*) from lake.main."t" version /* ; */ as of -- one\n 1 -- done',
        f"SELECT count(*) FROM t TIMESTAMP AS OF '{time}';",
        f"SELECT count(*) FROM t TIMESTAMP AS OF TIMESTAMPTZ '{time}' + INTERVAL 1 DAY - INTERVAL '1' DAY WHERE i < 99",
        f"SELECT count(*) FROM t FOR TIMESTAMP AS OF '{time}'::TIMESTAMP WITH TIME ZONE",
        "SELECT count(old.i) FROM t VERSION AS OF 1 old LEFT JOIN t VERSION AS OF 1 + 1 AS new USING (i)",
        "SELECT count(a.n) FROM t VERSION AS OF 1 AS a(n), range(1)",
        "SELECT count(a.i) FROM t a VERSION AS OF abs(-1)",
        "WITH c AS (FROM t VERSION AS OF 1) SELECT (SELECT count(*) FROM c WHERE 'é VERSION AS OF 2' <> '')",
        "CREATE VIEW v AS FROM t VERSION AS OF 1; SELECT count(*) FROM v",
        "CREATE TABLE c AS FROM t VERSION AS OF 1; SELECT count(*) FROM c",
        "INSERT INTO c FROM t VERSION AS OF 1",
        "PREPARE p AS SELECT count(*) FROM t VERSION AS OF 1 WHERE i < $1; EXECUTE p(99)",
    ]:
        assert sql(query) == [(20,)], query
    assert host.sql("FROM t VERSION AS OF 1").columns == ["i"]
    assert sql("DELETE FROM c USING t VERSION AS OF 2 WHERE c.i = t.i AND t.i = 0 RETURNING c.i") == [(0,), (0,)]
    assert "DUCKLAKE_SCAN" in sql("EXPLAIN (FORMAT json) FROM t VERSION AS OF 1")[0][1]


@on_one_catalog
def test_valid_sql_keeps_its_meaning(sql):
    sql('CREATE TABLE history AS SELECT 1 AS version, 2 AS of; ALTER TABLE history ADD COLUMN "columns" INTEGER')
    assert [row[0] for row in sql("DESCRIBE history")] == ["version", "of", "columns"]
    assert sql("SELECT version AS of FROM history version") == [(1,)]


@on_one_catalog
@pytest.mark.parametrize(
    "text",
    [
        "SELEC 1",
        "SELECT 1; OPTIMIZE",
        "OPTIMIZE t ZORDER BY ()",
        "RESTORE TABLE t",
        "FROM t VERSION AS OF",
        "FROM t VERSION AS OF 1 WHERE",
        "SELECT 1 VERSION AS OF 1",
        "ALTER TABLE t ADD COLUMNS (a)",
        "DESCRIBE HISTORY t u",
        "SELECT 'unclosed",
    ],
)
def test_invalid_sql_keeps_duckdbs_error(sql, text):
    with plain_connection() as plain, pytest.raises(duckdb.ParserException) as theirs:
        plain.execute(text)
    with pytest.raises(duckdb.ParserException) as ours:
        sql(text)
    assert str(ours.value) == str(theirs.value)


@on_one_catalog
def test_parameters_are_refused_with_the_way_out(two_versions, host):
    with pytest.raises(duckdb.ParserException, match=r"Write AT \(VERSION"):
        host.execute("FROM t VERSION AS OF ?", [1])


@on_one_catalog
@pytest.mark.parametrize(
    "statement",
    ["DESCRIBE HISTORY {}", "RESTORE TABLE {} TO VERSION AS OF 1", "OPTIMIZE {}", "ALTER TABLE {} ADD COLUMNS (a INT)"],
)
def test_a_table_outside_a_lake_is_named(sql, statement):
    sql("CREATE TABLE memory.plain (i INTEGER)")
    with pytest.raises(duckdb.BinderException, match='"memory.plain" is not in a DuckLake'):
        sql(statement.format("memory.plain"))
    with pytest.raises(duckdb.CatalogException, match="does not exist"):
        sql(statement.format("absent").replace("OF 1", "OF 0"))


def test_add_columns_is_one_snapshot(sql, version, official_agrees):
    sql("CREATE SCHEMA s; CREATE TABLE s.t AS SELECT 1 AS i, {'a': 1} AS r")
    before = version()
    sql(
        "ALTER TABLE s.t ADD COLUMNS (c STRING COMMENT 'it''s', d DECIMAL(5, 2) DEFAULT 1.5, "
        'e BOOLEAN DEFAULT true, r.b INT[], "f, g" STRUCT(x INT, y INT))'
    )
    assert version() == before + 1
    assert sql("SELECT t::VARCHAR FROM s.t") == [
        ("{'i': 1, 'r': {'a': 1, 'b': NULL}, 'c': NULL, 'd': 1.50, 'e': true, 'f, g': NULL}",)
    ]
    assert sql("SELECT comment FROM duckdb_columns() WHERE table_name = 't' AND column_name = 'c'") == [("it's",)]
    official_agrees("s.t")


def test_add_columns_adds_all_or_none(sql):
    sql("CREATE TABLE t (i INTEGER); BEGIN")
    with pytest.raises(duckdb.CatalogException, match="already exists"):
        sql("ALTER TABLE t ADD COLUMNS (j INTEGER, i INTEGER)")
    sql("COMMIT")
    assert len(sql("DESCRIBE t")) == 1
