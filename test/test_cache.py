"""A cached table stays right while others change and maintain it."""

import duckdb
import pytest

pytestmark = pytest.mark.ours_only


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_a_table_first_read_behind_a_merge(lake, host, sql):
    sql(lake.attach())
    sql("USE lake")
    insert = "INSERT INTO t SELECT range, {} FROM range(100)".format
    merge = "CALL ducklake_merge_adjacent_files('lake')"
    sql(f"CREATE TABLE t (i BIGINT, k BIGINT) PARTITIONED BY (k); CREATE TABLE u (i INT); {insert(0)}; {insert(0)}")
    sql("BEGIN; FROM u")
    with host.cursor() as other:
        other.execute(
            f"{lake.attach(name='again')}; USE again; {insert(1)}; CALL ducklake_merge_adjacent_files('again')"
        )
    assert sql("SELECT count(i + k) FROM t") == [(200,)]
    sql("COMMIT")
    for statement, rows in [("FROM u", 300), (insert(1), 400), (merge, 400), ("DELETE FROM t WHERE i < 50", 200)]:
        sql(statement)
        assert sql("SELECT count(i + k) FROM t") == [(rows,)]


def test_definitions_follow_our_own_commits(lake, sql):
    def columns(table):
        return [name for name, *_ in sql(f"DESCRIBE {table}")]

    sql(f"{lake.attach()}; USE lake; CREATE TABLE a (i INT); CREATE TABLE b (j INT); CREATE VIEW v AS FROM b")
    sql("FROM a, b, v; DROP TABLE IF EXISTS c")
    sql("ALTER TABLE a RENAME TO c")
    assert [columns(table) for table in "bcv"] == [["j"], ["i"], ["j"]]
    with pytest.raises(duckdb.CatalogException):
        sql("FROM a")
    sql("BEGIN; ALTER TABLE b RENAME TO a; ALTER TABLE c RENAME TO b; ALTER TABLE b ADD k INT; COMMIT")
    assert [columns(table) for table in "ab"] == [["j"], ["i", "k"]]
    sql("INSERT INTO b VALUES (1, 2); CREATE SCHEMA s; CREATE MACRO s.twice(x) AS 2 * x; CREATE TABLE s.t (l INT)")
    assert sql("SELECT s.twice(k) FROM v") == [(4,)]
    assert sql("SELECT name FROM (SHOW ALL TABLES) WHERE database = 'lake' ORDER BY 1") == [(name,) for name in "abtv"]


@pytest.mark.parametrize("kind", ["sqlite"])
def test_a_foreign_catalog_gets_indexes_once_it_has_grown(lake, sql, official):
    def indexes():
        return lake.catalog_sql("SELECT name FROM sqlite_schema WHERE type = 'index' AND name LIKE 'ducklake_rs_%'")

    official(f"{lake.attach()}; CREATE TABLE lake.t (i INT); DETACH lake")
    sql(f"{lake.attach()}; INSERT INTO lake.t VALUES (1)")
    sql(f"BEGIN; {'; '.join(f'CREATE VIEW lake.v{number} AS SELECT 1' for number in range(64))}; COMMIT")
    assert not indexes()
    sql("INSERT INTO lake.t VALUES (2)")
    assert ("ducklake_rs_data_file",) in indexes()
