"""A lake is the same lake from every version of DuckDB that is built here, and from the official extension."""

from contextlib import ExitStack, contextmanager

import duckdb
import pytest

from model.datatypes import RISKY_TYPES, SCALARS, Variant, quote_text
from scripts import versions
from scripts.hosts import OFFICIAL, OURS, plain_connection
from scripts.other_process import OtherProcess

pytestmark = pytest.mark.ours_only

# Each is stored as SQL text. A query of the view must give the same on every version.
QUERIES = [
    "SELECT true, NULL::INTEGER, 1.50, 1e3, -1, 1_000, E'a\\nb', $$it's$$, '\\x00'::BLOB",
    "SELECT DATE '2024-01-02', INTERVAL 2 DAY, INTERVAL '1 year', TIMESTAMP '2024-01-02' AT TIME ZONE 'UTC'",
    "SELECT [1, 2], {'a': 1}, MAP {'k': 1}, ARRAY[1], [1, 2][1], [1, 2, 3][:2], {'a': 1}.a",
    """SELECT list_transform([1], lambda x: x + 1), [x + 1 FOR x IN [1, 2] IF x > 1], '{"a": 1}'::JSON -> 'a'""",
    "SELECT 'a' NOT ILIKE 'b', 'a' SIMILAR TO 'a', 'a' LIKE 'a' ESCAPE '!', 'a' COLLATE NOCASE = 'A'",
    "SELECT 1 NOT IN (2), 1 IN [1], 1 NOT BETWEEN 0 AND 2, 1 IS DISTINCT FROM 2, true IS TRUE, 7 // 2, - -1, ~1",
    "SELECT CASE 1 WHEN 1 THEN 'a' END, TRY_CAST('a' AS INT), extract(year FROM DATE '2024-01-02'), trim(' a')",
    "SELECT 1::DECIMAL(9, 2), [1]::INT[], {'a': 1}::STRUCT(a INT), MAP {1: 2}::MAP(INT, INT), 1::DOUBLE PRECISION",
    "SELECT count(*), sum(i) FILTER (i > 0), list(i ORDER BY i DESC) FROM range(3) t(i) GROUP BY ROLLUP (i % 2)",
    "SELECT lag(i, 1, 0) OVER w, count(*) OVER () FROM range(3) t(i) WINDOW w AS (ORDER BY i) QUALIFY i > 0",
    "SELECT * EXCLUDE (b) REPLACE (a + 1 AS a), COLUMNS('a|b') FROM (VALUES (1, 2)) t(a, b)",
    "WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 3) FROM r WHERE n > ALL (SELECT 1)",
    "FROM (VALUES (1, 'a'), (2, 'b')) t(n, k) PIVOT (sum(n) FOR k IN ('a', 'b'))",
]
# Spellings that only one major version accepts, or that another takes for something else, with their values.
DIALECTS = {
    1: ("list_transform([1, 2], x -> x + 1)::VARCHAR", "[2, 3]"),
    2: ("concat(X'4100', B'101')::VARCHAR || typeof(X'41')", "A\\x00101BLOB"),
}


@pytest.fixture
def visit(lake):
    """`with visit(version) as run` attaches the lake in that host. OFFICIAL stands for the official extension."""
    with ExitStack() as stack:
        processes = {OFFICIAL: stack.enter_context(OtherProcess(OFFICIAL, lake.kind, threads="1"))}
        for version in versions.runnable():
            processes[version] = stack.enter_context(OtherProcess(OURS, lake.kind, version, threads="1"))

        @contextmanager
        def attached(host):
            processes[host](f"{lake.attach()}; USE lake")
            yield processes[host]
            processes[host]("USE memory; DETACH lake")

        yield attached


def rows_of_every_type(count):
    columns = {"list": "['a, b', NULL, '']", "map": "MAP {'k': [1, NULL]}", "structs": "[{'a b': DATE '2024-02-29'}]"}
    for name, scalar in SCALARS.items():
        # These two would keep the whole table from being inlined.
        if name not in RISKY_TYPES and name != "GEOMETRY" and not isinstance(scalar, Variant):
            columns[name] = f"[{', '.join(map(quote_text, scalar.values))}][1 + range % 9]::{name}"
    listed = ", ".join(f'{value} AS "{name}"' for name, value in columns.items())
    return f"SELECT range AS i, {listed} FROM range({count})"


def as_text(run, source):
    return run(f"SELECT COLUMNS(*)::VARCHAR FROM ({source}) ORDER BY ALL")


# The newest goes first, so that it is the one to create the catalog.
WRITERS = versions.runnable()[::-1]
READERS = [*WRITERS, OFFICIAL]


def test_each_version_writes_in_turn_and_all_read(visit):
    odd = "SELECT {'a': range}::VARIANT AS v, 'POINT (1 2)'::GEOMETRY AS g FROM range"
    expected = []
    for turn, writer in enumerate(WRITERS):
        with visit(writer) as run:
            if turn == 0:
                run(f"CREATE TABLE t AS SELECT 0 AS turn, * FROM ({rows_of_every_type(0)})")
                run(f"ALTER TABLE t SET PARTITIONED BY (bucket(2, i)); CREATE TABLE odd AS {odd}(0)")
            for count in (40, 9):  # to files, and inlined
                run(
                    f"INSERT INTO t SELECT {turn}, * FROM ({rows_of_every_type(count)}); INSERT INTO odd {odd}({count})"
                )
                expected.append(f"SELECT {turn} AS turn, * FROM ({rows_of_every_type(count)})")
            run(f"DELETE FROM t WHERE i >= {25 - turn}; UPDATE t SET list = ['new'] WHERE i = {turn}")
        updated = f"if(i BETWEEN turn AND {turn}, ['new'], list) AS list"
        rows = f"SELECT * REPLACE ({updated}) FROM ({' UNION ALL '.join(expected)}) WHERE i < {25 - turn}"
        for reader in READERS:
            with visit(reader) as run:
                assert as_text(run, "FROM t") == as_text(run, rows), f"{reader} after {writer}"
                assert run("SELECT count(*) FROM t WHERE i = 12") == [(turn + 1,)]
                totals = run("SELECT sum(v.a::INTEGER), min(g::VARCHAR) FROM odd")
                assert totals == [((turn + 1) * (sum(range(40)) + sum(range(9))), "POINT (1 2)")]
    with visit(WRITERS[0]) as run:
        run("CALL ducklake_flush_inlined_data('lake'); CALL ducklake_merge_adjacent_files('lake')")
    for reader in READERS:
        with visit(reader) as run:
            assert as_text(run, "FROM t") == as_text(run, rows), f"{reader} after maintenance"


@pytest.mark.parametrize("kind", ["sqlite"])
@pytest.mark.parametrize("writer", WRITERS)
def test_stored_sql_means_the_same_to_all(visit, writer):
    own, own_value = DIALECTS[versions.parts(writer)[0]]
    with visit(writer) as run:
        expected = [as_text(run, query) for query in QUERIES]
        run("; ".join(f"CREATE VIEW v{number} AS {query}" for number, query in enumerate(QUERIES)))
        run(f"CREATE VIEW own AS SELECT (SELECT {own}) AS text")
        run(f"CREATE MACRO scalar(flag := true) AS if(flag, {own}, ''); CREATE MACRO listed() AS TABLE SELECT {own}")
        run("CREATE TABLE t (i INTEGER, flag BOOLEAN DEFAULT true, day DATE DEFAULT DATE '2024-02-29' + 1)")
        run("ALTER TABLE t ADD added BOOLEAN DEFAULT false; ALTER TABLE t SET SORTED BY (i % 7 DESC)")
    for reader in READERS:
        with visit(reader) as run:
            assert [as_text(run, f"FROM v{number}") for number in range(len(QUERIES))] == expected, reader
            assert run("SELECT *, scalar() FROM own, listed()") == [(own_value,) * 3], reader
            run("INSERT INTO t (i) VALUES (1)")
            assert run("SELECT DISTINCT flag, day::VARCHAR, added FROM t") == [(True, "2024-03-01", False)], reader


@pytest.mark.parametrize("version", [version for version in WRITERS if version != duckdb.__version__])
def test_the_build_for_another_version_is_refused(version):
    with plain_connection() as host:
        with pytest.raises(duckdb.Error, match="built (specifically )?for DuckDB"):
            host.load_extension(str(versions.our_build(version)))
        assert host.execute("SELECT count(*) FROM duckdb_settings() WHERE name LIKE 'ducklake%'").fetchall() == [(0,)]


@pytest.fixture(params=[version for version in WRITERS if versions.parts(version)[0] >= 2])
def in_duckdb_2(request, lake):
    with OtherProcess(OURS, lake.kind, request.param) as run:
        run(f"{lake.attach()}; USE lake; CREATE TABLE t AS SELECT range AS i, {{a: 1}} AS s FROM range(100)")
        yield run


@pytest.mark.parametrize("kind", ["duckdb"])
@pytest.mark.parametrize("storage_version", ["v1.0.0", "latest"])
@pytest.mark.parametrize("version", WRITERS)
def test_a_database_of_any_storage_version_becomes_a_catalog(lake, version, storage_version):
    with OtherProcess(OURS, lake.kind, version) as run:
        run(f"ATTACH '{lake.catalog_file}' AS mine (STORAGE_VERSION '{storage_version}'); DETACH mine")
        run(f"{lake.attach()}; CREATE TABLE lake.t (v VARIANT); INSERT INTO lake.t VALUES (7); DETACH lake")
        run(f"{lake.attach()}; INSERT INTO lake.t VALUES (8)")
        assert run("SELECT sum(v::INTEGER) FROM lake.t") == [(15,)]
        assert not lake.files()


@pytest.mark.parametrize("kind", ["sqlite"])
def test_new_statements_that_the_format_cannot_hold_are_refused(in_duckdb_2):
    for statement, reason in {
        "CREATE SECURE VIEW v AS SELECT 1": "cannot store that a view is secure",
        "CREATE SCHEMA main.below": "DuckLake 1.0 does not support nested schemas",
        "CREATE TABLE u (at_ns TIMESTAMPTZ_NS)": "DuckLake 1.0 does not support the TIMESTAMPTZ_NS type",
        "CREATE TABLE u AS SELECT (1, 2) AS pair": "unsupported type",
        "ALTER TABLE t ALTER s.a SET NOT NULL": "cannot alter the field",
        "ALTER TABLE t ALTER s.a SET DEFAULT 3": "cannot alter the field",
        "ALTER TABLE t ALTER s.a TYPE BIGINT": "cannot alter the field",
        "ALTER TABLE t ADD n INTEGER NOT NULL": "has NULL values",
        "ALTER TABLE t ADD n INTEGER UNIQUE DEFAULT 3": "contains duplicates",
        "DELETE FROM t RETURNING rowid": "only the table's own columns",
        "WITH gone AS (DELETE FROM t WHERE i < 30 RETURNING i) UPDATE t SET i = -i": "change a DuckLake table twice",
        "WITH u AS (UPDATE t SET i = 0 RETURNING i) UPDATE lake.main.T SET i = 1": "change a DuckLake table twice",
    }.items():
        with pytest.raises(duckdb.Error, match=reason):
            in_duckdb_2(statement)
    assert in_duckdb_2("SELECT max(snapshot_id) FROM lake.snapshots()") == [(1,)]


@pytest.mark.parametrize("kind", ["sqlite"])
def test_new_statements_that_it_can(in_duckdb_2):
    run = in_duckdb_2
    run("ALTER TABLE t ADD n INTEGER NOT NULL DEFAULT 5; ALTER TABLE t ADD COLUMNS (m INTEGER NOT NULL DEFAULT 1 + 2)")
    for column in ("n", "m"):
        with pytest.raises(duckdb.ConstraintException):
            run(f"INSERT INTO t ({column}) VALUES (NULL)")
    run("CREATE TABLE u (i BIGINT); WITH gone AS (DELETE FROM t WHERE i < 20 RETURNING i) INSERT INTO u FROM gone")
    assert run("SELECT count(*), min(i), sum(n), sum(m), (SELECT sum(i) FROM u) FROM t") == [(80, 20, 400, 240, 190)]
