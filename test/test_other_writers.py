"""What the specification allows a writer, where the official extension has other habits.

A second attachment or the official extension writes, and the test then changes the catalog's rows to the other form.
"""

from contextlib import nullcontext
from pathlib import Path

import duckdb
import pytest

pytestmark = pytest.mark.ours_only
shared_catalogs = pytest.mark.parametrize("kind", ["sqlite", "postgres"])

NEWEST = "snapshot_id = (SELECT max(snapshot_id) FROM ducklake_snapshot)"
ROWS = "SELECT list(i ORDER BY i) FROM t WHERE i >= 18"


@pytest.fixture
def rival(lake, host, sql):
    """Commits through another attachment, and leaves this entry in the log. Table 1 has a file and inlined rows."""
    sql(f"{lake.attach()}; USE lake; CREATE TABLE t AS SELECT range AS i FROM range(20)")
    sql("INSERT INTO t VALUES (20), (21); FROM t")
    with host.cursor() as other:
        other.execute(f"{lake.attach(name='other')}; USE other")

        def rival(statement, entry):
            other.execute(statement)
            text = "NULL" if entry is None else f"'{entry}'"
            lake.catalog_sql(f"UPDATE ducklake_snapshot_changes SET changes_made = {text} WHERE {NEWEST}")

        yield rival


@shared_catalogs
@pytest.mark.parametrize("entry", ["inserted_into_table:1", "deleted_from_table:1", "touched:1", "inserted:x", None])
def test_an_attached_lake_sees_changes_under_any_name(rival, sql, entry):
    for statement, rows in [
        ("INSERT INTO t VALUES (22)", [18, 19, 20, 21, 22]),
        ("DELETE FROM t WHERE i = 20", [18, 19, 21, 22]),
        ("DELETE FROM t WHERE i = 18", [19, 21, 22]),
        ("DELETE FROM t WHERE i < 20", [21, 22]),
    ]:
        rival(statement, entry)
        assert sql(ROWS) == [(rows,)], statement
    assert sql("UPDATE t SET i = i + 100") == [(2,)]


@shared_catalogs
@pytest.mark.parametrize("entry", ["inserted_into_table:1", "deleted_from_table:1", "touched:1"])
@pytest.mark.parametrize(
    ("ours", "theirs", "rows"),
    [
        ("CALL flush_inlined_data()", "DELETE FROM t WHERE i = 20", [18, 19, 21]),
        ("DELETE FROM t WHERE i = 20", "DELETE FROM t WHERE i = 20", [18, 19, 21]),
        ("CALL rewrite_data_files('t', delete_threshold => 0)", "DELETE FROM t WHERE i < 20", [20, 21]),
    ],
    ids=["flush", "delete", "rewrite"],
)
def test_an_open_transaction_does_not_bring_deleted_rows_back(rival, sql, entry, ours, theirs, rows):
    sql(f"DELETE FROM t WHERE i < 15; BEGIN; {ours}")
    rival(theirs, entry)
    # Maintenance takes the deletions over, if it can trust the log.
    conflicts = ours == theirs or entry == "touched:1"
    with pytest.raises(duckdb.TransactionException, match="Transaction conflict") if conflicts else nullcontext():
        sql("COMMIT")
    assert sql(ROWS) == [(rows,)]


@shared_catalogs
def test_an_inlined_table_that_appears_without_a_new_schema_version(lake, rival, sql):
    def add_table(row):
        [(version,)] = lake.catalog_sql(f"SELECT schema_version FROM ducklake_snapshot WHERE {NEWEST}")
        name = f"ducklake_inlined_data_1_{version}"
        rival(f"INSERT INTO t VALUES ({row})", "inserted_into_table:1")
        [(old,)] = lake.catalog_sql("SELECT max(table_name) FROM ducklake_inlined_data_tables")
        lake.catalog_sql(f"CREATE TABLE {name} AS SELECT * FROM {old} WHERE i = {row}")
        lake.catalog_sql(f"DELETE FROM {old} WHERE i = {row}")
        lake.catalog_sql(f"INSERT INTO ducklake_inlined_data_tables VALUES (1, '{name}', {version})")

    sql("CREATE VIEW v AS SELECT 1; FROM t")
    add_table(22)
    assert sql(ROWS) == [([18, 19, 20, 21, 22],)]

    # The flush gives up the newest table that this attachment knows of, and the insert reads nothing.
    sql("DROP VIEW v; FROM t")
    add_table(23)
    rival("CALL flush_inlined_data()", "inline_flush:1")
    sql("INSERT INTO t VALUES (24)")
    assert sql(ROWS) == sql(ROWS.replace("FROM t", "FROM other.t")) == [([18, 19, 20, 21, 22, 23, 24],)]


@shared_catalogs
def test_an_inlined_table_with_other_column_types_takes_none_of_our_rows(lake, sql):
    sql(f"{lake.attach()}; CREATE TABLE lake.t (name VARCHAR, big UBIGINT); DETACH lake")
    lake.catalog_sql("DROP TABLE ducklake_inlined_data_1_1")
    columns = "row_id BIGINT, begin_snapshot BIGINT, end_snapshot BIGINT, name VARCHAR, big DOUBLE PRECISION"
    lake.catalog_sql(f"CREATE TABLE ducklake_inlined_data_1_1 ({columns})")
    row = ("é", 2**64 - 1)
    sql(f"{lake.attach()}; INSERT INTO lake.t VALUES {row}; INSERT INTO lake.t VALUES {row}")
    assert sql("FROM lake.t") == [row, row]
    assert lake.catalog_sql("SELECT count(*) FROM ducklake_inlined_data_tables") == [(2,)]


def test_rows_of_all_types_go_to_the_inlined_table_of_the_official_extension(lake, sql, official):
    types = "BOOLEAN TINYINT UTINYINT UINTEGER UBIGINT HUGEINT FLOAT DOUBLE DECIMAL(9,2) DATE TIME TIMETZ TIMESTAMP"
    types += " TIMESTAMPTZ TIMESTAMP_NS INTERVAL VARCHAR JSON BLOB UUID INTEGER[]"
    columns = ", ".join(f"c{n} {ty}" for n, ty in enumerate(types.split()))
    official(f"{lake.attach()}; CREATE TABLE lake.t ({columns}); DETACH lake")
    sql(f"{lake.attach()}; INSERT INTO lake.t (c0) VALUES (true); DETACH lake")
    assert lake.catalog_sql("SELECT count(*) FROM ducklake_inlined_data_1_1") == [(1,)]


@shared_catalogs
def test_a_definition_that_changes_without_a_new_schema_version(lake, rival, sql):
    comment = "SELECT comment FROM duckdb_tables() WHERE database_name = 'lake'"
    assert sql(comment) == [(None,)]
    rival("COMMENT ON TABLE t IS 'new'", 'set_table_tag:"main"."t"."comment"')
    lake.catalog_sql("UPDATE ducklake_snapshot SET schema_version = 1 WHERE schema_version > 1")
    assert sql(comment) == [("new",)]


@shared_catalogs
def test_a_file_that_another_writer_merged_across_an_added_column(lake, sql):
    """It begins before the column does, in a 1.0 lake, beside a file that lacks the column."""
    sql(f"""{lake.attach("DUCKLAKE_VERSION '1.0'")}; USE lake; CREATE TABLE t AS FROM range(20)""")
    sql("INSERT INTO t FROM range(20, 40); ALTER TABLE t ADD n INTEGER; INSERT INTO t SELECT range, 1 FROM range(40)")
    [(path,)] = sql("SELECT DISTINCT filename FROM t WHERE n = 1")
    rows = "SELECT range, CASE WHEN range >= 20 THEN 1 END AS n, if(range < 20, 2, 4)::BIGINT AS s FROM range(40)"
    sql(f"COPY ({rows}) TO '{path}' (FIELD_IDS {{range: 1, n: 2, s: 2147483539}}); USE memory; DETACH lake")
    size = Path(path).stat().st_size
    changes = f"begin_snapshot = 2, partial_max = 4, file_size_bytes = {size}, footer_size = NULL"
    lake.catalog_sql(f"UPDATE ducklake_data_file SET {changes} WHERE begin_snapshot = 4")
    sql(f"{lake.attach()}; USE lake")
    assert sql("SELECT files_processed FROM lake.merge_adjacent_files()") == [(3,)]
    assert sql("SELECT count(*), sum(n) FROM t") == [(80, 20)]
    assert sql("SELECT count(*) FROM t AT (VERSION => 2)") == [(60,)]


@shared_catalogs
def test_an_unknown_change_is_listed_and_can_expire(rival, sql):
    rival("INSERT INTO t VALUES (22)", 'inlined_insert:1,polished:"a,b"')
    listed = sql("SELECT changes FROM snapshots() ORDER BY snapshot_id DESC LIMIT 1")
    assert listed == [({"inlined_insert": ["1"], "unknown": ['polished:"a,b"']},)]
    assert sql("FROM verify()") == []
    sql("INSERT INTO t VALUES (23); CALL expire_snapshots(older_than => now() + INTERVAL 1 DAY)")
    assert sql("SELECT count(*) FROM snapshots()") == [(1,)]


@shared_catalogs
@pytest.mark.parametrize("condition", ["i = 30", "i IN (30, 21)"])
def test_a_row_id_that_was_given_out_twice(lake, sql, condition):
    sql(f"{lake.attach()}; CREATE TABLE lake.t AS FROM (VALUES (20), (21)) AS v(i); DETACH lake")
    lake.catalog_sql("UPDATE ducklake_table_stats SET next_row_id = 0")
    sql(f"{lake.attach()}; INSERT INTO lake.t VALUES (30); DELETE FROM lake.t WHERE {condition}")
    assert sql("FROM lake.t WHERE i <> 21") == [(20,)]


@pytest.mark.parametrize(
    ("ty", "low", "high"),
    [("BIGINT", "-5", "1000"), ("DECIMAL(9, 2)", "0", "1000"), ("DATE", "1999-01-01", "2030-01-01")],
)
def test_min_and_max_do_not_come_from_loose_bounds(lake, sql, official, ty, low, high):
    value = "DATE '2020-01-01' + range::INT" if ty == "DATE" else f"range::{ty}"
    extremes = "SELECT min(x), max(x) FROM lake.t"
    official(f"{lake.attach()}; CREATE TABLE lake.t AS SELECT {value} AS x FROM range(10, 50)")
    official(f"INSERT INTO lake.t SELECT {value} FROM range(50, 90)")
    expected = official(extremes)
    official("DETACH lake")
    sql(lake.attach())
    assert sql(extremes) == expected
    assert "TABLE_SCAN" not in str(sql(f"EXPLAIN ANALYZE {extremes}")), "the files' footers confirm exact bounds"
    for bound, text in [("min_value", low), ("max_value", high)]:
        sql("DETACH lake")
        lake.catalog_sql(f"UPDATE ducklake_file_column_stats SET {bound} = '{text}' WHERE data_file_id = 0")
        lake.catalog_sql("UPDATE ducklake_data_file SET file_order = data_file_id")
        assert sql(f"{lake.attach()}; {extremes}") == expected
        assert sql("FROM lake.verify(deep => true)") == []


@pytest.mark.parametrize("rows", [1, 50], ids=["inlined", "in a file"])
def test_unknown_table_bounds_are_not_filled_from_one_insert(lake, sql, official, rows):
    sql(f"{lake.attach()}; CREATE TABLE lake.t AS SELECT nullif(range, 0) AS i FROM range(50); DETACH lake")
    lake.catalog_sql("UPDATE ducklake_table_column_stats SET min_value = NULL, max_value = NULL")
    sql(f"{lake.attach()}; INSERT INTO lake.t FROM range(100, {100 + rows}); DETACH lake")
    assert official(f"{lake.attach()}; FROM lake.t WHERE i = 7") == [(7,)]


def test_the_official_extension_reads_a_reloaded_table(lake, sql, official):
    """It takes the table's bounds for exact if the count is, and applies them to old snapshots too."""
    sql(f"{lake.attach()}; CREATE TABLE lake.t AS SELECT range AS i FROM range(100)")
    sql("DELETE FROM lake.t; INSERT INTO lake.t FROM range(20, 40); INSERT INTO lake.t FROM range(40, 60)")
    sql("DELETE FROM lake.t WHERE i >= 40; DETACH lake")
    assert official(f"{lake.attach()}; SELECT min(i), max(i) FROM lake.t") == [(20, 39)]
    assert official("FROM lake.t AT (VERSION => 1) WHERE i = 99") == [(99,)]


@pytest.mark.parametrize(
    "statement", ["INSERT INTO t VALUES (2)", "CALL create_tag('x')", "CALL expire_snapshots(versions => [0])"]
)
def test_a_lake_that_is_migrated_while_attached_is_left_alone(lake, host, sql, statement):
    def on_catalog(text):
        if lake.kind != "duckdb":
            return lake.catalog_sql(text)
        with host.cursor() as other:
            return other.execute(f"USE __ducklake_metadata_lake; {text}").fetchall()

    sql(f"{lake.attach()}; USE lake; CREATE TABLE t AS SELECT 1 AS i; BEGIN; {statement}")
    on_catalog("UPDATE ducklake_metadata SET value = '2.0' WHERE key = 'version'")
    for attempt in ["COMMIT", "FROM t", statement]:
        with pytest.raises(duckdb.Error, match="its format has changed from 1.0 to 2.0"):
            sql(attempt)
    assert on_catalog("SELECT snapshot_id FROM ducklake_snapshot ORDER BY 1") == [(0,), (1,)]
