"""RESTORE gives a table the rows, row ids and columns that it had."""

import duckdb
import pytest

pytestmark = pytest.mark.ours_only

CREATE = """
    CREATE TABLE t AS SELECT range::INTEGER AS i, range % 3 AS k, {'a': range, 'b': 'x'} AS r FROM range(1000);
    INSERT INTO t VALUES (1000, 1, NULL), (1001, 2, NULL); DELETE FROM t WHERE i = 7
"""
CHANGES = {
    "rows": "INSERT INTO t (i) FROM range(2000, 2100); UPDATE t SET k = 9 WHERE i % 50 = 0; "
    "DELETE FROM t WHERE i = 1001",
    "truncate": "TRUNCATE t",
    "columns": "ALTER TABLE t DROP k; ALTER TABLE t RENAME i TO j; ALTER TABLE t DROP r.a; ALTER TABLE t ADD k TEXT; "
    "ALTER TABLE t ALTER j SET NOT NULL; INSERT INTO t (j) VALUES (-1); UPDATE t SET k = 'new' WHERE j < 20",
    "types": "ALTER TABLE t ALTER i TYPE BIGINT; INSERT INTO t (i) VALUES (5000000000)",
    "maintenance": "INSERT INTO t (i) FROM range(50); INSERT INTO t (i) VALUES (1); CHECKPOINT; ALTER TABLE t DROP k; "
    "OPTIMIZE t ZORDER BY (i); ALTER TABLE t SET PARTITIONED BY (i)",
    "drop": "INSERT INTO t (i) VALUES (5); DROP TABLE t",
    "replace": "CREATE OR REPLACE TABLE t AS SELECT 'other' AS s",
}


def state(sql, at=""):
    return sql(f"SELECT rowid, typeof(x), x::VARCHAR FROM t x {at} ORDER BY rowid")


@pytest.mark.parametrize("change", CHANGES)
def test_the_table_is_as_it_was(sql, version, official_agrees, change):
    sql(CREATE)
    then, expected = version(), state(sql)
    sql(CHANGES[change])
    later, later_state = version(), None if change == "drop" else state(sql)
    sql(f"RESTORE TABLE t TO VERSION AS OF {then}")
    assert (version(), state(sql)) == (later + 1, expected)
    assert sql("SELECT operation FROM lake.table_history('t') LIMIT 1") == [("RESTORE",)]
    if later_state is not None:
        assert state(sql, f"VERSION AS OF {later}") == later_state
    sql("INSERT INTO t (k) VALUES (77)")
    assert sql("SELECT count(DISTINCT rowid) = count(*), count(*) FILTER (k = 77) FROM t") == [(True, 1)]
    official_agrees("t")


def test_a_restore_can_be_undone(sql, version, official_agrees):
    sql(CREATE)
    then = version()
    sql(f"{CHANGES['types']}; {CHANGES['rows']}")
    later, expected = version(), state(sql)
    sql(f"CALL lake.restore_table('main.t', snapshot_version => {then}); RESTORE t VERSION AS OF {later}")
    assert state(sql) == expected
    official_agrees("t")


@pytest.mark.parametrize("maintenance", ["SELECT 1", "CALL lake.merge_adjacent_files()", "OPTIMIZE t ZORDER BY (i)"])
def test_only_what_differs_is_written(lake, sql, version, maintenance):
    sql("CREATE TABLE t AS SELECT range AS i FROM range(1000); INSERT INTO t FROM range(1000, 2000)")
    [(time,)] = sql("SELECT max(snapshot_time)::VARCHAR FROM lake.snapshots()")
    expected = state(sql)
    sql(f"INSERT INTO t FROM range(2000, 2500); {maintenance}; DELETE FROM t WHERE i BETWEEN 100 AND 119")
    sql(maintenance)
    before = lake.files()
    assert sql(f"RESTORE TABLE t TO TIMESTAMP AS OF '{time}'") == [(20, 500)]
    written = [str(path) for path in lake.files() - before if "delete" not in path.name]
    assert sql(f"SELECT count(*) FROM read_parquet({written})") == [(20,)]
    assert state(sql) == expected


def test_nothing_to_restore_adds_no_snapshot(sql, version):
    sql(f"{CREATE}; CREATE TABLE other (i INTEGER)")
    assert (sql("RESTORE TABLE t TO VERSION AS OF 3"), version()) == ([(0, 0)], 4)


def test_a_renamed_table_keeps_its_new_name(sql):
    sql(f"{CREATE}; ALTER TABLE t RENAME TO u; DELETE FROM u")
    with pytest.raises(duckdb.CatalogException, match='renamed to "u"'):
        sql("RESTORE TABLE t TO VERSION AS OF 3")
    sql("RESTORE TABLE u TO VERSION AS OF 3")
    assert sql("SELECT count(*) FROM u") == [(1001,)]


def test_a_table_comes_back_with_its_schema_and_partitions(lake, sql, official_agrees):
    sql(
        "CREATE SCHEMA s; CREATE TABLE s.t (gone INT, i BIGINT, k BIGINT) PARTITIONED BY (k); ALTER TABLE s.t DROP gone"
    )
    sql("INSERT INTO s.t SELECT range, range % 2 FROM range(100); DROP SCHEMA s CASCADE")
    assert sql("CALL lake.restore_table('s.t', snapshot_version => 4)") == [(100, 0)]
    assert sql("SELECT count(DISTINCT filename), min(filename) LIKE '%/k=1/%' FROM s.t WHERE k = 1") == [(1, True)]
    official_agrees("s.t")


def test_in_a_transaction_it_undoes_own_changes_and_rolls_back(lake, sql):
    sql(CREATE)
    expected = state(sql)
    sql("DELETE FROM t WHERE i < 100")
    present, files = state(sql), lake.files()
    sql("BEGIN; INSERT INTO t (i) FROM range(50); ALTER TABLE t DROP k; RESTORE TABLE t TO VERSION AS OF 3")
    assert state(sql) == expected
    sql("ROLLBACK")
    assert (state(sql), lake.files()) == (present, files)


def test_any_concurrent_change_to_the_rows_is_a_conflict(sql, other):
    sql("CREATE TABLE t AS SELECT range AS i FROM range(100); INSERT INTO t FROM range(100, 200)")
    for change in ("DELETE FROM t WHERE i < 30", "DELETE FROM t WHERE i = 50", "INSERT INTO t VALUES (1)"):
        [(then,)] = sql("FROM lake.current_snapshot()")
        sql(f"INSERT INTO t FROM range(200, 300); BEGIN; RESTORE TABLE t TO VERSION AS OF {then}")
        other(change)
        with pytest.raises(duckdb.TransactionException, match="Transaction conflict"):
            sql("COMMIT")


@pytest.mark.parametrize("order", [1, -1], ids=["restore last", "optimize last"])
def test_a_column_cannot_come_back_while_its_values_are_rewritten_away(sql, other, order):
    sql("CREATE TABLE t AS SELECT range AS i, range AS k FROM range(50); INSERT INTO t FROM t; ALTER TABLE t DROP k")
    last, first = ["RESTORE t VERSION AS OF 2", "OPTIMIZE t"][::order]
    sql(f"BEGIN; {last}")
    other(first)
    with pytest.raises(duckdb.TransactionException, match="Transaction conflict"):
        sql("COMMIT")
    assert sql(f"{last}; SELECT count(*) FROM t WHERE k = i") == [(100,)]


def test_a_dropped_table_comes_back_under_one_name_only(sql, other):
    sql("CREATE TABLE t AS FROM range(30); ALTER TABLE t RENAME TO u; DROP TABLE u")
    with pytest.raises(duckdb.CatalogException, match='renamed to "t"'):
        sql("BEGIN; RESTORE t VERSION AS OF 1; RESTORE u VERSION AS OF 2")
    sql("ROLLBACK; BEGIN; RESTORE t VERSION AS OF 1")
    other("RESTORE u VERSION AS OF 2")
    with pytest.raises(duckdb.TransactionException, match="restored it"):
        sql("COMMIT")
    assert sql("SHOW TABLES") == [("u",)]


def test_the_rows_of_a_replaced_table_are_counted_exactly(sql, other):
    sql("CREATE TABLE t AS FROM range(5); CREATE OR REPLACE TABLE t AS FROM range(30)")
    sql("BEGIN; FROM lake.current_snapshot()")
    other("INSERT INTO t FROM range(40); CALL lake.merge_adjacent_files()")
    assert sql("RESTORE t VERSION AS OF 1") == [(5, 30)]
    with pytest.raises(duckdb.TransactionException, match="inserted into it"):
        sql("COMMIT")


def test_a_missing_snapshot_or_table_is_named(sql):
    sql(f"{CREATE}; CALL lake.expire_snapshots(versions => [1])")
    for arguments, message in [
        ("snapshot_version => 1", "No snapshot found at version 1"),
        ("snapshot_version => 0", "does not exist at version 0"),
        ("snapshot_version => NULL", "cannot be NULL"),
        ("schema => 'main'", "needs snapshot_version or snapshot_time"),
    ]:
        with pytest.raises(duckdb.Error, match=message):
            sql(f"CALL lake.restore_table('t', {arguments})")


@pytest.mark.parametrize("rows", [0, 3])
def test_a_table_that_comes_back_gives_no_row_id_twice(sql, version, official_agrees, rows):
    sql(f"CREATE TABLE u AS FROM range({rows})")
    then = version()
    for expected in (rows, rows + 1, rows + 2):
        sql("INSERT INTO u VALUES (-1)")
        assert sql("SELECT rowid FROM u WHERE range = -1") == [(expected,)]
        sql(f"DROP TABLE u; RESTORE TABLE u TO VERSION AS OF {then}")
    official_agrees("u")
