"""A cached table stays right while others change and maintain it."""

import pytest

pytestmark = pytest.mark.ours_only


def test_a_table_first_read_behind_a_merge(lake, host, sql):
    sql(lake.attach())
    sql("USE lake")
    insert = "INSERT INTO lake.t SELECT range, {} FROM range(100)".format
    merge = "CALL ducklake_merge_adjacent_files('lake')"
    sql(f"CREATE TABLE t (i BIGINT, k BIGINT) PARTITIONED BY (k); CREATE TABLE u (i INT); {insert(0)}; {insert(0)}")
    sql("BEGIN; FROM u")
    with host.cursor() as other:
        other.execute(f"{insert(1)}; CALL lake.set_option('data_inlining_row_limit', 0); {merge}")
    assert sql("SELECT count(i + k) FROM t") == [(200,)]
    sql("COMMIT")
    for statement, rows in [("FROM u", 300), (insert(1), 400), (merge, 400), ("DELETE FROM t WHERE i < 50", 200)]:
        sql(statement)
        assert sql("SELECT count(i + k) FROM t") == [(rows,)]
