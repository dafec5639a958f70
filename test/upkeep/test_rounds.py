"""What a round of automatic maintenance takes, and what it leaves."""

import pytest

pytestmark = [pytest.mark.ours_only, pytest.mark.usefixtures("by_hand")]

ROUND = "SELECT rows_flushed, files_processed, files_created FROM lake.maintain()"


def add_files(sql, count, select="FROM range({0} * 20, {0} * 20 + 20)", first=0):
    sql("; ".join(["BEGIN", *(f"INSERT INTO t {select.format(n)}" for n in range(first, first + count)), "COMMIT"]))


def test_a_large_file_waits_for_enough_of_its_size(sql):
    sql("CREATE TABLE t AS FROM range(-10000, 0)")
    add_files(sql, 30)
    assert sql(ROUND) == []
    add_files(sql, 20, first=30)
    assert sql(ROUND) == [(0, 50, 1)]
    add_files(sql, 50, first=50)
    assert sql(ROUND) == [(0, 50, 1)]


def test_inlined_rows_count_with_their_old_versions(sql, health):
    sql("CALL lake.set_option('data_inlining_row_limit', 200); CREATE TABLE t AS SELECT range AS n FROM range(200)")
    for _ in range(8):
        sql("UPDATE t SET n = n + 1")
    assert sql(ROUND) == []
    sql("UPDATE t SET n = n + 1")
    assert sql(ROUND)[0][0] == 2000
    assert health("t", "row_count, inlined_rows") == (200, 0)
    assert sql("SELECT min(n) FROM t AT (VERSION => 4)") == [(3,)]


def test_files_with_deletions_are_rewritten_outside_the_change_feed(sql, health):
    sql("CREATE TABLE t AS SELECT range AS n FROM range(-10000, 0)")
    add_files(sql, 50)
    sql("DELETE FROM t WHERE n < -5000 OR n % 20 = 1")
    assert sql(ROUND) == [(0, 51, 2)]
    assert health("t", "row_count, deleted_rows, history_bytes > 0") == (5950, 0, True)
    assert sql("FROM lake.table_changes('t', 4)") == []


def test_partitions_and_the_sort_order_are_kept(sql):
    sql("CREATE TABLE t (n BIGINT, part BIGINT) PARTITIONED BY (part); ALTER TABLE t SET SORTED BY (n DESC)")
    add_files(sql, 25, "SELECT range, range % 2 FROM range({0} * 20, {0} * 20 + 20)")
    assert sql(ROUND) == [(0, 50, 2)]
    assert sorted(sql("SELECT list(n ORDER BY file_row_number) FROM t GROUP BY filename")) == [
        (list(range(last, -1, -2)),) for last in (498, 499)
    ]


def test_new_files_get_the_last_z_order_and_clustered_ones_stay(sql):
    rows = "SELECT hash(range) % 1000 AS a, hash(-range) % 1000 AS b FROM range({0} * 20000, {0} * 20000 + 20000)"
    sql(f"CALL lake.set_option('target_file_size', '20KB'); CREATE TABLE t AS {rows.format(1)}")
    sql("OPTIMIZE t ZORDER BY (a, b)")
    clustered = set(sql("SELECT DISTINCT filename FROM t"))
    assert sql(ROUND) == []
    add_files(sql, 3, rows, first=2)
    assert sql(ROUND) != []
    assert clustered < set(sql("SELECT DISTINCT filename FROM t"))
    [(widest,)] = sql(
        "SELECT max(area) FROM (SELECT (max(a) - min(a)) * (max(b) - min(b)) AS area FROM t GROUP BY filename)"
    )
    assert widest < 1000 * 1000 / 3
    sql("CALL lake.set_option('expire_older_than', '0 seconds'); INSERT INTO t VALUES (0, 0); CALL lake.maintain()")
    assert sql(ROUND) == []
    assert clustered < set(sql("SELECT DISTINCT filename FROM t"))
    sql("ALTER TABLE t RESET (zorder_by)")
    add_files(sql, 3, rows, first=5)
    assert sql(ROUND) == []


def test_files_outside_the_data_path_stay(sql, tmp_path, health):
    sql(
        "CREATE TABLE t (n BIGINT);"
        f" COPY (SELECT range AS n, n AS p FROM range(50)) TO '{tmp_path}/own' (FORMAT parquet, PARTITION_BY p)"
    )
    sql(f"CALL lake.add_data_files('t', '{tmp_path}/own/*/*.parquet', hive_partitioning => false)")
    assert sql(ROUND) == []
    assert health("t", "file_count") == 50


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_the_turn_of_another_process_is_respected_until_it_runs_out(lake, sql):
    sql("CREATE TABLE t (n BIGINT)")
    add_files(sql, 50)
    sql(ROUND)
    add_files(sql, 50)
    [(now,)] = sql("SELECT epoch_us(now())")
    lake.catalog_sql(f"UPDATE ducklake_rs_upkeep SET busy_until = {now + 600_000_000}")
    assert sql(ROUND) == []
    lake.catalog_sql(f"UPDATE ducklake_rs_upkeep SET busy_until = {now}")
    assert sql(ROUND) == [(0, 50, 1)]


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_a_search_for_orphans_waits_for_a_turn(lake, sql):
    sql("CREATE TABLE t (n BIGINT)")
    add_files(sql, 50)
    sql(ROUND)
    [(deadline,)] = sql("SELECT epoch_us(now() + INTERVAL 300 MILLISECONDS)")
    lake.catalog_sql(f"UPDATE ducklake_rs_upkeep SET busy_until = {deadline}, began_at = 1")
    sql("CALL lake.delete_orphaned_files(cleanup_all => true)")
    assert sql("SELECT epoch_us(now())")[0][0] >= deadline


def during_round(host, sql, action):
    """Makes a round due, which does something once while it sorts its rows."""
    pending = []

    def interlude(n):
        while pending:
            pending.pop()()
        return n

    host.create_function("interlude", interlude, ["BIGINT"], "BIGINT")
    sql("CREATE TABLE t (n BIGINT)")
    add_files(sql, 50)
    sql("ALTER TABLE t SET SORTED BY (interlude(n))")
    pending.append(action)


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_a_round_whose_turn_a_search_for_orphans_has_revoked_commits_nothing(lake, host, sql, health):
    def lapse_and_search():
        lake.catalog_sql("UPDATE ducklake_rs_upkeep SET busy_until = 0")
        host.cursor().execute("CALL lake.delete_orphaned_files(cleanup_all => true)")

    during_round(host, sql, lapse_and_search)
    assert sql(ROUND) == []
    assert health("t", "row_count, file_count") == (1000, 50)
    assert sql(ROUND) == [(0, 50, 1)]


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
@pytest.mark.parametrize("began_at", [1, None], ids=["turn", "pause"])
def test_a_round_that_has_lost_its_turn_leaves_the_record_of_its_successor(began_at, lake, host, sql):
    [(deadline,)] = sql("SELECT epoch_us(now() + INTERVAL 10 MINUTES)")
    take_over = f"UPDATE ducklake_rs_upkeep SET busy_until = {deadline}, began_at = {began_at or 'NULL'}"
    during_round(host, sql, lambda: lake.catalog_sql(take_over))
    assert sql(ROUND) == []
    assert lake.catalog_sql("SELECT busy_until, began_at FROM ducklake_rs_upkeep") == [(deadline, began_at)]
