"""Writers maintain their tables by themselves."""

import subprocess
import sys

import pytest

from trust.sessions import check_no_stray_files, session, wait_until

pytestmark = pytest.mark.ours_only

YOUTH = 128
OWN_SNAPSHOTS = "SELECT count(*) FROM lake.snapshots() WHERE commit_message = 'Automatic maintenance'"


def feed(sql, commits, first=0, table="t", rows=20):
    for start in range(first * rows, (first + commits) * rows, rows):
        sql(f"INSERT INTO {table} FROM range({start}, {start + rows})")


@pytest.fixture(autouse=True)
def table(attached, sql):
    sql("CREATE TABLE t (n BIGINT)")


def test_small_files_are_merged_and_every_snapshot_stays(lake, sql, settle, health):
    feed(sql, 200)
    settle()
    assert health("t", "row_count, file_count < 80, last_maintenance IS NOT NULL, advice") == (4000, True, True, None)
    assert sql("SELECT DISTINCT author FROM lake.snapshots() WHERE commit_message IS NOT NULL") == [("ducklake",)]
    assert sql("SELECT count(*), max(n) FROM t AT (VERSION => 101)") == [(2000, 1999)]
    assert sql("SELECT count(*), count(DISTINCT n) FROM lake.table_changes('t', 1)") == [(4000, 4000)]
    assert sql("SELECT min(snapshot_id) FROM lake.snapshots()") == [(0,)]
    assert len(lake.files()) > 200, "the grace period has not passed"
    check_no_stray_files(lake, sql)


def test_a_young_lake_and_an_exempt_table_are_left_alone(sql, settle, health):
    feed(sql, YOUTH - 2)
    settle()
    assert health("t", "file_count") == YOUTH - 2
    sql("CALL lake.set_option('auto_compact', false, table_name => 't')")
    feed(sql, 40, first=YOUTH)
    settle()
    assert sql(OWN_SNAPSHOTS) == [(0,)]
    assert "small files. Run OPTIMIZE, or set" in health("t", "advice")


def test_it_is_off_in_a_lake_without_the_option(lake, sql, settle):
    sql("USE memory; DETACH lake")
    lake.catalog_sql("DELETE FROM ducklake_metadata WHERE key = 'auto_maintenance'")
    sql(f"{lake.attach()}; USE lake")
    feed(sql, YOUTH + 30)
    settle()
    assert sql(OWN_SNAPSHOTS) == [(0,)]
    sql("CALL lake.set_option('auto_maintenance', true)")
    feed(sql, 30)
    settle()
    assert sql(OWN_SNAPSHOTS) != [(0,)]


def test_it_deletes_after_the_grace_period_and_expires_only_if_asked(lake, sql, settle, health):
    sql("CALL lake.set_option('delete_older_than', '0 seconds')")
    feed(sql, YOUTH + 30)
    settle()
    assert len(lake.files()) == health("t", "file_count") < 40
    assert sql("SELECT min(snapshot_id) FROM lake.snapshots()") == [(0,)]
    sql("CALL lake.set_option('expire_older_than', '0 seconds'); CALL lake.maintain()")
    assert sql("SELECT count(*) FROM lake.snapshots()") == [(1,)]


def test_a_transaction_that_it_overtakes_still_commits(host, sql):
    feed(sql, YOUTH - 10)
    sql("INSERT INTO t VALUES (-1), (-2)")
    with host.cursor() as slow:
        slow.execute("USE lake; BEGIN; DELETE FROM t WHERE n % 7 = 0; UPDATE t SET n = -3 WHERE n = -1")
        feed(sql, 40, first=1000)
        wait_until(lambda: sql(OWN_SNAPSHOTS) != [(0,)])
        slow.execute("COMMIT")
    assert sql("SELECT min(n), count(*) FILTER (n % 7 = 0 AND n < 20000) FROM t") == [(-3, 0)]


def test_connections_that_commit_once_each_do_their_share(lake, sql, health):
    feed(sql, YOUTH - 2)
    sql("USE memory; DETACH lake")
    for number in range(25):
        with session(lake) as short_lived:
            feed(short_lived, 1, first=YOUTH + number)
    sql(f"{lake.attach()}; USE lake")
    assert health("t", "file_count") < 25


@pytest.mark.parametrize(
    "ending", ["", "import ctypes; ctypes.PyDLL(None).exit(0)", "assert os.fork() == 0 or os.wait()[1] == 0"]
)
@pytest.mark.parametrize("kind", ["sqlite", "duckdb"])
def test_a_process_may_end_while_it_works(ending, lake, sql, health, pytestconfig):
    feed(sql, YOUTH - 2)
    sql("USE memory; DETACH lake")
    program = f"""
import os
from scripts.hosts import FORKABLE, OURS, connect
connection = connect(OURS, "", **FORKABLE)
connection.execute({lake.attach()!r})
connection.execute("CREATE TABLE lake.other (n BIGINT)")
connection.execute("DELETE FROM lake.t WHERE n < 15")
{ending}
"""
    subprocess.run([sys.executable, "-c", program], cwd=pytestconfig.rootpath, check=True, timeout=60)
    sql(f"{lake.attach()}; USE lake")
    assert health("t", "file_count") == 2, "one file has deletions"


def test_a_failure_shows_in_health_and_fails_no_statement(lake, sql, settle, health):
    feed(sql, YOUTH - 10)
    victim = min(lake.files())
    hidden = victim.rename(victim.with_suffix(".hidden"))
    feed(sql, 40, first=YOUTH)
    settle()
    assert "Automatic maintenance has failed" in health("t", "advice")
    hidden.rename(victim)
    assert sql("FROM lake.maintain()") == [], "it pauses after a failure"
    sql("USE memory; DETACH lake")
    lake.catalog_sql("UPDATE ducklake_rs_upkeep SET busy_until = 1")
    sql(f"{lake.attach()}; USE lake; CALL lake.maintain()")
    assert health("t", "file_count, advice") == (1, None)


def test_the_log_has_commits_conflicts_and_maintenance(host, sql, settle):
    sql("CALL enable_logging('DuckLake')")
    feed(sql, YOUTH + 30)
    with host.cursor() as rival:
        rival.execute("BEGIN; DELETE FROM lake.t WHERE n = 77")
        sql("DELETE FROM t WHERE n = 77")
        with pytest.raises(Exception, match="Transaction conflict"):
            rival.execute("COMMIT")
    settle()
    messages = [message for (message,) in sql("SELECT message FROM duckdb_logs WHERE type = 'DuckLake'")]
    assert "Committed snapshot 2: 1 files and 0 inlined rows added" in messages
    for start in ["Transaction conflict", 'Automatic maintenance of table "t"']:
        assert any(message.startswith(start) for message in messages), start


def test_a_round_beside_a_detach_sorts_and_is_not_the_users_commit(sql, settle):
    sql("CREATE MACRO negated(x) AS -x; ALTER TABLE t SET SORTED BY (negated(n))")
    feed(sql, YOUTH - 5)
    sql("CREATE TABLE a (n INTEGER); DROP TABLE a; DELETE FROM t WHERE n < 15")
    settle()
    [(numbers,)] = sql("SELECT list(n ORDER BY file_row_number) FROM t WHERE n >= 20")
    assert numbers == list(range(20 * (YOUTH - 5) - 1, 19, -1))
    sql("CALL lake.set_option('data_inlining_row_limit', 200); UPDATE t SET n = n WHERE n < 215")
    for _ in range(10):
        sql("UPDATE t SET n = n WHERE n < 215")
    sql("CALL lake.maintain()")
    [(own,)] = sql("SELECT max(snapshot_id) FROM lake.snapshots() WHERE author IS NULL")
    assert sql("FROM lake.last_committed_snapshot()") == [(own,)]


def test_maintenance_in_a_transaction_that_it_overtakes_is_done_again(host, sql, health):
    feed(sql, 50)
    sql("INSERT INTO t VALUES (-1)")
    with host.cursor() as slow:
        slow.execute("USE lake; BEGIN; CALL set_commit_message('me', 'tidy'); CALL flush_inlined_data(); OPTIMIZE t")
        assert sql("FROM lake.maintain()") != []
        slow.execute("COMMIT")
    assert health("t", "row_count, inlined_rows") == (1001, 0)
    assert sql("SELECT author FROM lake.snapshots() ORDER BY snapshot_id DESC LIMIT 2") == [("me",), ("ducklake",)]
