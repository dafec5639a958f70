"""`min` and `max` of text come from the catalog if its bounds are known to be values, and else from the rows."""

import duckdb
import pytest

pytestmark = pytest.mark.ours_only

EXTREMES = "SELECT min(s), max(s), count(*), max(i) FROM t"
FIRST, LAST = "customer number 000", "customer number 299"


@pytest.fixture(autouse=True)
def table(lake, sql):
    sql(lake.attach("DUCKLAKE_VERSION '1.1'"))
    sql("USE lake; CREATE TABLE t (i INTEGER, s VARCHAR)")
    for first in (0, 100, 200):
        sql(f"INSERT INTO t SELECT range, format('customer number {{:03}}', range) FROM range({first}, {first + 100})")


def spoil_files(lake):
    for file in lake.files():
        file.write_bytes(bytes(file.stat().st_size))


@pytest.mark.parametrize(
    ("change", "answer"),
    [
        ("SELECT 1", (FIRST, LAST, 300, 299)),
        ("INSERT INTO t VALUES (1, 'ünïcode'), (2, ''), (3, NULL)", ("", "ünïcode", 303, 299)),
        ("DELETE FROM t WHERE i = 150", (FIRST, LAST, 299, 299)),
        ("DELETE FROM t WHERE i >= 200", (FIRST, "customer number 199", 200, 199)),
        ("CALL merge_adjacent_files()", (FIRST, LAST, 300, 299)),
        ("BEGIN; INSERT INTO t SELECT 0, 'zone ' || range FROM range(20)", (FIRST, "zone 9", 320, 299)),
    ],
    ids=["files", "inlined", "deleted_between", "deleted_file", "merged", "uncommitted"],
)
def test_no_file_is_read(lake, sql, change, answer):
    sql(change)
    spoil_files(lake)
    assert sql(EXTREMES) == [answer]
    assert sql("SELECT (SELECT max(name) FROM (SELECT s AS name FROM t)) || '!'") == [(answer[1] + "!",)]


@pytest.mark.parametrize(
    "change",
    [
        "DELETE FROM t WHERE i IN (0, 299)",
        "DELETE FROM t WHERE i < 50 OR i > 250",
        "UPDATE t SET s = 'customer number 1' WHERE i IN (0, 299)",
        "INSERT INTO t VALUES (1, 'a'), (2, 'z'); DELETE FROM t WHERE s IN ('a', 'z')",
        "INSERT INTO t VALUES (1, 'a'), (2, 'z'); DELETE FROM t WHERE s = 'z'; CALL flush_inlined_data()",
        "INSERT INTO t SELECT 0, repeat(['a', 'z'][range % 2 + 1], 300) FROM range(20)",
        "INSERT INTO t SELECT 0, 'y' || repeat('é', 200) FROM range(20)",
        "INSERT INTO t SELECT 0, 'z' || chr(0) || 'z' FROM range(20)",
        "INSERT INTO t SELECT 0, 'z' FROM range(20); CALL merge_adjacent_files()",
        "DELETE FROM t WHERE i < 150; CALL restore_table('t', snapshot_version => 3)",
        "BEGIN; DELETE FROM t WHERE i = 299",
        "DELETE FROM t",
    ],
)
def test_every_snapshot_gives_the_answer_of_its_rows(sql, change):
    sql(change)
    snapshots = sql("SELECT snapshot_id FROM snapshots() WHERE snapshot_id > 0")
    for source in ["t", *(f"t AT (VERSION => {snapshot})" for (snapshot,) in snapshots)]:
        texts = [text for (text,) in sql(f"SELECT s FROM {source}")]
        assert sql(f"SELECT min(s), max(s) FROM {source}") == [(min(texts, default=None), max(texts, default=None))]


@pytest.mark.parametrize(
    ("query", "rows"),
    [
        ("SELECT max(s) FROM t WHERE i < 150", [("customer number 149",)]),
        ("SELECT max(s) FROM t WHERE rowid = 7", [("customer number 007",)]),
        ("SELECT max(s) FILTER (i < 5) FROM t", [("customer number 004",)]),
        ("SELECT max(s) FROM (FROM t ORDER BY i LIMIT 3)", [("customer number 002",)]),
        ("SELECT max(reverse(s)) FROM t", [("992 rebmun remotsuc",)]),
        ("SELECT max(s) FROM t USING SAMPLE 0 PERCENT", [(None,)]),
        ("SELECT max(s, 1) FROM t", [([LAST],)]),
        ("SELECT max(s) FROM t GROUP BY GROUPING SETS ((), ())", [(LAST,), (LAST,)]),
        ("INSERT INTO t VALUES (0, 'Z'); SELECT max(s COLLATE nocase), max(s) FROM t", [("Z", LAST)]),
        ("INSERT INTO t VALUES (0, 'Z'); SET default_collation = 'nocase'; SELECT max(s) FROM t", [("Z",)]),
    ],
)
def test_other_questions_are_not_taken_for_it(sql, query, rows):
    assert sql(query) == rows


def test_a_prepared_statement_sees_later_rows(sql):
    sql("PREPARE greatest AS SELECT max(s) FROM t")
    assert sql("EXECUTE greatest") == [(LAST,)]
    sql("INSERT INTO t VALUES (0, 'later')")
    assert sql("EXECUTE greatest") == [("later",)]


def test_a_bound_without_its_flag_is_not_taken_for_a_value(lake, sql):
    sql("USE memory; DETACH lake")
    lake.catalog_sql("UPDATE ducklake_file_column_stats SET max_value = 'd', max_is_exact = NULL WHERE column_id = 2")
    sql(f"{lake.attach()}; USE lake")
    assert sql(EXTREMES) == [(FIRST, LAST, 300, 299)]
    spoil_files(lake)
    sql(f"USE memory; DETACH lake; {lake.attach()}; USE lake; SET enable_external_file_cache = false")
    with pytest.raises(duckdb.Error):
        sql(EXTREMES)
