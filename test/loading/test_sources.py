"""Lists, globs and folders as sources, and the table that append creates."""

from pathlib import Path

import duckdb
import pytest

from scripts.catalogs import KINDS
from scripts.other_process import OtherProcess

pytestmark = pytest.mark.ours_only

CREATE = "CALL lake.append('t', 'a.csv', merge_schema => true)"


def test_each_file_of_a_list_has_its_own_layout(sql, texts, types):
    Path("a1.csv").write_text("id,price\n1,2\n")
    Path("a[1].csv").write_text("Prices\n\nPRICE;ID;day\n1,5;2;16.05.2024\n")
    Path("empty.csv").touch()
    Path("c.json").write_text('{"id": 3, "day": "05/16/2024"}')
    assert sql("CALL lake.append('t', ['*.csv', 'c.json'], merge_schema => true)") == [(3,)]
    assert types() == {"id": "BIGINT", "price": "DOUBLE", "day": "DATE"}
    assert sorted(texts()) == [("1", "2.0", None), ("2", "1.5", "2024-05-16"), ("3", None, "2024-05-16")]
    Path("d.csv").write_text("id,day\n4,03/04/2024\n")
    with pytest.raises(duckdb.InvalidInputException, match='"d.csv".*two ways'):
        sql("CALL lake.append('t', ['c.json', 'd.csv'])")
    with pytest.raises(duckdb.IOException, match="missing.csv"):
        sql("CALL lake.append('t', ['c.json', 'missing.csv'])")


@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_folders_give_columns(sql, texts, form):
    sql(f"""COPY (FROM (VALUES (1, '01067', 2024), (2, '10115', NULL)) v(id, zip, year)) TO 'out'
        (FORMAT {form}, PARTITION_BY (zip, year))""")
    sql(f"CALL lake.append('t', 'out/**/*.{form}', merge_schema => true)")
    assert sql("SELECT id, zip, year FROM t ORDER BY id") == [(1, "01067", 2024), (2, "10115", None)]
    sql("DROP TABLE t; CREATE TABLE t (id INTEGER); CALL lake.append('t', 'out/**', hive_partitioning => false)")
    assert sorted(texts()) == [("1",), ("2",)]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("rows", [2, 50])
def test_a_missing_table_is_created_with_its_rows(lake, sql, official, extension, rows):
    sql(f"COPY (SELECT range AS id, 'n' || range AS name FROM range({rows})) TO 'a.csv'")
    with pytest.raises(duckdb.CatalogException, match="merge_schema => true creates it"):
        sql("CALL lake.append('t', 'a.csv')")
    sql(f"EXPLAIN {CREATE.replace('CALL', 'FROM')}; BEGIN; {CREATE}; {CREATE}; ROLLBACK")
    assert sql("SHOW TABLES") == []
    assert (sql(CREATE), sql("FROM lake.current_snapshot()")) == ([(rows,)], [(1,)])
    sql("CHECKPOINT")
    assert sql("FROM lake.verify(deep => true)") == []
    sql("USE memory; DETACH lake")
    with OtherProcess(extension, lake.kind) as ours:
        for run in (official, ours):
            run(lake.attach())
            assert run("FROM lake.t ORDER BY id") == [(row, f"n{row}") for row in range(rows)]
            run("DETACH lake")


@pytest.mark.parametrize("kind", KINDS)
def test_of_two_appends_that_create_one_table_the_second_conflicts(host, sql):
    Path("a.csv").write_text("id\n1\n")
    sql(f"BEGIN; {CREATE}")
    with host.cursor() as rival:
        rival.execute(CREATE).fetchall()
    with pytest.raises(duckdb.TransactionException, match="conflict"):
        sql("COMMIT")
    sql(CREATE)
    assert sql("FROM t") == [(1,), (1,)]


def test_a_prepared_call_looks_at_the_file_anew(sql, texts):
    sql("CREATE TABLE t (a INTEGER, b INTEGER)")
    Path("a.csv").write_text("a,b\n1,2\n")
    sql("PREPARE load AS FROM lake.append('t', 'a.csv'); EXECUTE load")
    Path("a.csv").write_text("b;a\n3;4\n")
    sql("EXECUTE load")
    assert texts() == [("1", "2"), ("4", "3")]


def test_looking_at_a_file_keeps_to_the_limits_of_the_session(lake, sql, tmp_path_factory):
    outside = tmp_path_factory.mktemp("outside") / "a.csv"
    for path in (outside, lake.directory / "a.csv"):
        path.write_text("id\n1\n")
    sql("CREATE TABLE t (id INTEGER); COPY (SELECT 2 AS id) TO 'a.parquet'")
    sql(f"SET allowed_directories = ['{lake.directory}']; SET enable_external_access = false")
    assert sql(f"CALL lake.append('t', ['{lake.directory}/a.csv', '{lake.directory}/a.parquet'])") == [(2,)]
    with pytest.raises(duckdb.PermissionException):
        sql(f"CALL lake.append('t', '{outside}')")


@pytest.mark.parametrize("storage", ["s3"])
def test_files_in_an_object_store(lake, sql):
    landing = f"{lake.data_url}landing"
    for form in ("csv", "json", "parquet"):
        sql(f"COPY (SELECT 1 AS id) TO '{landing}/a.{form}'")
    assert sql(f"CALL lake.append('t', '{landing}/*', merge_schema => true)") == [(3,)]
    sql(f"COPY (SELECT 1) TO '{landing}/_delta_log/00000000000000000000.json'")
    with pytest.raises(duckdb.InvalidInputException, match="is a Delta table"):
        sql(f"CALL lake.append('t', '{landing}/*.parquet')")
