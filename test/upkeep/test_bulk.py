"""Large values and many definitions stay out of the catalog's way."""

import pytest

pytestmark = pytest.mark.ours_only


@pytest.mark.parametrize("value", ["repeat('x', {})", "[repeat('x', {})]", "range({} // 8)"])
def test_a_large_row_goes_to_a_file(value, sql, health):
    sql(f"CREATE TABLE t AS SELECT {value.format(100_000)} AS v")
    assert health("t", "file_count, inlined_rows") == (0, 1)
    sql(f"INSERT INTO t SELECT {value.format(3_000_000)}")
    assert health("t", "file_count, inlined_rows") == (1, 1)


def test_tables_that_were_created_in_bulk_inline_for_both_extensions(lake, sql, official):
    sql("; ".join(["BEGIN", *(f"CREATE TABLE t{number} (n INTEGER)" for number in range(60)), "COMMIT"]))
    assert sql("FROM __ducklake_metadata_lake.ducklake_inlined_data_tables") == []
    sql("INSERT INTO t1 VALUES (1); USE memory; DETACH lake")
    official(
        f"{lake.attach()}; USE lake; INSERT INTO t1 VALUES (2); INSERT INTO t2 VALUES (3); USE memory; DETACH lake"
    )
    sql(f"{lake.attach()}; USE lake; INSERT INTO t2 VALUES (4)")
    assert sql("FROM t1 UNION ALL FROM t2 ORDER BY n") == [(1,), (2,), (3,), (4,)]
    assert lake.files() == set()
