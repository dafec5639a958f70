"""DuckDB rolls back a query whose result is not read to its end, which must not undo a function's work."""

import pytest

FILES = "SELECT file_count FROM lake.table_info()"
pytestmark = [pytest.mark.ours_only, pytest.mark.parametrize("kind", ["sqlite"])]


@pytest.fixture(autouse=True)
def three_files(lake, sql):
    sql(f"{lake.attach()}; USE lake; CREATE TABLE t AS FROM range(100); CREATE TABLE memory.extra AS FROM range(100)")
    sql("INSERT INTO t FROM range(100); INSERT INTO t FROM range(100)")


@pytest.mark.parametrize("rows_read", [0, 1])
@pytest.mark.parametrize(
    ("statement", "check", "expected"),
    [
        ("FROM lake.merge_adjacent_files()", FILES, 1),
        ("CALL lake.merge_adjacent_files()", FILES, 1),
        ("OPTIMIZE t", FILES, 1),
        ("FROM lake.append('t', 'memory.extra')", FILES, 4),
        ("FROM lake.create_tag('kept')", "SELECT name FROM lake.tags()", "kept"),
    ],
)
def test_a_function_that_writes_commits(host, sql, statement, check, expected, rows_read):
    host.execute(statement)
    if rows_read:
        host.fetchone()
    assert sql(check) == [(expected,)]


def test_a_dry_run_needs_no_right_to_write(lake, sql):
    sql(f"USE memory; DETACH lake; {lake.attach('READ_ONLY')}")
    assert sql("SELECT snapshot_id FROM lake.expire_snapshots(versions => [1], dry_run => true)") == [(1,)]
