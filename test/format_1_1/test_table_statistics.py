"""We never read the statistics of whole tables, so these tests hold them to what the official extensions rely on."""

import contextlib
import random

import duckdb
import pytest

pytestmark = pytest.mark.ours_only
shared_catalogs = pytest.mark.parametrize("kind", ["sqlite", "postgres"])

TOTALS = "SELECT record_count, file_size_bytes > 0 FROM meta.ducklake_table_stats"
BOUNDS = "SELECT column_id, min_value, max_value FROM meta.ducklake_table_column_stats ORDER BY 1"


@pytest.fixture
def version():
    return "1.1"


@pytest.fixture(autouse=True)
def table(lake, sql, version):
    sql(lake.attach(f"DUCKLAKE_VERSION '{version}'", "METADATA_CATALOG 'meta'"))
    sql("USE lake; CREATE TABLE t (i INTEGER, s VARCHAR)")


def insert(first, count):
    return f"INSERT INTO t (i, s) SELECT range, 'n' || range FROM range({first}, {first + count})"


def check_statistics(sql):
    [(count,)] = sql("SELECT coalesce(max(record_count), 0) FROM meta.ducklake_table_stats")
    [(in_files,)] = sql("SELECT coalesce(sum(record_count), 0) FROM meta.ducklake_data_file WHERE end_snapshot IS NULL")
    [(live,)] = sql("SELECT count(*) FROM t")
    assert count >= max(in_files, live)
    names = dict(sql("SELECT column_id, column_name FROM meta.ducklake_column WHERE end_snapshot IS NULL"))
    stored = "SELECT column_id, contains_null::BOOLEAN, min_value, max_value FROM meta.ducklake_table_column_stats"
    for column, contains_null, least, greatest in sql(stored):
        if column not in names:
            continue
        cells = [cell for (cell,) in sql(f"SELECT {names[column]} FROM t")]
        values = [cell for cell in cells if cell is not None]
        assert contains_null or len(values) == len(cells)
        if not values:
            continue
        bounds = [type(values[0])(least), type(values[0])(greatest)]
        assert bounds[0] <= min(values) <= max(values) <= bounds[1]
        if count == live:
            for bound, value, is_exact in zip(bounds, [min(values), max(values)], flags(sql, column), strict=True):
                assert bound == value or (isinstance(value, str) and not is_exact)


def flags(sql, column):
    """Format 1.0 has none."""
    [row] = sql(f"FROM meta.ducklake_table_column_stats WHERE column_id = {column}")
    return row[7:] or (False, False)


def random_step(dice, sql, number):
    low = dice.randrange(100)
    [(newest,)] = sql("SELECT max(snapshot_id) FROM snapshots()")
    return dice.choice(
        [
            insert(low, 3),
            insert(low, 20),
            insert(low, 20),
            f"INSERT INTO t (i, s) VALUES (NULL, repeat('{dice.choice('az')}', 300))",
            f"DELETE FROM t WHERE i BETWEEN {low} AND {low + dice.choice([1, 15, 60])}",
            "DELETE FROM t",
            f"BEGIN; DELETE FROM t; {insert(low, dice.choice([3, 20]))}; COMMIT",
            f"UPDATE t SET i = i + 1, s = 'u' || i WHERE i > {low}",
            "CALL flush_inlined_data()",
            "CALL merge_adjacent_files()",
            "CALL rewrite_data_files(delete_threshold => 0)",
            f"CALL restore_table('t', snapshot_version => {dice.randint(1, newest)})",
            f"ALTER TABLE t ADD COLUMN c{number} INTEGER DEFAULT {dice.choice([low, 'NULL'])}",
        ]
    )


@pytest.mark.parametrize("version", ["1.0", "1.1"])
@pytest.mark.parametrize("seed", range(3))
def test_they_hold_after_any_history(sql, seed):
    dice = random.Random(seed)
    for number in range(40):
        step = random_step(dice, sql, number)
        print(step)
        sql(step)
        check_statistics(sql)


@pytest.mark.parametrize("version", ["1.0", "1.1"])
def test_the_count_covers_deleted_rows_that_a_flush_puts_in_a_file(sql):
    sql(f"{insert(0, 5)}; {insert(10, 20)}; DELETE FROM t; {insert(50, 1)}; CALL flush_inlined_data()")
    check_statistics(sql)


def test_dropped_files_take_the_bounds_with_them(sql):
    sql(f"{insert(10, 20)}; {insert(50, 20)}; DELETE FROM t WHERE i < 50")
    assert (sql(TOTALS), sql(BOUNDS)) == ([(20, True)], [])
    sql(insert(0, 1))
    assert sql(BOUNDS) == []
    sql("CALL flush_inlined_data(); DELETE FROM t")
    assert (sql(TOTALS), sql(BOUNDS)) == ([(0, False)], [(1, None, None), (2, None, None)])
    sql(insert(7, 2))
    assert sql(BOUNDS) == [(1, "7", "8"), (2, "n7", "n8")]


def test_an_added_column_has_the_bounds_of_its_default(sql):
    sql(f"ALTER TABLE t ADD early INTEGER DEFAULT 1; {insert(10, 20)}; ALTER TABLE t ADD late INTEGER DEFAULT 5")
    assert sql(BOUNDS)[2:] == [(3, "1", "1"), (4, "5", "5")]
    sql("INSERT INTO t VALUES (0, '', 0, 9)")
    assert sql(BOUNDS)[2:] == [(3, "0", "1"), (4, "5", "9")]


@shared_catalogs
@pytest.mark.parametrize("rival_first", [True, False])
@pytest.mark.parametrize("change", ["DELETE FROM t", "ALTER TABLE t ADD c INTEGER DEFAULT 5"])
def test_they_cover_the_rows_of_a_rival(lake, host, sql, change, rival_first):
    sql(insert(10, 20))
    with host.cursor() as other:
        other.execute(f"{lake.attach(name='other')}; USE other; BEGIN; {insert(100, 20)}")
        sql(f"BEGIN; {change}")
        first, second = (other, host) if rival_first else (host, other)
        first.execute("COMMIT")
        with contextlib.suppress(duckdb.TransactionException):
            second.execute("COMMIT")
    check_statistics(sql)


@shared_catalogs
@pytest.mark.parametrize("version", ["1.0", "1.1"])
@pytest.mark.parametrize("contains_null", ["true", "false"])
def test_unknown_bounds_are_not_filled_from_one_insert(lake, sql, contains_null):
    """Another writer leaves them in a snapshot that does not move next_file_id."""
    sql(insert(10, 20))
    lake.catalog_sql(
        "INSERT INTO ducklake_snapshot SELECT snapshot_id + 1, snapshot_time, schema_version, next_catalog_id, "
        "next_file_id FROM ducklake_snapshot ORDER BY snapshot_id DESC LIMIT 1"
    )
    lake.catalog_sql(
        "INSERT INTO ducklake_snapshot_changes (snapshot_id, changes_made) "
        "SELECT max(snapshot_id), 'deleted_from_table:1' FROM ducklake_snapshot"
    )
    lake.catalog_sql(
        f"UPDATE ducklake_table_column_stats SET min_value = NULL, max_value = NULL, contains_null = {contains_null}"
    )
    sql(insert(50, 1))
    assert sql(BOUNDS) == []


@shared_catalogs
@pytest.mark.parametrize("version", ["1.0"])
def test_the_extension_for_1_5_works_beside_skipped_columns(lake, sql, official):
    sql(f"{insert(10, 20)}; CALL set_option('skip_stats_columns', 'i', table_name => 't'); {insert(50, 20)}")
    official(f"{lake.attach()}; USE lake; {insert(30, 2)}")
    assert official("SELECT min(i), max(i) FROM t") == [(10, 69)]
    assert official("SELECT s FROM t WHERE i = 60") == [("n60",)]
    assert official("SELECT value FROM lake.options() WHERE option_name = 'skip_stats_columns'") == [("1",)]
    check_statistics(sql)
