"""The backslashes in an inlined struct, which the official extensions spell in two ways."""

import pytest

pytestmark = pytest.mark.ours_only


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
@pytest.mark.parametrize(("version", "spelling"), [("1.0", r"a\b"), ("1.1", r"a\b"), ("1.1", r"a\\b")])
def test_a_backslash_stays_single_while_rows_are_added(attach, catalog_sql, sql, version, spelling):
    attach(version)
    sql("CREATE TABLE t AS SELECT {'text': 'plain'} AS s")
    catalog_sql(f"UPDATE ducklake_inlined_data_1_1 SET s = '{{''text'': ''{spelling}''}}'", version)
    for _ in range(3):
        assert sql("SELECT s.text FROM t WHERE rowid = 0") == [("a\\b",)]
        sql("INSERT INTO t VALUES (NULL)")
