"""The official extension sees the stored types, and enforces nothing."""

import duckdb
import pytest

pytestmark = [pytest.mark.ours_only, pytest.mark.usefixtures("either_storage")]


def test_it_reads_every_table(sql, officially):
    sql("CREATE SEQUENCE ids; CREATE TYPE mood AS ENUM ('sad', 'ok')")
    sql("""
        CREATE TABLE t (
            id INTEGER PRIMARY KEY DEFAULT nextval('ids'), m mood, v FLOAT[2], b BIT, big BIGNUM, twice AS (id * 2),
            l INTEGER[] DEFAULT [1]
        );
        INSERT INTO t (m, v, b, big) VALUES ('ok', [1, 2], '101', '-12');
        CREATE TABLE u AS SELECT 'x'::UNION(n INTEGER, s VARCHAR) AS u FROM range(11)
    """)
    assert officially("SHOW TABLES; FROM duckdb_functions(); FROM t") == [(1, "ok", [1.0, 2.0], "101", "-12", 2, [1])]
    assert officially("SELECT DISTINCT u FROM u") == [({"union_tag": 1, "n": None, "s": "x"},)]


def test_verify_reports_the_rows_that_break_a_rule(sql, officially):
    sql("CREATE TABLE p (id INTEGER PRIMARY KEY, n INTEGER CHECK (n > 0)); INSERT INTO p VALUES (1, 1)")
    sql("CREATE TABLE c (parent INTEGER REFERENCES p (id))")
    officially("INSERT INTO p VALUES (1, 0); INSERT INTO c VALUES (7)")
    problems = str(sql("FROM lake.verify(deep => true)"))
    assert all(part in problems for part in ("id: 1", "CHECK", ": 7"))
    assert sql("SELECT n FROM p WHERE id = 1 ORDER BY n") == [(0,), (1,)]
    assert sql("SELECT count(*), count(DISTINCT id) FROM p") == [(2, 1)]
    assert sql("SELECT count(*) FROM (SELECT DISTINCT id FROM p)") == [(1,)]
    sql("DELETE FROM p WHERE n = 0; DELETE FROM c")
    assert sql("FROM lake.verify(deep => true)") == []


@pytest.mark.parametrize(
    ("type_", "good", "bad", "named"), [("ENUM('a', 'b')", "'a'", "'zebra'", "zebra"), ("INT[2]", "[1, 2]", "[1]", "2")]
)
@pytest.mark.parametrize("repair", ["DELETE FROM t WHERE id = 2", "UPDATE t SET v = NULL WHERE id = 2"])
def test_a_value_outside_its_type_is_an_error_until_it_is_mended(sql, officially, type_, good, bad, named, repair):
    sql(f"CREATE TABLE t (id INTEGER, v {type_}); INSERT INTO t VALUES (1, {good})")
    officially(f"INSERT INTO t VALUES (2, {bad}), (3, {good})")
    with pytest.raises(duckdb.Error, match=named):
        sql("SELECT v FROM t")
    assert len(sql("FROM lake.verify(deep => true)")) == 1
    sql(f"CALL lake.flush_inlined_data(); OPTIMIZE t; {repair}")
    assert sql("SELECT id FROM t WHERE v::VARCHAR <> '' ORDER BY id") == [(1,), (3,)]


def test_rules_outlast_its_alterations(sql, officially):
    sql("CREATE TABLE t (id INTEGER PRIMARY KEY, n INTEGER CHECK (n > 0), m ENUM('b', 'a'))")
    sql("INSERT INTO t (id) VALUES (1)")
    officially("ALTER TABLE t RENAME n TO k; ALTER TABLE t RENAME m TO e; ALTER TABLE t ALTER id TYPE BIGINT")
    officially("ALTER TABLE t RENAME TO u; COMMENT ON TABLE u IS 'theirs'")
    for values in ("1, 1, 'a'", "2, 0, 'a'", "2, 1, 'c'"):
        with pytest.raises((duckdb.ConstraintException, duckdb.ConversionException)):
            sql(f"INSERT INTO u VALUES ({values})")
    officially("ALTER TABLE u DROP k")
    assert sql("INSERT INTO u VALUES (2, 'a')") == [(1,)]
