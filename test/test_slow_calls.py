"""Maintenance runs beside the query that calls it, unless DuckDB has one thread and draws no progress bar."""

import duckdb
import pytest

MERGE = "ducklake_merge_adjacent_files('lake', '{}')"
pytestmark = [pytest.mark.ours_only, pytest.mark.parametrize("kind", ["sqlite"])]


@pytest.fixture(autouse=True, params=[(1, False), (1, True), (4, False), (4, True)], ids=str)
def small_files(request, lake, sql):
    threads, shows_progress = request.param
    sql(f"{lake.attach()}; USE lake; SET threads = {threads}")
    sql(f"SET enable_progress_bar = {shows_progress}; SET enable_progress_bar_print = false")
    for table in "ab":
        sql(f"CREATE TABLE {table} AS FROM range(5000)")
        for start in range(5000, 40000, 5000):
            sql(f"INSERT INTO {table} FROM range({start}, {start + 5000})")


def test_two_calls_in_one_query(sql):
    both = f"FROM {MERGE.format('a')} UNION ALL FROM {MERGE.format('b')}"
    assert sql(f"SELECT table_name, files_processed FROM ({both}) ORDER BY 1") == [("a", 8), ("b", 8)]
    assert sql("SELECT file_count FROM lake.table_info()") == [(1,), (1,)]
    assert sql("FROM a") == sql("FROM b") == sql("FROM range(40000)")


def test_an_error_elsewhere_in_the_query_undoes_the_call(lake, sql):
    before = lake.files()
    failing = "SELECT error('stop at ' || max(range)) FROM range(1000)"
    with pytest.raises(duckdb.Error, match="stop at 999"):
        sql(f"SELECT table_name FROM {MERGE.format('a')} UNION ALL {failing}")
    assert lake.files() == before
    assert sql(f"SELECT files_processed FROM {MERGE.format('a')}") == [(8,)]


def test_an_error_in_the_call_reaches_the_caller(lake, sql):
    lost = max(path for path in lake.files() if path.parent.name == "a")
    lost.unlink()
    with pytest.raises(duckdb.Error, match=lost.name):
        sql(f"FROM {MERGE.format('a')}")
    assert sql("SELECT file_count FROM lake.table_info()") == [(8,), (8,)]


def test_two_calls_on_one_table_take_turns(sql):
    both = f"FROM {MERGE.format('a')} UNION ALL FROM {MERGE.format('a')}"
    assert sql(f"SELECT sum(files_processed) FROM ({both})") == [(8,)]
    assert sql("FROM a") == sql("FROM range(40000)")


def test_a_call_in_a_positional_join(sql):
    assert sql(f"SELECT files_processed, range FROM {MERGE.format('a')} POSITIONAL JOIN range(2)") == [
        (8, 0),
        (None, 1),
    ]


@pytest.mark.parametrize("change", ["DELETE FROM a", "UPDATE a SET range = -1"])
@pytest.mark.parametrize(
    ("call", "row"),
    [
        (MERGE.format("a"), 8),
        ("lake.flush_inlined_data()", 40001),
        ("lake.restore_table('a', snapshot_version => 1)", 5000),
    ],
)
def test_a_call_must_not_move_the_rows_that_its_statement_changes(sql, change, call, row):
    sql("INSERT INTO a VALUES (40000), (40001)")
    statement = f"{change} WHERE range = (SELECT {row} + count(*) * 0 FROM {call})"
    with pytest.raises(duckdb.Error, match="Call the function on its own"):
        sql(statement)
    assert sql("FROM a ORDER BY 1") == sql("FROM range(40002)")


def test_a_call_within_a_change_of_another_table(sql):
    assert sql(f"DELETE FROM b WHERE range IN (SELECT files_processed FROM {MERGE.format('a')})") == [(1,)]
    assert sql("FROM b") == sql("FROM range(40000) WHERE range <> 8")
