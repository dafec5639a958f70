"""A cached table stays right while others change and maintain it."""

import pytest

pytestmark = pytest.mark.ours_only


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_a_table_first_read_behind_a_merge(lake, host, sql):
    sql(lake.attach())
    sql("USE lake")
    insert = "INSERT INTO t SELECT range, {} FROM range(100)".format
    merge = "CALL ducklake_merge_adjacent_files('lake')"
    sql(f"CREATE TABLE t (i BIGINT, k BIGINT) PARTITIONED BY (k); CREATE TABLE u (i INT); {insert(0)}; {insert(0)}")
    sql("BEGIN; FROM u")
    with host.cursor() as other:
        other.execute(
            f"{lake.attach(name='again')}; USE again; {insert(1)}; CALL ducklake_merge_adjacent_files('again')"
        )
    assert sql("SELECT count(i + k) FROM t") == [(200,)]
    sql("COMMIT")
    for statement, rows in [("FROM u", 300), (insert(1), 400), (merge, 400), ("DELETE FROM t WHERE i < 50", 200)]:
        sql(statement)
        assert sql("SELECT count(i + k) FROM t") == [(rows,)]
