"""DESCRIBE HISTORY."""

import pytest

pytestmark = pytest.mark.ours_only

EXPECTED = [
    (11, "OPTIMIZE", 0, 0),
    (10, "OPTIMIZE", 0, 0),
    (9, "FLUSH", 0, 0),
    (8, "DELETE", 0, 2),
    (7, "ALTER", 0, 0),
    (6, "RENAME", 0, 0),
    (5, "UPDATE", 30, 30),
    (4, "INSERT", 2, 0),
    (2, "INSERT", 50, 0),
    (1, "CREATE", 100, 0),
]


def summary(rows):
    return [(version, operation, added, removed) for version, _, operation, added, removed, *_ in rows]


@pytest.fixture
def busy_table(sql):
    sql("CREATE TABLE old AS SELECT range AS i FROM range(100)")
    sql("BEGIN; CALL lake.set_commit_message('etl', 'More'); INSERT INTO old FROM range(100, 150); COMMIT")
    sql("CREATE TABLE unrelated AS FROM range(20); INSERT INTO old VALUES (150), (151)")
    sql("UPDATE old SET i = -i WHERE i < 30; ALTER TABLE old RENAME TO t; ALTER TABLE t ADD COLUMN j INTEGER")
    sql("DELETE FROM t WHERE i IN (50, 150); CALL lake.flush_inlined_data()")
    sql("CALL lake.merge_adjacent_files(); CALL lake.rewrite_data_files(delete_threshold => 0)")


def test_each_change_is_listed_newest_first(busy_table, host, sql):
    rows = sql("DESCRIBE HISTORY t")
    assert [column[0] for column in host.description] == [
        "snapshot_id",
        "snapshot_time",
        "operation",
        "rows_added",
        "rows_removed",
        "author",
        "commit_message",
    ]
    assert summary(rows) == EXPECTED
    assert rows[-2][5:] == ("etl", "More")
    assert sql("FROM lake.table_history('main.t')") == sql("FROM ducklake_table_history('lake', 't')") == rows
    assert sql("DESCRIBE HISTORY lake.t LIMIT 2") == rows[:2]


def test_expired_snapshots_are_left_out(busy_table, sql):
    sql("CALL lake.expire_snapshots(versions => [1, 2, 3, 4, 5])")
    assert summary(sql("DESCRIBE HISTORY t")) == EXPECTED[:6]


def test_a_count_that_may_lack_expired_rows_is_unknown(sql):
    sql("CREATE TABLE t AS FROM range(100); INSERT INTO t FROM range(100, 200); DELETE FROM t WHERE range < 150")
    sql("CALL lake.expire_snapshots(versions => [1, 2])")
    assert summary(sql("DESCRIBE HISTORY t")) == [(3, "DELETE", 0, None)]


def test_a_dropped_table_keeps_its_history_and_a_namesake_has_its_own(sql):
    sql("CREATE SCHEMA s; CREATE TABLE s.t AS FROM range(3); DROP TABLE s.t")
    assert summary(sql("DESCRIBE HISTORY s.t")) == [(3, "DROP", 0, 3), (2, "CREATE", 3, 0)]
    sql("CREATE TABLE s.t (i INTEGER)")
    assert summary(sql("FROM lake.table_history('s.t')")) == [(4, "CREATE", 0, 0)]


def test_a_name_with_a_dot_means_its_own_table(sql):
    sql('CREATE SCHEMA s; CREATE TABLE s.t AS FROM range(1); CREATE TABLE "s.t" AS FROM range(2)')
    assert sql("SELECT rows_added FROM lake.table_history('s.t')") == [(2,)]
    assert sql("""SELECT rows_added FROM lake.table_history('"s"."t"')""") == [(1,)]


def test_commits_of_the_official_extension(lake, sql, official):
    sql("USE memory; DETACH lake")
    official(f"{lake.attach()}; USE lake; CREATE TABLE t AS FROM range(100); INSERT INTO t VALUES (100)")
    official("DELETE FROM t WHERE range < 20; DELETE FROM t WHERE range < 50; USE memory; DETACH lake")
    expected = [(4, "DELETE", 0, 30), (3, "DELETE", 0, 20), (2, "INSERT", 1, 0), (1, "CREATE", 100, 0)]
    assert summary(sql(f"{lake.attach()}; DESCRIBE HISTORY lake.t")) == expected
