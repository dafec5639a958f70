"""A delete file names the snapshot that it expects. If another commit takes that, it is written again."""

import pytest

pytestmark = pytest.mark.ours_only

# Each is the body of a transaction that deletes the rows from 40 to 59. The first 40 have gone before.
DELETE = "DELETE FROM lake.t WHERE i BETWEEN 40 AND 59"
FLUSH = "CALL ducklake_flush_inlined_data('lake', table_name => 't')"
TRANSACTIONS = {"delete": DELETE, "delete, flush": f"{DELETE}; {FLUSH}", "flush, delete": f"{FLUSH}; {DELETE}"}


class History:
    """The rows that `t` must have at each snapshot that changed them."""

    def __init__(self, sql):
        self.sql = sql
        self.rows = {}

    def record(self, first_row):
        [(version,)] = self.sql("SELECT max(snapshot_id) FROM ducklake_snapshots('lake')")
        self.rows[version] = range(first_row, 200)

    def check_rows(self, run):
        for version, rows in self.rows.items():
            found = run(f"SELECT i FROM lake.t AT (VERSION => {version}) ORDER BY i")
            assert found == [(row,) for row in rows], version

    def check_deletions(self, run):
        versions = list(self.rows)
        deletions = []
        for before, version in zip(versions, versions[1:], strict=False):
            deleted = [(version, row) for row in range(self.rows[before].start, self.rows[version].start)]
            assert listed_deletions(run, version, version) == deleted
            deletions += deleted
        assert listed_deletions(run, versions[1], versions[-1]) == deletions


def listed_deletions(run, first, last):
    return run(f"SELECT snapshot_id, i FROM ducklake_table_deletions('lake', 'main', 't', {first}, {last}) ORDER BY i")


@pytest.fixture(params=["file", "inlined"])
def history(request, sql):
    """Fills `t`, whose first rows are then deleted in two large steps and a small one."""
    limit = 1000 if request.param == "inlined" else 10
    sql(f"CALL lake.set_option('data_inlining_row_limit', {limit})")
    sql("CREATE TABLE unrelated (i BIGINT); CREATE TABLE t AS SELECT range AS i FROM range(200)")
    sql("CALL lake.set_option('data_inlining_row_limit', 10)")
    history = History(sql)
    history.record(0)
    for first_row in (19, 38, 40):
        sql(f"DELETE FROM t WHERE i < {first_row}")
        history.record(first_row)
    return history


@pytest.fixture(params=TRANSACTIONS)
def overtaken(request, history, sql, other):
    sql(f"BEGIN; {TRANSACTIONS[request.param]}")
    other("INSERT INTO unrelated VALUES (1)")
    history.record(40)
    sql("COMMIT")
    history.record(60)
    return history


def test_each_snapshot_keeps_its_rows_through_later_deletes_and_flushes(overtaken, sql):
    for statement, first_row in [
        ("SELECT 1", 60),
        ("DELETE FROM t WHERE i < 80", 80),
        ("DELETE FROM t WHERE i < 81", 81),
        (FLUSH, 81),
    ]:
        sql(f"{statement}; CALL lake.cleanup_old_files(cleanup_all => true)")
        overtaken.record(first_row)
        overtaken.check_rows(sql)
        overtaken.check_deletions(sql)
        assert sql("FROM lake.verify(deep => true)") == []
        assert sql("CALL lake.delete_orphaned_files(cleanup_all => true)") == []


def test_it_leaves_no_chain_of_delete_files(overtaken, sql):
    assert sql("FROM __ducklake_metadata_lake.ducklake_delete_file WHERE end_snapshot IS NOT NULL") == []


def test_expiry_leaves_one_delete_file(overtaken, lake, sql):
    sql(FLUSH)
    sql("CALL lake.expire_snapshots(older_than => now() + INTERVAL 1 DAY)")
    sql("CALL lake.cleanup_old_files(cleanup_all => true)")
    assert sql("SELECT min(i), count(*) FROM t") == [(60, 140)]
    assert len([file for file in lake.files() if "delete" in file.name]) == 1


def test_the_official_extension_reads_it_and_goes_on(overtaken, lake, sql, official):
    sql("USE memory; DETACH lake")
    official(lake.attach())
    overtaken.sql = official
    overtaken.check_rows(official)
    official("DELETE FROM lake.t WHERE i < 80")
    overtaken.record(80)
    overtaken.check_rows(official)
    official(FLUSH)
    overtaken.check_rows(official)
    official("DETACH lake")
    sql(lake.attach())
    overtaken.check_rows(sql)
    overtaken.check_deletions(sql)


@pytest.mark.parametrize("history", ["file"], indirect=True)
def test_a_delete_follows_the_deletions_that_a_flush_has_moved(history, sql, other, official_agrees):
    sql(f"BEGIN; {DELETE}")
    other(FLUSH)
    history.record(40)
    sql("COMMIT")
    history.record(60)
    history.check_rows(sql)
    history.check_deletions(sql)
    official_agrees("t")
