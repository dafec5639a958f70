"""The change feed adds up to the change in a table's rows, or is refused."""

from collections import Counter

import duckdb
import pytest

pytestmark = pytest.mark.ours_only


def changes(sql, first, last, table="t"):
    return dict(sql(f"SELECT change_type, count(*) FROM lake.table_changes('{table}', {first}, {last}) GROUP BY ALL"))


def refused(cause):
    return pytest.raises(duckdb.InvalidInputException, match=f"Cannot list the changes to table .*{cause}")


@pytest.mark.parametrize(
    "removal",
    [
        "DELETE FROM t WHERE i < 150",
        "DELETE FROM t WHERE i = 200",
        "UPDATE t SET i = -i",
        "CALL lake.rewrite_data_files(delete_threshold => 0)",
    ],
)
def test_removed_rows_need_the_snapshot_before(sql, removal):
    sql("CREATE TABLE t AS SELECT range AS i FROM range(100); INSERT INTO t FROM range(100, 200)")
    sql(f"INSERT INTO t VALUES (200); DELETE FROM t WHERE i = 150; {removal}; INSERT INTO t VALUES (201)")
    inserted = sql("FROM lake.table_insertions('t', 5, 6) ORDER BY ALL")
    sql("CALL lake.expire_snapshots(versions => [1, 2, 3, 4])")
    for function in ("changes", "deletions"):
        with refused("snapshot 4 has expired"):
            sql(f"FROM lake.table_{function}('t', 5, 6)")
    assert sql("FROM lake.table_insertions('t', 5, 6) ORDER BY ALL") == inserted
    assert changes(sql, 6, 6) == {"insert": 1}


def test_a_gap_within_the_range_is_refused_if_a_delete_follows_it(sql):
    sql("CREATE TABLE t (i BIGINT); INSERT INTO t FROM range(50); DELETE FROM t; INSERT INTO t FROM range(20)")
    sql("CALL lake.expire_snapshots(versions => [2])")
    with refused("snapshot 2 has expired"):
        changes(sql, 1, 4)


def test_expiry_does_not_hinder_a_feed_that_lacks_nothing(sql):
    sql("CREATE TABLE t AS FROM range(50); CREATE TABLE u AS FROM t; INSERT INTO t FROM range(20)")
    sql("DELETE FROM t WHERE range >= 20; OPTIMIZE t; CALL lake.expire_snapshots(versions => [0, 1, 2])")
    assert changes(sql, 3, 5) == {"insert": 20, "delete": 30}
    sql("CALL lake.expire_snapshots(versions => [3, 4])")
    assert changes(sql, 5, 5) == {}


def test_a_start_time_does_not_skip_expired_snapshots(sql):
    sql("CREATE TABLE t AS FROM range(50); INSERT INTO t FROM range(20); INSERT INTO t FROM range(30)")
    [second], [third] = sql("SELECT snapshot_time::VARCHAR FROM lake.snapshots() WHERE snapshot_id >= 2 ORDER BY ALL")
    sql("CALL lake.expire_snapshots(versions => [2])")
    with refused("snapshots before 3"):
        changes(sql, f"TIMESTAMPTZ '{second}'", "now()")
    assert changes(sql, f"TIMESTAMPTZ '{third}'", "now()") == {"insert": 30}


@pytest.mark.parametrize(
    "replacement",
    [
        "CREATE OR REPLACE TABLE t AS FROM range(40)",
        "BEGIN; ALTER TABLE t RENAME TO old; ALTER TABLE next RENAME TO t; COMMIT",
        "DROP TABLE t; ALTER TABLE next RENAME TO t",
    ],
)
def test_a_range_cannot_span_a_change_of_table(sql, version, replacement):
    sql(f"CREATE TABLE t AS FROM range(100); CREATE TABLE next AS FROM range(40); {replacement}")
    sql("INSERT INTO t VALUES (-1)")
    last = version()
    assert (changes(sql, 1, last), changes(sql, last, last)) == ({"insert": 41}, {"insert": 1})
    with refused("has taken the place of another table"):
        changes(sql, 3, last)
    sql("CALL lake.expire_snapshots(versions => [1, 2])")
    with refused("may have taken the place of another table"):
        changes(sql, 3, last)


def test_the_feed_follows_a_table_to_a_free_name(sql):
    sql("CREATE TABLE old AS FROM range(100); DELETE FROM old WHERE range < 30; ALTER TABLE old RENAME TO t")
    assert changes(sql, 2, 3) == {"delete": 30}


def test_a_range_cannot_span_a_change_of_column(sql):
    sql("CREATE TABLE t AS SELECT 1 AS i, {'a': 1, 'b': 2} AS r; ALTER TABLE t DROP r.b; ALTER TABLE t ADD r.b INTEGER")
    with refused('column "b" has taken the place'):
        changes(sql, 2, 3)
    assert (changes(sql, 1, 3), changes(sql, 3, 3)) == ({"insert": 1}, {})


def test_rows_from_before_a_narrowing_restore_are_not_listed_as_null(sql):
    sql("CREATE TABLE t AS SELECT range::INTEGER AS i FROM range(30); ALTER TABLE t ALTER i TYPE BIGINT")
    sql("RESTORE t VERSION AS OF 1; DELETE FROM t WHERE i = 5")
    with refused('snapshot 3 restored column "i"'):
        changes(sql, 1, 4)
    assert sql("SELECT i FROM lake.table_changes('t', 4, 4)") == [(5,)]


def test_values_add_up_across_a_column_that_was_optimized_away_and_restored(sql, version):
    sql("CREATE TABLE t AS SELECT range AS i, range AS k FROM range(30); INSERT INTO t SELECT i + 30, k + 30 FROM t")
    rows = Counter(sql("FROM t"))
    sql("ALTER TABLE t DROP k; OPTIMIZE t; RESTORE t VERSION AS OF 1")
    for change, *row in sql(f"SELECT change_type, i, k FROM lake.table_changes('t', 3, {version()})"):
        rows[tuple(row)] += 1 if change in ("insert", "update_postimage") else -1
    assert rows == Counter(sql("FROM t"))
