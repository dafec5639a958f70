"""One extension starts a lake, the other reads it and goes on, and the first reads the result."""

from contextlib import contextmanager

import pytest

from model.datatypes import RISKY_TYPES, SCALARS, Variant, quote_text
from scripts.hosts import official_extension


@pytest.fixture(params=["ours_first", "official_first"])
def turns(request, lake, sql, official):
    """Each `with turns() as run` attaches the lake in the other extension."""
    hosts = [official, sql] if request.param == "ours_first" else [sql, official]

    @contextmanager
    def next_turn(*options):
        hosts.reverse()
        hosts[0](f"{lake.attach(*options)}; USE lake")
        yield hosts[0]
        hosts[0]("USE memory; DETACH lake")

    return next_turn


def rows_of_every_type(copies):
    columns = {
        "list": "['a, b', NULL, 'c']",
        "map": "MAP {'k': [1, NULL]}",
        "structs": "[{'a': 1, 'b': DATE '2024-02-29'}]",
    }
    for name, scalar in SCALARS.items():
        # These two would keep the whole table from being inlined.
        if name not in RISKY_TYPES and name != "GEOMETRY" and not isinstance(scalar, Variant):
            values = ", ".join(map(quote_text, scalar.values))
            columns[name] = f"[{values}][1 + range]::{name}"
    listed = ", ".join(f'{value} AS "{name}"' for name, value in columns.items())
    return f"SELECT {listed} FROM range(9), range({copies}) AS copies(copy)"


def as_text(run, source):
    return run(f"SELECT typeof(r), r::VARCHAR FROM ({source}) AS r ORDER BY ALL")


@pytest.mark.parametrize("copies", [1, 3], ids=["inlined", "files"])
def test_every_type(turns, lake, copies):
    rows = rows_of_every_type(copies)
    with turns() as run:
        run(f"CREATE TABLE t AS {rows}")
    with turns() as run:
        assert as_text(run, "FROM t") == as_text(run, rows)
        run(f"INSERT INTO t {rows}")
    assert len(lake.files()) == (0 if copies == 1 else 2)
    with turns() as run:
        assert as_text(run, "FROM t") == as_text(run, rows_of_every_type(2 * copies))
        run("CALL ducklake_flush_inlined_data('lake'); CALL ducklake_merge_adjacent_files('lake')")
    with turns() as run:
        assert as_text(run, "FROM t") == as_text(run, rows_of_every_type(2 * copies))


def test_variant_and_geometry(turns):
    row = "SELECT {'a': 1}::VARIANT AS v, 'POINT (1 2)'::GEOMETRY AS g"
    with turns() as run:
        run(f"CREATE TABLE t AS {row}")
    with turns() as run:
        run(f"INSERT INTO t {row}")
    with turns() as run:
        assert run("SELECT v.a::INTEGER, g::VARCHAR FROM t") == [(1, "POINT (1 2)")] * 2


def test_appends_continue_row_ids_and_bounds(turns):
    for start, stop in [(0, 100), (100, 102), (102, 104), (104, 200), (200, 300)]:
        with turns() as run:
            run(f"CREATE TABLE IF NOT EXISTS t (i BIGINT); INSERT INTO t FROM range({start}, {stop})")
        with turns() as run:
            assert run("SELECT count(*), max(i) FROM t") == [(stop, stop - 1)]
            assert run(f"SELECT rowid FROM t WHERE i = {stop - 1}") == [(stop - 1,)]
        with turns():
            pass  # so that the next append is the other extension's


def test_deletes_and_updates_of_one_file(turns):
    with turns() as run:
        run("CREATE TABLE t AS SELECT range AS i, 0 AS n FROM range(100); INSERT INTO t VALUES (100, 0), (101, 0)")
        run("DELETE FROM t WHERE i < 20; DELETE FROM t WHERE i = 50")
    with turns() as run:
        assert run("SELECT count(*), min(i) FROM t") == [(81, 20)]
        run("DELETE FROM t WHERE i < 40; DELETE FROM t WHERE i IN (51, 100); UPDATE t SET n = 1 WHERE i >= 80")
    with turns() as run:
        assert run("SELECT count(*), sum(n), bool_and(rowid = i) FROM t") == [(59, 21, True)]
        counts = [run(f"SELECT count(i) FROM t AT (VERSION => {version})")[0][0] for version in range(1, 7)]
        assert counts == [100, 102, 82, 81, 61, 59]
        assert run("SELECT i FROM lake.table_deletions('t', 6, 6) ORDER BY i") == [(51,), (100,)]


def test_deletion_vectors(turns):
    with turns("WRITE_DELETION_VECTORS true") as run:
        run("CREATE TABLE t AS SELECT range AS i FROM range(100000); DELETE FROM t WHERE i % 2 = 0")
    with turns("WRITE_DELETION_VECTORS true") as run:
        assert run("SELECT count(i) FROM t") == [(50000,)]
        run("DELETE FROM t WHERE i > 70000")
    with turns() as run:
        assert run("SELECT count(i), max(i) FROM t") == [(35000, 69999)]


def test_compaction_by_both_keeps_an_added_column(turns):
    """The official extension would drop its values from a file that begins before the column does."""
    with turns() as run:
        run("CREATE TABLE t AS FROM range(20); ALTER TABLE t ADD n INTEGER; INSERT INTO t SELECT range, 1 FROM t")
        run("CALL ducklake_merge_adjacent_files('lake')")
    with turns() as run:
        run("DELETE FROM t WHERE range < 15; CALL ducklake_rewrite_data_files('lake', delete_threshold => 0)")
        assert run("SELECT count(*), sum(n) FROM t") == [(10, 5)]


def test_altered_tables(turns):
    with turns() as run:
        run("CREATE TABLE t AS SELECT 1::TINYINT AS i, {a: 1} AS s, 'x' AS gone FROM range(20)")
        run("INSERT INTO t VALUES (2, NULL, 'y')")
        run("ALTER TABLE t DROP gone; ALTER TABLE t ALTER i TYPE INTEGER; ALTER TABLE t ADD n INTEGER DEFAULT 7")
    with turns() as run:
        run("INSERT INTO t (i) VALUES (1000)")
        run("ALTER TABLE t ADD s.b INTEGER; ALTER TABLE t RENAME i TO j; ALTER TABLE t RENAME TO u")
    with turns() as run:
        run("INSERT INTO u (j, n) VALUES (2000, 8)")
        expected = [(1, {"a": 1, "b": None}, 7), (2, None, 7), (1000, None, 7), (2000, None, 8)]
        assert run("SELECT DISTINCT j, s, n FROM u ORDER BY j") == expected
        assert run("SELECT DISTINCT gone FROM t AT (VERSION => 2) ORDER BY ALL") == [("x",), ("y",)]


@pytest.mark.parametrize("keys", ["s", "year(day), month(day)", "bucket(3, i)", "bucket(3, s)"])
def test_partitions_of_both_merge_together(turns, keys):
    insert = "INSERT INTO t SELECT range % 2, ['a/b c', 'd'][1 + range % 2], DATE '2023-12-31' + range::INTEGER % 2"
    with turns() as run:
        run(f"CREATE TABLE t (i INTEGER, s VARCHAR, day DATE); ALTER TABLE t SET PARTITIONED BY ({keys})")
        run(f"{insert} FROM range(40)")
        partitions = run("SELECT file_count FROM lake.table_info()")
    with turns() as run:
        run(f"{insert} FROM range(40)")
        assert run("SELECT count(*) FROM t WHERE i = 0 AND s = 'a/b c' AND day = '2023-12-31'") == [(40,)]
    with turns() as run:
        run("CALL ducklake_merge_adjacent_files('lake')")
        assert run("SELECT file_count FROM lake.table_info()") == partitions
        assert run("SELECT count(*) FROM t WHERE i = 1 AND s = 'd'") == [(40,)]


def test_views_macros_comments_and_options(turns):
    with turns() as run:
        run("CREATE SCHEMA s; CREATE TABLE s.t (i INTEGER NOT NULL, n INTEGER DEFAULT 1 + 1)")
        run("""CREATE VIEW v ("a b") AS SELECT sum(i * n) FROM lake.s.t; COMMENT ON COLUMN s.t.i IS 'it''s'""")
        run("CREATE MACRO plus(a, b := 10) AS a + b; CREATE MACRO upto(n) AS TABLE FROM range(n)")
        run("ALTER TABLE s.t SET SORTED BY (i DESC); CALL lake.set_option('data_inlining_row_limit', 0, schema => 's')")
    with turns() as run:
        run("INSERT INTO s.t (i) VALUES (1), (2)")
        assert run("SELECT i FROM s.t WHERE file_row_number = 0 AND filename LIKE '%.parquet'") == [(2,)]
        assert run('SELECT "a b", plus(1), (SELECT count(*) FROM upto(3)) FROM v') == [(6, 11, 3)]
        assert run("SELECT comment, is_nullable FROM duckdb_columns() WHERE column_name = 'i'") == [("it's", False)]


def test_maintenance_of_the_others_files(turns, lake):
    with turns() as run:
        run("CREATE TABLE t AS SELECT range AS i FROM range(50); INSERT INTO t FROM range(50, 100)")
        run("INSERT INTO t VALUES (100), (101); CREATE TABLE gone AS FROM t; DROP TABLE gone")
    with turns() as run:
        run("CALL ducklake_flush_inlined_data('lake'); CALL ducklake_merge_adjacent_files('lake')")
    with turns() as run:
        assert [run(f"SELECT count(i) FROM t AT (VERSION => {v})") for v in (1, 2, 3)] == [[(50,)], [(100,)], [(102,)]]
        run("DELETE FROM t WHERE i < 60; CALL ducklake_rewrite_data_files('lake', delete_threshold => 0.5)")
        run("CALL ducklake_expire_snapshots('lake', older_than => now() + INTERVAL 2 DAY)")
    with turns() as run:
        run("CALL ducklake_cleanup_old_files('lake', cleanup_all => true)")
        assert run("FROM ducklake_delete_orphaned_files('lake', cleanup_all => true)") == []
        assert run("SELECT count(*), bool_and(rowid = i) FROM t") == [(42, True)]
    assert len(lake.files()) == 1


def test_registered_files(turns, lake):
    file = lake.directory / "outside.parquet"
    with turns() as run:
        run(f"COPY (SELECT [{{A: 1}}] AS L, 2::TINYINT AS i) TO '{file}'")
        run("CREATE TABLE t (i INTEGER, l STRUCT(a INTEGER)[])")
        run(f"CALL ducklake_add_data_files('lake', 't', '{file}'); ALTER TABLE t RENAME i TO j")
    with turns() as run:
        assert run("SELECT j, l FROM t") == [(2, [{"a": 1}])]


def test_encrypted_lake(turns, sql, official):
    for run in (sql, official):
        run(f"LOAD '{official_extension('httpfs')}'")
    with turns("ENCRYPTED") as run:
        run("CREATE TABLE t AS SELECT range AS i FROM range(100); DELETE FROM t WHERE i < 20")
    with turns() as run:
        run("INSERT INTO t FROM range(100, 200); DELETE FROM t WHERE i < 40")
    with turns() as run:
        assert run("SELECT count(i), min(i) FROM t") == [(160, 40)]
