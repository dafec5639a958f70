"""A 1.1 lake that the extension had no part in writing is read, travelled in, written to and maintained."""

import duckdb
import pytest
import spec_lake

pytestmark = pytest.mark.ours_only

IS_DUCKDB_2 = not duckdb.__version__.startswith("1.")
on_duckdb_2 = pytest.mark.skipif(not IS_DUCKDB_2, reason="DuckDB 1.5 cannot express it")
on_duckdb_1 = pytest.mark.skipif(IS_DUCKDB_2, reason="DuckDB 2 can express it")

PLAIN_TABLES = ["sales.orders", "readings", "events", "signups", "clicks", "users", "stock", "parcels"]
TABLES = PLAIN_TABLES + (["lake.sales.europe.orders", "ticks"] if IS_DUCKDB_2 else [])


@pytest.fixture(autouse=True)
def at(lake, sql):
    """Gives the clause for a feature's snapshot, or for one that many later."""
    snapshots = spec_lake.build(lake)
    sql(lake.attach("METADATA_CATALOG 'meta'") + "; USE lake")
    return lambda feature, later=0: f"AT (VERSION => {snapshots[feature] + later})"


def newest_file(table):
    return (
        "SELECT max(data_file_id) FROM meta.ducklake_data_file JOIN meta.ducklake_table USING (table_id) "
        f"WHERE table_name = '{table}'"
    )


def test_it_is_sound(sql):
    assert sql("SELECT value FROM options() WHERE option_name = 'version'") == [("1.1",)]
    assert sql("FROM verify(deep => true)") == []


def test_a_dot_in_a_name_does_not_nest(sql):
    assert sql("FROM sales.orders") == [(0,)]
    assert sql('FROM "sales.europe".orders') == [(3,)]


@on_duckdb_2
def test_nested_schemas(sql, at):
    sql("INSERT INTO lake.sales.europe.orders VALUES (10); CREATE TABLE lake.sales.europe.north.fish AS SELECT 4 AS id")
    assert sql("FROM lake.sales.europe.orders ORDER BY id") == [(1,), (10,)]
    assert sql(f"FROM lake.sales.europe.orders {at('nested')}") == [(1,)]
    assert sql("FROM lake.sales.europe.north.orders UNION ALL FROM lake.sales.europe.north.fish") == [(2,), (4,)]


@on_duckdb_1
@pytest.mark.parametrize(
    ("statement", "name"),
    [
        ("FROM lake.sales.europe.orders", "sales.europe"),
        ("FROM ticks", "ticks"),
        ("INSERT INTO ticks VALUES (NULL)", "ticks"),
    ],
)
def test_what_the_host_cannot_express_is_named(sql, statement, name):
    with pytest.raises(duckdb.Error, match=name) as raised:
        sql(statement)
    assert "DuckDB 2" in str(raised.value)


def test_view_column_comments(sql):
    comments = "SELECT column_name, comment FROM duckdb_columns() WHERE table_name = 'prices' ORDER BY column_index"
    assert sql("FROM prices") == [(1, 2)]
    assert sql(comments) == [("net", "before tax"), ("gross", None)]
    sql("COMMENT ON COLUMN prices.gross IS 'with tax'")
    assert sql(comments) == [("net", "before tax"), ("gross", "with tax")]


def test_macro_parameters(sql):
    assert sql("SELECT label(['a', 'b']), label(['a'], suffix := '!', numbers := [5])") == [("a-b?3", "a!5")]


def test_inlined_rows_with_the_old_internal_names(lake, sql, at):
    files = lake.files()
    sql("INSERT INTO readings VALUES (90, 'new'); UPDATE readings SET row_id = 71 WHERE row_id = 70")
    assert sql("SELECT rowid, * FROM readings ORDER BY ALL") == [(0, 71, "kept"), (2, 90, "new")]
    assert sql(f"FROM readings {at('inlined')} ORDER BY ALL") == [(70, "kept"), (80, "deleted")]
    assert sql(f"FROM readings {at('inlined', 1)}") == [(70, "kept")]
    assert lake.files() == files


def test_inlined_variants(lake, sql):
    files = lake.files()
    sql("INSERT INTO events VALUES (4, 'new'::VARIANT, [])")
    assert sql("SELECT payload::VARCHAR, parts::VARCHAR[] FROM events ORDER BY id") == [
        ("42", None),
        ("{'clicks': 3, 'name': ada}", ["7", "x"]),
        (None, None),
        ("new", []),
    ]
    assert lake.files() == files


def test_null_columns(sql, at):
    sql("INSERT INTO signups VALUES (4, 'friend', NULL)")
    rows = [(1, None, None), (2, None, None), (3, "ad", None), (4, "friend", None)]
    assert sql("FROM signups ORDER BY id") == rows
    assert sql(f"FROM signups {at('null')} ORDER BY id") == rows[:2]
    assert sql("SELECT id FROM signups WHERE referrer = 'ad' AND campaign IS NULL") == [(3,)]


@on_duckdb_2
def test_zoned_nanoseconds(sql):
    sql("INSERT INTO ticks VALUES ('1970-01-01 00:00:00.000000005+00')")
    texts = [(f"1970-01-01 00:00:00.00000000{nanoseconds}+00",) for nanoseconds in (1, 3, 5)]
    assert sql("SELECT moment::VARCHAR FROM ticks ORDER BY moment") == texts
    assert sql(f"SELECT moment::VARCHAR FROM ticks WHERE moment = '{texts[1][0]}'") == [texts[1]]


def test_epoch_partitions(sql):
    assert sql("SELECT moment::VARCHAR FROM clicks WHERE moment < '1970-01-01'") == [("1969-12-31 23:30:00",)]
    assert sql("SELECT count(*) FROM clicks WHERE year(moment) = 2020 AND month(moment) = 1") == [(1,)]
    sql("INSERT INTO clicks SELECT '2020-01-01 05:59:59' FROM range(20)")
    assert sql(
        "SELECT list(partition_value ORDER BY partition_key_index) FROM meta.ducklake_file_partition_value "
        f"WHERE data_file_id = ({newest_file('clicks')})"
    ) == [(["50", "600", "18262", "438293"],)]


def test_only_exact_bounds_are_answers(lake, sql):
    assert sql("SELECT max(bio), max(notes) FROM users") == [(spec_lake.LONG_BIO, "z")]
    for file in lake.files():
        file.unlink()
    assert sql("SELECT min(name), max(name) FROM users") == [("ada lovelace", "kay")]


def test_skipped_columns_stay_without_bounds(sql):
    assert sql("SELECT value FROM options() WHERE option_name = 'skip_stats_columns'") == [("['notes']",)]
    sql("INSERT INTO users SELECT 'zed', 'a', 'm' FROM range(20)")
    assert sql("SELECT name FROM users WHERE notes = 'z'") == [("kay",)]
    assert sql(
        "SELECT value_count, max_value FROM meta.ducklake_file_column_stats "
        f"WHERE data_file_id = ({newest_file('users')}) ORDER BY column_id"
    ) == [(20, "zed"), (20, "a"), (20, None)]
    assert sql("SELECT max_value, max_is_exact::BOOLEAN FROM meta.ducklake_table_column_stats ORDER BY column_id") == [
        ("zed", True),
        ("bc", False),
    ]


@pytest.mark.parametrize("writes_vectors", [False, True])
def test_deletion_vectors_of_several_snapshots(sql, at, writes_vectors):
    sql(f"CALL set_option('write_deletion_vectors', {writes_vectors}); CALL set_option('data_inlining_row_limit', 0)")
    sql("DELETE FROM stock WHERE id = 7")
    assert sql("SELECT list(id ORDER BY id) FROM stock") == [([3, 4, 5],)]
    for later, rows in enumerate([[0, 1, 2, 3, 4, 5, 6, 7], [0, 2, 3, 4, 5, 6, 7], [0, 3, 4, 5, 7], [3, 4, 5, 7]]):
        assert sql(f"SELECT list(id ORDER BY id) FROM stock {at('stock', later)}") == [(rows,)]
        assert sql(f"SELECT count(*) FROM stock {at('stock', later)}") == [(len(rows),)]


def test_a_file_merged_across_an_added_column(sql, at):
    sql("UPDATE parcels SET weight = weight + 1 WHERE id = 1")
    assert sql("FROM parcels ORDER BY id") == [(1, 8), (2, 9)]
    history = [sql(f"FROM parcels {at('parcels', later)} ORDER BY id") for later in range(3)]
    assert history == [[(1,)], [(1, 7)], [(1, 7), (2, 9)]]


def test_maintenance_changes_no_row(lake, sql):
    def contents():
        return {table: sql(f"SELECT rowid, COLUMNS(*)::VARCHAR FROM {table} ORDER BY rowid") for table in TABLES}

    for table in TABLES:
        sql(f"INSERT INTO {table} FROM {table}")
    before = contents()
    sql("CALL flush_inlined_data(); CALL merge_adjacent_files(); CALL rewrite_data_files(delete_threshold => 0)")
    sql("CALL expire_snapshots(older_than => now()); CALL cleanup_old_files(cleanup_all => true)")
    sql(f"USE memory; DETACH lake; {lake.attach()}; USE lake")
    assert contents() == before
    assert sql("FROM verify(deep => true)") == []
