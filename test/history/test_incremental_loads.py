"""The manual's recipe keeps one table in step with another, or stops with an error."""

import re

import duckdb
import pytest

from scripts.demo import ROOT

pytestmark = pytest.mark.ours_only

BLOCKS = re.findall(r"^```sql\n(.*?)^```", (ROOT / "docs" / "loading.md").read_text(), re.DOTALL | re.MULTILINE)
[CATCH_UP] = [block for block in BLOCKS if "table_changes" in block]
[RELOAD] = [block for block in BLOCKS if "TRUNCATE order_status" in block]


@pytest.fixture(autouse=True)
def tables(attached, sql):
    sql("CREATE TABLE orders AS SELECT range AS order_id, 'placed' AS status FROM range(100)")
    sql(f"CREATE TABLE order_status (order_id BIGINT, status VARCHAR); {CATCH_UP}")


def is_in_step(sql):
    return sql("FROM order_status ORDER BY ALL") == sql("SELECT order_id, status FROM orders ORDER BY ALL")


def test_it_follows_every_change_to_rows(sql):
    for change in [
        "UPDATE orders SET order_id = order_id + 1000 WHERE order_id < 30",
        "UPDATE orders SET order_id = 81 - order_id, status = order_id::VARCHAR WHERE order_id IN (40, 41)",
        "INSERT INTO orders VALUES (50, 'twin'); DELETE FROM orders WHERE order_id = 50 AND status = 'placed'",
        "INSERT INTO orders VALUES (NULL, 'a'), (NULL, 'b'), (60, 'twin')",
        "DELETE FROM orders WHERE status = 'a'; OPTIMIZE orders",
        "ALTER TABLE orders DROP order_id; OPTIMIZE orders ZORDER BY (status); RESTORE orders VERSION AS OF 1",
        "TRUNCATE orders",
    ]:
        sql(f"{change}; {CATCH_UP}")
        assert is_in_step(sql), change


@pytest.mark.parametrize(
    "change",
    [
        "CREATE OR REPLACE TABLE orders AS FROM orders LIMIT 10",
        "CREATE TABLE b AS FROM orders LIMIT 10; ALTER TABLE orders RENAME TO a; ALTER TABLE b RENAME TO orders",
        "ALTER TABLE orders DROP status; ALTER TABLE orders ADD status VARCHAR",
        "DELETE FROM orders; CALL lake.expire_snapshots(versions => [1, 2, 3]); CREATE SCHEMA later",
    ],
)
def test_it_stops_where_it_cannot_follow_and_a_reload_resumes_it(sql, change):
    sql(change)
    claimed = sql("FROM lake.batches()")
    with pytest.raises(duckdb.InvalidInputException, match="Cannot list the changes|No snapshot found"):
        sql(CATCH_UP)
    assert sql("COMMIT; FROM lake.batches()") == claimed
    sql(f"{RELOAD}; INSERT INTO orders VALUES (500, 'new'); {CATCH_UP}")
    assert is_in_step(sql)
