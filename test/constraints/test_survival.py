"""Constraints, sequences and declared types last through all that a table goes through."""

import duckdb
import pytest

from scripts.catalogs import scratch_lake

pytestmark = pytest.mark.ours_only

SCHEMA = """
    CREATE TYPE mood AS ENUM ('sad', 'ok', 'happy');
    CREATE SEQUENCE ids;
    CREATE TABLE people (
        id INTEGER PRIMARY KEY DEFAULT nextval('ids'), name VARCHAR COLLATE NOCASE CHECK (name <> ''), feels mood,
        place FLOAT[2], extra UNION(n INTEGER, s VARCHAR), shout AS (upper(name))
    );
    CREATE TABLE animals (owner INTEGER REFERENCES people (id), tag BIT, weight BIGNUM);
    CREATE UNIQUE INDEX by_weight ON animals (weight);
    INSERT INTO people (name, feels, place, extra) VALUES ('Ann', 'ok', [1, 2], 'x');
    INSERT INTO people (name, feels, place, extra) SELECT 'Bo', 'sad', NULL, range::INTEGER FROM range(20);
    INSERT INTO animals VALUES (1, '101', '12')
"""
CONTENTS = [
    "SELECT people::VARCHAR FROM people ORDER BY id",
    "SELECT animals::VARCHAR FROM animals",
    "SELECT column_name, column_type, key FROM (DESCRIBE people)",
]
VIOLATIONS = [
    "INSERT INTO people (id) VALUES (1)",
    "INSERT INTO people (name) VALUES ('')",
    "INSERT INTO animals (owner) VALUES (999)",
    "INSERT INTO animals (weight) VALUES ('12')",
    "DELETE FROM people",
]


@pytest.fixture
def check(attached, sql):
    """Fills the lake. The function that it returns holds the current database against that."""
    sql(SCHEMA)
    expected = [sql(query) for query in CONTENTS]

    def run():
        assert [sql(query) for query in CONTENTS] == expected
        assert sql("SELECT shout FROM people WHERE name = 'ANN' AND feels > 'sad'::mood") == [("ANN",)]
        assert sql("INSERT INTO people (name) VALUES ('Cy') RETURNING id > 21, shout") == [(True, "CY")]
        for statement in VIOLATIONS:
            with pytest.raises(duckdb.ConstraintException):
                sql(statement)

    return run


def test_a_new_attachment(reattach, check):
    reattach()
    check()


def test_maintenance(sql, reattach, check):
    sql("UPDATE people SET feels = feels WHERE id < 3; OPTIMIZE people; OPTIMIZE animals")
    sql("CALL lake.vacuum(retain => INTERVAL 0 DAYS)")
    reattach()
    check()


def test_renames(sql, reattach, check):
    sql("ALTER TABLE people RENAME name TO called; ALTER TABLE people RENAME TO folk")
    reattach()
    with pytest.raises(duckdb.ConstraintException):
        sql("INSERT INTO folk (called) VALUES ('')")
    sql("ALTER TABLE folk RENAME TO people; ALTER TABLE people RENAME called TO name")
    check()


def test_restore(sql, reattach, check):
    sql("CALL lake.create_tag('before'); DROP INDEX by_weight; DELETE FROM animals")
    sql("ALTER TABLE people ALTER feels TYPE VARCHAR; ALTER TABLE people DROP shout; DELETE FROM people")
    assert sql("SELECT shout, enum_code(feels) FROM people AT (VERSION => 'before') WHERE id = 1") == [("ANN", 1)]
    sql("RESTORE TABLE people TO VERSION AS OF 'before'; RESTORE TABLE animals TO VERSION AS OF 'before'")
    reattach()
    check()


def test_export_and_import(sql, tmp_path, check):
    sql(f"EXPORT DATABASE '{tmp_path}/export' (FORMAT parquet); USE memory")
    sql(f"IMPORT DATABASE '{tmp_path}/export'")
    check()


def test_a_copy_out_of_the_lake(sql, check):
    sql("USE memory; COPY FROM DATABASE lake TO memory")
    check()


def test_a_copy_into_a_lake(sql, kind, tmp_path, check):
    with scratch_lake(kind, tmp_path / "other") as other:
        sql(f"USE memory; {SCHEMA}; DETACH lake; {other.attach()}; COPY FROM DATABASE memory TO lake")
        sql("DROP TABLE animals; DROP TABLE people; DROP SEQUENCE ids; USE lake")
        check()
        sql("USE memory; DETACH lake")


def test_a_copied_catalog(sql, tmp_path, check):
    target = f"ducklake:sqlite:{tmp_path}/copy.sqlite"
    sql(f"CALL lake.copy_catalog('{target}'); USE memory; DETACH lake; ATTACH '{target}' AS lake; USE lake")
    check()


def test_time_travel_shows_the_values_before_a_change_of_type(sql):
    sql("CREATE TABLE t AS SELECT range || 'px' AS width FROM range(20); INSERT INTO t VALUES ('77px')")
    sql("CALL lake.create_tag('text'); ALTER TABLE t ALTER width TYPE INTEGER USING rtrim(width, 'px')")
    assert sql("SELECT max(width), max(rowid) FROM t") == [(77, 20)]
    assert sql("SELECT max(width), max(rowid) FROM t AT (VERSION => 'text')") == [("9px", 20)]


@pytest.mark.skipif(duckdb.__version__ >= "2", reason="DuckDB 2 orders and spells the expressions differently")
def test_the_stored_form(sql):
    """Later releases must read it."""
    sql("CREATE TABLE t (id INTEGER PRIMARY KEY CHECK (id > 0), m ENUM('b', 'a'), v INTEGER[2], g AS (-id))")
    assert dict(sql("SELECT key, value FROM __ducklake_metadata_lake.ducklake_tag")) == {
        "ducklake_rs.constraints": '[{"key":{"columns":[1],"is_primary":true,"is_inline":true}},'
        '{"check":{"sql":"(id > 0)","inputs":[[1,"id"]]}}]',
        "ducklake_rs.type.2": '{"enum":["b","a"]}',
        "ducklake_rs.type.3": '{"array":2}',
        "ducklake_rs.generated.5": '{"sql":"-(id)","inputs":[[1,"id"]]}',
    }


def test_a_default_that_names_the_lake_draws_from_it_under_any_name(lake, sql):
    sql("USE memory; CREATE SEQUENCE lake.ids; CREATE TEMP SEQUENCE ids START 500")
    sql("CREATE TABLE lake.t (id INTEGER PRIMARY KEY DEFAULT nextval('lake.ids'), n INTEGER)")
    sql("INSERT INTO lake.t (n) VALUES (0); INSERT OR REPLACE INTO lake.t (n) VALUES (0); DETACH lake")
    sql(lake.attach().replace(" AS lake", " AS pond"))
    sql("INSERT INTO pond.t VALUES (DEFAULT, 0)")
    assert sql("SELECT id FROM pond.t ORDER BY id") == [(1,), (2,), (3,)]
    with pytest.raises(duckdb.DependencyException):
        sql("DROP SEQUENCE pond.ids")
    sql("DROP SEQUENCE temp.ids; COPY FROM DATABASE pond TO memory; DETACH pond")
    assert sql("INSERT INTO t (n) VALUES (0) RETURNING id") == [(4,)]


def test_a_macro_stays_while_an_index_calls_it_through_another(sql):
    sql("CREATE MACRO fold(s) AS lower(s); CREATE MACRO tidy(s) AS trim(fold(s)); CREATE TABLE t (s VARCHAR)")
    sql("CREATE UNIQUE INDEX by_tidy ON t (tidy(s))")
    with pytest.raises(duckdb.DependencyException, match='table "t" depends on macro function "fold"'):
        sql("CREATE OR REPLACE MACRO fold(s) AS s")
    sql("DROP INDEX by_tidy; DROP MACRO fold")


@pytest.mark.parametrize("first", [0, 3])
def test_the_change_feed_does_not_cross_a_change_of_type(first, sql):
    sql("CREATE TABLE t (s VARCHAR); INSERT INTO t VALUES ('7'); ALTER TABLE t ALTER s TYPE INTEGER")
    sql("INSERT INTO t VALUES (8)")
    with pytest.raises(duckdb.InvalidInputException, match='snapshot 3 gave column "s" another type'):
        sql(f"FROM lake.table_changes('t', {first}, 4)")
    assert sql("SELECT s FROM lake.table_changes('t', 4, 4)") == [(8,)]


def test_a_field_that_a_default_names_keeps_its_name(sql):
    sql("CREATE TABLE t (p STRUCT(x INTEGER, y INTEGER) DEFAULT {'x': 1, 'y': 2})")
    with pytest.raises(duckdb.CatalogException, match="Drop that default first"):
        sql("ALTER TABLE t RENAME p.x TO z")
    assert sql("INSERT INTO t DEFAULT VALUES RETURNING p") == [({"x": 1, "y": 2},)]
