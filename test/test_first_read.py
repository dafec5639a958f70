"""The first filtered read of a table of many files lets the catalog choose among them."""

import pytest

pytestmark = pytest.mark.ours_only

FILES = 530
ROWS = """
    SELECT range // 2 AS part, range AS i, 'name ' || lpad(range::VARCHAR, 4, '0') AS name,
           DATE '2020-01-01' + range::INT AS day, nullif(range % 3, 0) AS sparse
    FROM range({}, {})"""
FILTERS = [
    "i = 7",
    "i = 100",
    "i = -1",
    "i < 3",
    "i >= 1058",
    "i IN (5, 901, 1071)",
    "i = 9 OR name = 'name 0800'",
    "i BETWEEN 400 AND 420 AND sparse IS NULL",
    "name > 'name 1055'",
    "day = DATE '2021-01-01'",
    "late = 5 AND i < 4",
    "late = 6",
    "part = 17 AND i > 3",
]


def test_it_gives_the_rows_of_a_plain_table(lake, sql):
    sql(f"{lake.attach()}; CREATE TABLE lake.t AS {ROWS.format(0, 0)}; CREATE TABLE memory.t AS FROM lake.t")
    sql("ALTER TABLE lake.t SET PARTITIONED BY (part)")
    for table in ["lake.t", "memory.t"]:
        sql(f"INSERT INTO {table} {ROWS.format(0, 2 * FILES)}; ALTER TABLE {table} ADD late INT DEFAULT 5")
        sql(f"INSERT INTO {table} SELECT *, 6 FROM ({ROWS.format(2 * FILES, 2 * FILES + 12)})")
        sql(f"INSERT INTO {table} (part, i) VALUES (0, 7); DELETE FROM {table} WHERE i IN (100, 410, 411)")
    for condition in FILTERS:
        for query in ["FROM {} WHERE {} ORDER BY ALL", "SELECT count(*), min(i), max(name) FROM {} WHERE {}"]:
            sql(f"DETACH lake; {lake.attach()}")
            assert sql(query.format("lake.t", condition)) == sql(query.format("memory.t", condition)), condition
