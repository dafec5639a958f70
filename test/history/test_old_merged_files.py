"""A file that a merge wrote before format 0.4 has a list of its rows by snapshot, and no `partial_max`."""

import pytest

pytestmark = pytest.mark.ours_only


@pytest.fixture(autouse=True)
def migrated(attached, lake, sql):
    """Snapshots 1 to 3 have inserted 20, 30 and 40 rows, which are all in one file, and snapshot 4 has deleted 15."""
    sql("CREATE TABLE t AS SELECT range AS i FROM range(90); CREATE SCHEMA two; CREATE SCHEMA three")
    sql("DELETE FROM t WHERE i BETWEEN 10 AND 24; USE memory; DETACH lake")
    for statement in [
        "ALTER TABLE ducklake_data_file DROP COLUMN partial_max",
        "ALTER TABLE ducklake_data_file ADD COLUMN partial_file_info VARCHAR",
        "UPDATE ducklake_data_file SET partial_file_info = '1:20|2:50|3:90'",
        "UPDATE ducklake_snapshot_changes SET changes_made = 'inserted_into_table:1' WHERE snapshot_id IN (2, 3)",
        "UPDATE ducklake_metadata SET value = '0.3' WHERE key = 'version'",
    ]:
        lake.catalog_sql(statement)
    sql(f"{lake.attach('AUTOMATIC_MIGRATION true')}; DETACH lake; {lake.attach()}; USE lake")


def past(sql):
    return [sql(f"SELECT count(*), max(i) FROM t AT (VERSION => {version})")[0] for version in (1, 2, 3, 4)]


PAST = [(20, 19), (50, 49), (90, 89), (75, 89)]


def test_each_snapshot_has_only_its_own_rows(sql):
    assert sql("SELECT count(*) FROM t AT (VERSION => 2)") == [(50,)]
    assert past(sql) == PAST
    assert sql("SELECT snapshot_id, count(*) FROM t GROUP BY ALL ORDER BY ALL") == [(1, 10), (2, 25), (3, 40)]
    feed = "SELECT snapshot_id, change_type, min(i), count(*) FROM lake.table_changes('t', 2, 4) GROUP BY ALL"
    assert sorted(sql(feed)) == [(2, "insert", 20, 30), (3, "insert", 50, 40), (4, "delete", 10, 15)]
    assert sql("SELECT rows_added, rows_removed FROM lake.table_history('t')") == [(0, 15), (40, 0), (30, 0), (20, 0)]


def test_a_restore_goes_by_the_list(sql):
    assert sql("RESTORE t VERSION AS OF 1") == [(10, 65)]
    assert sql("FROM t ORDER BY ALL") == [(i,) for i in range(20)]
    assert past(sql) == PAST
