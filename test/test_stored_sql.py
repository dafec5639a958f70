"""Views, macros, defaults and sort keys mean their own lake under any name, and in an export."""

import duckdb
import pytest

pytestmark = pytest.mark.ours_only

DEFINITIONS = """
    CREATE SCHEMA lake.sales;
    CREATE TABLE lake.rates AS SELECT 3 AS rate;
    CREATE TABLE lake.sales.orders AS SELECT range AS id FROM range(30);
    CREATE MACRO lake.negated(x) AS -x;
    CREATE MACRO lake.sales.rate() AS (SELECT rate FROM lake.main.rates);
    CREATE MACRO lake.field(lake) AS lake.a + lake.main.negated(1);
    CREATE MACRO lake.priced() AS TABLE SELECT id * lake.sales.rate() AS price FROM lake.sales.orders;
    CREATE VIEW lake.sales.total AS SELECT sum(price) AS total FROM lake.main.priced();
    CREATE VIEW lake.counted AS SELECT count(*) AS n FROM sales.orders, lake.rates;
    CREATE TABLE lake.sales.notes (id INTEGER, mark INTEGER DEFAULT lake.main.negated(7));
"""


def answers(sql, name):
    sql(f"INSERT INTO {name}.sales.notes (id) VALUES (1)")
    return sql(f"""
        SELECT (FROM {name}.sales.total), (FROM {name}.main.counted), {name}.main.field({{'a': 5}}),
               (SELECT max(mark) FROM {name}.sales.notes)""")


EXPECTED = [(1305, 30, 4, -7)]


@pytest.mark.parametrize("name", ["pond", '"my ""pond"', "sales"])
def test_another_name_and_a_stranger_under_the_old_one(sql, lake, name):
    sql(f"{lake.attach()}; {DEFINITIONS}")
    sql("ALTER TABLE lake.sales.notes SET SORTED BY (lake.main.negated(id))")
    sql("ALTER TABLE lake.sales.notes ADD later INTEGER")
    sql("ALTER TABLE lake.sales.notes ALTER later SET DEFAULT lake.main.negated(8)")
    sql("ALTER TABLE lake.sales.notes RENAME id TO number; ALTER TABLE lake.sales.notes RENAME number TO id")
    sql(f"DETACH lake; {lake.attach(name=name)}")
    sql("ATTACH ':memory:' AS lake; CREATE MACRO lake.negated(x) AS x; CREATE TABLE lake.rates AS SELECT 0 AS rate")
    assert answers(sql, name) == EXPECTED
    sql(f"INSERT INTO {name}.sales.notes (id) FROM range(2, 30)")
    assert sql(f"SELECT id, later FROM {name}.sales.notes WHERE id > 1 AND file_row_number = 0") == [(29, -8)]


def test_the_official_extension_runs_them_under_the_same_name(sql, lake, official):
    sql(f"{lake.attach()}; {DEFINITIONS}; DETACH lake")
    official(lake.attach())
    assert answers(official, "lake") == EXPECTED


@pytest.mark.parametrize("target", [":memory:", "ducklake:{}/second.ducklake"])
def test_an_export_imports_in_the_order_of_dependence(sql, lake, tmp_path, target):
    sql(f"{lake.attach()}; {DEFINITIONS}")
    # Each is replaced after those that use it, so neither names nor ages give the order.
    sql("""
        CREATE VIEW lake.sales.base AS SELECT 1 AS a;
        CREATE MACRO lake.over_base() AS TABLE FROM lake.sales.base;
        CREATE VIEW lake.a AS FROM lake.over_base();
        CREATE OR REPLACE MACRO lake.over_base() AS TABLE SELECT a + 1 AS a FROM lake.sales.base;
        CREATE OR REPLACE VIEW lake.sales.base AS SELECT a FROM lake.sales.orders, (SELECT 41 AS a) LIMIT 1;
        CREATE OR REPLACE MACRO lake.negated(x) AS 0 - x""")
    sql("BEGIN")
    sql(f"EXPORT DATABASE lake TO '{tmp_path}/dump' (FORMAT parquet)")
    assert sql("SELECT count(*) FROM duckdb_tables() WHERE database_name = 'lake' AND NOT internal") == [(3,)]
    sql(f"COMMIT; DETACH lake; ATTACH '{target.format(tmp_path)}' AS restored; USE restored")
    sql(f"IMPORT DATABASE '{tmp_path}/dump'")
    assert answers(sql, "restored") == EXPECTED
    assert sql("FROM a") == [(42,)]


def test_a_number_is_listed_as_a_number_and_text_as_text(sql, lake):
    sql(lake.attach())
    sql(
        "CREATE TABLE lake.t (a INT DEFAULT -3, b DECIMAL(4, 2) DEFAULT 1.25, c DOUBLE DEFAULT 0.1, d TEXT DEFAULT '3')"
    )
    defaults = sql("SELECT column_default FROM information_schema.columns WHERE table_name = 't' ORDER BY column_name")
    fractions = ["1.25", "0.1"] if duckdb.__version__ < "2" else ["CAST(1.25 AS DECIMAL(4, 2))", "CAST(0.1 AS DOUBLE)"]
    assert [default for (default,) in defaults] == ["-3", *fractions, "'3'"]
    assert sql("INSERT INTO lake.t DEFAULT VALUES RETURNING a, b::VARCHAR, c, d") == [(-3, "1.25", 0.1, "3")]


def test_a_number_is_a_number_as_the_default_of_a_variant(sql, lake):
    sql(f"{lake.attach()}; CREATE TABLE lake.t (a VARIANT DEFAULT 3, b VARIANT, c VARIANT DEFAULT '3')")
    sql("ALTER TABLE lake.t ALTER b SET DEFAULT 1.5; INSERT INTO lake.t DEFAULT VALUES")
    assert sql("SELECT a::JSON, b::JSON, c::JSON FROM lake.t") == [("3", "1.5", '"3"')]
    sql("ALTER TABLE lake.t ADD d VARIANT DEFAULT 3")
    assert sql("SELECT d::JSON FROM lake.t") == [("3",)]
