"""ducklake-sdk is another implementation. These tests keep to its calls that do not go through DuckDB."""

from datetime import UTC, date, datetime
from decimal import Decimal

import ducklake
import polars
import pytest

pytestmark = pytest.mark.parametrize("kind", ["sqlite", "postgres"])

COLUMNS = {
    "id": ("BIGINT", ducklake.Int64()),
    "flag": ("BOOLEAN", ducklake.Boolean()),
    "ratio": ("DOUBLE", ducklake.Float64()),
    "price": ("DECIMAL(9, 2)", ducklake.Decimal(9, 2)),
    "name": ("VARCHAR", ducklake.Varchar()),
    "bytes": ("BLOB", ducklake.Blob()),
    "day": ("DATE", ducklake.Date()),
    "seen": ("TIMESTAMP", ducklake.Timestamp()),
    "instant": ("TIMESTAMPTZ", ducklake.TimestampTz()),
    "tags": ("BIGINT[]", ducklake.List(ducklake.Int64())),
    "point": ("STRUCT(x BIGINT, y VARCHAR)", ducklake.Struct({"x": ducklake.Int64(), "y": ducklake.Varchar()})),
}
# Few rows are inlined, and many go to files.
SIZES = pytest.mark.parametrize("count", [3, 50])


def attach(lake):
    """The SDK stores a local data path as a URL, and finds no files under one that is stored otherwise."""
    return f"ATTACH 'ducklake:{lake.target}' AS lake (DATA_PATH 'file://{lake.data_path}/')"


def rows(count):
    def row(i):
        moment = datetime(2024, 1 + i % 12, 5, 10, 30, 0, 123456)
        plain = (i, i % 2 == 0, i / 4, Decimal(i) / 4, f"it's é {i}", bytes([i, 0, 255]), date(2024, 1 + i % 12, 5))
        return (*plain, moment, moment.replace(tzinfo=UTC), [i, None], {"x": i, "y": "a b"})

    # The SDK gets inlined NULLs wrong, so those have tests of their own.
    nulls = [(count, *[None] * (len(COLUMNS) - 1))] if count > 10 else []
    return [*map(row, range(count)), *nulls]


@pytest.fixture
def sdk(lake, catalog_url):
    """Creates the lake."""
    lake.data_path.mkdir()
    sdk = ducklake.create(catalog_url, data_path=lake.data_url)
    yield sdk
    sdk.disconnect()


def read_by_sdk(catalog_url, table):
    sdk = ducklake.connect(catalog_url)
    try:
        return sdk.table(table).read_polars().sort("id").rows()
    finally:
        sdk.disconnect()


def test_the_example(lake, catalog_url, user, copy_example):
    copy_example("ducklake_sdk")
    output = user.run("python", "share_a_lake.py", LAKE_CATALOG_URL=catalog_url, LAKE_CATALOG=lake.target)
    assert "[('click', 30), ('purchase', 1), ('view', 30)]" in output


@SIZES
def test_we_read_and_filter_what_it_wrote(lake, sdk, host, sql, count):
    table = sdk.create_table("t", {name: theirs for name, (_, theirs) in COLUMNS.items()})
    table.write_polars(polars.DataFrame(rows(count), schema=table.read_polars().schema, orient="row"))
    sql(attach(lake))
    assert sql("FROM lake.t ORDER BY id") == rows(count)
    for place, name in enumerate(COLUMNS):
        value = rows(count)[1][place]
        found = host.execute(f"SELECT id FROM lake.t WHERE {name} = ? ORDER BY id", [value]).fetchall()
        assert found == [row[:1] for row in rows(count) if row[place] == value], name
    sql("CHECKPOINT lake; CALL lake.delete_orphaned_files(cleanup_all => true)")
    assert sql("FROM lake.t ORDER BY id") == rows(count)


def test_we_read_its_inlined_nulls(lake, sdk, sql):
    """The SDK stores them as the text 'NULL'."""
    table = sdk.create_table("t", {"ratio": ducklake.Float64(), "day": ducklake.Date()})
    table.write_polars(polars.DataFrame([(None, None)], schema=table.read_polars().schema, orient="row"))
    assert sql(f"{attach(lake)}; FROM lake.t") == [(None, None)]


def test_without_inlining_its_null_texts_stay_null(lake, catalog_url, sql):
    sql(f"{attach(lake)}; CREATE TABLE lake.t (name VARCHAR); CALL lake.set_option('data_inlining_row_limit', 0)")
    sdk = ducklake.connect(catalog_url)
    sdk.table("t").write_polars(polars.DataFrame({"name": ["a", None]}))
    sdk.disconnect()
    assert sql("FROM lake.t ORDER BY name") == [("a",), (None,)]


def test_it_reads_our_inlined_nulls(lake, catalog_url, sql):
    sql(f"{attach(lake)}; CREATE TABLE lake.t (id INTEGER, ratio DOUBLE, day DATE, name VARCHAR)")
    sql("INSERT INTO lake.t (id) VALUES (1)")
    assert read_by_sdk(catalog_url, "t") == [(1, None, None, None)]


@SIZES
def test_it_reads_what_we_wrote(lake, catalog_url, host, sql, count):
    sql(f"{attach(lake)}; CREATE TABLE lake.t ({', '.join(f'{name} {ours}' for name, (ours, _) in COLUMNS.items())})")
    sql("CREATE TABLE source AS FROM lake.t")
    host.executemany(f"INSERT INTO source VALUES ({', '.join('?' * len(COLUMNS))})", rows(count))
    sql("INSERT INTO lake.t FROM source")
    assert read_by_sdk(catalog_url, "t") == rows(count)


def test_it_follows_our_deletes_schema_changes_and_maintenance(lake, catalog_url, sql):
    sql(f"{attach(lake)}; USE lake; CREATE TABLE t (id INTEGER, part INTEGER) PARTITIONED BY (part)")
    for change in [
        "INSERT INTO t SELECT range, range % 2 FROM range(100)",
        "INSERT INTO t SELECT range, range % 2 FROM range(100, 200)",
        "CALL merge_adjacent_files()",
        "DELETE FROM t WHERE id < 40",
        "DELETE FROM t WHERE id = 50",
        "UPDATE t SET part = 7 WHERE id > 170",
        "ALTER TABLE t ADD COLUMN note VARCHAR",
        "INSERT INTO t VALUES (500, 0, 'inlined')",
        "ALTER TABLE t RENAME note TO remark",
        "ALTER TABLE t ALTER id TYPE BIGINT",
        "CALL flush_inlined_data()",
        "CALL rewrite_data_files('t', delete_threshold => 0.1)",
    ]:
        sql(change)
        assert read_by_sdk(catalog_url, "t") == sql("FROM t ORDER BY id"), change


def test_we_follow_its_partitions_and_schema_changes(lake, sdk, sql):
    keys = [ducklake.PartitionColumn("id", transform="bucket", num_buckets=4), ducklake.PartitionColumn("kind")]
    table = sdk.create_table("t", {"id": ducklake.Int64(), "kind": ducklake.Varchar()}, partition_by=keys)
    table.write_polars(polars.DataFrame({"id": range(100), "kind": ["a", "b"] * 50}))
    sql(attach(lake))
    assert [sql(f"SELECT kind FROM lake.t WHERE id = {i}") for i in range(8)] == [[("a",)], [("b",)]] * 4

    table.rename_column("kind", "letter")
    table.add_column(ducklake.Column("score", ducklake.Float64()))
    sql("INSERT INTO lake.t VALUES (100, 'c', 0.5)")
    sdk.table("t").write_polars(polars.DataFrame({"id": [101], "letter": ["c"], "score": [1.5]}))
    totals = "SELECT letter, count(*), count(DISTINCT rowid), sum(score) FROM lake.t GROUP BY ALL ORDER BY ALL"
    assert sql(totals) == [("a", 50, 50, None), ("b", 50, 50, None), ("c", 2, 2, 2.0)]
