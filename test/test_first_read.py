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


# A column's type, the one value of its file, bounds that another writer may store for that, and a filter that finds it.
ODD_BOUNDS = [
    ("TIMESTAMPTZ", "2024-01-02 03:00:00+00", "2024-01-01 22:00:00-05", ">= '2024-01-02 00:00:00+00'"),
    ("TIMESTAMPTZ", "2024-01-01 22:00:00+00", "2024-01-02 03:30:00+05:30", "= '2024-01-01 22:00:00+00'"),
    ("TIMESTAMPTZ", "2024-01-02 03:00:00+00", "2024-01-01 22:00:00 EST", "= '2024-01-02 03:00:00+00'"),
    ("TIMESTAMP", "2024-01-01 10:00:00", "2024-01-01T10:00:00", "= '2024-01-01 10:00:00'"),
    ("TIMESTAMP", "2024-01-02 00:00:00", "2024-01-01 24:00:00", "= '2024-01-02 00:00:00'"),
    ("TIMESTAMP", "2024-01-02 00:00:00", "2024-01-02", "= '2024-01-02 00:00:00'"),
    ("TIMESTAMP_S", "2024-01-02 00:00:00", "2024-01-01 23:59:59.7", ">= '2024-01-02 00:00:00'"),
    ("TIMESTAMP_MS", "2024-01-02 00:00:00", "2024-01-01 23:59:59.9997", ">= '2024-01-02 00:00:00'"),
    ("DATE", "2024-01-02", "2024-01-02 00:00:00", "= '2024-01-02'"),
    ("DATE", "0500-01-01 (BC)", "0500-01-01 (BC)", "< '0100-01-01'"),
    ("BIGINT", "1000", "1e3", "= 1000"),
    ("BIGINT", "1000", "1000.0", "= 1000"),
    ("BIGINT", "1000", "0001000", "= 1000"),
    ("BIGINT", "1000", "+1000", "= 1000"),
    ("BIGINT", "1000", "1000 ", "= 1000"),
    ("INTEGER", "1", "true", "= 1"),
    ("INTEGER", "1000", "", "= 1000"),
]


def test_the_catalog_keeps_every_file_that_a_later_read_keeps(lake, sql):
    def table_of(values):
        return "SELECT " + ", ".join(f"'{value}'::{ty} AS c{n}" for n, (ty, value) in enumerate(values))

    usual = table_of((ty, "5" if "INT" in ty else "2020-01-01") for ty, *_ in ODD_BOUNDS)
    odd = table_of((ty, value) for ty, value, *_ in ODD_BOUNDS)
    sql(f"{lake.attach('DATA_INLINING_ROW_LIMIT 0')}; CREATE TABLE lake.t AS SELECT *, -1 AS part FROM ({odd})")
    sql(f"ALTER TABLE lake.t SET PARTITIONED BY (part); INSERT INTO lake.t FROM ({usual}), range({FILES}); DETACH lake")
    for column, (_, _, bound, _) in enumerate(ODD_BOUNDS, 1):
        lake.catalog_sql(
            f"UPDATE ducklake_file_column_stats SET min_value = '{bound}', max_value = '{bound}' "
            f"WHERE data_file_id = 0 AND column_id = {column}"
        )
    for column, (ty, _, bound, test) in enumerate(ODD_BOUNDS):
        sql(lake.attach())
        for read in ["first", "second"]:
            assert sql(f"SELECT part FROM lake.t WHERE c{column} {test}") == [(-1,)], (ty, bound, read)
        sql("DETACH lake")


def test_integer_bounds_of_any_sign_and_length_keep_their_files(lake, sql):
    edges = [0, 1, 9, 10, 99, 100, 2**63 - 1, -1, -9, -10, -100, -(2**63)]
    values = [*edges, *range(1000, 1000 + FILES)]
    sql(f"{lake.attach()}; CREATE TABLE lake.t (part BIGINT, i BIGINT) PARTITIONED BY (part)")
    sql(f"INSERT INTO lake.t SELECT i, i FROM unnest({values}::BIGINT[]) AS t(i)")
    for edge in edges:
        for test, holds in [("=", edge.__eq__), ("<=", edge.__ge__), (">=", edge.__le__)]:
            sql(f"DETACH lake; {lake.attach()}")
            found = sql(f"SELECT list(i ORDER BY i) FROM lake.t WHERE i {test} '{edge}'")
            assert found == [(sorted(filter(holds, values)),)], (test, edge)
